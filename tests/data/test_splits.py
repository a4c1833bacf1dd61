import numpy as np
import pytest
from samples import patterns

from rayens import InputError, Recipe
from rayens.data import Dataset, Split, read_dataset
from rayens.data.splits import split_examples


def split(images, labels, **settings):
    return split_examples(read_dataset(images, labels=labels), Recipe(**settings))


def test_validation_is_stratified_though_the_data_is_sorted_and_uneven():
    labels = np.repeat([0, 1, 2], [600, 300, 100])
    examples = split(patterns(1000)[0], labels, validation=0.1)
    assert np.bincount(examples.targets[examples.folds == 0]).tolist() == [60, 30, 10]


@pytest.mark.parametrize(("validation", "count"), [("auto", 24), (0.25, 60), (17, 17), (0, 0)])
def test_validation_is_a_fraction_or_a_count(validation, count):
    assert (split(*patterns(240), validation=validation).folds == 0).sum() == count


def test_the_split_depends_on_neither_seed_nor_row_order():
    images, labels = patterns(240)
    one, other = split(images, labels, seed=1), split(images[::-1], labels[::-1], seed=2)
    assert set(one.validation().hashes) == set(other.validation().hashes)


def test_a_class_with_one_image_keeps_it_for_training():
    examples = split(patterns(21)[0], [0] * 10 + [1] * 10 + [2], validation=18)
    assert examples.targets[examples.rows(held_out=0)].tolist() == [0, 1, 2]
    with pytest.raises(InputError, match="At most 18"):
        split(patterns(21)[0], [0] * 10 + [1] * 10 + [2], validation=19)


@pytest.mark.parametrize("settings", [{"validation": 0.3}, {"folds": 3}])
def test_copies_of_an_image_are_never_on_both_sides(settings):
    images, labels = patterns(60)
    examples = split(np.concatenate([images] * 3), np.tile(labels, 3), **settings)
    held_out = examples.hashes[examples.folds == 0]
    assert len(held_out) >= 54
    assert not np.isin(held_out, examples.trained_on(held_out=0)).any()


def test_folds_are_even_and_stratified():
    examples = split(*patterns(240), folds=4)
    assert np.bincount(examples.folds * 3 + examples.targets).tolist() == [20] * 12


def test_a_supplied_validation_split_is_used_unless_a_size_is_given():
    images, labels = patterns(90)
    train = read_dataset(images, labels=labels)
    supplied = Split(patterns(12, seed=5)[0], patterns(12)[1].astype(str))
    dataset = Dataset("both", train.schema, train.train, supplied)
    assert np.array_equal(split_examples(dataset, Recipe()).validation().images, supplied.images)
    assert len(split_examples(dataset, Recipe(validation=30)).rows(held_out=0)) == 72
