"""A member's whole training, laid out in advance: its epochs, shards, batches and rates."""

import math
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from rayens.augment import ShardSpec
from rayens.data.splits import Examples
from rayens.recipes import Further, Optimizer, Recipe, Stage

_SHARD_IMAGES = 4096


@dataclass(frozen=True)
class Lesson:
    """One shard, and the steps to take on it."""

    shard: ShardSpec
    batches: list[int]  # their sizes
    rates: list[float]


@dataclass(frozen=True)
class Epoch:
    number: int  # from 1
    images: int
    lessons: list[Lesson]
    held_out: int | None  # the fold to validate on; the closing stage has none


def plan_epochs(recipe: Recipe, member: int, examples: Examples) -> list[Epoch]:
    copies, batch_size = int(recipe.copies), int(recipe.batch_size)
    per_shard = max(1, _SHARD_IMAGES // batch_size)
    stages: list[tuple[Stage, int | None]] = [
        (s, recipe.fold_of(member)) for s in stages_of(recipe)
    ]
    if recipe.refit:
        stages.append((further_stage(recipe, recipe.closing), None))

    epochs: list[Epoch] = []
    for stage, held_out in stages:
        images = len(examples.rows(held_out)) * copies
        # The last batch takes the remainder: a tiny one would upset batch norm.
        edges = np.array([*range(0, max(images - batch_size, 0) + 1, batch_size), images])
        steps = len(edges) - 1
        for rates in _rates(recipe.optimizer, stage, steps):
            number, lessons = len(epochs) + 1, []
            for first in range(0, steps, per_shard):
                span = edges[first : first + per_shard + 1]
                strength = _strength(recipe, number, first / steps)
                shard = ShardSpec(
                    recipe.augment, recipe.seed, member, number, held_out, copies,
                    int(span[0]), int(span[-1]), strength,
                )  # fmt: skip
                shard_rates = rates[first : first + per_shard].tolist()
                lessons.append(Lesson(shard, np.diff(span).tolist(), shard_rates))
            epochs.append(Epoch(number, images, lessons, held_out))
    return epochs


def stages_of(recipe: Recipe) -> list[Stage]:
    """The stages before the closing one, stretched to the recipe's epochs."""
    total = int(recipe.epochs)
    stages = recipe.stages or (Stage(epochs=total, rate=recipe.optimizer.rate),)
    ends = list(accumulate((stage.epochs for stage in stages), initial=0))
    spans = pairwise(math.ceil(end * total / ends[-1]) for end in ends)
    return [
        Stage(epochs=end - start, rate=stage.rate)
        for stage, (start, end) in zip(stages, spans, strict=True)
        if end > start
    ]


def further_stage(recipe: Recipe, further: Further) -> Stage:
    epochs = math.ceil(round(int(recipe.epochs) * further.length, 6))
    return Stage(epochs=epochs, rate=stages_of(recipe)[-1].rate * further.rate_factor)


def _rates(optimizer: Optimizer, stage: Stage, steps: int) -> np.ndarray:
    """[epochs, steps]"""
    done = (np.arange(stage.epochs * steps).reshape(-1, steps) + 0.5) / (stage.epochs * steps)
    if optimizer.schedule == "constant":
        return np.full_like(done, stage.rate)
    return np.interp(done, [0, optimizer.warmup, 1], [0, stage.rate, 0])


def _strength(recipe: Recipe, epoch: int, share_of_epoch: float) -> float:
    if epoch <= recipe.augment.clean_epochs:
        return 0
    done = (epoch - 1 + share_of_epoch) / int(recipe.epochs)
    return 0.5 if recipe.augment.taper and done >= 1 - recipe.augment.taper else 1
