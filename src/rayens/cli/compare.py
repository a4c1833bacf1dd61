from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter
from rich.console import Console

import rayens
from rayens.cli import options
from rayens.cli.output import show, table, working
from rayens.cli.progress import training_display
from rayens.compute import Compute
from rayens.schema import Layout

if TYPE_CHECKING:
    from rayens.workflows.compare import CompareResult


def compare(
    data: options.Data,
    /,
    *,
    recipes: Annotated[list[str], Parameter(consume_multiple=True)],
    seeds: int = 3,
    members: int = 1,
    epochs: options.Epochs = None,
    validation: options.Validation = None,
    changes: options.Changes = None,
    out: str | None = None,
    labels: options.Labels = None,
    layout: options.Reading = Layout(),
    compute: options.Where = Compute(),
    json: options.Json = False,
) -> None:
    """Train several recipes on the same split, and compare their validation accuracy.

    Example: `rayens compare mnist-5k --recipes fast jitter mine.toml --seeds 3`

    Args:
        recipes: Built-in recipes' names, or TOML files.
        seeds: How many times to train each recipe.
        members: Networks in each ensemble.
        out: The folder for the runs. The default is runs/DATA-compare.
    """
    with working(), training_display() as watch:
        result = rayens.compare(
            data,
            recipes,
            labels=labels,
            layout=layout,
            seeds=seeds,
            members=members,
            epochs=epochs,
            validation=validation,
            settings=options.parse_changes(changes),
            out=out,
            watch=watch,
            **asdict(compute),
        )
    show(result, _describe, json)


def _describe(result: "CompareResult", console: Console) -> None:
    rows = [
        [
            each.recipe,
            f"{each.accuracy:.2%}",
            "" if each.spread is None else f"± {100 * each.spread:.2f}",
            f"{each.parameters:,}",
            f"{each.seconds:,.1f}",
        ]
        for each in result.recipes
    ]
    console.print(table(["recipe", "validation", "spread", "parameters", "core-seconds"], rows))
    console.print(f"On {result.images:,} held-out images. The runs are in {result.out}")
