"""HDF5 files, presented as an archive of npy files so that they pair up as an npz does."""

import io
from functools import partial

import h5py
import numpy as np

from rayens.data import limits
from rayens.data.files import File
from rayens.errors import InputError


def arrays_in(file: File) -> list[File]:
    try:
        root = h5py.File(io.BytesIO(file.read()))
        names: list[str] = []
        root.visit(names.append)  # It follows no links, so it stays within this file.
        arrays = {name: root[name] for name in names if isinstance(root[name], h5py.Dataset)}
    except (OSError, KeyError, RuntimeError) as error:
        raise InputError(f"{file} is not a whole HDF5 file. Was the download cut short?") from error
    return [
        File(
            f"{file}/{name}",
            (*file.parts, *f"{name}.npy".split("/")),
            partial(_as_npy, f"{file}/{name}", array),
        )
        for name, array in arrays.items()
        if array.shape
    ]


def _as_npy(origin: str, array: h5py.Dataset) -> io.BytesIO:
    limits.check_size(origin, len(array), array.nbytes)
    if array.external or array.is_virtual:
        raise InputError(f"{origin} keeps its values in other files. Save them in this one.")
    values = array.asstr()[()].astype(str) if h5py.check_string_dtype(array.dtype) else array[()]
    if values.dtype.hasobject:
        raise InputError(f"{origin} has rows of several lengths. Save images of one size.")
    content = io.BytesIO()
    np.save(content, values)
    content.seek(0)
    return content
