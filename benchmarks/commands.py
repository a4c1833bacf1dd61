"""Seconds for each command, through each interface, on small and large inputs.

    .venv/bin/python benchmarks/commands.py MNIST [--job]

`--job` also submits each training to the Ray head that runs on this machine.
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


def shell(program: str, *words: object) -> str:
    command = [BIN / program, *map(str, words)]
    return seconds(partial(subprocess.run, command, check=True, capture_output=True))


def time_commands(data: Path, job: bool) -> None:
    run = data.with_suffix("")
    calls = {
        "inspect": {"data": data},
        "preview": {"data": data, "out": f"{run}.png"},
        "train": {"data": data, "recipe": "fast", "members": 2, "out": run},
        "evaluate": {"checkpoints": run},
        "predict": {"inputs": data, "checkpoints": run, "out": f"{run}.csv"},
        "export": {"checkpoints": run, "out": f"{run}.onnx"},
    }
    for name, options in calls.items():
        words = [v if key in ("data", "inputs") else f"--{key}={v}" for key, v in options.items()]
        times = {"command": shell("rayens", name, *words)}
        if name == "train":
            options |= {"out": f"{run}-api"}
            if job:
                words[-1] = f"--out={run}-job"
                times["job"] = shell("ray", "job", "submit", "--", JOB, *words)
        times["API"] = seconds(partial(getattr(rayens, name), **options))
        print(data.stem, name, ", ".join(f"{way} {value} s" for way, value in times.items()))


def main(mnist: str = "mnist", *flags: str) -> None:
    print(machine())
    print(f"--help: {shell('rayens', '--help')} s")
    with tempfile.TemporaryDirectory() as work:
        for data in data_sets(mnist, Path(work)):
            time_commands(data, "--job" in flags)


if __name__ == "__main__":
    main(*sys.argv[1:])
