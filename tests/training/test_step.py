"""What can be known of the GPU path without a GPU."""

import sys
import weakref

import pytest
import torch
from samples import tiny_task

from rayens.augment import ShardMaker
from rayens.compute import Compute
from rayens.recipes import Optimizer, load_recipe
from rayens.training.engine import run_jobs
from rayens.training.learner import Learner
from rayens.training.local import InProcess, local_engine
from rayens.training.plan import plan_epochs
from rayens.training.step import Step, training_dtype

CUDA, META = torch.device("cuda"), torch.device("meta")


@pytest.mark.parametrize("recipe", ["standard", "classic", "jitter"])
def test_a_shard_and_its_steps_run_on_the_meta_device_and_so_read_nothing_back(monkeypatch, recipe):
    # The fused kernel has a meta version, but the optimiser's list of devices leaves it out.
    monkeypatch.setattr(sys.modules["torch.optim.adam"], "_device_dtype_check_for_fused", id)
    settings = {"network": load_recipe(recipe).network, "augment.cutout": 0.2, "batch_size": 64}
    task = tiny_task(settings, recipe, count=150, shape=(3, 28, 28))
    lesson = plan_epochs(task.jobs[0].recipe, 0, task.examples)[-1].lessons[0]
    learner = Learner(task.jobs[0], task.examples, META, capture=False)
    loss = learner.learn(ShardMaker(task.examples, META)(lesson.shard), lesson)
    assert (loss.device, loss.shape) == (META, ())
    assert set(lesson.batches[:-1]) == {64}
    assert len(learner.step.optimizer.state) == len(learner.step.parameters)


@pytest.mark.parametrize(
    ("capability", "adamw", "adadelta"),
    [
        ((6, 0), torch.float16, torch.float32),
        ((7, 5), torch.float16, torch.float32),
        ((8, 9), torch.bfloat16, torch.bfloat16),
        ((9, 0), torch.bfloat16, torch.bfloat16),
    ],
    ids=["P100", "T4", "L4", "H100"],
)
def test_each_kind_of_card_gets_its_precision(monkeypatch, capability, adamw, adadelta):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    assert training_dtype(CUDA, Optimizer()) == adamw
    assert training_dtype(CUDA, Optimizer(kind="adadelta")) == adadelta
    assert training_dtype(torch.device("mps"), Optimizer()) == torch.float32


def test_on_a_gpu_all_members_advance_together_in_this_process(monkeypatch):
    monkeypatch.setattr("rayens.training.local.choose_device", lambda name: META)
    with local_engine(tiny_task().examples, 5, Compute()) as engine:
        assert engine.at_once(5) >= 5
        assert engine.maker.images.device == META


def test_several_gpus_are_pointed_out(command, idx_folder, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    outcome = command("train", idx_folder, "--members", 1, "--epochs", 1, "--recipe", "fast")
    assert "2 GPUs. One is used; --engine ray uses them all" in outcome.err


def test_running_out_of_memory_is_not_retried_and_names_the_way_out(
    command, idx_folder, monkeypatch
):
    def exhausted(*arguments):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(Step, "_update", exhausted)
    outcome = command("train", idx_folder)
    assert (outcome.status, outcome.err.count("\n")) == (1, 1)
    assert "ran out of memory. Lower the batch size" in outcome.err


def test_fp16_with_loss_scaling_learns(monkeypatch):
    monkeypatch.setattr("rayens.training.step.fast_dtype", lambda device: torch.float16)
    task = tiny_task({"members": 1, "network": "dense 16 norm relu, dense"})
    learner = Learner(task.jobs[0], task.examples, torch.device("cpu"), capture=False)
    assert learner.step.scaler.get_scale() > 1
    *_, last = run_jobs(InProcess(task.examples, torch.device("cpu"), 1), task.jobs)
    assert last.validation_accuracy == 1


def test_a_graph_is_freed_with_its_step_and_not_by_a_later_collection():
    """A collection might come during another member's capture, and spoil it."""
    network = torch.nn.Linear(4, 3)
    step = Step(network, load_recipe("standard"), torch.device("cpu"), capture=True)
    step(torch.ones(2, 4), torch.zeros(2, dtype=torch.int64), 0.1)
    captured = weakref.ref(step.captured)
    del step
    assert captured() is None
