import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from rayens.data import read_dataset, read_split
from rayens.errors import InputError


def save(pixels, path, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)


def likeness(a, b):
    return np.corrcoef(a.ravel(), b.ravel())[0, 1]


def test_class_folders_are_in_the_order_of_their_numbers(digits):
    for label, image in zip(("1", "10", "2"), digits.images, strict=False):
        save(image[0], f"training/{label}/a.png")
        save(image[0], f"testing/{label}.png")
    dataset = read_dataset(".")
    assert dataset.schema.classes == ("1", "2", "10")
    np.testing.assert_array_equal(dataset.train.images, digits.images[[0, 2, 1]])
    np.testing.assert_array_equal(dataset.test.images, dataset.train.images)
    assert dataset.test.labels is None and dataset.test.from_pictures


def test_pictures_of_several_sizes_get_the_usual_one_and_a_class_may_be_a_train():
    noise = np.random.default_rng(0).integers(0, 256, (40, 50, 3), dtype=np.uint8)
    save(noise[:20, :30], "car/a.png")
    save(noise[:20, :30], "car/b.jpg")
    save(noise, "train/c.png")
    schema = read_dataset(".").schema
    assert (schema.shape, schema.classes, schema.look) == ((3, 20, 30), ("car", "train"), None)


def test_a_table_labels_pictures_by_their_names(digits, assert_digits):
    for number, image in enumerate(digits.images):
        save(image[0], f"train/{number}.png")
    pd.DataFrame({"id": range(40), "label": digits.labels})[::-1].to_csv("train.csv", index=False)
    assert_digits(read_dataset(".").train)


def test_parquet_shards_of_encoded_pictures_are_joined(digits, assert_digits):
    def encoded(image):
        Image.fromarray(image[0]).save(content := io.BytesIO(), "PNG")
        return {"bytes": content.getvalue(), "path": None}

    table = pd.DataFrame({"image": map(encoded, digits.images), "label": digits.labels})
    table[:25].to_parquet("train-00000-of-00002.parquet")
    table[25:].to_parquet("train-00001-of-00002.parquet")
    assert_digits(read_dataset(".").train)


def test_pictures_that_have_the_look_are_left_alone_in_the_order_given(mnist_5k):
    images = mnist_5k.test.images[::10]
    paths = [f"{100 - number}.png" for number in range(100)]
    for image, path in zip(images, paths, strict=True):
        save(image[0], path)
    split = read_split(paths, mnist_5k.schema)
    np.testing.assert_array_equal(split.images, images)
    assert split.ids.tolist() == paths


@pytest.mark.parametrize("medium", ["white", "alpha", "white on alpha", "photo"])
@pytest.mark.parametrize("inverted", [False, True])
def test_a_drawing_gets_the_look_of_the_training_data(medium, inverted, digits):
    images = 255 - digits.images if inverted else digits.images
    schema = read_dataset(images, labels=digits.labels).schema
    for row in range(4):
        ink = np.zeros((200, 300), np.uint8)
        ink[10:150, 150:290] = Image.fromarray(digits.images[row, 0]).resize((140, 140))
        if medium == "photo":  # grey, unevenly lit, grainy, and taken on its side
            grain = np.random.default_rng(row).normal(0, 3, ink.shape)
            photo = np.linspace(110, 190, 300) * (1 - ink / 400) + grain
            exif = Image.Exif()
            exif[0x0112] = 6
            save(np.rot90(photo.astype(np.uint8)), "picture", format="JPEG", exif=exif)
        else:
            colour = np.full_like(ink, 255 * (medium == "white on alpha"))
            pixels = 255 - ink if medium == "white" else np.dstack([colour] * 3 + [ink])
            save(pixels, "picture", format="PNG")
        assert likeness(read_split("picture", schema).images, images[row]) > 0.75


def test_a_damaged_picture_is_named(digits, mnist_5k):
    save(digits.images[0, 0], "a.png")
    Path("a.png").write_bytes(Path("a.png").read_bytes()[:80])
    with pytest.raises(InputError, match=r"a\.png is a damaged picture"):
        read_split("a.png", mnist_5k.schema)
