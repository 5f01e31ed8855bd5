"""PageRank and the searches against LDBC Graphalytics' published outputs."""

import math

import pytest

import gasworks as gw

# graph: its files, source, and PageRank's iterations
GRAPHS = {
    "dir": ("{kind}/dir-input", "{kind}/dir-output", 1, 14),
    "undir": ("{kind}/undir-input", "{kind}/undir-output", 1, 26),
    "example-dir": ("example/example-directed", "example/example-directed-{KIND}", 1, 2),
    "example-undir": ("example/example-undirected", "example/example-undirected-{KIND}", 2, 2),
}


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize("kind", ["pr", "bfs", "sssp"])
def test_published_output(shared, kind, name, workers):
    *files, start, rounds = GRAPHS[name]
    folder = shared / "data/graphalytics"
    given, answer = (folder / file.format(kind=kind, KIND=kind.upper()) for file in files)
    options = {"workers": workers, "format": "adjacency"}
    if kind == "sssp" or name.startswith("example"):
        options |= {"format": "edges", "vertices": f"{given}.v", "undirected": "undir" in name}
        given = f"{given}.e"
    if kind == "pr":
        result = gw.pagerank(given, mode="sync", rounds=rounds, **options)
    else:
        result = {"bfs": gw.bfs, "sssp": gw.distances}[kind](given, start, **options)
    rows = map(str.split, answer.read_text().strip().splitlines())
    expected = {int(v): float(x) if float(x) < 2**62 else math.inf for v, x in rows}
    assert result.to_dict() == pytest.approx(expected, rel=1e-4)
