"""The `classic` network in plain PyTorch. As a script: TorchEnsemble training it on one thread."""

import json
import sys
import time
from contextlib import redirect_stdout
from itertools import pairwise

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

BATCH, WARM_UP, TIMED = 64, 15, 150  # the last two in steps of each of two members


class Classic(nn.Sequential):
    def __init__(self) -> None:
        def block(*widths: int) -> list[nn.Module]:
            layers: list[nn.Module] = [nn.ZeroPad2d(1)]
            for inputs, outputs in pairwise(widths):
                layers += [nn.Conv2d(inputs, outputs, 3), nn.ReLU()]
            return [*layers, nn.BatchNorm2d(widths[-1]), nn.Dropout(0.3), nn.MaxPool2d(3, 2)]

        head = [nn.Flatten(), nn.Linear(512, 10)]
        super().__init__(*block(1, 32, 32), *block(32, 64, 64, 128, 128), *head)


def main() -> None:
    from torchensemble import VotingClassifier

    torch.set_num_threads(1)
    for steps in (WARM_UP, TIMED):
        count = steps * BATCH
        examples = TensorDataset(torch.randn(count, 1, 28, 28), torch.randint(10, (count,)))
        ensemble = VotingClassifier(estimator=Classic, n_estimators=2, cuda=False)
        ensemble.set_optimizer("Adam")
        started = time.process_time()
        with redirect_stdout(sys.stderr):
            ensemble.fit(DataLoader(examples, BATCH, shuffle=True), epochs=1, save_model=False)
    print(json.dumps({"images_per_core_second": 2 * count / (time.process_time() - started)}))


if __name__ == "__main__":
    main()
