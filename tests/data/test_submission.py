from pathlib import Path

import numpy as np
import pytest

from rayens.data import (
    Split,
    SubmissionForm,
    render_probabilities,
    render_submission,
    submission_form,
)
from rayens.errors import InputError

CLASSES = ("1", "2", "=x")
PROBABILITIES = np.array([[0.5, 0.25, 0.25], [0, 0, 1], [0.125, 0.875, 0]])


def submission(ids=None, sample=None, **fields):
    split = Split(np.zeros((3, 1, 8, 8), np.uint8), ids=ids and np.array(ids), **fields)
    if sample:
        Path("sample.csv").write_text(sample)
    form = submission_form(split, CLASSES, sample and "sample.csv")
    form = SubmissionForm.model_validate_json(form.model_dump_json())
    return render_submission(form, CLASSES, PROBABILITIES).decode().split()


def test_with_no_sample_the_ids_are_the_test_files_or_count_from_one():
    assert submission() == ["ImageId,Label", "1,1", "2,=x", "3,2"]
    assert submission(["9", "007", "4"], id_column="id") == ["id,label", "9,1", "007,=x", "4,2"]


def test_the_sample_gives_the_header_the_ids_and_their_order():
    assert submission(["a", "b", "c"], "Key,Y\nc,0\na,0\nb,0") == ["Key,Y", "c,2", "a,1", "b,=x"]
    assert submission(None, "id;label\n2;0\n0;0\n1;0") == ["id,label", "2,2", "0,1", "1,=x"]


def test_a_sample_with_a_column_a_class_gets_probabilities():
    rows = submission(None, "id,c_2,c_=x,c_1\n1,0,0,0\n2,0,0,0\n3,0,0,0")[1:]
    table = np.loadtxt(rows, delimiter=",")
    np.testing.assert_array_equal(table[:, 1:], PROBABILITIES[:, [1, 2, 0]])


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        ("id,label\na,0\nb,0", "has 2 rows"),
        ("id,label\na,0\nb,0\nz,0", "does not list 'c'"),
        ("id,label\na,0\nb,0\nb,0", "'b' more than once"),
        ("id,1,2\na,0,0\nb,0,0\nc,0,0", "the classes are 1, 2, =x"),
    ],
)
def test_a_sample_that_does_not_match_is_refused(sample, message):
    with pytest.raises(InputError, match=message):
        submission(["a", "b", "c"], sample)


def test_formulas_stay_text_in_files_for_people():
    rows = submission(["a.png", "@b.png", "c.png"], from_pictures=True)
    assert rows[:3] == ["file,label,confidence", "a.png,1,0.5000", "'@b.png,'=x,1.0000"]
    table = render_probabilities(None, ("-1", "+a"), np.array([[1 / 3, 2 / 3]]))
    assert table == b"id,-1,'+a\n1,0.33333333,0.66666667\n"
