"""Each figure against a computation that shares no code with it."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve
from untrained import SCHEMA, noise, plain_votes, write_run

from rayens import Ensemble
from rayens.ensemble import Evaluation
from rayens.ensemble.metrics import wilson_interval
from rayens.ensemble.scoring import score
from rayens.ensemble.votes import all_votes

LABELS = np.array(SCHEMA.classes)


def scored(run, split):
    return score(all_votes(Ensemble.load(run.folder, precision="float32", device="cpu"), split))


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    """The evaluation, each member's probabilities, and labels that are mostly the ensemble's."""
    run, split = write_run(tmp_path_factory.mktemp("run"), [None] * 4), noise(400, seed=1)
    votes = plain_votes(run, split.images)
    truth = np.where(np.arange(400) % 3, LABELS[votes.mean(axis=0).argmax(axis=1)], split.labels)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("rayens.ensemble.ensemble._CHUNK_VALUES", 150 * split.images[0].size)
        return scored(run, replace(split, labels=truth)), votes, truth


def test_accuracy_nll_and_brier_score(case):
    found, votes, truth = case
    mean = votes.mean(axis=0)
    assert found.accuracy == metrics.accuracy_score(truth, LABELS[mean.argmax(axis=1)])
    assert (found.images, found.errors) == (400, round(400 * (1 - found.accuracy)))
    assert found.nll == pytest.approx(metrics.log_loss(truth, mean), rel=1e-5)
    each = [metrics.brier_score_loss(truth == name, mean[:, i]) for i, name in enumerate(LABELS)]
    assert found.brier == pytest.approx(sum(each), rel=1e-5)


@pytest.mark.parametrize(("right", "images"), [(0, 7), (1, 1), (3, 10), (9978, 10_000), (50, 50)])
def test_interval(right, images):
    expected = stats.binomtest(right, images).proportion_ci(method="wilson")
    assert wilson_interval(right, images) == pytest.approx(tuple(expected))


def test_calibration_error(case):
    found, votes, truth = case
    mean = votes.mean(axis=0)
    right, confidence = LABELS[mean.argmax(axis=1)] == truth, mean.max(axis=1)
    accuracies, confidences = calibration_curve(right, confidence, n_bins=15, strategy="uniform")
    counts, _ = np.histogram(confidence, bins=15, range=(0, 1))
    expected = np.average(abs(accuracies - confidences), weights=counts[counts > 0])
    assert found.calibration_error == pytest.approx(expected, rel=1e-5)


def test_results_by_class(case):
    found, votes, truth = case
    said = LABELS[votes.mean(axis=0).argmax(axis=1)]
    precision, recall, _, images = metrics.precision_recall_fscore_support(
        truth, said, average=None
    )
    assert [(each.label, each.precision, each.recall, each.images) for each in found.classes] == (
        list(zip(LABELS, precision, recall, images, strict=True))
    )


def test_members_and_their_disagreement(case):
    found, votes, truth = case
    said = LABELS[votes.argmax(axis=2)]
    assert [each.errors for each in found.members] == (said != truth).sum(axis=1).tolist()
    distances = [metrics.hamming_loss(one, other) for one, other in combinations(said, 2)]
    assert found.disagreement == pytest.approx(np.mean(distances))


def test_accuracy_by_size(case):
    found, votes, truth = case
    assert [each.members for each in found.sizes] == [1, 2, 3, 4]
    for size in found.sizes:
        subsets = combinations(votes, size.members)
        each = [(LABELS[sum(subset).argmax(axis=1)] == truth).mean() for subset in subsets]
        expected = np.mean(each), min(each), max(each)
        assert (size.accuracy, size.lowest, size.highest) == pytest.approx(expected)


def test_a_large_ensemble_is_sampled_at_some_sizes(tmp_path):
    found = scored(write_run(tmp_path, [None] * 24, network="dense"), noise(50))
    first, *between, last = found.sizes
    assert len(between) < 22
    assert first.accuracy == pytest.approx(np.mean([each.accuracy for each in found.members]))
    assert (last.members, last.accuracy) == (24, found.accuracy)


def test_an_evaluation_survives_json(case):
    assert Evaluation.model_validate_json(case[0].model_dump_json()) == case[0]


def test_one_member_and_one_image(tmp_path):
    found = scored(write_run(tmp_path, [None]), noise(1))
    assert found.disagreement is None
    assert [each.recall for each in found.classes].count(None) == 3


def test_a_label_that_training_never_saw_is_an_error_and_shifts_no_other(tmp_path):
    run, split = write_run(tmp_path), noise(10)
    labels = LABELS[plain_votes(run, split.images).mean(axis=0).argmax(axis=1)]
    labels[:2] = "ape"
    found = scored(run, replace(split, labels=labels))
    assert (found.errors, sum(each.images for each in found.classes)) == (2, 8)
    assert "2 images with labels that the training data lacks" in found.notes[0]
