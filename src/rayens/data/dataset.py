"""Images in memory, as every reader delivers them."""

from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rayens.data.files import File
from rayens.schema import Schema

Pixels = NDArray[np.uint8]  # [N, C, H, W]
Texts = NDArray[np.str_]  # [N]
Hashes = NDArray[np.int64]  # [N]


@dataclass(frozen=True, eq=False)
class Stored:
    """Images as a file holds them: numbers in any shape and on any scale, or encoded pictures."""

    origin: str
    content: NDArray[Any] | tuple[File, ...]
    labels: Texts | None = None
    ids: Texts | None = None
    id_column: str | None = None
    size: tuple[int, int] | None = None  # height and width of flat rows, where a header tells
    transposed: bool | None = None  # where the data set is known
    from_pictures: bool = False
    final: bool = False  # already uint8 [N, C, H, W], upright and on the scale 0..255
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.content)


@dataclass(frozen=True, eq=False)
class Split:
    """Images, with their labels and ids where the source has them."""

    images: Pixels
    labels: Texts | None = None
    ids: Texts | None = None
    origin: str = "the data"  # where the images came from, for messages
    id_column: str | None = None  # the name that the source has for its ids
    from_pictures: bool = False  # each image was a file of its own, whose path is its id
    pictures: tuple[File, ...] = ()  # the pictures before they were fitted; from `read_split`
    sample: File | None = None  # the sample submission that lies beside a test file
    notes: tuple[str, ...] = ()  # how the source was understood, for people

    def __len__(self) -> int:
        return len(self.images)

    def take(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> Self:
        return replace(
            self,
            images=self.images[rows],
            labels=None if self.labels is None else self.labels[rows],
            ids=None if self.ids is None else self.ids[rows],
            pictures=tuple(np.array(self.pictures)[rows]) if self.pictures else (),
        )

    @cached_property
    def hashes(self) -> Hashes:
        """A 64-bit digest of each image's pixels, by which it is known in any file."""
        pixels = np.ascontiguousarray(self.images)
        digests = b"".join(blake2b(image.data, digest_size=8).digest() for image in pixels)
        return np.frombuffer(digests, dtype="<i8")


@dataclass(frozen=True, eq=False)
class Dataset:
    """A labelled training split, and the other splits that came with it."""

    name: str
    schema: Schema
    train: Split
    validation: Split | None = None
    test: Split | None = None


def joined(columns: list[Texts | None]) -> Texts | None:
    """The labels or ids of several sources, end to end, if all of them have some."""
    present = [column for column in columns if column is not None]
    return np.concatenate(present) if len(present) == len(columns) else None
