"""The end of a run: its scores, its submission and its report, from one pass over each split."""

from rayens.data import Split, render_probabilities, render_submission, submission_form
from rayens.ensemble import Ensemble, Evaluation
from rayens.ensemble.scoring import score
from rayens.ensemble.votes import Votes
from rayens.run import Run


def validation_score(run: Run, device: str = "auto") -> Evaluation | None:
    """The score on the run's held-out images, if it has any. The test split is not read."""
    votes = _validation_votes(run, device)
    return score(votes) if votes else None


def finish_run(
    run: Run, device: str = "auto", training: Split | None = None, report: bool = True
) -> tuple[Evaluation | None, Evaluation | None]:
    """Write the run's results, and return its validation and test scores."""
    held_out = _validation_votes(run, device)
    ensemble = Ensemble.load(run.members().values(), device=device, trust_code=True)
    classes = ensemble.schema.classes
    if held_out and run.manifest().recipe.folds:
        table = render_probabilities(held_out.split.ids, classes, held_out.probabilities, "row")
        run.write("out-of-fold.csv", table)
    test = None
    if split := run.split("test"):
        votes = Votes.of(ensemble, split)
        form = run.submission_form() or submission_form(split, classes)
        run.write("submission.csv", render_submission(form, classes, votes.probabilities))
        test = None if split.labels is None else score(votes)
    return score(held_out) if held_out else None, test


def _validation_votes(run: Run, device: str) -> Votes | None:
    if not (split := run.split("validation")):
        return None
    return Votes.held_out(Ensemble.load(run.validated_members(), device=device, trust_code=True), split)
