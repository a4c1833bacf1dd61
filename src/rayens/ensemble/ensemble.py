"""Members that answer together, by the mean of their calibrated probabilities."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, Self, get_args

import numpy as np
import torch
from numpy.typing import NDArray

from rayens.data import Labels, Source, Split, read_split
from rayens.data.dataset import Pixels
from rayens.ensemble.member import Member, Places, Probabilities, member_files
from rayens.ensemble.metrics import Flags
from rayens.errors import InputError
from rayens.hardware import choose_device, fast_dtype
from rayens.run import MemberFolder
from rayens.schema import Layout, Schema

Precision = Literal["auto", "float32"]
Progress = Callable[[int, int], None]  # images done, and images in all

_CHUNK_VALUES = 4_000_000  # of pixels, or of probabilities, in work at once
_CLOSE_CALL = 0.1  # a lead in probability that rounding to 16 bits does not overturn
_SHIFTS = ((0, 1), (1, 0), (1, 2), (2, 1))  # corners of the crops of an image padded by a pixel


@dataclass(frozen=True, eq=False, repr=False)
class Ensemble:
    """Trained networks, ready to predict. Make one with `Ensemble.load`."""

    members: tuple[Member, ...]
    precision: Precision = "auto"
    tta: bool = False

    @classmethod
    def load(
        cls,
        *checkpoints: Places,
        device: str = "auto",
        trust_code: bool = False,
        precision: Precision = "auto",
        tta: bool = False,
    ) -> Self:
        """Load run folders and members' files, of any mix of runs and architectures.

        Args:
            checkpoints: Paths or storage URIs, or one list of them.
            device: auto, cpu, cuda or mps.
            trust_code: Import the Python module that a checkpoint names as its network.
            precision: `auto` computes in 16 bits where the device is faster at it, and goes over
                the close calls again in float32.
            tta: Also average over each image shifted by a pixel in the four directions.
        """
        chosen = choose_device(device)
        files = member_files(checkpoints)
        return cls(tuple(Member.load(file, chosen, trust_code) for file in files), precision, tta)

    def __post_init__(self) -> None:
        if self.precision not in ("auto", "float32"):
            raise InputError(f"precision={self.precision!r} should be 'auto' or 'float32'.")
        if not self.members:
            raise InputError("No checkpoints were given. Give a run folder or members' files.")
        for other in self.members[1:]:
            if difference := _difference(self.schema, other.checkpoint.header.data):
                raise InputError(
                    f"{self.members[0].location} and {other.location} cannot be one ensemble: "
                    f"{difference}. Give members that were trained on the same kind of data."
                )

    def __repr__(self) -> str:
        size, classes = len(self.members), len(self.schema.classes)
        return f"<Ensemble of {size} for {classes} classes of {_shape(self.schema)} images>"

    @property
    def schema(self) -> Schema:
        return self.members[0].checkpoint.header.data

    @property
    def classes(self) -> NDArray[Any]:
        """The labels, in the order of the probabilities' columns: integers if all of them are."""
        texts = np.array(self.schema.classes)
        try:
            numbers = texts.astype(np.int64)
        except (ValueError, OverflowError):
            return texts
        return numbers if (numbers.astype(str) == texts).all() else texts  # "007" is no number.

    @property
    def names(self) -> list[str]:
        """Each member's file name, or as much more of its path as tells it from the others."""
        paths = [str(member.location).partition("?")[0].split("/") for member in self.members]
        paths = [[part for part in path if part not in get_args(MemberFolder)] for path in paths]
        for depth in range(1, max(map(len, paths))):
            names = ["/".join(path[-depth:]).removesuffix(".safetensors") for path in paths]
            if len(set(names)) == len(names):
                return names
        return [str(member.location) for member in self.members]

    def predict(self, images: Source, layout: Layout | None = None) -> NDArray[Any]:
        """The likeliest label of each image. Takes what `probabilities` takes."""
        split = self.read(images, layout)
        choices = [each.mean(axis=0).argmax(axis=1) for _, each in self.chunks(split.images)]
        return np.asarray(self.classes[np.concatenate(choices)])

    def probabilities(
        self, images: Source, layout: Layout | None = None, progress: Progress | None = None
    ) -> Probabilities:
        """[N, classes], for an array, a tensor, a data frame or a path."""
        split = self.read(images, layout)
        result = np.empty((len(split), len(self.schema.classes)), np.float32)
        for rows, each in self.chunks(split.images, progress=progress):
            result[rows] = each.mean(axis=0)
        return result

    def read(
        self, images: Source, layout: Layout | None = None, labels: Labels | None = None
    ) -> Split:
        """The images as the members need them. Of a folder with several splits, the test split."""
        return read_split(images, self.schema, labels=labels, layout=layout or Layout())

    def chunks(
        self, images: Pixels, counted: Flags | None = None, progress: Progress | None = None
    ) -> Iterator[tuple[slice, Probabilities]]:
        """Each member's probabilities, [members, n, classes], for a few thousand rows at a time.

        A member skips the images that `counted`, [members, N], leaves out, and gives them zeros.
        """
        width = max(int(np.prod(self.schema.shape)), len(self.members) * len(self.schema.classes))
        size = max(1, _CHUNK_VALUES // width)
        dtype = fast_dtype(self.members[0].device) if self.precision == "auto" else torch.float32
        if counted is None:
            counted = np.broadcast_to(True, (len(self.members), len(images)))
        for start in range(0, len(images), size):
            rows = slice(start, min(start + size, len(images)))
            chunk, wanted = images[rows], counted[:, rows]
            each = self._ask(chunk, wanted, dtype)
            if dtype != torch.float32:
                second, first = np.partition(each.sum(axis=0), -2)[:, -2:].T
                close = ~(first - second >= _CLOSE_CALL * wanted.sum(axis=0))  # Overflows too.
                each[:, close] = self._ask(chunk[close], wanted[:, close], torch.float32)
            yield rows, each
            if progress:
                progress(rows.stop, len(images))

    def _ask(self, images: Pixels, wanted: Flags, dtype: torch.dtype) -> Probabilities:
        views = [images, *_shifted(images)] if self.tta else [images]
        result = np.zeros((*wanted.shape, len(self.schema.classes)), np.float32)
        for member, rows, answers in zip(self.members, wanted, result, strict=True):
            if rows.any():
                answers[rows] = np.mean([member.probabilities(v[rows], dtype) for v in views], 0)
        return result


def _shifted(images: Pixels) -> list[Pixels]:
    height, width = images.shape[2:]
    padded = np.pad(images, [(0, 0), (0, 0), (1, 1), (1, 1)], mode="edge")
    return [padded[..., top : top + height, left : left + width] for top, left in _SHIFTS]


def _shape(schema: Schema) -> str:
    return "×".join(map(str, schema.shape))


def _difference(first: Schema, second: Schema) -> str | None:
    if first.shape != second.shape:
        return f"one takes {_shape(first)} images, and the other {_shape(second)}"
    if odd := set(first.classes) ^ set(second.classes):
        counts = f"{len(first.classes)} and {len(second.classes)}"
        return f"they have {counts} classes, and only one has the label {min(odd)!r}"
    return "their classes are in different orders" if first.classes != second.classes else None
