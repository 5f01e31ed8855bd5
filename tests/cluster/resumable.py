"""Programs whose results show any part of a run that a checkpoint loses or repeats."""

import numpy as np

import gasworks as gw

_rng = np.random.default_rng(3)
N = 600
_ring = np.arange(N)
# Short edges round a ring, so that news takes many rounds and few vertices are awake in each.
SOURCE = np.tile(_ring, 3)
TARGET = (SOURCE + np.r_[np.ones(N, int), _rng.integers(2, 12, 2 * N)]) % N
WEIGHT = _rng.uniform(0.5, 2, 3 * N)
ROWS = list(zip(SOURCE.tolist(), TARGET.tolist(), WEIGHT.tolist(), strict=True))


def write_ring(path):
    path.write_text("src\tdst\tweight\n" + "".join(f"{a}\t{b}\t{w!r}\n" for a, b, w in ROWS))
    return path


def _spread(start, fade):
    np.add.at(matrix := np.zeros((N, N)), (SOURCE, TARGET), WEIGHT)
    step = fade * (matrix / matrix.sum(axis=1, keepdims=True)).T
    return np.linalg.solve(np.eye(N) - step, start)


def passed_on(fade):
    """What `Tokens` gives."""
    start = 1.0 * (_ring % 200 == 0)
    return _spread(start, fade) - start


def ranks(seed):
    return _spread(0.15 * (_ring == seed), 0.85)


class Tokens(gw.VertexProgram):
    """Each vertex passes on what it gets, by messages that are held by priority and add floats."""

    fade: float = 0.97
    passed = gw.Aggregator()

    class State:
        got: float = 0.0
        _fresh: float = 0.0

    def init(self, v):
        v._fresh = 1.0 * (v.index % 200 == 0)
        return v._fresh > 0

    def send(self, v, edge):
        return v._fresh * self.fade * edge.weight / v.out_weight

    def apply(self, v, total):
        v.got += total
        v._fresh = total
        self.passed.add(total)
        return total > 1e-9

    def priority(self, v):
        return -np.log10(v._fresh)


class Wear(gw.VertexProgram):
    """Edges count their uses, and the hook turns the program round and draws random numbers."""

    noise: float = 0.0
    modes = ("sync", "waves")
    total = gw.Aggregator()

    class State:
        value: float = 1.0

    class Edge:
        uses: int = 0

    def gather(self, v, edge, other):
        return other.value * edge.weight / (1 + edge.uses)

    def apply(self, v, total):
        v.value = np.cos(total + self.noise + self.random()) + self.total.value / 1000
        self.total.add(v.value)
        return self.random() < 0.1

    def scatter(self, v, edge, other):
        edge.uses += 1
        return True

    def between_rounds(self, run):
        if self.round == 1:
            self.generator, self.seen = np.random.default_rng(1), {"awake": []}
        self.noise = self.generator.random()
        self.seen["awake"].append((run.changed, run.awake))
        self.gather_edges = gw.OUT if self.round % 5 > 2 else gw.IN
        if self.round == 20:
            run.stop()
        elif self.round % 4 == 0:
            run.wake_all()
