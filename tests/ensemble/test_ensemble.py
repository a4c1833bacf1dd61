import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import ndimage
from untrained import SCHEMA, noise, plain_probabilities, plain_votes, write_member, write_run

from rayens import Ensemble, InputError
from rayens.checkpoint import Checkpoint
from rayens.data import Schema

IMAGES = noise(300, seed=1).images


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("run"))


def test_probabilities_are_the_mean_of_the_members_calibrated_ones(run, monkeypatch):
    monkeypatch.setattr("rayens.ensemble.ensemble._CHUNK_VALUES", 128 * IMAGES[0].size)
    told = []
    ensemble = Ensemble.load(run.folder, precision="float32", device="cpu")

    found = ensemble.probabilities(IMAGES, progress=lambda *counts: told.append(counts))

    assert found == pytest.approx(plain_votes(run, IMAGES).mean(axis=0), abs=1e-5)
    assert told == [(128, 300), (256, 300), (300, 300)]


def test_sixteen_bits_change_no_label(run, monkeypatch):
    monkeypatch.setattr("rayens.ensemble.ensemble.fast_dtype", lambda device: torch.bfloat16)
    images = noise(2000, seed=2).images
    ensemble, expected = Ensemble.load(run.folder), plain_votes(run, images).mean(axis=0)
    rounded = np.mean([each.probabilities(images, torch.bfloat16) for each in ensemble.members], 0)
    assert (rounded.argmax(axis=1) != expected.argmax(axis=1)).any()

    assert (ensemble.probabilities(images).argmax(axis=1) == expected.argmax(axis=1)).all()


def test_test_time_augmentation_averages_five_views(run):
    shifts = [(0, 0), (0, 1), (0, -1), (1, 0), (-1, 0)]
    views = [ndimage.shift(IMAGES, (0, 0, *shift), order=0, mode="nearest") for shift in shifts]
    expected = np.mean([plain_votes(run, view) for view in views], axis=(0, 1))

    ensemble = Ensemble.load(run.folder, precision="float32", tta=True, device="cpu")

    assert ensemble.probabilities(IMAGES) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    "form",
    [
        lambda images: images[:, 0],
        lambda images: images.reshape(len(images), -1) / 255,
        torch.from_numpy,
        lambda images: pd.DataFrame(images.reshape(len(images), -1)).add_prefix("pixel"),
    ],
    ids=["array", "flat floats", "tensor", "data frame"],
)
def test_every_form_of_the_same_images_gets_the_same_labels(run, form):
    expected = np.array(SCHEMA.classes)[plain_votes(run, IMAGES).mean(axis=0).argmax(axis=1)]
    assert Ensemble.load(run.folder).predict(form(IMAGES)).tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("classes", "labels"),
    [(("-1", "3", "10"), {-1, 3, 10}), (("007", "8"), {"007", "8"}), (("1", "a"), {"1", "a"})],
)
def test_labels_are_integers_only_if_that_loses_nothing(tmp_path, classes, labels):
    file = write_member(tmp_path / "m", schema=Schema(shape=SCHEMA.shape, classes=classes))
    assert set(Ensemble.load(file).predict(IMAGES).tolist()) == labels


def test_runs_and_files_mix_and_each_member_counts_once(run, tmp_path):
    other = write_member(tmp_path / "other" / "member-0.safetensors", 7, network="dense")
    ensemble = Ensemble.load(
        [run.folder, str(other), run.member_file(1)], precision="float32", device="cpu"
    )

    each = [*plain_votes(run, IMAGES), plain_probabilities(other, IMAGES)]
    assert ensemble.probabilities(IMAGES) == pytest.approx(np.mean(each, axis=0), abs=1e-3)
    assert ensemble.members[3].parameters == 80 * 4 + 4
    assert ensemble.names[2:] == [f"{run.folder.name}/member-2", "other/member-0"]


def test_working_memory_does_not_grow_with_the_images(run, monkeypatch):
    monkeypatch.setattr("rayens.ensemble.ensemble._CHUNK_VALUES", 500 * IMAGES[0].size)
    ensemble, peaks = Ensemble.load(run.folder), []
    for images in (noise(1000).images, noise(10_000).images):
        tracemalloc.start()
        for _ in ensemble.chunks(images):
            pass
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 2 * peaks[0]


def test_loading_leaves_the_global_generator_alone(run):
    before = torch.get_rng_state()
    Ensemble.load(run.folder)
    assert torch.equal(torch.get_rng_state(), before)


def test_a_script_with_no_main_guard_predicts_without_ray_or_other_heavy_libraries(run, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys, numpy, rayens, rayens.workflows.finish, rayens.report.page\n"
        f"ensemble = rayens.Ensemble.load({str(run.folder)!r})\n"
        "print(len(ensemble.predict(numpy.zeros((2, 8, 10), 'uint8'))))\n"
        "print(*{'ray', 'matplotlib', 'sklearn', 'pandas', 'scipy.stats'} & set(sys.modules))\n"
    )
    assert subprocess.check_output([sys.executable, script], text=True).split() == ["2"]


def test_code_is_imported_only_when_it_is_trusted(tmp_path, monkeypatch):
    (tmp_path / "own_network.py").write_text(
        "from torch import nn\n"
        "def build(shape, classes):\n"
        "    return nn.Sequential(nn.Flatten(), nn.Linear(80, classes))\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    file = write_member(tmp_path / "m", network="own_network:build")
    del sys.modules["own_network"]

    with pytest.raises(InputError, match=r"own_network:build.*--trust-code"):
        Ensemble.load(file)
    assert "own_network" not in sys.modules

    found = Ensemble.load(file, trust_code=True, precision="float32", device="cpu").probabilities(
        IMAGES
    )
    assert found == pytest.approx(plain_probabilities(file, IMAGES), abs=1e-3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"shape": (3, 8, 10)}, "1×8×10 images, and the other 3×8×10"),
        ({"classes": ("ant", "bee", "cow", "dog")}, "only one has the label 'cat'"),
        ({"classes": ("bee", "ant", "cat", "dog")}, "different orders"),
    ],
)
def test_members_must_agree_on_their_data(run, tmp_path, change, message):
    odd = write_member(tmp_path / "odd", schema=SCHEMA.model_copy(update=change))
    with pytest.raises(InputError, match=message):
        Ensemble.load(run.folder, odd)


def test_images_must_fit_the_members(run):
    with pytest.raises(InputError, match=r"1×9×9.*1×8×10"):
        Ensemble.load(run.folder).predict(noise(3, SCHEMA.model_copy(update={"shape": (1, 9, 9)})))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (
            lambda weights: {name: weights[name] for name in weights if "bias" not in name},
            "do not fit",
        ),
        (lambda weights: {name: each.flatten() for name, each in weights.items()}, "do not fit"),
        (lambda weights: {name: each / 0 for name, each in weights.items()}, "no probability"),
    ],
)
def test_weights_must_fit_their_header(tmp_path, damage, message):
    file = write_member(tmp_path / "m")
    checkpoint = Checkpoint.from_bytes(file.read_bytes())
    file.write_bytes(replace(checkpoint, weights=damage(checkpoint.weights)).to_bytes())
    with pytest.raises(InputError, match=message):
        Ensemble.load(file)


def test_a_path_with_no_members_is_explained(tmp_path):
    unfinished = write_run(tmp_path / "unfinished", trained_on=[])
    for place, message in [
        (unfinished.folder, "no finished member"),
        (tmp_path, "holds no checkpoints"),
        (tmp_path / "absent", "does not exist"),
        ([], "No checkpoints"),
    ]:
        with pytest.raises(InputError, match=message):
            Ensemble.load(place)
