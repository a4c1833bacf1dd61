"""Which classes are taken for which, cut down to a size that can be read."""

from collections import Counter
from dataclasses import dataclass

from rayens.ensemble.votes import Votes

_WHOLE_MATRIX = 30  # classes; of more, only a few are shown
FEW_CLASSES = 16


@dataclass(frozen=True)
class Confusion:
    classes: list[int]  # all of them, or those in the commonest mistakes
    counts: list[list[int]]  # [true, predicted]
    worst: int  # the largest count off the diagonal


def confusion(votes: Votes) -> Confusion:
    pairs = Counter(zip(votes.targets.tolist(), votes.predictions.tolist(), strict=True))
    mistakes = [(true, said) for (true, said), _ in pairs.most_common() if said != true >= 0]
    everyone = range(len(votes.ensemble.schema.classes))
    ranked = dict.fromkeys([*(each for pair in mistakes for each in pair), *everyone])
    classes = sorted(ranked if len(ranked) <= _WHOLE_MATRIX else list(ranked)[:FEW_CLASSES])
    counts = [[pairs[true, said] for said in classes] for true in classes]
    return Confusion(classes, counts, pairs[mistakes[0]] if mistakes else 0)
