"""Each example runs as a script, and what it computed is checked against an independent answer."""

import csv
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
from scipy.cluster.vq import kmeans2
from scipy.optimize import minimize
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.fixture
def script(capsys, monkeypatch):
    """Run an example; return its names and the lines that it printed."""

    def run(name):
        monkeypatch.setattr(sys, "argv", [name])
        names = runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return SimpleNamespace(**names), capsys.readouterr().out.splitlines()

    return run


def test_influence_matches_networkx(script):
    example, lines = script("influence.py")
    graph = nx.MultiDiGraph()
    for call in csv.DictReader(example.CALLS.read_text().splitlines()):
        graph.add_edge(call["caller"], call["callee"], weight=int(call["seconds"]))
    ranks = nx.pagerank(graph, personalization=dict.fromkeys(example.numbers, 1), tol=1e-10)
    assert [line.split()[0] for line in lines] == sorted(ranks, key=ranks.get, reverse=True)[:5]
    found = example.influence(example.CALLS, example.numbers).to_dict()
    assert found == pytest.approx(ranks, abs=1e-6)


def test_logistic_regression_finds_the_optimum_in_each_mode(script):
    example, lines = script("logistic.py")
    x, sign = example.x.toarray(), np.where(example.y, 1, -1)
    best = minimize(lambda w: np.log1p(np.exp(-sign * (x @ w))).sum() + w @ w / 2, 0 * x[0])
    losses = {line.split()[0]: float(line.split()[2]) for line in lines}
    assert losses == pytest.approx(dict.fromkeys(["sync", "ssp", "async"], best.fun), abs=1e-3)
    assert example.coefficients == pytest.approx(best.x, abs=1e-3)


def test_kmeans_matches_scipy(script):
    example, lines = script("kmeans.py")
    centres, cluster = kmeans2(example.points, example.points[:3], iter=100, minit="matrix")
    assert example.centres == pytest.approx(centres)
    assert (example.cluster == cluster).all()
    assert len(lines) == 3


def test_lda_finds_the_planted_topics_at_a_fixed_point(script):
    example, lines = script("lda.py")
    assert sorted(sorted(line.split()) for line in lines) == sorted(map(sorted, example.THEMES))
    found = example.lda(example.uses, topics=3).edges["uses"]
    documents, words, weight = map(np.array, zip(*example.uses, strict=True))
    own = found / weight[:, None]
    in_document, in_word = ((ids[:, None] == ids) @ found - own for ids in (documents, words))
    again = (in_document + 0.1) * (in_word + 0.01) / (found.sum(axis=0) - own + 15 * 0.01)
    assert own == pytest.approx(again / again.sum(axis=1, keepdims=True), abs=1e-4)


def test_dbscan_follows_its_definition(script):
    example, lines = script("dbscan.py")
    points = example.make_data()
    near = cdist(points, points) <= 0.3
    core = np.flatnonzero(near.sum(axis=1) >= 5)
    _, group = connected_components(near[np.ix_(core, core)])
    name = core[np.unique(group, return_index=True)[1]][group]
    assert example.clusters.tolist() == [min(name[row[core]], default=-1) for row in near]
    assert len(lines) == 3
