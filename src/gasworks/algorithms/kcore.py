"""Core numbers: peel off vertices of degree k or less while there are any, then raise k."""

from typing import Any

import numpy as np

from .. import native
from ..gas import ALL, TALLY, VertexProgram
from ..gas.cascade import UNSETTLED, Cascade
from ..partition import BOTH, Shard
from ..runtime import Result, Session
from .command import command
from .direct import UNWEIGHTED, Solved, on_first_worker, solve, wants_rounds
from .neighbours import neighbours

ROUND_ARCS = 1 << 13  # a round between workers takes as long as sending and peeling about so many
FEW_ROUNDS = 32
NONE_LEFT = 2**31 - 1


class Cores(VertexProgram):
    """Each vertex lowers its estimate to the largest k that k of its neighbours reach."""

    gather_edges = ALL
    combine = TALLY
    modes = ("waves", "sync", "ssp", "async")

    class State:
        core: int = 0

    def init(self, v: Any) -> None:
        v.core = v.degree

    def gather(self, v: Any, edge: Any, other: Any) -> Any:
        # With the index in the key, a neighbour counts once however many edges lead to it.
        return other.core << 31 | other.index if other.index != v.index else 0

    def apply(self, v: Any, near: Any) -> Any:
        before = v.core
        low, guess, too_high = 0, before, before + 1
        while guess > low:
            reach = 0
            for key in near.keys():  # noqa: SIM118
                reach += key >> 31 >= guess
            low, too_high = (guess, too_high) if reach >= guess else (max(low, reach), guess)
            guess = (low + too_high) // 2
        v.core = low
        return low < before

    def scatter(self, v: Any, edge: Any, other: Any) -> Any:
        return other.core > v.core


def _at_level(job: Any, lane: int, v: int, level: int) -> int:
    return level


@native.kernel
def _sift(left: np.ndarray, count: np.ndarray, level: int, due: np.ndarray) -> int:
    """Keep those above the level in `left`, and put those at it in `due`. Returns both counts."""
    kept = found = 0
    for v in left:
        left[kept] = due[found] = v
        kept += count[v] > level
        found += count[v] == level
    return kept << 32 | found


def _finish_together(shard: Shard, core: np.ndarray, level: int) -> None:
    source, target, unsettled = shard.edges.source, shard.edges.target, core == UNSETTLED
    kept, index = unsettled[source] & unsettled[target], shard.index.astype(np.int32)
    ends = index[source[kept]], index[target[kept]]
    cores = on_first_worker(shard, *ends, lambda rest: _peel(rest).columns["core"])
    core[unsettled] = np.maximum(cores[index[unsettled]], level)


def _peel(shard: Shard) -> Solved:
    arcs, group = neighbours(shard), shard.group
    cascade = Cascade(shard, arcs, arcs.degree, _at_level)
    left, spare = np.arange(shard.masters, dtype=np.int32), np.empty(shard.masters, np.int32)
    # A chain that crosses between workers takes a round for each crossing. So once the rounds have
    # cost as much as moving the graph would, one worker takes over what is left of it.
    patience = FEW_ROUNDS + sum(group.gather_all(len(arcs.other))) // ROUND_ARCS
    level = 0
    while level < NONE_LEFT:
        kept, found = divmod(_sift(left, cascade.count, level, spare), 1 << 32)
        left = left[:kept]
        if not any(group.gather_all(found)):
            level = min(group.gather_all(int(cascade.count[left].min(initial=NONE_LEFT))))
            continue
        due = cascade.round(spare[:found], level)
        while due is not None and cascade.rounds < patience:
            due = cascade.round(due, level)
        if due is not None:
            _finish_together(shard, cascade.value, level)
            break
        level += 1
    return Solved({"core": cascade.value.astype(int)}, len(arcs.other), cascade.rounds)


@command("find how deep in the graph's dense core each vertex lies", "edges.tsv --top 20")
def kcore(graph: Any, **options: Any) -> Result:
    """For each vertex, the largest k such that it is in a subgraph where all have k neighbours.

    Direction, repeated edges and self loops are ignored.

    >>> import gasworks as gw
    >>> gw.kcore([("a", "b"), ("b", "c"), ("c", "a"), ("c", "d")]).to_dict()
    {'a': 2, 'b': 2, 'c': 2, 'd': 1}
    """
    with Session(graph, UNWEIGHTED, **options) as session:
        if wants_rounds(session):
            core = session.run(Cores())["core"]
        else:
            core = solve(session, session.layout(BOTH, cut=False), _peel)["core"]
        session.report.facts["largest core"] = int(core.max(initial=0))
        return session.result({"core": core})
