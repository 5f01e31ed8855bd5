"""Worker processes on one machine: what they do, and how they end."""

import gc
import gzip
import logging
import os
import re
import shutil
import signal
import stat
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from crews import (
    ROWS,
    is_running,
    pids_of,
    python,
    rows_of,
    wait_for,
    wait_until_gone,
    workers_under,
    write_edges,
)

import gasworks as gw
from gasworks import datasets
from gasworks.runtime import process
from gasworks.runtime.local import Local
from gasworks.runtime.transport import WINDOW


@pytest.fixture(scope="module")
def edges(tmp_path_factory):
    return write_edges(tmp_path_factory.mktemp("local") / "edges.tsv")


@pytest.fixture(scope="module")
def session(edges):
    with gw.Session(edges, workers=2, retries=0) as session:
        yield session


@pytest.fixture
def tmp():
    """A temporary folder whose path is short enough to hold sockets."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder)


def test_each_worker_reads_its_share_of_a_file(session):
    rows, counts = rows_of(session)
    assert rows == ROWS.tolist()
    assert min(counts) > len(ROWS) / 3


def test_log_records_reach_the_caller_at_its_present_levels(session, caplog):
    def job(worker):
        logging.getLogger("mine").debug("rank %d is 100%% here", worker.group.rank)
        logging.getLogger("gasworks.test").warning("the same on all")

    for level, debugs in (logging.DEBUG, 2), (logging.INFO, 0):
        caplog.clear()
        with caplog.at_level(level, "mine"):
            session.execute(job)
        mine = sorted((r.worker, r.getMessage()) for r in caplog.records if r.name == "mine")
        assert mine == [(rank, f"rank {rank} is 100% here") for rank in range(debugs)]
        assert caplog.messages.count("the same on all") == 1


def test_a_flood_in_both_directions_arrives_in_order(session):
    def job(worker):
        (peer,), mailbox = worker.group.others, worker.group.mailbox
        for number in range(5 * WINDOW):
            mailbox.send(peer, number)
        return [mailbox.receive(peer) for _ in range(5 * WINDOW)]

    assert session.execute(job) == [list(range(5 * WINDOW))] * 2


@pytest.mark.parametrize("size", [10, 100_000, 3_000_000])
def test_an_array_may_be_overwritten_once_it_is_sent(session, size):
    def job(worker):
        (peer,), mailbox, array = worker.group.others, worker.group.mailbox, np.ones(size)
        mailbox.send(peer, array)
        array[:] = 0
        received = mailbox.receive(peer)
        return received.sum(), received.flags.writeable, received.flags.aligned

    assert session.execute(job) == [(size, True, True)] * 2


def test_nothing_listens_on_a_network(session):
    for pid in pids_of(session):
        assert psutil.Process(pid).net_connections("inet") == []
    assert not os.path.exists(session.holding.crew.launcher.folder)


def test_sockets_are_in_a_private_folder(tmp, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp))
    launcher = Local(1, 1)
    try:
        (card,) = launcher.start(None)
        (folder,) = tmp.iterdir()
        assert card.address == f"ipc://{folder}/0"
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    finally:
        launcher.stop()
    assert list(tmp.iterdir()) == []


def test_a_worker_may_fork_and_read_standard_input(session):
    def job(worker):
        for end in sys.exit, int:
            if not (child := os.fork()):
                logging.getLogger("mine").error("from a child")
                return end(0)
            os.waitpid(child, 0)
        return worker.group.gather_all(sys.stdin.read())

    assert session.execute(job) == [["", ""]] * 2


def test_an_exception_ends_all_workers_and_the_session_goes_on(session):
    pids = pids_of(session)
    with pytest.raises(gw.GasworksError, match=r"(?s)worker 1 failed.*ZeroDivisionError"):
        session.execute(lambda worker: worker.group.gather_all(1 / (1 - worker.group.rank)))
    assert not any(map(is_running, pids))
    assert rows_of(session)[0] == ROWS.tolist()


@pytest.mark.parametrize(
    ("sent", "message"),
    [(signal.SIGKILL, "worker 1 was killed"), (signal.SIGSTOP, "worker 1 has been stopped")],
)
def test_a_killed_or_stopped_worker_is_lost(session, monkeypatch, sent, message):
    def job(worker):
        if worker.group.rank:
            os.kill(os.getpid(), sent)
        worker.group.gather_all(np.zeros(1_000_000))

    monkeypatch.setattr(process, "SILENCE", 0.5)
    pids = pids_of(session)
    with pytest.raises(gw.WorkerLost, match=message):
        session.execute(job)
    assert not any(map(is_running, pids))


def test_lost_workers_are_replaced_a_bounded_number_of_times(session, tmp_path, caplog):
    def job(worker, deaths):
        if worker.group.rank and (died := len(os.listdir(tmp_path))) < deaths:
            (tmp_path / str(died)).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return worker.edges.edges

    patient = gw.Session(session, retries=1)
    with pytest.raises(gw.WorkerLost, match=r"worker 1 was killed.*gave up after 2 attempts"):
        patient.execute(job, 3)
    assert sum(patient.execute(job, 3)) == len(ROWS)
    assert caplog.text.count("starting new workers (retry 1 of 1)") == 2


@pytest.mark.parametrize("workers", [1, 2])
def test_threads_take_turns_on_a_session_and_a_run_cannot_reenter_it(workers):
    def ranks(damping, **options):
        return gw.pagerank(session, damping=damping, **options)["rank"].tolist()

    dampings = [0.5, 0.6, 0.7, 0.8]
    with gw.Session(ROWS[:300] % 100, workers=workers) as session, ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ranks, dampings)) == list(map(ranks, dampings))
        with pytest.raises(gw.InputError, match="inside one of its own runs"):
            ranks(0.5, progress=lambda doing: doing.startswith("round") and ranks(0.6))


def test_a_dropped_session_ends_its_workers():
    pids = pids_of(gw.Session([(1, 2)], workers=2))
    gc.collect()
    assert not any(map(is_running, pids))


def test_a_bad_row_has_the_line_that_one_worker_gives(tmp_path):
    path = tmp_path / "bad.tsv"
    path.write_text("# about\n" + "1\t2\n" * 5000 + "\n3\n" + "4\t5\n" * 100 + "6\n")
    before = workers_under(os.getpid())
    with pytest.raises(gw.InputError, match=r"bad\.tsv, line 5003\b"):
        gw.Session(path, workers=3)
    assert workers_under(os.getpid()) == before


def test_bad_rows_are_set_aside_in_order(tmp_path, caplog):
    path = tmp_path / "bad.tsv"
    path.write_text("1\t2\n" * 5000 + "3\n" + "4\t5\n" * 5000 + "6\n")
    with pytest.raises(gw.InputError, match="it is an input"):
        gw.Session(path, workers=2, bad_rows=path)
    with gw.Session(path, workers=2, bad_rows=tmp_path / "aside") as session:
        assert session.report.edges == 10_000
    assert (tmp_path / "aside").read_text() == "3\n6\n"
    assert "line 5001" in caplog.text


@pytest.mark.parametrize("form", ["text ids", "late text", "gzip", "folder", "parquet"])
def test_processes_load_what_one_worker_does(session, tmp_path, form):
    rows = [[f"v{a}", f"é{b}"] for a, b in ROWS] if form == "text ids" else ROWS.tolist()
    if form == "late text":
        rows = [[str(a), str(b)] for a, b in rows] + [["007", "7"]]
    path = write_edges(tmp_path / "edges", rows)
    if form == "gzip":
        path.write_bytes(gzip.compress(path.read_bytes()))
    elif form == "parquet":
        pq.write_table(pa.table({"src": ROWS[:, 0], "dst": ROWS[:, 1]}), path, row_group_size=999)
    elif form == "folder":
        path = tmp_path
        write_edges(path / "edges", rows[:20_000])
        write_edges(path / "more", rows[20_000:])

    def job(worker):
        graph = datasets.load(path, datasets.ReadOptions(), worker.group)
        return graph.ids.to_list(), np.c_[graph.source, graph.target]

    ids, ends = zip(*session.execute(job), strict=True)
    ids = ids[0] + ids[1]
    assert ids == gw.read(path).ids.to_list()
    assert [[ids[a], ids[b]] for a, b in np.concatenate(ends).tolist()] == rows


def test_a_changed_file_is_not_taken_for_the_graph(tmp_path):
    path = write_edges(tmp_path / "edges.tsv", [(1, 2)])
    with gw.Session(path, workers=2) as session:
        session.holding.crew.close()
        write_edges(path, [(1, 2), (2, 3)])
        with pytest.raises(gw.InputError, match="has changed"):
            pids_of(session)


def test_a_dask_frame_is_dealt_out_by_partitions():
    pd, dd = pytest.importorskip("pandas"), pytest.importorskip("dask.dataframe")
    frame = dd.from_pandas(pd.DataFrame(ROWS, columns=["source", "target"]), npartitions=4)
    with gw.Session(frame, workers=2) as session:
        assert rows_of(session) == (ROWS.tolist(), [len(ROWS) // 2] * 2)


@pytest.mark.parametrize("piped", ["edges", "vertices"])
def test_standard_input_and_a_stray_print(tmp_path, piped):
    texts = {"edges": "a\tb\nb\tc\n", "vertices": "alone\nb\n"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "noisy.py").write_text(
        "import gasworks as gw\n"
        "class Noisy(gw.VertexProgram):\n"
        "    class State:\n"
        "        seen: float = 0.0\n"
        "    def gather(self, v, edge, other):\n"
        "        return 1.0\n"
        "    def apply(self, v, total):\n"
        "        print('stray')\n"
        "        v.seen = total\n"
        "        return False\n"
    )
    edges, vertices = ("-" if name == piped else name for name in texts)
    words = f"run noisy.py:Noisy {edges} --vertices {vertices} --workers 2 --kernel python"
    out, err = python("-m", "gasworks", *words.split(), cwd=tmp_path).communicate(texts[piped])
    rows = [line.split("\t") for line in out.splitlines()[1:]]
    assert {id: float(seen) for id, seen in rows} == {"a": 0, "b": 1, "c": 1, "alone": 0}, err
    assert err.count("stray") >= 4


def test_workers_import_the_callers_gasworks(tmp_path):
    shutil.copytree(Path(gw.__file__).parent, tmp_path / "copy" / "gasworks")
    code = (
        f"import sys; sys.path.insert(0, {str(tmp_path / 'copy')!r}); import gasworks as gw\n"
        "with gw.Session([(1, 2)], workers=2) as session:\n"
        "    print(*session.execute(lambda worker: gw.__file__))\n"
    )
    out, err = python("-c", code).communicate()
    assert out.split() == [str(tmp_path / "copy" / "gasworks" / "__init__.py")] * 2, err


STUCK = """
import ctypes, os, sys, time
import gasworks as gw

def job(worker):
    os.write(2, b"stuck\\n")
    ctypes.PyDLL(None).sleep(100)  # no other thread can run

with gw.Session([(1, 2)], workers=2) as session:
    if not os.fork():
        sys.exit()
    os.wait()
    if not os.fork():
        sys.stdin.read()  # outlives its parent
        os._exit(0)
    session.execute(job)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ends a process on SIGIO")
def test_stuck_workers_end_with_a_killed_coordinator_that_has_forked(tmp):
    with python("-Wignore:This process", "-c", STUCK, tmp=tmp) as coordinator:
        try:
            assert [coordinator.stderr.readline() for _ in range(2)] == ["stuck\n"] * 2
            pids = workers_under(coordinator.pid)
        finally:
            coordinator.kill()
        assert len(pids) == 2
        wait_until_gone(pids)
    assert list(tmp.iterdir()) == []


@pytest.mark.parametrize("moment", ["starting", "reading"])
@pytest.mark.parametrize("victim", ["interrupt", "coordinator", "worker"])
def test_an_early_end_leaves_nothing(tmp, tmp_path, edges, victim, moment):
    words = ["pagerank", *[edges] * 100, "--workers", 2, "--retries", 0]
    words += ["-o", tmp_path / "ranks.tsv"]
    with python("-m", "gasworks", *words, tmp=tmp) as command:
        wait_for(lambda: len(workers_under(command.pid)) == 2)
        pids = workers_under(command.pid)
        if moment == "reading":  # which begins when the socket files have gone
            wait_for(lambda: not any(tmp.iterdir()))
        sent = signal.SIGINT if victim == "interrupt" else signal.SIGKILL
        os.kill(pids[1] if victim == "worker" else command.pid, sent)
        err = command.communicate()[1]
    wait_until_gone(pids)
    message = {"interrupt": "gasworks: interrupted\n", "worker": r"gasworks: worker \d was k.*\n"}
    assert re.fullmatch(message.get(victim, ""), err)
    assert command.returncode == (-sent if victim == "coordinator" else 1)
    assert [*tmp.iterdir(), *tmp_path.iterdir()] == []
