"""Encoded pictures: decode them, and bring them to one size or to a model's look."""

import io
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from rayens.data import limits
from rayens.data.dataset import Pixels
from rayens.data.files import File
from rayens.data.look import has_look
from rayens.data.shapes import Shape
from rayens.errors import InputError
from rayens.schema import Schema

FORMATS = ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP", "PPM", "AVIF")
USUAL_SIDE = 64  # Larger pictures are scaled down to this for training, unless a shape is given.
WORKING_SIDE = 1024  # A photo is scaled down to about this before anything else is done to it.
EXIF_ORIENTATION = 0x0112


def decode(file: File, background: int | None = None) -> Image.Image:
    """An upright, opaque picture in the mode L or RGB."""
    with _opened(file) as picture:
        picture.draft(None, (WORKING_SIDE, WORKING_SIDE))
        upright = ImageOps.exif_transpose(picture)
        if upright.mode.startswith(("I", "F")):  # `convert` would clip these, not scale them.
            values = np.asarray(upright, dtype=np.float32)
            white = next((top for top in (1, 255) if values.max() <= top), 65535)
            upright = Image.fromarray((values * (255 / white)).round().clip(0, 255).astype("u1"))
        if upright.has_transparency_data:
            return _flatten(upright.convert("RGBA"), background)
        return upright.convert("L" if upright.mode in ("1", "L") else "RGB")


def as_pixels(picture: Image.Image) -> NDArray[np.uint8]:
    """[C, H, W]."""
    return np.atleast_3d(np.asarray(picture)).transpose(2, 0, 1)


def resized(picture: Image.Image, shape: tuple[int, int, int]) -> NDArray[np.uint8]:
    channels, height, width = shape
    picture = picture.convert("L" if channels == 1 else "RGB")
    return as_pixels(picture.resize((width, height), Image.Resampling.BICUBIC))


def to_common_size(
    files: Sequence[File], shape: Shape | None, origin: str
) -> tuple[Pixels, list[str]]:
    """Training pictures at the size given, or at their usual one; grey unless one has colour."""
    sizes = Counter(map(_size, files))
    height, width = (shape.height, shape.width) if shape else _usual_size(sizes)
    limits.check_image(origin, height, width)
    limits.check_size(origin, len(files), len(files) * 3 * height * width)
    images = np.empty((len(files), 3, height, width), np.uint8)
    coloured = False
    for image, file in zip(images, files, strict=True):
        picture = decode(file)
        image[:] = resized(picture, ((shape and shape.channels) or 3, height, width))
        coloured = coloured or bool((image != image[0]).any())
    if not (shape.channels > 1 if shape and shape.channels else coloured):
        images = images[:, :1].copy()
    others = len(files) - sizes[height, width]
    note = f"{others:,} of them were resized to {height}×{width}; --shape sets another size."
    return images, [note] if others else []


def to_schema(files: Sequence[File], schema: Schema, origin: str) -> tuple[Pixels, list[str]]:
    """Pictures as a model needs them. Those that have its training data's look stay as they are."""
    limits.check_size(origin, len(files), len(files) * int(np.prod(schema.shape)))
    images = np.empty((len(files), *schema.shape), np.uint8)
    look, redrawn = schema.look, 0
    for image, file in zip(images, files, strict=True):
        picture = decode(file, look.background if look else None)
        image[:] = resized(picture, schema.shape)
        if look and not has_look(image, look):
            from rayens.data.drawings import redraw

            picture.thumbnail((WORKING_SIDE, WORKING_SIDE))
            image[:] = redraw(picture, look, schema.shape)
            redrawn += 1
    note = f"{redrawn:,} of them were brought to the look of the training images."
    return images, [note] if redrawn else []


@contextmanager
def _opened(file: File) -> Iterator[Image.Image]:
    if file.kind() != "picture":
        raise InputError(f"{file} is not a picture in a known format ({', '.join(FORMATS)}).")
    too_large = InputError(
        f"{file} has more than {limits.MAX_PICTURE_PIXELS:,} pixels. Scale it down."
    )
    content = io.BytesIO(file.read())
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(content) as picture:
            if picture.width * picture.height > limits.MAX_PICTURE_PIXELS:
                raise Image.DecompressionBombError
            yield picture
    except Image.DecompressionBombError as error:
        raise too_large from error
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{file} is a damaged picture. Replace it, or remove it.") from error


def _size(file: File) -> tuple[int, int]:
    """Height and width, once upright."""
    with _opened(file) as picture:
        on_its_side = picture.getexif().get(EXIF_ORIENTATION, 1) in (5, 6, 7, 8)
        return picture.size if on_its_side else picture.size[::-1]


def _usual_size(sizes: Counter[tuple[int, int]]) -> tuple[int, int]:
    size, count = sizes.most_common(1)[0]
    usual = np.array(size) if 2 * count > sizes.total() else np.median(list(sizes.elements()), 0)
    if usual.max() > USUAL_SIDE:
        usual = np.maximum(usual * USUAL_SIDE / usual.max(), limits.MIN_SIDE)
    return round(usual[0]), round(usual[1])


def _flatten(picture: Image.Image, background: int | None) -> Image.Image:
    """Lay a transparent picture on a canvas against which it shows, whatever its colour."""
    grey, alpha = np.asarray(picture.convert("LA"), dtype=np.float32).transpose(2, 0, 1)
    ink = (grey * alpha).sum() / max(alpha.sum(), 1)
    level = 255 if background is None else background
    if abs(ink - level) < 64 and np.ptp(grey[alpha >= alpha.max() / 2]) < 128:
        level = 0 if ink > 127 else 255
    canvas = Image.new("RGBA", picture.size, (level, level, level, 255))
    return Image.alpha_composite(canvas, picture).convert("RGB")
