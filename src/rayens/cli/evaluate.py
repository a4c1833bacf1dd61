"""`rayens evaluate`, and the table of scores that `rayens train` also ends with."""

from typing import TYPE_CHECKING

from rich.console import Console

from rayens.cli.output import table

if TYPE_CHECKING:
    from rayens.ensemble import Evaluation


def describe_scores(scores: "dict[str, Evaluation]", console: Console) -> None:
    """One table of the members and the ensemble, with columns for each split; then the notes."""
    if not scores:
        return
    members = next(reversed(scores.values())).members
    rows = [[each.checkpoint.rpartition("/")[2], f"{each.parameters:,}"] for each in members]
    rows.append(["ensemble", f"{sum(each.parameters for each in members):,}"])
    columns = ["", "parameters"]
    for name, found in scores.items():
        columns += [name, "errors"]
        for row, each in zip(rows, [*found.members, found], strict=True):
            row += [f"{each.accuracy or 0:.2%}", f"{each.errors:,}"]
    console.print(table(columns, rows))
    for found in scores.values():
        for note in found.notes:
            console.print(note)
