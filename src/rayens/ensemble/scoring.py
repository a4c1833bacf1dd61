"""From votes to an evaluation, with the notes that keep it honest."""

from collections.abc import Iterator

import numpy as np

from rayens.data import targets as targets_of
from rayens.ensemble import metrics
from rayens.ensemble.evaluation import ClassScore, Evaluation, MemberScore, Score, SizeScore
from rayens.ensemble.metrics import Flags, Integers
from rayens.ensemble.votes import Votes


def score(votes: Votes) -> Evaluation:
    targets = targets_of(votes.split, votes.ensemble.schema.classes)
    right = votes.predictions == targets
    seen = (votes.trained_on & votes.counted).any(axis=0)
    unseen = _score(right[~seen]) if 0 < seen.sum() < len(seen) else None
    return Evaluation(
        **dict(_score(right)),
        nll=metrics.nll(votes.probabilities, targets),
        brier=metrics.brier(votes.probabilities, targets),
        calibration_error=metrics.calibration_error(votes.probabilities, targets),
        disagreement=metrics.disagreement(votes.choices, votes.counted),
        trained_on=int(seen.sum()),
        unseen=unseen,
        members=list(_by_member(votes, targets)),
        classes=list(_by_class(votes, targets)),
        sizes=list(_by_size(votes, targets)),
        notes=list(_notes(votes, seen, unseen)),
    )


def _score(right: Flags) -> Score:
    images, hits = len(right), int(right.sum())
    interval = metrics.wilson_interval(hits, images)
    return Score(images=images, errors=images - hits, accuracy=hits / images, interval=interval)


def _by_member(votes: Votes, targets: Integers) -> Iterator[MemberScore]:
    for member, choices, counted in zip(
        votes.ensemble.members, votes.choices, votes.counted, strict=True
    ):
        images, hits = int(counted.sum()), int((choices == targets)[counted].sum())
        yield MemberScore(
            checkpoint=str(member.location),
            parameters=member.parameters,
            images=images,
            errors=images - hits,
            accuracy=hits / images if images else None,
        )


def _by_class(votes: Votes, targets: Integers) -> Iterator[ClassScore]:
    labels, predictions = votes.ensemble.schema.classes, votes.predictions
    tallies = (targets, predictions, targets[targets == predictions])
    counts = (np.bincount(each, minlength=len(labels)).tolist() for each in tallies)
    for label, images, predicted, hits in zip(labels, *counts, strict=True):
        yield ClassScore(
            label=label,
            images=images,
            errors=images - hits,
            recall=hits / images if images else None,
            precision=hits / predicted if predicted else None,
        )


def _by_size(votes: Votes, targets: Integers) -> Iterator[SizeScore]:
    agreed = (votes.predictions == targets)[~votes.split_rows].sum()
    hits = agreed + (votes.subset_choices == targets[votes.split_rows]).sum(axis=1)
    sizes = votes.subsets.sum(axis=1)
    for size in np.unique(sizes):
        found = hits[sizes == size] / len(targets)
        yield SizeScore(
            members=size, accuracy=found.mean(), lowest=found.min(), highest=found.max()
        )


def _notes(votes: Votes, seen: Flags, unseen: Score | None) -> Iterator[str]:
    members = votes.ensemble.members
    if unseen:
        yield (
            f"{seen.sum():,} of the {len(seen):,} images were trained on, which flatters the "
            f"score. On the other {unseen.images:,} the accuracy is {unseen.accuracy:.2%}, with "
            f"{unseen.errors:,} wrong."
        )
    elif seen.any():
        yield f"All {len(seen):,} images were trained on, so this score says nothing of new ones."
    if not votes.counted.all():
        yield "This score is out-of-fold: each image is judged by members that did not train on it."
    if any(member.location.parent.name == "before-refit" for member in members):
        yield "This score is from before the refit, which went on to train on the held-out images."
    if guessed := max(member.checkpoint.header.pseudo_labelled for member in members):
        yield f"Training used pseudo-labels: an ensemble's own guesses for {guessed:,} images."
    if votes.ensemble.tta:
        yield "Test-time augmentation averaged each image with four copies shifted by a pixel."
