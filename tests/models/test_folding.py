import pytest
import torch
from torch import nn
from untrained import SCHEMA, noise, plain_probabilities, write_member

from rayens import Ensemble


@pytest.mark.parametrize(
    ("network", "norms_left"),
    [
        ("conv 4 norm relu, dropout 0.5, conv 4 stride 2 same norm relu, dense norm", 0),
        ("norm, pad 1, conv 4 relu norm, pool 2, dense 8 relu norm, dropout 0.3, dense", 3),
        ("relu, conv 4, dropout 0.2, norm norm relu, average, dense", 0),
    ],
)
def test_a_folded_network_computes_what_the_trained_one_does(tmp_path, network, norms_left):
    file = write_member(tmp_path / "member.safetensors", schema=SCHEMA, network=network)
    [member] = Ensemble.load(file, device="cpu").members
    images = noise(20, seed=1).images

    found = member.probabilities(images, torch.float32)

    assert found == pytest.approx(plain_probabilities(file, images), abs=1e-5)
    layers = list(member.network.modules())
    assert sum(isinstance(each, nn.BatchNorm1d | nn.BatchNorm2d) for each in layers) == norms_left
    assert not any(isinstance(each, nn.Dropout) for each in layers)
