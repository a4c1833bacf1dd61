"""Turning a trained stack of layers into one that only predicts, with less to compute."""

from collections.abc import Iterable

from torch import nn
from torch.nn.utils import fuse_conv_bn_eval, fuse_linear_bn_eval


def fold_layers(layers: Iterable[nn.Module]) -> nn.Sequential:
    """The same function with no dropout, and with batch norm folded into the layer before it.

    The layers must be in evaluation mode.
    """
    folded: list[nn.Module] = []
    for layer in layers:
        match folded[-1:], layer:
            case [nn.Conv2d() as convolution], nn.BatchNorm2d():
                folded[-1] = fuse_conv_bn_eval(convolution, layer)
            case [nn.Linear() as dense], nn.BatchNorm1d():
                folded[-1] = fuse_linear_bn_eval(dense, layer)
            case _, nn.ReLU():
                folded.append(nn.ReLU(inplace=True))
            case _, nn.Dropout():
                pass
            case _:
                folded.append(layer)
    return nn.Sequential(*folded)
