"""The one training loop. The local engine, a Ray Train worker and a Tune trial all run it."""

import math
import traceback
from collections.abc import Callable, Iterable, Iterator
from time import perf_counter, process_time

import torch

from rayens.augment import Shard, ShardSpec
from rayens.data.splits import Examples
from rayens.errors import TrainingError
from rayens.training.cuda import in_own_lane
from rayens.training.events import Event, Failed, Progress
from rayens.training.job import Job
from rayens.training.learner import Learner
from rayens.training.plan import plan_epochs

ShardSource = Callable[[list[ShardSpec]], Iterable[Shard]]


def train_member(
    job: Job, examples: Examples, source: ShardSource, device: torch.device, capture: bool | None
) -> Iterator[Event]:
    """Train from the job's checkpoint on. The caller decides what to save and what to show."""
    return in_own_lane(_loop(job, examples, source, device, capture), device)


def _loop(
    job: Job, examples: Examples, source: ShardSource, device: torch.device, capture: bool | None
) -> Iterator[Event]:
    learner = Learner(job, examples, device, capture)
    plan = plan_epochs(job.recipe, job.header.member, examples)
    remaining = plan[len(learner.header.history) :]
    shards = iter(source([lesson.shard for epoch in remaining for lesson in epoch.lessons]))
    seen = sum(record.images for record in learner.header.history)
    total, loss = sum(epoch.images for epoch in plan), None

    for epoch in remaining:
        total_loss = 0.0
        for lesson in epoch.lessons:
            started, cpu_started = perf_counter(), process_time()
            shard = next(shards)
            waited, images = perf_counter() - started, len(shard.images)
            pending_loss = learner.learn(shard, lesson)
            seen += images
            times = perf_counter() - started, waited, process_time() - cpu_started
            # Reading the loss waits for the device, so other members get their turn first.
            yield Progress(job.name, epoch.number, seen, loss, images, *times)
            if not math.isfinite(loss := pending_loss.item()):
                raise TrainingError(
                    f"the loss became {loss} in epoch {epoch.number}. Lower optimizer.rate"
                )
            total_loss += loss * images
            for share in job.checks:
                if seen - images < share * total <= seen:
                    yield learner.validated(share)

        learner.end_epoch(epoch, total_loss / epoch.images)
        if epoch.number == job.recipe.epochs:
            learner.return_to_best()
            if job.recipe.refit:
                yield learner.saved("before-refit")
                learner.begin_refit()
        yield learner.saved("finished" if epoch is plan[-1] else "unfinished")


def attempt(job: Job, events: Iterator[Event]) -> Iterator[Event]:
    """The job's events, with an error turned into the last of them."""
    try:
        yield from events
    except TrainingError as error:
        yield Failed(job.name, str(error), retry=False)
    except (torch.OutOfMemoryError, MemoryError):
        advice = "Lower the batch size (--set batch_size=64), or use --device cpu"
        yield Failed(job.name, f"it ran out of memory. {advice}", retry=False)
    except Exception as error:
        yield Failed(job.name, f"{type(error).__name__}: {error}", traceback.format_exc())
