"""Training whatever members some runs still lack, and saving them as they go."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

import torch

from rayens.checkpoint import Checkpoint
from rayens.compute import Compute
from rayens.data.splits import Examples
from rayens.errors import InputError, TrainingError
from rayens.run import Effort, MemberFolder, Run
from rayens.training.engine import Engine, run_jobs
from rayens.training.events import Notice, Progress, Queued, Saved, Watcher
from rayens.training.job import Job
from rayens.training.local import local_engine
from rayens.training.plan import plan_epochs


def train_members(
    wanted: Sequence[tuple[Run, Job]], examples: Examples, compute: Compute, watch: Watcher
) -> None:
    """Skip the jobs that are finished, and resume those that were stopped."""
    homes = {job.name: (run, job.header.member) for run, job in wanted}
    jobs = [
        _resumed(run, job)
        for run, job in wanted
        if not run.member_file(job.header.member).is_file()
    ]
    if not jobs:
        return
    for job in jobs:
        plan = plan_epochs(job.recipe, job.header.member, examples)
        history = Checkpoint.from_bytes(job.start).header.history if job.start else ()
        total, done = (sum(epoch.images for epoch in epochs) for epochs in (plan, history))
        watch(Queued(job.name, len(plan), total, done))

    efforts = {run: run.effort() for run, _ in homes.values()}
    with _engine(examples, jobs, compute, watch) as engine:
        for event in run_jobs(engine, jobs):
            if isinstance(event, Progress):
                run, _ = homes[event.job]
                totals = {name: spent + getattr(event, name) for name, spent in efforts[run]}
                efforts[run] = Effort(**totals)
            elif isinstance(event, Saved):
                run, member = homes[event.job]
                _save(run, member, event, efforts[run])
            watch(event)


def _engine(
    examples: Examples, jobs: Sequence[Job], compute: Compute, watch: Watcher
) -> AbstractContextManager[Engine]:
    if compute.engine == "ray":
        watch(Notice("Starting on Ray."))
        from rayens.distributed.engine import ray_engine

        return ray_engine(examples, jobs, compute)
    if compute.device in ("auto", "cuda") and (gpus := torch.cuda.device_count()) > 1:
        watch(Notice(f"This machine has {gpus} GPUs. One is used; --engine ray uses them all."))
    return local_engine(examples, len(jobs), compute)


def _resumed(run: Run, job: Job) -> Job:
    file = run.member_file(job.header.member, "unfinished")
    if not file.is_file():
        return job
    try:
        Checkpoint.from_bytes(content := file.read())
    except InputError as error:
        raise InputError(f"{file} is damaged. Delete it to train that member afresh.") from error
    return replace(job, start=content)


def _save(run: Run, member: int, event: Saved, effort: Effort) -> None:
    folder: MemberFolder = "members" if event.kind == "finished" else event.kind
    try:
        run.member_file(member, folder).write(event.checkpoint)
        if event.kind == "finished":
            run.member_file(member, "unfinished").delete()
        run.write("effort.json", effort.model_dump_json().encode())
    except InputError as error:
        raise TrainingError(
            f"{error} The earlier checkpoints are intact, and the same command resumes from them."
        ) from error
