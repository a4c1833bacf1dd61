"""A run folder. Only the driver writes to it, and every file appears whole or not at all."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Literal, Self

import filelock
import numpy as np
from pydantic import ValidationError

from rayens.checkpoint import FORMAT_VERSION, Checkpoint, EpochRecord, Header, Record, check_version
from rayens.data import Split, SubmissionForm
from rayens.errors import InputError
from rayens.recipes import Recipe, flatten, to_toml
from rayens.storage import Location, PathLike

MemberFolder = Literal["members", "unfinished", "before-refit"]
_RESULTS = {"metrics.json", "history.csv", "submission.csv", "out-of-fold.csv", "report.html"}
_OURS = _RESULTS | {"recipe.toml", "effort.json", "members", "unfinished", "before-refit", "splits"}


class Manifest(Record):
    """`run.json`: what the run is. It never changes, but for the number of members."""

    format_version: int = FORMAT_VERSION
    data: str  # a name, for people
    images: int
    fingerprint: str
    recipe: Recipe
    teachers: str | None = None  # a digest of the ensemble that a pseudo-labelled run starts from


class Effort(Record):
    """`effort.json`: the time that the members have spent on their shards, over all attempts."""

    seconds: float = 0
    waited: float = 0  # of those seconds, to get the shards
    cpu_seconds: float = 0


@dataclass(frozen=True)
class Run:
    folder: Location

    @classmethod
    def at(cls, where: PathLike | Location) -> Self:
        return cls(Location.of(where))

    def exists(self) -> bool:
        return (self.folder / "run.json").is_file()

    def manifest(self) -> Manifest:
        file = self.folder / "run.json"
        try:
            fields = json.loads(file.read())
            check_version(fields["format_version"], str(file))
            return Manifest.model_validate(fields)
        except (json.JSONDecodeError, KeyError, TypeError, ValidationError) as error:
            raise InputError(f"{file} is damaged, or is not a rayens run's.") from error

    @contextmanager
    def claim(self, manifest: Manifest) -> Iterator[None]:
        """Hold the folder for this run: a new one, or the same one again."""
        with exclusive(self.folder):
            stored = self.manifest() if self.exists() else None
            if stored:
                self._check_same(stored, manifest)
            elif taken := _OURS & set(self.folder.names()):
                raise InputError(
                    f"{self.folder} is not a run, and a run would replace its {min(taken)}. "
                    "Choose another --out."
                )
            if news := not stored or stored.recipe.members < manifest.recipe.members:
                self.write("run.json", manifest.model_dump_json(indent=2).encode())
            if news or not (self.folder / "recipe.toml").is_file():
                self.write("recipe.toml", to_toml(manifest.recipe).encode())
            yield

    def write(self, name: str, content: bytes) -> None:
        (self.folder / name).write(content)

    def effort(self) -> Effort:
        file = self.folder / "effort.json"
        return Effort.model_validate_json(file.read()) if file.is_file() else Effort()

    def results(self) -> list[str]:
        """The names of the result files that are there."""
        return sorted(_RESULTS & set(self.folder.names()))

    def member_file(self, member: int, folder: MemberFolder = "members") -> Location:
        return self.folder / folder / f"member-{member}.safetensors"

    def members(self, folder: MemberFolder = "members") -> dict[int, Location]:
        """The files that are there, by member, in order."""
        names = (self.folder / folder).names()
        matches = (re.fullmatch(r"member-(\d+)\.safetensors", name) for name in names)
        numbers = sorted(int(match[1]) for match in matches if match)
        return {number: self.member_file(number, folder) for number in numbers}

    def validated_members(self) -> list[Location]:
        """The finished members as they were before any refit, when they were last validated."""
        before = self.members("before-refit")
        return [before.get(number, file) for number, file in self.members().items()]

    def headers(self) -> list[Header]:
        """Of the finished members."""
        files = self.members().items()
        return [Checkpoint.from_bytes(file.read(), str(file)).header for _, file in files]

    def write_history(self, headers: Iterable[Header]) -> None:
        text = io.StringIO()
        table = csv.DictWriter(text, ["member", *EpochRecord.model_fields], lineterminator="\n")
        table.writeheader()
        for header in headers:
            table.writerows({"member": header.member, **dict(each)} for each in header.history)
        self.write("history.csv", text.getvalue().encode())

    def split(self, name: Literal["validation", "test"]) -> Split | None:
        """The run's own copy of a split, with which it can be scored wherever it is moved."""
        file = self.folder / "splits" / f"{name}.npz"
        if not file.is_file():
            return None
        with np.load(io.BytesIO(file.read()), allow_pickle=False) as arrays:
            labels, ids = arrays.get("labels"), arrays.get("ids")
            return Split(arrays["images"], labels, ids, origin=f"the run's {name} split")

    def write_split(self, name: Literal["validation", "test"], split: Split) -> None:
        arrays = {"images": split.images, "labels": split.labels, "ids": split.ids}
        content = io.BytesIO()
        present = {key: array for key, array in arrays.items() if array is not None}
        np.savez(content, allow_pickle=False, **present)
        (self.folder / "splits" / f"{name}.npz").write(content.getvalue())

    def submission_form(self) -> SubmissionForm | None:
        file = self.folder / "splits" / "submission-form.json"
        return SubmissionForm.model_validate_json(file.read()) if file.is_file() else None

    def write_submission_form(self, form: SubmissionForm) -> None:
        (self.folder / "splits" / "submission-form.json").write(form.model_dump_json().encode())

    def _check_same(self, stored: Manifest, wanted: Manifest) -> None:
        old, new = flatten(stored.recipe.identity()), flatten(wanted.recipe.identity())
        settings = [
            f"{key} is {old[key]} there and {new[key]} here" for key in old if old[key] != new[key]
        ]
        split_alike = all(old[key] == new[key] for key in ("validation", "folds"))
        if stored.teachers != wanted.teachers:
            difference = "with other pseudo-labels" if stored.teachers else "without pseudo-labels"
        elif stored.images != wanted.images or (
            split_alike and stored.fingerprint != wanted.fingerprint
        ):
            difference = (
                f"on other data: {stored.data} with {stored.images:,} images there, and "
                f"{wanted.data} with {wanted.images:,} here, whose pixels or labels differ"
            )
        elif settings:
            more = f", and {len(settings) - 4} more" if settings[4:] else ""
            shown = sorted(settings, key=len)[:4]
            difference = f"with another recipe: {'; '.join(shown)}{more}"
        else:
            return
        raise InputError(f"{self.folder} holds a run {difference}. Choose another --out.")


@contextmanager
def claim_all(manifests: Mapping[Run, Manifest]) -> Iterator[None]:
    with ExitStack() as stack:
        for run, manifest in manifests.items():
            stack.enter_context(run.claim(manifest))
        yield


@contextmanager
def exclusive(folder: Location) -> Iterator[None]:
    """Prove that a folder can be written, and keep other commands out of a local one."""
    with ExitStack() as stack:
        if folder.local:
            try:
                folder.local.mkdir(parents=True, exist_ok=True)
                stack.enter_context(filelock.FileLock(folder.local / ".lock", blocking=False))
            except filelock.Timeout:
                raise InputError(
                    f"Another rayens command is writing to {folder}. "
                    "Wait for it, or choose another --out."
                ) from None
            except OSError as error:
                raise InputError(
                    f"Cannot write to {folder}: {error.strerror}. Choose another --out."
                ) from error
            for leftover in folder.local.glob("*/.member-*.partial"):
                leftover.unlink()
        else:
            (folder / ".writable").write(b"")
            (folder / ".writable").delete()
        yield
