"""PageRank.

Ranks are kept at any scale and normalised at the end, so a round may use the teleport of the one
before, and later waves may see this round's ranks (Gauss-Seidel). A round that moves the ranks by
`moved` and the teleport by `drift` leaves a residual of at most `damping * moved + drift`, and the
L1 error is at most the residual over `1 - damping`. That holds whatever the ranks were before the
round, so the same bound covers acceleration and the round in step that ends an async run.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..errors import InputError
from ..gas import IN, MAX, NONE, Aggregator, Run, VertexProgram, vector
from ..runtime import Result, Session
from .command import Option, command

CYCLE = 5  # sweeps between extrapolations; 4 to 6 do about as well on real graphs
QUICK = 5  # while a sweep divides the error by this, extrapolation costs more than it saves
FEW_VERTICES = 1 << 17  # with fewer, waves cost more than the rounds that they save


class PageRank(VertexProgram):
    damping: float = 0.85
    tolerance: float = 1e-6
    seeds: float = 0.0  # the sum of `_teleport`, if it is not 1 everywhere

    always_awake = True
    modes = ("waves", "sync", "ssp", "async")
    rounding = 0.0  # the relative error of `_share`
    sweep = -1  # the place in the cycle, or -1 when there is none
    cycle = 1  # steps kept
    mix = np.zeros(CYCLE)
    _teleport_used, _first_error, _last_error = 0.0, 0.0, 0.0

    mass, sunk, moved = Aggregator(), Aggregator(), Aggregator()
    excess = Aggregator(MAX)  # above 0 if a vertex may be off by more than 100 tolerances
    _gram = Aggregator(shape=CYCLE * CYCLE)

    class State:
        rank: float = 1.0
        _share: float = 0.0  # what each unit of out-weight carries
        _teleport: float = 0.0
        _steps: np.ndarray = vector("cycle", np.float32)

    def hold(self, v: Any, rank: float) -> None:
        sink = not v.out_weight > 0
        v.rank, v._share = rank, rank / (v.out_weight + sink)
        self.mass.add(rank)
        self.sunk.add(rank * sink)

    def teleport(self) -> Any:
        return (1 - self.damping) * self.mass.value + self.damping * self.sunk.value

    def init(self, v: Any) -> None:
        self.hold(v, v._teleport if self.seeds else 1.0)

    def gather(self, v: Any, edge: Any, other: Any) -> Any:
        return other._share * edge.weight

    def apply(self, v: Any, total: float) -> bool:
        if self.sweep == CYCLE:
            rank = v.rank
            for i in range(CYCLE):
                rank -= self.mix[i] * v._steps[i]
            self.hold(v, max(rank, v.rank / 2))
            return True
        share = self.teleport() / (self.seeds or self.vertex_count)
        rank = self.damping * total + (share * v._teleport if self.seeds else share)
        step = rank - v.rank
        self.moved.add(abs(step))
        self.excess.add(
            abs(step) * self.damping - rank * (100 * self.tolerance * (1 - self.damping))
        )
        if self.sweep >= 0:
            v._steps[self.sweep] = step
        if self.sweep == CYCLE - 1:
            for i in range(CYCLE):
                scaled = v._steps[i] * (1 / max(rank, 1e-30))
                for j in range(i + 1):
                    self._gram.add(scaled * v._steps[j], at=i * CYCLE + j)
        self.hold(v, rank)
        return True

    def finish(self, v: Any) -> None:
        v.rank /= self.mass.value

    def between_rounds(self, run: Run) -> None:
        drift = abs(self.teleport() - self._teleport_used)
        self._teleport_used = self.teleport()
        if self.sweep == CYCLE:
            self.sweep, self.gather_edges = 0, IN
            return
        if not np.isfinite(self.mass.value):
            raise InputError("the weights are too large or too small to divide by; rescale them")
        gain = self.damping / (1 - self.damping)
        error = (self.moved.value * gain + drift / (1 - self.damping)) / self.mass.value
        self._first_error = self._first_error or error
        if error + self.rounding * gain <= self.tolerance and (
            self.seeds or self.excess.value <= 0
        ):
            run.stop()
        elif self.sweep == CYCLE - 2 and error * QUICK < self._last_error:
            self.sweep = 0
        elif self.sweep >= 0:
            # Extrapolation ends where it does worse than plain sweeps are sure to.
            useful = error < 100 * self._first_error * self.damping ** (self.round * 0.8)
            self.sweep = self.sweep + 1 if useful else -1
            if self.sweep == CYCLE:
                self.mix, self.gather_edges = _extrapolation(self._gram.value), NONE
        self._last_error = error


def _extrapolation(gram: np.ndarray) -> np.ndarray:
    """How much of each step to take back (reduced rank extrapolation, or restarted Anderson).

    Of the averages of the cycle's ranks, this gives the one whose average step is the shortest.
    """
    gram = gram.reshape(CYCLE, CYCLE)
    scale = 1 / np.sqrt(gram.diagonal() + 1e-300)
    cosines = (gram + np.tril(gram, -1).T) * scale[:, None] * scale
    weights = scale * np.linalg.solve(cosines + 1e-12 * np.eye(CYCLE), scale / scale.max())
    taken: np.ndarray = (weights.cumsum() - weights) / weights.sum()
    return taken


class SinglePageRank(PageRank):
    """With shares in single precision, which halves what a sweep reads and what workers send."""

    rounding = 2.0**-24

    class State(PageRank.State):
        _share: np.float32 = np.float32(0)  # type: ignore[assignment]


def _teleport(session: Session, personalize: Any, file: Any) -> np.ndarray:
    """Each vertex's part of the teleport, the largest being 1."""
    teleport, locate = np.zeros(session.graph.n), session.holding.locate
    if file is not None:
        teleport[locate(session.holding.read_table(file)[0])] = 1
    if isinstance(personalize, Mapping):
        teleport[locate(list(personalize))] = list(personalize.values())
    elif personalize is not None:
        one = isinstance(personalize, str) or not hasattr(personalize, "__iter__")
        teleport[locate([personalize] if one else list(personalize))] = 1
    if not (teleport.any() and np.isfinite(teleport).all() and teleport.min() >= 0):
        raise InputError("personalising needs at least one id, and no weight below 0")
    return teleport / float(teleport.max())


@command(
    "rank vertices by the links that lead to them",
    "edges.tsv --top 20",
    Option("--damping", "D", "the chance of following a link (default 0.85)", float),
    Option("--tolerance", "T", "bound on the total error (default 1e-6)", float),
    Option("--personalize", "ID", "teleport only to this vertex; repeatable", repeat=True),
    Option("--personalize-file", "FILE", "teleport only to the ids in this file", reads=True),
    Option("--accelerate", None, "extrapolate, even with --mode or --rounds"),
)
def pagerank(
    graph: Any,
    *,
    damping: float = 0.85,
    tolerance: float = 1e-6,
    personalize: Any = None,
    personalize_file: Any = None,
    accelerate: bool | None = None,
    **options: Any,
) -> Result:
    """Ranks that sum to 1, with a total error below `tolerance`.

    `personalize` takes an id, several, or `{id: weight}`. Acceleration is on unless a mode or a
    number of rounds is asked for.

    >>> import gasworks as gw
    >>> gw.pagerank([("a", "b"), ("b", "c")], personalize=["b"])["rank"].round(3).tolist()
    [0.0, 0.541, 0.459]
    """
    if not 0 <= damping < 1:
        raise InputError(f"--damping must be at least 0 and below 1; got {damping}")
    if not tolerance > 0:
        raise InputError(f"--tolerance must be above 0; got {tolerance}")
    with Session(graph, {"nonnegative": True}, **options) as session:
        if accelerate is None:
            accelerate = session.options.mode is None and session.options.rounds is None
        rounding = SinglePageRank.rounding * damping / (1 - damping)
        single = session.graph.weight is None and rounding < 0.35 * tolerance
        program = (SinglePageRank if single else PageRank)(damping=damping, tolerance=tolerance)
        mode = session.options.mode
        if accelerate:
            program.cycle, program.sweep = CYCLE, 0
            mode = mode or ("sync" if session.graph.n < FEW_VERTICES else "waves")
        if personalize is None and personalize_file is None:
            return session.run(program, mode=mode)
        teleport = _teleport(session, personalize, personalize_file)
        program.seeds = teleport.sum()
        return session.run(program, {"_teleport": teleport}, mode=mode)
