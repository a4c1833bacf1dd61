"""Five members on one GPU: plain PyTorch in turn against rayens, and `standard` to its score.

    .venv/bin/python benchmarks/gpu.py [DATA] [DEVICE]

The plain loop keeps its data on the device and augments nothing; rayens's figure includes the
augmentation, validation and checkpoints.
"""

import sys
import tempfile
from time import perf_counter

import torch
from torch import nn

from rayens.compute import Compute
from rayens.data import read_dataset
from rayens.hardware import choose_device
from rayens.recipes import load_recipe
from rayens.training.engine import run_jobs
from rayens.training.local import local_engine
from rayens.workflows.preparing import Task, prepare
from rayens.workflows.train import train

BATCH, WARM_UP, TIMED = 64, 20, 400  # the last two in steps of each member


def plain_network(task: Task) -> nn.Module:
    def block(*widths: int) -> list[nn.Module]:
        layers: list[nn.Module] = [nn.ZeroPad2d(1)]
        for width in widths:
            layers += [nn.LazyConv2d(width, 3), nn.ReLU()]
        return [*layers, nn.BatchNorm2d(widths[-1]), nn.Dropout(0.3), nn.MaxPool2d(3, 2)]

    head = [nn.Flatten(), nn.LazyLinear(len(task.examples.schema.classes))]
    return nn.Sequential(*block(32, 32), *block(64, 64, 128, 128), *head)


def plain_rate(task: Task, device: torch.device) -> float:
    images = torch.tensor(task.examples.images, device=device) / 255
    targets = torch.tensor(task.examples.targets, device=device)
    seconds = 0.0
    for _ in task.jobs:
        network = plain_network(task).to(device)
        network(images[:BATCH])
        optimizer = torch.optim.Adam(network.parameters())
        for steps in (WARM_UP, TIMED):
            started = perf_counter()
            for rows in torch.randint(len(images), (steps, BATCH), device=device):
                optimizer.zero_grad()
                loss = nn.functional.cross_entropy(network(images[rows]), targets[rows])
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


def main(data: str = "mnist", device_name: str = "cuda") -> None:
    device = choose_device(device_name)
    print(torch.cuda.get_device_name() if device.type == "cuda" else device, torch.__version__)
    short = {"epochs": 1, "refit": False, "augment.fixed_alphas": [0, 36, 72]}
    task = prepare(read_dataset(data), load_recipe("classic", short))
    plain = plain_rate(task, device)
    print(f"classic in plain PyTorch, members in turn: {plain:,.0f} images/s")
    for graphs in (False, True) if device.type == "cuda" else (False,):
        name = "with --cuda-graphs" if graphs else "by default"
        rate = our_rate(task, Compute(device=device_name, cuda_graphs=graphs))
        print(f"classic in rayens {name}: {rate:,.0f} images/s, {rate / plain:.1f}×")
        with tempfile.TemporaryDirectory() as out:
            result = train(data, out=out, device=device_name, cuda_graphs=graphs)
        print(f"standard {name}: {result.test.accuracy:.2%} in {result.seconds:.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
