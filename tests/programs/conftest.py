import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gasworks as gw

VERTICES = 40


@pytest.fixture(scope="session")
def rows():
    """A small directed multigraph with loops, a hub and sinks, whose ids are its indices."""
    rng = np.random.default_rng(7)
    source = np.concatenate([np.arange(VERTICES - 1) // 3, rng.integers(0, 30, 70), [4, 4, 4]])
    target = np.concatenate([np.arange(1, VERTICES), rng.integers(0, VERTICES, 70), [4, 9, 9]])
    weight = rng.integers(1, 9, len(source)) / 2
    return pd.DataFrame(
        {"source": source, "target": target, "weight": weight, "toll": np.arange(len(source)) % 5}
    )


@pytest.fixture(scope="session")
def network(rows):
    return nx.from_pandas_edgelist(rows, edge_attr=True, create_using=nx.MultiDiGraph)


@pytest.fixture(scope="session")
def alone(rows):
    with gw.Session(rows, columns=["toll"]) as session:
        yield session


@pytest.fixture(scope="session")
def apart(rows):
    """Three workers and a vertex cut, so that nearly every vertex has mirrors."""
    with gw.Session(rows, columns=["toll"], workers=3, threads=1, partition="random") as session:
        yield session


@pytest.fixture
def everywhere(alone, apart):
    """Yields a program's result from each of these kernels, on one worker and on three."""

    def results(program, kernels=("python",), **options):
        for kernel in kernels:
            for session in alone, apart:
                yield gw.run(program, session, kernel=kernel, **options)

    return results
