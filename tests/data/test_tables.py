import gzip
import random
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rayens.data import Layout, read_dataset, read_split, survey
from rayens.errors import InputError

HEADERS = (
    [f"pixel{i}" for i in range(784)],
    [f"f{i + 1}" for i in range(784)],
    [f"{y + 1}x{x + 1}" for y in range(28) for x in range(28)],
    [str(i) for i in range(784)],
    None,
)


@pytest.mark.parametrize("seed", range(60))
def test_every_way_of_saving_a_table_gives_the_same_arrays(seed, digits, assert_digits):
    pick = random.Random(seed).choice
    separator, unit, names = pick(",;\t"), pick([False, True]), pick(HEADERS)
    suffix, label_last, indexed = pick(["", ".0"]), pick([False, True]), pick([False, True])
    rows = [
        [label + suffix, *(f"{v / 255:.5f}" if unit else str(v) for v in image.ravel().tolist())]
        for label, image in zip(digits.labels, digits.images, strict=True)
    ]
    if separator == ";":
        rows = [[cell.replace(".", ",") for cell in row] for row in rows]
    if names:
        case = pick([str.lower, str.upper, str.title])
        rows.insert(0, list(map(case, [pick(["label", "class", "target"]), *names])))
    if label_last:
        rows = [[*row[1:], row[0]] for row in rows]
    if indexed:
        rows = [[str(i) if i >= 0 else "", *row] for i, row in enumerate(rows, -bool(names))]
    lines = [separator.join(row) for row in rows]
    lines.insert(pick([0, 1, 7, len(lines)]), pick(["", separator * 784]))
    title = pick([[], ["My digits"], ["Digits, as exported" + separator * 784]])
    content = pick(["\n", "\r\n", "\r"]).join(title + lines).encode(pick(["utf-8", "utf-8-sig"]))
    Path("digits.csv").write_bytes(pick([bytes, gzip.compress])(content))
    assert_digits(read_dataset("digits.csv").train)


def test_frames_and_parquet_give_the_same_arrays(frame, assert_digits):
    frame.to_parquet("digits.parquet")
    assert_digits(read_dataset("digits.parquet").train)
    assert_digits(read_dataset(frame).train)
    assert_digits(read_dataset(frame.drop(columns="label"), labels=frame["label"]).train)
    assert_digits(read_dataset(frame.sample(frac=1, axis=1, random_state=0)).train)


def test_the_index_of_pandas_is_neither_pixel_nor_label_nor_id(frame, digits):
    frame.drop(columns="label").to_csv("test.csv")
    split = survey("test.csv").train
    assert split.labels is None and split.ids is None
    np.testing.assert_array_equal(split.images, digits.images)


def test_a_competitions_zip_supplies_every_split(frame, digits, assert_digits):
    test = frame.rename(columns={"label": "id"}).assign(id=range(100, 140))
    with zipfile.ZipFile("Kannada MNIST.zip", "w") as archive:
        archive.writestr("train.csv", frame.to_csv(index=False))
        archive.writestr("test.csv", test.to_csv(index=False))
        archive.writestr("Dig-MNIST.csv", frame[:5].to_csv(index=False))
        archive.writestr("sample_submission.csv", "id,label\n")
        archive.writestr("__MACOSX/._train.csv", b"\0\5")
    dataset = read_dataset("Kannada MNIST.zip")
    assert_digits(dataset.train)
    assert dataset.name == "kannada-mnist"
    assert dataset.test.labels is None
    assert dataset.test.ids.tolist() == [str(i) for i in range(100, 140)]
    assert dataset.test.sample.read() == b"id,label\n"


@pytest.mark.parametrize("header", [False, True, ["Label"]])
@pytest.mark.parametrize("index", [False, True])
def test_labels_in_a_second_file_are_the_users_own(frame, header, index):
    frame.drop(columns="label").to_csv("csvTrainImages 13k.csv", header=False, index=False)
    labels = pd.Series(frame["label"].to_numpy() + 1)
    labels.to_csv("csvTrainLabel 13k.csv", header=header, index=index)
    dataset = read_dataset(".")
    assert dataset.train.labels.tolist() == labels.astype(str).tolist()
    assert dataset.schema.classes == tuple(str(i) for i in range(1, 11))


def test_a_label_column_that_cannot_be_told_is_asked_for():
    rows = np.random.default_rng(0).integers(0, 4, (30, 65))
    np.savetxt("noise.csv", rows, fmt="%d", delimiter=",")
    with pytest.raises(InputError, match="--label-column first"):
        read_dataset("noise.csv")
    split = read_dataset("noise.csv", layout=Layout(label_column="last")).train
    assert split.labels.astype(int).tolist() == rows[:, -1].tolist()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda line: line[:-2], "line 12: 784 values, but the table has 785"),
        (lambda line: line + ",7", "line 12: 786 values"),
        (lambda line: line[:-1] + "x", "line 12, column 785: 'x'"),
        (lambda line: line[:-1], "line 12, column 785: an empty cell"),
        (lambda line: line[1:], "image 11 has no label"),
        (lambda line: line[:-1] + "nan", "image 11 has a pixel that is missing"),
        (lambda line: line[:-1] + "2550", "image 11 has a pixel of 2550"),
    ],
)
def test_a_bad_row_is_named_and_never_dropped(frame, damage, message):
    lines = frame.to_csv(index=False).splitlines()
    lines[11] = damage(lines[11])
    Path("train.csv").write_text("\n".join(lines))
    with pytest.raises(InputError, match=message):
        read_dataset("train.csv")


def test_no_test_file_is_opened_unless_it_is_wanted(frame):
    frame.to_csv("train.csv", index=False)
    Path("test.csv.zip").write_text("<html>")
    assert read_dataset(".", with_test=False).test is None
    with pytest.raises(InputError, match="web page"):
        read_dataset(".")


def test_several_tables_are_read_in_the_order_given(frame, mnist_5k, assert_digits):
    frame[:15].to_csv("b.csv", index=False)
    frame[15:].to_csv("a.csv", index=False)
    assert_digits(read_split(["b.csv", "a.csv"], mnist_5k.schema))


def test_labels_may_hold_quotes_separators_and_line_breaks(frame):
    labels = ['"', "a;b", "|", "two\nlines", "1,000"] * 8
    frame.assign(label=labels).to_csv("train.csv", index=False)
    assert read_dataset("train.csv").train.labels.tolist() == labels


def test_a_quote_that_never_closes_is_named(frame):
    lines = frame.to_csv(index=False).splitlines()
    lines[11] = '"' + lines[11][1:]
    Path("train.csv").write_text("\n".join(lines))
    with pytest.raises(InputError, match="line 12: a quote opens here and never closes"):
        read_dataset("train.csv")


@pytest.mark.parametrize("placeholder", ["", "?", -1])
def test_a_column_of_placeholders_is_no_labels(placeholder, frame, mnist_5k):
    frame.assign(label=placeholder).to_csv("test.csv", index=False)
    assert read_split("test.csv", mnist_5k.schema).labels is None


def test_a_title_may_end_in_a_year(frame, assert_digits):
    Path("train.csv").write_text("Digits, 2024\n" + frame.to_csv(index=False))
    assert_digits(read_dataset("train.csv").train)


def test_a_fraction_far_down_a_table_keeps_the_rows_above_it(frame, digits):
    lines = pd.concat([frame] * 20).to_csv(index=False).splitlines()
    Path("train.csv").write_text("\n".join(lines) + ".25")
    expected = np.concatenate([digits.images] * 20)
    np.testing.assert_array_equal(read_dataset("train.csv").train.images, expected)


def test_row_numbers_out_of_order_beside_labels_are_asked_about(frame):
    frame.drop(columns="label").to_csv("train_images.csv", index=False)
    frame["label"][::-1].to_csv("train_labels.csv", header=False)
    with pytest.raises(InputError, match="row numbers out of order"):
        read_dataset(".")
