"""Communities by label propagation.

A plain majority lets one label flood a graph, because a large label is common among everybody's
neighbours. So a label's votes are counted less what chance alone would give it, which is the
vertex's weight times the label's share of all weight. That makes a move a gain in modularity
(Barber and Clark's LPAm). The shares come from an aggregator, so they are exact in `sync` mode.
"""

import logging
import os
from typing import Any

import numpy as np

from .. import native
from ..errors import InputError
from ..gas import ALL, TALLY, Aggregator, Run, VertexProgram
from ..graph import Ids
from ..runtime import Result, Session
from .command import Option, command
from .components import smallest_alike

log = logging.getLogger("gasworks")

BUCKETS = 4093  # labels share these counters; only a large label stands out from the rest
STEPS = 1024  # shares are rounded down to so many steps, which hides the others in a bucket
OPENING = 3  # rounds in which labels grow so fast that their shares must be exact
FREE_MOVES = 2  # after these a vertex may have to wait, and asks a growing gain of each move
STIFFNESS = 16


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

    def apply(self, v: Any, votes: Any) -> Any:
        old, v.label = v.label, votes.best(v.label)
        return v.label != old

    def scatter(self, v: Any, edge: Any, other: Any) -> Any:
        return other.label != v.label


class Communities(Textbook):
    resolution: float = 0.9  # a little below 1, so that a graph without structure is one group
    spreading: int = 2**31  # only labels below this spread
    pause: int = 0  # a round after which to stop

    _volume, _whole = np.zeros(BUCKETS), 1.0  # the weight in each bucket, and in all
    _moved, _degrees = Aggregator(shape=BUCKETS), Aggregator()

    class State(Textbook.State):
        fixed: bool = False
        loops: float = -1.0  # the weight of its self loops, which have no vote
        _weight: float = -1.0
        _moves: np.int8 = np.int8(0)

    def init(self, v: Any) -> None:
        if v.label < 0:  # small labels win ties, and following a high degree saves rounds
            rank = 1 - np.log2(2 + v.degree + self.random()) / 33
            v.label = int(rank * (2**31 // self.vertex_count)) * self.vertex_count + v.index
        self._moved.add(v.degree, at=v.label % BUCKETS)
        self._degrees.add(v.degree)

    def score(self, v: Any, label: int, votes: float) -> Any:
        own = label == v.label
        if label >= self.spreading or not (own or votes > 0):
            return -np.inf
        if self.round == 1:  # no weights have been counted yet
            share = (self._moved.value[label % BUCKETS] - own * v.degree) / self._degrees.value
        else:
            share = (self._volume[label % BUCKETS] - own * v._weight) / self._whole
        # The nudge keeps the order in which workers add from deciding a step.
        share = np.floor(max(share, 0.0) * STEPS + 1e-6) / STEPS
        return votes - own * v.loops - self.resolution * v._weight * share

    def choice(self, v: Any, votes: Any) -> tuple[int, float]:
        """The label with the best score, and what a move to it would gain."""
        best = votes.best(v.label)
        most = self.score(v, best, votes.get(best))
        if most < votes.get(best):  # it lost some of its votes, so another may beat it
            for label, weight in votes.items():
                if weight >= most:
                    score = self.score(v, label, weight)
                    if score > most or (score == most and label < best):
                        best, most = label, score
        return best, most - self.score(v, v.label, votes.get(v.label))

    def apply(self, v: Any, votes: Any) -> bool:
        first = v.loops < 0
        if first:  # nobody else has its label yet
            v.loops = votes.get(v.label)
        if v._weight < 0:
            v._weight = votes.values().sum()
            self._moved.add(v._weight, at=v.label % BUCKETS)
        if v.fixed or not v.degree:
            return False
        best, gain = self.choice(v, votes)
        # No gain exceeds twice the weight, so this bounds a vertex's moves and the run must end.
        asked = v._weight * (max(v._moves - FREE_MOVES, 0) / STIFFNESS) ** 2
        if not (gain > asked or (gain == 0 and best < v.label and self.round < OPENING)):
            return False
        # Two labels could swap their holders for ever, so a coin opens one way between them.
        closed = self.hash(v.label ^ best, self.round) % 2 == (v.label < best)
        if (first and v.label < best) or (v._moves > FREE_MOVES and closed):
            v.stay_awake()
            return False
        self._moved.add(-v._weight, at=v.label % BUCKETS)
        self._moved.add(v._weight, at=best % BUCKETS)
        v.label, v._moves = best, v._moves + 1
        return True

    def between_rounds(self, run: Run) -> None:
        self._volume = self._volume + self._moved.value
        self._whole = float(self._volume.sum()) or 1.0
        if not np.isfinite(self._whole):
            raise InputError("the weights are too large to add up; rescale them")
        if self.round == self.pause:
            run.stop()


def _propagate(session: Session, initial: Any = None, **parameters: Any) -> np.ndarray:
    """Each vertex's label. Whatever the mode, the opening rounds run in step."""
    mode, rounds = session.options.mode, session.options.rounds
    if mode in (None, "sync") or (rounds is not None and rounds <= OPENING):
        return session.run(Communities(**parameters), initial, mode="sync")["label"]
    opened = session.run(Communities(pause=OPENING, **parameters), initial, mode="sync")
    state = {name: opened[name] for name in opened.columns[1:]}
    left = rounds and rounds - OPENING
    return session.run(Communities(**parameters), state, rounds=left)["label"]


def _spread(session: Session, labels: Any) -> tuple[np.ndarray, Ids]:
    """Each vertex's place among the given labels (past the end if none reached it), and those."""
    ids, columns = session.holding.read_table(labels, exact=True)
    option = f"--labels {labels}" if isinstance(labels, str | os.PathLike) else "--labels"
    if len(ids) and not columns:
        raise InputError(f"{option} needs two columns: an id, then its label")
    given = next(iter(columns.values())).tolist() if columns else []
    rows = [
        row for row, name in enumerate(given) if name is not None and name != "" and name == name
    ]
    if not rows:
        raise InputError(f"{option} gives no vertex a label")
    names = {name: at for at, name in enumerate(dict.fromkeys(given[row] for row in rows))}
    known, places = session.holding.find(ids.take(rows)), [names[given[row]] for row in rows]
    for at in np.flatnonzero(known < 0):
        raise InputError(f"{option}: the graph has no vertex {ids[rows[at]]!r}")
    label = np.arange(session.graph.n) + len(names)
    label[known] = places
    for at in np.flatnonzero(label[known] != places):
        raise InputError(f"{option} gives {ids[rows[at]]!r} more than one label")
    initial = {"label": label, "fixed": label < len(names)}
    return _propagate(session, initial, spreading=len(names)), Ids(list(names))


@native.kernel
def _weigh(task: int, lane: int, job: Any) -> None:
    edges, sums = len(job.source), job.sums[task]
    for edge in native.stretch(edges, task, len(job.sums)):
        a, b = job.group[job.source[edge]], job.group[job.target[edge]]
        weight = job.weight[edge] if len(job.weight) else 1.0
        sums[a, int(a == b)] += weight
        sums[b, int(a == b)] += weight


def _edge_ends(worker: Any, group: np.ndarray, groups: int) -> Any:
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


def _describe(session: Session, label: np.ndarray) -> np.ndarray:
    """Report the groups' number and modularity; return the size of each vertex's group."""
    sizes = np.bincount(label)
    used = sizes > 0
    count = int(used.sum())
    group = (np.cumsum(used) - 1).astype(np.min_scalar_type(max(count, 2**8))).take(label)
    ends = np.sum(session.execute(_edge_ends, group, count), axis=0)
    shares = ends / (ends.sum() or 1)
    modularity = float(shares[:, 1].sum() - np.square(shares.sum(axis=1)).sum())
    session.report.facts |= {"communities": count, "modularity": modularity}
    return sizes.take(label)


@command(
    "find closely knit groups by label propagation",
    "edges.tsv -o groups.tsv",
    Option("--labels", "FILE", "ids and their known labels, which stay and spread", reads=True),
)
def communities(graph: Any, *, labels: Any = None, **options: Any) -> Result:
    """Each vertex's community, named by its smallest id, and its size. Direction is ignored.

    `labels` is a file, a table or `{id: label}`: those vertices keep their labels, and the others
    get one of them. `mode="sync"` with `rounds=N` and no labels is Graphalytics' CDLP.

    >>> import gasworks as gw
    >>> triangles = [(1, 2), (2, 3), (3, 1), (3, 4), (4, 5), (5, 6), (6, 4)]
    >>> found = gw.communities(triangles)
    >>> found["community"].tolist(), round(found.report.facts["modularity"], 3)
    ([1, 1, 1, 4, 4, 4], 0.357)
    >>> gw.communities(triangles, labels={1: "tea", 6: "cake"})["community"].tolist()
    ['tea', 'tea', 'tea', 'cake', 'cake', 'cake']
    """
    with Session(graph, {"nonnegative": True}, **options) as session:
        with session.working():
            if labels is not None:
                label, names = _spread(session, labels)
            elif session.options.mode == "sync" and session.options.rounds is not None:
                label, names = session.run(Textbook())["label"], session.holding.ids
            else:
                label = smallest_alike(_propagate(session) % max(session.graph.n, 1))
                names = session.holding.ids
            size, lost = _describe(session, label), label >= len(names)
            community = names.take(np.where(lost, -1, label))
        if lost.any():
            log.warning("no label reached %s vertices; theirs is left empty", f"{lost.sum():,}")
            session.report.facts["communities"] -= int(lost.sum())
        return session.result({"community": community, "size": size})
