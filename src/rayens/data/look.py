"""Measure how training images present their figure, and whether a picture does the same."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from rayens.data.dataset import Pixels
from rayens.schema import Look

Floats = NDArray[np.floating[Any]]

SAMPLE = 1000  # images that are measured
PLAIN = 16  # grey levels by which a plain background may vary
EDGE = 0.15  # the share of a figure's contrast at which it begins


@dataclass(frozen=True)
class Figures:
    """Measures of each of N images, in the units of `Look`."""

    ink: Floats
    extent: Floats
    stroke: Floats
    centres: dict[Literal["mass", "box"], Floats]  # [N, 2]


def border(grey: Floats) -> Floats:
    """The outermost pixels of [..., H, W]."""
    sides = (grey[..., 0, :], grey[..., -1, :], grey[..., 1:-1, 0], grey[..., 1:-1, -1])
    return np.concatenate(sides, axis=-1)


def stroke_width(ink: Floats) -> Floats:
    """Twice the area over the outline, for ink of [..., H, W] in 0..1; in pixels."""
    padded = np.pad(ink, [(0, 0)] * (ink.ndim - 2) + [(1, 1), (1, 1)])
    outline = np.hypot(np.diff(padded, axis=-2)[..., 1:], np.diff(padded, axis=-1)[..., 1:, :])
    return np.asarray(2 * ink.sum(axis=(-2, -1)) / np.maximum(outline.sum(axis=(-2, -1)), 1e-6))


def measure_look(images: Pixels) -> Look | None:
    """None unless nearly all images show a figure on the same plain background."""
    count = min(SAMPLE, max(50, 2**21 // images[0].size))
    grey = images[:: -(-len(images) // count)].mean(axis=1, dtype=np.float32)
    background = float(np.median(border(grey)))
    plain = (np.abs(border(grey) - background) <= PLAIN).mean(axis=1) > 0.5
    marked = np.abs(grey - background).max(axis=(1, 2)) > 2 * PLAIN
    if (plain & marked).mean() < 0.8:
        return None
    figures = _measure(grey[marked], background)
    scatter = {way: float(centres.std(axis=0).sum()) for way, centres in figures.centres.items()}
    centring = min(scatter, key=scatter.__getitem__)
    centre = np.median(figures.centres[centring], axis=0)
    pixel = 1 / min(grey.shape[1:])

    def short(length: Any) -> float:
        return round(float(length), 3)

    return Look(
        background=round(background),
        ink=round(float(np.quantile(figures.ink, 0.5, method="nearest"))),
        extent=short(np.median(figures.extent)),
        stroke=short(np.median(figures.stroke)),
        centring=centring,
        centre=(short(centre[0]), short(centre[1])),
        min_contrast=round(0.7 * float(np.abs(figures.ink - background).min())),
        min_extent=short(figures.extent.min() - 2.5 * pixel),
        max_extent=short(figures.extent.max() + 1.5 * pixel),
        min_stroke=short(0.75 * figures.stroke.min()),
        max_offset=short(np.abs(figures.centres[centring] - centre).max() + pixel),
    )


def has_look(image: NDArray[np.uint8], look: Look) -> bool:
    """Whether an image of [C, H, W] could pass for one of the training images."""
    grey = image[None].mean(axis=1, dtype=np.float32)
    if (np.abs(border(grey) - look.background) <= PLAIN).mean() < 0.25:
        return False
    figure = _measure(grey, look.background)
    return bool(
        abs(figure.ink[0] - look.background) >= look.min_contrast
        and look.min_extent <= figure.extent[0] <= look.max_extent
        and figure.stroke[0] >= look.min_stroke
        and np.abs(figure.centres[look.centring] - look.centre).max() <= look.max_offset
    )


def _measure(grey: Floats, background: float) -> Figures:
    contrast = np.abs(grey - background)
    peak = contrast.reshape(len(grey), -1).argmax(axis=1)
    level = grey.reshape(len(grey), -1)[np.arange(len(grey)), peak]
    ink = contrast / np.abs(level - background).clip(min=1)[:, None, None]
    ink[ink < EDGE] = 0
    masses, middles, lengths = [], [], []
    for profile in (ink.sum(axis=2), ink.sum(axis=1)):  # [N, H], then [N, W]
        side = profile.shape[1]
        start, end = (profile > 0).argmax(axis=1), side - (profile > 0)[:, ::-1].argmax(axis=1)
        moment = (profile * (np.arange(side) + 0.5)).sum(axis=1)
        masses.append(moment / np.maximum(profile.sum(axis=1), 1e-6) / side)
        middles.append((start + end) / 2 / side)
        lengths.append((end - start) / side)
    return Figures(
        ink=level,
        extent=np.maximum(*lengths),
        stroke=stroke_width(ink) / min(grey.shape[1:]),
        centres={"mass": np.column_stack(masses), "box": np.column_stack(middles)},
    )
