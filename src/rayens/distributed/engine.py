"""The Ray engine: producers make the shards, and Ray Train runs each member on its own worker."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any
from uuid import uuid4

import ray
from ray.exceptions import RayError
from ray.util.queue import Empty, Queue
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from rayens.compute import Compute
from rayens.data.splits import Examples
from rayens.distributed.cluster import ray_session
from rayens.distributed.placement import Node, place, room, survey_cluster
from rayens.distributed.producers import start_producers
from rayens.distributed.trainer import Assignment, Launcher
from rayens.training.engine import Engine
from rayens.training.events import Event, Failed, Notice, ends_attempt
from rayens.training.job import Job

_PATIENCE = 45  # seconds before saying, or saying again, what a member is waiting for
_TRAIN_SETTINGS = {
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.5",  # how soon a finished member's place is free
    "RAY_TRAIN_METRICS_ENABLED": "0",
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",  # a process a member; rayens resumes by itself
}


@contextmanager
def ray_engine(examples: Examples, jobs: Sequence[Job], compute: Compute) -> Iterator[Engine]:
    with (
        ray_session(job.header.architecture.network for job in jobs),
        TemporaryDirectory(prefix="rayens-train-") as scratch,
        closing(RayEngine(examples, len(jobs), compute, scratch)) as engine,
    ):
        yield engine


@dataclass
class _Attempt:
    job: str
    launcher: Any
    trainer: "ray.ObjectRef[None]"
    launched: float = field(default_factory=monotonic)
    placed: bool = False


class RayEngine:
    def __init__(self, examples: Examples, jobs: int, compute: Compute, scratch: str) -> None:
        self.compute, self.scratch = compute, scratch
        self.placement = place(survey_cluster(), jobs, compute)
        # The driver's node is the one that cannot be lost without ending the run anyway.
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        self.beside_driver: dict[str, Any] = {"num_cpus": 0, "scheduling_strategy": here}
        self.queue = Queue(maxsize=256, actor_options=self.beside_driver)
        self.examples = ray.put(examples)
        self.producers = start_producers(self.placement.producers)
        self.idle_launchers: list[Any] = []
        self.attempts: dict[str, _Attempt] = {}
        self.next_notice = 0.0

    def at_once(self, unfinished: int) -> int:
        return self.placement.at_once

    def start(self, job: Job) -> None:
        member, name = self.placement.member, uuid4().hex
        assignment = Assignment(
            name, ray.put(job), self.examples, self.producers, self.queue,
            self.compute.device if member.gpus else "cpu",
            self.placement.threads, self.compute.cuda_graphs,
        )  # fmt: skip
        launcher = self.idle_launchers.pop() if self.idle_launchers else self._new_launcher()
        trainer = launcher.fit.remote(assignment, member.cpus, member.gpus, self.scratch)
        self.attempts[name] = _Attempt(job.name, launcher, trainer)

    def events(self) -> list[Event]:
        # Ask first which trainers have ended: all that they sent is then in the queue.
        trainers = [attempt.trainer for attempt in self.attempts.values()]
        ended, _ = ray.wait(trainers, num_returns=len(trainers), timeout=0)
        events = []
        for name, event in self._receive():
            if attempt := self.attempts.get(name):  # An abandoned attempt may have a last word.
                attempt.placed = True
                events.append(event)
                if ends_attempt(event):
                    self.idle_launchers.append(self.attempts.pop(name).launcher)
        for name, attempt in list(self.attempts.items()):
            if attempt.trainer in ended:
                events.append(_lost(self.attempts.pop(name)))
        return [*events, *self._waiting()]

    def close(self) -> None:
        launchers = [attempt.launcher for attempt in self.attempts.values()]
        for actor in [*launchers, *self.idle_launchers, *self.producers]:
            ray.kill(actor)
        self.queue.shutdown(force=True)

    def _new_launcher(self) -> Any:
        options = self.beside_driver | {"runtime_env": {"env_vars": _TRAIN_SETTINGS}}
        return ray.remote(Launcher).options(**options).remote()

    def _receive(self) -> list[tuple[str, Event]]:
        with suppress(Empty):
            first = self.queue.get(timeout=0.5)
            return [first, *self.queue.get_nowait_batch(self.queue.qsize())]
        return []

    def _waiting(self) -> list[Notice]:
        waiting = [attempt for attempt in self.attempts.values() if not attempt.placed]
        if not waiting or monotonic() < self.next_notice:
            return []
        capacity, member = survey_cluster(), self.placement.member
        if room(capacity.live, member) < len(self.attempts):
            cause = "the autoscaler to add nodes" if capacity.grows else "a node to join"
        elif monotonic() > waiting[0].launched + _PATIENCE:
            cause = "Ray to start a worker, or for other jobs to make room"
        else:
            return []
        self.next_notice = monotonic() + _PATIENCE
        free = ray.available_resources()
        return [
            Notice(
                f"Waiting for {cause}: {len(waiting)} of the members each need {member}, and the "
                f"cluster has {Node(free.get('CPU', 0), free.get('GPU', 0))} free."
            )
        ]


def _lost(attempt: _Attempt) -> Failed:
    """For a trainer that ended although its worker never said so."""
    details = ""
    try:
        ray.get(attempt.trainer)
    except RayError as error:
        details = str(error)
    ray.kill(attempt.launcher)
    return Failed(attempt.job, "its worker was lost", details, lost=True)
