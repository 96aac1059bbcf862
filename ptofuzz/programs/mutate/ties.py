"""Classes of things that can only change together."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

from xdsl.utils.disjoint_set import DisjointSet

Node = TypeVar("Node", bound=Hashable)


class Ties(Generic[Node]):
    def __init__(self, nodes: Iterable[Node]) -> None:
        self._nodes = list(nodes)
        self._sets = DisjointSet(self._nodes)
        self._pinned: list[Node] = []

    def tie(self, *nodes: Node) -> None:
        for node in nodes[1:]:
            self._sets.union(nodes[0], node)

    def pin(self, *nodes: Node) -> None:
        """These cannot change, and so nothing tied to them can."""
        self._pinned += nodes

    def tie_or_pin(self, can_follow: bool, *nodes: Node) -> None:
        (self.tie if can_follow else self.pin)(*nodes)

    def free_classes(self) -> list[list[Node]]:
        """In the order of the nodes, so that a seed always picks the same one."""
        pinned = set(map(self._sets.find, self._pinned))
        classes: dict[Node, list[Node]] = defaultdict(list)
        for node in self._nodes:
            classes[self._sets.find(node)].append(node)
        return [members for root, members in classes.items() if root not in pinned]
