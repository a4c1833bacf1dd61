"""Images stored flat, channels first or channels last, brought to [N, C, H, W]."""

import math
import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rayens.data import limits
from rayens.errors import InputError

CHANNELS = (1, 3, 4)


@dataclass(frozen=True)
class Shape:
    """How one image is stored."""

    height: int
    width: int
    channels: int | None = None  # None: whatever the number of values implies
    interleaved: bool | None = None  # channels last; None: whichever gives the smoother images

    @classmethod
    def parse(cls, text: str) -> Self:
        """From "28x20", "3x32x32" or "32x32x3"."""
        match [int(number) for number in re.findall(r"-?\d+", str(text))]:
            case [side]:
                shape = cls(side, side)
            case [height, width]:
                shape = cls(height, width)
            case [channels, height, width] if channels in CHANNELS:
                shape = cls(height, width, channels, interleaved=False)
            case [height, width, channels] if channels in CHANNELS:
                shape = cls(height, width, channels, interleaved=True)
            case _:
                raise InputError(f"--shape {text} is not like 28x20, 3x32x32 or 32x32x3.")
        limits.check_image("--shape", shape.height, shape.width)
        return shape

    def holds(self, values: int) -> bool:
        options = (self.channels,) if self.channels else (1, 3)
        return any(values == channels * self.height * self.width for channels in options)


def square_of(values: int) -> Shape | None:
    """The grey or RGB square that has so many values."""
    for channels in (1, 3):
        side = math.isqrt(values // channels)
        if channels * side**2 == values:
            return Shape(side, side, channels)
    return None


def unflatten(
    rows: NDArray[Any], shape: Shape | None, origin: str
) -> tuple[NDArray[Any], bool | None]:
    """The images in rows of [N, values], and whether their colours were interleaved."""
    count, values = rows.shape
    shape = shape or _evident_square(rows, origin)
    if not shape.holds(values):
        raise InputError(
            f"{origin}: {values:,} values an image, which is not "
            f"{shape.channels or 1}×{shape.height}×{shape.width}. "
            "Check that this is the right data, and --shape, --label-column and --id-column."
        )
    planes = rows.reshape(count, -1, shape.height, shape.width)
    if planes.shape[1] == 1:
        return planes, None
    woven = rows.reshape(count, shape.height, shape.width, -1).transpose(0, 3, 1, 2)
    interleaved = shape.interleaved
    if interleaved is None:
        interleaved = _roughness(woven) < _roughness(planes)
    return (woven if interleaved else planes), interleaved


def channels_first(images: NDArray[Any], origin: str) -> NDArray[Any]:
    """From [N, H, W], [N, C, H, W] or [N, H, W, C]."""
    if images.ndim == 3:
        return images[:, None]
    if images.ndim == 4 and images.shape[1] in CHANNELS:
        return images
    if images.ndim == 4 and images.shape[3] in CHANNELS:
        return images.transpose(0, 3, 1, 2)
    raise InputError(
        f"{origin}: an array of shape {images.shape} is not a stack of grey or colour images. "
        "Save it as [N, H, W], [N, H, W, 3] or [N, 3, H, W]."
    )


def _evident_square(rows: NDArray[Any], origin: str) -> Shape:
    """Rows are taken for squares, unless their lines plainly repeat at another width."""
    values = rows.shape[1]
    square = square_of(values)
    if square and square.channels == 3:
        return square
    sample = _sample(rows)
    misfit = {
        width: np.abs(sample[:, width:] - sample[:, :-width]).mean()
        for width in range(limits.MIN_SIDE, values // limits.MIN_SIDE + 1)
        if values % width == 0
    }
    best = min(misfit, key=misfit.__getitem__, default=None)
    if square and not (best and misfit[best] < 0.6 * misfit[square.width]):
        return square
    hint = f"; they look like {values // best}x{best}" if best else ""
    raise InputError(
        f"{origin}: rows of {values:,} pixels that are not square images{hint}. Give their size "
        "with --shape HEIGHTxWIDTH, and any other columns with --label-column and --id-column."
    )


def _roughness(images: NDArray[Any]) -> float:
    sample = _sample(images)
    return sum(float(np.abs(np.diff(sample, axis=axis)).mean()) for axis in (2, 3))


def _sample(images: NDArray[Any]) -> NDArray[np.float32]:
    return images[:: max(1, len(images) // 100)].astype(np.float32)
