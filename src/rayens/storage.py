"""Files on the local disk or behind a storage URI, written whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from rayens.errors import InputError

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Location:
    """An absolute local path, or a URI that pyarrow understands (`s3://…`, `gs://…`)."""

    address: str

    @classmethod
    def of(cls, where: "PathLike | Location") -> Self:
        address = str(where) if isinstance(where, Location) else os.fspath(where)
        address = address.removeprefix("file://")
        return cls(address if "://" in address else str(Path(address).expanduser().resolve()))

    def __str__(self) -> str:
        return self.address

    def __truediv__(self, name: str) -> Self:
        path, mark, query = self._parts()
        return type(self)(f"{path}/{name}{mark}{query}")

    @property
    def parent(self) -> Self:
        path, mark, query = self._parts()
        return type(self)((path.rpartition("/")[0] or "/") + mark + query)

    @property
    def name(self) -> str:
        return self._parts()[0].rpartition("/")[2]

    @property
    def local(self) -> Path | None:
        return None if "://" in self.address else Path(self.address)

    def is_file(self) -> bool:
        if self.local:
            return self.local.is_file()
        with self._explained("read"):
            filesystem, path = self._remote()
            return bool(filesystem.get_file_info(path).is_file)

    def names(self) -> list[str]:
        """The entries of this folder, sorted; none if there is no such folder."""
        with self._explained("list"):
            if self.local:
                return sorted(entry.name for entry in self.local.glob("*"))
            from pyarrow.fs import FileSelector

            filesystem, path = self._remote()
            entries = filesystem.get_file_info(FileSelector(path, allow_not_found=True))
            return sorted(entry.base_name for entry in entries)

    def read(self) -> bytes:
        with self._explained("read"):
            if self.local:
                return self.local.read_bytes()
            filesystem, path = self._remote()
            with filesystem.open_input_stream(path, compression=None) as stream:
                return bytes(stream.read())

    def write(self, content: bytes) -> None:
        """Replace the file in one step, making its folder if need be."""
        with self._explained("write"):
            if not self.local:  # An object store shows an upload only once it is complete.
                filesystem, path = self._remote()
                with filesystem.open_output_stream(path, compression=None) as stream:
                    stream.write(content)
                return
            self.local.parent.mkdir(parents=True, exist_ok=True)
            partial = self.local.with_name(f".{self.name}.{os.getpid()}.partial")
            try:
                with partial.open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
                partial.replace(self.local)
            finally:
                partial.unlink(missing_ok=True)

    def delete(self) -> None:
        with self._explained("delete"):
            if self.local:
                self.local.unlink(missing_ok=True)
            elif self.is_file():
                filesystem, path = self._remote()
                filesystem.delete_file(path)

    def _parts(self) -> tuple[str, str, str]:
        """The address before its query, which only a URI has; then "?" and the query."""
        path, mark, query = (self.address, "", "") if self.local else self.address.partition("?")
        return path.rstrip("/"), mark, query

    def _remote(self) -> tuple[Any, str]:
        from pyarrow.fs import FileSystem

        filesystem, path = FileSystem.from_uri(self.address)
        return filesystem, path

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"Cannot {action} {self}: {cause}.") from error
