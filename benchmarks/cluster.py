"""What the Ray engine costs, how fast its producers are, and how memory grows.

.venv/bin/python benchmarks/cluster.py MNIST [engines] [producers] [memory]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import ray
from measure import machine, rayens
from scipy import ndimage

from rayens.data import read_dataset
from rayens.distributed.cluster import ray_session
from rayens.distributed.producers import start_producers, stream_shards
from rayens.recipes import load_recipe
from rayens.run import Run
from rayens.training.plan import plan_epochs
from rayens.workflows.preparing import prepare


def engines(mnist: str, work: Path) -> None:
    costs = {
        engine: rayens("train", mnist, "--engine", engine, "--threads", 1, "--out", work / engine)
        for engine in ("local", "ray")
    }
    for engine, cost in costs.items():
        training = Run.at(work / engine).effort().cpu_seconds
        print(
            f"{engine}: {cost.cpu_seconds:.0f} core-seconds ({training:.0f} in the members' loops) "
            f"in {cost.seconds:.0f} s; "
            f"test accuracy {cost.result['test']['accuracy']:.2%}; "
            f"{cost.result['shard_wait']:.1%} of the members' time on getting shards"
        )
    spent = costs["ray"].cpu_by_process.most_common()
    print("  " + ", ".join(f"{name} {seconds:.1f}" for name, seconds in spent if seconds > 0.5))
    files = [sorted((work / engine / "members").iterdir()) for engine in costs]
    same = all(one.read_bytes() == other.read_bytes() for one, other in zip(*files, strict=True))
    extra = (costs["ray"].cpu_seconds - costs["local"].cpu_seconds) / len(files[0])
    print(f"Ray costs {extra:.1f} core-seconds more a member. Identical checkpoints: {same}")


def producers(mnist: str, work: Path) -> None:
    task = prepare(read_dataset(mnist), load_recipe("standard", {"epochs": 20}))
    images, random = task.examples.images[:10_000, 0], np.random.default_rng(0)
    started = time.process_time()
    for image in images:
        noise = random.uniform(-1, 1, (2, *image.shape))
        field = [40 * ndimage.gaussian_filter(axis, 6, mode="constant") for axis in noise]
        ndimage.map_coordinates(image, np.indices(image.shape) + field, order=1)
    scipy_rate = len(images) / (time.process_time() - started)
    print(f"scipy, one image at a time: {scipy_rate:,.0f} images/s")

    plan = plan_epochs(task.jobs[0].recipe, 0, task.examples)
    specs = [lesson.shard for epoch in plan for lesson in epoch.lessons]
    with ray_session():
        examples, pool = ray.put(task.examples), start_producers(2)
        list(stream_shards(pool, examples, specs[:4]))
        for count in (1, 2):
            started = time.perf_counter()
            made = sum(len(shard.images) for shard in stream_shards(pool[:count], examples, specs))
            rate = made / (time.perf_counter() - started)
            print(f"{count} producer(s): {rate:,.0f} images/s, {rate / scipy_rate:.1f}× scipy")


def memory(mnist: str, work: Path) -> None:
    """Two members with one dense layer: the network's own memory does not depend on the data."""
    train = read_dataset(mnist).train
    for times, epochs, copies in ((1, 1, 1), (1, 10, 1), (1, 1, 10), (10, 1, 1)):
        data = work / f"mnist-{times}.npz"
        images = np.concatenate([np.roll(train.images[:, 0], n, axis=2) for n in range(times)])
        np.savez(data, x_train=images, y_train=np.tile(train.labels.astype(int), times))
        options = ["--members", 2, "--epochs", epochs, f"--set=copies={copies}"]
        options += ["--set=network=dense"]
        peaks = []
        for engine in ("local", "ray"):
            out = work / f"{engine}-{times}-{epochs}-{copies}"
            cost = rayens("train", data, *options, "--engine", engine, "--out", out, memory=True)
            peaks.append(f"{engine} {cost.peak_bytes / 1e9:.2f} GB")
        print(f"{len(images):,} images, {epochs} epochs, {copies} copies: {', '.join(peaks)}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (engines, producers, memory)}
    print(machine())
    for name in sys.argv[2:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](sys.argv[1], Path(folder))
