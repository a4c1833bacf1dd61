"""What lets members share a CUDA device: a lane for each, and steps replayed as graphs."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor


def in_own_lane[Item](work: Iterator[Item], device: torch.device) -> Iterator[Item]:
    """The same items, made on a CUDA stream and from a random state that nothing else uses.

    A graph reads its seed from its random state's memory, so members that shared one state would
    overwrite each other's seeds.
    """
    if device.type != "cuda":
        yield from work
        return
    stream, generator = torch.cuda.Stream(device), torch.Generator(device)
    stream.wait_stream(torch.cuda.current_stream(device))
    while True:
        with torch.cuda.stream(stream), _drawing_from(generator):
            item = next(work, None)
        if item is None:
            return
        yield item


@contextmanager
def _drawing_from(generator: torch.Generator) -> Iterator[None]:
    default = torch.cuda.default_generators[torch.cuda.current_device()]
    before = default.graphsafe_get_state()
    default.graphsafe_set_state(generator)
    try:
        yield
    finally:
        default.graphsafe_set_state(before)


class Captured:
    """Runs an update as a CUDA graph, once it has warmed up. A batch of another size runs as is.

    It does not keep the update, whose owner keeps it: the cycle would hold on to GPU memory.
    """

    _WARM_UP = 3

    def __init__(self) -> None:
        self.calls = 0
        self.graph: torch.cuda.CUDAGraph | None = None

    def run(
        self, update: Callable[[Tensor, Tensor], Tensor], images: Tensor, targets: Tensor
    ) -> Tensor:
        self.calls += 1
        if self.calls == 1:
            self.images, self.targets = images.clone(), targets.clone()
        if self.calls <= self._WARM_UP or images.shape != self.images.shape:
            return update(images, targets)
        if self.graph is None:
            self.graph = torch.cuda.CUDAGraph()
            with _capturing(self.graph):
                self.loss = update(self.images, self.targets)
        self.images.copy_(images)
        self.targets.copy_(targets)
        self.graph.replay()
        return self.loss


@contextmanager
def _capturing(graph: torch.cuda.CUDAGraph) -> Iterator[None]:
    # On the member's own stream: graphs captured on one stream share cuBLAS's workspace.
    stream, collecting = torch.cuda.current_stream(), gc.isenabled()
    gc.disable()  # Freeing another graph in the middle of a capture spoils it.
    try:
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            yield
    finally:
        if collecting:
            gc.enable()
