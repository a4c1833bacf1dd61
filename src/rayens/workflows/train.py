"""Train an ensemble into a run folder, and score it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from time import perf_counter
from typing import Any, Unpack

import numpy as np
from pydantic import BaseModel

from rayens.compute import Compute, ComputeOptions
from rayens.data import (
    Dataset,
    Labels,
    Layout,
    Source,
    Split,
    SubmissionForm,
    read_dataset,
    read_split,
    submission_form,
)
from rayens.ensemble import Evaluation
from rayens.errors import InputError
from rayens.recipes import Recipe, RecipeSource, load_recipe, recipe_name
from rayens.run import Run
from rayens.storage import PathLike
from rayens.training.events import Notice, Watcher
from rayens.workflows.finish import finish_run
from rayens.workflows.members import train_members
from rayens.workflows.preparing import Task, driver_device, output_folder, prepare
from rayens.workflows.pseudo import load_teachers, pseudo_labelled
from rayens.workflows.tune import run_search


class TrainResult(BaseModel):
    """Also the run's `metrics.json`."""

    run: str
    seconds: float  # of the command that finished the run
    images_seen: int  # by all members together
    shard_wait: float | None  # the share of the members' time that went to getting shards
    validation: Evaluation | None
    test: Evaluation | None
    files: list[str]  # the results in the run folder


def train(
    data: Source,
    *,
    labels: Labels | None = None,
    test: Source | None = None,
    test_labels: Labels | None = None,
    sample_submission: PathLike | None = None,
    layout: Layout = Layout(),
    recipe: RecipeSource | None = None,
    members: int | None = None,
    epochs: int | None = None,
    seed: int | None = None,
    validation: float | None = None,
    folds: int | None = None,
    refit: bool | None = None,
    settings: Mapping[str, Any] | None = None,
    tune: int | None = None,
    pseudo_label: Source | None = None,
    checkpoints: Sequence[PathLike] = (),
    trust_code: bool = False,
    out: PathLike | None = None,
    watch: Watcher = lambda event: None,
    **compute_options: Unpack[ComputeOptions],
) -> TrainResult:
    """Train an ensemble, or resume or extend the one in `out`, and score it.

    The arguments are the options of `rayens train`. `data` and `test` may also be arrays, tensors
    or data frames; `settings` changes the recipe by dotted name, as `--set` does; and `watch` is
    called with each event of the training.
    """
    started, compute = perf_counter(), Compute(**compute_options)
    device = driver_device(compute)
    if folds and (members is not None or validation is not None):
        raise InputError("--folds takes the place of --members and --validation. Drop those.")
    if checkpoints and pseudo_label is None:
        raise InputError("--checkpoints names the ensemble for --pseudo-label, which is missing.")
    teachers = load_teachers(checkpoints, device, trust_code) if checkpoints else None
    if teachers and recipe is None:
        recipe = Recipe.model_validate(teachers.members[0].checkpoint.header.recipe)
    flags = {"members": members, "epochs": epochs, "seed": seed, "validation": validation}
    flags |= {"folds": folds, "refit": refit}
    chosen = load_recipe(load_recipe(recipe or "standard", settings), flags)

    dataset = read_dataset(data, labels=labels, test=test, test_labels=test_labels, layout=layout)
    if sample_submission and not dataset.test:
        raise InputError("--sample-submission needs test images. Add --test.")
    form = dataset.test and submission_form(dataset.test, dataset.schema.classes, sample_submission)
    name = f"{dataset.name}-{recipe_name(recipe or 'standard')}"
    name += "" if tune is None else "-tuned"
    run, task = Run(output_folder(out, name)), prepare(dataset, chosen)
    if tune is not None:
        task = prepare(dataset, _tuned(run, dataset, chosen, tune, compute, watch), task.examples)

    if pseudo_label is not None:
        unlabelled = replace(read_split(pseudo_label, dataset.schema, layout=layout), labels=None)
        first = Run(run.folder / "before-pseudo-labels") if out else run
        run = Run(output_folder(out, f"{name}-pseudo"))
        if not teachers:
            _refuse_plain_run(run)
            _complete(first, task, dataset.test, form or None, compute, watch, started)
            teachers = load_teachers([first.folder], device, trust_code=True)
        task = pseudo_labelled(task, teachers, unlabelled)
        count = task.examples.pseudo_labelled
        watch(Notice(f"Going on with pseudo-labels for {count:,} of {len(unlabelled):,} images."))
    return _complete(run, task, dataset.test, form or None, compute, watch, started)


def _tuned(
    run: Run, dataset: Dataset, recipe: Recipe, trials: int, compute: Compute, watch: Watcher
) -> Recipe:
    """The winner of a search, which is kept in the run's folder."""
    folder = run.folder / "search"
    if run.exists() and not folder.names():
        raise InputError(f"{run.folder} holds a run without --tune. Choose another --out.")
    search = run_search(dataset, recipe, folder, replace(compute, engine="ray"), watch, trials)
    watch(Notice(search.verdict()))
    return load_recipe(recipe, search.changes)


def _complete(
    run: Run,
    task: Task,
    test: Split | None,
    form: SubmissionForm | None,
    compute: Compute,
    watch: Watcher,
    started: float,
) -> TrainResult:
    """Bring a run to its end, from wherever it stands."""
    metrics = run.folder / "metrics.json"
    with run.claim(task.manifest):
        news = _store_splits(run, task.examples.validation(), test, form)
        finished = run.members()
        if len(finished) > len(task.jobs):
            watch(Notice(f"The run has {len(finished)} members already, and all are scored."))
        if news or any(job.header.member not in finished for job in task.jobs):
            metrics.delete()
        if metrics.is_file():
            result = TrainResult.model_validate_json(metrics.read())
            if result.run == str(run.folder) and set(result.files) <= set(run.folder.names()):
                watch(Notice("The run is finished already."))
                return result

        train_members([(run, job) for job in task.jobs], task.examples, compute, watch)
        headers = run.headers()
        run.write_history(headers)
        threads = str(compute.threads or "an equal share of the cores")
        facts = {"Engine": compute.engine, "Threads a member": threads}
        validation, test_score = finish_run(run, driver_device(compute), _sample(task), facts=facts)
        effort = run.effort()
        result = TrainResult(
            run=str(run.folder),
            seconds=perf_counter() - started,
            images_seen=sum(epoch.images for header in headers for epoch in header.history),
            shard_wait=effort.waited / effort.seconds if effort.seconds else None,
            validation=validation,
            test=test_score,
            files=run.results(),
        )
        metrics.write(result.model_dump_json(indent=2).encode())
        return result


def _store_splits(
    run: Run, validation: Split | None, test: Split | None, form: SubmissionForm | None
) -> bool:
    """Give the run its own copy of what it is scored on. True if that has changed."""
    if validation and not run.split("validation"):
        run.write_split("validation", validation)
    if not (test and form):
        return False
    if stored := run.split("test"):
        if np.array_equal(stored.images, test.images):
            same_labels = test.labels is None or np.array_equal(stored.labels, test.labels)  # type: ignore[arg-type]
            if same_labels and run.submission_form() == form:
                return False
        elif "submission.csv" in run.results():
            raise InputError(
                f"{run.folder} holds a submission for other test images. For these, use "
                f"`rayens predict` or `rayens evaluate` with --checkpoints {run.folder}."
            )
    run.write_submission_form(form)
    run.write_split("test", test)
    return True


def _sample(task: Task) -> Split:
    """A few training images, for the report's pictures of the augmentation."""
    rows = task.examples.rows(0)
    return task.examples.split(rows[:: max(1, len(rows) // 64)], "the training split")


def _refuse_plain_run(run: Run) -> None:
    if run.exists() and run.manifest().teachers is None:
        raise InputError(
            f"{run.folder} holds a run without pseudo-labels. To train it further, give "
            f"--checkpoints {run.folder} and a new --out."
        )
