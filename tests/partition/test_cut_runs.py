"""Programs on vertex cuts, with real workers."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path

import gasworks as gw
from gasworks.partition import STRATEGIES, partition_costs

N, WORKERS = 20_000, 4
SOURCE, TARGET = (N * np.random.default_rng(3).random((2, 120_000)) ** 2).astype(int)
GRAPH = gw.Graph(np.arange(N), SOURCE, TARGET)


@pytest.fixture(scope="module")
def session():
    with gw.Session(GRAPH, workers=WORKERS, threads=1) as opened:
        yield opened


def by_source(source, target, n, parts):
    return source * parts // n


@pytest.mark.parametrize("partition", [*STRATEGIES, by_source])
def test_pagerank_is_right_and_costs_what_was_expected(session, partition):
    rounds, degree = 20, np.bincount(SOURCE, minlength=N)
    ranks = np.full(N, 1 / N)
    for _ in range(rounds):
        followed = np.bincount(TARGET, ranks[SOURCE] / degree[SOURCE], N)
        ranks = 0.15 / N + 0.85 * (followed + ranks[degree == 0].sum() / N)
    result = gw.pagerank(session, partition=partition, mode="sync", rounds=rounds)
    [cost] = partition_costs(GRAPH, WORKERS, partition)
    assert result["rank"] == pytest.approx(ranks, rel=1e-4)
    assert result.report.replication == pytest.approx(cost.replication)
    sent = result.report.bytes_sent / result.report.rounds
    assert sent == pytest.approx(cost.bytes_per_round, rel=0.1)


@pytest.mark.parametrize("mode", ["sync", "async"])
@pytest.mark.parametrize("partition", ["grid", "hdrf"])
def test_a_search_crosses_the_cut(session, partition, mode):
    matrix = csr_array((np.ones(len(SOURCE)), (SOURCE, TARGET)), shape=(N, N))
    hops = shortest_path(matrix, unweighted=True, indices=5)
    assert np.array_equal(gw.bfs(session, start=5, partition=partition, mode=mode)["hops"], hops)


class Turning(gw.VertexProgram):
    """Reads both ends of its edges, and turns to other edges after two rounds."""

    always_awake = True

    class State:
        value: int = 0

    def init(self, v):
        v.value = v.index

    def gather(self, v, edge, other):
        return other.value + 2 * v.value

    def apply(self, v, total):
        v.value = (total + 1) % 1009
        return True

    def between_rounds(self, run):
        self.gather_edges = gw.OUT if self.round >= 2 else gw.IN


class TurningOneWay(Turning):
    def gather(self, v, edge, other):
        return other.value


@pytest.mark.parametrize(("program", "own"), [(Turning, 2), (TurningOneWay, 0)])
def test_mirrors_are_fresh_whenever_they_are_read(session, program, own):
    values = np.arange(N)
    for ours, theirs in [(TARGET, SOURCE)] * 2 + [(SOURCE, TARGET)] * 2:
        values = (np.bincount(ours, values[theirs] + own * values[ours], N).astype(int) + 1) % 1009
    assert np.array_equal(gw.run(program(), session, partition="random", rounds=4)["value"], values)


def test_a_function_finds_its_shard_again(session):
    def shard_of(function):
        layout = gw.Session(session, partition=function).layout()
        return session.execute(lambda worker: (id(worker.shard(layout)), worker.shard(layout).size))

    def modulo(step):
        return lambda source, target, n, parts: source // step % parts

    assert shard_of(modulo(1)) == shard_of(modulo(1)) != shard_of(modulo(2))


def test_a_workers_complaint_reaches_the_caller(session):
    with pytest.raises(gw.ProgramError, match="from 0 to 3 for each edge; got 4"):
        gw.pagerank(session, partition=lambda source, target, n, parts: source % 5)
