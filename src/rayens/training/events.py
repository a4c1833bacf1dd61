"""What a job tells its driver. Events cross processes, and none needs torch to be read."""

from dataclasses import dataclass
from typing import Literal

SaveKind = Literal["unfinished", "before-refit", "finished"]


@dataclass(frozen=True)
class Progress:
    """A job has trained on one more shard."""

    job: str
    epoch: int  # from 1
    images: int  # so far, over all epochs and attempts
    loss: float | None  # of the shard before
    shard_images: int
    seconds: float  # since the last event of this kind
    waited: float  # of those seconds, for the shard


@dataclass(frozen=True)
class Saved:
    """A job has reached the end of an epoch."""

    job: str
    kind: SaveKind
    checkpoint: bytes
    epoch: int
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


Event = Progress | Saved | Failed | Notice
