"""Everything within a folder, a bucket or an archive, as one flat list of files."""

import io
import os
import zipfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from rayens.data import limits
from rayens.data.files import File
from rayens.errors import InputError
from rayens.storage import Location

ARCHIVES = (".zip", ".npz", ".h5", ".hdf5", ".hdf")
MAX_NESTING = 3


def file_at(address: str) -> File | None:
    """The file at a path or URI; None if there is none."""
    location = Location.of(address)
    if not location.is_file():
        return None
    if path := location.local:
        return _local_file(address, (Path(address).name,), path)
    fetch = cache(location.read)
    return File(str(location), (location.name,), lambda: io.BytesIO(fetch()))


def files_below(address: str, *, deep: bool = True) -> list[File]:
    """The files in a folder, but for hidden ones and those of runs that were trained in it."""
    location = Location.of(address)
    if not location.local:
        return list(_remote_files(location, (), deep))
    if not location.local.is_dir():
        return []
    files = []
    for folder, folders, names in os.walk(location.local, onerror=_refuse, followlinks=True):
        folders[:] = [name for name in folders if deep and not _hidden(name)]
        within = Path(folder).relative_to(location.local).parts
        if within and _is_run(names):
            folders.clear()
            continue
        for name in names:
            if not _hidden(name):
                parts = (*within, name)
                files.append(_local_file(str(Path(address, *parts)), parts, Path(folder, name)))
    return files


def files_beside(address: str) -> list[File]:
    """The files in the same folder as this one."""
    location = Location.of(address)
    folder = Path(address).parent if location.local else location.parent
    try:
        return files_below(str(folder), deep=False)
    except InputError:  # Leave to read a file is not always leave to list its folder.
        return []


def is_archive(file: File) -> bool:
    return file.parts[-1].lower().endswith(ARCHIVES)


def unpack(archive: File) -> list[File]:
    """The members of a zip, or the arrays of an npz or HDF5 file. None of them is read yet."""
    if sum(part.lower().endswith(ARCHIVES) for part in archive.parts) > MAX_NESTING:
        raise InputError(f"{archive} lies too deep within other archives. Unpack them.")
    match archive.kind():
        case "zip":
            return _zip_members(archive)
        case "hdf5":
            from rayens.data.hdf5 import arrays_in

            return arrays_in(archive)
    return [archive]


def _zip_members(archive: File) -> list[File]:
    try:
        directory = zipfile.ZipFile(io.BytesIO(archive.read()))
    except zipfile.BadZipFile as error:
        raise InputError(f"{archive} is not a whole zip. Was the download cut short?") from error
    if "xl/workbook.xml" in directory.namelist():
        raise InputError(f"{archive} is an Excel workbook. Save the sheet as 'CSV UTF-8'.")
    entries = directory.infolist()
    limits.check_size(archive.name, 0, sum(entry.file_size for entry in entries))
    members = []
    for entry in entries:
        parts = tuple(part for part in entry.filename.replace("\\", "/").split("/") if part != ".")
        if entry.is_dir() or any(map(_hidden, parts)):
            continue
        if entry.flag_bits & 1:
            raise InputError(f"{archive} needs a password. Unpack it, and give the folder.")
        name, opener = "/".join((archive.name, *parts)), partial(directory.open, entry)
        members.append(File(name, archive.parts + parts, opener))
    return members


def _local_file(name: str, parts: tuple[str, ...], path: Path) -> File:
    return File(name, parts, lambda: path.open("rb"))


def _remote_files(folder: Location, within: tuple[str, ...], deep: bool) -> Iterator[File]:
    names = folder.names()
    for name in [] if within and _is_run(names) else names:
        if _hidden(name):
            continue
        if file := file_at(str(folder / name)):
            yield File(file.name, (*within, name), file.opener)
        elif deep:
            yield from _remote_files(folder / name, (*within, name), deep)


def _is_run(names: list[str]) -> bool:
    return "run.json" in names


def _hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name in ("__MACOSX", "Thumbs.db", "desktop.ini")


def _refuse(error: OSError) -> None:
    raise InputError(f"Cannot list {error.filename}: {error.strerror}.") from error
