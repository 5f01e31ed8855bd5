"""Every algorithm, kernel, mode, partitioner and number of workers against independent solvers.

Every pair of algorithm, mode and partitioner meets, with the other choices drawn from a seed.
GASWORKS_SOAK=1 runs the whole product instead.
"""

import itertools
import os
from random import Random

import pytest
from conforming import ALGORITHMS, GRAPHS, answer, conform, sessions, verify  # noqa: F401

from gasworks.gas import MODES
from gasworks.partition import STRATEGIES
from gasworks.runtime.options import KERNELS
from gasworks.runtime.transport import BARE_BYTES

SOAK = bool(os.environ.get("GASWORKS_SOAK"))
AWKWARD = [name for name in GRAPHS if name not in ("mixed", "large")]
CHOICES = {"algorithm": ALGORITHMS, "mode": MODES, "partition": STRATEGIES, "kernel": KERNELS}


def cases(*products, **choices):
    """Each of the `products` in full, with the other choices drawn at random."""
    choices, draw = choices | {k: v for k, v in CHOICES.items() if k not in choices}, Random(0)
    found = []
    for names in [choices] if SOAK else map(str.split, products):
        for values in itertools.product(*(choices[name] for name in names)):
            case = {name: draw.choice(list(each)) for name, each in choices.items()}
            found.append(case | dict(zip(names, values, strict=True)))
    found = [c for c in found if GRAPHS[c["graph"]].n or not ALGORITHMS[c["algorithm"]].starts]
    return [pytest.param(case, id="-".join(map(str, case.values()))) for case in found]


@pytest.mark.parametrize(
    "case",
    [
        *cases("algorithm kernel mode", graph=["mixed"], workers=[1]),
        *cases(
            "algorithm mode",
            "algorithm partition",
            "mode partition",
            graph=["mixed"],
            workers=[2, 4],
        ),
        *cases("graph workers algorithm", graph=AWKWARD, workers=[1, 3]),
        # ZeroMQ copies frames under 64 KiB, which would hide a buffer that is reused too early.
        *cases(
            "algorithm mode",
            graph=["large"],
            workers=[2],
            mode=["sync", "async"],
            partition=["rows", "random"],
            kernel=["block", "edge"],
        ),
    ],
)
def test_conformance(sessions, case):
    options = dict(case)
    report = conform(sessions(case["graph"], options.pop("workers")), **options).report
    assert report.mode == case["mode"]
    if case["graph"] == "large" and case["mode"] == "sync":
        assert report.bytes_sent > 4 * BARE_BYTES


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
