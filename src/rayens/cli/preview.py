import rayens
from rayens.cli import options
from rayens.cli.output import show, working
from rayens.schema import Layout


def preview(
    data: options.Data,
    /,
    *,
    out: str,
    recipe: options.RecipeName = "standard",
    seed: int | None = None,
    changes: options.Changes = None,
    labels: options.Labels = None,
    layout: options.Reading = Layout(),
    json: options.Json = False,
) -> None:
    """Draw a few images under a recipe's augmentation.

    Example: `rayens preview mnist-5k --recipe classic --out preview.png`

    Args:
        out: The PNG file to write.
        seed: Another seed shows other images and distortions.
    """
    with working():
        settings = options.parse_changes(changes)
        result = rayens.preview(
            data, out, recipe=recipe, seed=seed, settings=settings, labels=labels, layout=layout
        )
    show(result, lambda result, console: console.print(f"Wrote {result.out}"), json)
