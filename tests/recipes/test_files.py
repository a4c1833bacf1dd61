from pathlib import Path

import pytest
from samples import tiny_task

from rayens import InputError
from rayens.recipes import built_in_recipes, fit_recipe, load_recipe, parse_recipe, to_toml

LADDER = sorted((Path(__file__).parents[2] / "examples" / "ladder").glob("*.toml"))


@pytest.mark.parametrize("name", built_in_recipes())
def test_a_recipe_survives_toml_and_fitting_it_again_changes_nothing(name):
    fitted = fit_recipe(load_recipe(name), 500, (1, 28, 28))
    again = parse_recipe(to_toml(fitted).encode(), "recipe.toml")
    assert again == fitted == fit_recipe(again, 500, (1, 28, 28))


def test_flags_beat_the_file_which_beats_its_base_and_siblings_stay(tmp_path):
    file = tmp_path / "mine.toml"
    file.write_text(
        'base = "classic"\r\nepochs = 2\r\nseed = 3\r\n[augment]\r\nzoom = 0.3', "utf-8-sig"
    )
    recipe = load_recipe(file, {"epochs": 4, "seed": None, "augment.shear": 0.1})
    assert (recipe.epochs, recipe.seed, recipe.batch_size) == (4, 3, 64)
    assert (recipe.augment.zoom, recipe.augment.shear, recipe.augment.rotation) == (0.3, 0.1, 6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("epoch = 3", "no setting epoch. Did you mean epochs?"),
        ("rotation = 3", "Did you mean augment.rotation?"),
        ("[augment]\nzooom = 3", "no setting augment.zooom. Did you mean augment.zoom?"),
        ("dropout = 1.5", "dropout = 1.5 should be less than 1"),
        ("epochs = 0", "epochs = 0 should be greater than or equal to 1, or should be 'auto'"),
        ("[optimizer]\nkind = 'sgd'", "optimizer.kind = 'sgd' should be 'adamw' or 'adadelta'"),
        ("[optimizer]\nrate = nan", "optimizer.rate = nan should be a finite number"),
        ("[[stages]]\nepochs = 1\nrate = -1", "stages.0.rate = -1 should be greater than 0"),
        ("network = 'conv 8, maxpool 2, dense'", "should read `conv WIDTH"),
        ("network = 'lstm 8, dense'", "has no layer `lstm 8`. Layers are conv, pool"),
        ("network = 'conv 8, dense 10'", "should end with `dense`"),
        ("base = 'slow'", "base = 'slow' should be one of best, classic, fast"),
        ("epochs = = 3", "is not TOML"),
    ],
)
def test_a_mistake_names_the_file_the_setting_and_what_is_accepted(text, message):
    with pytest.raises(InputError) as error:
        parse_recipe(text.encode(), "mine.toml")
    assert str(error.value).startswith("mine.toml")
    assert message in str(error.value)


@pytest.mark.parametrize("name", ["standard", "fast"])
@pytest.mark.parametrize("images", [500, 5000, 60_000, 500_000])
def test_sets_of_any_size_get_enough_steps(name, images):
    recipe = fit_recipe(load_recipe(name), images, (1, 28, 28))
    assert 250 <= recipe.epochs * recipe.copies * images / recipe.batch_size <= 12_000


@pytest.mark.parametrize("name", ["fast", "standard", "best", "objects"])
@pytest.mark.parametrize("shape", [(1, 8, 8), (3, 32, 32), (1, 20, 64)])
def test_the_modern_recipes_take_images_of_any_shape(name, shape):
    recipe = load_recipe(name)
    jobs = tiny_task({"network": recipe.network, "members": 2}, recipe, 20, shape=shape).jobs
    assert len({job.header.architecture.network for job in jobs}) == len(recipe.network)


def test_given_epochs_are_single_passes():
    recipe = fit_recipe(load_recipe("standard", {"epochs": 2}), 500, (1, 28, 28))
    assert (recipe.epochs, recipe.copies) == (2, 1)


def test_the_ladder_has_distinct_rungs_that_fit_mnist():
    recipes = [load_recipe(file) for file in LADDER]
    architectures = {
        tiny_task({"network": each.network}, each, 20, shape=(1, 28, 28))
        .jobs[0]
        .header.architecture
        for each in recipes
    }
    assert len(architectures) == len(LADDER) == 18
