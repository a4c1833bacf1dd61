"""From votes to an evaluation, with the notes that keep it honest."""

from collections.abc import Iterator

import numpy as np

from rayens.ensemble import metrics
from rayens.ensemble.evaluation import ClassScore, Evaluation, MemberScore, Score, SizeScore
from rayens.ensemble.metrics import Flags
from rayens.ensemble.votes import Votes


def score(votes: Votes) -> Evaluation:
    right, seen = votes.predictions == votes.targets, votes.trained_on
    unseen = _score(right[~seen]) if seen.any() and not seen.all() else None
    return Evaluation(
        **dict(_score(right)),
        data=votes.split.origin,
        nll=metrics.nll(votes.probabilities, votes.targets),
        brier=metrics.brier(votes.probabilities, votes.targets),
        calibration_error=metrics.calibration_error(votes.probabilities, votes.targets),
        disagreement=metrics.disagreement(votes.choices, votes.counted),
        trained_on=int(seen.sum()),
        unseen=unseen,
        members=list(_by_member(votes)),
        classes=list(_by_class(votes)),
        sizes=list(_by_size(votes)),
        notes=[*_notes_on_images(votes, unseen), *_notes_on_members(votes)],
    )


def _score(right: Flags) -> Score:
    images, hits = len(right), int(right.sum())
    interval = metrics.wilson_interval(hits, images)
    return Score(images=images, errors=images - hits, accuracy=hits / images, interval=interval)


def _by_member(votes: Votes) -> Iterator[MemberScore]:
    members, names = votes.ensemble.members, votes.ensemble.names
    for member, name, choices, rows in zip(
        members, names, votes.choices, votes.counted, strict=True
    ):
        images, hits = int(rows.sum()), int((choices == votes.targets)[rows].sum())
        yield MemberScore(
            name=name,
            checkpoint=str(member.location),
            parameters=member.parameters,
            images=images,
            errors=images - hits,
            accuracy=hits / images if images else None,
        )


def _by_class(votes: Votes) -> Iterator[ClassScore]:
    labels, targets, predictions = votes.ensemble.schema.classes, votes.targets, votes.predictions
    tallies = (targets[targets >= 0], predictions, targets[targets == predictions])
    counts = (np.bincount(each, minlength=len(labels)).tolist() for each in tallies)
    for label, images, predicted, hits in zip(labels, *counts, strict=True):
        yield ClassScore(
            label=label,
            images=images,
            errors=images - hits,
            recall=hits / images if images else None,
            precision=hits / predicted if predicted else None,
        )


def _by_size(votes: Votes) -> Iterator[SizeScore]:
    agreed = (votes.predictions == votes.targets)[~votes.disputed].sum()
    hits = agreed + (votes.subset_choices == votes.targets[votes.disputed]).sum(axis=1)
    sizes = votes.subsets.sum(axis=1)
    for size in np.unique(sizes):
        found = hits[sizes == size] / len(votes.split)
        yield SizeScore(
            members=size, accuracy=found.mean(), lowest=found.min(), highest=found.max()
        )


def _notes_on_images(votes: Votes, unseen: Score | None) -> Iterator[str]:
    images, seen = len(votes.split), votes.trained_on.sum()
    if unseen:
        yield (
            f"{seen:,} of the {images:,} images were trained on, which flatters the score. On the "
            f"other {unseen.images:,} the accuracy is {unseen.accuracy:.2%}, with "
            f"{unseen.errors:,} wrong."
        )
    elif seen:
        yield f"All {images:,} images were trained on, so this score says nothing of new ones."
    if votes.left_out:
        yield f"Left out of the score: {votes.left_out:,} images that every member trained on."
    if not votes.counted.all():
        yield "The score is out-of-fold: each image is judged by members that did not train on it."
    if unknown := (votes.targets < 0).sum():
        yield f"Counted as errors: {unknown:,} images with labels that the training data lacks."


def _notes_on_members(votes: Votes) -> Iterator[str]:
    members = votes.ensemble.members
    if any(member.from_before_refit for member in members):
        yield "The score is from before the refit, which went on to train on the held-out images."
    if guessed := max(member.checkpoint.header.pseudo_labelled for member in members):
        yield f"Training used pseudo-labels: an ensemble's own guesses for {guessed:,} images."
    if not all(member.calibrated for member in members):
        yield "Members that had no held-out images are not calibrated: confidences may be off."
    if votes.ensemble.tta:
        yield "Test-time augmentation averaged each image with four copies shifted by a pixel."
