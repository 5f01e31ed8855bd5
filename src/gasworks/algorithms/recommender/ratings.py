"""Ratings by user, with one value for each pair."""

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
    """User u's ratings lie from `start[u]` to `start[u + 1]`. Items are numbered from 0."""

    user_ids: Ids
    item_ids: Ids
    start: np.ndarray
    item: np.ndarray
    value: np.ndarray

    def __len__(self) -> int:
        return len(self.item)

    @cached_property
    def user(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.user_ids), dtype=np.int32), np.diff(self.start))

    def where(self, kept: np.ndarray) -> "Ratings":
        rows = np.flatnonzero(kept)
        start = rows.searchsorted(self.start)
        return replace(self, start=start, item=self.item[rows], value=self.value[rows])

    def graph(self, weight: np.ndarray) -> Graph:
        """The users, then the items, with an edge for each rating."""
        users, n = len(self.user_ids), len(self.user_ids) + len(self.item_ids)
        return Graph(Ids(np.arange(n)), self.user, self.item + users, weight, users=users, n=n)

    @classmethod
    def of(cls, graph: Graph, add: bool) -> "Ratings":
        """The values of a repeated pair are averaged or, with `add`, summed."""
        users, weighted = graph.users or 0, graph.weight is not None
        rows = sort_into_rows(graph, users, Arcs(BACKWARD, users), False, weighted, False)
        item, value = rows.other.view(np.int32), rows.weight if weighted else np.ones(graph.edges)
        if not -LARGEST <= value.min(initial=0) <= value.max(initial=0) <= LARGEST:
            graph.require_weights(nonnegative=False)
            raise InputError(f"{graph.origin.name} has ratings beyond {LARGEST:g}; rescale them")
        item -= users
        ids = graph.ids[:users], graph.ids[users:]
        shape = min(native.threads(), 1 + graph.edges // max(graph.n, 1 << 14)), len(ids[1])
        job = native.Struct(
            start=rows.start,
            item=item,
            value=value,
            add=add,
            first=np.full(shape, -1),
            times=np.zeros(shape, np.int64),
        )
        repeats = _merge_repeats.across(shape[0], job)
        ratings = cls(*ids, rows.start, item, value)
        return ratings.where(item >= 0) if repeats else ratings


@native.kernel
def _merge_repeats(task: int, lane: int, job: Any) -> int:
    """Fold each repeat into its pair's first row, and make its item -1. Returns how many."""
    first, times, repeats = job.first[task], job.times[task], 0
    users, tasks = len(job.start) - 1, len(job.first)
    for user in range(users * task // tasks, users * (task + 1) // tasks):
        for row in range(job.start[user], job.start[user + 1]):
            item = job.item[row]
            if first[item] < job.start[user]:
                first[item], times[item] = row, 1
                continue
            times[item] += 1
            kept, value = job.value[first[item]], job.value[row]
            job.value[first[item]] = kept + (value if job.add else (value - kept) / times[item])
            job.item[row] = -1
            repeats += 1
    return repeats
