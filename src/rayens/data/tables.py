"""Tables in delimited text: wide ones of pixels, and narrow ones of labels or ids."""

from dataclasses import replace
from itertools import pairwise

from rayens.data import columns, limits
from rayens.data.dataset import Stored
from rayens.data.delimited import is_number, open_delimited
from rayens.data.files import File
from rayens.errors import InputError
from rayens.schema import Layout


def read_table(file: File, layout: Layout) -> Stored:
    with open_delimited(file) as table:
        names = table.first
        if has_header := _is_header(names):
            next(table.lines)
        elif len(set(names)) == len(names) and {"0", "0.1", "0.2", "0.3"} <= set(names):
            raise InputError(
                f"{file}: the first line is an image that pandas took for a header (0, 0.1, "
                "0.2 …). Remove that line, or save the table again from read_csv(header=None)."
            )
        else:
            names = [str(number + 1) for number in range(len(names))]
        plan = columns.plan(columns.Header(file.name, names), layout)
        stored = columns.interpret(plan, *table.parse(plan.texts))
    form = f"A table with {'a' if has_header else 'no'} header, separated by {table.separator!r}."
    return replace(stored, notes=(form, *table.notes, *stored.notes))


def read_rows(file: File) -> list[list[str]]:
    """Every row as text, the header too."""
    with open_delimited(file) as table:
        return [table.cells(line) for line in table.lines]


def is_narrow(file: File) -> bool:
    """Whether a table has too few columns to hold images."""
    with open_delimited(file) as table:
        return len(table.first) < limits.MIN_SIDE**2


def _is_header(cells: list[str]) -> bool:
    """Names, or the column numbers that pandas writes in their place."""
    if 2 * sum(bool(cell) and not is_number(cell) for cell in cells) > len(cells):
        return True
    inner = cells[3:-2]
    return all(map(str.isdecimal, inner)) and all(int(a) + 1 == int(b) for a, b in pairwise(inner))
