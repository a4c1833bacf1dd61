"""Contact sheets: rows of small pictures with captions, as PNG."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont, ImageOps

from rayens.data import Split
from rayens.data.pictures import as_pixels, decode

Cell = tuple[NDArray[np.uint8], str]  # a picture of [C, H, W], and its caption

SIDE = 112  # of the square that a picture is fitted into
GAP = 8
CAPTION = 18
PAPER, TEXT = "#e4e7eb", "#1f2933"  # Black and white backgrounds both show against this paper.
MAX_PREDICTIONS = 200
PAIRS_A_ROW = 4


def contact_sheet(rows: Sequence[Sequence[Cell]]) -> bytes:
    """Rows may differ in length, and pictures in size."""
    across, down = SIDE + GAP, SIDE + CAPTION + GAP
    columns = max(map(len, rows), default=0)
    sheet = Image.new("RGB", (GAP + columns * across, GAP + len(rows) * down), PAPER)
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(12)
    for row, cells in enumerate(rows):
        for column, (pixels, caption) in enumerate(cells):
            left, top = GAP + column * across, GAP + row * down
            picture = _fitted(pixels)
            margins = (SIDE - picture.width) // 2, (SIDE - picture.height) // 2
            sheet.paste(picture, (left + margins[0], top + margins[1]))
            text = _shortened(caption, font)
            pen.text((left + SIDE // 2, top + SIDE + 3), text, TEXT, font, anchor="ma")
    content = io.BytesIO()
    sheet.save(content, "PNG")
    return content.getvalue()


def prediction_sheet(
    split: Split, classes: Sequence[str], probabilities: NDArray[np.floating[Any]]
) -> bytes:
    """For the first images: the input with its name, then what the network saw with its answer."""
    cells: list[Cell] = []
    for row in range(min(len(split), MAX_PREDICTIONS)):
        given = split.images[row]
        if split.pictures:
            given = as_pixels(ImageOps.contain(decode(split.pictures[row]), (SIDE, SIDE)))
        name = f"image {row + 1}" if split.ids is None else split.ids[row].rpartition("/")[2]
        answer = f"{classes[probabilities[row].argmax()]} ({probabilities[row].max():.0%})"
        cells += [(given, name), (split.images[row], answer)]
    length = 2 * PAIRS_A_ROW
    return contact_sheet([cells[start : start + length] for start in range(0, len(cells), length)])


def _fitted(pixels: NDArray[np.uint8]) -> Image.Image:
    """Small pictures are enlarged without smoothing, so that each pixel shows."""
    picture = Image.fromarray(pixels[:3].transpose(1, 2, 0) if len(pixels) >= 3 else pixels[0])
    factor = SIDE / max(picture.size)
    size = max(1, round(picture.width * factor)), max(1, round(picture.height * factor))
    return picture.resize(size, Image.Resampling.NEAREST if factor > 1 else Image.Resampling.BOX)


def _shortened(caption: str, font: ImageFont.FreeTypeFont | ImageFont.ImageFont) -> str:
    """Cut from the middle: names differ at their ends."""
    text = caption = " ".join(caption.split())
    keep = min(len(caption) // 2, SIDE // 4)
    while font.getlength(text) > SIDE and keep:
        text, keep = f"{caption[:keep]}…{caption[-keep:]}", keep - 1
    return text
