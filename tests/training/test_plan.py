import numpy as np
import pytest

from rayens.data import Schema
from rayens.data.splits import Examples
from rayens.recipes import fit_recipe, load_recipe
from rayens.training.plan import plan_epochs


def plan(name, images, held_out=0, **settings):
    numbers = np.arange(images)
    schema = Schema(shape=(1, 28, 28), classes=("0", "1"))
    examples = Examples(schema, numbers, numbers, numbers, np.where(numbers < held_out, 0, -1))
    return plan_epochs(fit_recipe(load_recipe(name, settings), images, schema.shape), 0, examples)


def rates(epoch):
    return [rate for lesson in epoch.lessons for rate in lesson.rates]


def test_classic_on_mnist_sees_605000_images_an_epoch_and_then_660000():
    epochs = plan("classic", 60_000, held_out=5000)
    sizes = [sum(sum(lesson.batches) for lesson in epoch.lessons) for epoch in epochs]
    assert sizes == [605_000] * 8 + [660_000] * 3
    assert {rate for epoch in epochs for rate in rates(epoch)} == {1e-3}


@pytest.mark.parametrize(("images", "batches"), [(65, [32, 33]), (64, [32, 32]), (5, [5])])
def test_the_last_batch_is_never_a_stray_image(images, batches):
    assert plan("standard", images, epochs=1)[0].lessons[0].batches == batches


def test_shards_tile_the_epoch():
    shards = [lesson.shard for lesson in plan("standard", 10_001, epochs=1)[0].lessons]
    assert [(each.start, each.stop) for each in shards] == [(0, 4096), (4096, 8192), (8192, 10_001)]


def test_stages_step_the_rate_and_stretch_to_the_epochs():
    stages = [{"epochs": 1, "rate": 0.1}, {"epochs": 2, "rate": 0.01}]
    for epochs, expected in (("auto", [0.1, 0.01, 0.01]), (6, [0.1] * 2 + [0.01] * 4), (1, [0.1])):
        planned = plan("jitter", 300, stages=stages, epochs=epochs)
        assert [set(rates(epoch)) for epoch in planned] == [{rate} for rate in expected]


def test_the_linear_schedule_peaks_after_a_tenth_and_ends_at_zero():
    found = np.concatenate([rates(epoch) for epoch in plan("standard", 3200, epochs=10)])
    assert (found.argmax(), len(found)) == (100, 1000)
    assert [found[0], found.max(), found[-1]] == pytest.approx([0, 0.01, 0], abs=1e-4)


def test_augmentation_spares_clean_epochs_and_tapers():
    def strengths(epochs):
        return [epoch.lessons[0].shard.strength for epoch in epochs]

    assert strengths(plan("jitter", 300, epochs=3)) == [0, 1, 1]
    assert strengths(plan("standard", 300, epochs=10, refit=True)) == [1] * 6 + [0.5] * 6
