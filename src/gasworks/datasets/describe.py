"""The facts about a graph that `gasworks info` shows."""

from dataclasses import asdict
from typing import Any

import numpy as np

from gasworks.datasets.limits import memory_needed
from gasworks.graph import Graph


def describe(graph: Graph) -> dict[str, Any]:
    """How a graph was read, and what it holds, as plain Python values.

    `repeats` counts rows that repeat an earlier one. `mutual` counts distinct edges, loops apart,
    whose reverse is an edge too (None if undirected). `degrees` is a histogram of the edges at each
    vertex, as (lowest, highest, vertices) in steps that double. `memory` is a run's, in bytes.

    >>> from gasworks.datasets import read
    >>> facts = describe(read([(1, 2), (2, 1), (1, 2), (2, 3)]))
    >>> [facts[name] for name in ("repeats", "loops", "sinks", "mutual", "degrees")]
    [1, 0, 1, 2, [(1, 1, 1), (2, 3, 1), (4, 7, 1)]]
    """
    loops = graph.source[graph.source == graph.target]
    out, degree = _counts(graph.source, graph.n), _counts(graph.target, graph.n)
    degree += out
    if graph.undirected:
        degree -= _counts(loops, graph.n)
        out = degree
    distinct = _distinct(graph.pair_keys())
    pairs = Graph(graph.ids, graph.source, graph.target, undirected=True, n=graph.n)
    steps = np.bincount(np.frexp(degree)[1]).tolist()
    lowest = next((step for step, count in enumerate(steps) if count), 0)
    weight = graph.weight if graph.edges else None
    return {
        **asdict(graph.origin),
        "summary": graph.origin.summary(),
        "ids": graph.ids.kind,
        "undirected": graph.undirected,
        "vertices": graph.n,
        "edges": graph.edges,
        "repeats": graph.edges - distinct,
        "loops": len(loops),
        "sinks": int((out == 0).sum()),
        "isolated": int((degree == 0).sum()),
        "mutual": None if graph.undirected else 2 * (distinct - _distinct(pairs.pair_keys())),
        "weights": None if weight is None else (float(weight.min()), float(weight.max())),
        "max_degree": int(degree.max(initial=0)),
        "degrees": [(2**k // 2, 2**k - 1, count) for k, count in enumerate(steps)][lowest:],
        "memory": memory_needed(graph.n, graph.edges, graph.weight is not None),
    }


def _counts(indices: np.ndarray, n: int) -> np.ndarray:
    counts = np.zeros(n, np.int64)
    np.add.at(counts, indices, 1)  # bincount would copy the indices to int64
    return counts


def _distinct(keys: np.ndarray) -> int:
    keys.sort()
    return len(keys) - int(np.count_nonzero(keys[1:] == keys[:-1]))
