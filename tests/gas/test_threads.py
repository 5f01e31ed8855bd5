"""The steps of a wave that only large frontiers share among threads, and the sharing itself."""

import numpy as np
import pytest
import scipy.sparse as sp

import gasworks as gw
from gasworks import native
from gasworks.datasets.group import Alone
from gasworks.gas.runner import Compiled
from gasworks.gas.sieve import MANY, sieve
from gasworks.partition import FORWARD, Layout, build_shard
from gasworks.partition.strategies import Strategy


@native.kernel
def note(task, lane, runs, busy):
    clashes = native.atomic_add(busy, lane, 1)
    for _ in range(1 + task % 7 * 300):  # uneven, so that threads take each other's tasks
        native.atomic_read(runs, task)
    native.atomic_add(runs, task, 1)
    native.atomic_add(busy, lane, -1)
    return clashes


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_each_task_runs_once_and_has_its_lane_to_itself(threads):
    with native.use_threads(threads):
        for tasks in np.random.default_rng(threads).integers(1, 200, 300).tolist():
            runs = np.zeros(tasks, np.int64)
            assert note.across(tasks, runs, np.zeros(threads, np.int64)) == 0
            assert (runs == 1).all()


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 1])
def test_the_sieve_keeps_the_order_and_lowers_the_flags(share):
    rng = np.random.default_rng(0)
    flags = (rng.random(2 * MANY) < share).astype(np.uint8)
    vertices = rng.permutation(2 * MANY)[: MANY + 5].astype(np.int32)
    expected, left = vertices[flags[vertices] == 1], flags.copy()
    left[vertices] = 0
    out = np.empty(len(expected), np.int32)
    assert sieve(Compiled(), flags, vertices, out) == len(expected)
    assert (out == expected).all()
    assert (flags == left).all()


class Least(gw.VertexProgram):
    gather_edges = scatter_edges = gw.ALL
    combine = gw.MIN

    class State:
        least: int = 0

    def init(self, v):
        v.least = v.index

    def wave(self, v):
        return v.index % 2

    def gather(self, v, edge, other):
        return other.least

    def apply(self, v, least):
        changed = least < v.least
        v.least = min(least, v.least)
        return changed


@pytest.mark.parametrize(("mode", "workers"), [("sync", 1), ("waves", 1), ("async", 2)])
def test_large_frontiers_give_the_components(mode, workers):
    n = 5 * MANY
    ends = np.random.default_rng(1).integers(n, size=(2, n))
    matrix = sp.coo_array((np.ones(n), ends), shape=(n, n))
    labels = sp.csgraph.connected_components(matrix, directed=False)[1]
    least = gw.run(Least(), matrix, mode=mode, workers=workers, threads=3)["least"]
    assert (least == np.unique(labels, return_index=True)[1][labels]).all()


def test_a_graph_that_ran_on_one_thread_has_a_block_for_each_of_many():
    ends = np.random.default_rng(2).integers(1000, size=(200_000, 2))
    shard = build_shard(gw.read(ends), Layout(Strategy()), Alone())
    for threads in 1, 4:
        with native.use_threads(threads):
            tiles = shard.tiles(shard.arcs(FORWARD), (0, 1000), False, False)
        assert len(tiles.bounds) == threads + 1
