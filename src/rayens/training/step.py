"""One training step. It reads nothing back from the device, so a GPU never waits for the host."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from rayens.checkpoint import Tensors, prefixed, section
from rayens.hardware import autocast, fast_dtype
from rayens.recipes import Optimizer, Recipe
from rayens.training.cuda import Captured


class Step:
    """Updates a network from a batch. It owns the optimiser, so a new Step is a fresh start."""

    def __init__(self, network: nn.Module, recipe: Recipe, device: torch.device, capture: bool):
        self.network, self.device, self.smoothing = network, device, recipe.label_smoothing
        self.parameters = [each for each in network.parameters() if each.requires_grad]
        self.optimizer = _optimizer(self.parameters, recipe.optimizer, device)
        self.dtype = training_dtype(device, recipe.optimizer)
        self.scaler = torch.amp.GradScaler(
            device.type, 2.0**12, enabled=self.dtype == torch.float16
        )
        self.captured = Captured() if capture else None

    def __call__(self, images: Tensor, targets: Tensor, rate: float) -> Tensor:
        """The batch's mean loss, still on the device."""
        (group,) = self.optimizer.param_groups
        group["lr"] = group["lr"].fill_(rate) if isinstance(group["lr"], Tensor) else rate
        if self.captured:
            return self.captured.run(self._update, images, targets)
        return self._update(images, targets)

    def _update(self, images: Tensor, targets: Tensor) -> Tensor:
        self.optimizer.zero_grad()
        with autocast(self.device, self.dtype):
            logits = self.network(images)
        loss = cross_entropy(logits, targets, label_smoothing=self.smoothing)
        self.scaler.scale(loss).backward()
        self.scaler.step(self.optimizer)
        self.scaler.update()
        return loss.detach()

    def state(self) -> Tensors:
        tensors: Tensors = {}
        for index, parameter in enumerate(self.parameters):
            tensors |= prefixed(str(index), self.optimizer.state.get(parameter, {}))
        return tensors

    def restore(self, tensors: Tensors) -> None:
        """Take over a state from any device. A loss scale is not part of it: it settles anew."""
        for index, parameter in enumerate(self.parameters):
            self.optimizer.state[parameter] = {
                # Fused kernels walk through memory, so a moment needs its parameter's layout.
                name: torch.empty_like(parameter).copy_(value)
                if name != "step"
                else value.to(self.device, copy=True)
                for name, value in section(str(index), tensors).items()
            }


def training_dtype(device: torch.device, optimizer: Optimizer) -> torch.dtype:
    dtype = fast_dtype(device)
    # Only a fused optimiser can skip an overflowing fp16 step without asking the host.
    return torch.float32 if dtype == torch.float16 and optimizer.kind != "adamw" else dtype


def _optimizer(
    parameters: list[nn.Parameter], settings: Optimizer, device: torch.device
) -> torch.optim.Optimizer:
    on_cuda = device.type == "cuda"
    # A captured graph keeps the address of a tensor, but the value of a float.
    rate = torch.tensor(settings.rate, device=device) if on_cuda else settings.rate
    epsilon, decay = settings.epsilon, settings.weight_decay
    if settings.kind == "adadelta":
        return torch.optim.Adadelta(
            parameters, rate, settings.beta2, epsilon, decay, capturable=on_cuda
        )
    betas = settings.beta1, settings.beta2
    return torch.optim.AdamW(
        parameters, rate, betas, epsilon, decay, fused=True, capturable=on_cuda
    )
