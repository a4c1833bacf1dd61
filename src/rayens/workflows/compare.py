"""Train several recipes on one split, over several seeds, and compare them on validation."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

from pydantic import BaseModel

from rayens.compute import Compute, ComputeOptions
from rayens.data import Labels, Layout, Source, read_dataset
from rayens.data.splits import split_examples
from rayens.errors import InputError
from rayens.recipes import RecipeSource, load_recipe, recipe_name
from rayens.run import Run, claim_all
from rayens.storage import PathLike
from rayens.training.events import Watcher
from rayens.workflows.finish import validation_score
from rayens.workflows.members import train_members
from rayens.workflows.preparing import driver_device, output_folder, prepare


class RecipeScore(BaseModel):
    recipe: str
    parameters: int  # of all its members
    accuracy: float  # on validation: the mean over seeds
    spread: float | None  # the standard deviation over seeds
    accuracies: list[float]
    seconds: float  # of CPU time, to train one seed


class CompareResult(BaseModel):
    out: str
    images: int  # in the validation split
    recipes: list[RecipeScore]


def compare(
    data: Source,
    recipes: Sequence[RecipeSource],
    *,
    labels: Labels | None = None,
    layout: Layout = Layout(),
    seeds: int = 3,
    members: int = 1,
    epochs: int | None = None,
    validation: float | None = None,
    settings: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
    watch: Watcher = lambda event: None,
    **compute_options: Unpack[ComputeOptions],
) -> CompareResult:
    """The arguments are the options of `rayens compare`. No test image is read."""
    compute = Compute(**compute_options)
    device = driver_device(compute)
    if not recipes or not 1 <= seeds <= 100:
        raise InputError("A comparison needs a recipe or more, and from 1 to 100 --seeds.")
    shared = {"members": members, "epochs": epochs, "folds": 0, "refit": False}
    shared |= {"validation": "auto" if validation is None else validation}  # type: ignore[dict-item]
    chosen = {
        name: load_recipe(load_recipe(source, settings), shared)
        for name, source in zip(_distinct_names(recipes), recipes, strict=True)
    }
    dataset = read_dataset(data, labels=labels, layout=layout, with_test=False)
    examples = split_examples(dataset, next(iter(chosen.values())))
    if not (held_out := examples.validation()):
        raise InputError("A comparison needs validation images. Raise --validation.")

    folder = output_folder(out, f"{dataset.name}-compare")
    runs = {name: [Run(folder / name / f"seed-{seed}") for seed in range(seeds)] for name in chosen}
    manifests, jobs = {}, []
    for name, recipe in chosen.items():
        for seed, run in enumerate(runs[name]):
            task = prepare(dataset, load_recipe(recipe, {"seed": seed}), examples)
            manifests[run] = task.manifest
            for job in task.jobs:
                label = f"{name}, seed {seed}" + (f", {job.name}" if members > 1 else "")
                jobs.append((run, replace(job, name=label)))

    with claim_all(manifests):
        for run in manifests:
            run.write_split("validation", held_out)
        train_members(jobs, examples, compute, watch)
        scores = [_summary(name, runs[name], device) for name in chosen]
    return CompareResult(out=str(folder), images=len(held_out), recipes=scores)


def _distinct_names(recipes: Sequence[RecipeSource]) -> list[str]:
    names = [recipe_name(recipe) for recipe in recipes]
    return [
        f"{name}-{names[:place].count(name) + 1}" if name in names[:place] else name
        for place, name in enumerate(names)
    ]


def _summary(name: str, runs: list[Run], device: str) -> RecipeScore:
    scores = [score for run in runs if (score := validation_score(run, device))]
    accuracies = [score.accuracy for score in scores]
    return RecipeScore(
        recipe=name,
        parameters=sum(member.parameters for member in scores[0].members),
        accuracy=statistics.mean(accuracies),
        spread=statistics.stdev(accuracies) if accuracies[1:] else None,
        accuracies=accuracies,
        seconds=statistics.mean(run.effort().cpu_seconds for run in runs),
    )
