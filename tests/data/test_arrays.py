import gzip
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch

from rayens.data import Layout, Schema, limits, read_dataset, read_split, targets
from rayens.errors import InputError


@pytest.fixture
def xy(digits):
    return digits.images[:, 0], digits.labels.astype(np.uint8)


@pytest.mark.parametrize(
    ("images", "labels"),
    [
        ("{}-images-idx3-ubyte.gz", "{}-labels-idx1-ubyte.gz"),
        ("{}-images.idx3-ubyte", "{}-labels.idx1-ubyte"),
        ("X_{}.gz", "y_{}.gz"),
    ],
)
def test_idx_files_pair_up_by_name(images, labels, xy, idx, assert_digits):
    for split in ("train", "t10k"):
        for name, array in zip((images, labels), xy, strict=True):
            pack = gzip.compress if name.endswith(".gz") else bytes
            Path(name.format(split)).write_bytes(pack(idx(array)))
    dataset = read_dataset(".")
    assert_digits(dataset.train)
    assert_digits(dataset.test)


def test_emnist_is_set_upright_and_qmnist_labels_are_read(xy, idx, assert_digits):
    wide = np.column_stack([xy[1], np.full((40, 7), 300)]).astype(">i4")
    Path("emnist-train-images-idx3-ubyte").write_bytes(idx(xy[0].swapaxes(1, 2)))
    Path("emnist-train-labels-idx2-int").write_bytes(idx(wide))
    dataset = read_dataset(".")
    assert_digits(dataset.train)
    assert_digits(read_split(xy[0].swapaxes(1, 2), dataset.schema, labels=xy[1]))


def test_npz_hdf5_and_tensors_give_the_same_arrays(xy, assert_digits):
    x, y = xy
    np.savez("keras.npz", x_train=x, y_train=np.eye(10)[y], x_test=x[..., None], y_test=y)
    np.savez("bare.npz", x, y)
    with h5py.File("usps.h5", "w") as file:
        for split in ("train", "test"):
            file[f"{split}/data"], file[f"{split}/target"] = x.reshape(40, -1) / 255, y
    for name in ("keras.npz", "usps.h5"):
        assert_digits(read_dataset(name).train)
        assert_digits(read_dataset(name).test)
    assert_digits(read_dataset("bare.npz").train)
    assert_digits(read_dataset(torch.tensor(x) / 255, labels=torch.tensor(y)).train)


@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 2, 3, 1)])
def test_colour_is_read_in_either_order_flat_or_not(xy, axes):
    x, y = xy
    colour = np.stack([x, 255 - x, x // 2], axis=1)
    for stored in (colour.transpose(axes), colour.transpose(axes).reshape(40, -1)):
        np.testing.assert_array_equal(read_dataset(stored, labels=y).train.images, colour)


def test_flat_rows_that_are_not_square_need_a_shape(xy):
    x, y = xy
    narrow = np.pad(x[:, :, 6:22], [(0, 0), (4, 4), (0, 0)])  # 36×16, as many as 24×24
    with pytest.raises(InputError, match="look like 36x16"):
        read_dataset(narrow.reshape(40, -1), labels=y)
    dataset = read_dataset(narrow.reshape(40, -1), labels=y, layout=Layout(shape="36x16"))
    np.testing.assert_array_equal(dataset.train.images[:, 0], narrow)


@pytest.mark.parametrize("trained", [1, 255])
@pytest.mark.parametrize("given", [1, 255])
def test_the_pixel_scale_makes_no_difference(xy, trained, given, assert_digits):
    schema = read_dataset(xy[0] / trained, labels=xy[1]).schema
    assert_digits(read_split(xy[0] / given, schema, labels=xy[1]))


def test_another_scale_or_shape_is_refused(xy, mnist_5k, assert_digits):
    signed = xy[0] / 127.5 - 1
    with pytest.raises(InputError, match="--pixel-range"):
        read_split(signed, mnist_5k.schema)
    layout = Layout(pixel_range=(-1, 1))
    assert_digits(read_split(signed, mnist_5k.schema, labels=xy[1], layout=layout))
    with pytest.raises(InputError, match="1×20×28"):
        read_split(xy[0][:, :20], mnist_5k.schema)


def test_standardised_pixels_keep_their_detail(xy, assert_digits):
    dataset = read_dataset((xy[0] - 33.3) / 78.6, labels=xy[1])
    assert_digits(dataset.train)
    assert_digits(read_split((xy[0] - 33.3) / 78.6, dataset.schema, labels=xy[1]))
    assert_digits(read_split(xy[0], dataset.schema, labels=xy[1]))


@pytest.mark.parametrize("shape", [(28, 28), (1, 28, 28), (28, 28, 1), (784,)])
def test_a_single_image_is_a_split_of_one(digits, mnist_5k, shape):
    split = read_split(digits.images[0].reshape(shape), mnist_5k.schema)
    np.testing.assert_array_equal(split.images, digits.images[:1])


def test_a_class_absent_from_one_split_shifts_no_label(xy):
    x, y = xy
    np.savez("a.npz", x_train=x[y != 7], y_train=y[y != 7], x_test=x[y != 2], y_test=y[y != 2])
    dataset = read_dataset("a.npz")
    expected = [-1 if label == 7 else label - (label > 7) for label in y[y != 2].tolist()]
    assert targets(dataset.test, dataset.schema.classes).tolist() == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x, y: (x, y[:-1]), "39 labels, but the array has 40"),
        (lambda x, y: (x, y * 0), "two classes or more"),
        (lambda x, y: (x[:, :7], y), "too small"),
        (lambda x, y: (x, None), "no labels"),
    ],
)
def test_what_cannot_be_trained_on_is_refused(xy, change, message):
    x, y = change(*xy)
    with pytest.raises(InputError, match=message):
        read_dataset(x, labels=y)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"<!DOCTYPE html><html>403</html>", "web page"),
        (gzip.compress(b""), "is empty"),
        (gzip.compress(b"\0\0\x08\x01\0\0\x10\0" + bytes(range(256)) * 16)[:-30], "cut short"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0", "Git LFS"),
        (b"https://example.org/mnist.gz\n", "only a link"),
        (pickle.dumps([1]), "pickle"),
        (b"PK\x03\x04" + bytes(40), "cut short"),
        (b"\0\0\x08\x03" + np.array([60_000, 28, 28], ">u4").tobytes(), "promises 60000×28×28"),
        (b"\0\0\x08\x03" + np.array([10**6, 512, 512], ">u4").tobytes(), "the limit is 16 GiB"),
    ],
    ids=range(9),
)
def test_a_file_that_is_not_data_is_named_for_what_it_is(content, message):
    Path("train-images-idx3-ubyte.gz").write_bytes(content)
    with pytest.raises(InputError, match=rf"train-images-idx3-ubyte\.gz.*{message}"):
        read_dataset(".")


def test_pickled_arrays_are_refused():
    np.save("images.npy", np.array([{}], dtype=object))
    with pytest.raises(InputError, match="pickled"):
        read_dataset("images.npy")


def test_an_archive_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10**5)
    with zipfile.ZipFile("big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("train.csv", "0" * 10**6)
    with pytest.raises(InputError, match=r"big\.zip: .* once unpacked"):
        read_dataset("big.zip")


def test_a_schema_survives_json(mnist_5k):
    assert Schema.model_validate_json(mnist_5k.schema.model_dump_json()) == mnist_5k.schema


def test_reading_digits_imports_no_heavy_library():
    code = "import sys, rayens.data as d; d.read_dataset('mnist-5k'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "pyarrow", "h5py", "PIL", "pooch", "scipy", "torch"} & set(modules)
