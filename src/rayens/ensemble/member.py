"""One finished member, from its file to its calibrated probabilities."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray

from rayens.checkpoint import Checkpoint
from rayens.data.dataset import Pixels
from rayens.errors import InputError
from rayens.models import Classifier, build_classifier
from rayens.models.folding import folded
from rayens.models.inference import logits_of
from rayens.recipes.network import is_import_path
from rayens.run import Run
from rayens.storage import Location, PathLike

Probabilities = NDArray[np.float32]
Place = PathLike | Location
Places = Place | Iterable[Place]


@dataclass(frozen=True, eq=False)
class Member:
    location: Location
    checkpoint: Checkpoint
    parameters: int  # as trained
    network: Classifier  # folded, on the device
    device: torch.device

    @classmethod
    def load(cls, location: Location, device: torch.device, trust_code: bool) -> Self:
        checkpoint = Checkpoint.from_bytes(location.read(), str(location))
        header = checkpoint.header
        if is_import_path(header.architecture.network) and not trust_code:
            raise InputError(
                f"{location} needs the Python code {header.architecture.network}, and importing "
                "it would run it. If you trust it, add --trust-code (in Python, trust_code=True)."
            )
        try:
            with torch.random.fork_rng(devices=[]):
                network = build_classifier(header.architecture, header.data)
            network.load_state_dict(checkpoint.weights)
        except InputError:
            raise
        except (RuntimeError, ValueError) as error:
            raise InputError(
                f"The weights in {location} do not fit the network that it describes. "
                "Was the file edited, or has the network's code changed since training?"
            ) from error
        parameters = sum(each.numel() for each in network.parameters())
        return cls(location, checkpoint, parameters, folded(network).to(device), device)

    @property
    def run(self) -> Run | None:
        """The run in whose folder the file lies."""
        run = Run(self.location.parent.parent)
        inside = self.location.parent.name in ("members", "before-refit", "unfinished")
        return run if inside and run.exists() else None

    def probabilities(self, images: Pixels, dtype: torch.dtype) -> Probabilities:
        logits = logits_of(self.network, images, self.device, dtype)
        return (logits / self.checkpoint.header.temperature).softmax(dim=1).numpy()


def member_files(places: Iterable[Places]) -> list[Location]:
    """The files that run folders and paths stand for, in order and once each."""
    files: list[Location] = []
    for place in places:
        if isinstance(place, Iterable) and not isinstance(place, str):
            files += member_files(place)
        else:
            files += _files_at(Location.of(place))
    return list(dict.fromkeys(files))


def _files_at(location: Location) -> list[Location]:
    if location.is_file():
        return [location]
    names = location.names()
    loose = [location / name for name in names if name.endswith(".safetensors")]
    if files := list(Run(location).members().values()) or loose:
        return files
    if Run(location).exists():
        raise InputError(
            f"The run in {location} has no finished member. Repeat its `rayens train` to resume it."
        )
    problem = "holds no checkpoints" if names else "does not exist, or is empty"
    raise InputError(f"{location} {problem}. Give a run folder, or a file from its members folder.")
