"""IDX and npy files: a header that gives the type and shape, then the values."""

import math
import struct
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from rayens.data import limits
from rayens.data.files import File
from rayens.errors import InputError

IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
BLOCK = 2**22

Header = tuple[tuple[int, ...], bool, np.dtype[Any]]  # shape, Fortran order, type


def read_array(file: File) -> NDArray[Any]:
    """Memory is taken as the values arrive, so a header's promise costs nothing."""
    with file.open() as stream:
        shape, fortran_order, dtype = _header(file, stream)
        promised = math.prod(shape) * dtype.itemsize
        promise = f"{file}: the header promises {'×'.join(map(str, shape))} values"
        limits.check_size(promise, shape[0] if shape else 0, promised)
        content = bytearray()
        while len(content) <= promised and (block := stream.read(BLOCK)):
            content += block
    if len(content) < promised:
        raise InputError(
            f"{promise}, but the file holds {len(content) // dtype.itemsize:,}. "
            "Was the download cut short?"
        )
    if len(content) > promised:
        raise InputError(f"{promise}, but the file holds more. Were two files joined?")
    return np.frombuffer(content, dtype).reshape(shape, order="F" if fortran_order else "C")


def array_shape(file: File) -> tuple[int, ...]:
    with file.open() as stream:
        return _header(file, stream)[0]


def _header(file: File, stream: IO[bytes]) -> Header:
    try:
        magic = stream.read(4)
        if magic[0] == 0:
            shape = struct.unpack(f">{magic[3]}I", stream.read(4 * magic[3]))
            return shape, False, np.dtype(IDX_TYPES[magic[2]])
        stream.seek(0)
        first_version = npy.read_magic(stream) == (1, 0)
        header = (npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0)(stream)
    except (struct.error, ValueError) as error:
        raise InputError(f"{file} has a broken header. Was the download cut short?") from error
    if header[2].hasobject:
        raise InputError(
            f"{file} holds pickled objects, which can run code when read. "
            "Save it as an array of numbers or of text: np.stack(images), labels.astype(str)."
        )
    return header
