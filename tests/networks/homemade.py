"""A user's own networks. `Gated` lets a test catch a member in the middle of its second epoch."""

import os
import time
from pathlib import Path

from torch import nn


class Plain(nn.Module):
    def __init__(self, shape, classes):
        super().__init__()
        self.convolution = nn.Conv2d(shape[0], 4, 3, padding=1)
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(4 * shape[1] * shape[2], classes))

    def forward(self, images):
        return self.head(self.convolution(images).relu().view(len(images), -1))


class Gated(Plain):
    steps = 0

    def forward(self, images):
        self.steps += self.training
        gate = Path(os.environ.get("GATE", "/nowhere"))
        if self.training and self.steps == 9 and (gate / "closed").exists():
            (gate / f"waiting-{os.getpid()}").touch()
            while (gate / "closed").exists():
                time.sleep(0.05)
        if self.training and (gate / "broken").exists():
            raise ArithmeticError("the network is broken")
        return super().forward(images)


class TooNarrow(Plain):
    def forward(self, images):
        return super().forward(images)[:, :1]
