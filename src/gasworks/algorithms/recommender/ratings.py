"""Ratings, with one value for each pair."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ... import native
from ...errors import InputError
from ...graph import Graph, Ids
from ...partition.arcs import BACKWARD, Arcs, sort_into_rows

LARGEST = 1e30  # models are in single precision


@dataclass(frozen=True)
class Ratings:
    """`edges` shares its columns with the input, unless that repeats a pair."""

    user_ids: Ids
    item_ids: Ids
    edges: Graph  # over the users, then the items
    value: np.ndarray

    def __len__(self) -> int:
        return len(self.value)

    @property
    def user(self) -> np.ndarray:
        return self.edges.source

    @cached_property
    def item(self) -> np.ndarray:
        """Numbered from 0."""
        return self.edges.target - len(self.user_ids)

    @cached_property
    def seen(self) -> tuple[np.ndarray, np.ndarray]:
        """`start` and `items`: user u rated `items[start[u] : start[u + 1]]`."""
        return self._by_user(with_values=False)[:2]

    def where(self, kept: np.ndarray) -> Ratings:
        return replace(self, edges=self.edges.rows(kept), value=self.value[kept])

    def graph(self, weight: np.ndarray) -> Graph:
        return replace(self.edges, weight=weight)

    @classmethod
    def of(cls, graph: Graph, add: bool) -> Ratings:
        """The values of a repeated pair are averaged or, with `add`, summed."""
        users, n = graph.users or 0, graph.n
        value = np.ones(graph.edges) if graph.weight is None else graph.weight
        if not -LARGEST <= value.min(initial=0) <= value.max(initial=0) <= LARGEST:
            graph.require_weights(nonnegative=False)
            raise InputError(f"{graph.origin.name} has ratings beyond {LARGEST:g}; rescale them")
        edges = Graph(Ids(np.arange(n)), graph.source, graph.target, users=users, n=n)
        ratings = cls(graph.ids[:users], graph.ids[users:], edges, value)
        # The model needs `seen` anyway. The values, twice its size, are sorted only to be merged.
        if not ratings._merge(*ratings.seen, np.zeros(0), add):
            return ratings
        ratings = replace(ratings)  # without the lists that it has cached
        start, item, value = ratings._by_user(with_values=True)
        ratings._merge(start, item, value, add)
        user = np.repeat(np.arange(users, dtype=np.int32), np.diff(start))
        edges = replace(edges, source=user, target=item + users)
        return replace(ratings, edges=edges, value=value).where(item >= 0)

    def _by_user(self, with_values: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        users, graph = len(self.user_ids), self.graph(self.value)
        rows = sort_into_rows(graph, graph.n, Arcs(BACKWARD, users), False, with_values, False)
        item = rows.other.view(np.int32)
        item -= users
        return rows.start[: users + 1], item, rows.weight

    def _merge(self, start: np.ndarray, item: np.ndarray, value: np.ndarray, add: bool) -> int:
        tasks = min(native.threads(), 1 + len(self) // max(self.edges.n, 1 << 14))
        shape = tasks, len(self.item_ids)
        first, times = np.full(shape, -1), np.zeros(shape, np.int64)
        job = native.Struct(start=start, item=item, value=value, add=add, first=first, times=times)
        return _merge_repeats.across(tasks, job)


@native.kernel
def _merge_repeats(task: int, lane: int, job: Any) -> int:
    """Make each repeat's item -1, and fold any value into its pair's first. Returns how many."""
    first, times, repeats = job.first[task], job.times[task], 0
    users, tasks = len(job.start) - 1, len(job.first)
    for user in native.stretch(users, task, tasks):
        for row in range(job.start[user], job.start[user + 1]):
            item = job.item[row]
            if first[item] < job.start[user]:
                first[item], times[item] = row, 1
                continue
            job.item[row] = -1
            repeats += 1
            if len(job.value):
                times[item] += 1
                kept, value = job.value[first[item]], job.value[row]
                job.value[first[item]] = kept + (value if job.add else (value - kept) / times[item])
    return repeats
