"""The steps from a data set and a recipe to jobs and a folder, for every command that trains."""

import os
from dataclasses import dataclass
from pathlib import Path

from rayens.compute import Compute
from rayens.data import Dataset
from rayens.data.splits import Examples, split_examples
from rayens.hardware import choose_device
from rayens.recipes import Recipe, fit_recipe
from rayens.run import Manifest
from rayens.storage import Location, PathLike
from rayens.training.job import Job, new_headers


@dataclass(frozen=True)
class Task:
    """An ensemble to train."""

    examples: Examples
    manifest: Manifest
    jobs: list[Job]


def prepare(dataset: Dataset, recipe: Recipe, examples: Examples | None = None) -> Task:
    """Split the data, unless `examples` is that split already, and fit the recipe to it."""
    examples = examples or split_examples(dataset, recipe)
    recipe = fit_recipe(recipe, len(examples), examples.schema.shape)
    manifest = Manifest(
        data=dataset.name, images=len(examples), fingerprint=examples.fingerprint, recipe=recipe
    )
    jobs = [Job(f"member {each.member}", recipe, each) for each in new_headers(recipe, examples)]
    return Task(examples, manifest, jobs)


def driver_device(compute: Compute) -> str:
    """Where the driver scores. With Ray, the GPUs are the workers'."""
    return choose_device(compute.device).type if compute.engine == "local" else "cpu"


def output_folder(out: PathLike | None, name: str) -> Location:
    """`--out`, or `runs/NAME` here or under $RAYENS_HOME, which a Ray job sets."""
    home = Path(os.environ.get("RAYENS_HOME", ".")).expanduser()
    if out is None:
        return Location.of(home / "runs" / name)
    in_temporary_copy = "working_dir_files" in Path.cwd().parts  # as `--working-dir` makes
    if in_temporary_copy and "://" not in str(out):
        return Location.of(home / Path(out).expanduser())
    return Location.of(out)
