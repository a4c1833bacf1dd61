"""Delimited text as people save it: the separator, the rows that matter, and the numbers."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby, islice
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from rayens.data import limits
from rayens.data.dataset import Texts
from rayens.data.files import File
from rayens.data.labels import NUMBER
from rayens.errors import InputError

Line = tuple[int, str]  # its number in the file, and its text

SEPARATORS = "\t;|,"  # In a tie the comma loses, as it may be a decimal one.
HEAD = 20  # lines that are looked at to find where the table starts
BLOCK = 2**19  # values parsed at a time
BLANK = re.compile(r'(?:[\s,;]|""(?!")|\|\|+)*+')  # A lone bar may be a label.
OPENING_QUOTE = re.compile(r'(?:^|[\t;|,])"')


def is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell.replace(",", ".")) is not None


@dataclass(frozen=True)
class Delimited:
    """An open table, from its header or first row on."""

    origin: str
    separator: str
    first: list[str]  # the cells of the first line
    lines: Iterator[Line]  # the first one too
    notes: tuple[str, ...]

    def cells(self, line: Line) -> list[str]:
        """The cells of a line, which must be as many as the first line has."""
        cells = _cells(line[1], self.separator)
        if len(cells) < len(self.first) or any(cells[len(self.first) :]):
            raise InputError(
                f"{self.origin}, line {line[0]:,}: {len(cells):,} values, but the table has "
                f"{len(self.first):,} columns."
                + (" Was the download cut short?" if len(cells) < len(self.first) else "")
            )
        return cells[: len(self.first)]

    def parse(self, text_columns: Sequence[int]) -> tuple[dict[int, Texts], NDArray[Any]]:
        """The remaining lines: some columns as text, and all the others as one matrix."""
        numbers = bytearray()  # It grows in place, where joining blocks would hold them twice.
        dtype: np.dtype[Any] = np.dtype(np.uint8)
        texts: dict[int, list[Texts]] = {column: [] for column in text_columns}
        rows = 0
        while lines := list(islice(self.lines, max(1, BLOCK // len(self.first)))):
            records = self._records(lines, text_columns)
            runs = [records[name] for name in records.dtype.names or () if name.startswith("from")]
            if runs[0].itemsize > dtype.itemsize:
                dtype = runs[0].dtype
                numbers = bytearray(np.frombuffer(numbers, np.uint8).astype(dtype).data)
            numbers += np.concatenate(runs, axis=1, dtype=dtype).data
            for column, parts in texts.items():
                parts.append(records[str(column)].astype(str))
            rows += len(lines)
            limits.check_size(self.origin, rows, len(numbers))
        if not rows:
            raise InputError(f"{self.origin} has a header but no rows. Was the download cut short?")
        matrix = np.frombuffer(numbers, dtype).reshape(rows, -1)
        return {column: np.concatenate(parts) for column, parts in texts.items()}, matrix

    def _records(self, lines: list[Line], text_columns: Sequence[int]) -> NDArray[Any]:
        """Whole numbers up to 255 are the common case, and take a quarter of the memory."""
        for number in (np.uint8, np.float32):
            try:
                return np.loadtxt(
                    [text for _, text in lines],
                    dtype=_record_type(len(self.first), text_columns, number),
                    delimiter=None if self.separator == " " else self.separator,
                    comments=None,
                    quotechar='"',
                    ndmin=1,
                )
            except ValueError:
                continue
        tidy = [tuple(self._values(line, text_columns)) for line in lines]
        return np.array(tidy, _record_type(len(self.first), text_columns, np.float32))

    def _values(self, line: Line, text_columns: Sequence[int]) -> Iterator[Any]:
        """The slow way: it takes decimal commas and stray separators, and says what's wrong."""
        cells = self.cells(line)
        for is_text, run in _runs(len(cells), text_columns):
            if is_text:
                yield from (cells[column] for column in run)
                continue
            for column in run:
                if not is_number(cells[column]):
                    found = repr(cells[column][:40]) if cells[column] else "an empty cell"
                    raise InputError(
                        f"{self.origin}, line {line[0]:,}, column {column + 1:,}: {found} where "
                        "a pixel should be. Mend or remove that line."
                    )
            yield [float(cells[column].replace(",", ".")) for column in run]


@contextmanager
def open_delimited(file: File) -> Iterator[Delimited]:
    with file.open() as stream:
        lines = _lines(file, io.TextIOWrapper(stream, encoding="utf-8"))
        head = list(islice(lines, HEAD))
        if not head:
            raise InputError(f"{file} has no rows, only blank lines.")
        separator = _separator([text for _, text in head])
        rows = [_cells(text, separator) for _, text in head]
        start = _titles(rows)
        width = max(i + 1 for row in rows[start : start + 2] for i, cell in enumerate(row) if cell)
        notes = tuple(f"Line {number} is a title." for number, _ in head[:start])
        yield Delimited(
            file.name, separator, rows[start][:width], chain(head[start:], lines), notes
        )


def _lines(file: File, text: IO[str]) -> Iterator[Line]:
    """The rows that are not blank."""
    lines = iter(partial(text.readline, limits.MAX_LINE), "")
    first = next(lines, "").removeprefix("\ufeff")  # The codec that does this is much slower.
    size = 0
    row: list[str] = []  # the lines so far of a row that has a line break within quotes
    for number, line in enumerate(chain([first], lines), start=1):
        size += len(line)
        if size > limits.MAX_BYTES:
            limits.check_size(file.name, 0, size)
        if len(line) == limits.MAX_LINE or "\0" in line:
            raise InputError(
                f"{file}, line {number:,}: this is not a table in UTF-8 text, nor another form "
                "that rayens reads (IDX, npy, npz, HDF5, parquet, pictures)."
            )
        if row:
            row.append(line)
            if line.count('"') % 2:
                yield number - len(row) + 1, "".join(row)
                row = []
        elif '"' in line and line.count('"') % 2 and OPENING_QUOTE.search(line):
            row = [line]
        elif not BLANK.fullmatch(line):
            yield number, line
    if row:
        raise InputError(
            f"{file}, line {number - len(row) + 1:,}: a quote opens here and never closes. "
            'Within a cell, write it twice, and quote the cell: """".'
        )


def _separator(head: list[str]) -> str:
    """The separator that most lines have; failing that, spaces between many numbers."""
    head = [re.sub(r'"[^"]*"', "quoted", line) for line in head]
    share = {mark: sum(mark in line for line in head) for mark in SEPARATORS}
    best = max(share, key=share.__getitem__)
    if 2 * share[best] >= len(head) or any(line.count(best) >= limits.MIN_SIDE for line in head):
        return best
    return " " if len(head[-1].split()) >= limits.MIN_SIDE**2 else ","


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator))]
    except csv.Error:  # A cell too long for csv is no number either, and is reported as such.
        return [line]


def _titles(rows: list[list[str]]) -> int:
    """How many leading rows are remarks: words, in far fewer cells than the table has."""
    filled = [[cell for cell in row if cell] for row in rows]
    width = max(map(len, filled))

    def is_row(cells: list[str]) -> bool:
        """A title over pixels may end in a year; over labels, that would be a row."""
        return is_number(cells[-1]) and (width < limits.MIN_SIDE**2 or is_number(cells[0]))

    for index, cells in enumerate(filled):
        is_index_header = len(rows[index]) == width == 2 and not rows[index][0]
        if 2 * len(cells) > width or is_index_header or (cells and is_row(cells)):
            return index
    return 0


def _runs(width: int, text_columns: Iterable[int]) -> list[tuple[bool, list[int]]]:
    return [(key, list(run)) for key, run in groupby(range(width), set(text_columns).__contains__)]


def _record_type(width: int, text_columns: Sequence[int], number: type) -> np.dtype[np.void]:
    """A field for each column of text, and one for each run of numbers between them."""
    fields: list[Any] = []
    for is_text, run in _runs(width, text_columns):
        if is_text:
            fields += [(str(column), object) for column in run]
        else:
            fields.append((f"from {run[0]}", number, (len(run),)))
    return np.dtype(fields)
