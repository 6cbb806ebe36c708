"""Which of a cluster's nodes each service goes on. It knows nothing of Ray."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Service = Literal["synth_worker", "policy", "trainer"]
ROLES = ("head", "synth_worker", "policy", "trainer")
"""Custom resources. If any node has one, each service keeps to the nodes that have its own."""
MAX_DEFAULT_WORKERS = 14


@dataclass(frozen=True)
class Node:
    id: str
    name: str
    resources: dict[str, float]

    def has(self, resource: str) -> int:
        return int(self.resources.get(resource, 0))


def has_roles(nodes: Sequence[Node]) -> bool:
    return any(node.has(role) for node in nodes for role in ROLES)


def default_workers(cores: int, on_gpu: bool) -> int:
    """A trainer on the CPU needs most of the cores itself; one on a GPU needs feeding."""
    return max(1, min(MAX_DEFAULT_WORKERS, cores - 2 if on_gpu else cores // 5))


def node_for(service: Service, nodes: Sequence[Node], wants_gpu: bool) -> Node | None:
    """For the trainer or the policy. Among equals the first wins."""
    fitting = [node for node in nodes if node.has(service) or not has_roles(nodes)]
    return max(fitting, key=lambda n: (wants_gpu and n.has("GPU") > 0, n.has("CPU")), default=None)


def worker_slots(
    nodes: Sequence[Node], wanted: int | None, trainer: Node | None, on_gpu: bool
) -> list[tuple[Node, int]]:
    """A node and a number for each worker. They go round the nodes, the trainer's last."""
    resource = "synth_worker" if has_roles(nodes) else "CPU"
    usable = sorted((node for node in nodes if node.has(resource)), key=lambda n: n == trainer)
    room = sum(node.has(resource) for node in usable)
    if resource == "CPU" and not wanted:
        others = sum(node != trainer for node in usable)
        wanted = max(default_workers(room, on_gpu), min(others, MAX_DEFAULT_WORKERS))
    slots = [(node, number) for number in range(wanted or room) for node in usable]
    # Only a count that the user gave can put more on a node than it has room for.
    slots.sort(key=lambda slot: slot[1] >= slot[0].has(resource))
    return slots[: wanted or room]
