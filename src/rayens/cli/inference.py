"""The options and the progress bar that `evaluate` and `predict` share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Literal

from cyclopts import Parameter

from rayens.cli.output import console

Precision = Annotated[
    Literal["auto", "float32"],
    Parameter(help="auto computes in 16 bits where that is faster, and close calls in float32."),
]
Tta = Annotated[
    bool, Parameter(help="Also average over four one-pixel shifts, for five times the work.")
]
SampleSubmission = Annotated[
    str | None, Parameter(help="The form to follow, unless it lies beside the test file.")
]


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal, which appears only if there is work left when it is first told."""
    from rich.progress import MofNCompleteColumn, Progress

    errors = console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    bar = Progress(*columns, console=errors, transient=True)
    task = bar.add_task("Predicting")

    def update(done: int, images: int) -> None:
        bar.update(task, completed=done, total=images)
        if done < images and errors.is_terminal:
            bar.start()

    try:
        yield update
    finally:
        bar.live.stop()
