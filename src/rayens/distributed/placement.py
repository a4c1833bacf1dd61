"""What each member asks of a cluster, and how many run at once."""

import math
import os
from dataclasses import dataclass
from pathlib import Path

import ray
import yaml

from rayens.compute import Compute, default_threads
from rayens.errors import InputError

_MOST_ON_A_GPU = 5
_MOST_AT_ONCE = 16  # Each trainer keeps three processes on the driver's node.


@dataclass(frozen=True)
class Node:
    cpus: float
    gpus: float = 0

    def __str__(self) -> str:
        return " and ".join(
            f"{count:.2g} {name}" if count < 1 else f"{count:g} {name}{'s' * (count > 1)}"
            for name, count in (("CPU", self.cpus), ("GPU", self.gpus))
            if count
        ) or "nothing"  # fmt: skip


@dataclass(frozen=True)
class Capacity:
    live: list[Node]
    launchable: list[Node]  # the cluster at its largest, if a launcher's autoscaler can grow it
    open_ended: bool = False  # an autoscaler can add nodes, of kinds that cannot be seen from here

    @property
    def largest(self) -> list[Node]:
        return self.launchable or self.live

    @property
    def grows(self) -> bool:
        return self.open_ended or bool(self.launchable)


@dataclass(frozen=True)
class Placement:
    member: Node  # what one member reserves
    threads: int
    at_once: int
    producers: int


def survey_cluster() -> Capacity:
    resources = (node["Resources"] for node in ray.nodes() if node["Alive"])
    live = [Node(each.get("CPU", 0), each.get("GPU", 0)) for each in resources]
    # KubeRay starts its head with --no-monitor when it runs an autoscaler beside it.
    kuberay = "--no-monitor" in os.environ.get("KUBERAY_GEN_RAY_START_CMD", "")
    return Capacity(live, launchable_nodes(Path.home() / "ray_bootstrap_config.yaml"), kuberay)


def launchable_nodes(config_file: Path) -> list[Node]:
    """From the copy of its cluster file that the launcher leaves on the head."""
    config = yaml.safe_load(config_file.read_text("utf-8")) if config_file.is_file() else {}
    nodes = []
    for name, kind in config.get("available_node_types", {}).items():
        count = min(kind.get("max_workers", 0), config.get("max_workers", math.inf))
        resources = kind.get("resources", {})
        node = Node(resources.get("CPU", 0), resources.get("GPU", 0))
        nodes += [node] * (count + (name == config.get("head_node_type")))
    return nodes if any(node.cpus for node in nodes) else []


def room(nodes: list[Node], member: Node) -> int:
    """How many such members these nodes hold."""
    on_a_gpu = math.floor(1 / member.gpus + 1e-6) if member.gpus else 0
    return sum(
        min(math.floor(node.cpus / member.cpus + 1e-6), int(node.gpus) * on_a_gpu)
        if member.gpus
        else math.floor(node.cpus / member.cpus + 1e-6)
        for node in nodes
    )


def place(capacity: Capacity, members: int, compute: Compute) -> Placement:
    """Raises InputError for a request that the cluster can never meet."""
    if compute.device == "mps":
        raise InputError("Ray cannot place members on --device mps. Use --engine local.")
    nodes = capacity.largest
    gpus = _gpu_share(sum(int(node.gpus) for node in nodes), members, compute, capacity.open_ended)
    threads = compute.threads or max(1, int(compute.cpus_per_member or 1))
    if not (compute.threads or compute.cpus_per_member or gpus):
        most = default_threads(int(sum(node.cpus for node in nodes)), members)
        threads = next((n for n in range(most, 1, -1) if room(nodes, Node(n)) >= members), 1)
    member = Node(compute.cpus_per_member or threads, gpus)

    at_once = min(members, _MOST_AT_ONCE, members if capacity.open_ended else room(nodes, member))
    if not at_once:
        kinds = "; ".join(f"{nodes.count(node)} with {node}" for node in dict.fromkeys(nodes))
        raise InputError(
            f"Each member asks for {member} on one node, and the cluster has no such node. "
            f"Its nodes{', at its largest' if capacity.grows else ''}: {kinds}. "
            "Lower --threads, --cpus-per-member or --gpus-per-member, or use --device auto."
        )
    if len(nodes) == 1 and member == Node(1) and not compute.cpus_per_member and members % at_once:
        # Five members on two cores go as three and two, not with a core idle for the fifth.
        at_once = min(math.ceil(members / (members // at_once)), _MOST_AT_ONCE)
        member = Node(min(1, _round_down(nodes[0].cpus / at_once)))
    # A producer keeps up with about thirty CPU threads that train, but not with one GPU.
    wanted = 4 * at_once if gpus else math.ceil(at_once * threads / 16)
    cpus_now = int(sum(node.cpus for node in capacity.live))
    producers = compute.producers or max(2, min(wanted, cpus_now or os.cpu_count() or 1))
    return Placement(member, threads, at_once, producers)


def _gpu_share(gpus: int, members: int, compute: Compute, open_ended: bool) -> float:
    if compute.gpus_per_member is not None:
        return compute.gpus_per_member
    if compute.device == "cpu" or (compute.device == "auto" and not gpus):
        return 0
    if open_ended or not gpus:
        return 1
    sharing = min(math.ceil(members / gpus), _MOST_ON_A_GPU)
    return _round_down(1 / sharing)


def _round_down(amount: float) -> float:
    return math.floor(amount * 10_000) / 10_000  # Ray counts in ten-thousandths.
