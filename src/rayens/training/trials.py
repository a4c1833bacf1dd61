"""A trial: one member under a changed recipe, scored on the validation split as it trains."""

from collections.abc import Iterator
from dataclasses import replace

from rayens.data.splits import Examples
from rayens.errors import InputError
from rayens.recipes import Recipe, fit_recipe, load_recipe
from rayens.training.events import RUNGS, Failed, Progress, Trial, Validated
from rayens.training.job import Job, new_headers
from rayens.training.local import InProcess


def run_trial(
    trial: Trial, recipe: Recipe, examples: Examples, engine: InProcess
) -> Iterator[Trial]:
    """The trial as it stands at each rung. An error ends it, as failed."""
    try:
        changed = load_recipe(recipe, trial.changes | {"members": trial.member + 1})
        fitted = fit_recipe(changed, len(examples), examples.schema.shape)
        job = Job(f"trial {trial.number}", fitted, new_headers(fitted, examples)[trial.member])
    except InputError as error:
        yield trial.model_copy(update={"status": "failed", "error": str(error)})
        return

    # The untouched recipe and the confirmations are never stopped, so only their end is scored.
    rungs = RUNGS if trial.number and not trial.member else RUNGS[-1:]
    spent = 0.0
    for event in engine.train(replace(job, checks=tuple(rung / RUNGS[-1] for rung in rungs))):
        match event:
            case Progress():
                spent += event.cpu_seconds
            case Failed():
                failure = {"status": "failed", "error": event.reason, "cpu_seconds": spent}
                yield trial.model_copy(update=failure)
            case Validated():
                scores = {
                    "status": "finished" if event.share == 1 else "running",
                    "rung": round(event.share * RUNGS[-1]),
                    "loss": event.loss,
                    "accuracy": event.accuracy,
                    "likelihoods": event.likelihoods if event.share == 1 else [],
                    "cpu_seconds": spent,
                }
                yield trial.model_copy(update=scores)
                if event.share == 1:
                    return
