from dataclasses import replace

import numpy as np
import torch
from samples import tiny_task

from rayens.augment import ShardMaker
from rayens.data import Split
from rayens.hardware import torch_threads
from rayens.training.plan import plan_epochs

STILL = {f"augment.{name}": 0 for name in ("rotation", "zoom", "shear", "shift_x", "shift_y")}


def first_spec(task):
    return plan_epochs(task.jobs[0].recipe, 0, task.examples)[0].lessons[0].shard


def make(task, spec):
    return ShardMaker(task.examples, torch.device("cpu"))(spec)


def images_of(task, spec):
    return set(Split(make(task, spec).images.numpy()).hashes)


def test_a_shard_depends_on_its_coordinates_alone():
    task = tiny_task(count=2000)
    spec = first_spec(task)
    with torch_threads(2):
        assert torch.equal(make(task, spec).images, make(task, spec).images)
    for change in ({"seed": 1}, {"member": 1}, {"epoch": 2}):
        assert not images_of(task, spec) & images_of(task, replace(spec, **change))


def test_an_epoch_has_each_training_image_once_with_its_label_and_no_held_out_one():
    task = tiny_task()
    shard = make(task, replace(first_spec(task), strength=0))
    rows = task.examples.rows(held_out=0)
    found = zip(Split(shard.images.numpy()).hashes, shard.targets.tolist(), strict=True)
    expected = zip(task.examples.hashes[rows], task.examples.targets[rows], strict=True)
    assert sorted(found) == sorted(expected)
    assert len(rows) == 216
    assert np.diff(shard.targets).min() < 0  # The data came sorted by label.


def test_fixed_copies_are_shared_by_members_and_epochs_and_include_the_original():
    task = tiny_task(STILL, "classic", count=60)
    spec = first_spec(task)
    copies = images_of(task, spec)
    assert len(copies) == 55 * 11
    assert copies == images_of(task, replace(spec, member=1, epoch=2))
    assert copies > set(task.examples.trained_on(held_out=0))
