"""The settings table of the docs comes from the code. Run this file to write it anew."""

import json
import re
from pathlib import Path

from rayens.recipes import Recipe, parse_recipe
from rayens.recipes.settings import Settings
from rayens.recipes.space import search_space

DOCS = Path(__file__).parents[2] / "docs"
HEADING = "## Settings\n\n"


def rows(settings, prefix=""):
    for name, field in type(settings).model_fields.items():
        if isinstance(value := getattr(settings, name), Settings):
            yield from rows(value, f"{name}.")
        else:
            meaning = " ".join(field.description.split())
            yield f"| `{prefix}{name}` | `{json.dumps(value)}` | {meaning} |\n"


def table():
    return "| Setting | In `standard` | Meaning |\n|---|---|---|\n" + "".join(rows(Recipe()))


def test_the_settings_table_is_current():
    assert (DOCS / "recipes.md").read_text("utf-8").partition(HEADING)[2] == table()


def test_the_recipes_in_the_docs_load():
    text = "".join(page.read_text("utf-8") for page in DOCS.glob("*.md"))
    recipes = re.findall(r"```toml\n(.*?)```", text, re.DOTALL)
    assert recipes
    for recipe in recipes:
        assert search_space(parse_recipe(recipe.encode(), "the docs"))


if __name__ == "__main__":
    page = DOCS / "recipes.md"
    page.write_text(page.read_text("utf-8").partition(HEADING)[0] + HEADING + table(), "utf-8")
