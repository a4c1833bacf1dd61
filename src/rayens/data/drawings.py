"""Redraw a drawing or a photo of paper in the look of the training images."""

from typing import cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from rayens.data.look import PLAIN, Floats, border, stroke_width
from rayens.schema import Look

DETAIL = 8  # The figure is worked on at this many times its final size.
SPECK = 0.05  # A blot with less than this share of the largest one's ink is dirt.
LINE_ART = 0.12  # Training strokes up to this width are lines, which a pen might have drawn.


def redraw(picture: Image.Image, look: Look, shape: tuple[int, int, int]) -> NDArray[np.uint8]:
    """Lift the figure off its paper, and give it the look's contrast, size, stroke and place."""
    channels, height, width = shape
    colours = np.asarray(picture.convert("RGB"), dtype=np.float32).transpose(2, 0, 1)
    ink = _lift(colours.mean(axis=0))
    if not ink.any():
        return np.full(shape, look.background, np.uint8)
    box = cast(tuple[slice, slice], ndimage.find_objects((ink > 0).astype(np.uint8))[0])
    ink, colours = ink[box], colours[:, *box]

    frame = look.extent * DETAIL * np.array([height, width])
    ink = _fit(ink, frame)
    in_colour = channels > 1 and np.ptp(colours, axis=0).max() > 2 * PLAIN
    if look.stroke <= LINE_ART and not in_colour:
        ink = _fit(_thicken(ink, look.stroke * DETAIL * min(height, width)), frame)
    corner = _corner(ink, look, (height, width))

    if not in_colour:
        paint = np.full((channels, *ink.shape), look.ink, np.float32)
    else:
        paint = np.stack([_resize(plane, ink.shape) for plane in colours])
        paint[:, ink > 0] = _visible(paint[:, ink > 0], ink[ink > 0], look)
    planes = [_place(ink * (plane - look.background), corner, (height, width)) for plane in paint]
    return np.asarray((np.stack(planes) + look.background).round().clip(0, 255), np.uint8)


def _lift(grey: Floats) -> Floats:
    """How much ink there is at each pixel, in 0..1, whether it is darker than its paper or not."""
    contrast = grey - _paper(grey)
    if -contrast[contrast < -PLAIN].sum() > contrast[contrast > PLAIN].sum():
        contrast = -contrast
    if contrast.max() <= PLAIN:
        return np.zeros_like(grey)
    full = np.quantile(contrast[contrast > contrast.max() / 2], 0.75)
    grain = 4 * np.median(np.abs(contrast))
    floor = np.clip(grain, 0.15 * full, 0.5 * full)
    return _without_specks(((contrast - floor) / (full - floor)).clip(0, 1))


def _paper(grey: Floats) -> Floats:
    """The paper's level at each pixel: a smooth surface, as light seldom falls evenly."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, n, dtype="f4") for n in grey.shape), indexing="ij")
    terms = np.stack([np.ones_like(x), x, y, x * y, x * x, y * y], axis=-1)
    step = max(1, max(grey.shape) // 64)
    few_terms, few = terms[::step, ::step], grey[::step, ::step]
    misfit = np.abs(few - np.median(border(grey)))
    for _ in range(4):  # Fit the half that was nearest the surface; the ink drops out.
        blank = misfit <= 2 * np.median(misfit) + 1
        weights = np.linalg.lstsq(few_terms[blank], few[blank])[0]
        misfit = np.abs(few - few_terms @ weights)
    return np.asarray(terms @ weights)


def _without_specks(ink: Floats) -> Floats:
    """Drop faint blots, and small ones that lie apart; the dot of an i is near enough to stay."""
    reach = max(3, max(ink.shape) // 12)
    blots, count = ndimage.label(ndimage.maximum_filter(ink > 0.5, reach), np.ones((3, 3)))
    amounts = np.bincount(blots.ravel(), ink.ravel(), count + 1)
    amounts[0] = 0
    return np.asarray(ink * (amounts >= SPECK * amounts.max())[blots])


def _fit(ink: Floats, frame: Floats) -> Floats:
    size = np.array(ink.shape) * (frame / ink.shape).min()
    return _resize(ink, tuple(size.round().clip(1).astype(int)))


def _thicken(ink: Floats, stroke: float) -> Floats:
    """Widen a line that is thinner than the training images', which would fade when reduced."""
    line = ink > ink.max() / 3
    growth = (stroke - float(stroke_width(ndimage.gaussian_filter(line.astype("f4"), 1)))) / 2
    if growth <= 0:
        return ink
    margin = int(growth)
    distance = ndimage.distance_transform_edt(~np.pad(line, margin))
    return np.asarray((growth + 1 - distance).clip(0, 1), dtype=np.float32)


def _corner(ink: Floats, look: Look, size: tuple[int, int]) -> Floats:
    """Where the figure's top left goes: its centre on the look's, but all of it in the image."""
    extent, canvas = np.array(ink.shape), DETAIL * np.array(size)
    centre = np.add(ndimage.center_of_mass(ink), 0.5) if look.centring == "mass" else extent / 2
    return np.asarray((look.centre * canvas - centre).clip(0, canvas - extent))


def _visible(colours: Floats, ink: Floats, look: Look) -> Floats:
    """A figure keeps its colours, unless they would be lost against the new background."""
    contrast = np.average(np.abs(colours - look.background).max(axis=0), weights=ink)
    return colours if contrast > 4 * PLAIN else np.full_like(colours, look.ink)


def _place(figure: Floats, corner: Floats, size: tuple[int, int]) -> Floats:
    top, left = corner.round().astype(int)
    canvas = np.zeros((DETAIL * size[0], DETAIL * size[1]), np.float32)
    canvas[top : top + figure.shape[0], left : left + figure.shape[1]] = figure
    return np.asarray(canvas.reshape(size[0], DETAIL, size[1], DETAIL).mean(axis=(1, 3)))


def _resize(plane: Floats, size: tuple[int, ...]) -> Floats:
    picture = Image.fromarray(plane.astype(np.float32))
    return np.asarray(picture.resize((size[1], size[0]), Image.Resampling.BILINEAR))
