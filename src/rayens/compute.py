"""Where members are trained. None of this is part of a run's identity."""

from dataclasses import dataclass
from typing import Literal, TypedDict

from rayens.errors import InputError

EngineName = Literal["local", "ray"]
DeviceName = Literal["auto", "cpu", "cuda", "mps"]


@dataclass(frozen=True, kw_only=True)
class Compute:
    engine: EngineName = "local"
    """local needs no Ray. ray joins a running cluster, or else starts a private one."""
    device: DeviceName = "auto"
    """auto takes a GPU if there is one."""
    threads: int | None = None
    """Threads for each member. By default the members share the cores equally."""
    cuda_graphs: bool | None = None
    """Replay each member's step as a CUDA graph. By default, all networks but your own modules."""
    cpus_per_member: float | None = None
    """With Ray: CPUs to reserve for each member. The default is its threads."""
    gpus_per_member: float | None = None
    """With Ray: a GPU or a fraction of one. The default is one, or a share if there are few."""
    producers: int | None = None
    """With Ray: the number of actors that make shards."""

    def __post_init__(self) -> None:
        if self.engine not in ("local", "ray"):
            raise InputError(f"--engine {self.engine} should be local or ray.")
        for name in ("threads", "cpus_per_member", "gpus_per_member", "producers"):
            value, flag = getattr(self, name), "--" + name.replace("_", "-")
            if value is None:
                continue
            if name == "gpus_per_member" and not 0 <= value <= 1:
                raise InputError(f"{flag} {value:g} should be from 0 to 1: a member uses one GPU.")
            if name != "gpus_per_member" and not 0 < value <= 1024:
                raise InputError(f"{flag} {value:g} should be above 0, and at most 1024.")
            if name != "threads" and self.engine != "ray":
                raise InputError(f"{flag} is for the Ray engine. Add --engine ray.")
        wanted = {"cpu": False, "cuda": True}.get(self.device)
        if None not in (wanted, self.gpus_per_member) and wanted != bool(self.gpus_per_member):
            raise InputError(f"--gpus-per-member contradicts --device {self.device}. Drop one.")


class ComputeOptions(TypedDict, total=False):
    """The fields of Compute, as keyword arguments of the Python API."""

    engine: EngineName
    device: DeviceName
    threads: int | None
    cuda_graphs: bool | None
    cpus_per_member: float | None
    gpus_per_member: float | None
    producers: int | None


def default_threads(cores: int, members: int) -> int:
    """An equal share of the cores. Networks this small gain nothing from more than eight."""
    return min(max(1, cores // members), 8)
