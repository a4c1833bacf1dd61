"""3×3 convolutions with fewer multiplications, for training on a CPU that lacks bf16.

The method is Winograd's minimal filtering (arXiv:1509.09308). A tile of the image and the filter
are both carried to a few points, where filtering is one product a point, and the products are
carried back. Every stage is a matrix product, so autograd supplies gradients that are as cheap.
"""

import math
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor, nn

_POINTS = (0, 1, -1, 2, -1 / 2, 1 / 2, -2)  # and infinity. More would magnify rounding errors.
_WORTHWHILE = 0.45  # of the direct method's multiplications. Above it, moving memory eats the gain.


class Axis(NamedTuple):
    """The transforms along one side of an image. Points count first, then tiles."""

    image: Tensor  # [points × tiles, pixels in]
    filter: Tensor  # [points, 3]
    result: Tensor  # [pixels out, points × tiles]


class Conv3x3(nn.Conv2d):
    """torch's convolution of stride 1, to within rounding, by whichever method is cheaper."""

    def forward(self, input: Tensor) -> Tensor:
        if self.training and input.is_cpu and not torch.is_autocast_enabled("cpu"):
            down, across = map(plan_axis, input.shape[2:], self.padding)
            if relative_cost(len(input), self.weight, down, across) < _WORTHWHILE:
                return convolve(input, self.weight, self.bias, down, across)
        return super().forward(input)


@cache
def plan_axis(side: int, padding: int) -> Axis:
    """Cover the side with as few tiles as the points allow."""
    length = side + 2 * padding - 2
    tiles = math.ceil(length / (len(_POINTS) - 1))
    step = math.ceil(length / tiles)
    points = step + 2

    def powers(count: int) -> Tensor:
        """Evaluates a polynomial at the points. At infinity that is its last coefficient."""
        finite = torch.tensor(_POINTS[: points - 1], dtype=torch.float64)
        return torch.cat([finite[:, None] ** torch.arange(count), torch.eye(count)[-1:]])

    there, back = powers(points).inverse().T, powers(step).T
    image = torch.zeros(points, tiles, tiles * step + 2)
    result = torch.zeros(tiles * step, points, tiles)
    for tile, start in enumerate(range(0, length, step)):
        image[:, tile, start : start + points] = there
        result[start : start + step, :, tile] = back
    image = image[..., padding : padding + side]  # Zeros beyond the edge add nothing.
    return Axis(image.flatten(0, 1), powers(3).float(), result[:length].flatten(1))


def relative_cost(images: int, weight: Tensor, down: Axis, across: Axis) -> float:
    """The multiplications of `convolve` and its gradients, over those of the direct method."""
    outputs, inputs = weight.shape[:2]
    (rows, height), (columns, width) = down.image.shape, across.image.shape
    new_height, new_width = len(down.result), len(across.result)
    there = inputs * rows * width * (height + columns)
    back = outputs * rows * new_width * (new_height + columns)
    filters = len(down.filter) * len(across.filter) * weight.numel() / images
    products = rows * columns * inputs * outputs
    direct = new_height * new_width * weight.numel()
    return (2 * (there + back + filters) + 3 * products) / (3 * direct)


def convolve(
    images: Tensor, weight: Tensor, bias: Tensor | None, down: Axis, across: Axis
) -> Tensor:
    """[N, C, H, W] to [N, K, H', W'], channels last."""
    if images.requires_grad:  # In any other layout, the gradient slows every layer before this.
        images.register_hook(_channels_last)
    outputs, inputs = weight.shape[:2]
    points = len(down.filter), len(across.filter)
    filters = torch.kron(down.filter, across.filter) @ weight.permute(2, 3, 1, 0).reshape(9, -1)
    filters = filters.view(points[0], 1, points[1], inputs, outputs)  # alike for each row of tiles

    tiles = _transform(images.permute(2, 3, 0, 1), down.image, across.image)
    products = tiles.view(points[0], len(tiles) // points[0], points[1], -1, inputs) @ filters
    products = products.view(*tiles.shape[:3], outputs)
    result = _channels_last(_transform(products, down.result, across.result).permute(2, 3, 0, 1))
    return result if bias is None else result.add_(bias[:, None, None])


def _transform(values: Tensor, down: Tensor, across: Tensor) -> Tensor:
    """Multiply the first two axes of [H, W, N, C] by a matrix each."""
    height, width, *rest = values.shape
    rows = (down @ values.reshape(height, -1)).view(len(down), width, -1)
    return across.expand(len(down), -1, -1).bmm(rows).view(len(down), len(across), *rest)


def _channels_last(images: Tensor) -> Tensor:
    return images.contiguous(memory_format=torch.channels_last)
