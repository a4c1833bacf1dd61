from json import dumps

from rayens.cli import options
from rayens.cli.output import console


def recipes(name: str | None = None, /, *, json: options.Json = False) -> None:
    """List the built-in recipes, or print one as TOML, to start your own from.

    Example: `rayens recipes classic > mine.toml`

    Args:
        name: A built-in recipe's name, or a TOML file.
    """
    from rayens.recipes import built_in_recipes, load_recipe, to_toml
    from rayens.recipes.space import search_table

    if name is None:
        listed = built_in_recipes()
        lines = "\n".join(f"{each:10}{summary}" for each, summary in listed.items())
        console().print(dumps({"recipes": listed}, indent=2) if json else lines)
        return
    recipe = load_recipe(name)
    recipe = recipe.model_copy(update={"search": search_table(recipe)})
    print(recipe.model_dump_json(indent=2) if json else to_toml(recipe).strip())
