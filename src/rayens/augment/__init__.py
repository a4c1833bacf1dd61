"""Augmentation as batched tensor operations, and the shards that it fills."""

from rayens.augment.distort import distort
from rayens.augment.randomness import image_keys, seed_of
from rayens.augment.shards import Shard, ShardMaker, ShardSpec

__all__ = ["Shard", "ShardMaker", "ShardSpec", "distort", "image_keys", "seed_of"]
