"""`async` and `ssp`: the end of a run, the staleness bound, aggregators, limits and refusals."""

import itertools
import os
import random

import numpy as np
import pytest
from conforming import ALGORITHMS, GRAPHS, Influence, answer, conform, sessions  # noqa: F401
from delays import delays

import gasworks as gw
from gasworks.gas import MODES
from gasworks.partition import STRATEGIES
from gasworks.runtime import referee
from gasworks.runtime.trace import WAITING, Probe

SEEDS = 2000 if os.environ.get("GASWORKS_SOAK") else 56
FREE = ["ssp", "async"]
SLOW = Probe(straggler=8)
PLAIN = {"kernel": "python"}  # these programs are small, and not worth compiling


def lead(traces):
    """The most rounds by which a worker's round was ahead of another's, when it began."""
    most = 0
    for ours in traces:
        for theirs in traces:
            ended = np.searchsorted(theirs.rounds[:, 1], ours.rounds[:, 0], "right")
            in_round = np.append(0, theirs.rounds[:, 2])[ended] + 1
            if theirs is not ours:
                most = max(most, (ours.rounds[:, 2] - in_round).max(initial=0))
    return most


@pytest.mark.parametrize("seed", range(SEEDS))
def test_delayed_and_reordered_messages(sessions, seed):
    choose = random.Random(seed).choice
    algorithm = list(ALGORITHMS)[seed % len(ALGORITHMS)]
    mode, staleness = FREE[seed % 2], choose([0, 1, 3])
    options = {"mode": mode, "staleness": staleness, "partition": choose(list(STRATEGIES))}
    session = sessions("mixed", choose([2, 4]))
    with delays(session, seed):
        result = conform(session, algorithm, "mixed", probe=Probe(), **options)
    assert mode == "async" or lead(result.report.traces) <= staleness


def test_200_async_runs_in_a_row(sessions):
    """It is the end of a run that can go wrong, so most are of algorithms that end soon."""
    brief = [name for name, each in ALGORITHMS.items() if not each.error]
    algorithms = itertools.chain(list(ALGORITHMS) * 3, itertools.cycle(brief))
    for run, algorithm in zip(range(200), algorithms, strict=False):
        options = {"mode": "async", "partition": ["rows", "ranges", "grid"][run % 3]}
        conform(sessions("mixed", 4), algorithm, "mixed", **options)


def test_a_straggler_holds_back_ssp_at_its_bound_and_async_not_at_all(sessions):
    def traces(**options):
        result = conform(sessions("mixed", 2), "pagerank", "mixed", probe=SLOW, **options)
        return result.report.traces

    assert lead(traces(mode="ssp", staleness=0)) == 0
    assert lead(traces(mode="ssp", staleness=2)) == 2
    free = traces(mode="async")
    assert lead(free) > 2
    # The fast worker waits in no round of its own, only in those that check the end in step.
    fast = free[1 - SLOW.slow_worker(0, 2)]
    waits = fast.times[:-1][fast.activities == WAITING]
    waited = np.diff(np.searchsorted(waits, fast.rounds[:, :2])) > 0
    assert waited.sum() < len(waited) / 2


@pytest.mark.parametrize("mode", MODES)
def test_at_most_so_many_rounds(sessions, mode):
    result = gw.pagerank(sessions("mixed", 4), mode=mode, rounds=3, probe=SLOW)
    assert (result.report.rounds, result.report.converged) == (3, False)
    assert not result.report.gave_up
    assert result.report.vertex_updates == 3 * GRAPHS["mixed"].n
    assert result["rank"].sum() == pytest.approx(1, abs=1e-12)


class Turns(gw.VertexProgram):
    """Each vertex sends once, in its bucket, and its neighbours note in which round."""

    combine = gw.MAX

    class State:
        heard: int = 0

    def init(self, v):
        return True

    def send(self, v, edge):
        return self.round

    def apply(self, v, round):
        v.heard = round
        return False

    def priority(self, v):
        return v.index // 10


@pytest.mark.parametrize("mode", MODES)
def test_buckets_go_in_order(sessions, mode):
    """On a path, vertex v + 1 hears when v sent. Each of 3 workers has a range of 3 buckets."""
    result = gw.run(Turns(), sessions("path", 3), mode=mode, partition="ranges", **PLAIN)
    sent = result["heard"][1:]
    if mode in FREE:  # each worker takes its own least bucket, without waiting for lower ones
        by_worker = sent[5::10].reshape(3, 3)
        assert (by_worker[:, 0] == 1).all() and (np.diff(by_worker) > 0).all()
    else:
        assert sent.tolist() == [1 + v // 10 for v in range(89)]


class Counted(Influence):
    applies = gw.Aggregator(dtype=int)
    seen = 0

    def apply(self, v, total):
        self.applies.add(1)
        rank = 0.7 + 0.3 * total
        changed = abs(rank - v.rank) > 1e-6
        v.rank = rank
        return changed

    def between_rounds(self, run):
        self.seen += self.applies.value


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("partition", ["rows", "random"])
def test_the_hook_sees_each_addition_once(sessions, mode, partition):
    session = sessions("mixed", 4)
    with delays(session, 1):
        result = gw.run(Counted(), session, mode=mode, partition=partition, **PLAIN)
    assert result.program.seen == result.report.vertex_updates > 0
    assert sum(result.report.aggregators["applies"]) == result.program.seen


class Largest(gw.VertexProgram):
    always_awake = True
    combine = gw.MAX
    gather_edges = gw.ALL
    census = gw.Aggregator(dtype=int)

    class State:
        label: int = 0

    def init(self, v):
        v.label = -v.index
        self.census.add(1)

    def gather(self, v, edge, other):
        return other.label

    def apply(self, v, best):
        self.census.add(1)
        changed = best > v.label
        v.label = max(best, v.label)
        return changed


@pytest.mark.parametrize("mode", FREE)
@pytest.mark.parametrize("partition", ["rows", "random"])
def test_an_always_awake_total_counts_each_vertex_once(sessions, mode, partition):
    session = sessions("mixed", 4)
    with delays(session, 2):
        result = gw.run(Largest(), session, mode=mode, partition=partition, probe=SLOW, **PLAIN)
    assert set(result.report.aggregators["census"]) == {GRAPHS["mixed"].n}
    np.testing.assert_array_equal(-result["label"], answer("components", "mixed"))


class Restless(gw.VertexProgram):
    class State:
        turns: int = 0

    def gather(self, v, edge, other):
        return 0

    def apply(self, v, total):
        v.turns += 1
        return True


@pytest.mark.parametrize("mode", FREE)
def test_a_run_that_never_settles_is_given_up(sessions, mode, monkeypatch):
    monkeypatch.setattr(referee, "PATIENT_ROUNDS", 20)
    with pytest.warns(gw.ConvergenceWarning):
        report = gw.run(Restless(), sessions("mixed", 2), mode=mode, **PLAIN).report
    assert report.gave_up and not report.converged


@pytest.mark.parametrize("mode", FREE)
def test_a_hook_can_stop_a_run_and_start_a_phase(sessions, mode):
    class Stopped(Restless):
        def between_rounds(self, run):
            if self.round >= 5:
                run.stop()

    class Phases(Restless):
        phase: int = 1

        def apply(self, v, total):
            v.turns += self.phase
            return False

        def between_rounds(self, run):
            if not run.awake and self.phase < 100:
                self.phase *= 10
                run.wake_all()

    report = gw.run(Stopped(), sessions("mixed", 4), mode=mode, **PLAIN).report
    assert report.converged and report.rounds >= 5
    assert set(gw.run(Phases(), sessions("mixed", 4), mode=mode, **PLAIN)["turns"]) == {111}


def test_what_cannot_be_right_is_refused(sessions):
    class InStep(Restless):
        modes = ("sync", "waves")

    class Alone(Restless):
        exclusive = True

    session = sessions("mixed", 2)
    with pytest.raises(gw.InputError, match="only in sync or waves mode"):
        gw.run(InStep(), session, mode="async")
    with pytest.raises(gw.InputError, match="neighbours on two workers could update together"):
        gw.run(Alone(), session, mode="ssp")
    with pytest.raises(gw.InputError, match="workers are in different rounds"):
        gw.pagerank(session, mode="async", accelerate=True)
