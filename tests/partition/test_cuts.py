"""How good each partitioner's cut is, and users' own."""

import subprocess
import sys

import numpy as np
import pytest

import gasworks as gw
from gasworks.datasets.group import Alone
from gasworks.partition import FORWARD, STRATEGIES, partition_costs

N, EDGES = 50_000, 400_000


def graph_of(source, target, n=N):
    return gw.Graph(np.arange(n), source, target)


def powers(exponent, seed=0):
    """Vertices whose degree falls with their index."""
    return (N * np.random.default_rng(seed).random(EDGES) ** exponent).astype(int)


def cut_of(graph, name, parts):
    return STRATEGIES[name].cut(graph, FORWARD, parts, Alone())


def holders(graph, placed, parts):
    """Whether each part has an edge of each vertex."""
    held = np.zeros((graph.n, parts), bool)
    held[graph.source, placed] = held[graph.target, placed] = True
    return held


TARGETS = {
    "hubs first": lambda: powers(4),
    "hubs last": lambda: N - 1 - powers(4),
    "few targets": lambda: powers(1) // 100,
    "a hub every tenth row": lambda: np.where(np.arange(EDGES) % 10, powers(1), N - 7),
}


@pytest.mark.parametrize("name", TARGETS)
def test_rows_balance_the_edges_of_skewed_graphs(name):
    graph = graph_of(powers(1, seed=1), TARGETS[name]())
    assert np.bincount(cut_of(graph, "rows", 8).first).max() < 1.1 * EDGES / 8


def test_rows_share_out_every_wave():
    graph = graph_of(powers(1, seed=1), powers(2))
    loads = np.zeros((16, 4))
    np.add.at(loads, (graph.target * 16 // N, cut_of(graph, "rows", 4).first), 1)
    assert loads.max(axis=1).sum() < 1.1 * EDGES / 4


def test_ranges_are_contiguous_and_of_even_weight():
    cut = cut_of(graph_of(powers(1, seed=1), powers(3)), "ranges", 5)
    assert (np.diff(cut.home.astype(int)) >= 0).all()
    assert (np.bincount(cut.first) + np.bincount(cut.home)).max() < 1.03 * (EDGES + N) / 5


def test_random_is_even_on_regular_ids():
    vertices = np.arange(N - 64)
    counts = np.bincount(cut_of(graph_of(vertices, vertices + 64), "random", 16).first)
    assert counts.max() < 1.06 * N / 16


def test_grid_keeps_a_vertex_in_one_row_and_column():
    graph = graph_of(powers(3, seed=1), powers(3))
    assert holders(graph, cut_of(graph, "grid", 12).first, 12).sum(axis=1).max() == 3 + 4 - 1


def test_hybrid_splits_only_the_in_edges_of_hubs():
    graph = graph_of(powers(1, seed=1), powers(4))
    cut = cut_of(graph, "hybrid", 8)
    to_hub = np.bincount(graph.target)[graph.target] > 100
    assert 0.1 < to_hub.mean() < 0.9
    assert np.array_equal(cut.first, cut.home[np.where(to_hub, graph.source, graph.target)])


@pytest.mark.parametrize("parts", [8, 40, 300])
def test_streaming_cuts_replicate_less_and_stay_balanced(parts):
    graph = graph_of(powers(4, seed=1), powers(4))
    placed = [cut_of(graph, name, parts).first for name in ("hdrf", "greedy", "random")]
    hdrf, greedy, random = (holders(graph, each, parts).sum() for each in placed)
    assert hdrf < greedy < 0.8 * random
    assert max(np.bincount(each).max() for each in placed[:2]) < 1.025 * EDGES / parts


def test_greedy_spreads_a_star():
    star = graph_of(np.arange(N), np.zeros(N, int))
    assert np.bincount(cut_of(star, "greedy", 4).first).max() < 1.025 * N / 4


def test_wiki_vote_replicates_as_published(shared):
    graph = gw.read(shared / "data/real/wiki-Vote.txt")
    hdrf, random = partition_costs(graph, 30, ["hdrf", "random"])
    assert hdrf.replication <= 4.0
    assert hdrf.balance <= 1.05
    pairs = np.unique(np.sort([graph.source, graph.target], axis=0), axis=1)
    expected = 30 * (1 - (29 / 30) ** np.bincount(pairs.ravel())).mean()  # PowerGraph's theorem
    assert random.replication == pytest.approx(expected, rel=0.01)


def raises(source, target, n, parts):
    return {}["lost"]


@pytest.mark.parametrize(
    ("partition", "message"),
    [
        (lambda source, target, n, parts: source[1:], r"shape \(2,\) for 3 edges"),
        (lambda source, target, n, parts: None, r"shape \(\) for 3 edges"),
        (lambda source, target, n, parts: source / n, "type float64"),
        (lambda source, target, n, parts: source, "from 0 to 1 for each edge; got 2"),
        (lambda source, target, n, parts: source - 1, "got -1"),
        (lambda source, target: source, r"must take \(source, target, n, parts\)"),
        (raises, r"test_cuts.py, line \d+: the partitioner raises raised KeyError"),
        ("metis", "must be one of rows, "),
        ([0, 1, 0], "must be one of rows, "),
    ],
)
def test_a_bad_partitioner_is_refused(partition, message):
    with pytest.raises(gw.InputError, match=message):
        partition_costs([(0, 1), (1, 2), (2, 0)], 2, [partition])


def command(*words):
    words = [sys.executable, "-m", "gasworks", "partition", *map(str, words)]
    return subprocess.run(words, capture_output=True, text=True, check=False)


def test_the_command(tmp_path):
    path = tmp_path / "path.tsv"
    path.write_text("".join(f"{v}\t{v + 1}\n" for v in range(999)))
    header, *rows = map(str.split, command(path, "--workers", 30).stdout.splitlines())
    assert header == ["partition", "replication", "balance", "bytes_per_round", "seconds"]
    assert [row[0] for row in rows] == list(STRATEGIES)
    assert (rows[1][1], rows[1][3]) == ("1.029", str(29 * 4))  # ranges cut a path 29 times
    for words in ([], ["--workers", 0]):
        refused = command(path, *words)
        assert refused.returncode == 2
        assert "--workers" in refused.stderr


def test_the_command_takes_a_function_from_a_file(tmp_path):
    path, code = tmp_path / "path.tsv", tmp_path / "mine.py"
    path.write_text("0 1\n1 2\n2 3\n")
    code.write_text("def odd(source, target, n, parts):\n    return source % 2\n")
    done = command(path, "--workers", 2, "--partition", f"{code}:odd")
    assert done.stdout.splitlines()[1].split()[:3] == ["odd", "1.5", str(4 / 3)]
    refused = command(path, "--workers", 2, "--partition", f"{code}:even")
    assert refused.returncode == 2
    assert "has no function even" in refused.stderr
