"""What a released version stored opens in every later one. Never change a file in formats/."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import rayens
from rayens.checkpoint import FORMAT_VERSION
from rayens.training.events import Saved


@pytest.fixture(params=range(1, FORMAT_VERSION + 1), autouse=True)
def stored(request, tmp_path, monkeypatch, one_core):
    shutil.copytree(Path(__file__).with_name("formats") / str(request.param), tmp_path / "stored")
    monkeypatch.chdir(tmp_path / "stored")


def test_a_member_gives_the_probabilities_that_it_gave():
    ensemble = rayens.Ensemble.load("finished/members/member-0.safetensors", precision="float32")
    found = ensemble.probabilities(np.load("data.npz")["x_test"])
    np.testing.assert_allclose(found, np.load("probabilities.npy"), atol=1e-5)


def test_a_finished_run_gives_its_score_and_submission_again():
    scores = rayens.evaluate("finished", submission="again.csv")
    recorded = json.loads(Path("finished/metrics.json").read_text())["test"]
    assert (scores.images, scores.errors) == (recorded["images"], recorded["errors"])
    assert Path("again.csv").read_text() == Path("finished/submission.csv").read_text()


def test_a_stopped_run_resumes_from_its_own_recipe():
    events = []
    rayens.train("data.npz", recipe="stopped/recipe.toml", out="stopped", watch=events.append)
    saves = [(each.epoch, each.kind) for each in events if isinstance(each, Saved)]
    assert saves == [(2, "before-refit"), (2, "unfinished"), (3, "finished")]


def test_a_finished_search_names_its_winner_again():
    best = rayens.load_recipe("search/best.toml")
    Path("search/best.toml").unlink()
    rayens.tune("data.npz", recipe="recipe.toml", trials=2, out="search")
    assert rayens.load_recipe("search/best.toml") == best
