"""The `classic` network on one core, in rayens and its peers; and two cores against one.

    .venv/bin/python benchmarks/peers.py MNIST

The peers are installed into .peers on first use. They augment nothing, and rayens does.
"""

import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path
from unittest.mock import patch

import torch
from measure import machine, measure, rayens

from rayens.hardware import fast_dtype
from rayens.run import Run

HERE = Path(__file__).parent
PEERS = HERE.parent / ".peers"


def install_peers() -> None:
    if (PEERS / "installed").exists():
        return
    venv.create(PEERS, with_pip=True)
    pip = [PEERS / "bin" / "python", "-m", "pip", "install", "--quiet"]
    numpy = "numpy==2.4.6"  # TensorFlow does not import with numpy 2.6.
    subprocess.run([*pip, "keras==3.16.0", "tensorflow-cpu==2.22.1", numpy], check=True)
    # Apart, so that it runs on the same torch as rayens.
    subprocess.run([*pip, "--no-deps", "-t", PEERS / "extra", "torchensemble==0.2.0"], check=True)
    (PEERS / "installed").touch()


def keras_rate(policy: str = "float32") -> float:
    install_peers()
    command = PEERS / "bin" / "python", HERE / "keras_classic.py", policy
    return measure(*command).result["images_per_core_second"]


def torchensemble_rate() -> float:
    install_peers()
    with patch.dict(os.environ, PYTHONPATH=str(PEERS / "extra")):
        return measure(sys.executable, HERE / "torch_classic.py").result["images_per_core_second"]


def our_rate(mnist: str) -> float:
    options = ["--recipe=classic", "--members=1", "--epochs=1", "--no-refit", "--threads=1"]
    options += ["--device=cpu", "--set=augment.fixed_alphas=[54]"]
    with tempfile.TemporaryDirectory() as out:
        images = rayens("train", mnist, *options, "--out", out).result["images_seen"]
        return images / Run.at(out).effort().cpu_seconds


def seconds_on(cores: list[int], mnist: str) -> float:
    os.sched_setaffinity(0, cores)
    with tempfile.TemporaryDirectory() as out:
        options = "--recipe=fast", "--members=4", "--device=cpu"
        seconds = rayens("train", mnist, *options, "--out", out).seconds
        loops = Run.at(out).effort().cpu_seconds
    print(f"{len(cores)} core(s): {seconds:.0f} s; {loops:.0f} core-seconds in the members' loops")
    return seconds


def main(mnist: str = "mnist") -> None:
    print(machine())
    dtype = fast_dtype(torch.device("cpu"))
    ours = our_rate(mnist)
    print(f"rayens in {dtype}: {ours:,.0f} images a core-second")
    peers = {"Keras": keras_rate(), "TorchEnsemble": torchensemble_rate()}
    if dtype == torch.bfloat16:
        peers["Keras in bf16"] = keras_rate("mixed_bfloat16")
    for name, rate in peers.items():
        print(f"{name}: {rate:,.0f}; rayens is {ours / rate:.2f}× as fast")
    cores = sorted(os.sched_getaffinity(0))
    two, one = seconds_on(cores[:2], mnist), seconds_on(cores[:1], mnist)
    print(f"Four `fast` members: {one / two:.2f}× as fast on two cores as on one")


if __name__ == "__main__":
    main(*sys.argv[1:])
