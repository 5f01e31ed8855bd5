"""Commands whose worker or coordinator is killed at a seeded moment. GASWORKS_SOAK=1 runs 100."""

import os
import random
import signal
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import resumable
from crews import python, wait_for, wait_until_gone, workers_under

RUNS = 100 if os.environ.get("GASWORKS_SOAK") else 4
MODES = ("sync", "waves", "ssp", "async")
MOMENTS = ("running", "saving", "running", "loading", "starting")
PROGRAMS = (
    ["run", f"{resumable.__file__}:Tokens", "--set", "fade=0.8"],
    ["pagerank", "--personalize", "5"],
)


@pytest.fixture(scope="module")
def ring(tmp_path_factory):
    return resumable.write_ring(tmp_path_factory.mktemp("kills") / "ring.tsv")


@cache
def undisturbed(*words):
    out, err = python("-m", "gasworks", *words).communicate()
    assert out, err
    return out


def wait_for_moment(moment, dice, command, sockets, saved):
    def wait(condition, pause=0.002):
        deadline = time.monotonic() + 120
        while not condition():
            time.sleep(pause)
            assert command.poll() is None, command.communicate()[1]
            assert time.monotonic() < deadline

    def newest():
        names = os.listdir(saved) if saved.exists() else []
        return max((int(Path(name).stem[-6:]) for name in names), default=0)

    pids = wait_for(lambda: len(found := workers_under(command.pid)) == 2 and found)
    if moment == "loading":  # which begins when the socket files have gone
        wait(lambda: not os.listdir(sockets))
    if moment in ("running", "saving"):
        save = dice.randint(1, 6)
        wait(newest)  # the workers may be compiling, and need the cores
        wait(lambda: newest() > save, 0)  # it is seen first as a draft, for a millisecond
    time.sleep(dice.uniform(0, {"starting": 0.2, "saving": 0}.get(moment, 0.01)))
    return pids


@pytest.mark.parametrize("seed", range(RUNS))
def test_a_killed_run_recovers_or_resumes(ring, tmp_path, seed):
    dice, mode, moment = random.Random(seed), MODES[seed % 4], MOMENTS[seed % 5]
    program = PROGRAMS[seed // 20 % 2]
    victim = dice.choice([0, 1]) if (seed + seed // 4) % 2 else "coordinator"
    words = [*program[:2], ring, *program[2:]] if program[0] == "run" else [*program, ring]
    words += ["--workers", 2, "--mode", mode]
    saved, out = tmp_path / "saved", tmp_path / "out.tsv"
    full = ["-m", "gasworks", *words, "--checkpoint", saved, "--checkpoint-every", 0, "-o", out]
    with tempfile.TemporaryDirectory(dir="/tmp") as sockets:
        with python(*full, tmp=sockets) as command:
            pids = wait_for_moment(moment, dice, command, sockets, saved)
            os.kill(command.pid if victim == "coordinator" else pids[victim], signal.SIGKILL)
            # Every worker shares this pipe, so it ends only when none is left.
            err = command.communicate(timeout=120)[1]
        wait_until_gone(pids)
        if victim == "coordinator":
            assert command.returncode == -signal.SIGKILL
            assert not out.exists()
            whole = any(saved.glob("*.gasworks"))
            command = python(*full, tmp=sockets)
            err = command.communicate(timeout=120)[1]
            assert ("resuming" in err) == whole
        else:
            assert "starting new workers (retry 1 of 3)" in err
            assert "resuming" in err or moment in ("starting", "loading")
        assert command.returncode == 0, err
        assert os.listdir(sockets) == os.listdir(saved) == []

    truth = resumable.passed_on(0.8) if program[0] == "run" else resumable.ranks(seed=5)
    np.testing.assert_allclose(np.loadtxt(out, skiprows=1)[:, 1], truth, atol=1e-6)
    if mode in ("sync", "waves"):
        assert out.read_text() == undisturbed(*words)
