"""Picture files, labelled by the folders that they lie in."""

import re
from collections import defaultdict
from itertools import takewhile

import numpy as np

from rayens.data.dataset import Stored
from rayens.data.files import File
from rayens.data.labels import as_texts
from rayens.data.pairing import split_named

NO_CLASS = re.compile(r"(images?|imgs?|pictures|data|unknown|unlabell?ed|.*\.zip)", re.IGNORECASE)


def read_pictures(files: list[File], origin: str) -> Stored:
    """A picture's class is the first folder in which its path differs from the others'."""
    folders = [file.parts[:-1] for file in files]
    levels = takewhile(lambda names: len(set(names)) == 1, zip(*folders, strict=False))
    shared = tuple(names[0] for names in levels)
    loose = [file for file in files if file.parts[:-1] == shared]
    names = None
    if not loose and (twins := _alike(folders, len(shared))):
        note = f"The folders {twins} hold the same sub-folders. If those are the classes, give one."
    elif not loose:
        names, note = [folder[len(shared)] for folder in folders], "A folder is a class."
    elif len(loose) < len(files):
        note = f"{loose[0]} lies outside the class folders, so these give no labels."
    elif shared and not (split_named(shared[-1]) or NO_CLASS.fullmatch(shared[-1])):
        names, note = [shared[-1]] * len(files), "The folder is the class."
    else:
        note = "They are not in a folder a class."
    folder = files[0].name.removesuffix("/".join(files[0].parts[len(shared) :])).rstrip("/")
    return Stored(
        (folder or origin) if len(files) > 1 else files[0].name,
        tuple(files),
        labels=None if names is None else as_texts(np.array(names)),
        ids=np.array([file.name for file in files]),
        id_column="file",
        from_pictures=True,
        notes=(f"Picture files. {note}",),
    )


def _alike(folders: list[tuple[str, ...]], depth: int) -> str | None:
    """The folders at this depth, if they seem to be sets that each have a folder a class."""
    leaves = defaultdict(set)
    for folder in folders:
        leaves[folder[depth]].add(folder[-1])
    first, *others = leaves.values()
    alike = len(first) > 1 and all(other == first for other in others)
    return " and ".join(list(leaves)[:2]) + " …" * (len(leaves) > 2) if alike else None
