"""Data frames and parquet files: columns of pixels, or one column of whole images."""

import io
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from rayens.data import columns, limits
from rayens.data.dataset import Stored, Texts
from rayens.data.files import File
from rayens.data.labels import as_texts, column_labels
from rayens.errors import InputError
from rayens.schema import Layout


def read_parquet(file: File, layout: Layout) -> Stored:
    stored = read_frame(_parquet_frame(file), file.name, layout)
    return replace(stored, notes=("A parquet table.", *stored.notes))


def parquet_rows(file: File) -> list[list[str]]:
    """A narrow table as text, the header too."""
    frame = _parquet_frame(file)
    return [list(map(str, frame.columns)), *frame.to_numpy(dtype=str, na_value="").tolist()]


def read_frame(frame: pd.DataFrame, origin: str, layout: Layout) -> Stored:
    if frame.empty:
        raise InputError(f"{origin} has no rows.")
    if frame.index.name is not None and frame.index.name not in frame.columns:
        frame = pd.concat([frame.index.to_frame(), frame], axis=1)
    header = columns.Header(origin, list(map(str, frame.columns)))
    for kinds in (dict | bytes, list | np.ndarray):  # Beside pictures, a list is tags or a box.
        for column, cell in enumerate(frame.iloc[0]):
            if isinstance(cell, kinds):
                return _read_image_column(frame, header, column, layout)
    plan = columns.plan(header, layout)
    pixels = frame.iloc[:, sorted(set(range(frame.shape[1])) - set(plan.texts))]
    try:
        numbers = pixels.to_numpy()
        if numbers.dtype.hasobject:
            numbers = pixels.to_numpy(np.float32, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"{origin} has a pixel that is not a number: {error}.") from error
    return columns.interpret(plan, {i: _texts(frame, i) for i in plan.texts}, numbers)


def _read_image_column(
    frame: pd.DataFrame, header: columns.Header, column: int, layout: Layout
) -> Stored:
    origin, cells = header.origin, frame.iloc[:, column].tolist()
    content: Any
    if isinstance(cells[0], dict | bytes):
        content = tuple(_picture(cell, f"{origin}, row {i + 1}") for i, cell in enumerate(cells))
    else:
        try:
            content = np.array([_nested(cell) for cell in cells], dtype=np.float32)
        except (TypeError, ValueError) as error:
            raise InputError(f"{origin}: the images are not all numbers of one shape.") from error
    label, id_ = header.roles(layout, [i for i in range(frame.shape[1]) if i != column])
    return Stored(
        origin,
        content,
        labels=None if label is None else column_labels(_texts(frame, label), origin),
        ids=None if id_ is None else as_texts(_texts(frame, id_)),
        id_column=None if id_ is None else header.names[id_],
        notes=(f"The images are in the column {header.names[column]}.",),
    )


def _picture(cell: Any, origin: str) -> File:
    content = cell.get("bytes") if isinstance(cell, dict) else cell
    if not isinstance(content, bytes):
        raise InputError(f"{origin} holds no picture. Save the table with its pictures embedded.")
    return File.holding(origin, content)


def _nested(cell: Any) -> Any:
    """Arrow gives a list of lists as an array of arrays."""
    is_nested = isinstance(cell, np.ndarray) and cell.dtype.hasobject
    return [_nested(row) for row in cell] if is_nested else cell


def _texts(frame: pd.DataFrame, column: int) -> Texts:
    return frame.iloc[:, column].astype(object).to_numpy(na_value="").astype(str)


def _parquet_frame(file: File) -> pd.DataFrame:
    try:
        parquet = pq.ParquetFile(io.BytesIO(file.read()))
        about = parquet.metadata
        size = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
        limits.check_size(file.name, about.num_rows, max(size, about.num_rows * about.num_columns))
        frame: pd.DataFrame = parquet.read().to_pandas(ignore_metadata=True)
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{file} is not a whole parquet file. Was the download cut short?"
        ) from error
    return frame
