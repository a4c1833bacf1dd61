import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import rayens
from rayens.data import read_dataset
from rayens.report import sheet


def test_inspect_finds_duplicates_conflicts_and_overlap(command, digits):
    x = digits.images
    np.savez("a.npz", x_train=x[[0, 0, 1, 1, 2]], y_train=[10, 10, 10, 2, 2], x_test=x[2:6])
    result = command("inspect", "a.npz", "--sheet", "sheet.png", "--json").json
    assert (result["images"], result["shape"]) == (5, [1, 28, 28])
    assert list(result["classes"].items()) == [("2", 2), ("10", 3)]
    assert (result["duplicates"], result["conflicts"]) == (2, 1)
    assert (result["test"]["classes"], result["test"]["overlap"]) == (None, {"train": 1})
    with Image.open("sheet.png") as picture:
        first = np.asarray(picture)[sheet.GAP :, sheet.GAP :, 0][: sheet.SIDE, : sheet.SIDE]
    np.testing.assert_array_equal(first[::4, ::4], x[1, 0])


@pytest.mark.parametrize(
    ("path", "images", "classes"),
    [
        ("mnist", 60_000, 10),
        ("digit-recognizer", 1000, 10),
        ("kmnist", 10_000, 10),
        ("medmnist/breastmnist.npz", 546, 2),
        ("tables/fashion-mnist_test.csv", 16, 8),
        ("tables/mnist_1x1_header.csv", 100, 10),
        ("tables/mnist_test.csv.zip", 10_000, 10),
        ("tables/openml_pixel1_label_last.csv", 1000, 10),
        ("tables/pandas_numeric_header_no_label.csv", 100, 0),
        ("tables/sign_mnist_train.csv", 120, 24),
    ],
)
def test_real_samples_are_understood(shared, path, images, classes):
    result = rayens.inspect(shared / path)
    assert (result.images, result.shape, len(result.classes or ())) == (
        images,
        (1, 28, 28),
        classes,
    )


def test_real_tables_hold_the_very_images_of_the_idx_files(shared):
    test = read_dataset(shared / "mnist").test
    table = read_dataset(shared / "tables/mnist_test.csv.zip").train
    assert sorted(zip(table.hashes, table.labels, strict=True)) == sorted(
        zip(test.hashes, test.labels, strict=True)
    )
    kaggle = rayens.inspect(shared / "mnist", test=shared / "digit-recognizer/train.csv")
    assert kaggle.test.overlap == {"train": 1000 - 135}


def test_inspect_replaces_its_sheet_without_importing_torch(idx_folder, tmp_path):
    picture = tmp_path / "sheet.png"
    picture.write_bytes(b"an earlier sheet")
    script = (
        "import sys, rayens; sys.modules['torch'] = None\n"
        "rayens.inspect(sys.argv[1], sheet=sys.argv[2])"
    )
    subprocess.run([sys.executable, "-c", script, idx_folder, picture], check=True)
    assert picture.read_bytes().startswith(b"\x89PNG")
