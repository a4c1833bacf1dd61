"""Prediction against plain eager float32 PyTorch on the same networks, in CPU time on one thread.

python benchmarks/prediction.py runs/mnist-standard
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from statistics import median

import numpy as np
import torch
from measure import machine
from torch import nn

from rayens import Ensemble
from rayens.checkpoint import Checkpoint
from rayens.data.dataset import Pixels
from rayens.ensemble.member import Probabilities
from rayens.ensemble.stored import stored_split
from rayens.models.layers import stack_layers

BATCH_SIZES = (64, 256, 1024)


class Eager:
    """A member's layers as they were trained, run in the obvious way."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        architecture = checkpoint.header.architecture
        self.layers = stack_layers(architecture, checkpoint.header.data).eval()
        nn.ModuleDict({"network": self.layers}).load_state_dict(checkpoint.weights)
        self.mean = torch.tensor(architecture.mean)[:, None, None]
        self.deviation = torch.tensor(architecture.deviation)[:, None, None]
        self.temperature = checkpoint.header.temperature

    def __call__(self, images: torch.Tensor) -> torch.Tensor:
        logits = self.layers((images.float() - self.mean) / self.deviation)
        return (logits / self.temperature).softmax(dim=1)


@torch.no_grad()
def eager_mean(members: list[Eager], images: Pixels, batch_size: int) -> Probabilities:
    batches = torch.from_numpy(images).split(batch_size)
    means = [torch.stack([member(batch) for member in members]).mean(dim=0) for batch in batches]
    return torch.cat(means).numpy()


def cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def compare(contenders: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Median times. The contenders take turns, so that a busy moment hits them alike."""
    times = [[cpu_seconds(work) for work in contenders.values()] for _ in range(rounds)]
    return dict(zip(contenders, map(median, zip(*times, strict=True)), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="a run folder with a test split, whose images are repeated")
    parser.add_argument("--images", type=int, default=28_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    torch.set_num_threads(1)

    ensemble = Ensemble.load(options.run, device="cpu")
    exact = Ensemble.load(options.run, device="cpu", precision="float32")
    eager = partial(eager_mean, [Eager(member.checkpoint) for member in ensemble.members])
    if not (test := stored_split(ensemble, "test")):
        parser.error(f"{options.run} has no test split")
    many = np.resize(test.images, (10 * options.images, *ensemble.schema.shape))
    images, one = many[: options.images], many[:1]
    print(f"{ensemble} on {machine()}, torch {torch.__version__}")

    plain = {f"eager float32, batch {size}": partial(eager, images, size) for size in BATCH_SIZES}
    ours = {
        "rayens, float32": partial(exact.probabilities, images),
        "rayens": partial(ensemble.probabilities, images),
    }
    times = compare(plain | ours, options.rounds)
    best = min(times[name] for name in plain)
    for name, seconds in times.items():
        print(
            f"{len(images):,} images, {name}: {seconds:.2f} s, {best / seconds:.2f}× the best eager"
        )

    single = {"eager": partial(eager, one, 1), "rayens": partial(ensemble.probabilities, one)}
    for name, seconds in compare(single, rounds=101).items():
        print(f"One image, {name}: {seconds * 1000:.2f} ms")
    seconds = cpu_seconds(partial(ensemble.probabilities, many))
    print(
        f"{len(many):,} images, rayens: {seconds:.1f} s, {seconds / times['rayens']:.1f}× as long"
    )

    found, expected = ensemble.probabilities(test), eager(test.images, 256)
    print(
        f"Against eager on {len(test):,} images: {(found.argmax(1) != expected.argmax(1)).sum()} "
        f"labels differ, and probabilities by at most {abs(found - expected).max():.1e}"
    )


if __name__ == "__main__":
    main()
