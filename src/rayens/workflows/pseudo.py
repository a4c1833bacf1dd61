"""Pseudo-labelling: a finished ensemble trains further on its own confident labels."""

from collections.abc import Sequence
from dataclasses import replace
from hashlib import blake2b

import numpy as np

from rayens.checkpoint import Checkpoint
from rayens.data import Split
from rayens.ensemble import Ensemble
from rayens.errors import InputError
from rayens.run import Run
from rayens.storage import Location, PathLike
from rayens.training.job import Job
from rayens.training.plan import further_stage
from rayens.workflows.preparing import Task


def load_teachers(paths: Sequence[PathLike | Location], device: str, trust_code: bool) -> Ensemble:
    """A run's members are taken from before any refit, so that they can still be validated."""
    files = [
        file for path in paths for file in Run.at(path).validated_members() or [Location.of(path)]
    ]
    return Ensemble.load(files, device=device, trust_code=trust_code)


def pseudo_labelled(task: Task, teachers: Ensemble, unlabelled: Split) -> Task:
    """The task in which the teachers go on, with the images that they are sure of added."""
    recipe, schema = task.manifest.recipe, task.examples.schema
    starts = [member.checkpoint for member in teachers.members]
    if (teachers.schema.shape, teachers.schema.classes) != (schema.shape, schema.classes):
        raise InputError("--checkpoints were trained on images of another shape or other classes.")
    if recipe.folds not in (0, len(starts)):
        raise InputError(f"{recipe.folds} folds need as many members, not {len(starts)}.")

    probabilities = teachers.probabilities(unlabelled)
    sure = probabilities.max(axis=1) >= recipe.pseudo.confidence
    examples = task.examples.with_pseudo_labels(
        unlabelled.take(sure), probabilities[sure].argmax(1)
    )
    if not examples.pseudo_labelled:
        raise InputError(
            f"No new image in {unlabelled.origin} gets a label with confidence "
            f"{recipe.pseudo.confidence:g}. Try --set pseudo.confidence=0.8, or a longer recipe."
        )
    stage = further_stage(recipe, recipe.pseudo)
    recipe = recipe.model_copy(
        update={
            "members": len(starts),
            "network": tuple(start.header.architecture.network for start in starts),
            "epochs": stage.epochs,
            "stages": (stage,),
            "augment": recipe.augment.model_copy(update={"clean_epochs": 0}),
        }
    )

    jobs, digest = [], blake2b(digest_size=16)
    for member, start in enumerate(starts):
        fold = recipe.fold_of(member)
        if np.isin(examples.hashes[examples.folds == fold], start.trained_on).any():
            raise InputError(
                f"{teachers.members[member].location} was trained on this run's validation images. "
                "Use the --validation or --folds that it was trained with, or --validation 0."
            )
        header = start.header.model_copy(
            update={
                "member": member,
                "fingerprint": examples.fingerprint,
                "recipe": recipe.identity(),
                "history": (),
                "refitted": False,
                "pseudo_labelled": examples.pseudo_labelled,
            }
        )
        trained_on = np.union1d(start.trained_on, examples.trained_on(fold))
        content = Checkpoint(header, start.weights, trained_on).to_bytes()
        jobs.append(Job(f"member {member}", recipe, header, content))
        digest.update(start.to_bytes())
    digest.update(unlabelled.hashes.tobytes())
    manifest = task.manifest.model_copy(update={"recipe": recipe, "teachers": digest.hexdigest()})
    return replace(task, examples=examples, manifest=manifest, jobs=jobs)
