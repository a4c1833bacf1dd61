"""Which of a table's columns are pixels, which is the label and which the id."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rayens.data import limits
from rayens.data.dataset import Stored, Texts
from rayens.data.labels import as_texts, column_labels, natural_key
from rayens.data.shapes import Shape, square_of
from rayens.errors import InputError
from rayens.schema import Layout

LABEL = re.compile(r"labels?|class(es|name|id|label)?|targets?|character|category|digit|letter|y")
ID = re.compile(
    r"(image|img|row|sample)?(id|idx|index)|(image|img|file)?(name|path)|file|image|img"
)
INDEX = re.compile(r"(unnamed\d*)?|indexlevel0")  # what pandas calls a column with no name


def plain(name: str) -> str:
    """A column's name without case or punctuation: "Image_ID" is "imageid"."""
    return re.sub(r"[\W_]", "", name.casefold())


@dataclass(frozen=True)
class Header:
    """A table's columns. Those of a table with no header are named by their numbers."""

    origin: str
    names: Sequence[str]

    def chosen(self, option: str, choice: str | None) -> int | None:
        """The column that an option names, if this table has it: a test file has no labels."""
        if choice is None or choice == "none":
            return None
        names = [plain(name) for name in self.names]
        if plain(choice) in names and not choice.isdigit():
            return names.index(plain(choice))
        position = {"first": "1", "last": str(len(names))}.get(choice, choice)
        if position.isdigit() and not 1 <= int(position) <= len(names):
            raise InputError(
                f"{option} {choice}: the columns of {self.origin} count from 1 to {len(names):,}."
            )
        return int(position) - 1 if position.isdigit() else None

    def roles(self, layout: Layout, among: Sequence[int]) -> tuple[int | None, int | None]:
        """The label and id columns, as far as the options and their names tell."""
        label = self.chosen("--label-column", layout.label_column)
        id_ = self.chosen("--id-column", layout.id_column)
        label, id_ = (column if column in among else None for column in (label, id_))
        if label is None and layout.label_column is None:
            label = self._named(LABEL, [column for column in among if column != id_], "label")
        if id_ is None and layout.id_column != "none":
            id_ = self._named(ID, [column for column in among if column != label], "id")
        return label, id_

    def is_index(self, column: int) -> bool:
        return INDEX.fullmatch(plain(self.names[column])) is not None

    def _named(self, pattern: re.Pattern[str], among: Sequence[int], role: str) -> int | None:
        found = [column for column in among if pattern.fullmatch(plain(self.names[column]))]
        found = [column for column in found if plain(self.names[column]) == role] or found
        if len(found) > 1:
            names = " or ".join(repr(self.names[column]) for column in found)
            raise InputError(f"{self.origin}: is the {role} {names}? Say with --{role}-column.")
        return found[0] if found else None


@dataclass(frozen=True)
class Columns:
    """A table of pixels, before its rows are read."""

    header: Header
    layout: Layout
    named: list[int]  # those whose names are not a pixel's
    edges: list[int]  # those among the pixels that may turn out to be labels or ids
    spare: int  # how many of the edges are not pixels

    @property
    def texts(self) -> list[int]:
        """The columns to read as text; all others are numbers."""
        return sorted(self.named + self.edges)


def plan(header: Header, layout: Layout) -> Columns:
    """Pixels are the columns whose names differ only in their numbers."""
    families = [re.sub(r"\d+", "#", name.casefold()) for name in header.names]
    sizes = Counter(families)
    pixels = [
        i for i, name in enumerate(families) if "#" in name and sizes[name] >= limits.MIN_SIDE
    ]
    if len(pixels) < limits.MIN_SIDE**2:
        raise InputError(
            f"{header.origin} is not a table of images: it needs {limits.MIN_SIDE**2} or more "
            f"numbered columns of pixels, but has {len(pixels)}. If it holds labels, give it "
            "with --labels; if it names pictures, give the folder that holds both."
        )
    named = sorted(set(range(len(families))) - set(pixels))
    shape = Shape.parse(layout.shape) if layout.shape else None
    fits = shape.holds if shape else square_of
    spare = next((count for count in range(3) if fits(len(pixels) - count)), 0)
    chosen = {
        header.chosen("--label-column", layout.label_column),
        header.chosen("--id-column", layout.id_column),
    }
    edges = {*pixels[:spare], pixels[-1], *chosen} if spare else set()
    return Columns(header, layout, named, [i for i in pixels if i in edges], spare)


def interpret(columns: Columns, texts: dict[int, Texts], numbers: NDArray[Any]) -> Stored:
    """Give each column its role, now that the values are known."""
    header, layout, names = columns.header, columns.layout, columns.header.names
    label, id_ = header.roles(layout, columns.texts)
    unknown = [i for i in columns.named if i not in (label, id_) and not header.is_index(i)]
    edges = [i for i in columns.edges if i not in (label, id_)]
    spare = columns.spare - (len(columns.edges) - len(edges))
    if spare > 0 and id_ is None and _counts_rows(texts[edges[0]]):
        id_ = None if float(texts[edges[0]][0].replace(",", ".")) <= 1 else edges[0]  # or an index
        edges, spare = edges[1:], spare - 1
    if label is None and layout.label_column is None:
        if spare == 1:
            label = _label_edge(header.origin, edges[0], edges[-1], texts, numbers)
            edges.remove(label)
        elif len(unknown) == 1 and not _all_differ(texts[unknown[0]]):
            label = unknown.pop()
    if id_ is None and layout.id_column != "none" and label is None and len(unknown) == 1:
        if layout.id_column is not None and _all_differ(texts[unknown[0]]):
            raise InputError(
                f"--id-column {layout.id_column}: {header.origin} has no such column. "
                f"Did you mean {names[unknown[0]]}?"
            )
        id_ = unknown.pop() if _all_differ(texts[unknown[0]]) else None

    order = sorted(set(range(len(names))) - set(texts) | set(edges))
    pixels = _with_edges(numbers, order, {i: texts[i] for i in edges}, header.origin)
    pixels, last = _in_name_order(pixels, [names[i] for i in order])
    corner = re.fullmatch(r"(\d+)x(\d+)", last.lower())
    size = (int(corner[1]), int(corner[2])) if corner else None

    def title(column: int) -> str:
        return f"column {column + 1}" + ("" if names[column].isdigit() else f" ({names[column]})")

    notes = [f"The label is {title(label)}."] if label is not None else []
    notes += [f"The id is {title(id_)}."] if id_ is not None else []
    unused = sorted(set(texts) - set(edges) - {label, id_})
    notes += [f"Not used: {', '.join(map(title, unused)).replace(' ()', '')}."] if unused else []
    return Stored(
        header.origin,
        pixels,
        labels=None if label is None else column_labels(texts[label], header.origin),
        ids=None if id_ is None else as_texts(texts[id_]),
        id_column=None if id_ is None or names[id_].isdigit() else names[id_],
        size=size if size and Shape(*size).holds(len(order)) else None,
        notes=tuple(notes),
    )


def _in_name_order(pixels: NDArray[Any], names: list[str]) -> tuple[NDArray[Any], str]:
    """Numbered pixels by their numbers, whatever the columns' order; and the last one's name."""
    order = sorted(range(len(names)), key=lambda i: natural_key(names[i]))
    families = {re.sub(r"\d+(x\d+)?", "#", name.casefold(), count=1) for name in names}
    if len(families) > 1 or order == sorted(order):
        return pixels, names[-1]
    return pixels[:, order], names[order[-1]]


def _all_differ(column: Texts) -> bool:
    return len(np.unique(column)) == len(column)


def _counts_rows(column: Texts) -> bool:
    """Whether a column runs 0, 1, 2… for longer than the labels of a few images might."""
    values = _numbers(column)
    return values is not None and len(values) > 20 and bool((np.diff(values) == 1).all())


def _numbers(column: Texts) -> NDArray[np.float32] | None:
    distinct, index = np.unique(column, return_inverse=True)
    try:
        return np.array([float(cell.replace(",", ".")) for cell in distinct], np.float32)[index]
    except ValueError:
        return None


def _label_edge(
    origin: str, first: int, last: int, texts: dict[int, Texts], numbers: NDArray[Any]
) -> int:
    """Labels are text or whole numbers, and unlike a pixel they don't resemble the next pixel."""
    oddness, variety = {}, {}
    for column, neighbour in ((first, numbers[:, 0]), (last, numbers[:, -1])):
        values = _numbers(texts[column])
        if values is None:
            return column
        whole = (values == values.round()).all()
        oddness[column] = np.abs(values - neighbour).mean() if whole else 0
        variety[column] = len(np.unique(values))
    for column, other in ((first, last), (last, first)):
        if oddness[column] > 2 * oddness[other] and variety[column] >= min(2, variety[other]):
            return column
    for column, other in ((first, last), (last, first)):
        if oddness[column] > oddness[other] and 1 < variety[column] < variety[other] / 3:
            return column
    raise InputError(
        f"{origin} does not name its label, and both the first and the last column could be it. "
        "Say which with --label-column first or --label-column last."
    )


def _with_edges(
    numbers: NDArray[Any], order: list[int], edges: dict[int, Texts], origin: str
) -> NDArray[Any]:
    """Put back the edge columns that proved to be pixels."""
    values = []
    for column, texts in edges.items():
        if (pixels := _numbers(texts)) is None:
            raise InputError(
                f"{origin}, column {column + 1:,}: text or empty cells where pixels should be. "
                "If these are labels or ids, say so with --label-column or --id-column."
            )
        values.append(pixels)
    if not values:
        return numbers
    block = np.column_stack(values)
    if not np.isin(block, range(256)).all():
        numbers = numbers.astype(np.float32, copy=False)
    places = [order.index(column) - count for count, column in enumerate(edges)]
    return np.insert(numbers, places, block, axis=1)
