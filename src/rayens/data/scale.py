"""Pixel values on any scale, brought to 0..255."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rayens.errors import InputError

Range = tuple[float, float]

UNIT, SIGNED, NIBBLE, BYTE = (0.0, 1.0), (-1.0, 1.0), (0.0, 16.0), (0.0, 255.0)
ROUNDING = 0.01  # the share of a range by which computed values may overshoot it
OVERSHOOT = 0.5  # the same, for a range that is merely the training data's span
STRAYS = 1e-3  # so small a share of values outside a range is damage, not another scale
WAY_OUT = "Give the values of black and white with --pixel-range."


def own_range(values: NDArray[Any], origin: str) -> Range:
    """The scale of a training split: the narrowest usual one that holds it, else its own span."""
    span, whole = _span(values, origin), _whole(values)
    for usual in (UNIT, NIBBLE, BYTE) if whole else (UNIT, SIGNED):
        if _within(span, usual, 0 if whole else ROUNDING):
            return usual
    if not whole and _fractions_of_bytes(values, span, origin):
        return BYTE
    _refuse_strays(values, BYTE, origin)
    return span


def matching_range(values: NDArray[Any], trained: Range, origin: str) -> Range:
    """The scale of more images for a model: that of its training data, 0..1 or 0..255."""
    span, whole = _span(values, origin), _whole(values)
    if _within(span, UNIT, ROUNDING):
        fits = [UNIT] if trained[0] >= 0 else []  # For signed pixels it may be a bright image.
    elif trained in (UNIT, SIGNED, NIBBLE) and _within(span, trained, ROUNDING):
        fits = [trained]
    else:
        is_bytes = _within(span, BYTE, 0) if whole else _fractions_of_bytes(values, span, origin)
        fits = [BYTE] if is_bytes else []
        if trained not in (UNIT, SIGNED, NIBBLE, BYTE) and _within(span, trained, OVERSHOOT):
            fits.append(trained)
    if len(fits) == 1:
        return fits[0]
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


def _fractions_of_bytes(values: NDArray[Any], span: Range, origin: str) -> bool:
    """Whether fractional values are on the scale 0..255, and not, say, standardised."""
    _refuse_strays(values, UNIT, origin)
    return span[1] > NIBBLE[1] and _within(span, BYTE, ROUNDING)


def _within(span: Range, scale: Range, slack: float) -> bool:
    margin = slack * (scale[1] - scale[0])
    return scale[0] - margin <= span[0] and span[1] <= scale[1] + margin


def _refuse_strays(values: NDArray[Any], scale: Range, origin: str) -> None:
    outside = (values < scale[0]) | (values > scale[1])
    if 0 < outside.mean() < STRAYS:
        place = tuple(np.argwhere(outside)[0])
        raise InputError(
            f"{origin}: image {place[0] + 1:,} has a pixel of {values[place]:g}, but nearly all "
            f"lie in {scale[0]:g}..{scale[1]:g}. Mend it, or give the scale with --pixel-range."
        )
