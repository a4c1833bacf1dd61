"""The end of a run: its scores, its submission and its report, from one pass over each split."""

from collections.abc import Mapping

from rayens.data import Split, render_probabilities, render_submission, submission_form
from rayens.ensemble import Ensemble, Evaluation
from rayens.ensemble.scoring import score
from rayens.ensemble.stored import validation_votes
from rayens.ensemble.votes import all_votes
from rayens.run import Run


def validation_score(run: Run, device: str = "auto") -> Evaluation | None:
    """The score on the run's held-out images, if it has any. The test split is not read."""
    ensemble = Ensemble.load(run.validated_members(), device=device, trust_code=True)
    votes = validation_votes(ensemble, trust_code=True)
    return score(votes) if votes else None


def finish_run(
    run: Run,
    device: str = "auto",
    training: Split | None = None,
    report: bool = True,
    facts: Mapping[str, str] | None = None,
) -> tuple[Evaluation | None, Evaluation | None]:
    """Write the run's results, and return its validation and test scores.

    The report distorts a few of the `training` images, and lists `facts`, such as the engine and
    the threads, among what it takes to repeat the run.
    """
    ensemble = Ensemble.load(run.folder, device=device, trust_code=True)
    classes, votes = ensemble.schema.classes, {}
    if held_out := validation_votes(ensemble, trust_code=True):
        votes["validation"] = held_out
        if run.manifest().recipe.folds:
            table = render_probabilities(held_out.split.ids, classes, held_out.probabilities, "row")
            run.write("out-of-fold.csv", table)
    if split := run.split("test"):
        votes["test"] = all_votes(ensemble, split)
        form = run.submission_form() or submission_form(split, classes)
        run.write("submission.csv", render_submission(form, classes, votes["test"].probabilities))
    scores = {name: score(each) for name, each in votes.items() if each.split.labels is not None}
    if report:
        from rayens.report.page import render_report

        run.write("report.html", render_report(ensemble, votes, scores, training, facts))
    return scores.get("validation"), scores.get("test")
