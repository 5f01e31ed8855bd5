"""Every algorithm, kernel, mode, partitioner and number of workers against independent solvers.

Each algorithm meets each mode with each partitioner, and the other choices take turns.
GASWORKS_SOAK=1 runs the whole product instead.
"""

import itertools
import os

import numpy as np
import pytest
from conforming import ALGORITHMS, GRAPHS, answer, conform, sessions, verify  # noqa: F401

from gasworks.gas import MODES
from gasworks.partition import STRATEGIES
from gasworks.runtime.options import KERNELS
from gasworks.runtime.transport import BARE_BYTES

SOAK = bool(os.environ.get("GASWORKS_SOAK"))
AWKWARD = [name for name in GRAPHS if name not in ("mixed", "large")]


def cases(fully, in_turn):
    """The product of `fully`, each with its turn of the product of `in_turn`."""
    if SOAK:
        return list(itertools.product(*fully, *in_turn))
    turns, rng = [], np.random.default_rng(0)
    others = list(itertools.product(*in_turn))
    while len(turns) < np.prod([len(each) for each in fully]):
        turns += [others[i] for i in rng.permutation(len(others))]
    return [(*case, *turn) for case, turn in zip(itertools.product(*fully), turns, strict=False)]


@pytest.mark.parametrize(
    ("algorithm", "kernel", "mode"), list(itertools.product(ALGORITHMS, KERNELS, MODES))
)
def test_one_worker(sessions, algorithm, kernel, mode):
    conform(sessions("mixed", 1), algorithm, "mixed", kernel=kernel, mode=mode)


@pytest.mark.parametrize(
    ("algorithm", "mode", "partition", "kernel", "workers"),
    cases([ALGORITHMS, MODES, STRATEGIES], [KERNELS, [2, 4]]),
)
def test_several_workers(sessions, algorithm, mode, partition, kernel, workers):
    options = {"mode": mode, "partition": partition, "kernel": kernel}
    result = conform(sessions("mixed", workers), algorithm, "mixed", **options)
    assert result.report.mode == mode
    assert result.report.bytes_sent > 0


@pytest.mark.parametrize(
    ("graph", "workers", "algorithm", "mode", "partition", "kernel"),
    [
        case
        for case in cases([AWKWARD, [1, 3], ALGORITHMS, MODES], [STRATEGIES, KERNELS])
        if GRAPHS[case[0]].n or not ALGORITHMS[case[2]].starts
    ],
)
def test_awkward_graphs(sessions, graph, workers, algorithm, mode, partition, kernel):
    options = {"mode": mode, "partition": partition, "kernel": kernel}
    conform(sessions(graph, workers), algorithm, graph, **options)


@pytest.mark.parametrize(
    ("algorithm", "mode", "partition"), cases([ALGORITHMS, MODES], [["rows", "random"]])
)
def test_large_frames(sessions, algorithm, mode, partition):
    """ZeroMQ copies small frames, which would hide a buffer that is reused too early."""
    result = conform(sessions("large", 2), algorithm, "large", mode=mode, partition=partition)
    assert result.report.bytes_sent > 4 * BARE_BYTES


@pytest.mark.parametrize("mode", ["sync", "waves"])
@pytest.mark.parametrize("partition", ["rows", "random"])
def test_modes_in_step_repeat_to_the_byte(sessions, mode, partition):
    first, second = (
        conform(sessions("mixed", 4), "pagerank", "mixed", mode=mode, partition=partition)
        for _ in range(2)
    )
    assert first["rank"].tobytes() == second["rank"].tobytes()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_wrong_answer_is_rejected(algorithm):
    wrong = answer(algorithm, "mixed").astype(float)
    wrong[1] = wrong[1] * 1.001 + 1e-5
    with pytest.raises(AssertionError):
        verify(algorithm, "mixed", wrong)
