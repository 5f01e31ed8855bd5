"""The workers that load a graph together."""

from collections.abc import Callable
from typing import Any, Protocol

from gasworks.errors import GasworksError
from gasworks.graph.graph import share


class Group(Protocol):
    """What the loader needs from its peers. All of them make the same calls in the same order."""

    @property
    def rank(self) -> int: ...

    @property
    def size(self) -> int: ...

    def exchange(self, items: list[Any]) -> list[Any]:
        """Send one item to each worker; get one from each."""

    def gather_all(self, item: Any) -> list[Any]:
        """Every worker's item, in rank order."""


class Alone:
    """A group of one."""

    rank = 0
    size = 1

    def exchange(self, items: list[Any]) -> list[Any]:
        return items

    def gather_all(self, item: Any) -> list[Any]:
        return [item]


def together[T](group: Group, work: Callable[[], T]) -> T:
    """Do `work` here. If it fails on any worker, all raise the first one's error."""
    error = None
    try:
        result = work()
    except GasworksError as raised:
        error = raised
    for each in group.gather_all(error):
        if each:
            raise each
    return result


def place(group: Group, count: int) -> tuple[int, int]:
    """Where this worker's `count` things start among all, and how many there are in all."""
    counts = group.gather_all(count)
    return sum(counts[: group.rank]), sum(counts)


def even_out[T](group: Group, first: int, total: int, cut: Callable[[slice], T]) -> list[T]:
    """Move things held from position `first` on to the workers whose even `share` they are in.

    `cut` gives a stretch of those held here. Returns the stretches that arrive, in order.
    """
    shares = (share(total, rank, group.size) for rank in range(group.size))
    return group.exchange(
        [cut(slice(max(s.start - first, 0), max(s.stop - first, 0))) for s in shares]
    )
