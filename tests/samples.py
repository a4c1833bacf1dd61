"""Small made-up data sets that a network can learn, and ways to compare runs."""

from pathlib import Path

import numpy as np
import safetensors.torch
import torch

from rayens.data import read_dataset
from rayens.recipes import load_recipe
from rayens.workflows.preparing import prepare

SHARED = Path(__file__).parents[2] / "shared" / "data"
TINY = "conv 4 norm relu, dropout 0.2, pool 2, dense"


def patterns(count, classes=3, shape=(1, 12, 12), seed=0):
    """Noisy copies of one blocky pattern for each class, sorted by label."""
    channels, height, width = shape
    blocks = np.random.default_rng(99).integers(0, 200, (classes, channels, 4, 4))
    templates = blocks[:, :, np.arange(height) * 4 // height][..., np.arange(width) * 4 // width]
    labels = np.arange(count) * classes // count
    noise = np.random.default_rng(seed).integers(0, 56, (count, *shape))
    return (templates[labels] + noise).astype(np.uint8), labels


def write_idx_folder(folder, train=240, test=60, seed=0):
    folder.mkdir(parents=True, exist_ok=True)
    for name, count, split_seed in (("train", train, seed), ("t10k", test, seed + 1000)):
        images, labels = patterns(count, seed=split_seed)
        for kind, array in (("images-idx3", images[:, 0]), ("labels-idx1", labels)):
            header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
            (folder / f"{name}-{kind}-ubyte").write_bytes(header + array.astype(np.uint8).tobytes())
    return folder


def tiny_task(settings=None, recipe="standard", count=240, **pattern):
    images, labels = patterns(count, **pattern)
    changes = {"network": TINY, "epochs": 3, "members": 2} | (settings or {})
    return prepare(read_dataset(images, labels=labels), load_recipe(recipe, changes))


def weights_of(run):
    files = sorted(Path(run, "members").glob("member-*.safetensors"))
    assert files
    return {
        f"{file.stem}/{name}": tensor
        for file in files
        for name, tensor in safetensors.torch.load_file(file).items()
    }


def assert_same_weights(run, other):
    torch.testing.assert_close(weights_of(run), weights_of(other), rtol=0, atol=0)
