"""The benchmarks' references agree with NetworkX, and their checks reject wrong answers."""

import sys
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks import checks, harness
from benchmarks.__main__ import main, target_row
from benchmarks.harness import Failed, Result, Run
from benchmarks.inputs import RECIPES, Inputs
from benchmarks.peers import parse
from benchmarks.suites import OPTIONAL, SUITES, faster

GRAPH = nx.disjoint_union(nx.gnm_random_graph(60, 200, 1, directed=True), nx.DiGraph([(0, 1)]))
nx.set_edge_attributes(GRAPH, {(a, b): 1 + a * b % 7 for a, b in GRAPH.edges}, "length")
SIMPLE = nx.Graph(GRAPH)
GROUP = {v: group for group in nx.connected_components(SIMPLE) for v in group}


def unreached_too(found):
    return {v: float(found.get(v, np.inf)) for v in GRAPH}


ANSWERS = {
    "pagerank": {"rank": nx.pagerank(GRAPH, tol=1e-13, max_iter=1000)},
    "pagerank --weight 3": {"rank": nx.pagerank(GRAPH, tol=1e-13, max_iter=1000, weight="length")},
    "components": {
        "component": {v: min(GROUP[v]) for v in GRAPH},
        "size": {v: len(GROUP[v]) for v in GRAPH},
    },
    "bfs --from 5": {"hops": unreached_too(nx.shortest_path_length(GRAPH, 5))},
    "bfs --from 5 --undirected": {"hops": unreached_too(nx.shortest_path_length(SIMPLE, 5))},
    "distances --from 5": {
        "distance": unreached_too(nx.shortest_path_length(GRAPH, 5, weight="length"))
    },
    "triangles": {
        "triangles": nx.triangles(SIMPLE),
        "clustering": {v: float(c) for v, c in nx.clustering(SIMPLE).items()},
    },
    "kcore": {"core": nx.core_number(SIMPLE)},
}


def judge(folder, command, result, file="edges.tsv"):
    if not (folder / file).exists():
        nx.write_edgelist(GRAPH, folder / file, delimiter="\t", data=["length"])
    result.write_csv(folder / "result.tsv", separator="\t")
    job, *options = command.split()
    return checks.check(
        parse([job, str(folder / file), *options, "-o", str(folder / "result.tsv")])
    )


@pytest.mark.parametrize("command", ANSWERS)
def test_checks_accept_networkx_and_reject_a_slip(command, tmp_path):
    ids = list(GRAPH)[::-1]
    columns = {name: [values[v] for v in ids] for name, values in ANSWERS[command].items()}
    right = pl.DataFrame({"id": ids, **columns})
    judge(tmp_path, command, right)
    wrongs = [right.slice(1), right.drop(*columns), pl.concat([right.slice(1), right.tail(1)])]
    for name in columns:
        slip = 2e-6 if right[name].dtype.is_float() else 1
        wrongs.append(right.with_columns(pl.col(name) + slip * (pl.col("id") == 5).cast(int)))
    for wrong in wrongs:
        with pytest.raises(checks.Wrong):
            judge(tmp_path, command, wrong)


def test_modularity_and_nmi(tmp_path):
    result = pl.DataFrame({"id": list(GRAPH), "community": [v // 31 for v in GRAPH]})
    (tmp_path / "edges-labels.txt").write_text("".join(f"{v} {1 - v // 31}\n" for v in GRAPH))
    both_ways_twice = nx.MultiGraph(list(GRAPH.edges))
    modularity = nx.community.modularity(both_ways_twice, [range(31), range(31, 62)])
    assert judge(tmp_path, "communities", result) == pytest.approx(
        {"modularity": modularity, "NMI": 1}
    )
    assert checks.nmi(np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])) == pytest.approx(0)


def test_held_out_quality(tmp_path):
    ratings = pl.DataFrame({"user": [0, 0, 0], "item": [0, 1, 2], "rating": [1.0, 2.0, 3.0]})
    ratings.write_csv(tmp_path / "r.csv")
    ratings.head(1).write_csv(tmp_path / "r-train.csv")
    ratings.tail(2).drop("rating").write_csv(tmp_path / "pairs.csv")

    def scores(items):
        return pl.DataFrame({"user": 0, "item": list(items), "score": 2.0})

    assert judge(tmp_path, "implicit", scores(range(2, 12)), "r-train.csv") == {
        "precision at 10": 0.1
    }
    with pytest.raises(checks.Wrong, match="seen"):
        judge(tmp_path, "implicit", scores(range(10)), "r-train.csv")
    predict = f"explicit --predict {tmp_path / 'pairs.csv'}"
    assert judge(tmp_path, predict, scores([1, 2]), "r-train.csv") == pytest.approx(
        {"RMSE": 0.5**0.5}
    )
    with pytest.raises(checks.Wrong, match="each pair"):
        judge(tmp_path, predict, scores([0, 1]), "r-train.csv")


def test_a_peer_is_measured_apart_from_the_harness(tmp_path):
    ballast = np.ones(400_000_000, np.uint8)
    result = harness.measure(Run("bfs", "small.tsv", "--from {start}", "scipy"), Inputs(tmp_path))
    assert 0 < result.compute < result.whole
    assert 20e6 < result.peak < ballast.nbytes
    with pytest.raises(Failed, match="status 1"):
        harness.measure(Run("bfs", "small.tsv", "--from nobody", "scipy"), Inputs(tmp_path))


@pytest.mark.parametrize(
    ("peers", "verdict"),
    [([1.9, 9], "MISSED"), ([2, 9], "met"), ([9, 3], "aim met"), ([9, None], "NOT MEASURED")],
)
def test_the_fastest_peer_decides_the_verdict(peers, verdict):
    results = [Result(seconds, 0, 0, {}) if seconds else Failed() for seconds in [1, *peers]]
    assert target_row(faster(Run("bfs", "small.tsv"), "whole", ">= 2", 3), results)[-1] == verdict


def test_every_input_can_be_made():
    targets = [target for suite in (SUITES | OPTIONAL).values() for target in suite]
    runs = [run for target in targets for run in target.needs(all_peers=True)]
    named = {word[1:] for run in runs for word in run.options.split() if word[0] == "@"}
    assert ({run.input for run in runs} | named) - set(RECIPES) == {
        "email-Eu-core.txt",
        "wiki-Vote.txt",
    }


def test_the_whole_command(tmp_path, capsys):
    status = main(["small", "--job", "bfs", "--inputs", str(tmp_path), "--repeats", "1"])
    output = capsys.readouterr().out
    assert status == 0, output
    assert output.count("| right |") == 2
    assert "NOT MEASURED" not in output
