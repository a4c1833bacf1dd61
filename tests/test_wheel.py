import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from samples import TINY

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
def test_the_wheel_holds_all_that_a_run_needs(tmp_path, start, idx_folder):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT / "src", source / "src", ignore=shutil.ignore_patterns("*.egg-info"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    pip = [sys.executable, "-m", "pip", "install", *offline, "--target", site, source]
    subprocess.run(pip, check=True)

    def run(*words, program=site / "bin" / "rayens"):
        return start(*words, program=program, PYTHONPATH=site, cwd=tmp_path).finish()

    assert str(site) in run("-c", "import rayens; print(rayens.__file__)", program=sys.executable)
    run("train", idx_folder, "--recipe=fast", f"--set=network={TINY}", "--members=1", "--out=run")
    assert json.loads((tmp_path / "run/metrics.json").read_text())["test"]["accuracy"] > 0.9
    assert "<style>" in (tmp_path / "run/report.html").read_text()
