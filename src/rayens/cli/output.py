"""Where text goes. Results go to stdout; with --json, stdout has one object and nothing else."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:
    from pydantic import BaseModel


def console(stderr: bool = False) -> Console:
    """Users' text passes through it, so it reads no markup; and it never breaks a path."""
    terminal = (sys.stderr if stderr else sys.stdout).isatty()
    width = None if terminal else 160
    return Console(
        stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True, width=width
    )


def complain(message: str) -> None:
    print(f"rayens: {message}", file=sys.stderr)


@contextmanager
def working() -> Iterator[None]:
    """Keep stdout for the result, whatever libraries and users' modules print meanwhile."""
    with redirect_stdout(sys.stderr):
        yield


def show[Result: BaseModel](
    result: Result, describe: Callable[[Result, Console], None], json: bool
) -> None:
    describe(result, console(stderr=json))
    if json:
        print(result.model_dump_json(indent=2))


def table(columns: Iterable[str], rows: Iterable[Iterable[str]]) -> Table:
    """Names on the left, figures on the right."""
    result = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for position, column in enumerate(columns):
        result.add_column(column, justify="right" if position else "left", overflow="fold")
    for row in rows:
        result.add_row(*row)
    return result
