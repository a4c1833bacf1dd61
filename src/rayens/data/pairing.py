"""Pair up the files of a folder or an archive by their names: which split, and in which role."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from rayens.data.arrays import array_shape
from rayens.data.files import File
from rayens.data.labels import natural_key
from rayens.data.listing import is_archive, unpack
from rayens.data.tables import is_narrow, read_rows
from rayens.errors import InputError

SplitName = Literal["train", "validation", "test"]

SPLITS: dict[SplitName, str] = {
    "train": r"[xy]?train(ing)?(set|data|images|labels|[xy])?",
    "validation": r"[xy]?(val|valid|validation|dev)(set|data|images|labels|[xy])?",
    "test": r"[xy]?test(ing)?(set|data|images|labels|[xy])?|t10k",
}
LABEL_WORD = re.compile(r"(train|test|val)?(labels?|y)|y(train|test|val)|lbls?|targets?|solution")
IMAGE_WORD = re.compile(r"(train|test|val)?(images?|x)|x(train|test|val)|imgs?|data|features")
ASIDE_WORD = re.compile(r"(sample)?submissions?|readme|license|mapping|classmap|names|classes")
NOT_LABEL_WORD = re.compile(r"ids|predictions?|preds?|probabilities")
SHARD = re.compile(r"-\d+-of-(\d+).*|(?<=/)\d+\.parquet$")
DIMENSIONS = re.compile(r"idx\d|(?<=[\dk]) ?x ?\d+")  # in which images and their labels differ
PICTURE = re.compile(r".*\.(png|jpe?g|jfif|gif|bmp|tiff?|webp|p[bgp]m|avif|heic)")
FORMS = (  # Where a download has the same split in several forms, the quickest to read is first.
    re.compile(r".*(ubyte|idx\d?(-int)?|\.npy)(\.gz)?|[xy]_[^.]*(\.gz)?"),
    re.compile(r".*\.(parquet|pq)"),
    re.compile(r".*\.(csv|tsv|txt)(\.gz)?"),
)


@dataclass(frozen=True)
class Part:
    """The files of one split."""

    images: list[File]  # one file, the shards of one, or pictures
    labels: File | None = None
    are_pictures: bool = False
    notes: tuple[str, ...] = ()
    shared: bool = False  # The pictures are those of all splits, and `labels` lists this one's.


def words(name: str) -> list[str]:
    """ "csvTestImages_10k.csv" is csv, test, images, k, csv."""
    return [word.lower() for word in re.findall(r"(?i:t10k)|[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def split_named(name: str) -> SplitName | None:
    found = [split for split, word in SPLITS.items() if _has(re.compile(word), name)]
    return found[0] if len(found) == 1 else None


def is_picture(file: File) -> bool:
    return PICTURE.fullmatch(file.parts[-1].lower()) is not None


def is_sample(file: File) -> bool:
    name = re.sub(r"[\W_]", "", file.parts[-1].lower())
    return re.fullmatch(r"(samplesubmission|submissionsample)(csv|tsv)(gz|zip)?", name) is not None


def labels_beside(images: File, others: list[File]) -> File | None:
    """The file whose name is that of the images, with a word for labels in place of theirs."""

    def rest(file: File) -> list[str]:
        name = DIMENSIONS.sub("", file.parts[-1])
        kept = [w for w in words(name) if not (LABEL_WORD.fullmatch(w) or IMAGE_WORD.fullmatch(w))]
        return kept + re.findall(r"\d+", name)

    found = [file for file in others if _holds_labels(file) and rest(file) == rest(images)]
    return found[0] if len(found) == 1 and not _holds_labels(images) else None


def expand(files: list[File], *, with_test: bool = True) -> list[File]:
    """The files, with each archive replaced by what it holds."""
    expanded = []
    for file in files:
        if is_archive(file) and (with_test or _split_of(file) != "test"):
            members = unpack(file)
            expanded += members if members == [file] else expand(members, with_test=with_test)
        else:
            expanded.append(file)
    return sorted(expanded, key=lambda file: [natural_key(part) for part in file.parts])


def group(files: list[File]) -> dict[SplitName | None, list[File]]:
    """The files that may be data, by split; under None, those whose names give no split."""
    groups: dict[SplitName | None, list[File]] = defaultdict(list)
    pictures = list(filter(is_picture, files))
    classes = _class_folders(pictures)
    for file in files:
        if is_picture(file):
            folders = file.parts[: -2 if file.parts[:-1] in classes else -1]
            groups[next(filter(None, map(split_named, reversed(folders))), None)].append(file)
        elif (_form(file) is not None or is_archive(file)) and not _is_aside(file):
            groups[_split_of(file)].append(file)
    return dict(groups)


def pair(files: list[File], origin: str, unassigned: Sequence[File] = ()) -> Part:
    """Tell the images from the labels among the files of one split.

    A split that is only a list takes its pictures from the files that are named for no split.
    """
    pictures = _once(list(filter(is_picture, files)))
    pool = _once(list(filter(is_picture, unassigned)))
    others = list({_identity(file): file for file in files if not is_picture(file)}.values())
    labels = list(filter(_holds_labels, others))
    images = [file for file in others if file not in labels]
    if len(others) > 1 or pictures or pool:
        small = list(filter(_too_small_for_images, images))
        images, labels = [file for file in images if file not in small], labels or small
    shared = bool(pool) and not images and not pictures
    if shared:
        pictures = pool
    elif not images and not pictures:
        images, labels = labels, []
    elif not images:
        labels = [file for file in labels if not _is_stray(file, pictures)]
    label_file = _choose(labels, origin, "labels", "--labels")[0] if labels else None
    chosen = _choose(images, origin, "images", "its path") if images else pictures
    unused = [file for file in others if file not in chosen and file is not label_file]
    notes = tuple(f"Not used: {file}." for file in unused)
    return Part(chosen, label_file, not images, notes, shared)


def lone_labels(files: Sequence[File]) -> File | None:
    """The one file of labels among files that hold no other data, such as a bare labels.csv."""
    others = [file for file in files if not is_picture(file)]
    return others[0] if len(others) == 1 and _holds_labels(others[0]) else None


def _once(pictures: list[File]) -> list[File]:
    """Without those in a zip that lies beside its unpacked copy."""
    zipped = {file for file in pictures if any(p.lower().endswith(".zip") for p in file.parts)}
    unpacked = {file.parts[-1] for file in pictures if file not in zipped}
    is_copy = all(file.parts[-1] in unpacked for file in zipped)
    return [file for file in pictures if not (is_copy and file in zipped)]


def _is_stray(file: File, pictures: list[File]) -> bool:
    """Whether a file among class folders has a row a class at most, rather than one a picture."""
    folders = len({picture.parts[:-1] for picture in pictures})
    if folders > 1 and file.kind() in ("idx", "npy"):
        return len(pictures) not in array_shape(file)
    if folders > 1 and file.kind() == "text":
        return len(read_rows(file)) < min(folders + 2, len(pictures))
    return False


def _choose(files: list[File], origin: str, role: str, way: str) -> list[File]:
    best = min(_form(file) or 0 for file in files)
    files = [file for file in files if (_form(file) or 0) == best]
    if len({SHARD.sub("", file.name) for file in files}) > 1:
        names = ", ".join("/".join(file.parts) for file in files[:6])
        raise InputError(
            f"{origin} has several files that could be the {role}: {names}"
            f"{' …' * (len(files) > 6)}. Choose one by giving {way}."
        )
    if (shard := SHARD.search(files[0].name)) and shard[1] and int(shard[1]) != len(files):
        raise InputError(
            f"{files[0]} is one of {int(shard[1])} shards, but {origin} has {len(files)}. "
            "Download the others, or give this file alone."
        )
    return files


def _class_folders(pictures: list[File]) -> set[tuple[str, ...]]:
    """Folders of pictures that stand beside ones not named for a split: a "train" among cars."""
    folders = {file.parts[:-1] for file in pictures if len(file.parts) > 1}
    parents = {folder[:-1] for folder in folders if not split_named(folder[-1])}
    return {folder for folder in folders if folder[:-1] in parents}


def _split_of(file: File) -> SplitName | None:
    return next(filter(None, map(split_named, reversed(file.parts))), None)


def _form(file: File) -> int | None:
    name = file.parts[-1].lower()
    return next((rank for rank, form in enumerate(FORMS) if form.fullmatch(name)), None)


def _holds_labels(file: File) -> bool:
    for part in reversed(file.parts):
        if _has(LABEL_WORD, part) or _has(IMAGE_WORD, part):
            return _has(LABEL_WORD, part)
    return False


def _is_aside(file: File) -> bool:
    name = file.parts[-1]
    remark = name.lower().endswith(".txt") and not (split_named(name) or _holds_labels(file))
    no_labels = _has(NOT_LABEL_WORD, name) and not _has(LABEL_WORD, name)
    return remark or no_labels or _has(ASIDE_WORD, name)


def _too_small_for_images(file: File) -> bool:
    match file.kind():
        case "idx" | "npy":
            shape = array_shape(file)
            return len(shape) < 2 or (len(shape) == 2 and shape[1] < 64)
        case "text":
            return is_narrow(file)
    return False


def _identity(file: File) -> tuple[str, ...]:
    """The same for a file, its gzip, and its copy in a folder or a zip of the same name."""
    pieces = [piece for part in file.parts for piece in re.split(r"[\W_]+", part.lower())]
    return tuple(dict.fromkeys(piece for piece in pieces if piece not in ("gz", "zip")))


def _has(word: re.Pattern[str], name: str) -> bool:
    return any(map(word.fullmatch, words(name)))
