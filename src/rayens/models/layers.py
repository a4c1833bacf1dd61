"""From a list of layers to a torch module."""

import math

import torch
from torch import Tensor, nn

from rayens.checkpoint import Architecture
from rayens.errors import InputError
from rayens.models.winograd import Conv3x3
from rayens.recipes.network import Layer, parse_layers
from rayens.schema import Schema

Shape = tuple[int, ...]  # (C, H, W), or (features,) once flat


class Dropout(nn.Dropout):
    """Draws 16 random bits for each value: on a CPU, torch's own spends its time drawing."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training or self.p == 0 or input.device.type != "cpu":
            return super().forward(input)
        words = torch.empty(-(-input.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        bits = words.view(torch.int16).as_strided(input.shape, torch.empty_like(input).stride())
        dropped = min(round(self.p * 2**16), 2**16 - 1)
        mask = torch.ge(bits, dropped - 2**15, out=torch.empty_like(input))
        return input * mask.mul_(1 / (1 - self.p))


def stack_layers(architecture: Architecture, schema: Schema) -> nn.Sequential:
    layers = parse_layers(architecture.network)
    modules: list[nn.Module] = []
    shape: Shape = schema.shape
    for position, layer in enumerate(layers):
        name = f"Layer {position + 1} of the network, `{layer.text}`,"
        if layer.kind == "dense" and len(shape) > 1:
            modules.append(nn.Flatten())
            shape = (math.prod(shape),)
        if layer.kind in ("conv", "pool", "pad", "average") and len(shape) == 1:
            raise InputError(f"{name} needs an image, so it should come before `dense`.")
        bias = [each.kind for each in layers[position + 1 : position + 2]] != ["norm"]
        module, after = _build(layer, shape, bias, architecture, len(schema.classes))
        if min(after) < 1:
            raise InputError(
                f"{name} leaves nothing of its {shape[1]}×{shape[2]} input; the images are "
                f"{schema.shape[1]}×{schema.shape[2]}. Add padding, remove a layer, or use a "
                "recipe that fits itself to the data, such as `standard`."
            )
        if architecture.initialisation == "keras":
            _initialise_as_keras(module)
        modules.append(module)
        shape = after
    return nn.Sequential(*modules)


def _build(
    layer: Layer, shape: Shape, bias: bool, architecture: Architecture, classes: int
) -> tuple[nn.Module, Shape]:
    """The layer's module, and the shape that it gives."""
    channels, *sides = shape
    amount = int(layer.amount or 0)

    def slide(size: int, stride: int, padding: int) -> list[int]:
        return [(side + 2 * padding - size) // stride + 1 for side in sides]

    match layer.kind:
        case "conv":
            window = layer.size, layer.stride or 1, layer.size // 2 if layer.same else 0
            kind = Conv3x3 if window[:2] == (3, 1) else nn.Conv2d
            return kind(channels, amount, *window, bias=bias), (amount, *slide(*window))
        case "pool":
            window = amount, layer.stride or amount, 0
            return nn.MaxPool2d(*window), (channels, *slide(*window))
        case "pad":
            return nn.ZeroPad2d(amount), (channels, *slide(1, 1, amount))
        case "average":
            return nn.AdaptiveAvgPool2d(1), (channels, 1, 1)
        case "dense":
            return nn.Linear(channels, amount or classes, bias=bias), (amount or classes,)
        case "norm":
            return (nn.BatchNorm2d if sides else nn.BatchNorm1d)(channels), shape
        case "dropout":
            return Dropout(architecture.dropout if layer.amount is None else layer.amount), shape
        case _:
            return nn.ReLU(), shape


def _initialise_as_keras(module: nn.Module) -> None:
    if isinstance(module, nn.Conv2d | nn.Linear):
        nn.init.xavier_uniform_(module.weight)
        if module.bias is not None:
            nn.init.zeros_(module.bias)
    if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d):
        module.eps, module.momentum = 1e-3, 0.01
