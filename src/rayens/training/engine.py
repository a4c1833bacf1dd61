"""What every engine does alike: start jobs as there is room, and resume those that fail."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Protocol

from rayens.errors import TrainingError
from rayens.training.events import Event, Failed, Notice, Saved
from rayens.training.job import Job

_ATTEMPTS = 3  # in a row, without finishing an epoch
_ATTEMPTS_IF_LOST = 5


class Engine(Protocol):
    def at_once(self, unfinished: int) -> int:
        """How many of this many jobs should be running."""

    def start(self, job: Job) -> None: ...

    def events(self) -> list[Event]:
        """What has happened since the last call. It waits a little if nothing has."""


def run_jobs(engine: Engine, jobs: Sequence[Job]) -> Iterator[Event]:
    """Train all the jobs to the end, or raise TrainingError for one that cannot be."""
    waiting, running = deque(jobs), dict[str, Job]()
    failures = Counter[str]()
    while waiting or running:
        while waiting and len(running) < engine.at_once(len(waiting) + len(running)):
            job = waiting.popleft()
            running[job.name] = job
            engine.start(job)

        events = engine.events()
        # Failures last, so that work that arrived with them is still saved.
        for event in sorted(events, key=lambda event: isinstance(event, Failed)):
            match event:
                case Saved(job=name, kind="finished"):
                    del running[name]
                case Saved(job=name, kind="unfinished"):
                    running[name] = replace(running[name], start=event.checkpoint)
                    failures[name] = 0
                case Failed(job=name):
                    failures[name] += 1
                    limit = _ATTEMPTS_IF_LOST if event.lost else _ATTEMPTS
                    if not event.retry or failures[name] >= limit:
                        times = f" {failures[name]} times" if failures[name] > 1 else ""
                        message = f"{name} failed{times}: {event.reason}.\n{event.details}"
                        raise TrainingError(message.strip())
                    waiting.appendleft(running.pop(name))
                    event = Notice(f"{name} resumes from its last checkpoint: {event.reason}.")
            yield event
