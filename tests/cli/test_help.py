import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from rayens import cli, load_recipe
from rayens.recipes import parse_recipe

COMMANDS = [name for name in cli.app if not name.startswith("-")]


def output_and_imports(*words):
    command = [sys.executable, "-X", "importtime", "-m", "rayens", *words]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return done.stdout, {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_imports_neither_torch_nor_ray():
    output, imported = output_and_imports("--help")
    assert imported & {"cyclopts", "torch", "ray", "pandas"} == {"cyclopts"}
    assert all(name in output for name in COMMANDS)


def test_inspect_imports_neither_torch_nor_ray(idx_folder):
    _, imported = output_and_imports("inspect", idx_folder)
    assert imported & {"numpy", "torch", "ray"} == {"numpy"}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_an_example_json_and_help_for_each_option(command, name):
    assert f"rayens {name} " in command(name, "--help").out.partition("Example")[2]
    arguments = cli.app[name].assemble_argument_collection(parse_docstring=True)
    assert [each.name for each in arguments if each.show and not each.parameter.help] == []
    assert "--json" in [each.name for each in arguments]


def test_recipes_are_listed_and_print_as_files_that_load(command):
    assert set(command("recipes", "--json").json["recipes"]) >= {"standard", "classic", "jitter"}
    printed = parse_recipe(command("recipes", "classic").out.encode(), "printed")
    assert printed.identity() == load_recipe("classic").identity()
    assert printed.search["dropout"] == (0, 0.5)


def test_a_preview_shows_the_recipes_own_augmentation(command, idx_folder):
    def cells(*words):
        command("preview", idx_folder, "--out", "preview.png", *words)
        sheet = np.asarray(Image.open("preview.png"))
        return [sheet[8:120, left : left + 112] for left in (8, 128)]

    assert np.array_equal(*cells("--recipe", "jitter", "--set", "augment.jitter=0"))
    original, copy = cells("--recipe", "jitter", "--set=augment.jitter=0", "--set=augment.flip_x=1")
    assert np.abs(copy.astype(int) - original[:, ::-1]).mean() < 5 < np.abs(copy - original).mean()


@pytest.mark.parametrize(("flag", "value"), [("--cuda-graphs", True), ("--no-cuda-graphs", False)])
def test_cuda_graphs_can_be_asked_for_or_refused(flag, value):
    _, bound, _ = cli.app.parse_args(["train", "mnist", flag], exit_on_error=False)
    assert bound.kwargs["compute"].cuda_graphs is value
