import math

import numpy as np
import pytest
import torch
from samples import patterns
from scipy import ndimage

from rayens.augment import distort, image_keys
from rayens.augment.affine import random_maps
from rayens.augment.elastic import elastic_field, filter_modes, smooth_field
from rayens.augment.jitter import apply_jitter, random_jitter
from rayens.augment.randomness import uniform
from rayens.recipes import Augment, load_recipe

CPU = torch.device("cpu")
STILL = dict.fromkeys(["rotation", "zoom", "shear", "shift_x", "shift_y", "cutout"], 0)


def keys(count):
    return image_keys(torch.arange(count), "test")


def distorted(images, augment, alpha):
    alphas = torch.full((len(images),), float(alpha))
    return distort(torch.tensor(images), augment, keys(len(images)), keys(len(images)), alphas)


def assert_same_pixels(found, expected):
    """But for rounding."""
    assert np.abs(np.asarray(found, float) - expected).max() <= 0.51


@pytest.mark.parametrize(("height", "width", "sigma"), [(28, 28, 8), (28, 28, 4), (12, 40, 3)])
def test_the_field_is_scipys_gaussian_filter_of_the_same_noise(height, width, sigma):
    noise = np.random.default_rng(0).uniform(-1, 1, (20, 2, height, width))
    expected = ndimage.gaussian_filter(noise, sigma, mode="constant", axes=(2, 3))
    rows, columns = filter_modes(height, sigma, CPU), filter_modes(width, sigma, CPU)
    coefficients = (rows / rows.norm(dim=0)).T @ torch.tensor(noise).float()
    field = smooth_field(coefficients @ (columns / columns.norm(dim=0)), rows, columns)
    assert np.std(field.numpy() - expected) < 0.005 * np.std(expected)


def test_drawn_fields_have_the_covariance_of_scipys():
    noise = np.random.default_rng(0).uniform(-1, 1, (20_000, 2, 8, 10))
    expected = 36 * ndimage.gaussian_filter(noise, 2, mode="constant", axes=(2, 3))
    fields = elastic_field(keys(20_000), torch.full((20_000,), 36.0), 2, 8, 10).numpy()
    found, expected = (np.cov(each.reshape(20_000, -1).T) for each in (fields, expected))
    assert np.abs(found - expected).max() < 0.06 * expected.max()


def test_random_numbers_are_uniform_and_unrelated():
    draws = torch.cat([uniform(keys(50_000), 6, purpose) for purpose in "ab"], dim=1).numpy()
    assert np.abs(np.corrcoef(draws.T) - np.eye(12)).max() < 0.02
    assert np.histogram(draws, 10, (-1, 1))[0] / draws.size == pytest.approx([0.1] * 10, abs=0.002)


@pytest.mark.parametrize(("outside", "mode"), [("zero", "grid-constant"), ("edge", "nearest")])
def test_elastic_and_affine_are_one_bilinear_sampling(outside, mode):
    images, _ = patterns(6, shape=(3, 16, 22))
    augment = Augment(image_size=0, outside=outside, cutout=0)
    fields = elastic_field(keys(6), torch.full((6,), 40.0), 6, 16, 22).numpy()
    maps = random_maps(keys(6), augment, 1, 16, 22).numpy()
    y, x = np.mgrid[:16, :22]
    for image, found, field, matrix in zip(
        images, distorted(images, augment, 40), fields, maps, strict=True
    ):
        at_x, at_y = np.tensordot(matrix, [x - 10.5, y - 7.5, np.ones_like(x)], 1) + field
        points = [at_y + 7.5, at_x + 10.5]
        expected = [ndimage.map_coordinates(c, points, float, 1, mode) for c in image]
        assert_same_pixels(found, expected)


def test_classic_is_keras_affine_on_top_of_a_stored_elastic_copy():
    images, _ = patterns(12, shape=(1, 28, 28))
    augment = load_recipe("classic").augment
    copies = distorted(images, augment.model_copy(update=STILL), 60).numpy()
    found = distorted(images, augment, 60).numpy()
    for copy, image, draws in zip(copies, found, uniform(keys(12), 8, "affine"), strict=True):
        turn, shear, zoom_x, zoom_y, shift_x, shift_y = draws[:6].tolist()
        cos, sin, shear = math.cos(turn * math.pi / 30), math.sin(turn * math.pi / 30), shear * 0.2
        matrix = (  # on (row, column, 1), about the centre
            np.array([[1, 0, 13.5], [0, 1, 13.5], [0, 0, 1]])
            @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]
            @ [[1, 0, shift_y * 0.05 * 28], [0, 1, shift_x * 0.08 * 28], [0, 0, 1]]
            @ [[1, -math.sin(shear), 0], [0, math.cos(shear), 0], [0, 0, 1]]
            @ np.diag([1 + zoom_y * 0.05, 1 + zoom_x * 0.05, 1])
            @ [[1, 0, -13.5], [0, 1, -13.5], [0, 0, 1]]
        )
        expected = ndimage.affine_transform(copy[0], matrix, order=0, mode="nearest")
        assert (image[0] != expected).sum() <= 1  # A point may fall exactly between two pixels.


def test_jitter_is_scipys():
    images = patterns(60, shape=(1, 14, 18))[0].astype(np.float32)
    jitter = random_jitter(keys(60), 0.6, 14, 18)
    for index, found in enumerate(apply_jitter(torch.tensor(images), jitter)):
        image, (right, down) = images[index, 0].copy(), jitter.shift[index].tolist()
        image[np.arange(14) == int(jitter.row[index])] = 0
        image[:, np.arange(18) == int(jitter.column[index])] = 0
        image = ndimage.shift(image, (down, right), order=0)
        expected = ndimage.rotate(image, float(jitter.degrees[index]), reshape=False)
        np.testing.assert_allclose(found[0], expected, atol=0.01)


def test_each_jitter_has_its_own_coin_and_range():
    jitter = random_jitter(keys(20_000), 0.3, 28, 28)
    rows, columns = jitter.row >= 0, jitter.column >= 0
    shares = [each.float().mean() for each in (rows, columns, rows & columns, jitter.degrees != 0)]
    assert shares == pytest.approx([0.3, 0.3, 0.09, 0.3 * 39 / 40], abs=0.01)
    assert jitter.shift.unique().tolist() == list(range(-3, 3))
    assert jitter.degrees.unique().tolist() == list(range(-20, 20))


def test_no_augmentation_changes_nothing_and_flips_mirror():
    images, _ = patterns(4, shape=(3, 9, 14))
    assert np.array_equal(distorted(images, Augment(**STILL), 0), images)
    assert np.array_equal(distorted(images, Augment(**STILL, flip_x=1), 0), images[..., ::-1])
    assert np.array_equal(distorted(images, Augment(**STILL, flip_y=1), 0), images[..., ::-1, :])


def test_cutout_fills_one_patch_of_the_given_size():
    images = np.tile(np.array([0, 200], np.uint8), (2000, 1, 20, 10))
    patches = (distorted(images, Augment(**STILL | {"cutout": 0.3}), 0) == 100).sum(dim=(1, 2, 3))
    assert (patches.min(), patches.max()) == (9, 36)  # in a corner, and wholly inside


def test_elastic_distortion_keeps_its_look_at_any_image_size():
    def displacement(size):  # as a share of the image, read from a ramp
        ramp = np.broadcast_to(np.linspace(0, 255, size).round(), (500, 1, size, size))
        moved = distorted(ramp.astype(np.uint8), Augment(**STILL), 40).numpy() - ramp
        return moved[..., size // 2].std()

    assert displacement(64) == pytest.approx(displacement(16), rel=0.15)
