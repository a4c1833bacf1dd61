"""Measures of a classifier, on [N, classes] probabilities and [N] class numbers.

They are a few lines of numpy each, because importing scikit-learn or scipy.stats costs more than
scoring a test set. The tests hold each one to those libraries' own.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from rayens.ensemble.member import Probabilities

Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]

BINS = 15


@dataclass(frozen=True)
class Bin:
    """The images whose confidence falls in one range."""

    images: int
    right: int
    confidence: float  # their mean


def wilson_interval(right: int, images: int) -> tuple[float, float]:
    """The 95% interval on a proportion (Wilson, 1927), which holds up close to 100%."""
    z = NormalDist().inv_cdf(0.975)
    centre = (right + z**2 / 2) / (images + z**2)
    reach = z * (right * (images - right) / images + z**2 / 4) ** 0.5 / (images + z**2)
    return (centre - reach if right else 0.0), (centre + reach if right < images else 1.0)


def probability_of(probabilities: Probabilities, classes: Integers) -> Floats:
    """What each image's row gives to that image's class: nothing, to an unknown one (-1)."""
    given = probabilities[np.arange(len(classes)), classes].astype(np.float64)
    return np.where(classes < 0, 0, given)


def nll(probabilities: Probabilities, targets: Integers) -> float:
    floor = np.finfo(np.float32).tiny
    return float(-np.log(probability_of(probabilities, targets).clip(floor)).mean())


def brier(probabilities: Probabilities, targets: Integers) -> float:
    squares = np.einsum("nc,nc->n", probabilities, probabilities, dtype=np.float64)
    return max(0.0, float((squares - 2 * probability_of(probabilities, targets) + 1).mean()))


def reliability(probabilities: Probabilities, targets: Integers) -> list[Bin]:
    """The bins of confidence that hold any images, from the least confident up."""
    confidence = probabilities.max(axis=1).astype(np.float64)
    right = probabilities.argmax(axis=1) == targets
    numbers = np.ceil(confidence * BINS).clip(1, BINS)
    return [
        Bin(int(rows.sum()), int(right[rows].sum()), float(confidence[rows].mean()))
        for rows in (numbers == number for number in np.unique(numbers))
    ]


def calibration_error(probabilities: Probabilities, targets: Integers) -> float:
    """The expected calibration error of Naeini et al. (2015)."""
    bins = reliability(probabilities, targets)
    return sum(abs(each.right - each.images * each.confidence) for each in bins) / len(targets)


def disagreement(choices: Integers, counted: Flags) -> float | None:
    """The share of all pairs of votes on one image that differ. Both arrays are [members, N]."""
    pairs = differing = 0
    for member in range(1, len(choices)):
        both = counted[:member] & counted[member]
        pairs += int(both.sum())
        differing += int((both & (choices[:member] != choices[member])).sum())
    return differing / pairs if pairs else None
