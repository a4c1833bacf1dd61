"""A whole ensemble as one ONNX graph."""

import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy

import onnx
import torch
from torch import Tensor, nn

from rayens.ensemble.ensemble import Ensemble
from rayens.errors import InputError

OPSET = 18


class _Mean(nn.Module):
    def __init__(self, ensemble: Ensemble) -> None:
        super().__init__()
        classifiers = [deepcopy(member.network) for member in ensemble.members]
        for classifier in classifiers:
            classifier.memory_format = torch.contiguous_format  # ONNX knows no other.
        self.classifiers = nn.ModuleList(classifiers)
        self.to(memory_format=torch.contiguous_format)
        self.temperatures = [member.checkpoint.header.temperature for member in ensemble.members]

    def forward(self, images: Tensor) -> Tensor:
        members = zip(self.classifiers, self.temperatures, strict=True)
        each = [(network(images) / temperature).softmax(dim=1) for network, temperature in members]
        return torch.stack(each).mean(dim=0)


def to_onnx(ensemble: Ensemble) -> bytes:
    """`images` in, `probabilities` out; the metadata has the `classes`, as a JSON list."""
    example = torch.zeros(2, *ensemble.schema.shape, dtype=torch.uint8)
    try:
        with _quiet():
            program = torch.onnx.export(
                _Mean(ensemble).eval(),
                (example,),
                input_names=["images"],
                output_names=["probabilities"],
                dynamic_shapes=({0: torch.export.Dim("N")},),
                opset_version=OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise InputError(f"torch cannot turn these networks into ONNX: {cause}") from error
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        node.ClearField("metadata_props")  # Its stack trace names this machine's files.
    onnx.helper.set_model_props(model, {"classes": json.dumps(ensemble.schema.classes)})
    return bytes(model.SerializeToString())


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter warns of its own internals, and of torchvision's absence."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
