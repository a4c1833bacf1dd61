from dataclasses import replace
from functools import partial
from unittest.mock import Mock

import pytest
import torch
from commands import NETWORKS
from samples import tiny_task

import rayens
from rayens.augment import ShardMaker
from rayens.checkpoint import Checkpoint
from rayens.errors import TrainingError
from rayens.training.engine import run_jobs
from rayens.training.events import Saved
from rayens.training.local import InProcess
from rayens.training.loop import train_member
from rayens.training.plan import plan_epochs

pytestmark = pytest.mark.gpu
CPU, GPU = torch.device("cpu"), torch.device("cuda")


def saves(jobs, examples, device, capture=None):
    events = run_jobs(InProcess(examples, device, len(jobs), capture), jobs)
    return [event for event in events if isinstance(event, Saved)]


def weights(event):
    return Checkpoint.from_bytes(event.checkpoint).weights


@pytest.mark.parametrize("recipe", ["standard", "classic", "jitter"])
def test_a_shard_is_the_same_as_on_the_cpu(recipe):
    task = tiny_task(recipe=recipe, shape=(3, 28, 28))
    spec = plan_epochs(task.jobs[0].recipe, 0, task.examples)[-1].lessons[0].shard
    here, there = (ShardMaker(task.examples, device)(spec) for device in (CPU, GPU))
    assert torch.equal(here.targets, there.targets.cpu())
    apart = (here.images.int() - there.images.cpu().int()).abs()
    assert (apart > 1).float().mean() < 1e-4  # Rounding may pick the other of two nearest pixels.


@pytest.mark.parametrize("recipe", ["standard", "jitter"])
def test_captured_and_eager_steps_agree(recipe):
    task = tiny_task({"network": "conv 8 norm relu, dense", "batch_size": 32}, recipe)
    with torch.backends.cudnn.flags(enabled=True, deterministic=True):
        eager, captured = (saves(task.jobs, task.examples, GPU, each) for each in (False, True))
    for one, other in zip(eager, captured, strict=True):
        torch.testing.assert_close(weights(one), weights(other), rtol=1e-3, atol=1e-4)


def test_captured_members_end_the_same_together_as_alone():
    task = tiny_task({"members": 5, "batch_size": 32}, count=8000)  # with dropout
    with torch.backends.cudnn.flags(enabled=True, deterministic=True):
        together = {event.job: event for event in saves(task.jobs, task.examples, GPU)}
        for job in task.jobs:
            *_, alone = saves([job], task.examples, GPU)
            assert alone.checkpoint == together[job.name].checkpoint


@pytest.mark.parametrize(("network", "graphs"), [("dense", 2), ("homemade:Plain", 0)])
def test_a_users_module_is_not_captured_unasked(monkeypatch, network, graphs):
    monkeypatch.syspath_prepend(NETWORKS)
    monkeypatch.setattr(torch.cuda, "graph", capture := Mock(wraps=torch.cuda.graph))
    task = tiny_task({"network": network})
    saves(task.jobs, task.examples, GPU)
    assert capture.call_count == graphs


def test_shards_from_the_cpu_train_as_those_made_on_the_gpu():
    """A Ray worker gets its shards so."""
    task = tiny_task({"network": "conv 8 norm relu, dense", "members": 1})
    source = partial(map, ShardMaker(task.examples, CPU))
    *_, received = train_member(task.jobs[0], task.examples, source, GPU, None)
    *_, made = saves(task.jobs, task.examples, GPU)
    torch.testing.assert_close(weights(received), weights(made), rtol=0.05, atol=0.01)


def test_an_older_cards_fp16_learns(monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device=None: (7, 5))
    task = tiny_task({"members": 1})
    assert saves(task.jobs, task.examples, GPU)[-1].validation_accuracy == 1


def test_running_out_of_memory_names_the_way_out():
    settings = {"network": "conv 9999 same, average, dense", "batch_size": 4096, "members": 1}
    task = tiny_task(settings, count=5000, shape=(1, 64, 64))  # 335 GB of activations
    with pytest.raises(TrainingError, match="Lower the batch size"):
        saves(task.jobs, task.examples, GPU)


@pytest.mark.parametrize(("first", "then"), [(GPU, GPU), (GPU, CPU), (CPU, GPU)])
def test_a_member_resumes_on_either_device(first, then):
    task = tiny_task({"network": "conv 8 norm relu, dense", "members": 1})
    *_, stop, unbroken = saves(task.jobs, task.examples, first)
    (resumed,) = saves([replace(task.jobs[0], start=stop.checkpoint)], task.examples, then)
    assert resumed.epoch == 3
    torch.testing.assert_close(weights(resumed), weights(unbroken), rtol=0.05, atol=0.01)


@pytest.mark.parametrize("cuda_graphs", [False, True])
def test_an_ensemble_from_the_gpu_is_accurate_and_loads_on_the_cpu(tmp_path, cuda_graphs):
    options = {"device": "cuda", "cuda_graphs": cuda_graphs, "settings": {"dropout": 0.1}}
    result = rayens.train("mnist-5k", recipe="fast", out=tmp_path, **options)
    assert result.test.accuracy > 0.98
    assert abs(rayens.evaluate([tmp_path], device="cpu").errors - result.test.errors) <= 1
