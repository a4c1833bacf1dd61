"""Running a network over any number of images."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from rayens.hardware import autocast, fast_dtype

_BATCH_PIXELS = {"cpu": 200_000}  # A CPU is fastest while the activations stay in its cache.


@torch.no_grad()
def logits_of(
    network: nn.Module,
    images: NDArray[np.uint8],
    device: torch.device,
    dtype: torch.dtype | None = None,
) -> Tensor:
    """[N, classes], on the CPU, with dropout off and batch norm frozen.

    `dtype` is the format to compute in; by default the device's fastest.
    """
    size = max(1, _BATCH_PIXELS.get(device.type, 2_000_000) // images[0].size)
    network.eval()
    with autocast(device, dtype or fast_dtype(device)):
        batches = (images[start : start + size] for start in range(0, len(images), size))
        return torch.cat([network(torch.tensor(batch, device=device)).cpu() for batch in batches])
