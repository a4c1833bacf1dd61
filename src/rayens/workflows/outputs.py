"""Checking the files that a command is to write, before it does its long work."""

import tempfile
from collections.abc import Iterable, Mapping

from rayens.data import listing, pairing
from rayens.data.sources import is_path
from rayens.errors import InputError
from rayens.storage import Location, PathLike


def check_outputs(outputs: Mapping[str, PathLike | None], inputs: Iterable[object]) -> None:
    """Refuse outputs, given by their options' names, that would fail or would destroy an input.

    Inputs that are not paths, such as arrays, are passed over.
    """
    sources = [Location.of(str(each)) for each in inputs if is_path(each) or type(each) is Location]
    taken: dict[Location, str] = {}
    for option, path in outputs.items():
        if path is None:
            continue
        target = Location.of(path)
        if (other := taken.setdefault(target, option)) != option:
            raise InputError(f"{other} and {option} both name {target}. Give each its own file.")
        if target.is_file() and (_defines_a_run(target) or any(_reads(s, target) for s in sources)):
            raise InputError(f"{option} would replace {target}, which is an input. Choose another.")
        _check_writable(option, target)


def _defines_a_run(file: Location) -> bool:
    if file.name.endswith(".safetensors"):
        return True
    if file.name in ("run.json", "recipe.toml"):
        return _is_run(file.parent)
    return file.parent.name == "splits" and _is_run(file.parent.parent)


def _is_run(folder: Location) -> bool:
    from rayens.run import Run  # which imports torch, and `inspect` needs none

    return Run(folder).exists()


def _reads(source: Location, target: Location) -> bool:
    """Whether the target is the source, or a file that is found in it or beside it."""
    if file := listing.file_at(str(source)):
        beside = listing.files_beside(str(source))
        found = [file, pairing.labels_beside(file, beside), *filter(pairing.is_sample, beside)]
    else:
        files = listing.files_below(str(source))
        groups = pairing.group(files)
        named = [each for split, group in groups.items() if split for each in group]
        found = [*(named or groups.get(None, [])), *filter(pairing.is_sample, files)]
    return any(each and Location.of(each.name) == target for each in found)


def _check_writable(option: str, target: Location) -> None:
    if not (path := target.local):
        probe = target.parent / f".{target.name}.writable"
        probe.write(b"")
        probe.delete()
        return
    if path.exists() and not path.is_file():
        raise InputError(f"{option} {target} is a folder or a device. Give a file's name.")
    try:
        tempfile.TemporaryFile(dir=next(filter(lambda each: each.exists(), path.parents))).close()
    except OSError as error:
        raise InputError(
            f"Cannot write {target}: {error.strerror}. Choose another {option}."
        ) from error
