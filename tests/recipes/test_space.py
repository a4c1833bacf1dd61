import pytest

from rayens import InputError
from rayens.recipes import load_recipe, parse_recipe
from rayens.recipes.space import Choice, Range, first_guesses, search_space


def space(text):
    return search_space(parse_recipe(f"[search]\n{text}".encode(), "mine.toml"))


def test_the_default_space_has_only_what_the_recipe_can_use():
    standard, classic, jitter = (
        search_space(load_recipe(n)) for n in ("standard", "classic", "jitter")
    )
    assert {"dropout", "augment.elastic_alpha", "augment.flip_x", "augment.cutout"} < set(standard)
    assert "augment.jitter" in set(jitter) - set(standard)
    assert "augment.elastic_alpha" not in classic
    assert "dropout" not in search_space(load_recipe("fast", {"network": "dropout 0.2, dense"}))
    assert "optimizer.rate" in set(search_space(load_recipe("fast"), True)) - set(standard)


def test_a_file_can_name_any_setting():
    assert space(
        'batch_size = ["log", 16, 256]\naugment.zoom = [0, 0.2]\n"augment.rotation" = [0, 9]\n'
        'network = ["choice", "compact 8", "dense"]'
    ) == {
        "batch_size": Range(16, 256, log=True, whole=True),
        "augment.zoom": Range(0, 0.2, log=False, whole=False),
        "augment.rotation": Range(0, 9, log=False, whole=False),
        "network": Choice(("compact 8", "dense")),
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dropuot = [0, 0.5]", "no setting dropuot"),
        ("dropout = [0.5, 0.5]", "empty range"),
        ('dropout = ["log", 0, 0.5]', "empty range"),
        ("dropout = [0, 2]", "should be less than 1"),
        ('dropout = ["choice"]', "should be .LOW, HIGH."),
        ("seed = [0, 9]", "cannot be searched"),
    ],
)
def test_a_bad_space_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        space(text)


def test_first_guesses_scale_the_augmentation_within_its_range():
    guesses = first_guesses(load_recipe("fast"), space("augment.rotation = [1, 13]"))
    assert [each["augment.rotation"] for each in guesses] == pytest.approx([5, 2, 1, 13])
