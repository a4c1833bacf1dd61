"""Pixel values on any scale, brought to 0..255."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rayens.errors import InputError

Range = tuple[float, float]

UNIT, SIGNED, NIBBLE, BYTE = (0.0, 1.0), (-1.0, 1.0), (0.0, 16.0), (0.0, 255.0)
ROUNDING = 0.01  # the share of a range by which computed values may overshoot it
STRAYS = 1e-3  # so small a share of values outside a range is damage, not another scale
WAY_OUT = "Give the values of black and white with --pixel-range."


def own_range(values: NDArray[Any], origin: str) -> Range:
    """The scale of a training split: the narrowest usual one that holds it, else its own span."""
    span = _span(values, origin)
    whole = _whole(values)
    for usual in (UNIT, NIBBLE, BYTE) if whole else (UNIT, SIGNED, BYTE):
        if _within(span, usual, 0 if whole else ROUNDING):
            if usual == BYTE and not whole:
                _refuse_strays(values, UNIT, origin)
            return usual
    _refuse_strays(values, BYTE, origin)
    return span


def matching_range(values: NDArray[Any], trained: Range, origin: str) -> Range:
    """The scale of more images for a model: that of its training data, 0..1 or 0..255."""
    span = _span(values, origin)
    whole = _whole(values)
    usual = trained in (UNIT, SIGNED, NIBBLE, BYTE)
    if _within(span, UNIT, ROUNDING):
        if trained[0] >= 0:
            return UNIT
    elif _within(span, trained, (0 if whole else ROUNDING) if usual else 0.5):
        if usual or not (whole and _within(span, BYTE, 0)):
            return trained
    elif _within(span, BYTE, 0) and span[1] > 2 * trained[1] and (whole or span[1] > NIBBLE[1]):
        return BYTE
    raise InputError(
        f"{origin}: the pixels run from {span[0]:g} to {span[1]:g}, but the training data's "
        f"scale is {trained[0]:g}..{trained[1]:g}. {WAY_OUT}"
    )


def to_bytes(values: NDArray[Any], scale: Range, origin: str) -> NDArray[np.uint8]:
    low, high = scale
    if low == high:
        raise InputError(f"{origin}: black and white are both {low:g}. {WAY_OUT}")
    if scale == BYTE and values.dtype == np.uint8:
        return values
    _span(values, origin)
    pixels = np.empty(values.shape, np.uint8)
    step = max(1, 2**20 // values[0].size)
    for start in range(0, len(values), step):
        block = (values[start : start + step].astype(np.float64) - low) * (255 / (high - low))
        pixels[start : start + step] = block.round().clip(0, 255)
    return pixels


def _span(values: NDArray[Any], origin: str) -> Range:
    low, high = float(values.min()), float(values.max())
    if not np.isfinite([low, high]).all():
        image = np.argwhere(~np.isfinite(values))[0, 0] + 1
        raise InputError(
            f"{origin}: image {image:,} has a pixel that is missing or not a finite number. "
            "Mend or remove that image."
        )
    return low, high


def _whole(values: NDArray[Any]) -> bool:
    if values.dtype.kind != "f":
        return True
    sample = values[:: max(1, len(values) // 1000)]
    return bool((sample == sample.round()).all())


def _within(span: Range, scale: Range, slack: float) -> bool:
    margin = slack * (scale[1] - scale[0])
    return scale[0] - margin <= span[0] and span[1] <= scale[1] + margin


def _refuse_strays(values: NDArray[Any], scale: Range, origin: str) -> None:
    outside = (values < scale[0]) | (values > scale[1])
    if outside.mean() < STRAYS:
        place = tuple(np.argwhere(outside)[0])
        raise InputError(
            f"{origin}: image {place[0] + 1:,} has a pixel of {values[place]:g}, but nearly all "
            f"lie in {scale[0]:g}..{scale[1]:g}. Mend it, or give the scale with --pixel-range."
        )
