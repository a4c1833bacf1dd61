"""Settling a recipe's automatic settings for one data set."""

import math

from rayens.recipes.network import fit_network
from rayens.recipes.settings import Recipe

_REFERENCE_IMAGES = 60_000
_MOST_EPOCHS = 10  # of a small set, so that saving and validating stay a small part of the work
_STEPS = 1000


def fit_recipe(recipe: Recipe, images: int, shape: tuple[int, int, int]) -> Recipe:
    """The recipe with no `auto` left in it, for this many labelled images of this shape."""
    passes = recipe.passes * (_REFERENCE_IMAGES / images) ** 0.45
    epochs, copies = recipe.epochs, len(recipe.augment.fixed_alphas) or recipe.copies
    if epochs == "auto" and recipe.stages:
        epochs = sum(stage.epochs for stage in recipe.stages)
    if copies == "auto":
        most = max(recipe.passes, _MOST_EPOCHS)
        copies = max(1, round(passes / most)) if epochs == "auto" else 1
    if epochs == "auto":
        epochs = max(1, round(passes / copies))

    batch_size = recipe.batch_size
    if batch_size == "auto":
        room = round(math.log2(epochs * copies * images / _STEPS))
        batch_size = 2 ** min(max(room, 5), 8)

    return recipe.model_copy(
        update={
            "members": recipe.folds or recipe.members,
            "epochs": epochs,
            "copies": copies,
            "batch_size": batch_size,
            "network": tuple(fit_network(each, min(shape[1:])) for each in recipe.network),
        }
    )
