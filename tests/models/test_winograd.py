import pytest
import torch
from torch import nn
from torch.profiler import ProfilerActivity, profile

from rayens.models.winograd import Conv3x3, convolve, plan_axis


def images_of(*shape):
    return torch.randn(shape).contiguous(memory_format=torch.channels_last).requires_grad_()


def goes_direct(layer, images):
    with profile(activities=[ProfilerActivity.CPU]) as calls:
        layer(images)
    return any(call.name == "aten::conv2d" for call in calls.events())


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize(
    ("height", "width", "padding"),
    [(1, 2, 1), (3, 3, 0), (7, 7, 1), (8, 8, 0), (14, 5, 0), (9, 15, 1), (28, 28, 1)],
)
def test_results_and_gradients_are_torchs(height, width, padding, bias):
    layer = nn.Conv2d(7, 6, 3, padding=padding, bias=bias)
    images = images_of(5, 7, height, width)
    axes = plan_axis(height, padding), plan_axis(width, padding)
    ours, torchs = convolve(images, layer.weight, layer.bias, *axes), layer(images)
    upstream = torch.randn_like(torchs)

    def with_gradients(result):
        return result, *torch.autograd.grad(result, [images, *layer.parameters()], upstream)

    for found, expected in zip(with_gradients(ours), with_gradients(torchs), strict=True):
        torch.testing.assert_close(found, expected, rtol=0, atol=1e-4 * expected.abs().max().item())


def test_the_result_and_the_gradient_stay_channels_last():
    images = images_of(32, 64, 8, 8)
    result = Conv3x3(64, 64, 3)(images)
    (gradient,) = torch.autograd.grad(result.sum(), images)
    assert result.is_contiguous(memory_format=torch.channels_last)
    assert gradient.is_contiguous(memory_format=torch.channels_last)


@pytest.mark.parametrize(
    ("count", "channels", "side", "direct"),
    [(32, 64, 8, False), (32, 4, 8, True), (32, 32, 28, True), (1, 64, 8, True)],
)
def test_only_many_small_images_of_many_channels_are_transformed(count, channels, side, direct):
    layer = Conv3x3(channels, channels, 3)
    assert goes_direct(layer, images_of(count, channels, side, side)) == direct


def test_evaluation_and_narrow_floats_go_direct():
    layer, images = Conv3x3(64, 64, 3), images_of(32, 64, 8, 8)
    with torch.autocast("cpu", torch.bfloat16):
        assert goes_direct(layer, images)
    assert goes_direct(layer.eval(), images)
