from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from untrained import SCHEMA, noise, plain_votes, write_member, write_run

from rayens.ensemble import Member
from rayens.workflows.finish import finish_run, validation_score

LABELS = np.array(SCHEMA.classes)
VALIDATION = replace(noise(90, seed=1), ids=np.arange(101, 191).astype(str))
TEST = noise(60, seed=2)


def said(votes):
    return LABELS[votes.mean(axis=0).argmax(axis=1)]


def test_a_run_ends_with_scores_a_submission_and_a_report_from_one_pass(tmp_path, monkeypatch):
    monkeypatch.setattr("rayens.ensemble.ensemble._CLOSE_CALL", 0)
    run, asked, ask = (
        write_run(tmp_path, validation=VALIDATION, test=TEST),
        [],
        Member.probabilities,
    )
    monkeypatch.setattr(
        Member, "probabilities", lambda *given: asked.append(len(given[1])) or ask(*given)
    )

    validation, test = finish_run(run, facts={"Engine": "a steam engine"})

    assert sum(asked) == 3 * (90 + 60)
    assert (validation.images, validation.notes, test.images) == (90, [], 60)
    submission = pd.read_csv(tmp_path / "submission.csv")
    assert submission["ImageId"].tolist() == list(range(1, 61))
    assert (submission["Label"] != TEST.labels).sum() == test.errors
    assert "a steam engine" in (tmp_path / "report.html").read_text()
    assert not (tmp_path / "out-of-fold.csv").exists()


def test_a_run_with_no_held_out_labels_has_no_score(tmp_path):
    run = write_run(tmp_path, test=replace(TEST, labels=None))

    assert finish_run(run) == (None, None)
    assert validation_score(run) is None
    labels = pd.read_csv(tmp_path / "submission.csv")["Label"]
    assert labels.tolist() == said(plain_votes(run, TEST.images)).tolist()


def test_after_a_refit_validation_is_from_before_it_and_the_test_from_after(tmp_path):
    run = write_run(tmp_path, [VALIDATION] * 2, VALIDATION, TEST, refitted=True)
    for number in (0, 1):
        write_member(run.member_file(number, "before-refit").local, seed=5 + number)

    validation, test = finish_run(run, report=False)

    before = said(plain_votes(run, VALIDATION.images, "before-refit"))
    assert validation.errors == (before != VALIDATION.labels).sum()
    assert "before the refit" in validation.notes[0]
    assert test.errors == (said(plain_votes(run, TEST.images)) != TEST.labels).sum()
    assert test.notes == []
    assert validation_score(run) == validation
    assert not (tmp_path / "report.html").exists()


def test_out_of_fold_each_image_is_judged_by_the_member_that_held_it_out(tmp_path):
    folds = np.arange(90) % 3
    seen = [VALIDATION.take(folds != fold) for fold in range(3)]
    run = write_run(tmp_path, seen, VALIDATION, folds=3)

    validation, _ = finish_run(run)

    expected = plain_votes(run, VALIDATION.images)[folds, np.arange(90)]
    assert validation.errors == (LABELS[expected.argmax(axis=1)] != VALIDATION.labels).sum()
    assert [each.images for each in validation.members] == [30, 30, 30]
    assert (validation.trained_on, validation.disagreement, validation.sizes) == (0, None, [])
    assert "out-of-fold" in validation.notes[0]
    table = pd.read_csv(tmp_path / "out-of-fold.csv", index_col="row")
    assert (table.index.tolist(), tuple(table)) == (list(range(101, 191)), SCHEMA.classes)
    assert table.to_numpy() == pytest.approx(expected, abs=0.05)


def test_pseudo_labels_and_missing_calibration_are_declared(tmp_path):
    run = write_run(tmp_path, test=TEST, pseudo_labelled=1234, temperature=1)
    pseudo, calibration = finish_run(run, report=False)[1].notes
    assert "pseudo-labels" in pseudo and "1,234" in pseudo
    assert "not calibrated" in calibration
