"""What a job tells its driver. Events cross processes, and none needs torch to be read."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

SaveKind = Literal["unfinished", "before-refit", "finished"]
RUNGS = (1, 4, 16)  # sixteenths of a trial's training, after which it may be stopped


@dataclass(frozen=True)
class Queued:
    """A job is about to be trained, or resumed."""

    job: str
    epochs: int
    images: int  # in all its epochs
    done: int  # of those, in earlier attempts


@dataclass(frozen=True)
class Progress:
    """A job has trained on one more shard."""

    job: str
    epoch: int  # from 1
    images: int  # so far, over all epochs and attempts
    loss: float | None  # of the shard before
    shard_images: int
    seconds: float  # on this shard
    waited: float  # of those seconds, to get it
    cpu_seconds: float


@dataclass(frozen=True)
class Validated:
    """A job has reached one of its `checks`."""

    job: str
    share: float
    loss: float
    accuracy: float
    likelihoods: list[float]  # of each validation image's label


@dataclass(frozen=True)
class Saved:
    """A job has reached the end of an epoch."""

    job: str
    kind: SaveKind
    checkpoint: bytes
    epoch: int
    loss: float
    validation_loss: float | None
    validation_accuracy: float | None


@dataclass(frozen=True)
class Failed:
    """A job's attempt is over."""

    job: str
    reason: str
    details: str = ""  # a traceback
    retry: bool = True
    lost: bool = False  # its process or node went away, through no fault of the job's


@dataclass(frozen=True)
class Notice:
    """Something that the user should know, such as what the run is waiting for."""

    text: str


class Trial(BaseModel):
    """A trial of a search, as it stands."""

    number: int  # 0 is the untouched recipe
    changes: dict[str, bool | int | float | str] = {}
    member: int = 0  # The search trains member 0, and the confirmation others.
    status: Literal["running", "stopped", "finished", "failed"] = "running"
    rung: int = 0  # the last that it was scored at
    loss: float | None = None
    accuracy: float | None = None
    likelihoods: list[float] = []  # of each validation image's label, once it has finished
    cpu_seconds: float = 0  # spent on training itself
    error: str | None = None

    @property
    def share(self) -> float:
        return self.rung / RUNGS[-1]

    def settings(self) -> str:
        """Its changes, in a line for people."""
        texts = (
            f"{name.removeprefix('augment.')} {value:{'.3g' if isinstance(value, float) else ''}}"
            for name, value in self.changes.items()
        )
        return ", ".join(texts) or "the untouched recipe"


Event = Trial | Queued | Progress | Validated | Saved | Failed | Notice
Watcher = Callable[[Event], None]


def ends_attempt(event: Event) -> bool:
    return isinstance(event, Failed) or (isinstance(event, Saved) and event.kind == "finished")
