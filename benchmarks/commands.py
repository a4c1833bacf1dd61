"""Seconds for each command, through each interface, on small and large inputs.

    .venv/bin/python benchmarks/commands.py MNIST [--job]

The recipe is light, so that what surrounds the training shows. `--job` also submits each training
to the Ray head that runs on this machine.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
from measure import machine

import rayens
from rayens.data import read_dataset

BIN, JOB = Path(sys.executable).parent, Path(__file__).parents[1] / "jobs" / "ensemble.py"
RECIPE = """
base = "fast"
network = "compact 8"
members = 2
epochs = 1
"""


def data_sets(mnist: str, work: Path) -> Iterator[Path]:
    dataset = read_dataset(mnist)
    splits = {"train": dataset.train, "test": dataset.test}

    def saved(name: str, change: Callable[[np.ndarray], np.ndarray], rows: slice) -> Path:
        arrays = {}
        for part, split in splits.items():
            images = arrays[f"x_{part}"] = change(split.images[rows, 0])
            arrays[f"y_{part}"] = np.resize(split.labels[rows].astype(int), len(images))
        np.savez(work / name, **arrays)
        return work / f"{name}.npz"

    def tenfold(images: np.ndarray) -> np.ndarray:
        return np.concatenate([np.roll(images, shift, axis=2) for shift in range(-5, 5)])

    def coloured(images: np.ndarray) -> np.ndarray:
        padded = np.pad(images, ((0, 0), (2, 2), (2, 2)))
        return np.stack([padded, 255 - padded, padded // 2], axis=-1)

    yield saved("tiny", np.asarray, slice(500))
    yield saved("mnist", np.asarray, slice(None))
    yield saved("rgb", coloured, slice(None))
    yield saved("tenfold", tenfold, slice(None))


def seconds(action: Callable[[], object]) -> str:
    started = perf_counter()
    action()
    return f"{perf_counter() - started:.1f}"


def shell(program: str, *words: object) -> Callable[[], object]:
    command = [BIN / program, *map(str, words)]
    return partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL)


def call(way: str, name: str, options: dict[str, object]) -> Callable[[], object]:
    if way == "API":
        return partial(getattr(rayens, name), **options)
    words = []
    for key, value in options.items():
        words += [] if key in ("data", "inputs") else [f"--{key}"]
        words += value if isinstance(value, list) else [value]
    if way == "job":
        return shell("ray", "job", "submit", "--", JOB, *words)
    return shell("rayens", name, *words)


def time_commands(data: Path, recipe: Path, job: bool) -> None:
    run = f"{data}-command/train"
    calls = {
        "inspect": {"data": data},
        "preview": {"data": data, "out": "preview.png"},
        "train": {"data": data, "recipe": recipe, "out": "train"},
        "evaluate": {"checkpoints": run},
        "predict": {"inputs": data, "checkpoints": run, "out": "predict.csv"},
        "export": {"checkpoints": run, "out": "export.onnx"},
        "compare": {"data": data, "recipes": [recipe], "seeds": 2, "out": "compare"},
        "tune": {"data": data, "recipe": recipe, "trials": 2, "out": "tune"},
    }
    for name, options in calls.items():
        ways, times = ["command", "API"], []
        if job and name == "train":
            ways.append("job")
        for way in ways:
            out = {"out": f"{data}-{way}/{options['out']}"} if "out" in options else {}
            times.append(f"{way} {seconds(call(way, name, options | out))} s")
        print(data.stem, name, ", ".join(times), flush=True)


def main(mnist: str = "mnist", *flags: str) -> None:
    print(machine())
    print(f"--help: {seconds(shell('rayens', '--help'))} s")
    with tempfile.TemporaryDirectory() as work:
        recipe = Path(work, "light.toml")
        recipe.write_text(RECIPE)
        for data in data_sets(mnist, Path(work)):
            time_commands(data, recipe, "--job" in flags)


if __name__ == "__main__":
    main(*sys.argv[1:])
