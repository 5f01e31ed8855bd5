"""Communities by label propagation."""

import logging
from typing import Any

import numpy as np

from .. import native
from ..gas import ALL, TALLY, Aggregator, Run, VertexProgram
from ..runtime import Result, Session
from .command import command

log = logging.getLogger("gasworks")

BUCKETS = 4093
STEPS = 1024


class Textbook(VertexProgram):
    """Graphalytics' CDLP: take the commonest label, or the smallest of them."""

    gather_edges = ALL
    combine = TALLY

    class State:
        label: np.int32 = np.int32(-1)

    def init(self, v: Any) -> None:
        v.label = v.index

    def gather(self, v: Any, edge: Any, other: Any) -> Any:
        return other.label, edge.weight

    def apply(self, v: Any, votes: Any) -> bool:
        old, v.label = v.label, votes.best(v.label)
        return bool(v.label != old)

    def scatter(self, v: Any, edge: Any, other: Any) -> bool:
        return bool(other.label != v.label)


class Communities(VertexProgram):
    resolution: float = 0.9
    stiff: float = 16
    whole: float = 1.0

    gather_edges = ALL
    combine = TALLY
    volume = np.zeros(BUCKETS)
    _moved = Aggregator(shape=BUCKETS)
    _degrees = Aggregator()

    class State:
        label: np.int32 = np.int32(-1)
        _moves: np.int8 = np.int8(0)
        _loops: float = 0.0
        _weight: float = -1.0

    def init(self, v: Any) -> None:
        ranks = 2**31 // self.vertex_count
        rank = int(ranks * (1 - np.log2(2 + v.degree + self.random()) / 33))
        v.label = rank * self.vertex_count + v.index
        self._moved.add(v.degree, at=v.label % BUCKETS)
        self._degrees.add(v.degree)

    def gather(self, v: Any, edge: Any, other: Any) -> Any:
        return other.label, edge.weight

    def scatter(self, v: Any, edge: Any, other: Any) -> bool:
        return bool(other.label != v.label)

    def apply(self, v: Any, votes: Any) -> bool:
        first = v._weight < 0
        if first:
            v._loops, v._weight = votes.get(v.label), votes.values().sum()
            self._moved.add(v._weight, at=v.label % BUCKETS)
        volume, scale = self.volume, STEPS / self.whole
        if self.round == 1:
            volume, scale = self._moved.value, STEPS / max(self._degrees.value, 1)
        price = self.resolution * v._weight / STEPS
        best, most = v.label, -np.inf
        for label, weight in votes.items():
            if weight >= most and label != v.label:
                score = weight - price * np.floor(volume[label % BUCKETS] * scale + 1e-6)
                if score > most or (score == most and label < best):
                    best, most = label, score
        others = max(volume[v.label % BUCKETS] - v._weight, 0.0)
        gain = most - (votes.get(v.label) - v._loops - price * np.floor(others * scale + 1e-6))
        if gain < 0 or (gain == 0 and (self.round > 2 or v.label < best)):
            return False
        if gain < v._weight * (max(v._moves - 2, 0) / self.stiff) ** 2:
            return False
        if (v.label < best) if first else (v._moves > 2 and self.random() < 0.5):
            v.stay_awake()
            return False
        self._moved.add(-v._weight, at=v.label % BUCKETS)
        self._moved.add(v._weight, at=best % BUCKETS)
        v.label, v._moves = best, v._moves + 1
        return True

    def between_rounds(self, run: Run) -> None:
        self.volume = self.volume + self._moved.value
        self.whole = float(self.volume.sum()) or 1.0


@native.kernel
def _weigh(task: int, lane: int, job: Any) -> None:
    edges, sums = len(job.source), job.sums[task]
    for edge in range(edges * task // len(job.sums), edges * (task + 1) // len(job.sums)):
        a, b = job.group[job.source[edge]], job.group[job.target[edge]]
        weight = job.weight[edge] if len(job.weight) else 1.0
        sums[a, int(a == b)] += weight
        sums[b, int(a == b)] += weight


def _volumes(worker: Any, group: np.ndarray, groups: int) -> Any:
    """For each group, the weight of this worker's edge ends: those that leave it, and the rest."""
    edges = worker.edges
    tasks = min(64, 1 + edges.edges // (32 * groups + 1024))
    job = native.Struct(
        source=edges.source,
        target=edges.target,
        weight=np.zeros(0) if edges.weight is None else edges.weight,
        group=group,
        sums=np.zeros((tasks, groups, 2)),
    )
    _weigh.across(tasks, job)
    return job.sums.sum(axis=0)


def _modularity(session: Session, group: np.ndarray, groups: int) -> float:
    ends = sum(session.execute(_volumes, group, groups))
    shares = ends / (ends.sum() or 1)
    return float(shares[:, 1].sum() - np.square(shares.sum(axis=1)).sum())


@command("find closely knit groups by label propagation", "edges.tsv -o groups.tsv")
def communities(graph: Any, **options: Any) -> Result:
    """Each vertex's community, named by a vertex id, and its size. Direction is ignored."""
    with Session(graph, {"nonnegative": True}, **options) as session:
        textbook = session.options.mode == "sync" and session.options.rounds is not None
        label = session.run(Textbook() if textbook else Communities())["label"] % (
            session.graph.n or 1
        )
        with session.working():
            sizes = np.bincount(label)
            group = (np.cumsum(sizes > 0, dtype=np.int32) - 1)[label]
        count = int(np.count_nonzero(sizes))
        session.report.facts |= {
            "communities": count,
            "modularity": _modularity(session, group, count),
        }
        columns = {"community": session.holding.ids.take(label), "size": sizes[label]}
        return session.result(columns)
