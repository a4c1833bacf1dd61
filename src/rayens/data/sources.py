"""Whatever a user may give as data, opened to the point where its splits are known."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from rayens.data import annotations, listing, named, pairing
from rayens.data.arrays import read_array
from rayens.data.dataset import Split, Stored, joined
from rayens.data.files import File
from rayens.data.folders import read_pictures
from rayens.data.labels import as_labels
from rayens.data.pairing import Part, SplitName
from rayens.data.tables import read_table
from rayens.errors import InputError
from rayens.schema import Layout
from rayens.storage import Location, PathLike


class ArrayLike(Protocol):
    """A numpy array, a torch tensor, or a pandas DataFrame or Series."""

    def __array__(self) -> NDArray[Any]: ...


type Source = PathLike | ArrayLike | Split | Sequence[Any]
type Labels = PathLike | ArrayLike | Sequence[Any]
Reader = Callable[[Layout, Labels | None], Stored]


@dataclass(frozen=True)
class Opened:
    """A source whose images are not read yet."""

    name: str
    splits: dict[SplitName | None, Reader]  # under None, images that are named for no split
    sample: File | None = None


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def open_source(source: Source, *, with_test: bool = True) -> Opened:
    if not isinstance(source, str | os.PathLike):
        return Opened("data", {None: partial(_read_object, source)})
    address = os.fspath(source)
    name = _short_name(address)
    if file := listing.file_at(address):
        beside = listing.files_beside(address)
        is_test = pairing.split_named(file.parts[-1]) == "test"
        sample = _sample_among(beside) if is_test else None
        labels = pairing.labels_beside(file, beside)
        if file.kind() not in ("zip", "hdf5"):
            part = Part([file], labels, are_pictures=file.kind() == "picture")
            return Opened(name, {None: partial(_read_part, address, part)}, sample)
        files = listing.unpack(file) + ([labels] if labels else [])
        opened = _open_files(name, address, files, with_test)
        return replace(opened, sample=opened.sample or sample)
    files = listing.files_below(address)
    if address.lower() in named.NAMES and not pairing.group(files):
        splits: tuple[SplitName, ...] = ("train", "test")
        return Opened(name, {s: partial(_read_named, address.lower(), s) for s in splits})
    if not files:
        raise _nothing_at(address)
    return _open_files(name, address, files, with_test)


def required_file(where: PathLike) -> File:
    if file := listing.file_at(os.fspath(where)):
        return file
    raise InputError(f"There is no file {os.fspath(where)}.")


def relabel(split: Split, labels: Labels | None, layout: Layout) -> Split:
    return replace(split, labels=_read_object(split, layout, labels).labels)


def as_array(values: Any) -> NDArray[Any]:
    if hasattr(values, "detach"):  # a torch tensor, wherever it lives
        values = values.detach().cpu()
        values = values.float() if values.is_floating_point() else values
    try:
        return np.asarray(values)
    except ValueError as error:
        raise InputError("The arrays differ in size. Give images of one size.") from error


def _open_files(name: str, origin: str, files: list[File], with_test: bool) -> Opened:
    sample = _sample_among(files)
    files = pairing.expand(files, with_test=with_test)
    groups = pairing.group(files)
    if not groups:
        raise InputError(
            f"{origin} holds no data that rayens knows by name: tables (.csv, .tsv, .parquet), "
            "arrays (IDX, .npy, .npz, .h5) or pictures. Give the file itself."
        )
    sample = sample or _sample_among(files)
    unassigned = groups.get(None, [])
    lacks_test = "train" in groups and "test" not in groups
    if sample and lacks_test and pairing.pair(groups["train"], origin, unassigned).shared:
        groups["test"] = [sample]  # Nothing else tells which of the pictures are for testing.
    splits: dict[SplitName | None, Reader] = {
        split: partial(_read_group, origin, groups, split) for split in groups
    }
    return Opened(name, splits, sample)


def _read_group(
    origin: str,
    groups: dict[SplitName | None, list[File]],
    split: SplitName | None,
    layout: Layout,
    labels: Labels | None,
) -> Stored:
    unassigned = groups.get(None, []) if split else []
    stored = _read_part(origin, pairing.pair(groups[split], origin, unassigned), layout, labels)
    if split == "train" and stored.labels is None:
        return _label(stored, pairing.lone_labels(unassigned), layout)
    return stored


def _read_part(origin: str, part: Part, layout: Layout, labels: Labels | None) -> Stored:
    if part.are_pictures:
        stored = read_pictures(part.images, origin)
    else:
        stored = _join([_read_file(file, layout) for file in part.images])
        is_emnist = re.search(r"(?<![a-z])emnist", "/".join(part.images[0].parts).lower())
        stored = replace(stored, transposed=True if is_emnist else None)
    stored = replace(stored, notes=stored.notes + part.notes)
    if part.shared and part.labels:
        listed = annotations.read_annotations(part.labels, stored, layout)
        if pairing.is_sample(part.labels):
            listed = replace(listed, labels=None)
        stored = annotations.select(stored, listed)
    elif labels is None and (stored.labels is None or part.are_pictures):
        return _label(stored, part.labels, layout)
    return _label(stored, labels, layout)


def _read_file(file: File, layout: Layout) -> Stored:
    match kind := file.kind():
        case "idx" | "npy":
            array = read_array(file)
            form = f"An {'IDX' if kind == 'idx' else kind} array of {array.dtype.name}."
            return Stored(file.name, _checked(array, file.name), notes=(form,))
        case "parquet":
            from rayens.data.frames import read_parquet

            return read_parquet(file, layout)
        case "text":
            return read_table(file, layout)
        case "zip" if len(members := listing.unpack(file)) == 1 and members[0].kind() != "zip":
            return _read_file(members[0], layout)
    raise InputError(f"{file} is a {kind} file under another name. Rename it.")


def _read_named(name: str, split: SplitName, layout: Layout, labels: Labels | None) -> Stored:
    return _label(named.read_named(name, split), labels, layout)


def _read_object(source: Any, layout: Layout, labels: Labels | None) -> Stored:
    if isinstance(source, Split):
        stored = Stored(
            source.origin,
            source.images,
            source.labels,
            source.ids,
            source.id_column,
            from_pictures=source.from_pictures,
            final=True,
        )
    elif hasattr(source, "columns"):
        from rayens.data.frames import read_frame

        stored = read_frame(source, "the data frame", layout)
    else:
        stored = Stored("the array", _checked(as_array(source), "the array"))
    return _label(stored, labels, layout)


def _label(stored: Stored, labels: Labels | File | None, layout: Layout) -> Stored:
    if labels is None:
        return stored
    if isinstance(labels, str | os.PathLike | File):
        file = labels if isinstance(labels, File) else required_file(labels)
        found = annotations.read_annotations(file, stored, layout)
    else:
        found = annotations.Annotations("the labels", as_labels(as_array(labels), "the labels"))
    return annotations.annotate(stored, found)


def _checked(array: NDArray[Any], origin: str) -> NDArray[Any]:
    if array.dtype.kind not in "biuf" or array.ndim == 0:
        raise InputError(f"{origin} holds {array.dtype.name} values, not the pixels of images.")
    if array.size == 0:
        raise InputError(f"{origin} holds no images.")
    return array


def _join(shards: list[Stored]) -> Stored:
    """The shards of one table, end to end."""
    if len(shards) == 1:
        return shards[0]
    contents: list[Any] = [shard.content for shard in shards]
    if len({getattr(content, "shape", (0,))[1:] for content in contents}) > 1:
        raise InputError(f"{shards[0].origin} and the other shards differ in their columns.")
    return replace(
        shards[0],
        content=sum(contents, ()) if isinstance(contents[0], tuple) else np.concatenate(contents),
        labels=joined([shard.labels for shard in shards]),
        ids=joined([shard.ids for shard in shards]),
    )


def _sample_among(files: list[File]) -> File | None:
    return min(filter(pairing.is_sample, files), key=lambda file: len(file.parts), default=None)


def _short_name(address: str) -> str:
    """A name for the run folder. A file or folder that is called "train" goes by its parent."""
    location = Location.of(address)
    name = location.name.lstrip(".").partition(".")[0]
    if name.lower() in ("train", "training"):
        name = location.parent.name or name
    return re.sub(r"[^\w]+", "-", name.lower())[:40].strip("-") or "data"


def _nothing_at(address: str) -> InputError:
    if Path(address).expanduser().is_dir():
        return InputError(f"The folder {address} is empty.")
    siblings = [file.name for file in listing.files_beside(address)]
    close = get_close_matches(address, [*named.NAMES, *siblings], n=1, cutoff=0.8)
    return InputError(
        f"There is no file or folder {address}. "
        + (f"Did you mean {close[0]}?" if close else f"Known names: {', '.join(named.NAMES)}.")
    )
