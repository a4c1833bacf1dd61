"""Random numbers as a pure function of coordinates, the same on every device.

Each image has a 64-bit key, and its numbers are a hash of that key. So its distortion does not
depend on which other images share its batch, or on who makes it.
"""

from hashlib import blake2b

import torch
from torch import Tensor


def seed_of(*coordinates: int | str) -> int:
    """A 63-bit seed for coordinates such as (seed, "dropout", member, epoch, shard)."""
    digest = blake2b("/".join(map(str, coordinates)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") >> 1


def image_keys(numbers: Tensor, *coordinates: int | str) -> Tensor:
    """A key for each of the numbered images, at these coordinates."""
    return _mix(numbers + seed_of(*coordinates))


def uniform(keys: Tensor, count: int, purpose: str) -> Tensor:
    """[N, count] numbers in the open interval (-1, 1), with 16 bits each."""
    counters = torch.arange(-(-count // 4), device=keys.device) + seed_of(purpose)
    bits = _mix(keys[:, None] + counters).view(torch.int16)[:, :count]
    return (bits.float() + 0.5) / 2**15


def normal(keys: Tensor, count: int, purpose: str) -> Tensor:
    return uniform(keys, count, purpose).erfinv_().mul_(2**0.5)


def _mix(values: Tensor) -> Tensor:
    """SplitMix64 (Steele, Lea and Flood, 2014) in signed integers, which wrap around alike."""

    def fold(word: Tensor, bits: int) -> Tensor:
        return word ^ (word >> bits).bitwise_and_((1 << 64 - bits) - 1)

    values = values * (0x9E3779B97F4A7C15 - 2**64)
    values = fold(values, 30) * (0xBF58476D1CE4E5B9 - 2**64)
    values = fold(values, 27) * (0x94D049BB133111EB - 2**64)
    return fold(values, 31)
