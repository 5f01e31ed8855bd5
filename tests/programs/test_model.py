"""What a program can say, against independent answers, in each kernel and on 1 and 3 workers."""

import math

import networkx as nx
import numpy as np
import pytest

import gasworks as gw

PYTHON, ALL_KERNELS = ("python",), ("python", "edge", "block")


def summed(at, values, n):
    totals = np.zeros((n, *np.shape(values)[1:]))
    np.add.at(totals, np.asarray(at), np.asarray(values))
    return totals


class Facts(gw.VertexProgram):
    class State:
        facts: np.ndarray = gw.vector(6)
        outgoing: int
        incoming: int
        weight: float

    def gather(self, v, edge, other):
        return edge.outgoing, not edge.outgoing, edge.weight * other.degree

    def apply(self, v, total):
        v.facts = np.array(
            [v.index, v.degree, v.in_degree, v.out_degree, v.in_weight, v.out_weight]
        )
        v.outgoing, v.incoming, v.weight = total
        return False


@pytest.mark.parametrize("direction", [gw.IN, gw.OUT, gw.ALL, gw.NONE])
def test_directions_and_what_a_vertex_knows(everywhere, network, rows, direction):
    n, views = len(network), (network.degree, network.in_degree, network.out_degree)
    facts = np.array(
        [[v, *(d(v) for d in views), *(d(v, "weight") for d in views[1:])] for v in range(n)]
    )
    inward, outward = direction in (gw.IN, gw.ALL), direction in (gw.OUT, gw.ALL)
    weight = inward * summed(rows.target, rows.weight * facts[rows.source, 1], n)
    weight += outward * summed(rows.source, rows.weight * facts[rows.target, 1], n)
    for result in everywhere(Facts(gather_edges=direction)):
        assert (result["facts"] == facts).all()
        assert (result["incoming"] == inward * facts[:, 2]).all()
        assert (result["outgoing"] == outward * facts[:, 3]).all()
        assert (result["weight"] == weight).all()


@pytest.mark.parametrize("direction", [gw.IN, gw.OUT, gw.ALL])
def test_an_undirected_vertex_has_each_edge_once(direction):
    graph = gw.read([(0, 1), (1, 2), (2, 2)], undirected=True)
    result = gw.run(Facts(gather_edges=direction), graph, kernel="python")
    assert (result["incoming"] + result["outgoing"]).tolist() == [1, 2, 2]
    assert result["facts"][:, 1:].T.tolist() == [[1, 2, 2]] * 5


class Spread(gw.VertexProgram):
    """Two steps of `x = A x`, for a vector and a number at once."""

    length: int = 3
    always_awake = True

    class State:
        x: np.ndarray = gw.vector("length")
        count: int = 1

    def init(self, v):
        for k in range(self.length):
            v.x[k] = v.index + k

    def gather(self, v, edge, other):
        return other.x, other.count

    def apply(self, v, total):
        v.x, v.count = total
        return self.round < 2


@pytest.mark.parametrize("length", [1, 5])
def test_tuples_and_vectors_whose_length_is_a_parameter(everywhere, network, length):
    step = nx.to_numpy_array(network, sorted(network), weight=None).T
    start = np.add.outer(np.arange(len(network)), np.arange(length))
    for result in everywhere(Spread(length=length), ALL_KERNELS):
        assert (result["x"] == step @ step @ start).all()
        assert (result["count"] == (step @ step).sum(1)).all()
        assert (result.report.rounds, result.report.converged) == (2, True)


class Extreme(gw.VertexProgram):
    class State:
        weight: float
        neighbour: int

    def gather(self, v, edge, other):
        return edge.weight, other.index

    def apply(self, v, total):
        v.weight, v.neighbour = total
        return False


def heavier(a, b):
    return b if (b[0], -b[1]) > (a[0], -a[1]) else a


@pytest.mark.parametrize(
    ("combine", "key", "empty", "kernels"),
    [
        (gw.MIN, lambda w, u: (w, u), (math.inf, 2**63 - 1), ("python", "block")),
        (gw.MAX, lambda w, u: (-w, -u), (-math.inf, -(2**63)), PYTHON),
        (gw.Combiner(heavier, (0, -1)), lambda w, u: (-w, u), (0, -1), ("python", "block")),
        (gw.Combiner(max, (0, -1)), lambda w, u: (-w, -u), (0, -1), PYTHON),
    ],
)
def test_tuples_are_compared_whole(everywhere, network, combine, key, empty, kernels):
    expected = [
        min(
            ((w, v) for _, v, w in network.out_edges(u, "weight")),
            key=lambda p: key(*p),
            default=empty,
        )
        for u in sorted(network)
    ]
    assert empty in expected
    for result in everywhere(Extreme(combine=combine, gather_edges=gw.OUT), kernels):
        assert list(zip(result["weight"], result["neighbour"], strict=True)) == expected


class Marks(gw.VertexProgram):
    class State:
        own: np.ndarray = gw.vector(2, np.int32)
        got: np.ndarray = gw.vector(2, np.int32)

    def init(self, v):
        v.own = (v.index, v.index % 7)

    def gather(self, v, edge, other):
        return other.own

    def apply(self, v, total):
        v.got = total
        return False


@pytest.mark.parametrize(
    ("combine", "ufunc", "identity", "kernels"),
    [
        (gw.MAX, np.maximum, -(2**31), PYTHON),
        (gw.Combiner(np.bitwise_or, gw.vector(2, int)), np.bitwise_or, 0, ("python", "edge")),
    ],
)
def test_vectors_combine_elementwise(everywhere, rows, network, combine, ufunc, identity, kernels):
    expected = np.full((len(network), 2), identity)
    ufunc.at(expected, rows.target.to_numpy(), np.column_stack([rows.source, rows.source % 7]))
    for result in everywhere(Marks(combine=combine), kernels):
        assert (result["got"] == expected).all()


def test_a_combiner_may_make_fractions_of_integers(everywhere, rows, network):
    class Length(gw.VertexProgram):
        combine = gw.Combiner(math.hypot, 0)

        class State:
            length: float

        def gather(self, v, edge, other):
            return other.index

        def apply(self, v, total):
            v.length = total
            return False

    for result in everywhere(Length()):
        assert result["length"] ** 2 == pytest.approx(
            summed(rows.target, rows.source**2, len(network))
        )


class Walks(gw.VertexProgram):
    """Counts walks of up to 4 edges that avoid toll 0. A lost or repeated message would show."""

    class State:
        walks: int
        _fresh: np.ndarray = gw.vector(4, int)

    def init(self, v):
        v._fresh[0] = v.index < 2
        return v.index < 2

    def send(self, v, edge):
        if edge.toll and (v._fresh[0] or v._fresh[1] or v._fresh[2] or v._fresh[3]):
            return v._fresh[0], v._fresh[1], v._fresh[2], v._fresh[3]

    def apply(self, v, arrived):
        v.walks += sum(arrived)
        v._fresh = (0, arrived[0], arrived[1], arrived[2])
        return True


@pytest.mark.parametrize("mode", ["sync", "waves", "ssp", "async"])
def test_each_message_arrives_exactly_once(everywhere, rows, network, mode):
    used, n = rows[rows.toll > 0], len(network)
    fresh, expected = np.arange(n) < 2, 0
    for _ in range(4):
        fresh = summed(used.target, fresh[used.source], n)
        expected += fresh
    assert expected.max() > 2
    for result in everywhere(Walks(), ("python", "block"), mode=mode):
        assert (result["walks"] == expected).all()


class Bargains(gw.VertexProgram):
    """Counts how often the cheapest walk from vertex 0 gets cheaper."""

    combine = gw.MIN.so_far()

    class State:
        cost: float = math.inf
        times: int

    def init(self, v):
        v.cost = 0.0 if v.index == 0 else math.inf
        return v.index == 0

    def send(self, v, edge):
        return v.cost + edge.weight

    def apply(self, v, best):
        v.cost, v.times = best, v.times + 1
        return True


def test_only_a_better_message_wakes(everywhere, rows, network):
    best, times = np.full(len(network), np.inf), 0
    offered = np.where(np.arange(len(network)) == 0, 0, np.inf)
    while np.isfinite(offered).any():
        before = best.copy()
        np.minimum.at(best, rows.target, offered[rows.source] + rows.weight)
        offered, times = np.where(best < before, best, np.inf), times + (best < before)
    assert times.max() > 1
    for result in everywhere(Bargains(), ("python", "block")):
        assert (result["times"] == times).all()
        assert (result["cost"][times > 0] == best[times > 0]).all()


class Ledger(gw.VertexProgram):
    """Each end appends a digit to its edges, and then reads them back."""

    gather_edges = gw.ALL

    class State:
        seen: float

    class Edge:
        digits: int = 9
        toll: float
        writer: gw.Vertex

    def init(self, v):
        return True

    def scatter(self, v, edge, other):
        edge.digits = edge.digits * 10 + (1 if edge.outgoing else 2)
        edge.toll += 0.5
        edge.writer = v.index
        return True

    def gather(self, v, edge, other):
        return edge.toll

    def apply(self, v, total):
        v.seen = total
        return False


def test_edge_state_exists_once_and_its_source_goes_first(everywhere, rows, network):
    ends = np.concatenate([rows.source, rows.target])
    for result in everywhere(Ledger(), ALL_KERNELS):
        assert set(result.edges["digits"]) == {912}
        assert (result.edges["toll"] == rows.toll + 1).all()
        assert (result.edges["writer"] == rows.target).all()
        assert (result["seen"] == summed(ends, np.tile(rows.toll + 1, 2), len(network))).all()


@pytest.mark.parametrize("workers", [1, 2])
def test_edge_state_on_an_undirected_graph(workers):
    pairs = [("b", "a"), ("a", "c"), ("c", "c"), ("b", "a")]
    result = gw.run(Ledger(), pairs, undirected=True, workers=workers, kernel="python")
    assert result.edges["digits"].tolist() in ([912, 912, 91, 912], [912, 912, 92, 912])
    assert result.edges["writer"].tolist() == ["a", "c", "c", "a"]
    assert result.to_dict() == {"b": 2, "a": 3, "c": 1.5}


class Census(gw.VertexProgram):
    """Adds 1, 2, 4, ... to each count until the hook has seen enough."""

    classes: int = 3
    step: float = 1
    enough: float = 200

    total = gw.Aggregator()
    most = gw.Aggregator(gw.MAX, dtype=int)
    least = gw.Aggregator(gw.MIN, shape=2)
    sizes = gw.Aggregator(shape="classes", dtype=int)
    square = gw.Aggregator(shape=(2, 2))

    class State:
        count: float
        before: float
        part: float

    def init(self, v):
        self.total.add(-1)

    def apply(self, v, total):
        v.count += self.step
        v.before = self.total.value
        self.total.add(v.count)
        self.most.add(v.index * self.round)
        self.least.add((v.count, -1.0 * v.index))
        self.sizes.add(1, at=v.index % self.classes)
        self.square.add_outer((1.0, v.count))
        return False

    def between_rounds(self, run):
        self.step *= 2
        run.wake_all()
        if self.total.value > self.enough:
            run.stop()

    def finish(self, v):
        v.part = v.count / self.total.value


def test_aggregators_the_hook_and_finish(everywhere):
    program = Census()
    for result in everywhere(program, ("python", "block")):
        history = result.report.aggregators
        assert history["total"] == [40, 120, 280]
        assert history["most"] == [39, 78, 117]
        assert history["least"][-1].tolist() == [7, -39]
        assert history["sizes"][0].tolist() == [14, 13, 13]
        assert history["square"][1].tolist() == [[40, 120], [120, 360]]
        assert (set(result["before"]), set(result["part"])) == ({120}, {1 / 40})
        assert (result.program.step, program.step, result.report.converged) == (8, 1, True)
    for result in everywhere(program, rounds=1):
        assert set(result["before"]) == {-40}
        assert not (result.report.converged or result.report.gave_up)


class Phases(gw.VertexProgram):
    phase = "rest"

    class State:
        mark: int
        before: int
        after: int

    def init(self, v):
        v.mark = v.index

    def gather(self, v, edge, other):
        if self.phase == "rest":
            return 1
        return other.mark - v.mark

    def apply(self, v, total):
        v.before, v.after = v.after, total
        return False

    def between_rounds(self, run):
        if self.phase == "rest":
            self.phase, self.gather_edges = "work", gw.OUT
            run.wake_all()


def test_a_hook_changes_phase_and_direction(everywhere, rows, network):
    for result in everywhere(Phases(), ("python", "block")):
        assert (result["before"] == np.bincount(rows.target)).all()
        assert (
            result["after"] == summed(rows.source, rows.target - rows.source, len(network))
        ).all()


class Dice(gw.VertexProgram):
    combine = gw.MAX

    class State:
        first: float
        second: float
        later: float
        edge: float
        hashed: int

    def init(self, v):
        v.first, v.second, v.hashed = self.random(), self.random(), self.hash(v.index // 2, 1)

    def gather(self, v, edge, other):
        return self.random()

    def apply(self, v, total):
        v.later, v.edge = self.random(), total
        return False


def test_what_a_hook_changes_does_not_reach_the_next_run():
    class Diary(gw.VertexProgram):
        seen = {"rounds": []}  # noqa: RUF012

        def apply(self, v, total):
            return False

        def between_rounds(self, run):
            self.seen["rounds"].append(self.round)

    for _ in range(2):
        assert gw.run(Diary(), [(0, 1)], kernel="python").program.seen == {"rounds": [1]}


def test_random_numbers_depend_only_on_the_seed(everywhere, alone):
    first, *others = everywhere(Dice(), ALL_KERNELS, seed=5)
    for result in others:
        assert all((result[name] == first[name]).all() for name in first.columns)
    drawn = np.concatenate([first["first"], first["second"], first["later"], first["edge"]])
    assert len(set(drawn)) == len(drawn)
    assert (first["hashed"][::2] == first["hashed"][1::2]).all()
    other = gw.run(Dice(), alone, seed=6)
    assert not {*other["first"], *other["hashed"]} & {*drawn, *first["hashed"]}


def test_random_numbers_are_uniform_and_unrelated():
    from scipy import stats

    result = gw.run(Dice(), [(i, (i + 1) % 20000) for i in range(20000)], kernel="edge")
    columns = [result[name] for name in ("first", "second", "later", "edge")]
    columns += [np.roll(columns[0], 1)]
    assert min(stats.kstest(each, "uniform").pvalue for each in columns) > 0.001
    assert np.corrcoef(columns) == pytest.approx(np.eye(5), abs=0.03)


class Distance(gw.VertexProgram):
    start: gw.Vertex
    combine = gw.MIN

    class State:
        distance: float = math.inf

    def init(self, v):
        if v.index == self.start:
            v.distance = 0.0
            return True

    def gather(self, v, edge, other):
        return other.distance + edge.weight

    def apply(self, v, best):
        changed = best < v.distance
        v.distance = min(best, v.distance)
        return changed

    def scatter(self, v, edge, other):
        return v.distance + edge.weight < other.distance


class Nearest(Distance):
    def priority(self, v):
        return v.distance * 2


def test_with_a_priority_the_nearest_scatter_first(everywhere, network):
    expected = nx.single_source_dijkstra_path_length(network, 0)
    for result in everywhere(Nearest(start=0), ("python", "edge")):
        assert result.to_dict() == expected
        # Each bucket holds one distance, so each vertex is final when it scatters.
        assert result.report.rounds >= len(set(expected.values())) - 1
    for result in everywhere(Distance(start=0)):
        assert result.to_dict() == expected
        assert result.report.rounds < 8


class Flip(gw.VertexProgram):
    """Each vertex turns on if no neighbour is on. If all do so together, they never settle."""

    gather_edges = gw.ALL

    class State:
        on: bool

    def gather(self, v, edge, other):
        return other.on and other.index != v.index

    def apply(self, v, lit):
        changed, v.on = v.on != (lit == 0), lit == 0
        return changed


def test_exclusive_keeps_neighbours_from_updating_together(everywhere, network):
    simple = nx.Graph(network)
    simple.remove_edges_from(list(nx.selfloop_edges(simple)))
    first, second = everywhere(Flip(exclusive=True))
    chosen = set(np.flatnonzero(first["on"]))
    assert nx.is_dominating_set(simple, chosen)
    assert not simple.subgraph(chosen).edges
    assert first.to_dict() == second.to_dict()


def test_a_program_that_never_settles_is_stopped():
    with pytest.warns(gw.ConvergenceWarning, match="Flip had not settled after 10,0"):
        report = gw.run(Flip(), [(0, 1)]).report
    assert (report.gave_up, report.converged) == (True, False)


class Turns(gw.VertexProgram):
    answer: int = -1

    class State:
        turns: int

    def init(self, v):
        if self.answer >= 0 and v.index == 1:
            return self.answer == 1

    def apply(self, v, total):
        v.turns += 1
        if v.index == 39 and v.turns < 5:
            v.stay_awake()
        return self.always_awake and v.index == 0 and v.turns < 7


def test_who_is_awake(everywhere, network):
    for result in everywhere(Turns(), ("python", "edge")):
        assert result["turns"].tolist() == [1] * 39 + [5]
    for result in everywhere(Turns(answer=1)):
        assert set(np.flatnonzero(result["turns"])) == set(network.successors(1))
    for result in everywhere(Turns(answer=0)):
        assert not result["turns"].any()
    for result in everywhere(Turns(always_awake=True)):
        assert set(result["turns"]) == {7}


def test_a_program_names_its_own_waves(everywhere, rows, network):
    class Halves(gw.VertexProgram):
        class State:
            done: bool
            earlier: int

        def wave(self, v):
            return v.index % 2

        def gather(self, v, edge, other):
            return other.done

        def apply(self, v, total):
            v.done, v.earlier = True, total
            return False

    expected = summed(rows.target, rows.source % 2 < rows.target % 2, len(network))
    for result in everywhere(Halves()):
        assert (result["earlier"] == expected).all()


def test_a_graph_without_edges_or_vertices():
    for vertices in [], [4, 2]:
        result = gw.run(Spread(), gw.read([], vertices=vertices), kernel="python")
        assert result["x"].tolist() == [[0, 0, 0]] * len(vertices)
