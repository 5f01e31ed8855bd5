"""What the tests of workers and clusters share."""

import os
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import psutil

import gasworks as gw

ROWS = np.random.default_rng(7).integers(0, 25_000, (30_000, 2))


def write_edges(path, rows=ROWS):
    path.write_text("".join(f"{source}\t{target}\n" for source, target in rows))
    return path


def rows_of(session):
    """The edges that a session's workers hold, by id and in order, and how many each holds."""
    parts = session.execute(lambda worker: np.c_[worker.edges.source, worker.edges.target])
    ids = session.holding.ids.to_list()
    return [[ids[a], ids[b]] for a, b in np.concatenate(parts).tolist()], list(map(len, parts))


def pids_of(session):
    return session.execute(lambda worker: os.getpid())


def is_running(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return value


def wait_until_gone(pids):
    wait_for(lambda: not any(map(is_running, pids)))


def workers_under(pid):
    found = []
    for child in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            found += [child.pid] * any(word.endswith("boot.py") for word in child.cmdline())
    return found


def python(*args, tmp=None, **how):
    """Start Python with pipes for its streams, and `tmp` as its temporary folder."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    environment = os.environ | ({"TMPDIR": str(tmp)} if tmp else {})
    how = {"env": environment, "text": True} | pipes | how
    return subprocess.Popen([sys.executable, *map(str, args)], **how)


class Farthest(gw.VertexProgram):
    """The largest index from which each vertex can be reached."""

    combine = gw.MAX

    class State:
        label: int = 0

    def init(self, v):
        v.label = v.index

    def gather(self, v, edge, other):
        return other.label

    def apply(self, v, best):
        changed = best > v.label
        v.label = max(best, v.label)
        return changed


def farthest(rows):
    rows = np.unique(rows, return_inverse=True)[1].reshape(rows.shape)
    labels = np.arange(rows.max() + 1)
    while (labels[rows[:, 0]] > labels[rows[:, 1]]).any():
        np.maximum.at(labels, rows[:, 1], labels[rows[:, 0]])
    return labels.tolist()
