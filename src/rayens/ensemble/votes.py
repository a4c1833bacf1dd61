"""One pass of an ensemble over a split, from which every score and picture follows."""

from dataclasses import dataclass
from itertools import combinations
from math import comb
from typing import Self

import numpy as np

from rayens.data import Split
from rayens.ensemble.ensemble import Ensemble, Progress
from rayens.ensemble.member import Probabilities
from rayens.ensemble.metrics import Flags, Integers

_MOST_SIZES = 16
_MOST_SUBSETS = 20  # of each size


@dataclass(frozen=True, eq=False)
class Votes:
    ensemble: Ensemble
    split: Split
    probabilities: Probabilities  # [N, classes]: the mean of the counted members'
    choices: Integers  # [members, N]: each member's likeliest class
    counted: Flags  # [members, N]
    trained_on: Flags  # [members, N]
    subsets: Flags  # [S, members]: smaller ensembles; none unless every vote is counted
    split_rows: Flags  # [N]: the images on which the members differ
    subset_choices: Integers  # [S, those images]

    @classmethod
    def of(cls, ensemble: Ensemble, split: Split, progress: Progress | None = None) -> Self:
        """Every member's vote on every image."""
        seen = _trained_on(ensemble, split)
        return cls._collect(ensemble, split, np.ones_like(seen), seen, progress)

    @classmethod
    def held_out(
        cls, ensemble: Ensemble, split: Split, progress: Progress | None = None
    ) -> Self | None:
        """For each image, the votes of the members that did not train on it, if there are any."""
        seen = _trained_on(ensemble, split)
        rows = ~seen.all(axis=0)
        if not rows.any():
            return None
        return cls._collect(ensemble, split.take(rows), ~seen[:, rows], seen[:, rows], progress)

    @classmethod
    def _collect(
        cls, ensemble: Ensemble, split: Split, counted: Flags, seen: Flags, progress: Progress | None
    ) -> Self:
        subsets = _subsets(len(counted))
        subsets = subsets if counted.all() else subsets[:0]
        probabilities = np.empty((len(split), len(ensemble.schema.classes)), np.float32)
        choices, differ = np.empty(counted.shape, np.int64), np.empty(len(split), np.bool_)
        subset_choices = []
        for rows, each in ensemble.chunks(split.images, counted, progress):
            probabilities[rows] = each.sum(axis=0) / counted[:, rows].sum(axis=0, dtype=np.float32)
            choices[:, rows] = each.argmax(axis=2)
            # Where all members agree, so does any subset of them.
            differ[rows] = (choices[:, rows] != choices[0, rows]).any(axis=0)
            disputed = each[:, differ[rows]]
            picks = [disputed[subset].mean(axis=0).argmax(axis=1) for subset in subsets]
            subset_choices.append(np.array(picks, np.int64).reshape(len(picks), disputed.shape[1]))
        return cls(
            ensemble, split, probabilities, choices, counted, seen, subsets, differ,
            np.hstack(subset_choices),
        )

    @property
    def predictions(self) -> Integers:
        return self.probabilities.argmax(axis=1)


def _trained_on(ensemble: Ensemble, split: Split) -> Flags:
    return np.array([np.isin(split.hashes, each.checkpoint.trained_on) for each in ensemble.members])


def _subsets(members: int) -> Flags:
    """[S, members]: for a range of sizes, all subsets or a fixed sample of them."""
    random, everyone = np.random.default_rng(0), np.arange(members)
    spread = np.unique(np.geomspace(1, members, _MOST_SIZES).round().astype(int))
    subsets = []
    for size in everyone + 1 if members <= _MOST_SIZES else spread:
        if size == 1 or comb(members, size) <= _MOST_SUBSETS:
            subsets += [np.isin(everyone, each) for each in combinations(everyone, size)]
        else:
            subsets += [random.permutation(members) < size for _ in range(_MOST_SUBSETS)]
    return np.array(subsets)
