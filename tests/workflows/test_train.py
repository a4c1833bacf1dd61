import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from samples import TINY, assert_same_weights, patterns, weights_of, write_idx_folder

import rayens
from rayens.checkpoint import Checkpoint
from rayens.data import Split

QUICK = ["--set", f"network={TINY}", "--epochs", 3, "--threads", 1, "--device", "cpu"]


@pytest.fixture
def train(command, idx_folder):
    return lambda *words, data=idx_folder: command("train", data, *QUICK, "--out", "run", *words)


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_a_run_has_its_files_and_scores(train, tmp_path, tiny_run):
    result = train("--members", 2, "--json").json
    assert result["run"] == str(tmp_path / "run")
    assert result["images_seen"] == 2 * 3 * 216
    assert (result["validation"]["images"], result["test"]["images"]) == (24, 60)
    assert result["test"]["accuracy"] > 0.9
    submission = pd.read_csv("run/submission.csv")
    assert submission["ImageId"].tolist() == list(range(1, 61))
    assert (submission["Label"] != patterns(60)[1]).sum() == result["test"]["errors"]
    assert pd.read_csv("run/history.csv")["epoch"].tolist() == [1, 2, 3] * 2
    assert_same_weights("run", tiny_run)  # which was trained in two processes


def test_the_default_folder_is_named_for_data_and_recipe(command, idx_folder, tmp_path):
    outcome = command("train", idx_folder, *QUICK, "--recipe", "fast", "--members", 1)
    assert outcome.out.endswith(f"The run is in {tmp_path / 'runs' / 'patterns-fast'}\n")
    assert "member 0: epoch 3/3" in outcome.err


def test_a_finished_run_prints_its_result_again_and_changes_nothing(train, tmp_path):
    first = train("--members", 2, "--json")
    files = contents(tmp_path / "run")
    assert train("--members", 2, "--json").json == first.json
    assert train("--members", 1, "--json").json == first.json
    assert contents(tmp_path / "run") == files


def test_more_members_are_added_without_training_the_others(train, tiny_run):
    train("--members", 1)
    outcome = train("--members", 2, "--json")
    assert "member 0" not in outcome.err
    assert len(outcome.json["test"]["members"]) == 2
    assert_same_weights("run", tiny_run)


def test_the_resolved_recipe_repeats_the_run(command, idx_folder, tiny_run):
    recipe = tiny_run / "recipe.toml"
    command("train", idx_folder, "--recipe", recipe, "--out", "run", "--device", "cpu")
    assert_same_weights("run", tiny_run)


def test_another_recipe_or_data_set_is_refused_by_name(train, tmp_path, tiny_run):
    shutil.copytree(tiny_run, tmp_path / "run")
    files = contents(tmp_path / "run")
    other = write_idx_folder(tmp_path / "other", seed=1)
    for outcome, message in (
        (train("--seed", 4), "seed is 0 there and 4 here"),
        (train("--validation", 30), "validation is auto there and 30"),
        (train(data=other), "on other data: patterns with 240 images there, and other"),
        (train("--members", 2, "--test", other), "a submission for other test images"),
    ):
        assert outcome.status == 2
        assert message in outcome.err
    assert contents(tmp_path / "run") == files


def test_a_users_own_files_are_not_replaced(train, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "submission.csv").write_text("mine")
    assert "would replace its submission.csv" in train().err
    assert (tmp_path / "run" / "submission.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--recipe", "quick"], "No recipe quick"),
        (["--set", "augment.rotate=3"], "Did you mean augment.rotation"),
        (["--members", 0], "members = 0 should be greater"),
        (["--validation", 1.5], "a fraction below 1, or a whole number"),
        (["--validation", 240], "At most 237"),
        (["--folds", 3, "--members", 2], "--folds takes the place"),
        (["--producers", 2], "Add --engine ray"),
        (["--checkpoints", "run"], "--pseudo-label, which is missing"),
        (["--test", "missing.csv"], "missing.csv"),
        (["--set", "network=homemade:Missing"], "Cannot build the network homemade:Missing"),
        (["--set", "network=homemade:TooNarrow"], "should give [2, 3]"),
        (["--colour"], "--colour"),
    ],
)
def test_a_mistake_gets_one_message_before_anything_is_written(train, tmp_path, words, message):
    outcome = train(*words)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert message in outcome.err
    assert not (tmp_path / "run").exists()


def test_an_unwritable_out_is_refused(command, idx_folder, tmp_path):
    (tmp_path / "file").touch()
    outcome = command("train", idx_folder, "--out", "file/run")
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert "Cannot write to" in outcome.err


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_cuda_without_a_gpu_is_refused(command, idx_folder):
    outcome = command("train", idx_folder, "--device", "cuda")
    assert outcome.status == 2
    assert "finds no such GPU" in outcome.err


def test_the_validation_score_of_a_refit_is_the_one_from_before(train, command, tiny_run):
    refitted = train("--members", 2, "--refit", "--json").json
    plain = json.loads((tiny_run / "metrics.json").read_text())
    assert refitted["validation"]["nll"] == plain["validation"]["nll"]
    assert "before" in " ".join(refitted["validation"]["notes"])
    assert refitted["images_seen"] == plain["images_seen"] + 2 * 240
    np.savez("all.npz", x_test=patterns(240)[0][:, 0], y_test=patterns(240)[1])
    later = command("evaluate", "--checkpoints", "run", "--data", "all.npz", "--json").json
    assert later["trained_on"] == 240


def test_folds_score_each_image_by_the_member_that_never_saw_it(train):
    result = train("--folds", 3, "--json").json
    table = pd.read_csv("run/out-of-fold.csv", index_col=0)
    assert table.index.tolist() == list(range(1, 241))
    images, labels = patterns(240)
    assert (table.to_numpy().argmax(axis=1) != labels).sum() == result["validation"]["errors"]
    for fold in range(3):
        member = rayens.Ensemble.load(f"run/members/member-{fold}.safetensors")
        unseen = ~np.isin(Split(images).hashes, member.members[0].checkpoint.trained_on)
        assert unseen.sum() == 80
        np.testing.assert_allclose(table[unseen], member.probabilities(images[unseen]), atol=0.01)


def test_pseudo_labels_never_come_from_the_true_ones(command, idx_folder, tiny_run):
    images, labels = patterns(90, seed=7)
    for name, given in (("right", labels), ("wrong", labels[::-1])):
        np.savez(f"{name}.npz", x_test=images[:, 0], y_test=given)
        result = command(
            *("train", idx_folder, "--pseudo-label", f"{name}.npz", "--checkpoints", tiny_run),
            *("--set", "pseudo.confidence=0", "--out", name, "--json"),
        ).json
    assert_same_weights("right", "wrong")
    assert result["images_seen"] == 2 * (216 + 90)
    assert "pseudo" in " ".join(result["test"]["notes"])
    before, after = (
        weights_of(run)["member-1/weights/network.0.weight"] for run in (tiny_run, "right")
    )
    assert 0 < (after - before).abs().max() < 0.05


def test_pseudo_labelling_trains_the_first_ensemble_if_need_be(train, idx_folder, tiny_run):
    words = ["--members", 2, "--pseudo-label", idx_folder, "--set", "pseudo.confidence=0", "--json"]
    result = train(*words).json
    assert_same_weights("run/before-pseudo-labels", tiny_run)
    assert train(*words).json == result


def test_a_teacher_that_has_seen_the_validation_images_is_refused(train, idx_folder, tiny_run):
    words = ["--pseudo-label", idx_folder, "--checkpoints", tiny_run, "--validation", 100]
    assert (
        "was trained on this run's validation" in train(*words, "--set", "pseudo.confidence=0").err
    )


def test_members_take_the_networks_in_turn_and_code_is_imported_only_if_trusted(train, command):
    networks = '--set=network=["dense", "homemade:Plain"]'
    members = train("--members", 3, networks, "--json").json["test"]["members"]
    assert [member["parameters"] for member in members] == [435, 1771, 435]
    del sys.modules["homemade"]
    assert "--trust-code" in command("evaluate", "--checkpoints", "run").err
    assert "homemade" not in sys.modules
    assert command("evaluate", "--checkpoints", "run", "--trust-code").status == 0


def test_colour_images_that_are_not_square_with_text_labels(tmp_path, one_core):
    images, labels = patterns(120, classes=4, shape=(3, 8, 20))
    names = np.array(["ant", "bee", "cat", "=dog"])[labels]
    state = torch.get_rng_state()
    rayens.train(images, labels=names, recipe="fast", members=1, epochs=8, out=tmp_path)
    assert torch.equal(torch.get_rng_state(), state)
    assert rayens.Ensemble.load(tmp_path).predict(images).tolist() == names.tolist()


def test_a_member_from_a_later_format_is_refused(tiny_run):
    content = (tiny_run / "members" / "member-0.safetensors").read_bytes()
    with pytest.raises(rayens.InputError, match="format version 9"):
        Checkpoint.from_bytes(content.replace(b'format_version\\":1', b'format_version\\":9'))


def test_the_local_engine_runs_from_an_unguarded_script_without_ray(idx_folder, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys, rayens\n"
        "sys.modules['ray'] = None\n"
        "print('started')\n"
        f"rayens.train({str(idx_folder)!r}, members=2, epochs=1, out='run')\n"
    )
    printed = subprocess.check_output([sys.executable, script], cwd=tmp_path, text=True)
    assert printed == "started\n"
    assert (tmp_path / "run" / "submission.csv").exists()
