"""Recipes as TOML: the built-in ones, users' files, and the flags laid over them."""

import os
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from importlib.resources import files
from typing import Any

import tomli_w
from pydantic import ValidationError

from rayens.errors import InputError
from rayens.recipes.settings import Recipe, Settings, Stage
from rayens.storage import Location, PathLike

RecipeSource = PathLike | Recipe
_BUILT_IN = files("rayens.recipes")


def built_in_recipes() -> dict[str, str]:
    """Each name, with the comment that opens its file."""
    return {
        file.name.removesuffix(".toml"): file.read_text("utf-8").splitlines()[0].lstrip("# ")
        for file in sorted(_BUILT_IN.iterdir(), key=lambda file: file.name)
        if file.name.endswith(".toml")
    }


def recipe_name(source: RecipeSource) -> str:
    if isinstance(source, Recipe):
        return "custom"
    return Location.of(source).name.removesuffix(".toml")


def load_recipe(
    source: RecipeSource, overrides: Mapping[str, Any] | None = None, origin: str = "Options"
) -> Recipe:
    """A built-in recipe or a file, with settings such as `{"augment.zoom": 0.1}` on top."""
    recipe = source if isinstance(source, Recipe) else _read(os.fspath(source))
    changes = {name: value for name, value in (overrides or {}).items() if value is not None}
    return _change(recipe, changes, origin)


def parse_recipe(content: bytes, origin: str) -> Recipe:
    """A file's settings, on top of the built-in recipe that its `base` names."""
    try:
        table = tomllib.loads(content.decode("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{origin} is not TOML in UTF-8: {error}.") from error
    base = table.pop("base", None)
    if base is not None and base not in list(built_in_recipes()):
        raise InputError(f"{origin}: base = {base!r} should be one of {_choices()}.")
    return _change(_read(base) if base else Recipe(), table, origin)


def to_toml(recipe: Recipe) -> str:
    table = recipe.model_dump(mode="json")
    table["network"] = [network.replace(", ", "\n") for network in recipe.network]
    return tomli_w.dumps(table, multiline_strings=True)


def flatten(table: Mapping[str, Any]) -> dict[str, Any]:
    """Nested settings by their dotted names."""
    flat: dict[str, Any] = {}
    for name, value in table.items():
        if isinstance(value, Mapping):
            flat |= {f"{name}.{inner}": each for inner, each in flatten(value).items()}
        else:
            flat[name] = value
    return flat


def _read(source: str) -> Recipe:
    if source.lower() in built_in_recipes():
        return parse_recipe((_BUILT_IN / f"{source.lower()}.toml").read_bytes(), source)
    file = Location.of(source)
    if not file.is_file():
        raise InputError(f"No recipe {source}: it is not a file, nor one of {_choices()}.")
    return parse_recipe(file.read(), source)


def _choices() -> str:
    return ", ".join(built_in_recipes())


def _change(recipe: Recipe, changes: Mapping[str, Any], origin: str) -> Recipe:
    table = recipe.model_dump()
    for name, value in flatten(changes).items():
        section, dot, inner = name.partition(".")
        if dot and isinstance(table.get(section), dict):
            table[section][inner] = value
        else:
            table[name] = value
    try:
        return Recipe.model_validate(table)
    except ValidationError as error:
        raise InputError(f"{origin}: {_explain(error)}.") from None


def _explain(error: ValidationError) -> str:
    """The first mistake: the setting, its value, and what is accepted."""
    first = error.errors()[0]
    known = flatten(Recipe().model_dump())
    path = [str(part) for part in first["loc"]]
    if first["type"] == "extra_forbidden":
        name = ".".join(path)
        section = getattr(Recipe(), path[0], None) if len(path) > 1 else Recipe()
        siblings = type(section) if isinstance(section, Settings) else Stage
        alike = [each for each in known if each.endswith(f".{path[-1]}")]
        alike = alike or get_close_matches(name, known, n=1)
        guess = f" Did you mean {alike[0]}?" if alike else ""
        return (
            f"there is no setting {name}.{guess} Settings here: {', '.join(siblings.model_fields)}"
        )

    if path and path[0] in known and path[0] != "stages":
        path = path[:1]  # The rest names one of the types that the setting accepts.
    accepted = [
        each["msg"].removeprefix("Value error, ").removeprefix("Input ").partition(", unable")[0]
        for each in error.errors()
        if [str(part) for part in each["loc"]][: len(path)] == path
    ]
    shown = "" if not path or path == ["network"] else f" = {first['input']!r}"
    reasons = ", or ".join(dict.fromkeys(accepted))
    return f"{'.'.join(path)}{shown} {reasons}".strip()
