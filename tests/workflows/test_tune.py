import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from commands import GATED
from PIL import Image
from samples import TINY

from rayens.recipes import flatten, load_recipe
from rayens.training.events import Trial
from rayens.workflows.search import Search, winner

QUICK = ["--set", f"network={TINY}", "--epochs", 9]


def verdict(untouched, challenger):
    """The winner, given the likelihoods that each recipe's members have on the same images."""
    trials = [Trial(number=1, changes={"dropout": 0.1}, status="stopped", rung=4, loss=0.01)]
    for number, likelihoods in enumerate([untouched, challenger]):
        confirmed = {"status": "finished", "likelihoods": list(likelihoods)}
        trials += [Trial(number=number, member=member, **confirmed) for member in (1, 2)]
    return winner(Search(fingerprint="", recipe={}, space={}, trials=trials).contenders()).trial


def test_a_leader_wins_only_if_its_confirmation_is_better_beyond_the_noise():
    usual = np.random.default_rng(0).uniform(0.3, 0.9, 1000)
    assert verdict(usual, usual * 1.05) == 1
    assert verdict(usual, usual * 0.95) == 0
    assert verdict(usual, usual[::-1] * 1.005) == 0


def test_each_contender_gets_two_fully_trained_members():
    ends = [("finished", 16), ("stopped", 1), ("stopped", 4), ("finished", 16)]
    trials = [Trial(number=n, status=end, rung=rung, loss=1) for n, (end, rung) in enumerate(ends)]
    teams = Search(fingerprint="", recipe={}, space={}, trials=trials).confirmations()
    to_run = [(each.number, each.member) for each in teams if each.status == "running"]
    assert to_run == [(0, 1), (3, 1), (2, 1), (2, 2)]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--set", "search.dropuot=[0, 1]"], "no setting dropuot"),
        (["--set", "search.dropout=[0.4, 0.2]"], "empty range"),
        (["--trials", 1], "2 or more trials"),
    ],
)
def test_a_bad_search_is_refused_before_ray_starts(
    command, idx_folder, monkeypatch, words, message
):
    monkeypatch.delattr("ray.init")
    outcome = command("tune", idx_folder, *words)
    assert outcome.status == 2
    assert message in outcome.err


@pytest.mark.ray
def test_a_search_never_reads_test_labels_and_writes_a_recipe_to_train_with(
    start, command, idx_folder, tmp_path
):
    data, out = shutil.copytree(idx_folder, tmp_path / "data"), tmp_path / "search"
    for file in data.glob("t10k-*"):
        file.write_text("Reading this is an error.")
    assert command("train", data).status == 2
    words = ["tune", data, *QUICK, "--trials", 9, "--out", out]
    assert not re.search("Traceback|Configuration|rayens-tune-", start(*words).finish())

    result = command(*words, "--json").json  # A finished search prints its result again.
    trials = pd.read_csv(out / "trials.csv")
    assert trials["trial"].tolist() == list(range(9))
    assert trials["status"][0] == "finished"
    assert set(trials["status"]) == {"finished", "stopped"}
    assert len(result["contenders"]) == 3
    assert Image.open(out / "search.png").format == "PNG"
    best = flatten(load_recipe(out / "best.toml").model_dump())
    assert {name: best[name] for name in result["changes"]} == result["changes"]
    assert command("train", idx_folder, "--recipe", out / "best.toml", "--members", 1).status == 0
    assert "a search with another recipe" in command(*words, "--seed", 1).err


@pytest.mark.ray
@pytest.mark.slow
def test_a_killed_search_resumes_without_repeating_a_trial(start, idx_folder, tmp_path):
    def ended():
        record = tmp_path / "search" / "search.json"
        return json.loads(record.read_text())["trials"] if record.exists() else []

    words = ["tune", idx_folder, *GATED, "--trials", 40, "--out", tmp_path / "search"]
    command = start(*words)
    command.wait_for(ended, "a trial to end")
    command.process.kill()
    command.assert_nothing_left()
    before = ended()
    assert len(before) < 40

    start(*words).finish()
    assert ended()[: len(before)] == before
    assert sorted(each["number"] for each in ended() if not each["member"]) == list(range(40))


@pytest.mark.ray
@pytest.mark.slow
def test_diverging_trials_are_recorded_and_train_goes_on_with_the_winner(
    start, idx_folder, tmp_path
):
    space = '--set=search.optimizer.rate=["choice", 1e-2, 1e30]'
    words = [*GATED, space, "--set", "optimizer.rate=1e-7", "--members", 1, "--engine", "ray"]
    start("train", idx_folder, *words, "--tune", 8, "--out", tmp_path / "run").finish()
    trials = pd.read_csv(tmp_path / "run" / "search" / "trials.csv")
    failed = trials[trials["status"] == "failed"]
    assert set(failed["optimizer.rate"]) == {1e30}
    assert failed["error"].str.contains("nan").all()
    assert load_recipe(tmp_path / "run" / "recipe.toml").optimizer.rate == 1e-2
    assert (tmp_path / "run" / "submission.csv").exists()


@pytest.mark.ray
@pytest.mark.slow
def test_if_all_trials_fail_the_real_error_is_shown(start, gate, idx_folder, tmp_path):
    (gate.folder / "broken").touch()
    output = start("tune", idx_folder, *GATED, "--trials", 3, "--out", tmp_path / "out").finish(1)
    assert "All 3 trials failed. The first: ArithmeticError: the network is broken" in output


@pytest.mark.ray
@pytest.mark.slow
def test_a_search_with_a_time_budget_ends_and_stays_ended(start, idx_folder, tmp_path):
    words = ["tune", idx_folder, *QUICK, "--minutes", 0.3, "--out", tmp_path / "out"]
    start(*words).finish()
    table = (tmp_path / "out" / "trials.csv").read_text()
    start(*words).finish()
    assert (tmp_path / "out" / "trials.csv").read_text() == table
    assert table.splitlines()[1].startswith("0,finished")
