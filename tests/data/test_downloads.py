"""Folders as competitions lay them out, and as users leave them."""

import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from rayens.data import read_dataset
from rayens.errors import InputError


def save_pictures(images, names):
    for image, name in zip(images, names, strict=True):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image[0]).save(name)


@pytest.mark.parametrize("listing", ["test.csv", "sample_submission.csv"])
def test_tables_may_list_the_pictures_of_one_shared_folder(listing, digits):
    names = [f"{number}.png" for number in range(40)]
    save_pictures(digits.images, [f"images/{name}" for name in names])
    pd.DataFrame({"image": names, "label": digits.labels})[:30].to_csv("train.csv", index=False)
    test = pd.DataFrame({"image": names[:29:-1]})
    (test if listing == "test.csv" else test.assign(label=0)).to_csv(listing, index=False)
    dataset = read_dataset(".")
    np.testing.assert_array_equal(dataset.train.images, digits.images[:30])
    assert dataset.train.labels.tolist() == digits.labels[:30].tolist()
    np.testing.assert_array_equal(dataset.test.images, digits.images[:29:-1])
    assert dataset.test.ids.tolist() == names[:29:-1]
    assert dataset.test.labels is None


def test_a_bare_labels_file_labels_the_training_pictures(digits, assert_digits):
    save_pictures(digits.images, [f"train/{number}.png" for number in range(40)])
    pd.DataFrame({"id": range(40), "label": digits.labels}).to_csv("labels.csv", index=False)
    assert_digits(read_dataset(".").train)


def test_a_zip_beside_its_unpacked_copy_and_a_list_of_classes_change_nothing(digits):
    save_pictures(
        digits.images, [f"train/{label}/{n}.png" for n, label in enumerate(digits.labels)]
    )
    clean = read_dataset(".").train
    shutil.make_archive("train", "zip", base_dir="train")
    Path("train/labels.txt").write_text("\n".join("0123456789"))
    cluttered = read_dataset(".").train
    np.testing.assert_array_equal(cluttered.images, clean.images)
    assert cluttered.labels.tolist() == clean.labels.tolist()


def test_sets_of_class_folders_are_not_taken_for_classes(digits):
    save_pictures(digits.images[:4], [f"{set_}/{label}/a.png" for set_ in "AB" for label in "01"])
    with pytest.raises(InputError, match="A and B hold the same sub-folders"):
        read_dataset(".")


def test_a_run_inside_the_data_folder_is_not_data(frame, assert_digits):
    frame.to_csv("train.csv", index=False)
    Path("runs/first/splits").mkdir(parents=True)
    Path("runs/first/run.json").write_text("{}")
    np.savez("runs/first/splits/test.npz", images=np.zeros((3, 28, 28), np.uint8))
    dataset = read_dataset(".")
    assert_digits(dataset.train)
    assert dataset.test is None


def test_a_missing_shard_is_noticed(frame):
    frame.to_parquet("train-00000-of-00002.parquet")
    with pytest.raises(InputError, match="one of 2 shards"):
        read_dataset(".")


def test_a_workbook_is_named_for_what_it_is():
    with zipfile.ZipFile("digits.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
    with pytest.raises(InputError, match="Excel workbook"):
        read_dataset("digits.xlsx")
