"""The space that `rayens tune` searches: a recipe's `[search]` table, or one derived from it."""

import re
from dataclasses import dataclass

from rayens.errors import InputError
from rayens.recipes.files import flatten, load_recipe
from rayens.recipes.settings import Recipe, Value

Changes = dict[str, Value]
_FIXED = ("members", "seed", "validation", "folds", "refit", "search")
_STRENGTHS = {  # each with the least that its range reaches up to
    "augment.elastic_alpha": 40,
    "augment.rotation": 12,
    "augment.zoom": 0.12,
    "augment.shear": 0.15,
    "augment.shift_x": 0.1,
    "augment.shift_y": 0.1,
}


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool
    whole: bool


@dataclass(frozen=True)
class Choice:
    values: tuple[Value, ...]


Space = dict[str, Range | Choice]


def search_table(recipe: Recipe, learning_rate: bool = False) -> dict[str, tuple[Value, ...]]:
    """The recipe's own table; or else dropout and augmentation, as far as it can use them."""
    table, augment = dict(recipe.search), recipe.augment
    if not table:
        values = flatten(recipe.model_dump())
        if any(re.search(r"^compact|dropout(?! [\d.])", each.lower()) for each in recipe.network):
            table["dropout"] = (0, max(0.5, recipe.dropout))
        for name, least in _STRENGTHS.items():
            table[name] = (
                0,
                min(round(1.5 * max(values[name], least), 4), max(values[name], 5 * least)),
            )
        if augment.fixed_alphas:
            del table["augment.elastic_alpha"]
        table["augment.elastic_sigma"] = (
            "log",
            augment.elastic_sigma / 2,
            augment.elastic_sigma * 2,
        )
        table["augment.flip_x"] = ("choice", 0.0, 0.5)
        if augment.flip_y:  # Few kinds of picture make sense upside down, and none is assumed to.
            table["augment.flip_y"] = ("choice", 0.0, 0.5)
        table["augment.cutout"] = (0, max(0.4, augment.cutout))
        if augment.jitter:
            table["augment.jitter"] = (0, 1)
    if learning_rate:
        if recipe.stages:
            raise InputError("--learning-rate cannot search a recipe whose stages set the rates.")
        rate = recipe.optimizer.rate
        table.setdefault("optimizer.rate", ("log", rate / 4, rate * 4))
    return table


def search_space(recipe: Recipe, learning_rate: bool = False) -> Space:
    """Raises InputError for an unknown setting, an empty range, or a value that cannot be set."""
    table = search_table(recipe, learning_rate)
    return {name: _dimension(recipe, name, entry) for name, entry in table.items()}


def first_guesses(recipe: Recipe, space: Space) -> list[Changes]:
    """Where to look first: the recipe's augmentation, all of it weaker or stronger together.

    Twenty trials drawn at random in ten dimensions would never try that.
    """
    if not _STRENGTHS.keys() & space.keys():
        return []
    values = flatten(recipe.model_dump())

    def nearest(name: str, factor: float) -> Value:
        value, dimension = values[name], space[name]
        if isinstance(dimension, Choice):
            return value if value in dimension.values else dimension.values[0]
        value = round(value * factor, 6) if name in _STRENGTHS else value
        value = dimension.low if isinstance(value, str) else value
        value = min(max(value, dimension.low), dimension.high)
        return int(value) if dimension.whole else float(value)

    return [{name: nearest(name, factor) for name in space} for factor in (0.5, 0.2, 0, 1.4)]


def _dimension(recipe: Recipe, name: str, entry: tuple[Value, ...]) -> Range | Choice:
    def setting(value: Value) -> object:
        return flatten(load_recipe(recipe, {name: value}, origin="[search]").model_dump())[name]

    if name.partition(".")[0] in _FIXED:
        raise InputError(f"[search]: {name} cannot be searched, since all trials must share it.")
    match entry:
        case ["choice", *values] if values:
            for value in values:
                setting(value)
            return Choice(tuple(values))
        case [int() | float() as low, int() | float() as high] | [
            "log",
            int() | float() as low,
            int() | float() as high,
        ]:
            whole, log = {type(setting(low)), type(setting(high))} == {int}, len(entry) > 2
            if low >= high or (log and low <= 0):
                raise InputError(
                    f"[search]: {name} = {list(entry)} is an empty range. The first number should "
                    "be below the second, and above 0 for a log range."
                )
            return Range(low, high, log, whole)
    raise InputError(
        f'[search]: {name} = {list(entry)} should be [LOW, HIGH], ["log", LOW, HIGH] or '
        '["choice", VALUE, ...].'
    )
