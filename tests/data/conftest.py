from pathlib import Path

import numpy as np
import pytest

from rayens.data import read_dataset


@pytest.fixture(scope="session")
def mnist_5k():
    return read_dataset("mnist-5k")


@pytest.fixture(scope="session")
def digits(mnist_5k):
    """40 real digits, four of each, in a seeded order."""
    return mnist_5k.train.take(np.random.default_rng(0).permutation(np.arange(0, 4000, 100)))


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[3] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real samples in ../shared/data")
    return folder


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RAYENS_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def frame(digits):
    """The digits as Kaggle's train.csv has them."""
    import pandas as pd

    table = pd.DataFrame(digits.images.reshape(40, -1)).add_prefix("pixel")
    return pd.concat([pd.DataFrame({"label": digits.labels.astype(int)}), table], axis=1)


@pytest.fixture
def assert_digits(digits):
    def check(split):
        np.testing.assert_array_equal(split.images, digits.images, strict=True)
        assert split.labels.tolist() == digits.labels.tolist()

    return check


@pytest.fixture(scope="session")
def idx():
    def encode(array):
        code = {"u1": 0x08, "i4": 0x0C}[array.dtype.str[1:]]
        return (
            bytes([0, 0, code, array.ndim])
            + np.array(array.shape, ">u4").tobytes()
            + array.tobytes()
        )

    return encode
