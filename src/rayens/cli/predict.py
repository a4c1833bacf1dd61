"""`rayens predict`"""

from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter
from rich.console import Console

import rayens
from rayens.cli.inference import Precision, SampleSubmission, Tta, progress_bar
from rayens.cli.options import Checkpoints, Device, Json, Reading, TrustCode
from rayens.cli.output import show, table, working
from rayens.errors import InputError
from rayens.schema import Layout

if TYPE_CHECKING:
    from rayens.workflows.predict import Prediction

_MOST_ROWS = 20  # of a result that is also in a file


def predict(
    *inputs: Annotated[str, Parameter(help="Pictures, folders, tables, arrays or a set's name.")],
    checkpoints: Checkpoints,
    out: Annotated[
        str | None,
        Parameter(
            help="The CSV file to write. Without it, pictures' labels are printed, and other "
            "data's go to a new submission.csv."
        ),
    ] = None,
    sample_submission: SampleSubmission = None,
    probabilities: Annotated[
        str | None, Parameter(help="Write each class's probability to this CSV file.")
    ] = None,
    sheet: Annotated[
        str | None,
        Parameter(help="Draw each input, what the networks saw and the prediction in this PNG."),
    ] = None,
    tta: Tta = False,
    precision: Precision = "auto",
    device: Device = "auto",
    trust_code: TrustCode = False,
    json: Json = False,
    layout: Reading = Layout(),
) -> None:
    """Label new images, or write a competition's submission.

    Example: `rayens predict test.csv --checkpoints runs/mnist-standard --out submission.csv`
    """
    if not inputs:
        raise InputError("There is nothing to predict. Give the images before --checkpoints.")
    with working(), progress_bar() as progress:
        result = rayens.predict(
            list(inputs),
            checkpoints,
            out=out,
            sample_submission=sample_submission,
            probabilities=probabilities,
            sheet=sheet,
            layout=layout,
            device=device,
            precision=precision,
            tta=tta,
            trust_code=trust_code,
            default_out=True,
            progress=progress,
        )
    show(result, _describe, json)


def _describe(result: "Prediction", console: Console) -> None:
    if result.images <= _MOST_ROWS or not result.files:
        rows = zip(result.ids, result.labels, result.confidences, strict=True)
        cells = ([name, str(label), f"{confidence:.1%}"] for name, label, confidence in rows)
        console.print(table(["image", "label", "confidence"], cells))
    else:
        console.print(f"Labelled {result.images:,} images.")
    for file in result.files:
        console.print(f"Wrote {file}")
