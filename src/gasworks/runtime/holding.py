"""A graph, and the workers that hold it."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from .. import datasets, native
from ..datasets import ReadOptions
from ..errors import InputError
from ..graph import Graph, Ids
from .options import Options
from .worker import Listener, Solo, Worker


def _load(worker: Worker, data: Any, reading: ReadOptions | None) -> tuple[Graph, int]:
    """Returns the graph without its rows or ids, and how many rows are here."""
    edges = worker.edges = datasets.load(data, reading, worker.group) if reading else data
    return replace(edges.rows(np.zeros(0, int)), ids=Ids([])), edges.edges


def _find(worker: Worker, ids: Any) -> np.ndarray:
    found = worker.edges.ids.find(ids)
    return np.where(found < 0, -1, found + worker.edges.first_id)


def _ids(worker: Worker) -> Ids:
    return worker.edges.ids


class Holding:
    """`outline` is the graph's `n`, `undirected`, `weight`, `users` and `origin`, with no rows."""

    def __init__(self, data: Any, reading: ReadOptions, options: Options) -> None:
        self.data, self.reading, self.options = data, reading, options
        self.crew: Any = None
        try:
            self._start()
        except BaseException:
            self.close()
            raise

    def _start(self) -> None:
        workers = self.options.workers
        self.crew = Solo() if workers == 1 else self._launch()
        shares: list[tuple[Any, ...]] = [(self.data, self.reading)] * workers
        if workers > 1 and not datasets.splittable(self.data):
            # Read here, and kept, since standard input cannot be read twice.
            self.data = datasets.load(self.data, self.reading, Solo())
            self.reading = ReadOptions()
            shares = [(self.data.slice(rank, workers), None) for rank in range(workers)]
        outlines, counts = zip(*self.crew.execute(_load, shares, None), strict=True)
        self.outline: Graph = outlines[0]
        self.edges: int = sum(counts)

    def _launch(self) -> Any:
        from .crew import Crew
        from .local import Local

        workers, threads = self.options.workers, self.options.threads
        return Crew(Local(workers, threads or max(1, native.threads() // workers)))

    def execute(self, job: Any, *args: Any, listener: Listener | None = None) -> list[Any]:
        """Call `job(worker, *args)` on every worker at once; return the results by rank."""
        if self.crew is None:
            raise InputError("this session is closed")
        if not self.crew.alive:  # an earlier job failed
            self._start()
        results: list[Any] = self.crew.execute(job, [args] * self.options.workers, listener)
        return results

    def find(self, ids: Any) -> np.ndarray:
        """The index of each id, or -1."""
        found: np.ndarray = np.max(self.execute(_find, ids), axis=0)
        return found

    def locate(self, ids: Any) -> np.ndarray:
        """The index of each id. One that is not in the graph is an `InputError`."""
        found = self.find(ids)
        for at in np.flatnonzero(found < 0):
            raise InputError(f"there is no vertex {ids[int(at)]!r} in {self.outline.origin.name}")
        return found

    @cached_property
    def ids(self) -> Ids:
        parts = (
            [self.data.ids]
            if self.options.workers > 1 and isinstance(self.data, Graph)
            else self.execute(_ids)
        )
        return parts[0] if len(parts) == 1 else Ids.concat(parts)

    def close(self) -> None:
        if self.crew:
            self.crew.close()
        self.crew = None
