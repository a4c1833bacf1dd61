"""Images in memory, as every reader delivers them."""

from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rayens.schema import Schema

Pixels = NDArray[np.uint8]  # [N, C, H, W]
Texts = NDArray[np.str_]  # [N]
Hashes = NDArray[np.int64]  # [N]


@dataclass(frozen=True, eq=False)
class Split:
    """Images, with their labels and ids where the source has them."""

    images: Pixels
    labels: Texts | None = None
    ids: Texts | None = None
    origin: str = "the data"  # where the images came from, for messages

    def __len__(self) -> int:
        return len(self.images)

    def take(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> Self:
        return replace(
            self,
            images=self.images[rows],
            labels=None if self.labels is None else self.labels[rows],
            ids=None if self.ids is None else self.ids[rows],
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
