"""`rayens export`"""

from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter
from rich.console import Console

import rayens
from rayens.cli.options import Checkpoints, Json, TrustCode
from rayens.cli.output import show, working

if TYPE_CHECKING:
    from rayens.workflows.export import Export


def export(
    *,
    checkpoints: Checkpoints,
    out: Annotated[str, Parameter(help="The ONNX file to write.")],
    trust_code: TrustCode = False,
    json: Json = False,
) -> None:
    """Write the whole ensemble as one ONNX file.

    Example: `rayens export --checkpoints runs/mnist-standard --out digits.onnx`
    """
    with working():
        result = rayens.export(checkpoints, out, trust_code=trust_code)
    show(result, _describe, json)


def _describe(result: "Export", console: Console) -> None:
    console.print(f"Wrote {result.out} ({result.bytes / 1e6:.1f} MB)")
    console.print(
        f"It takes uint8 images [N, {', '.join(map(str, result.shape))}] and gives "
        f"probabilities [N, {len(result.classes)}]."
    )
