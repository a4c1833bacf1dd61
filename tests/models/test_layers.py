import pytest
import torch
from samples import tiny_task

from rayens import InputError
from rayens.models import build_classifier, check_architecture
from rayens.models.layers import Dropout
from rayens.recipes import load_recipe


def header_for(recipe, shape=(1, 28, 28), classes=10, **settings):
    settings = {"network": load_recipe(recipe).network} | settings
    return (
        tiny_task(settings, recipe, count=4 * classes, shape=shape, classes=classes).jobs[0].header
    )


@pytest.mark.parametrize(("recipe", "parameters"), [("classic", 291_882), ("jitter", 600_810)])
def test_the_source_networks_have_their_parameter_counts(recipe, parameters):
    header = header_for(recipe)
    assert check_architecture(header.architecture, header.data) == parameters


def test_classic_starts_as_keras_would():
    header = header_for("classic")
    layers = build_classifier(header.architecture, header.data).network
    convolution, norm = layers[3], layers[5]
    glorot_limit = (6 / (9 * 32 + 9 * 32)) ** 0.5
    assert convolution.weight.abs().max().item() == pytest.approx(glorot_limit, rel=0.01)
    assert not convolution.bias.any()
    assert (norm.eps, norm.momentum) == (1e-3, 0.01)


@pytest.mark.parametrize("shape", [(1, 8, 8), (1, 10, 10), (3, 9, 40), (3, 32, 32), (3, 64, 64)])
def test_the_compact_network_fits_any_image(shape):
    header = header_for("standard", shape, classes=7)
    network = build_classifier(header.architecture, header.data)
    assert network(torch.zeros(2, *shape, dtype=torch.uint8)).shape == (2, 7)


def test_a_network_that_shrinks_the_image_to_nothing_is_refused_by_layer():
    with pytest.raises(InputError, match=r"Layer 14 of the network, `conv 128`, leaves nothing"):
        header_for("classic", (1, 10, 10))


def test_a_convolution_after_a_dense_layer_is_refused():
    with pytest.raises(InputError, match="`conv 4`, needs an image"):
        header_for("standard", network="dense 8, conv 4, dense")


@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
def test_dropout_drops_its_share_keeps_the_mean_and_is_off_in_evaluation(memory_format):
    ones = torch.ones(51, 7, 23, 23).to(memory_format=memory_format).requires_grad_()
    dropped = Dropout(0.3)(ones)
    assert dropped.unique().tolist() == pytest.approx([0, 1 / 0.7])
    assert dropped.mean(dim=(0, 2, 3)).tolist() == pytest.approx([1] * 7, abs=0.025)
    assert torch.equal(torch.autograd.grad(dropped.sum(), ones)[0], dropped)
    assert torch.equal(Dropout(0.3).eval()(ones), ones)
