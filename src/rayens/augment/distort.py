"""A recipe's whole augmentation, applied to a batch."""

import torch
from torch import Tensor

from rayens.augment.affine import map_points, pixel_points, random_maps, sample
from rayens.augment.elastic import elastic_field
from rayens.augment.jitter import apply_jitter, random_jitter
from rayens.augment.randomness import uniform
from rayens.recipes import Augment


def distort(
    images: Tensor,
    augment: Augment,
    keys: Tensor,
    field_keys: Tensor,
    alphas: Tensor,
    strength: float = 1,
) -> Tensor:
    """uint8 [N, C, H, W], distorted.

    `field_keys` and `alphas` decide each image's elastic field, and `keys` all the rest.
    """
    height, width = images.shape[2:]
    points = map_points(random_maps(keys, augment, strength, height, width), height, width)
    scale = (height * width) ** 0.5 / augment.image_size if augment.image_size else 1
    # A field's size goes as α / σ, so α takes the scale twice.
    alphas, sigma = alphas * (strength * scale**2), augment.elastic_sigma * scale
    field = elastic_field(field_keys, alphas, sigma, height, width)

    if augment.sampling == "nearest":  # The map picks whole pixels of the elastic copy.
        field += pixel_points(height, width, images.device)[:2]
        points = sample(field, points, "edge", "nearest")
    else:
        points += field
    pixels = sample(images.float(), points, augment.outside)

    if augment.jitter:
        pixels = apply_jitter(pixels, random_jitter(keys, augment.jitter * strength, height, width))
    if augment.cutout:
        pixels = _cut_out(pixels, keys, augment.cutout * strength)
    # Through int32, because torch has no vectorised path from float to uint8.
    return pixels.clamp_(0, 255).round_().int().to(torch.uint8)


def _cut_out(pixels: Tensor, keys: Tensor, share: float) -> Tensor:
    """Fill a patch of each image with the image's mean (DeVries and Taylor, 2017)."""
    height, width = pixels.shape[2:]
    x, y, _ = pixel_points(height, width, pixels.device)
    centre_x, centre_y = uniform(keys, 2, "cutout").T[..., None, None, None]
    across = (2 * x[:1] / width - centre_x).abs() < share
    down = (2 * y[:, :1] / height - centre_y).abs() < share
    return torch.where(across & down, pixels.mean(dim=(2, 3), keepdim=True), pixels)
