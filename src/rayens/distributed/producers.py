"""The actors that make shards, and a member's stream of shards from them."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

import ray
import torch
from numpy.typing import NDArray

from rayens.augment import Shard, ShardMaker, ShardSpec
from rayens.data.splits import Examples
from rayens.hardware import keep_freed_memory

_AHEAD = 3  # shards that a member orders before it needs them, or one for each producer


class Producer:
    maker: ShardMaker | None = None

    def make(self, examples: Examples, spec: ShardSpec) -> tuple[NDArray[Any], NDArray[Any]]:
        """The data comes by reference with each order, so a restarted producer needs no state."""
        if self.maker is None:
            keep_freed_memory()
            self.maker = ShardMaker(examples, torch.device("cpu"))
        shard = self.maker(spec)
        return shard.images.numpy(), shard.targets.numpy()


def start_producers(count: int) -> list[Any]:
    """They reserve no CPU, which would starve the members.

    Ray restarts one that dies, and its shards are made again.
    """
    actor = ray.remote(Producer).options(
        num_cpus=0, max_restarts=-1, max_task_retries=5, scheduling_strategy="SPREAD"
    )
    return [actor.remote() for _ in range(count)]


def stream_shards(
    producers: Sequence[Any], examples: "ray.ObjectRef[Examples]", specs: list[ShardSpec]
) -> Iterator[Shard]:
    def receive() -> Shard:
        images, targets = ray.get(ordered.popleft())
        return Shard(torch.tensor(images), torch.tensor(targets))

    ordered: deque[ray.ObjectRef[Any]] = deque()
    for index, spec in enumerate(specs):
        producer = producers[(index + spec.member) % len(producers)]
        ordered.append(producer.make.remote(examples, spec))
        if len(ordered) > max(_AHEAD, len(producers)):
            yield receive()
    while ordered:
        yield receive()
