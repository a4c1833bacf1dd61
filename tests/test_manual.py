"""The manual's examples run as they are written, on a small data set."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from samples import patterns

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def commands(page):
    lines = "".join(examples(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("rayens ")]


@pytest.fixture
def downloads(command, monkeypatch):
    """Stand-ins for the files that the examples name. Their recipes take one short epoch."""
    images, labels = patterns(90, shape=(1, 28, 28))
    table = pd.DataFrame(images.reshape(len(images), -1)).add_prefix("pixel")
    Path("digit-recognizer").mkdir()
    table.assign(label=labels)[::2].to_csv("digit-recognizer/train.csv", index=False)
    table[1::2].to_csv("digit-recognizer/test.csv", index=False)
    shutil.make_archive("digit-recognizer", "zip", "digit-recognizer")
    shutil.copy("digit-recognizer/test.csv", "test.csv")
    Image.fromarray(images[0, 0]).save("drawing.png")
    for name in ("mnist", "mnist-5k", "DATA"):
        Path(name).mkdir()
        arrays = {"x_train": images[::2], "y_train": labels[::2]}
        np.savez(f"{name}/images.npz", **arrays, x_test=images[1::2], y_test=labels[1::2])
    monkeypatch.setattr("rayens.recipes.fitting._REFERENCE_IMAGES", 1)


@pytest.mark.slow
@pytest.mark.parametrize("page", ["README.md", "docs/evaluation.md", "docs/recipes.md"])
def test_the_commands_run(command, downloads, page):
    assert command("train", "mnist").status == 0
    for recipe in examples(page, "toml"):
        Path("mine.toml").write_text(recipe)
    assert commands(page)
    for words in commands(page):
        if "--pseudo-label" in words:  # One short epoch makes no ensemble confident.
            words += ["--set", "pseudo.confidence=0"]
        outcome = command(*words)
        assert outcome.status == 0, outcome.err
    exec("".join(examples(page, "python")), {})


def test_the_python_examples_run(downloads):
    exec("".join(examples("docs/python.md", "python")), {})
    assert Path("report.html").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!http)([^#)]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
