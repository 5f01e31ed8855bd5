"""A graph, and the workers that hold it."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any
from weakref import WeakSet

import numpy as np

from ..datasets import MAX_WORKERS, ReadOptions, read_vertex_table
from ..errors import InputError, WorkerLost
from ..graph import Graph, Ids
from . import process, shares
from .options import Options
from .parts import HeldIds
from .worker import Listener, Solo, Worker
lazy from .cluster import Cluster, connected, dask_workers
lazy from .local import Local

log = logging.getLogger("gasworks")


def _load(worker: Worker, data: Any, reading: ReadOptions | None) -> tuple[Graph, int]:
    """Returns the graph without its rows or ids, and how many rows are here."""
    worker.hold(edges := shares.load(worker, data, reading))
    return replace(edges.rows(np.zeros(0, int)), ids=Ids([])), edges.edges


def _find(worker: Worker, ids: Any) -> np.ndarray:
    found = worker.store.outline.ids.find(ids)
    return np.where(found < 0, -1, found + worker.store.outline.first_id)


def _ids(worker: Worker) -> Ids:
    return worker.store.outline.ids


def default_workers(client: Any) -> int:
    """One worker; or with a Dask client, one for each of the cluster's."""
    if client is None:
        return 1
    with connected(client) as open_client:
        return min(len(dask_workers(open_client)), MAX_WORKERS)


class Holding:
    """`outline` is the graph's `n`, `undirected`, `weight`, `users` and `origin`, with no rows."""

    def __init__(self, data: Any, reading: ReadOptions, options: Options) -> None:
        self.data, self.reading, self.options = data, reading, options
        self.crew: Any = None
        self.lent: WeakSet[Ids] = WeakSet()  # columns of results that need the workers
        self._solo = options.workers == 1 and options.client is None
        self._folder, self._unreachable = os.sep, False
        self._lock, self._working = threading.RLock(), False
        with suppress(OSError):  # it may have been removed
            self._folder = os.getcwd()
        try:
            self.outline, self.edges = self.persist(self._start)
        except BaseException:
            self.close()
            raise

    @property
    def may_lose_workers(self) -> bool:
        return not self._solo

    def persist[T](self, attempt: Callable[[], T], retries: int | None = None) -> T:
        """Make the attempt again when a worker is lost, a bounded number of times."""
        retries, used = self.options.retries if retries is None else retries, 0
        while True:
            self._unreachable = False
            try:
                return attempt()
            except WorkerLost as loss:
                if used == retries or self._unreachable:
                    tried = f" (gave up after {used + 1} attempts)" * bool(used)
                    raise WorkerLost(f"{loss}{tried}") from None
                used += 1
                log.warning("%s; starting new workers (retry %d of %d)", loss, used, retries)

    def _start(self) -> tuple[Graph, int]:
        """Start a crew, on whichever Dask workers are alive if there is a client, and load."""
        if self._solo:
            self.crew = Solo()
            loads = [(self.data, self.reading)]
        else:
            loads = self._launch()
        listener = partial(shares.keep_bad_rows, self.reading.bad_rows)
        outlines, counts = zip(*self.crew.execute(_load, loads, listener), strict=True)
        return outlines[0], sum(counts)

    def _launch(self) -> list[tuple[Any, ...]]:
        self.data, self.reading = shares.repeatable(self.data, self.reading)
        client, size = self.options.client, (self.options.workers, self.options.threads)
        if client is None:
            launcher: Any = Local(*size)
        else:
            launcher = Cluster(client, *size)
        with ExitStack() as failing:
            failing.callback(launcher.stop)
            from .crew import Crew  # only now, while the workers do their own imports

            failing.pop_all()
            began = time.monotonic()
            try:
                self.crew = Crew(launcher)
            except WorkerLost:  # after so long, others would only wait on the same network again
                self._unreachable = time.monotonic() - began >= process.SILENCE
                raise
            failing.callback(self.crew.close)
            loads = shares.deal(self.data, self.reading, self.crew, self._folder)
            failing.pop_all()
        return loads

    def execute(self, job: Any, *args: Any, listener: Listener | None = None) -> list[Any]:
        """Call `job(worker, *args)` on every worker at once; return the results by rank.

        If a worker is lost, new ones do the job again.
        """
        return self.persist(lambda: self.each(job, [args] * self.options.workers, listener))

    def each(
        self, job: Any, args: list[tuple[Any, ...]], listener: Listener | None = None
    ) -> list[Any]:
        """One attempt at a job, with arguments for each worker."""
        with self._turn():
            if self.crew is None:
                raise InputError("this session is closed")
            if not self.crew.alive:  # an earlier job failed
                outline, edges = self._start()
                if (outline.n, edges) != (self.outline.n, self.edges):
                    self.close()
                    raise InputError(f"{outline.origin.name} has changed since the session read it")
            results: list[Any] = self.crew.execute(job, args, listener)
        return results

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """A crew does one job at a time, and ZeroMQ's sockets serve one thread at a time."""
        with self._lock:
            if self._working:
                raise InputError("a session cannot be used from inside one of its own runs")
            self._working = True
            try:
                yield
            finally:
                self._working = False

    def read_table(self, data: Any, exact: bool = False) -> tuple[Ids, dict[str, np.ndarray]]:
        """A file or table of vertices. A file has the same encoding as the edges'."""
        return read_vertex_table(data, exact=exact, encoding=self.reading.encoding)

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

    @property
    def ids(self) -> Ids:
        if self._solo or self.options.collect:
            return self._collected
        return HeldIds(self, np.arange(self.outline.n, dtype=np.int32))

    @cached_property
    def _collected(self) -> Ids:
        if not self._solo and isinstance(self.data, Graph):
            return self.data.ids
        parts: list[Ids] = self.execute(_ids)
        return parts[0] if len(parts) == 1 else Ids.concat(parts)

    def close(self) -> None:
        with self._lock:
            if self.crew:
                self.crew.close()
            self.crew = None
