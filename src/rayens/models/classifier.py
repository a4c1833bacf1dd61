"""A network together with its normalisation: pixels in, logits out."""

import sys
from pathlib import Path
from pkgutil import resolve_name

import torch
from torch import Tensor, nn

from rayens.checkpoint import Architecture
from rayens.errors import InputError
from rayens.models.layers import stack_layers
from rayens.recipes.network import is_import_path
from rayens.schema import Schema


class Classifier(nn.Module):
    mean: Tensor
    scale: Tensor

    def __init__(self, network: nn.Module, architecture: Architecture) -> None:
        super().__init__()
        self.network = network
        # Users' modules may call `view`, which channels-last activations do not allow.
        imported = is_import_path(architecture.network)
        self.memory_format = torch.contiguous_format if imported else torch.channels_last
        mean, deviation = torch.tensor([architecture.mean, architecture.deviation])[..., None, None]
        self.register_buffer("mean", mean, persistent=False)
        self.register_buffer("scale", 1 / deviation, persistent=False)
        self.to(memory_format=self.memory_format)

    def forward(self, images: Tensor) -> Tensor:
        """uint8 [N, C, H, W] to float32 [N, classes]."""
        inputs = images.to(torch.float32, memory_format=self.memory_format)
        logits: Tensor = self.network((inputs - self.mean) * self.scale)
        return logits.float()


def build_classifier(architecture: Architecture, schema: Schema) -> Classifier:
    """A new network, with weights from torch's global generator. An import path is imported."""
    build = _import_network if is_import_path(architecture.network) else stack_layers
    return Classifier(build(architecture, schema), architecture)


def check_architecture(architecture: Architecture, schema: Schema) -> int:
    """Refuse a network that does not fit the data, and count the parameters of one that does."""
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        classifier = build_classifier(architecture, schema).eval()
        images = torch.zeros(2, *schema.shape, dtype=torch.uint8)
        try:
            found = list(classifier(images).shape)
        except Exception as error:
            raise InputError(
                f"The network {architecture.network} fails on images of shape "
                f"{list(images.shape)}: {error}"
            ) from error
    if found != (expected := [2, len(schema.classes)]):
        raise InputError(
            f"The network {architecture.network} gives logits of shape {found} for 2 images of "
            f"{len(schema.classes)} classes. It should give {expected}."
        )
    return sum(parameter.numel() for parameter in classifier.parameters())


def _import_network(architecture: Architecture, schema: Schema) -> nn.Module:
    if (here := str(Path.cwd())) not in sys.path:  # Console scripts leave it out.
        sys.path.append(here)
    try:
        network = resolve_name(architecture.network)(schema.shape, len(schema.classes))
    except Exception as error:
        raise InputError(
            f"Cannot build the network {architecture.network}: {error!r}. It should be importable "
            "from here, and take the images' (channels, height, width) and the number of classes."
        ) from error
    if not isinstance(network, nn.Module):
        raise InputError(f"The network {architecture.network} should be a torch.nn.Module.")
    return network
