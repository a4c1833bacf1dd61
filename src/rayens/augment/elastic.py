"""Elastic distortion (Simard, Steinkraus and Platt, 2003).

The field is uniform noise under a Gaussian filter: `G · noise · Gᵀ`. The filter lets only a few
of its eigenvectors through, so it is enough to draw the noise's coefficients on those. Each is a
sum over all pixels, and so Gaussian, with the noise's variance.
"""

from functools import lru_cache

import torch
from torch import Tensor

from rayens.augment.randomness import normal

_NEGLIGIBLE = 0.004  # an eigenvalue, as a share of the largest
_NOISE_DEVIATION = 3**-0.5  # of uniform noise in [-1, 1]


@lru_cache(maxsize=16)
def filter_modes(size: int, sigma: float, device: torch.device) -> Tensor:
    """[size, modes]: the filter's leading eigenvectors, each times its eigenvalue."""
    radius = int(4 * sigma + 0.5)  # where scipy cuts the kernel off
    kernel = torch.exp(-0.5 * (torch.arange(radius + size, dtype=torch.float64) / sigma) ** 2)
    kernel[radius + 1 :] = 0
    pixels = torch.arange(size)
    matrix = kernel[(pixels[:, None] - pixels).abs()] / (2 * kernel.sum() - 1)
    values, vectors = torch.linalg.eigh(matrix)
    vectors = torch.where(vectors[0] < 0, -vectors, vectors)  # Signs differ between libraries.
    modes: Tensor = (vectors * values)[:, values > _NEGLIGIBLE * values[-1]]
    return modes.to(device, torch.float32)


def smooth_field(coefficients: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """[N, 2, H, W] from coefficients [N, 2, row modes, column modes]."""
    return (rows @ coefficients) @ columns.T


def elastic_field(keys: Tensor, alphas: Tensor, sigma: float, height: int, width: int) -> Tensor:
    """[N, 2, H, W]: how far to look along x and y from each pixel, in pixels."""
    rows, columns = (filter_modes(size, sigma, keys.device) for size in (height, width))
    modes = rows.shape[1], columns.shape[1]
    noise = normal(keys, 2 * modes[0] * modes[1], "elastic") * (_NOISE_DEVIATION * alphas[:, None])
    return smooth_field(noise.view(-1, 2, *modes), rows, columns)
