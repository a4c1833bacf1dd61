"""Predictions as CSV: in the form that a competition asks for, or for people."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from rayens.data.annotations import match_ids, row_numbers
from rayens.data.columns import ID, LABEL, plain
from rayens.data.dataset import Split, Texts
from rayens.data.files import File
from rayens.data.labels import NUMBER, as_texts, spell
from rayens.data.listing import unpack
from rayens.data.sources import required_file
from rayens.data.tables import read_rows
from rayens.errors import InputError
from rayens.storage import PathLike

Probabilities = NDArray[np.floating[Any]]  # [N, classes]


class SubmissionForm(BaseModel):
    """All that is needed to write a submission, once the probabilities are known."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["labels", "probabilities", "pictures"]
    header: tuple[str, ...]
    ids: tuple[str, ...]  # in the order of the test images
    id_position: int = 0  # in the header
    order: tuple[int, ...] | None = None  # the image of each row, unless that is their own order
    columns: tuple[str, ...] = ()  # the class of each column of probabilities

    @property
    def id_column(self) -> str:
        return self.header[self.id_position]


def submission_form(
    split: Split, classes: Sequence[str], sample: PathLike | None = None
) -> SubmissionForm:
    """Follow the sample submission, given or found beside the test file; else the test file."""
    if file := split.sample if sample is None else required_file(sample):
        return _follow(file, split, classes)
    if split.ids is None:
        return SubmissionForm(kind="labels", header=("ImageId", "Label"), ids=_count(len(split)))
    ids = tuple(split.ids.tolist())
    if split.from_pictures:
        return SubmissionForm(kind="pictures", header=("file", "label", "confidence"), ids=ids)
    match_ids(split.ids, split.origin, split.ids, split.origin)  # No id may stand twice.
    name = split.id_column or "id"
    return SubmissionForm(
        kind="labels", header=(name, "Label" if name == "ImageId" else "label"), ids=ids
    )


def render_submission(
    form: SubmissionForm, classes: Sequence[str], probabilities: Probabilities
) -> bytes:
    best = probabilities.argmax(axis=1)
    ids = list(form.ids)
    if form.kind == "probabilities":
        columns = [classes.index(label) for label in form.columns]
        answers = [_figures(row) for row in probabilities[:, columns]]
    elif form.kind == "labels":  # A competition's scorer needs the very text, so none is escaped.
        answers = [[classes[index]] for index in best]
    else:
        ids = [spreadsheet_text(id_) for id_ in ids]
        answers = [
            [spreadsheet_text(classes[index]), f"{confidence:.4f}"]
            for index, confidence in zip(best, probabilities.max(axis=1), strict=True)
        ]
    for id_, answer in zip(ids, answers, strict=True):
        answer.insert(form.id_position, id_)
    return _csv(form.header, [answers[row] for row in form.order] if form.order else answers)


def render_probabilities(
    ids: Sequence[str] | Texts | None,
    classes: Sequence[str],
    probabilities: Probabilities,
    id_column: str = "id",
) -> bytes:
    """The id, then one column a class. Images with no ids are counted from 1."""
    names = _count(len(probabilities)) if ids is None else ids
    rows = (
        [spreadsheet_text(id_), *_figures(row)]
        for id_, row in zip(names, probabilities, strict=True)
    )
    return _csv([spreadsheet_text(name) for name in (id_column, *classes)], rows)


def spreadsheet_text(text: str) -> str:
    """Keep text that a spreadsheet would run as a formula as text, by a leading apostrophe."""
    is_formula = re.match(r"\s*[=+\-@].|[\t\r]", text, re.DOTALL) and not NUMBER.fullmatch(text)
    return f"'{text}" if is_formula else text


def _follow(file: File, split: Split, classes: Sequence[str]) -> SubmissionForm:
    if file.kind() == "zip" and len(members := unpack(file)) == 1:
        file = members[0]
    header, *rows = read_rows(file)
    if len(header) < 2 or NUMBER.fullmatch(header[0]):
        raise InputError(
            f"{file} is not a sample submission: it needs a header, a column of ids, and one of "
            "labels or one for each class."
        )
    if len(rows) != len(split):
        raise InputError(
            f"{file} has {len(rows):,} rows, but {split.origin} has {len(split):,} images. "
            "Use the sample submission that belongs to this test set, or none."
        )
    names = [plain(name) for name in header]
    label_first = len(header) == 2 and LABEL.fullmatch(names[0]) is not None
    position = next((i for i, name in enumerate(names) if ID.fullmatch(name)), int(label_first))
    listed = np.array([row[position] for row in rows])
    places = _places(split, as_texts(listed), file)
    answers = header[:position] + header[position + 1 :]
    order = np.argsort(places)
    columns: tuple[str, ...] = ()
    if len(answers) > 1:
        columns = _class_columns(answers, classes, file)
    elif len(classes) == 2 and _asks_for_probability([row[1 - position] for row in rows], classes):
        columns = (spell(answers[0]) if spell(answers[0]) in classes else classes[1],)
    return SubmissionForm(
        kind="probabilities" if columns else "labels",
        header=tuple(header),
        ids=tuple(listed[places].tolist()),
        id_position=position,
        order=None if (np.diff(order) == 1).all() else tuple(order.tolist()),
        columns=columns,
    )


def _places(split: Split, listed: Texts, sample: File) -> NDArray[np.intp]:
    """The sample's row for each test image. Images with no ids are known by their number."""
    if split.ids is not None:
        return match_ids(split.ids, split.origin, listed, sample.name)
    match_ids(listed, sample.name, listed, sample.name)  # No id may stand twice.
    numbers = row_numbers(listed)
    return np.arange(len(listed)) if numbers is None else np.argsort(numbers)


def _asks_for_probability(examples: list[str], classes: Sequence[str]) -> bool:
    """Whether the one column for two classes shows fractions, such as 0.5, in place of labels."""
    return any(
        NUMBER.fullmatch(example) and 0 < float(example) < 1
        for example in set(examples) - set(classes)
    )


def _class_columns(names: list[str], classes: Sequence[str], sample: File) -> tuple[str, ...]:
    """The class of each column, named as it is or after a prefix: "3", "c3" or "Class_3"."""
    prefix = re.match(r"\D*", names[0])
    spellings = (
        [spell(name) for name in names],
        [name.removeprefix(prefix[0] if prefix else "") for name in names],
        [name.partition("_")[2] for name in names],
    )
    folded = {label.casefold(): label for label in classes}
    for spelling in spellings:
        columns = [name if name in classes else folded.get(name.casefold()) for name in spelling]
        if len(columns) == len(classes) and set(columns) == set(classes):
            return tuple(map(str, columns))
    raise InputError(
        f"{sample} has the columns {_some(names)}, but the classes are {_some(classes)}. "
        "A sample submission needs one column of labels, or one for each class."
    )


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:12]) + (f" … ({len(names)} in all)" if len(names) > 12 else "")


def _count(images: int) -> tuple[str, ...]:
    return tuple(str(number + 1) for number in range(images))


def _figures(probabilities: Probabilities) -> list[str]:
    return [f"{value:#.8g}" for value in probabilities.tolist()]


def _csv(header: Sequence[str], rows: Iterable[Sequence[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue().encode(errors="surrogateescape")
