"""What a job finds on a worker, and the one worker that runs in the caller's own process."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

from ..datasets.group import Alone
from ..graph import Graph
from ..partition import Layout, Shard, Store

Listener = Callable[[int, Any], Any]  # gets a worker's rank and status; may answer all workers

# On one worker a graph keeps its shard, and what was sorted for it, from one run to the next.
_stores: WeakKeyDictionary[Graph, Store] = WeakKeyDictionary()


@dataclass
class Worker:
    """A job is a function that is called with this on every worker at once."""

    group: Any
    channel: Any = None  # a stream from the process that started this one
    tables: dict[int, Any] = field(default_factory=dict)  # partitions that wait to be loaded
    store: Store = field(init=False)

    def hold(self, edges: Graph) -> None:
        if self.group.size > 1:
            self.store = Store(edges, self.group)
        else:
            self.store = _stores.setdefault(edges, Store(replace(edges), Alone()))

    @property
    def edges(self) -> Graph:
        """This worker's slice of the rows and of the ids. Every worker must ask at once."""
        return self.store.slice()

    def shard(self, layout: Layout) -> Shard:
        """This worker's shard. Every worker must ask at once."""
        return self.store.shard(layout)


class Solo(Alone):
    """A crew of one, and its group: the same jobs, with nothing to start or to send."""

    bytes_sent = 0
    alive = True

    def __init__(self) -> None:
        self.worker = Worker(self)

    def execute(self, job: Any, args: list[tuple[Any, ...]], listener: Any) -> list[Any]:
        self._listener = listener
        return [job(self.worker, *args[0])]

    def ask(self, item: Any) -> Any:
        return self._listener(0, item)

    def close(self) -> None:
        vars(self).clear()
