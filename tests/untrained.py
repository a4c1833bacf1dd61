"""Members and runs with random weights, for tests that need exact cases and no training."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn

from rayens.checkpoint import Architecture, Checkpoint, EpochRecord, Header
from rayens.data import Schema, Split
from rayens.models import build_classifier
from rayens.recipes import Recipe
from rayens.run import Manifest, Run

SCHEMA = Schema(shape=(1, 8, 10), classes=("ant", "bee", "cat", "dog"))
NETWORK = "conv 6 same norm relu, pool 2, dropout 0.5, dense 16 norm relu, dense norm"


def noise(count: int, schema: Schema = SCHEMA, seed: int = 0) -> Split:
    """Random images with random labels."""
    random = np.random.default_rng(seed)
    images = random.integers(0, 256, (count, *schema.shape), np.uint8)
    return Split(images, random.choice(schema.classes, count))


def write_member(
    path: Path,
    seed: int = 0,
    schema: Schema = SCHEMA,
    network: str = NETWORK,
    trained_on: Split | None = None,
    **header: object,
) -> Path:
    channels = schema.shape[0]
    architecture = Architecture(
        network=network,
        dropout=0,
        initialisation="torch",
        mean=(120, 100, 140)[:channels],
        deviation=(70, 60, 80)[:channels],
    )
    torch.manual_seed(seed)
    classifier = build_classifier(architecture, schema)
    with torch.no_grad():
        for layer in classifier.modules():
            if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
                layer.momentum = 1
                layer.weight.uniform_(0.5, 1.5)
                layer.bias.uniform_(-0.3, 0.3)
        classifier(torch.from_numpy(noise(64, schema).images))  # Sets batch norm's statistics.
    fields = {
        "member": seed,
        "fingerprint": "noise",
        "recipe": Recipe().model_dump(mode="json"),
        "temperature": 0.5 + seed / 10,
        "history": (EpochRecord(epoch=1, images=64, loss=1.5),),
    }
    hashes = np.sort(trained_on.hashes) if trained_on else np.empty(0, np.int64)
    described = Header(architecture=architecture, data=schema, **fields | header)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(Checkpoint(described, classifier.state_dict(), hashes).to_bytes())
    return path


def write_run(
    folder: Path,
    trained_on: Sequence[Split | None] = (None, None, None),
    validation: Split | None = None,
    test: Split | None = None,
    folds: int = 0,
    **member: object,
) -> Run:
    """A run with one member for each entry of `trained_on`."""
    run = Run.at(folder)
    manifest = Manifest(data="noise", images=64, fingerprint="noise", recipe=Recipe(folds=folds))
    run.write("run.json", manifest.model_dump_json().encode())
    for number, seen in enumerate(trained_on):
        write_member(run.member_file(number).local, number, trained_on=seen, **member)
    for name, split in (("validation", validation), ("test", test)):
        if split:
            run.write_split(name, split)
    return run


def plain_probabilities(path: Path, images: np.ndarray) -> np.ndarray:
    """The reference: a member's network as it was trained, in float64, on all images at once."""
    checkpoint = Checkpoint.from_bytes(path.read_bytes())
    header = checkpoint.header
    classifier = build_classifier(header.architecture, header.data)
    classifier.load_state_dict(checkpoint.weights)
    mean, deviation = (
        np.reshape(each, (-1, 1, 1))
        for each in (header.architecture.mean, header.architecture.deviation)
    )
    with torch.no_grad():
        logits = classifier.network.double().eval()(torch.from_numpy((images - mean) / deviation))
    return (logits / header.temperature).softmax(dim=1).numpy()


def plain_votes(run: Run, images: np.ndarray, folder: str = "members") -> np.ndarray:
    """[members, N, classes]"""
    files = run.members(folder).values()
    return np.array([plain_probabilities(file.local, images) for file in files])
