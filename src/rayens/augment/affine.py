"""Affine maps, and sampling an image at given points.

Points are [N, 2, H, W]: for each output pixel, the x and y at which to read the input, in pixels
from the image's centre.
"""

import math
from functools import lru_cache
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional

from rayens.augment.randomness import uniform
from rayens.recipes import Augment


def random_maps(keys: Tensor, augment: Augment, strength: float, height: int, width: int) -> Tensor:
    """[N, 2, 3] matrices on (x, y, 1): Keras 1's rotation · shift · shear · zoom, then flips."""
    draws = uniform(keys, 8, "affine").T
    turn, shear, zoom_x, zoom_y, shift_x, shift_y = draws[:6] * strength
    shear = shear * augment.shear
    scale_x = (1 + zoom_x * augment.zoom) * torch.where(draws[6] < 2 * augment.flip_x - 1, -1, 1)
    scale_y = (1 + zoom_y * augment.zoom) * torch.where(draws[7] < 2 * augment.flip_y - 1, -1, 1)
    x = [shear.cos() * scale_x, torch.zeros_like(turn), shift_x * (augment.shift_x * width)]
    y = [-shear.sin() * scale_x, scale_y, shift_y * (augment.shift_y * height)]
    unturned = torch.stack([*x, *y], dim=1).view(-1, 2, 3)
    return rotations(turn * math.radians(augment.rotation)) @ unturned


def rotations(angles: Tensor) -> Tensor:
    """[N, 2, 2] matrices on (x, y)."""
    cos, sin = angles.cos(), angles.sin()
    return torch.stack([cos, -sin, sin, cos], dim=1).view(-1, 2, 2)


@lru_cache(maxsize=16)
def pixel_points(height: int, width: int, device: torch.device) -> Tensor:
    """[3, H, W]: each pixel's own (x, y, 1)."""
    rows, columns = (torch.arange(size) - (size - 1) / 2 for size in (height, width))
    y, x = torch.meshgrid(rows, columns, indexing="ij")
    return torch.stack([x, y, torch.ones_like(x)]).to(device)


def map_points(maps: Tensor, height: int, width: int) -> Tensor:
    own = pixel_points(height, width, maps.device)[: maps.shape[2]]
    return (maps @ own.flatten(1)).view(-1, 2, height, width)


def corner(height: int, width: int, device: torch.device) -> Tensor:
    """[2, 1, 1]: the last pixel's x and y."""
    return pixel_points(height, width, device)[:2, -1:, -1:]


def sample(
    images: Tensor,
    points: Tensor,
    outside: Literal["edge", "zero", "mirror"],
    mode: Literal["bilinear", "nearest"] = "bilinear",
) -> Tensor:
    height, width = images.shape[2:]
    limit = corner(height, width, images.device)
    grid = points / limit
    padding = {"edge": "border", "zero": "zeros", "mirror": "reflection"}[outside]
    if padding == "border" and images.device.type == "mps":  # which has no such mode
        grid, padding = grid.clamp(-1, 1), "zeros"
    return functional.grid_sample(images, grid.permute(0, 2, 3, 1), mode, padding, True)
