"""Writing an ensemble as one ONNX file."""

from importlib.util import find_spec

from pydantic import BaseModel

from rayens.ensemble import Ensemble
from rayens.ensemble.member import Places
from rayens.errors import InputError
from rayens.storage import Location, PathLike
from rayens.workflows.outputs import check_outputs


class Export(BaseModel, frozen=True):
    out: str
    bytes: int
    members: int
    shape: tuple[int, int, int]  # channels, height, width
    classes: tuple[str, ...]


def export(checkpoints: Places, out: PathLike, *, trust_code: bool = False) -> Export:
    """Write a graph from uint8 images, [N, C, H, W], to probabilities, [N, classes].

    It holds the normalisation, every member, their calibration and their mean.

    Args:
        checkpoints: A run folder or a member's file, or a list of them.
        out: Where to write the file.
        trust_code: Import the Python module that a checkpoint names as its network.
    """
    if not all(map(find_spec, ("onnx", "onnxscript"))):
        raise InputError("Exporting needs the onnx extra: pip install 'rayens[onnx]'.")
    from rayens.ensemble.graph import to_onnx

    ensemble = Ensemble.load(checkpoints, device="cpu", trust_code=trust_code)
    check_outputs({"--out": out}, (member.location for member in ensemble.members))
    target, content = Location.of(out), to_onnx(ensemble)
    target.write(content)
    return Export(
        out=str(target),
        bytes=len(content),
        members=len(ensemble.members),
        shape=ensemble.schema.shape,
        classes=ensemble.schema.classes,
    )
