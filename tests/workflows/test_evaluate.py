from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from untrained import SCHEMA, noise, plain_votes, write_member, write_run

from rayens import InputError, evaluate

VALIDATION, TEST = noise(40, seed=1), noise(60, seed=2)
UNLABELLED = replace(TEST, labels=None)


def said(run, split, folder="members"):
    mean = plain_votes(run, split.images, folder).mean(axis=0)
    return np.array(SCHEMA.classes)[mean.argmax(axis=1)]


@pytest.mark.parametrize(("test", "images"), [(TEST, 60), (UNLABELLED, 40), (None, 40)])
def test_with_no_data_the_test_split_is_scored_or_else_the_validation_split(tmp_path, test, images):
    run = write_run(tmp_path, validation=VALIDATION, test=test)
    assert evaluate(run.folder).images == images
    assert evaluate([run.member_file(0), run.member_file(2)]).images == images


def test_labels_that_arrive_later_score_the_runs_own_test_split(tmp_path):
    run = write_run(tmp_path, test=UNLABELLED)
    assert evaluate(tmp_path, labels=TEST.labels).errors == (said(run, TEST) != TEST.labels).sum()


def test_images_that_any_member_trained_on_are_counted_and_the_rest_scored(tmp_path):
    run = write_run(tmp_path, [TEST.take(np.arange(10)), TEST.take(np.arange(5, 15))])

    found = evaluate(tmp_path, TEST.images, labels=TEST.labels)

    wrong = said(run, TEST) != TEST.labels
    assert (found.images, found.errors, found.trained_on) == (60, wrong.sum(), 15)
    assert (found.unseen.images, found.unseen.errors) == (45, wrong[15:].sum())
    assert found.notes[0].startswith("15 of the 60 images were trained on")


def test_refitted_images_never_pass_as_unseen(tmp_path):
    run = write_run(tmp_path, [VALIDATION], VALIDATION, UNLABELLED, refitted=True)
    before = write_member(run.member_file(0, "before-refit").local, seed=5)

    for checkpoint in (tmp_path, run.member_file(0), before):
        found = evaluate(checkpoint)
        assert found.errors == (said(run, VALIDATION, "before-refit") != VALIDATION.labels).sum()
        assert "before the refit" in found.notes[0]

    given = evaluate(tmp_path, VALIDATION)
    assert (given.trained_on, given.unseen) == (40, None)
    assert given.notes[0].startswith("All 40 images were trained on")

    evaluate(tmp_path, submission=tmp_path / "new.csv")
    assert pd.read_csv(tmp_path / "new.csv")["Label"].tolist() == said(run, TEST).tolist()

    before.unlink()
    with pytest.raises(InputError, match="nothing to score"):
        evaluate(tmp_path)


def test_one_member_of_a_run_with_folds_is_scored_on_its_own_fold(tmp_path):
    halves = [VALIDATION.take(np.arange(40) % 2 == fold) for fold in (0, 1)]
    found = evaluate(write_run(tmp_path, halves, VALIDATION, folds=2).member_file(0))
    assert (found.images, found.trained_on) == (20, 0)
    assert "20 images that every member trained on" in found.notes[0]


def test_data_is_needed_unless_the_members_runs_share_theirs(tmp_path):
    for name, test in {"one": TEST, "alike": TEST, "other": VALIDATION}.items():
        write_run(tmp_path / name, [None], noise(len(name)), test)
    assert evaluate([tmp_path / "one", tmp_path / "alike"], report=tmp_path / "r.html").images == 60
    for stranger in (tmp_path / "other", write_member(tmp_path / "loose.safetensors")):
        with pytest.raises(InputError, match="--data"):
            evaluate([tmp_path / "one", stranger])


def test_unlabelled_data_gives_a_submission_and_a_report_but_no_score(tmp_path):
    run, submission, report = write_run(tmp_path), tmp_path / "s.csv", tmp_path / "r.html"
    with pytest.raises(InputError, match="has no labels"):
        evaluate(tmp_path, TEST.images)

    assert evaluate(tmp_path, TEST.images, submission=submission, report=report) is None

    assert pd.read_csv(submission)["Label"].tolist() == said(run, TEST).tolist()
    assert "The least certain" in report.read_text()


def test_labels_of_another_data_set_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"do not know, such as '7', on 60 of its 60"):
        evaluate(write_run(tmp_path).folder, TEST.images, labels=[7] * 60)
