"""`rayens evaluate`, and the table of scores that `rayens train` also ends with."""

from json import dumps
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter
from rich.console import Console

import rayens
from rayens.cli.inference import Precision, SampleSubmission, Tta, progress_bar
from rayens.cli.options import Checkpoints, Device, Json, Labels, Reading, TrustCode
from rayens.cli.output import console, show, table, working
from rayens.schema import Layout

if TYPE_CHECKING:
    from rayens.ensemble import Evaluation

_MOST_CLASSES = 12
_NO_SCORE = dict.fromkeys(["images", "errors", "accuracy", "nll", "members"])


def evaluate(
    data: Annotated[
        str | None, Parameter(help="Labelled images. By default, the run's own held-out ones.")
    ] = None,
    *,
    checkpoints: Checkpoints,
    labels: Labels = None,
    submission: Annotated[
        str | None, Parameter(help="Write the predictions to this CSV file, as a submission.")
    ] = None,
    sample_submission: SampleSubmission = None,
    report: Annotated[str | None, Parameter(help="Write a report to this HTML file.")] = None,
    tta: Tta = False,
    precision: Precision = "auto",
    device: Device = "auto",
    trust_code: TrustCode = False,
    json: Json = False,
    layout: Reading = Layout(),
) -> None:
    """Score each member, and the mean of their probabilities.

    Example: `rayens evaluate --checkpoints runs/mnist-standard --report report.html`
    """
    with working(), progress_bar() as progress:
        result = rayens.evaluate(
            checkpoints,
            data,
            labels=labels,
            submission=submission,
            sample_submission=sample_submission,
            report=report,
            layout=layout,
            device=device,
            precision=precision,
            tta=tta,
            trust_code=trust_code,
            progress=progress,
        )
    if result:
        show(result, _describe, json)
    else:
        console(stderr=json).print("The images have no labels, so there is no score.")
        if json:
            print(dumps(_NO_SCORE, indent=2))
    for file in filter(None, (submission, report)):
        console(stderr=json).print(f"Wrote {file}")


def describe_scores(scores: "dict[str, Evaluation]", console: Console) -> None:
    """One table of the members and the ensemble, with columns for each split; then the notes."""
    if not scores:
        return
    members = next(reversed(scores.values())).members
    columns = ["", "parameters"]
    rows = [[each.name, f"{each.parameters:,}"] for each in members]
    rows.append(["ensemble", f"{sum(each.parameters for each in members):,}"])
    for name, found in scores.items():
        columns += [name, "errors"]
        cells = [(each.accuracy, each.errors) for each in found.members]
        for row, (accuracy, errors) in zip(
            rows, [*cells, (found.accuracy, found.errors)], strict=True
        ):
            row += [_percent(accuracy), f"{errors:,}"]
    shown = table(columns, rows)
    shown.rows[-1].style = "bold"
    console.print(shown)
    for note in dict.fromkeys(note for found in scores.values() for note in found.notes):
        about = [name for name, found in scores.items() if note in found.notes]
        console.print(note if len(about) == len(scores) else f"{about[0].capitalize()}: {note}")


def _describe(found: "Evaluation", console: Console) -> None:
    low, high = found.interval
    console.print(
        f"{found.accuracy:.2%} right on {found.data}, with {found.errors:,} of {found.images:,} "
        f"wrong (95% interval {low:.2%} to {high:.2%})",
        style="bold",
    )
    describe_scores({"accuracy": found}, console)
    console.print(
        f"NLL {found.nll:.4f}, Brier score {found.brier:.4f}, "
        f"calibration error {found.calibration_error:.2%}"
    )
    if found.disagreement is not None:
        console.print(f"Two members disagree on {found.disagreement:.2%} of the images")
    if found.sizes[1:]:
        sizes = ", ".join(f"{each.members}: {each.accuracy:.2%}" for each in found.sizes)
        console.print(f"Mean accuracy by number of members: {sizes}")
    classes = found.classes
    if many := len(classes) > _MOST_CLASSES:
        classes = sorted(classes, key=lambda each: -each.errors)[:_MOST_CLASSES]
    rows = (
        [c.label, f"{c.images:,}", f"{c.errors:,}", _percent(c.recall), _percent(c.precision)]
        for c in classes
    )
    title = "classes with most errors" if many else "class"
    console.print(table([title, "images", "errors", "recall", "precision"], rows))


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.2%}"
