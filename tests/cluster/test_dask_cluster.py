"""Runs on a Dask cluster of real processes: answers, inputs, strangers and faults."""

import contextlib
import ctypes
import os
import pickle
import signal
import socket
import time

import crews
import numpy as np
import psutil
import pytest
import zmq
from crews import (
    ROWS,
    Farthest,
    farthest,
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
from gasworks.runtime import agent, process
from gasworks.runtime.network import PIECE

distributed = pytest.importorskip("distributed")
dd, pd = pytest.importorskip("dask.dataframe"), pytest.importorskip("pandas")

SILENCE = 2.0


@pytest.fixture(scope="module")
def client():
    where = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **where) as on,
        distributed.Client(on, set_as_default=False) as client,
    ):
        client.run(agent.versions)  # slow the first time
        yield client


@pytest.fixture(scope="module")
def edges(tmp_path_factory):
    return write_edges(tmp_path_factory.mktemp("dask") / "edges.tsv")


@pytest.fixture(scope="module")
def session(client, edges):
    with gw.Session(edges, client=client, retries=0) as session:
        yield session


@pytest.fixture
def impatient(session, monkeypatch):
    """The session, on fresh workers that give up on a peer sooner."""
    monkeypatch.setattr(process, "SILENCE", SILENCE)
    session.holding.crew.close()
    yield session
    session.holding.crew.close()


def test_there_is_one_worker_under_each_of_dasks(client, session):
    parents = session.execute(lambda worker: os.getppid())
    assert sorted(parents) == sorted(client.run(os.getpid).values())


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_a_program_gives_the_right_answer(session, mode):
    result = gw.run(Farthest(), session, mode=mode, kernel="edge")
    assert result["label"].tolist() == farthest(ROWS)
    assert result.report.bytes_sent > 0


def test_frames_of_any_size_cross_the_network(session):
    sizes = [0, 1, PIECE - 1, PIECE, PIECE + 1, 3 * PIECE, 5 * PIECE + 7]

    def job(worker):
        arrays = [np.random.default_rng(size).integers(0, 256, size, np.uint8) for size in sizes]
        theirs, text = worker.group.gather_all((arrays, "x" * 3 * PIECE))[1 - worker.group.rank]
        return all(map(np.array_equal, arrays, theirs, strict=True)), len(text)

    assert session.execute(job) == [(True, 3 * PIECE)] * 2


class Trap:
    """Makes a folder if anyone unpickles it."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_strangers_get_nothing_done_and_disturb_nothing(session, tmp_path):
    cards = session.execute(lambda worker: worker.group.mailbox.card)
    cards.append(session.holding.crew.mailbox.card)
    trap = pickle.dumps((0, Trap(tmp_path / "sprung")))
    with zmq.Context() as context:
        context.setsockopt(zmq.LINGER, 0)
        for card in cards:
            for knows_public_key in False, True:
                with context.socket(zmq.PUSH) as stranger:
                    if knows_public_key:
                        stranger.curve_publickey, stranger.curve_secretkey = zmq.curve_keypair()
                        stranger.curve_serverkey = card.key
                    with stranger.get_monitor_socket(zmq.EVENT_DISCONNECTED) as events:
                        stranger.connect(card.address)
                        stranger.send(trap)
                        assert events.poll(10_000)
                        stranger.disable_monitor()
            host, port = card.address.removeprefix("tcp://").split(":")
            assert host == "127.0.0.1"
            greeting = b"\xff" + bytes(8) + b"\x7f\x03\x01" + b"CURVE".ljust(52, b"\0")
            old_protocol = b"\x01\x00" + bytes([len(trap) % 250 + 1, 0]) + trap
            noise = np.random.default_rng(0).bytes(100_000)
            for garbage in noise, old_protocol, greeting + noise, greeting + b"\x06" + b"\x7f" * 8:
                with socket.create_connection((host, port)) as raw, contextlib.suppress(OSError):
                    raw.sendall(garbage)
                    while raw.recv(1000):
                        pass
    assert session.execute(lambda worker: worker.group.gather_all(1)) == [[1, 1]] * 2
    assert not (tmp_path / "sprung").exists()


def test_no_key_is_in_a_command_line_an_environment_or_a_log(client, session):
    pairs = session.execute(lambda w: (w.group.mailbox._secret, w.group.mailbox._public))
    pairs.append((session.holding.crew.mailbox._secret, session.holding.crew.mailbox._public))
    keys = {key.decode() for pair in pairs for key in pair}
    assert len(keys) == 6
    texts = [line for _, line in client.get_scheduler_logs()]
    texts += [line for log in client.get_worker_logs().values() for _, line in log]
    for worker in map(psutil.Process, pids_of(session)):
        texts += [*worker.cmdline(), *worker.environ().values()]
    assert not [key for key in keys if key in "\n".join(texts)]


def test_a_slow_worker_is_not_lost(impatient):
    def job(worker):
        mailbox = worker.group.mailbox
        if worker.group.rank == 0:
            return sum(mailbox.send(1, number) or number for number in range(1000))
        ctypes.PyDLL(None).sleep(int(2 * SILENCE))  # no Python thread can run
        return sum(mailbox.receive(0) for _ in range(1000))

    assert impatient.execute(job) == [499_500] * 2


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGSTOP])
def test_a_killed_or_stopped_worker_is_lost_during_a_long_job(impatient, sent):
    def job(worker):
        if worker.group.rank:
            os.kill(os.getpid(), sent)
        time.sleep(100)

    pids = pids_of(impatient)
    with pytest.raises(gw.WorkerLost, match=r"lost touch with worker 1 \(on the Dask worker at"):
        impatient.execute(job)
    wait_until_gone(pids)


def test_a_broken_connection_between_two_workers_is_never_made_again(session):
    def job(worker):
        port = worker.group.gather_all(worker.group.mailbox.card.address.split(":")[-1])[1]
        for each in psutil.Process().net_connections("tcp") if worker.group.rank == 0 else ():
            if each.raddr and each.raddr.port == int(port):
                socket.socket(fileno=os.dup(each.fd)).shutdown(socket.SHUT_RDWR)
        time.sleep(100)

    with pytest.raises(gw.WorkerLost, match=r"^worker 0 .* lost touch with worker 1"):
        session.execute(job)


@pytest.mark.parametrize("workers", [1, 3])
def test_each_worker_gets_its_own_partitions_of_a_frame(client, workers):
    table = pd.DataFrame(ROWS, columns=["source", "target"]).astype(str).radd("v")
    frame = client.persist(dd.from_pandas(table, npartitions=2))
    with gw.Session(frame, client=client, workers=workers) as session:
        assert rows_of(session)[0] == table.to_numpy().tolist()
        assert session.holding.ids.to_list() == list(dict.fromkeys(table.to_numpy().flat))


def test_a_result_goes_back_to_dask_in_parts(client, edges):
    frame = gw.run(Farthest(), edges, kernel="edge", client=client, collect=False).to_dask()
    table = frame.compute(scheduler=client)
    assert frame.npartitions == 2
    assert table["id"].tolist() == np.unique(ROWS).tolist()
    assert table["label"].tolist() == farthest(ROWS)


def test_a_frames_bad_row_has_the_number_that_one_worker_gives(client):
    table = pd.DataFrame({"source": range(100), "target": 1, "weight": 1.0})
    table.loc[83, "weight"] = -1
    messages = []
    for data, options in (table, {}), (dd.from_pandas(table, npartitions=5), {"client": client}):
        with pytest.raises(gw.InputError, match="row 84") as caught:
            gw.pagerank(data, **options)
        messages.append(str(caught.value))
    assert messages[0] == messages[1]


def test_a_frame_that_dask_cannot_compute_ends_the_run(client):
    frame = dd.from_pandas(pd.DataFrame({"source": [1, 2], "target": 3}), npartitions=2)
    with pytest.raises(gw.GasworksError, match=r"could not compute.*ZeroDivisionError"):
        gw.Session(frame.map_partitions(lambda part: 1 / 0, meta=frame), client=client)


def test_a_wrong_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(process, "SILENCE", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(gw.GasworksError, match="no Dask scheduler answers at"):
            gw.Session([(1, 2)], client=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    for wrong in 5, "nonsense://127.0.0.1":
        with pytest.raises(gw.InputError, match=str(wrong)):
            gw.Session([(1, 2)], client=wrong)


def test_another_version_is_refused(client, edges, monkeypatch):
    real = agent._version
    monkeypatch.setattr(agent, "_version", lambda name: "0.1" if name == "numba" else real(name))
    with pytest.raises(gw.GasworksError, match=r"Dask worker at tcp.* has numba .*\(here: 0\.1\)"):
        gw.Session(edges, client=client)


def test_a_host_with_another_cpu_does_not_run_this_ones_code(session, tmp_path):
    def job(worker, cache):
        import llvmlite.binding as llvm

        from gasworks import native
        from gasworks.native import cache as stored
        from gasworks.native import linker

        os.environ["GASWORKS_CACHE"] = cache  # shared, as a home folder often is
        if worker.group.rank:
            llvm.get_host_cpu_name, llvm.get_host_cpu_features = lambda: "", llvm.FeatureMap
            linker.host.cache_clear()
            stored._toolchain.cache_clear()

        @native.kernel
        def double(values):
            for at in range(len(values)):
                values[at] *= 2

        double(values := np.arange(100.0))
        return values.sum()

    session.holding.crew.close()
    assert session.execute(job, str(tmp_path)) == [9900, 9900]
    assert len(list(tmp_path.glob("code/*"))) == 2
    session.holding.crew.close()


def test_the_command_reads_relative_paths_and_ends_its_workers(client, edges):
    words = ["run", f"{crews.__file__}:Farthest", edges.name, "--kernel", "edge"]
    words += ["--scheduler", client.scheduler.address]
    before = workers_under(os.getpid())
    out, err = python("-m", "gasworks", *words, cwd=edges.parent).communicate()
    assert [int(line.split()[1]) for line in out.splitlines()[1:]] == farthest(ROWS), err
    assert workers_under(os.getpid()) == before


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGSTOP])
def test_workers_leave_when_their_coordinator_is_gone(client, edges, sent):
    code = (
        "import os, sys, time, gasworks as gw, gasworks.runtime.process as process\n"
        f"process.SILENCE = {SILENCE}\n"
        "session = gw.Session(sys.argv[1], client=sys.argv[2])\n"
        "print(*session.execute(lambda worker: os.getpid()), flush=True)\n"
        "session.execute(lambda worker: time.sleep(100))\n"
    )
    with python("-c", code, edges, client.scheduler.address) as coordinator:
        try:
            pids = list(map(int, coordinator.stdout.readline().split()))
            assert list(map(is_running, pids)) == [True, True]
            coordinator.send_signal(sent)
            wait_until_gone(pids)
        finally:
            coordinator.kill()


def test_a_fresh_crew_starts_on_the_dask_workers_that_are_left(client, session, caplog):
    parents = session.execute(lambda worker: os.getppid())
    pids = pids_of(session)
    client.retire_workers([session.holding.crew.launcher.places[1]])
    wait_until_gone(pids[1:])
    wait_for(lambda: len(client.nthreads()) == 1)
    patient = gw.Session(session, retries=1)
    assert patient.execute(lambda worker: os.getppid()) == [parents[0]] * 2
    assert "lost touch with worker 1" in caplog.text
    assert rows_of(session)[0] == ROWS.tolist()
