"""The local engine: members in a process each on the CPU, or all together on one GPU."""

import signal
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

import torch
from loky.backend import get_context

from rayens.augment import ShardMaker
from rayens.compute import Compute, default_threads
from rayens.data.splits import Examples
from rayens.hardware import choose_device, cores, keep_freed_memory, torch_threads
from rayens.training.engine import Engine
from rayens.training.events import Event, Failed, ends_attempt
from rayens.training.job import Job
from rayens.training.loop import attempt, train_member

_TOGETHER = 8  # members on a GPU at once; more gain nothing and take memory


@contextmanager
def local_engine(examples: Examples, jobs: int, compute: Compute) -> Iterator[Engine]:
    device, capture = choose_device(compute.device), compute.cuda_graphs
    threads = compute.threads or default_threads(cores(), jobs)
    slots = min(jobs, max(1, cores() // threads))
    if device.type == "cpu" and slots > 1:
        with closing(Processes(examples, slots, threads)) as engine:
            yield engine
    else:
        with torch_threads(threads), torch.random.fork_rng(devices=[]):
            yield InProcess(examples, device, 1 if device.type == "cpu" else _TOGETHER, capture)


class InProcess:
    """Advances its members in turn, a shard at a time. On CUDA their work overlaps."""

    def __init__(
        self, examples: Examples, device: torch.device, slots: int, capture: bool | None = None
    ):
        keep_freed_memory()
        self.examples, self.device, self.slots = examples, device, slots
        self.capture = capture
        self.maker = ShardMaker(examples, device)
        self.running: list[Iterator[Event]] = []

    def at_once(self, unfinished: int) -> int:
        return self.slots

    def start(self, job: Job) -> None:
        self.running.append(self.train(job))

    def train(self, job: Job) -> Iterator[Event]:
        source = partial(map, self.maker)
        return attempt(job, train_member(job, self.examples, source, self.device, self.capture))

    def events(self) -> list[Event]:
        events = []
        for member in list(self.running):
            events.append(next(member))
            if ends_attempt(events[-1]):
                self.running.remove(member)
        return events


class Processes:
    """Keeps a process for each running member, and reuses it for the next."""

    def __init__(self, examples: Examples, slots: int, threads: int) -> None:
        self.examples, self.slots, self.threads = examples, slots, threads
        self.processes: dict[Connection, BaseProcess] = {}
        self.jobs: dict[Connection, Job] = {}

    def at_once(self, unfinished: int) -> int:
        # The last members share the cores, or the very last would leave most of them idle.
        return unfinished if self.threads == 1 and unfinished < 2 * self.slots else self.slots

    def start(self, job: Job) -> None:
        pipe = next((pipe for pipe in self.processes if pipe not in self.jobs), None)
        if pipe is None:
            pipe, theirs = Pipe()
            # Unlike multiprocessing's, loky's processes do not run the user's script again.
            process = get_context("loky").Process(target=_serve, args=(theirs, self.threads))
            process.start()
            theirs.close()
            self.processes[pipe] = process
        else:
            with suppress(OSError):  # `events` finds out that the process has died.
                pipe.send(job)
        self.jobs[pipe] = job

    def events(self) -> list[Event]:
        events: list[Event] = []
        for pipe in set(self.jobs) & set(wait(list(self.jobs))):
            try:
                event = pipe.recv()
                if event is None:  # A new process is ready.
                    pipe.send(self.examples)
                    pipe.send(self.jobs[pipe])
                    continue
            except (EOFError, OSError):
                reason = f"its process ended with status {self._end(pipe)}"
                event = Failed(self.jobs[pipe].name, reason, lost=True)
            if ends_attempt(event):
                del self.jobs[pipe]
            events.append(event)
        return events

    def close(self) -> None:
        for pipe in list(self.processes):
            self._end(pipe)

    def _end(self, pipe: Connection) -> int | None:
        process = self.processes.pop(pipe)
        process.terminate()
        process.join()
        pipe.close()
        return process.exitcode


def _serve(driver: Connection, threads: int) -> None:
    """A member's process. It ends with its driver, whose end of the pipe then closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    torch.set_num_threads(threads)
    with suppress(EOFError, OSError):
        driver.send(None)
        engine = InProcess(driver.recv(), torch.device("cpu"), slots=1)
        while True:
            for event in engine.train(driver.recv()):
                driver.send(event)
