"""A file on a disk, in a bucket or in an archive; what kind it is, and why it can't be read."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import IO, Literal, Self, cast

from rayens.data import limits
from rayens.errors import InputError

Kind = Literal["idx", "npy", "parquet", "text", "picture", "zip", "hdf5"]

GZIP = b"\x1f\x8b"
SIGNATURES: dict[Kind, bytes] = {
    "idx": rb"\0\0[\x08\x09\x0b-\x0e][\x01-\x04]",
    "npy": rb"\x93NUMPY",
    "parquet": rb"PAR1",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "hdf5": rb"\x89HDF",
    "picture": rb"\x89PNG|\xff\xd8\xff|GIF8|BM.{4}\0\0|II\*\0|MM\0\*|RIFF.{4}WEBP|P[1-6]\s+[\d#]"
    rb"|.{4}ftypavif",
}
NOT_DATA = {
    rb"\s*\Z": "is empty. Download it again.",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|head|body|\?xml|!--)": (
        "is a web page (HTML), not data: the download probably failed or needs a login. "
        "Download it again."
    ),
    rb"version https://git-lfs": "is a Git LFS pointer, not the data itself. Run `git lfs pull`.",
    rb"\s*(\w+://\S+|\.\.?/\S+)\s*\Z|\[InternetShortcut]": (
        "holds only a link, not the data. Download what it points to."
    ),
    rb"\x80[\x02-\x05]": "is a pickle, which can run code when read. Save the arrays as .npz.",
    rb".{257}ustar|7z\xbc\xaf|Rar!|BZh\d1AY|\xfd7zXZ": (
        "is an archive other than zip or gzip. Unpack it, and give the folder."
    ),
    rb".{4}ftyp(hei|mif)": "is a HEIC photo. Export it as JPEG or PNG.",
}


@dataclass(frozen=True, eq=False)
class File:
    name: str  # in full, for messages
    parts: tuple[str, ...]  # its path within the folder or archive that the user gave
    opener: Callable[[], IO[bytes]]

    @classmethod
    def holding(cls, name: str, content: bytes) -> Self:
        return cls(name, (name.rpartition("/")[2],), partial(io.BytesIO, content))

    def __str__(self) -> str:
        return self.name

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The content, gunzipped. Failures while reading it become an `InputError`."""
        try:
            with self.opener() as stream:
                gzipped = stream.read(2) == GZIP
                stream.seek(0)
                yield cast("IO[bytes]", gzip.GzipFile(fileobj=stream)) if gzipped else stream
        except EOFError as error:
            raise InputError(f"{self} ends too soon. Was the download cut short?") from error
        except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"{self} is damaged ({error}). Download it again.") from error
        except UnicodeDecodeError as error:
            raise InputError(
                f"{self} is not UTF-8 text, nor another form that rayens reads. "
                "If it is a table, save it as 'CSV UTF-8'."
            ) from error
        except (OSError, NotImplementedError) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"Cannot read {self}: {cause}.") from error

    def read(self) -> bytes:
        content = io.BytesIO()
        with self.open() as stream:
            while block := stream.read(2**20):
                content.write(block)
                limits.check_size(self.name, 0, content.tell())
        return content.getvalue()

    def kind(self) -> Kind:
        """What the file is, by its first bytes: names often lie."""
        with self.open() as stream:
            head = stream.read(1024)
        for kind, signature in SIGNATURES.items():
            if re.match(signature, head, re.DOTALL):
                return kind
        for signature, verdict in NOT_DATA.items():
            if re.match(signature, head, re.DOTALL):
                raise InputError(f"{self} {verdict}")
        return "text"
