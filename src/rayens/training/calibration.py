"""Temperature scaling (Guo et al., 2017)."""

import torch
from torch import Tensor


def fit_temperature(logits: Tensor, targets: Tensor) -> float:
    """The divisor of the logits that makes the targets likeliest.

    As in Platt's method, each target is trusted with probability (n + 1) / (n + 2). Otherwise a
    few images with no mistake among them would drive the temperature to zero.
    """
    logits = logits.double()
    right = logits.gather(1, targets[:, None])[:, 0]
    wrong = (logits.sum(dim=1) - right) / (logits.shape[1] - 1)
    wanted = torch.lerp(right, wrong, 1 / (len(logits) + 2)).mean()
    # The loss is convex in 1 / temperature, and flat where the expected logit is the wanted one.
    low, high = 0.05, 20.0
    for _ in range(20):
        middle = (low * high) ** 0.5
        expected = ((logits / middle).softmax(dim=1) * logits).sum(dim=1).mean()
        low, high = (middle, high) if expected > wanted else (low, middle)
    return float((low * high) ** 0.5)
