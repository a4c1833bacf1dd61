"""One finished member, from its file to its calibrated probabilities."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self, get_args

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from rayens.checkpoint import Checkpoint
from rayens.data.dataset import Pixels
from rayens.errors import InputError
from rayens.models import Classifier, build_classifier
from rayens.models.folding import fold_layers
from rayens.models.inference import logits_of
from rayens.recipes.network import is_import_path
from rayens.run import MemberFolder, Run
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
        imported = is_import_path(header.architecture.network)
        if imported and not trust_code:
            raise InputError(
                f"{location} needs the Python code {header.architecture.network}, and importing "
                "it would run it. If you trust it, add --trust-code (in Python, trust_code=True)."
            )
        with torch.random.fork_rng(devices=[]):
            classifier = _rebuild(checkpoint, location)
        parameters = sum(each.numel() for each in classifier.parameters())
        if isinstance(classifier.network, nn.Sequential) and not imported:
            classifier.network = fold_layers(classifier.network)
        return cls(location, checkpoint, parameters, classifier.to(device), device)

    @property
    def calibrated(self) -> bool:
        return self.checkpoint.header.temperature != 1

    @property
    def from_before_refit(self) -> bool:
        return self.location.parent.name == "before-refit"

    @property
    def run(self) -> Run | None:
        """The run in whose folder the file lies."""
        run = Run(self.location.parent.parent)
        inside = self.location.parent.name in get_args(MemberFolder)
        return run if inside and run.exists() else None

    def probabilities(self, images: Pixels, dtype: torch.dtype) -> Probabilities:
        logits = logits_of(self.network, images, self.device, dtype)
        return (logits / self.checkpoint.header.temperature).softmax(dim=1).numpy()


def _rebuild(checkpoint: Checkpoint, location: Location) -> Classifier:
    """The trained network, once it has shown on a blank image that it gives probabilities."""
    header = checkpoint.header
    advice = "Was the file edited, or has the network's code changed since training?"
    try:
        classifier = build_classifier(header.architecture, header.data)
        classifier.load_state_dict(checkpoint.weights)
        blank = np.zeros((1, *header.data.shape), np.uint8)
        logits = logits_of(classifier, blank, torch.device("cpu"), torch.float32)
    except InputError as error:
        raise InputError(f"{location}: {error}") from error
    except (RuntimeError, ValueError, KeyError) as error:
        raise InputError(
            f"The weights in {location} do not fit the network that it describes. {advice}"
        ) from error
    sound = logits.isfinite().all() and header.temperature > 0
    if not sound or logits.shape != (1, len(header.data.classes)):
        raise InputError(f"{location} gives no probability for each of its classes. {advice}")
    return classifier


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
