"""Shards: a few thousand images, shuffled, distorted and ready to train on."""

import warnings
from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor

from rayens.augment.distort import distort
from rayens.augment.randomness import image_keys, seed_of
from rayens.data.splits import Examples
from rayens.hardware import torch_threads
from rayens.recipes import Augment

_CACHED_PIXELS = 200_000  # A CPU distorts this many at once, so that they stay in its cache.


@dataclass(frozen=True)
class ShardSpec:
    """With the data, all that a shard depends on. Anyone can make it, at any time."""

    augment: Augment
    seed: int
    member: int
    epoch: int
    held_out: int | None  # the fold to leave out
    copies: int
    start: int  # positions in the epoch's shuffled order
    stop: int
    strength: float  # of the augmentation; 0 leaves the images as they are


@dataclass(frozen=True)
class Shard:
    images: Tensor  # uint8 [N, C, H, W]
    targets: Tensor  # int64 [N]


class ShardMaker:
    """Holds the labelled images on a device, and makes shards there."""

    def __init__(self, examples: Examples, device: torch.device) -> None:
        with warnings.catch_warnings(action="ignore"):  # Ray's arrays are read-only; so are we.
            self.images = torch.from_numpy(examples.images).to(device)
        self.examples, self.targets = examples, torch.tensor(examples.targets, device=device)
        self._order = lru_cache(maxsize=8)(self._shuffle)

    def __call__(self, spec: ShardSpec) -> Shard:
        # One thread, so that the rounding is the same in a producer and in a member's process.
        with torch_threads(1):
            order = self._order(spec.seed, spec.member, spec.epoch, spec.held_out, spec.copies)
            numbers = order[spec.start : spec.stop]
            on_cpu = self.images.device.type == "cpu"
            chunk = -(-_CACHED_PIXELS // self.images[0].numel()) if on_cpu else len(numbers)
            images = torch.cat([self.copies(part, spec) for part in numbers.split(chunk)])
            return Shard(images, self.targets[numbers // spec.copies])

    def copies(self, numbers: Tensor, spec: ShardSpec) -> Tensor:
        """The distorted copies with these numbers: row × copies + copy."""
        images = self.images.index_select(0, numbers // spec.copies)
        if not spec.strength:
            return images
        keys = image_keys(numbers, spec.seed, "augment", spec.member, spec.epoch)
        fixed = spec.augment.fixed_alphas
        field_keys = image_keys(numbers, spec.seed, "fixed copies") if fixed else keys
        choices = _on_device(fixed or (spec.augment.elastic_alpha,), numbers.device)
        alphas = choices[numbers % len(choices)]
        return distort(images, spec.augment, keys, field_keys, alphas, spec.strength)

    def _shuffle(
        self, seed: int, member: int, epoch: int, held_out: int | None, copies: int
    ) -> Tensor:
        rows = torch.from_numpy(self.examples.rows(held_out))
        numbers = (rows[:, None] * copies + torch.arange(copies)).flatten()
        generator = torch.Generator().manual_seed(seed_of(seed, "order", member, epoch))
        return numbers[torch.randperm(len(numbers), generator=generator)].to(self.images.device)


@lru_cache(maxsize=16)
def _on_device(values: tuple[float, ...], device: torch.device) -> Tensor:
    return torch.tensor(values, dtype=torch.float32, device=device)
