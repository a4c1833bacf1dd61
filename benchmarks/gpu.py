"""Five members on one GPU: plain PyTorch in turn against rayens, and then recipes to their scores.

    .venv/bin/python benchmarks/gpu.py [DATA] [RECIPE:SEEDS ...]

The plain loop keeps its data on the device and augments nothing; rayens's figure includes the
augmentation, graph capture, validation and checkpoints.
"""

import sys
import tempfile
from statistics import mean
from time import perf_counter

import torch
from torch_classic import Classic

from rayens.compute import Compute
from rayens.data import read_dataset
from rayens.hardware import choose_device
from rayens.recipes import load_recipe
from rayens.training.engine import run_jobs
from rayens.training.local import local_engine
from rayens.workflows.preparing import Task, prepare
from rayens.workflows.train import train

BATCH, WARM_UP, TIMED = 64, 20, 400  # the last two in steps of each member


def plain_rate(task: Task, device: torch.device) -> float:
    images = torch.tensor(task.examples.images, device=device) / 255
    targets = torch.tensor(task.examples.targets, device=device)
    seconds = 0.0
    for _ in task.jobs:
        network = Classic().to(device)
        optimizer = torch.optim.Adam(network.parameters())
        for steps in (WARM_UP, TIMED):
            started = perf_counter()
            for rows in torch.randint(len(images), (steps, BATCH), device=device):
                optimizer.zero_grad()
                loss = torch.nn.functional.cross_entropy(network(images[rows]), targets[rows])
                loss.backward()
                optimizer.step()
            loss.item()  # waits for the device
        seconds += perf_counter() - started
    return len(task.jobs) * TIMED * BATCH / seconds


def our_rate(task: Task, compute: Compute) -> float:
    with local_engine(task.examples, len(task.jobs), compute) as engine:
        started = perf_counter()
        for _ in run_jobs(engine, task.jobs):
            pass
        seconds = perf_counter() - started
    return len(task.jobs) * len(task.examples.rows(0)) * task.jobs[0].recipe.copies / seconds


def rates(data: str, device: torch.device) -> None:
    dataset, short = read_dataset(data), {"epochs": 1, "refit": False}
    task = prepare(dataset, load_recipe("classic", short | {"augment.fixed_alphas": [54]}))
    plain = plain_rate(task, device)
    print(f"classic in plain PyTorch, members in turn: {plain:,.0f} images/s")
    rate = our_rate(task, Compute(cuda_graphs=False))
    print(f"classic in rayens with --no-cuda-graphs: {rate:,.0f} images/s, {rate / plain:.1f}×")
    rate = our_rate(prepare(dataset, load_recipe("classic", short)), Compute())
    print(f"classic in rayens: {rate:,.0f} images/s, {rate / plain:.1f}×")


def scores(data: str, recipe: str, seeds: int) -> None:
    accuracies = []
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as out:
            result = train(data, recipe=recipe, seed=seed, out=out)
        errors = [member.errors for member in result.test.members]
        accuracies.append(result.test.accuracy)
        print(f"{recipe}, seed {seed}: {accuracies[-1]:.2%} in {result.seconds:.1f} s; {errors}")
    print(f"{recipe}: {mean(accuracies):.3%}")


def main(data: str = "mnist", *recipes: str) -> None:
    device = choose_device()
    print(torch.cuda.get_device_name() if device.type == "cuda" else device, torch.__version__)
    for recipe in recipes or ["standard:5"]:  # first, so that seed 0 pays for starting CUDA
        name, _, seeds = recipe.rpartition(":")
        scores(data, name, int(seeds))
    if not recipes:
        rates(data, device)


if __name__ == "__main__":
    main(*sys.argv[1:])
