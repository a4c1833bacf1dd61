import statistics

import pytest
from samples import TINY, assert_same_weights

from rayens.run import Run


@pytest.fixture
def words(idx_folder, tmp_path):
    (tmp_path / "small.toml").write_text(f'network = "{TINY}"')
    (tmp_path / "linear.toml").write_text('base = "jitter"\nnetwork = "dense"\nvalidation = 0.5')
    recipes = [tmp_path / "small.toml", tmp_path / "linear.toml"]
    return [
        "compare",
        idx_folder,
        "--recipes",
        *recipes,
        "--seeds",
        2,
        "--epochs",
        1,
        "--threads",
        1,
    ]


def test_recipes_are_compared_on_one_split_over_seeds(command, words):
    result = command(*words, "--json").json
    assert [(each["recipe"], each["parameters"]) for each in result["recipes"]] == [
        ("small", 347),
        ("linear", 435),
    ]
    runs = [
        Run.at(f"{result['out']}/{name}/seed-{n}") for name in ("small", "linear") for n in (0, 1)
    ]
    assert len({run.manifest().fingerprint for run in runs}) == 1
    accuracies = [
        command("evaluate", "--checkpoints", run.folder, "--json").json["accuracy"] for run in runs
    ]
    assert result["recipes"][1]["accuracy"] == statistics.mean(accuracies[2:])
    assert result["recipes"][0]["spread"] == statistics.stdev(accuracies[:2])
    again = command(*words, "--json")
    assert again.json == result
    assert "epoch" not in again.err


@pytest.mark.ray
@pytest.mark.slow
def test_a_comparison_is_the_same_on_ray(start, words, tmp_path):
    for engine in ("local", "ray"):
        start(*words, "--device", "cpu", "--engine", engine, "--out", tmp_path / engine).finish()
    for run in ("small/seed-1", "linear/seed-0"):
        assert_same_weights(tmp_path / "local" / run, tmp_path / "ray" / run)
