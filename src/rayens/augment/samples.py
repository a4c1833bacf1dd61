"""Training's augmentation, applied to a few images for people to look at."""

import numpy as np
import torch

from rayens.augment.distort import distort
from rayens.augment.randomness import image_keys
from rayens.data.dataset import Pixels
from rayens.recipes import Recipe


def distorted_copies(images: Pixels, recipe: Recipe, count: int) -> Pixels:
    """[N, count, C, H, W]. With fixed elastic copies, α rises along each row."""
    choices = torch.tensor(recipe.augment.fixed_alphas or [recipe.augment.elastic_alpha]).float()
    alphas = choices[torch.linspace(0, len(choices) - 1, count).round().long()].repeat(len(images))
    copies = torch.from_numpy(images.repeat(count, axis=0))
    keys = image_keys(torch.arange(len(copies)), recipe.seed, "samples")
    distorted = distort(copies, recipe.augment, keys, keys, alphas)
    return distorted.view(-1, count, *images.shape[1:]).numpy()


def along_alphas(image: Pixels, recipe: Recipe, count: int) -> list[tuple[float, Pixels]]:
    """One image under one elastic field alone: at each fixed α, or from 0 to twice the recipe's."""
    augment = recipe.augment
    alphas = augment.fixed_alphas or np.linspace(0, 2 * augment.elastic_alpha, count).tolist()
    copies = torch.from_numpy(image[None].repeat(len(alphas), axis=0))
    keys = image_keys(torch.zeros(len(alphas), dtype=torch.int64), recipe.seed, "samples")
    others = (
        "rotation",
        "zoom",
        "shear",
        "shift_x",
        "shift_y",
        "flip_x",
        "flip_y",
        "cutout",
        "jitter",
    )
    elastic = augment.model_copy(update=dict.fromkeys(others, 0))
    distorted = distort(copies, elastic, keys, keys, torch.tensor(alphas).float()).numpy()
    return list(zip(alphas, distorted, strict=True))
