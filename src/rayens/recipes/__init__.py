"""Recipes: all that decides what an ensemble learns, as typed data."""

from rayens.recipes.files import (
    RecipeSource,
    built_in_recipes,
    flatten,
    load_recipe,
    parse_recipe,
    recipe_name,
    to_toml,
)
from rayens.recipes.fitting import fit_recipe
from rayens.recipes.settings import Augment, Further, Optimizer, Recipe, Stage

__all__ = [
    "Augment",
    "Further",
    "Optimizer",
    "Recipe",
    "RecipeSource",
    "Stage",
    "built_in_recipes",
    "fit_recipe",
    "flatten",
    "load_recipe",
    "parse_recipe",
    "recipe_name",
    "to_toml",
]
