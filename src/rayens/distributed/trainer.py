"""One Ray Train trainer for each member.

A trainer with several workers would make them wait for one another and fail together, and
TorchTrainer would open a process group that a member has no use for. Ray Train's own helper
processes load this module too, so only the worker's function imports torch.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import ray


@dataclass(frozen=True)
class Assignment:
    """What a worker needs. The references keep torch's types out of the processes in between."""

    attempt: str
    job: "ray.ObjectRef[Any]"
    examples: "ray.ObjectRef[Any]"
    producers: list[Any]
    events: Any  # a queue to the driver, which alone writes checkpoints: no disk need be shared
    device: str
    threads: int
    capture: bool | None


class Launcher:
    """Waits for trainers on the driver's behalf: `fit` blocks, and takes over Ctrl-C."""

    def fit(self, assignment: Assignment, cpus: float, gpus: float, scratch: str) -> None:
        from ray.train import RunConfig, ScalingConfig
        from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

        resources = {"CPU": cpus, "GPU": gpus}
        DataParallelTrainer(
            partial(_work, assignment),
            scaling_config=ScalingConfig(use_gpu=gpus > 0, resources_per_worker=resources),
            run_config=RunConfig(name=assignment.attempt, storage_path=scratch),
        ).fit()


def _work(assignment: Assignment) -> None:
    import torch

    from rayens.distributed.producers import stream_shards
    from rayens.hardware import choose_device, keep_freed_memory
    from rayens.training.events import Notice
    from rayens.training.loop import attempt, train_member

    def events() -> Any:
        device = choose_device(assignment.device)
        place = f"{job.name} trains on node {ray.get_runtime_context().get_node_id()[:6]}"
        if gpus := ray.get_gpu_ids():
            unusable = ", but on the CPU: torch finds no GPU there" if device.type == "cpu" else ""
            place += f" with GPU {gpus[0]}{unusable}"
        yield Notice(f"{place}.")
        source = partial(stream_shards, assignment.producers, assignment.examples)
        examples = ray.get(assignment.examples)
        yield from train_member(job, examples, source, device, assignment.capture)

    keep_freed_memory()
    torch.set_num_threads(assignment.threads)
    job = ray.get(assignment.job)
    for event in attempt(job, events()):
        assignment.events.put((assignment.attempt, event))
