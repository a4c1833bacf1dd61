"""Turning a trained network into one that only predicts, with less to compute."""

from copy import deepcopy

import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval, fuse_linear_bn_eval

from rayens.models.classifier import Classifier


def folded(classifier: Classifier) -> Classifier:
    """A frozen copy, with no dropout and with batch norm folded into the layer before it.

    Only a plain sequence of layers is known to run in order; any other module is left as it is.
    """
    copy = deepcopy(classifier).eval().requires_grad_(False)
    if type(copy.network) is nn.Sequential and classifier.memory_format == torch.channels_last:
        layers: list[nn.Module] = []
        for layer in copy.network:
            match layers[-1:], layer:
                case [nn.Conv2d() as convolution], nn.BatchNorm2d():
                    layers[-1] = fuse_conv_bn_eval(convolution, layer)
                case [nn.Linear() as dense], nn.BatchNorm1d():
                    layers[-1] = fuse_linear_bn_eval(dense, layer)
                case _, nn.ReLU():
                    layers.append(nn.ReLU(inplace=True))
                case _, nn.Dropout():
                    pass
                case _:
                    layers.append(layer)
        copy.network = nn.Sequential(*layers)
    return copy
