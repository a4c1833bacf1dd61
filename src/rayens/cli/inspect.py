"""`rayens inspect`"""

from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter
from rich.console import Console

import rayens
from rayens.cli.options import Data, Json, Labels, Reading
from rayens.cli.output import show, table, working
from rayens.schema import Layout

if TYPE_CHECKING:
    from rayens.workflows.inspect import Inspection, SplitSummary

_MOST_CLASSES = 60  # in the table; --json has them all


def inspect(
    data: Data,
    *,
    labels: Labels = None,
    test: Annotated[str | None, Parameter(help="Test images, if they lie elsewhere.")] = None,
    test_labels: Annotated[str | None, Parameter(help="A file of their labels.")] = None,
    sheet: Annotated[
        str | None, Parameter(help="Draw some images of each class in this PNG.")
    ] = None,
    json: Json = False,
    layout: Reading = Layout(),
) -> None:
    """Show how a data set is understood: its classes, values, duplicates and overlap.

    Example: `rayens inspect train.csv --sheet sheet.png`
    """
    with working():
        result = rayens.inspect(
            data, labels=labels, test=test, test_labels=test_labels, sheet=sheet, layout=layout
        )
    show(result, _describe, json)


def _describe(result: "Inspection", console: Console) -> None:
    channels, height, width = result.shape
    colours = {1: "grey", 3: "RGB"}.get(channels, f"{channels}-channel")
    console.print(f"{result.name}: {colours} images of {height}×{width}")
    splits: dict[str, SplitSummary] = {"train" if result.classes else "images": result}
    _describe_split(next(iter(splits)), result, console)
    for name, split in (("validation", result.validation), ("test", result.test)):
        if split:
            splits[name] = split
            _describe_split(name, split, console)
            for other, count in split.overlap.items():
                console.print(f"  Also in the {other} split: {count:,} images.")
    counts = {name: split.classes for name, split in splits.items() if split.classes}
    classes = list(dict.fromkeys(label for count in counts.values() for label in count))
    if classes:
        rows = (
            [label, *(f"{count.get(label, 0):,}" for count in counts.values())]
            for label in classes[:_MOST_CLASSES]
        )
        console.print(table(["class", *counts], rows))
    if len(classes) > _MOST_CLASSES:
        console.print(f"{len(classes):,} classes in all; --json lists every one.")
    if result.sheet:
        console.print(f"Wrote {result.sheet}")


def _describe_split(name: str, split: "SplitSummary", console: Console) -> None:
    classes = f"{len(split.classes):,} classes" if split.classes else "no labels"
    console.print(f"\n{name}: {split.images:,} images, {classes}, from {split.origin}")
    for note in split.notes:
        console.print(f"  {note}")
    console.print(f"  As read, the pixels run from {split.values[0]} to {split.values[1]}.")
    conflicts = f"; {split.conflicts:,} with conflicting labels" if split.conflicts else ""
    console.print(f"  Duplicates: {split.duplicates:,}{conflicts}.")
