"""A member's file: safetensors, with a JSON header that says all there is to know about it."""

import json
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from rayens.errors import InputError
from rayens.schema import Schema

FORMAT_VERSION = 1
Tensors = dict[str, torch.Tensor]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Architecture(Record):
    """With the schema, all that it takes to build the network again."""

    network: str  # layers, or an import path
    dropout: float
    initialisation: str
    mean: tuple[float, ...]  # of each channel, in pixel values from 0 to 255
    deviation: tuple[float, ...]


class EpochRecord(Record):
    epoch: int  # from 1
    images: int
    loss: float
    validation_loss: float | None = None
    validation_accuracy: float | None = None


class Header(Record):
    format_version: int = FORMAT_VERSION
    member: int
    architecture: Architecture
    data: Schema
    fingerprint: str  # of the labelled images and their split
    recipe: dict[str, Any]  # plain data, so that a file outlives changes to the settings
    history: tuple[EpochRecord, ...] = ()
    temperature: float = 1.0  # divides the logits
    refitted: bool = False  # trained on its own validation images
    pseudo_labelled: int = 0  # images trained on with an ensemble's labels


@dataclass(frozen=True, eq=False)
class Checkpoint:
    header: Header
    weights: Tensors
    trained_on: NDArray[np.int64]  # sorted hashes of the labelled images that it has learnt from
    training_state: Tensors = field(default_factory=dict)  # what an unfinished member also needs

    def to_bytes(self) -> bytes:
        tensors = {
            **prefixed("weights", self.weights),
            **prefixed("training", self.training_state),
            "trained_on": torch.tensor(self.trained_on, dtype=torch.int64),
        }
        # Copies, since safetensors takes neither channels-last nor shared storage.
        packed = {
            name: tensor.detach().to("cpu", copy=True).contiguous()
            for name, tensor in tensors.items()
        }
        return safetensors.torch.save(packed, {"rayens": self.header.model_dump_json()})

    @classmethod
    def from_bytes(cls, content: bytes, origin: str = "The checkpoint") -> Self:
        try:
            length = int.from_bytes(content[:8], "little")
            fields = json.loads(json.loads(content[8 : 8 + length])["__metadata__"]["rayens"])
            check_version(fields["format_version"], origin)
            tensors = safetensors.torch.load(content)
            return cls(
                Header.model_validate(fields),
                section("weights", tensors),
                tensors["trained_on"].numpy(),
                section("training", tensors),
            )
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, safetensors.SafetensorError) as error:
            raise InputError(
                f"{origin} is not a rayens checkpoint, or it is damaged or cut short. "
                "Give a run folder, or a file from its members folder."
            ) from error


def check_version(version: int, origin: str) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{origin} has format version {version}, and this rayens reads up to "
            f"{FORMAT_VERSION}. Upgrade rayens to open it."
        )


def prefixed(prefix: str, tensors: Tensors) -> Tensors:
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def section(prefix: str, tensors: Tensors) -> Tensors:
    """The inverse of `prefixed`."""
    start = f"{prefix}/"
    return {name[len(start) :]: each for name, each in tensors.items() if name.startswith(start)}
