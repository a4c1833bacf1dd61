"""One pass of an ensemble over a split, from which every score and picture follows."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import comb

import numpy as np

from rayens.data import Split, targets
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
    trained_on: Flags  # [N]: by a counted member
    left_out: int  # images that are missing from `split`, since no member's vote would count
    subsets: Flags  # [S, members]: smaller ensembles; none unless every vote is counted
    disputed: Flags  # [N]: where the members differ; elsewhere, every subset agrees with them
    subset_choices: Integers  # [S, disputed images]

    @cached_property
    def predictions(self) -> Integers:
        return np.asarray(self.probabilities.argmax(axis=1), np.int64)

    @cached_property
    def targets(self) -> Integers:
        """The true classes; -1 for a label that the members do not know."""
        return targets(self.split, self.ensemble.schema.classes)


def all_votes(ensemble: Ensemble, split: Split, progress: Progress | None = None) -> Votes:
    """Every member's vote on every image."""
    everything = np.ones((len(ensemble.members), len(split)), np.bool_)
    # Unlabelled images get no score, so they need no hashing to keep it honest.
    seen = ~everything if split.labels is None else _trained_on(ensemble, split)
    return _collect(ensemble, split, everything, np.asarray(seen.any(axis=0)), 0, progress)


def held_out_votes(
    ensemble: Ensemble, split: Split, progress: Progress | None = None
) -> Votes | None:
    """For each image, the votes of the members that did not train on it. None if there are none."""
    counted = ~_trained_on(ensemble, split)
    rows = np.flatnonzero(counted.any(axis=0))
    if not len(rows):
        return None
    unseen, left_out = np.zeros(len(rows), np.bool_), len(split) - len(rows)
    return _collect(ensemble, split.take(rows), counted[:, rows], unseen, left_out, progress)


def _collect(
    ensemble: Ensemble,
    split: Split,
    counted: Flags,
    trained_on: Flags,
    left_out: int,
    progress: Progress | None,
) -> Votes:
    subsets = _subsets(len(counted)) if counted.all() else np.empty((0, len(counted)), np.bool_)
    probabilities = np.empty((len(split), len(ensemble.schema.classes)), np.float32)
    choices, disputed = np.empty(counted.shape, np.int64), np.empty(len(split), np.bool_)
    subset_choices = []
    for rows, each in ensemble.chunks(split.images, counted, progress):
        probabilities[rows] = each.sum(axis=0) / counted[:, rows, None].sum(axis=0)
        choices[:, rows] = each.argmax(axis=2)
        disputed[rows] = (choices[:, rows] != choices[0, rows]).any(axis=0)
        contested = each[:, disputed[rows]]
        picks = [contested[subset].mean(axis=0).argmax(axis=1) for subset in subsets]
        subset_choices.append(np.array(picks, np.int64).reshape(len(picks), contested.shape[1]))
    return Votes(
        ensemble, split, probabilities, choices, counted, trained_on, left_out,
        subsets, disputed, np.hstack(subset_choices),
    )  # fmt: skip


def _trained_on(ensemble: Ensemble, split: Split) -> Flags:
    """[members, N]"""
    hashes = (member.checkpoint.trained_on for member in ensemble.members)
    return np.array([np.isin(split.hashes, each) for each in hashes])


def _subsets(members: int) -> Flags:
    """[S, members]: for a range of sizes, all subsets or a fixed sample of them."""
    random, everyone = np.random.default_rng(0), np.arange(members)
    spread = np.unique(np.geomspace(1, members, _MOST_SIZES).round().astype(int))
    subsets = []
    for size in everyone + 1 if members <= _MOST_SIZES else spread:
        if size == 1 or comb(members, size) <= _MOST_SUBSETS:
            subsets += [np.isin(everyone, each) for each in combinations(everyone, int(size))]
        else:
            subsets += [random.permutation(members) < size for _ in range(_MOST_SUBSETS)]
    return np.array(subsets)
