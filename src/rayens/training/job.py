"""A job: one member to train, described so that any process can do it."""

from dataclasses import dataclass

import numpy as np
import torch

from rayens.checkpoint import Architecture, Header
from rayens.data.splits import Examples
from rayens.models import check_architecture
from rayens.recipes import Recipe


@dataclass(frozen=True)
class Job:
    name: str  # unique among the jobs that run together
    recipe: Recipe  # fitted to the data
    header: Header
    start: bytes | None = None  # a checkpoint to go on from
    checks: tuple[float, ...] = ()  # shares of the training at which to validate as well


def new_headers(recipe: Recipe, examples: Examples) -> list[Header]:
    """One for each member. Raises InputError if a network does not fit the data."""
    folds = {recipe.fold_of(member) for member in range(recipe.members)}
    normalisations = {fold: _normalisation(recipe, examples, fold) for fold in folds}
    headers = [
        Header(
            member=member,
            architecture=Architecture(
                network=recipe.network_of(member),
                dropout=recipe.dropout,
                initialisation=recipe.initialisation,
                **normalisations[recipe.fold_of(member)],
            ),
            data=examples.schema,
            fingerprint=examples.fingerprint,
            recipe=recipe.identity(),
        )
        for member in range(recipe.members)
    ]
    for header in headers[: len(recipe.network)]:
        check_architecture(header.architecture, examples.schema)
    return headers


def _normalisation(recipe: Recipe, examples: Examples, fold: int) -> dict[str, tuple[float, ...]]:
    channels = examples.schema.shape[0]
    if recipe.normalisation == "unit":
        return {"mean": (0.0,) * channels, "deviation": (255.0,) * channels}
    rows = examples.rows(fold)
    counts = np.zeros((channels, 256))  # of each pixel value
    for start in range(0, len(rows), 2048):
        images = torch.from_numpy(examples.images[rows[start : start + 2048]])
        counts += [plane.flatten().bincount(minlength=256).numpy() for plane in images.unbind(1)]
    shares, values = counts / counts.sum(axis=1, keepdims=True), np.arange(256)
    mean = (shares * values).sum(axis=1)
    deviation = np.sqrt((shares * (values - mean[:, None]) ** 2).sum(axis=1))
    return {"mean": tuple(mean), "deviation": tuple(np.maximum(deviation, 1))}
