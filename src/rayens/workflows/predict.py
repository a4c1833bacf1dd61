"""Labelling new images with finished members."""

from itertools import count

from pydantic import BaseModel

from rayens.data import Layout, Source, render_probabilities, render_submission, submission_form
from rayens.ensemble import Ensemble
from rayens.ensemble.ensemble import Precision, Progress
from rayens.ensemble.member import Places
from rayens.storage import Location, PathLike
from rayens.workflows.outputs import check_outputs


class Prediction(BaseModel, frozen=True):
    """The lists are in the order of the images."""

    images: int
    files: list[str]  # those that were written
    ids: list[str]  # pictures' paths, the data's own ids, or numbers from 1
    labels: list[int] | list[str]
    confidences: list[float]


def predict(
    inputs: Source,
    checkpoints: Places,
    *,
    out: PathLike | None = None,
    sample_submission: PathLike | None = None,
    probabilities: PathLike | None = None,
    sheet: PathLike | None = None,
    layout: Layout | None = None,
    device: str = "auto",
    precision: Precision = "auto",
    tta: bool = False,
    trust_code: bool = False,
    default_out: bool = False,
    progress: Progress | None = None,
) -> Prediction:
    """Predict a label for each image.

    Args:
        inputs: A path or a list of paths, an array, a tensor or a data frame.
        checkpoints: A run folder or a member's file, or a list of them.
        out: Where to write the labels: `file,label,confidence` for picture files, and the
            competition's form for any other data.
        sample_submission: The form to follow, unless it lies beside the test file.
        probabilities: Where to write each image's id and one column a class.
        sheet: Where to draw each input, what the networks saw, and the prediction.
        layout: What cannot be told from the data itself.
        device, precision, tta, trust_code: As for `Ensemble.load`.
        default_out: If a competition's form is due and no table was asked for, write it to
            submission.csv, or to the first of submission-2.csv, … that does not exist.
        progress: Called now and then with the images done, and the images in all.
    """
    ensemble = Ensemble.load(
        checkpoints, device=device, trust_code=trust_code, precision=precision, tta=tta
    )
    sources = inputs if isinstance(inputs, list | tuple) else [inputs]
    check_outputs(
        {"--out": out, "--probabilities": probabilities, "--sheet": sheet},
        [*sources, sample_submission, *(member.location for member in ensemble.members)],
    )
    split, classes = ensemble.read(inputs, layout), ensemble.schema.classes
    form = submission_form(split, classes, sample_submission)
    if default_out and not (out or probabilities) and form.kind != "pictures":
        out = _unused_name()
        check_outputs({"--out": out}, [])

    found = ensemble.probabilities(split, progress=progress)
    if out:
        Location.of(out).write(render_submission(form, classes, found))
    if probabilities:
        table = render_probabilities(form.ids, classes, found, form.id_column)
        Location.of(probabilities).write(table)
    if sheet:
        from rayens.report.sheet import prediction_sheet

        Location.of(sheet).write(prediction_sheet(split, classes, found))
    return Prediction(
        images=len(split),
        files=[str(Location.of(file)) for file in (out, probabilities, sheet) if file],
        ids=list(form.ids),
        labels=ensemble.classes[found.argmax(axis=1)].tolist(),
        confidences=found.max(axis=1).tolist(),
    )


def _unused_name() -> str:
    names = (f"submission-{number}.csv" if number > 1 else "submission.csv" for number in count(1))
    return next(name for name in names if not Location.of(name).is_file())
