"""What makes two runs the same run, on whichever workers: digests of the graph and the program."""

from typing import Any

import numpy as np

from .. import native
from ..gas import VertexProgram
from ..partition import BOTH, Shard
from .attributes import Attributes, members
from .holding import Holding
from .protocol import Plan

OTHER_GRAPH = "another graph"
CHUNK = 1 << 14  # edges, so that the steps of the hash stay in the cache


def identity(
    graph: Holding, program: VertexProgram, values: Attributes, plan: Plan, rounds: int | None
) -> dict[str, str]:
    """Each digest is under the words for a run in which it differs. Edges are left for later."""
    spec, outline = plan.spec, graph.outline
    hooks = {k: _outline(v) for k, v in members(program)[1].items() if k not in spec.steps}
    helpers = [getattr(helper, "fget", helper) for helper in spec.helpers.values()]
    things = {
        OTHER_GRAPH: (outline.n, graph.edges, outline.undirected, outline.weight is None),
        "another program": (spec.steps, helpers, hooks, list(spec.state), list(spec.edge_state)),
        "a run with other parameters": (
            values.first,
            spec.settings,
            spec.state,
            spec.edge_state,
            spec.aggregators,
            values.frozen,
        ),
        # A run that goes on to its end may change mode, as some do with the number of workers.
        "a run with another seed, or other rounds": (plan.seed, rounds, rounds and plan.mode),
        "a run with another initial state": plan.initial,
    }
    return {words: native.fingerprint(thing, lasting=True) for words, thing in things.items()}


def _outline(method: Any) -> Any:
    """Uncompiled code, and the constants that it names: a list may be its log of earlier runs."""
    function = getattr(method, "fget", None) or getattr(method, "__func__", method)
    if not (code := getattr(function, "__code__", None)):
        return None
    named = list(map(native.globals_of(function).get, code.co_names))
    named += [cell.cell_contents for cell in function.__closure__ or ()]
    return code, [value for value in named if isinstance(value, int | float | str | np.number)]


def edge_digest(shard: Shard) -> int:
    """A sum of a hash of each edge, so that the workers' sums add up to the same in any cut."""
    edges, index, total = shard.edges, shard.index.astype(np.uint64), 0
    others = [edges.weight, shard.rows, *edges.columns.values()]
    for at in range(0, edges.edges, CHUNK):
        source, target = edges.source[at : at + CHUNK], edges.target[at : at + CHUNK]
        hashes = _stirred(index.take(source) << np.uint64(32) | index.take(target))
        for column in others:
            if column is not None:
                bits = column[at : at + CHUNK].view(f"u{column.itemsize}")
                hashes = _stirred(hashes ^ bits)
        if shard.home_arcs == BOTH:  # the target's worker may hold it too
            hashes *= source < shard.masters
        total += int(hashes.sum())
    return total


def _stirred(x: np.ndarray) -> np.ndarray:
    for _ in range(2):
        x += np.uint64(1)
        x *= np.uint64(0x9E3779B97F4A7C15)
        x ^= x >> np.uint64(32)
    return x
