"""Scoring finished members, on the user's data or on their run's own."""

from rayens.data import (
    Labels,
    Layout,
    Source,
    Split,
    SubmissionForm,
    render_submission,
    submission_form,
    targets,
)
from rayens.ensemble import Ensemble, Evaluation
from rayens.ensemble.ensemble import Precision, Progress
from rayens.ensemble.member import Places
from rayens.ensemble.scoring import score
from rayens.ensemble.stored import runs_of, stored_split, validation_votes
from rayens.ensemble.votes import all_votes
from rayens.errors import InputError
from rayens.storage import Location, PathLike
from rayens.workflows.outputs import check_outputs


def evaluate(
    checkpoints: Places,
    data: Source | None = None,
    *,
    labels: Labels | None = None,
    submission: PathLike | None = None,
    sample_submission: PathLike | None = None,
    report: PathLike | None = None,
    layout: Layout | None = None,
    device: str = "auto",
    precision: Precision = "auto",
    tta: bool = False,
    trust_code: bool = False,
    progress: Progress | None = None,
) -> Evaluation | None:
    """Score each member, and the mean of their probabilities.

    Args:
        checkpoints: A run folder or a member's file, or a list of them.
        data: A path, a name, an array, a tensor or a data frame. By default the run's own test
            split, or its validation split where the test split has no labels.
        labels: A file or an array of labels, if the images come without.
        submission: Where to write the predictions for the test images, in a competition's form.
        sample_submission: The form to follow, unless it lies beside the test file.
        report: Where to write the report, one HTML page.
        layout: What cannot be told from the data itself.
        device, precision, tta, trust_code: As for `Ensemble.load`.
        progress: Called now and then with the images done, and the images in all.

    Returns:
        None only where there are no labels to score on, but a submission or a report to write.
    """
    ensemble = Ensemble.load(
        checkpoints, device=device, trust_code=trust_code, precision=precision, tta=tta
    )
    inputs = [data, labels, sample_submission, *(member.location for member in ensemble.members)]
    check_outputs({"--submission": submission, "--report": report}, inputs)
    test = _test_split(ensemble, data, labels, layout)
    form = _form(ensemble, test, data is None, sample_submission) if submission else None
    labelled = test is not None and test.labels is not None

    votes = {}
    # A run's report shows both its splits; several runs need not share their validation split.
    validate = data is None and (not labelled or (report and len(runs_of(ensemble)) == 1))
    if validate and (held_out := validation_votes(ensemble, trust_code, progress)):
        votes["validation"] = held_out
    if test and (labelled or submission or report):
        votes["test"] = all_votes(ensemble, test, progress)
    if not votes:
        lacking = f"{test.origin} has no labels" if test else "The run has no held-out images"
        raise InputError(
            f"{lacking}, so there is nothing to score. Give labelled images with --data or "
            "--labels, or use `rayens predict`."
        )
    scores = {name: score(each) for name, each in votes.items() if each.split.labels is not None}

    if submission and form:
        classes, probabilities = ensemble.schema.classes, votes["test"].probabilities
        Location.of(submission).write(render_submission(form, classes, probabilities))
    if report:
        from rayens.report.page import render_report

        Location.of(report).write(render_report(ensemble, votes, scores))
    return scores.get("test") or scores.get("validation")


def _test_split(
    ensemble: Ensemble, data: Source | None, labels: Labels | None, layout: Layout | None
) -> Split | None:
    if data is None:
        data = stored_split(ensemble, "test")
        if labels is None:
            return data
        if data is None:
            raise InputError("The run has no test split for --labels to go with. Add --data.")
    split = ensemble.read(data, layout, labels)
    classes = ensemble.schema.classes
    if split.labels is not None and len(unknown := split.labels[targets(split, classes) < 0]):
        raise InputError(
            f"{split.origin} has labels that the checkpoints do not know, such as "
            f"{str(unknown[0])!r}, on {len(unknown):,} of its {len(split):,} images. They know "
            f"{len(classes):,} classes, {classes[0]!r} to {classes[-1]!r}. Check the labels, or "
            "leave those images out."
        )
    return split


def _form(
    ensemble: Ensemble, test: Split | None, stored: bool, sample: PathLike | None
) -> SubmissionForm:
    if test is None:
        raise InputError("The run has no test split to write a submission for. Add --data.")
    own = runs_of(ensemble)[0].submission_form() if stored and sample is None else None
    return own or submission_form(test, ensemble.schema.classes, sample)
