import argparse

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from gasworks.cli.generate import KINDS, add_commands
from gasworks.datasets import generators
from gasworks.errors import InputError

SIZES = {
    "kronecker": {"scale": 10},
    "communities": {"vertices": 2000},
    "lattice": {"side": 30},
    "ratings": {"users": 300, "items": 100, "count": 9000},
}


def make(kind, **options):
    return getattr(generators, kind)(**SIZES[kind] | options)


def rows(graph):
    ends = [graph.ids.values[graph.source], graph.ids.values[graph.target]]
    return np.column_stack(ends if graph.weight is None else [*ends, graph.weight])


def command(*words):
    parser = argparse.ArgumentParser()
    add_commands(parser.add_subparsers())
    args = parser.parse_args([str(word) for word in words])
    return args.handler(args)


@pytest.mark.parametrize("kind", KINDS)
def test_the_seed_decides_the_graph(kind):
    assert np.array_equal(rows(make(kind, seed=3)), rows(make(kind, seed=3)))
    assert not np.array_equal(rows(make(kind, seed=3)), rows(make(kind, seed=4)))


@pytest.mark.parametrize("kind", KINDS)
def test_no_repeats_loops_or_unused_ids(kind):
    graph = make(kind)
    assert len(set(zip(graph.source, graph.target, strict=True))) == len(graph.source)
    assert set(graph.source) | set(graph.target) == set(range(len(graph.ids)))
    assert (graph.source != graph.target).all()
    assert (np.diff(graph.source) < 0).mean() > 0.4  # shuffled


def test_kronecker_has_the_edges_that_its_quadrants_predict():
    chance = np.ones((1, 1))
    for _ in range(10):
        chance = np.kron(chance, [[0.57, 0.19], [0.19, 0.05]])
    np.fill_diagonal(chance, 0)
    present = 1 - (1 - chance) ** (16 * 1024)
    graph = make("kronecker")
    assert len(graph.source) == pytest.approx(present.sum(), rel=0.02)
    assert np.bincount(graph.source).max() == pytest.approx(present[0].sum(), rel=0.15)
    assert np.bincount(graph.target).max() == pytest.approx(present[0].sum(), rel=0.15)


@pytest.mark.parametrize(("mixing", "least", "most"), [(0.1, 0.75, 0.9), (1, 0, 0.3)])
def test_mixing_decides_how_clear_the_communities_are(mixing, least, most):
    graph = nx.Graph(rows(make("communities", vertices=1000, mixing=mixing)).tolist())
    found = nx.community.louvain_communities(graph, seed=0)
    assert least < nx.community.modularity(graph, found) < most


def test_communities_have_sinks_and_hubs():
    graph = make("communities", vertices=20_000)
    out = np.bincount(graph.source, minlength=len(graph.ids))
    assert (out == 0).mean() == pytest.approx(0.05, abs=0.005)
    assert min(out.max(), np.bincount(graph.target).max()) > 10 * out.mean()


def test_the_lattice_is_a_grid_less_some_streets():
    whole = make("lattice", missing=0)
    streets = {(divmod(a, 30), divmod(b, 30)) for a, b, _ in rows(whole).astype(int).tolist()}
    assert streets == set(nx.grid_2d_graph(30, 30).edges)
    assert whole.undirected
    assert set(whole.weight) <= set(range(1, 256))
    assert len(make("lattice", missing=0.25).source) == 0.75 * len(streets)
    assert len(make("lattice", missing=1).ids) == 0


def test_ratings_are_half_stars_of_rank_eight():
    graph = make("ratings", users=150, items=100, count=1_000_000)
    assert set(graph.weight) == {half / 2 for half in range(1, 11)}
    table = np.zeros((150, 100))
    table[graph.source, graph.target - graph.users] = graph.weight - 3.5
    strength = np.linalg.svd(table, compute_uv=False)
    assert strength[7] > 1.4 * strength[8]


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("kronecker", {"scale": 40}, "scale must be from 1 to 30"),
        ("kronecker", {"scale": 30, "edge_factor": 1000}, "of memory"),
        ("communities", {"vertices": 0}, "vertices"),
        ("communities", {"mixing": float("nan")}, "mixing"),
        ("lattice", {"missing": 10}, "missing"),
        ("ratings", {"seed": -1}, "seed"),
    ],
)
def test_impossible_sizes_are_refused(kind, options, message):
    with pytest.raises(InputError, match=message):
        make(kind, **options)


@pytest.mark.parametrize("kind", KINDS)
def test_the_command_writes_what_the_function_returns(kind, tmp_path):
    sizes = [f"--{name}={value}" for name, value in SIZES[kind].items()]
    assert command("generate", kind, *sizes, "--seed", 5, "-o", tmp_path / "out.csv") == 0
    table = pd.read_csv(tmp_path / "out.csv")
    assert tuple(table.columns) == KINDS[kind].columns
    assert np.array_equal(table.to_numpy(), rows(make(kind, seed=5)))


def test_a_bad_output_path_is_reported_first(tmp_path):
    with pytest.raises(InputError, match="no folder"):
        command("generate", "kronecker", "--scale", 99, "-o", tmp_path / "absent" / "out.tsv")
