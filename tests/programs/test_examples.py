"""The programs in examples/, and the code in the documentation."""

import itertools
import linecache
import re
import runpy
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import gasworks as gw

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = {
    "delta_pagerank": "DeltaPageRank",
    "shortest_paths": "ShortestPaths",
    "independent_set": "IndependentSet",
    "hyperloglog": "Reach",
    "belief_propagation": "Beliefs",
}


def example(name, **parameters):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))[EXAMPLES[name]](**parameters)


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_runs_as_a_script(name, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", [name])
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert re.fullmatch(r"id .*\n(.*\n){10}\(top 10 of \d+ rows\)\n", capsys.readouterr().out)


def test_delta_pagerank(everywhere, network):
    expected = nx.pagerank(network, tol=1e-13, max_iter=1000)
    for result in everywhere(example("delta_pagerank")):
        ranks = result["rank"] / result["rank"].sum()
        assert ranks == pytest.approx([expected[v] for v in result.ids], rel=1e-6)


def test_shortest_paths(everywhere, network):
    before, distance = nx.dijkstra_predecessor_and_distance(network, 2)
    assert len(distance) > 20
    for result in everywhere(example("shortest_paths", start=2)):
        assert result.to_dict() == {v: distance.get(v, np.inf) for v in network}
        for v, predecessor in result.to_dict("predecessor").items():
            assert predecessor in (before.get(v) or [None])


def test_independent_set(everywhere, network):
    for result in everywhere(example("independent_set")):
        greedy = set()
        for v in np.argsort(result["ticket"]):
            if greedy.isdisjoint(nx.all_neighbors(network, v)):
                greedy.add(v)
        assert set(np.flatnonzero(result["member"])) == greedy


@pytest.mark.parametrize("hops", [1, 3, 5])
def test_hyperloglog(hops):
    network = nx.gnm_random_graph(1500, 7500, seed=1, directed=True)
    reach = gw.run(example("hyperloglog", hops=hops), network)["reach"][::10]
    exact = [
        len(nx.single_source_shortest_path_length(network, v, hops)) for v in range(0, 1500, 10)
    ]
    assert np.mean(abs(reach / exact - 1)) < 2 * 1.04 / 256**0.5


def test_belief_propagation_is_exact_on_a_tree():
    pairs, prior = [(0, 1), (2, 1), (1, 3), (3, 4), (5, 3)], np.linspace(0.1, 0.8, 6)
    worlds = np.array(list(itertools.product((0, 1), repeat=6)))
    weight = np.where(worlds, prior, 1 - prior).prod(1)
    for a, b in pairs:
        weight *= np.where(worlds[:, a] == worlds[:, b], 0.8, 0.2)
    result = gw.run(example("belief_propagation", agreement=0.8), pairs, initial={"prior": prior})
    assert result["chance"] == pytest.approx(weight @ worlds / weight.sum())


def test_belief_propagation_with_loops(everywhere, rows, network):
    prior = np.linspace(0.2, 0.9, len(network))
    a, b = rows[rows.source != rows.target][["source", "target"]].to_numpy().T
    sender, receiver, messages = np.r_[a, b], np.r_[b, a], np.ones((2 * len(a), 2))
    for _ in range(200):  # sum-product, on probabilities
        belief = np.column_stack([1 - prior, prior])
        np.multiply.at(belief, receiver, messages)
        messages = belief[sender] / np.roll(messages, len(a), 0) @ [[0.55, 0.45], [0.45, 0.55]]
        messages /= messages.sum(1, keepdims=True)
    program = example("belief_propagation", agreement=0.55)
    for result in everywhere(program, initial={"prior": prior}):
        assert result["chance"] == pytest.approx(belief[:, 1] / belief.sum(1))


def test_the_tutorial_prints_what_it_shows(capsys, monkeypatch):
    text, scope = (ROOT / "docs" / "tutorial.md").read_text(), {"__name__": "__main__"}
    cells = re.findall(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", text, re.DOTALL)
    assert len(cells) == text.count("```python") > 5
    for number, (code, shown) in enumerate(cells, 1):
        name = f"/tmp/ipykernel_1/{number}.py"
        monkeypatch.setitem(linecache.cache, name, (len(code), None, code.splitlines(True), name))
        exec(compile(code, name, "exec"), scope)
        assert capsys.readouterr().out == shown
