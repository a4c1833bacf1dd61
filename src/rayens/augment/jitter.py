"""The four jitters: a zeroed row, a zeroed column, a whole-pixel shift and a spline rotation."""

from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor

from rayens.augment.affine import corner, map_points, pixel_points, rotations, sample
from rayens.augment.randomness import uniform


@dataclass(frozen=True)
class Jitter:
    """Whole numbers, one for each image."""

    row: Tensor  # -1 for none
    column: Tensor
    shift: Tensor  # [N, 2], along x and y
    degrees: Tensor


def random_jitter(keys: Tensor, probability: float, height: int, width: int) -> Jitter:
    draws = (uniform(keys, 9, "jitter").T + 1) / 2
    coins, (row, column, turn), shift = draws[:4] < probability, draws[4:7], draws[7:]
    return Jitter(
        row=torch.where(coins[0], (row * height).floor(), -1),
        column=torch.where(coins[1], (column * width).floor(), -1),
        shift=(((shift * 6).floor() - 3) * coins[2]).T,
        degrees=((turn * 40).floor() - 20) * coins[3],
    )


def apply_jitter(images: Tensor, jitter: Jitter) -> Tensor:
    height, width = images.shape[2:]
    rows = torch.arange(height, device=images.device) != jitter.row[:, None]
    columns = torch.arange(width, device=images.device) != jitter.column[:, None]
    images = images * (rows[:, None, :, None] & columns[:, None, None, :])
    points = pixel_points(height, width, images.device)[:2] - jitter.shift[..., None, None]
    return _rotate(sample(images, points, "zero", "nearest"), jitter.degrees)


def _rotate(images: Tensor, degrees: Tensor) -> Tensor:
    """As `scipy.ndimage.rotate(image, degrees, reshape=False)`: a cubic spline, zero outside."""
    height, width = images.shape[2:]
    rows, columns = (_spline_filter(size, images.device) for size in (height, width))
    coefficients = rows @ images @ columns.T
    limit = corner(height, width, images.device)
    points = map_points(rotations(degrees.deg2rad()), height, width)

    # The spline's four weights on an axis are positive, so each pair is one linear interpolation.
    t = (points + limit) % 1
    first, fourth = (1 - t) ** 3 / 6, t**3 / 6
    near = first + (3 * t**3 - 6 * t**2 + 4) / 6
    pairs = [(near, points - t - first / near), (1 - near, points - t + 1 + fourth / (1 - near))]
    rotated = torch.zeros_like(images)
    for x_weights, x_points in pairs:
        for y_weights, y_points in pairs:
            mixed = torch.cat([x_points[:, :1], y_points[:, 1:]], dim=1)
            rotated += x_weights[:, :1] * y_weights[:, 1:] * sample(coefficients, mixed, "mirror")
    return rotated * (points.abs() <= limit).all(dim=1, keepdim=True)


@lru_cache(maxsize=16)
def _spline_filter(size: int, device: torch.device) -> Tensor:
    """The matrix that turns samples into cubic B-spline coefficients, mirrored at the ends."""
    neighbours = torch.ones(size - 1, dtype=torch.float64)
    spline = 4 * torch.eye(size) + neighbours.diag(1) + neighbours.diag(-1)
    spline[0, 1] = spline[-1, -2] = 2
    return (spline / 6).inverse().to(device, torch.float32)
