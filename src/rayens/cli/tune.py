from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter
from rich.console import Console

import rayens
from rayens.cli import options
from rayens.cli.output import show, table, working
from rayens.cli.progress import training_display
from rayens.schema import Layout

if TYPE_CHECKING:
    from rayens.workflows.tune import TuneResult


def tune(
    data: options.Data,
    /,
    *,
    recipe: options.RecipeName = "standard",
    trials: int | None = None,
    minutes: float | None = None,
    out: str | None = None,
    learning_rate: bool = False,
    stop_early: Annotated[bool, Parameter(negative="--no-stop-early")] = True,
    epochs: options.Epochs = None,
    seed: int | None = None,
    validation: options.Validation = None,
    changes: options.Changes = None,
    labels: options.Labels = None,
    layout: options.Reading = Layout(),
    device: options.Device = "auto",
    threads: int | None = None,
    gpus_per_trial: float | None = None,
    json: options.Json = False,
) -> None:
    """Search dropout and augmentation with Ray Tune. The same command resumes the search.

    Example: `rayens tune fashion-mnist --recipe fast --trials 20 --out search`

    Args:
        trials: How many recipes to try, the untouched one included. The default is 20.
        minutes: Try recipes for this long. Confirming the leaders comes on top.
        out: The folder for best.toml. The default is runs/DATA-RECIPE-search.
        learning_rate: Search the learning rate too.
        stop_early: Stop trials that lag behind the others.
        seed: The source of all randomness.
        threads: Threads for each trial. The default is 1.
        gpus_per_trial: A fraction of a GPU. By default up to five trials share one.
    """
    with working(), training_display() as watch:
        result = rayens.tune(
            data,
            labels=labels,
            layout=layout,
            recipe=recipe,
            epochs=epochs,
            seed=seed,
            validation=validation,
            settings=options.parse_changes(changes),
            trials=trials,
            minutes=minutes,
            learning_rate=learning_rate,
            stop_early=stop_early,
            out=out,
            watch=watch,
            device=device,
            threads=threads,
            gpus_per_member=gpus_per_trial,
        )
    show(result, _describe, json)


def _describe(result: "TuneResult", console: Console) -> None:
    rows = [
        [
            f"trial {each.trial}" if each.trial else "untouched",
            f"{each.accuracy:.2%}",
            f"{each.loss:.4f}",
            f"{each.gain:+.4f} ± {each.gain_error:.4f}" if each.trial else "",
        ]
        for each in result.contenders
    ]
    console.print(table(["two members", "validation", "loss", "gain"], rows))
    console.print(result.verdict())
    console.print(f"trials.csv and search.png are in {result.out}")
    console.print(f"Train with --recipe {result.recipe}")
