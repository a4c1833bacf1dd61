from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from samples import tiny_task
from scipy.optimize import minimize_scalar
from torch.nn.functional import cross_entropy

from rayens import TrainingError
from rayens.augment import ShardMaker
from rayens.checkpoint import Checkpoint
from rayens.training.calibration import fit_temperature
from rayens.training.engine import run_jobs
from rayens.training.events import Saved, Validated
from rayens.training.local import InProcess
from rayens.training.loop import train_member

CPU = torch.device("cpu")


def events_of(job, examples):
    return list(train_member(job, examples, partial(map, ShardMaker(examples, CPU)), CPU, None))


def saves(job, examples):
    return [event for event in events_of(job, examples) if isinstance(event, Saved)]


@pytest.mark.parametrize(
    ("recipe", "settings"),
    [("standard", {"refit": True}), ("jitter", {"refit": True}), ("classic", {})],
)
def test_resuming_from_any_epoch_gives_the_same_file(recipe, settings):
    task = tiny_task(settings, recipe, count=90)
    unbroken = saves(task.jobs[0], task.examples)
    stops = [event for event in unbroken if event.kind == "unfinished"]
    assert len(stops) >= 3
    for stop in stops:
        resumed = saves(replace(task.jobs[0], start=stop.checkpoint), task.examples)
        assert resumed[-1].checkpoint == unbroken[-1].checkpoint


def test_members_advanced_together_end_as_they_do_alone_and_differ_from_each_other():
    task = tiny_task({"members": 3})
    events = run_jobs(InProcess(task.examples, CPU, slots=3), task.jobs)
    together = [event for event in events if isinstance(event, Saved)]
    assert [event.job for event in together[:3]] == [job.name for job in task.jobs]
    alone = [saves(job, task.examples)[-1].checkpoint for job in task.jobs]
    assert [event.checkpoint for event in together[-3:]] == alone
    first_layers = [Checkpoint.from_bytes(each).weights["network.0.weight"] for each in alone]
    assert not torch.equal(first_layers[0], first_layers[1])


def test_keep_best_returns_to_the_epoch_with_the_lowest_validation_loss():
    task = tiny_task({"epochs": 8, "network": "dense 64 relu, dense"}, "jitter")
    noise = np.random.default_rng(0).permutation(task.examples.targets)
    checkpoints = saves(task.jobs[0], replace(task.examples, targets=noise))
    best = min(checkpoints, key=lambda event: event.validation_loss)
    assert best is not checkpoints[-1]
    kept, expected = (Checkpoint.from_bytes(e.checkpoint).weights for e in (checkpoints[-1], best))
    torch.testing.assert_close(kept, expected, rtol=0, atol=0)


def test_refit_keeps_the_member_from_before_and_its_temperature():
    task = tiny_task({"refit": True})
    files = {
        e.kind: Checkpoint.from_bytes(e.checkpoint) for e in saves(task.jobs[0], task.examples)
    }
    before, after = files["before-refit"], files["finished"]
    assert (len(before.trained_on), len(after.trained_on)) == (216, 240)
    assert (before.header.refitted, after.header.refitted) == (False, True)
    assert after.header.temperature == before.header.temperature != 1
    assert after.header.history[-1].validation_accuracy is None


def test_checks_on_the_way_do_not_change_the_member():
    task = tiny_task()
    events = events_of(replace(task.jobs[0], checks=(0.3, 1)), task.examples)
    assert [event.share for event in events if isinstance(event, Validated)] == [0.3, 1]
    assert events[-1].checkpoint == saves(task.jobs[0], task.examples)[-1].checkpoint


def test_a_loss_that_is_not_a_number_ends_the_run_at_once():
    task = tiny_task({"optimizer.rate": 1e30, "network": "dense 8 relu, dense"})
    with pytest.raises(TrainingError, match="member 0 failed: the loss became nan in epoch 1"):
        list(run_jobs(InProcess(task.examples, CPU, slots=1), task.jobs))


def test_the_temperature_is_the_one_that_scipy_finds():
    generator = torch.Generator().manual_seed(0)
    logits = torch.randn(20_000, 5, generator=generator)
    targets = torch.multinomial((logits * 3).softmax(dim=1), 1, generator=generator)[:, 0]
    best = minimize_scalar(lambda t: cross_entropy(logits / t, targets).item(), bounds=(0.1, 5))
    assert fit_temperature(logits, targets) == pytest.approx(best.x, rel=0.01)


def test_a_few_faultless_images_do_not_make_a_member_certain():
    logits, targets = 3 * torch.eye(4).repeat(2, 1), torch.arange(4).repeat(2)
    confidence = (logits / fit_temperature(logits, targets)).softmax(dim=1).max()
    assert confidence == pytest.approx(9 / 10, abs=1e-3)
