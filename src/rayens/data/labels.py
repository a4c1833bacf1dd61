"""The user's own labels: their spelling, their order and their class indices."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rayens.data.dataset import Split, Texts
from rayens.errors import InputError

NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
# 3.0, and savetxt's 3.0e+00; but 1,000 is a thousand.
WHOLE_FLOAT = re.compile(r"[+-]?(\d+(?!,000$)[.,]0+|\d([.,]\d+)?[eE]\+\d+)")
MISSING = ("", "nan", "NaN", "<NA>", "#N/A")


def spell(value: str) -> str:
    """One spelling for a label or an id, whatever program saved it: " 3.0" is "3"."""
    text = unicodedata.normalize("NFC", value.strip())
    if WHOLE_FLOAT.fullmatch(text) and (number := float(text.replace(",", "."))).is_integer():
        return str(int(number))
    return text


def as_texts(values: NDArray[Any]) -> Texts:
    if values.dtype.kind == "S":
        values = np.char.decode(values, "utf-8", "replace")
    distinct, index = np.unique(
        values.astype(str) if values.dtype.hasobject else values, return_inverse=True
    )
    spelt: Texts = np.array([spell(str(value)) for value in distinct], dtype=str)
    return spelt[index]


def as_labels(values: NDArray[Any], origin: str) -> Texts:
    """Labels from a vector, a column, one-hot rows, or the first column of QMNIST's rows."""
    if values.ndim == 2 and values.shape[1] > 1 and values.dtype.kind in "biuf":
        if np.isin(values, (0, 1)).all() and (values.sum(axis=1) == 1).all():
            values = values.argmax(axis=1)
        elif values.shape[1] == 8 and values.dtype == ">i4":
            values = values[:, 0]
    if values.ndim == 0 or values.size not in (len(values), values.shape[-1]):
        raise InputError(
            f"{origin}: labels of shape {values.shape}, but an image has one label. "
            "Give a vector of labels, or one-hot rows."
        )
    labels = as_texts(values.ravel())
    if len(missing := np.flatnonzero(np.isin(labels, MISSING))):
        raise InputError(
            f"{origin}: image {missing[0] + 1:,} has no label ({len(missing):,} in all). "
            "Label those images, or remove them."
        )
    return labels


def column_labels(cells: Texts, origin: str) -> Texts | None:
    """None where every cell holds the placeholder by which a test split hides its labels."""
    hidden = np.isin(cells, (*MISSING, "?", "-1", "-1.0")).all()
    return None if hidden else as_labels(cells, origin)


def natural_key(text: str) -> tuple[float, list[str | float], str]:
    """Numbers by their value, and before text; in text, "a2" before "a10"."""
    pieces = re.split(r"(\d+)", text.casefold())
    value = float(text) if NUMBER.fullmatch(text) else np.inf
    return value, [float(piece) if i % 2 else piece for i, piece in enumerate(pieces)], text


def classes_of(labels: Iterable[Texts]) -> tuple[str, ...]:
    return tuple(sorted(np.unique(np.concatenate(list(labels))).tolist(), key=natural_key))


def targets(split: Split, classes: Sequence[str]) -> NDArray[np.int64]:
    """The class index of each image; -1 for a label that is not among the classes."""
    if split.labels is None:
        raise InputError(f"{split.origin} has no labels. Give them with --labels.")
    position = {label: index for index, label in enumerate(classes)}
    distinct, index = np.unique(split.labels, return_inverse=True)
    return np.array([position.get(label, -1) for label in distinct], dtype=np.int64)[index]
