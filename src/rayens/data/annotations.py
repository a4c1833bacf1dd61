"""Labels that come apart from their images, and how the two are matched."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import numpy as np
from numpy.typing import NDArray

from rayens.data.arrays import read_array
from rayens.data.columns import ID, INDEX, LABEL, Header, plain
from rayens.data.dataset import Stored, Texts
from rayens.data.delimited import is_number
from rayens.data.files import File
from rayens.data.labels import as_labels, as_texts, column_labels, spell
from rayens.data.listing import unpack
from rayens.data.tables import read_rows
from rayens.errors import InputError
from rayens.schema import Layout


@dataclass(frozen=True)
class Annotations:
    origin: str
    labels: Texts | None  # None for a bare list of ids
    ids: Texts | None = None
    id_column: str | None = None


def read_annotations(file: File, images: Stored, layout: Layout) -> Annotations:
    """Read a file of labels or ids for these images."""
    match file.kind():
        case "idx" | "npy":
            return Annotations(file.name, as_labels(read_array(file), file.name))
        case "text":
            return from_rows(file.name, read_rows(file), images, layout)
        case "parquet":
            from rayens.data.frames import parquet_rows

            return from_rows(file.name, parquet_rows(file), images, layout)
        case "zip" | "hdf5" if len(members := unpack(file)) == 1 and members[0].kind() != "zip":
            return read_annotations(members[0], images, layout)
    raise InputError(f"{file} is not one list of labels. Give a table, or a single array.")


def from_rows(origin: str, rows: list[list[str]], images: Stored, layout: Layout) -> Annotations:
    """Labels from a column of them, with or without a header and a column of ids."""
    if len(rows) == 1 and len(rows[0]) == len(images):
        rows = [[cell] for cell in rows[0]]
    naming = _naming_pictures(rows, images)
    has_header = _has_header(rows, len(images)) or any(
        re.fullmatch(r"[^\d.]+", rows[0][column]) and not _names_pictures(rows[:1], column, images)
        for column in naming
    )
    header = Header(origin, rows[0] if has_header else [str(i + 1) for i in range(len(rows[0]))])
    cells = np.array(rows[has_header:], dtype=str).reshape(-1, len(header.names))
    columns = [column for column in range(cells.shape[1]) if not header.is_index(column)]
    label, id_ = header.roles(layout, columns)
    naming = [column for column in naming if column in columns and column != label]
    if naming and id_ not in naming and layout.id_column is None:
        columns, id_ = [column for column in columns if column != id_], naming[0]
    rest = [column for column in columns if column not in (label, id_)]
    if label is None and len(rest) > 1 and _one_hot(cells[:, rest]):
        names = [header.names[i] if has_header else str(i) for i in rest]
        labels = as_texts(np.array(names))[(as_texts(cells[:, rest]) == "1").argmax(axis=1)]
    else:
        if id_ is None and len(rest) == 1 + (label is None) and layout.id_column != "none":
            id_ = rest.pop(0) if len(np.unique(cells[:, rest[0]])) == len(cells) else None
        if label is None and len(rest) > 1:
            raise InputError(f"{origin}: which column is the label? Say with --label-column.")
        label = rest[0] if label is None and rest else label
        labels = None if label is None else column_labels(cells[:, label], origin)
    if id_ is None:
        return Annotations(origin, labels)
    ids = as_texts(cells[:, id_])
    is_guess = not has_header and layout.id_column is None and images.ids is None
    if is_guess and (numbers := row_numbers(ids)) is not None and (np.diff(numbers) < 0).any():
        raise InputError(
            f"{origin}: column {id_ + 1} holds row numbers out of order. If they say which image "
            f"a label is for, add --id-column {id_ + 1}; if the labels are in the images' order, "
            "remove that column."
        )
    return Annotations(origin, labels, ids, header.names[id_] if has_header else None)


def annotate(stored: Stored, annotations: Annotations) -> Stored:
    """Give images their labels: by id where both have ids, else row by row."""
    labels, ids, origin = annotations.labels, annotations.ids, annotations.origin
    if labels is None:
        return select(stored, annotations) if ids is not None and stored.from_pictures else stored
    if ids is not None and stored.ids is not None:
        labels = labels[match_ids(stored.ids, stored.origin, ids, origin)]
    elif len(labels) != len(stored):
        raise InputError(
            f"{origin} has {len(labels):,} labels, but {stored.origin} has {len(stored):,} "
            "images. Do the two belong together?"
        )
    elif ids is not None and (numbers := row_numbers(ids)) is not None:
        labels = labels[np.argsort(numbers)]
    return replace(stored, labels=labels, notes=(*stored.notes, f"The labels are in {origin}."))


def select(pictures: Stored, listing: Annotations) -> Stored:
    """The pictures that a table lists, in its order and under its ids."""
    if listing.ids is None or pictures.ids is None:
        raise InputError(
            f"{listing.origin} has no column that names pictures in {pictures.origin}."
        )
    position = _positions(listing.ids, listing.origin)
    kept = np.flatnonzero([_find(id_, position) is not None for id_ in pictures.ids.tolist()])
    places = match_ids(pictures.ids[kept], pictures.origin, listing.ids, listing.origin)
    rows = kept[np.argsort(places)]
    labels = listing.labels
    if labels is None and pictures.labels is not None and len(set(pictures.labels[rows])) > 1:
        labels = pictures.labels[rows]
    return Stored(
        listing.origin,
        tuple(pictures.content[row] for row in rows),
        labels,
        listing.ids,
        listing.id_column,
        notes=(f"It lists {len(rows):,} of the {len(pictures):,} pictures in {pictures.origin}.",),
    )


def row_numbers(ids: Texts) -> NDArray[np.intp] | None:
    """The rows that ids stand for, if they count from 0 or 1, in whatever order."""
    if not all(id_.isdecimal() and len(id_) < 10 for id_ in ids):
        return None
    numbers = ids.astype(np.intp)
    rows = numbers - (numbers.min() > 0)
    return rows if np.array_equal(np.sort(rows), np.arange(len(ids))) else None


def match_ids(ids: Texts, origin: str, listed: Texts, listing: str) -> NDArray[np.intp]:
    """Where each id stands in a list of the same ids. A path may be listed by its last parts."""
    position = _positions(listed, listing)
    rows = []
    for id_ in ids.tolist():
        row = _find(id_, position)
        if row is None:
            raise InputError(
                f"{listing} does not list {id_!r}, which is in {origin}. "
                "Do the two belong together?"
            )
        rows.append(row)
    if len(rows) > len(set(rows)):
        twice = listed[Counter(rows).most_common(1)[0][0]]
        raise InputError(f"{origin} has more than one image with the id {str(twice)!r}.")
    if absent := sorted(set(range(len(listed))) - set(rows)):
        raise InputError(
            f"{listing} lists {str(listed[absent[0]])!r}, which is not in {origin} "
            f"({len(absent):,} such ids in all). Do the two belong together?"
        )
    return np.array(rows)


def _positions(listed: Texts, listing: str) -> dict[str, int]:
    if repeated := [id_ for id_, count in Counter(listed.tolist()).items() if count > 1]:
        raise InputError(f"{listing} lists the id {repeated[0]!r} more than once.")
    position = {id_.replace("\\", "/"): row for row, id_ in enumerate(listed.tolist())}
    by_name = {PurePosixPath(id_).name: row for id_, row in position.items()}
    if len(by_name) == len(position):
        position = by_name | position
    return position


def _find(path: str, position: dict[str, int]) -> int | None:
    if path in position:
        return position[path]
    parts = PurePosixPath(spell(path).replace("\\", "/")).parts
    tails = ["/".join(parts[start:]) for start in range(len(parts))]
    stems = [tail.rpartition(".")[0] for tail in tails]
    return next((position[key] for key in tails + stems if key in position), None)


def _naming_pictures(rows: list[list[str]], images: Stored) -> list[int]:
    """The columns whose cells, below what may be a header, are the names of these pictures."""
    if not images.from_pictures or len(rows) < 2:
        return []
    return [column for column in range(len(rows[0])) if _names_pictures(rows[1:], column, images)]


def _names_pictures(rows: list[list[str]], column: int, images: Stored) -> bool:
    """Whether the cells differ, and most are a picture's name, with or without its suffix."""
    paths = [] if images.ids is None else list(map(PurePosixPath, images.ids.tolist()))
    known = {name for path in paths for name in (path.name, path.stem)}
    cells = {row[column].replace("\\", "/") for row in rows}
    found = sum(cell.rpartition("/")[2] in known for cell in cells)
    return len(cells) == len(rows) and 2 * found > len(rows)


def _has_header(rows: list[list[str]], images: int) -> bool:
    names, below = rows[0], [row[-1] for row in rows[1:]]
    if names[-1] in below and not all(cell == str(i) for i, cell in enumerate(names)) and names[0]:
        return False
    if any(pattern.fullmatch(plain(name)) for name in names for pattern in (LABEL, ID, INDEX)):
        return len(rows) != images or len(names) > 1 or len(names[0]) > 1
    if not is_number(names[-1]) and all(map(is_number, below)):
        return True
    return len(rows) == images + 1 and (not is_number(names[-1]) or names[0] == "0")


def _one_hot(cells: Texts) -> bool:
    flags = as_texts(cells)
    return bool(np.isin(flags, ("0", "1")).all() and ((flags == "1").sum(axis=1) == 1).all())
