"""What every partitioner promises of the shards, on threads that stand in for workers."""

import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from datasets.loading import Peer

import gasworks as gw
from gasworks.partition import (
    BACKWARD,
    BOTH,
    FORWARD,
    STRATEGIES,
    Layout,
    Store,
    build_shard,
    partition_costs,
    strategy_for,
)


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr("gasworks.partition.shuffle.BATCH", 700)
    monkeypatch.setattr("gasworks.partition.shuffle.LEAST_MESSAGE", 1)
    monkeypatch.setattr("gasworks.partition.blocks.SAMPLE_PER_BLOCK", 1)
    monkeypatch.setattr("gasworks.partition.hdrf.BATCH", 500)


def on_threads(size, graph, job):
    """`job(slice, group)` on each of so many workers."""
    barrier, mail = threading.Barrier(size, timeout=120), [None] * size

    def work(rank):
        try:
            return job(graph.slice(rank, size), Peer(rank, size, barrier, mail))
        except BaseException:
            barrier.abort()
            raise

    with ThreadPoolExecutor(size) as pool:
        futures = [pool.submit(work, rank) for rank in range(size)]
    futures.sort(key=lambda each: isinstance(each.exception(), threading.BrokenBarrierError))
    return [future.result() for future in futures]


def shards_of(graph, size, partition, arcs=FORWARD):
    layout = Layout(strategy_for(partition), arcs, numbered=True)
    return on_threads(size, graph, lambda edges, group: build_shard(edges, layout, group))


def graph_of(n, source, target):
    rows = np.arange(len(source))
    return gw.Graph(np.arange(n), source, target, rows / 4, columns={"kind": rows % 3 == 0})


def skewed(n, edges):
    source, target = (n * np.random.default_rng(1).random((2, edges)) ** [[2], [5]]).astype(int)
    return graph_of(n, source, target)


def by_sum(source, target, n, parts):
    return (source + target) % parts


GRAPHS = {
    "skewed": skewed(900, 4000),
    "empty": graph_of(0, [], []),
    "no edges": graph_of(7, [], []),
    "one loop": graph_of(1, [0], [0]),
    "fewer edges than workers": graph_of(6, [0, 5], [5, 2]),
    "star": graph_of(400, np.arange(400), np.full(400, 399)),
    "repeats": graph_of(3, [0, 0, 1] * 50, [1, 1, 1] * 50),
}
CUTS = [name for name, strategy in STRATEGIES.items() if strategy.place]
LAYOUTS = [(name, 0) for name in (*CUTS, by_sum)]
LAYOUTS += [(name, arcs) for name in ("rows", "ranges") for arcs in (FORWARD, BACKWARD, BOTH)]


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize(("partition", "arcs"), LAYOUTS)
def test_shards_hold_the_graph(name, partition, arcs):
    graph = GRAPHS[name]
    shards = shards_of(graph, 4, partition, arcs)

    masters = [shard.index[: shard.masters] for shard in shards]
    assert sorted(np.concatenate(masters)) == list(range(graph.n))
    owner = np.empty(graph.n, int)
    for rank, vertices in enumerate(masters):
        owner[vertices] = rank

    if not arcs:
        assert sorted(np.concatenate([shard.rows for shard in shards])) == list(range(graph.edges))
    named = {*graph.source, *graph.target}
    for rank, shard in enumerate(shards):
        edges, index, wanted = shard.edges, shard.index, graph.rows(shard.rows)
        assert np.array_equal(index[edges.source], wanted.source)
        assert np.array_equal(index[edges.target], wanted.target)
        assert np.array_equal(edges.weight, wanted.weight)
        assert np.array_equal(edges.columns["kind"], wanted.columns["kind"])
        assert (np.diff(shard.rows) > 0).all()

        touched = {*wanted.source, *wanted.target}
        assert sorted(index) == sorted(touched | {*masters[rank]})
        if arcs:
            inward = bool(arcs & FORWARD) & (owner[graph.target] == rank)
            outward = bool(arcs & BACKWARD) & (owner[graph.source] == rank)
            assert np.array_equal(shard.rows, np.flatnonzero(inward | outward))
        else:  # a master is never one more replica
            assert {*masters[rank]} & named <= touched

        assert sum(len(index[span]) for span in shard.mirrors) == shard.size - shard.masters
        for peer, other in enumerate(shards):
            mirrors = index[shard.mirrors[peer]]
            assert np.array_equal(mirrors, other.index[other.shared[rank]])
            assert (owner[mirrors] == peer).all()
            assert (np.diff(mirrors) > 0).all()


@pytest.mark.parametrize("undirected", [False, True])
@pytest.mark.parametrize("partition", [*STRATEGIES, by_sum])
def test_costs_are_those_of_the_shards(partition, undirected):
    graph = replace(GRAPHS["skewed"], undirected=undirected)
    shards = shards_of(graph, 6, partition, BOTH if undirected else FORWARD)
    [cost] = partition_costs(graph, 6, partition)
    loads = [shard.edges.edges for shard in shards]
    assert cost.replication == pytest.approx(sum(shard.size for shard in shards) / graph.n)
    assert cost.balance == pytest.approx(max(loads) / np.mean(loads))


@pytest.mark.parametrize(("partition", "arcs"), [("rows", BOTH), ("hdrf", 0)])
def test_the_slice_is_let_go_and_comes_back(partition, arcs):
    graph = GRAPHS["skewed"]
    first, second = Layout(strategy_for(partition), arcs), Layout(strategy_for("grid"), 0, True)

    def job(edges, group):
        copy = edges.rows(np.arange(edges.edges))
        column, store = weakref.ref(copy.source), Store(copy, group)
        del copy
        shard = store.shard(first)
        assert column() is None
        rows = store.shard(second).rows
        assert store.shard(first) is shard
        back = store.slice()
        assert (back.first_row, back.ids.to_list()) == (edges.first_row, edges.ids.to_list())
        for name in ("source", "target", "weight"):
            assert np.array_equal(getattr(back, name), getattr(edges, name))
        assert np.array_equal(back.columns["kind"], edges.columns["kind"])
        return rows.tolist()

    assert on_threads(3, graph, job) == [s.rows.tolist() for s in shards_of(graph, 3, "grid")]
