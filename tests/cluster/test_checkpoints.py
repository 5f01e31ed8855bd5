"""Saving a run and resuming it. `test_kills.py` does the same with real kills."""

import collections
import dataclasses
import errno
import hashlib
import os
import random
import signal
from contextlib import contextmanager

import numpy as np
import pytest
from crews import pids_of
from resumable import ROWS, SOURCE, TARGET, WEIGHT, N, Tokens, Wear, passed_on, write_ring
from scipy.sparse.csgraph import dijkstra

import gasworks as gw
from gasworks.gas.sprint import AFTER
from gasworks.runtime import checkpoints
from gasworks.runtime.attributes import Attributes, Unsaveable


@pytest.fixture(scope="module")
def ring(tmp_path_factory):
    return write_ring(tmp_path_factory.mktemp("ring") / "ring.tsv")


@pytest.fixture(scope="module")
def sessions(ring):
    with gw.Session(ring) as one, gw.Session(ring, workers=2) as two:
        yield {1: one, 2: two}


@pytest.fixture
def saving(tmp_path):
    return {"checkpoint": tmp_path, "checkpoint_every": 0}


class Stop(Exception):
    pass


@contextmanager
def after_saves(count, action):
    real, saves = checkpoints.Checkpoints.add, iter(range(1, 10**6))

    def add(self, content):
        real(self, content)
        if next(saves) == count:
            action()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(checkpoints.Checkpoints, "add", add)
        yield


def interrupt(count, function, *args, **options):
    def stop():
        raise Stop

    with after_saves(count, stop), pytest.raises(Stop):
        function(*args, **options)


def everything(result):
    report = result.report
    columns = [result[name] for name in result.columns] + list(result.edges.values())
    counts = report.rounds, report.vertex_updates, report.edge_visits
    return [column.tobytes() for column in columns], counts, report.to_dict()["aggregators"]


def run(program):
    return lambda graph, **options: gw.run(program, graph, **options)


@pytest.mark.parametrize(
    ("function", "workers", "options"),
    [
        (run(Tokens()), 1, {"rounds": 60}),
        (run(Tokens()), 2, {"rounds": 60, "mode": "waves", "partition": "random"}),
        (run(Wear()), 1, {"mode": "waves"}),
        (run(Wear()), 2, {}),
        (gw.pagerank, 1, {}),
        (gw.pagerank, 2, {"personalize": 5}),
        (gw.communities, 1, {"mode": "waves"}),
    ],
)
def test_a_resumed_run_gives_the_same_bytes(sessions, saving, caplog, function, workers, options):
    whole = function(sessions[workers], **options)
    for count in (3, 1, 1, 1) if workers == 1 else (6,):
        interrupt(count, function, sessions[workers], **options, **saving)
    resumed = function(sessions[workers], **options, **saving)
    assert "resuming from the checkpoint of round" in caplog.text
    assert everything(resumed) == everything(whole)
    assert getattr(resumed.program, "seen", None) == getattr(whole.program, "seen", None)
    assert os.listdir(saving["checkpoint"]) == []


@pytest.mark.parametrize("mode", ["sync", "waves", "ssp", "async"])
def test_a_run_resumes_on_other_workers(sessions, saving, caplog, mode):
    options = {"mode": mode, **saving}
    interrupt(4, gw.run, Tokens(fade=0.7), sessions[1], **options)
    if mode in ("ssp", "async"):  # so that a pause is saved too
        interrupt(4, gw.run, Tokens(fade=0.7), sessions[2], **options)
    got = gw.run(Tokens(fade=0.7), sessions[2], **options)["got"]
    assert caplog.text.count("resuming") == 1 + (mode in ("ssp", "async"))
    np.testing.assert_allclose(got, passed_on(0.7), atol=1e-6)


def test_edges_and_held_vertices_move_to_other_workers(sessions, saving, caplog):
    whole = gw.run(Wear(), sessions[1])
    interrupt(7, gw.run, Wear(), sessions[1], **saving)
    resumed = gw.run(Wear(), sessions[2], partition="grid", **saving)
    assert resumed.edges["uses"].tolist() == whole.edges["uses"].tolist()
    np.testing.assert_allclose(resumed["value"], whole["value"], atol=1e-6)
    interrupt(5, gw.distances, sessions[1], start=0, **saving)
    found = gw.distances(sessions[2], start=0, **saving)["distance"]
    np.minimum.at(lengths := np.full((N, N), np.inf), (SOURCE, TARGET), WEIGHT)
    np.testing.assert_allclose(found, dijkstra(lengths, indices=0))
    assert caplog.text.count("resuming") == 2


@pytest.mark.parametrize("rounds", [AFTER + 1, AFTER + 9, None])
def test_rounds_that_workers_agree_on_end_and_resume_as_others_do(sessions, saving, rounds):
    options = {"start": 0, "mode": "sync", "rounds": rounds}
    alone, whole = (gw.distances(sessions[workers], **options) for workers in (1, 2))
    assert whole.report.rounds == alone.report.rounds > AFTER
    assert whole["distance"].tolist() == alone["distance"].tolist()
    interrupt(AFTER, gw.distances, sessions[2], **options, **saving)
    assert everything(gw.distances(sessions[2], **options, **saving)) == everything(whole)


def test_an_exclusive_program_resumes(sessions, saving, caplog):
    interrupt(1, gw.coloring, sessions[1], mode="sync", **saving)
    color = gw.coloring(sessions[2], mode="sync", **saving)["color"]
    assert "resuming" in caplog.text
    assert (color[SOURCE] != color[TARGET]).all()


def test_the_second_training_of_als_resumes(saving, caplog):
    options = {"rank": 2, "rounds": 4, "holdout": 0.2, "recommend": 1}
    whole = gw.als(ROWS, **options)
    interrupt(5, gw.als, ROWS, **options, **saving)
    resumed = gw.als(ROWS, **options, **saving)
    assert caplog.messages.count("resuming from the checkpoint of round 2") == 1
    assert resumed["score"].tolist() == whole["score"].tolist()
    assert resumed.report.facts == whole.report.facts


@pytest.mark.parametrize("saves", [False, True])
def test_a_lost_worker_is_replaced(sessions, saving, caplog, saves):
    whole, pids = gw.run(Wear(), sessions[2]), pids_of(sessions[2])

    def progress(doing):
        if doing.startswith("round 9:") and pids:
            os.kill(pids.pop(), signal.SIGKILL)
            pids.clear()

    result = gw.run(Wear(), sessions[2], progress=progress, **(saving if saves else {}))
    assert "worker 1 was killed" in caplog.text
    assert ("resuming from the checkpoint of round 7" in caplog.text) == saves
    assert everything(result) == everything(whole)
    assert result.program.seen == whole.program.seen


def counting():
    """A program whose hook keeps its count inside an object that has no importable class."""

    class Counter:
        rounds = 0

    class Counting(gw.VertexProgram):
        step: int = 0
        always_awake, counter = True, Counter()

        class State:
            total: int = 0

        def apply(self, v, total):
            v.total += self.step
            return True

        def between_rounds(self, run):
            self.step = self.counter.rounds = self.counter.rounds + 1

    return Counting()


def test_an_object_that_the_hook_changes_starts_again_with_the_run(sessions):
    pids = pids_of(sessions[2])

    def progress(doing):
        if doing.startswith("round 6:") and pids:
            os.kill(pids.pop(), signal.SIGKILL)
            pids.clear()

    result = gw.run(counting(), sessions[2], rounds=10, kernel="python", progress=progress)
    assert not pids and set(result["total"]) == {sum(range(10))}


def test_such_an_object_is_not_left_out_of_a_checkpoint_in_silence(sessions, saving, caplog):
    gw.run(counting(), sessions[1], rounds=3, kernel="python", **saving)
    assert "between_rounds has changed self.counter, a Counter" in caplog.text


def test_another_run_is_refused_and_the_checkpoint_stays(sessions, ring, saving, tmp_path):
    class Other(Tokens):
        def priority(self, v):
            return 0

    (tmp_path / "mine").write_text("stays")
    interrupt(3, gw.run, Tokens(), ring, **saving)
    saved, graph = sorted(os.listdir(tmp_path)), gw.read(ring)
    assert len(saved) == 3
    for what, program, data, options in [
        ("another graph", Tokens(), graph.rows(slice(1, None)), {}),
        ("another graph", Tokens(), graph.reverse(), {}),
        ("another graph", Tokens(), dataclasses.replace(graph, weight=WEIGHT[::-1]), {}),
        ("another program", Other(), graph, {}),
        ("other parameters", Tokens(fade=0.5), graph, {}),
        ("another seed", Tokens(), graph, {"seed": 1}),
        ("another initial state", Tokens(), graph, {"initial": {"got": np.ones(N)}}),
    ]:
        with pytest.raises(gw.InputError, match=f"holds a checkpoint from .*{what}"):
            gw.run(program, data, **options, **saving)
    assert sorted(os.listdir(tmp_path)) == saved
    gw.run(Tokens(), graph, checkpoint=tmp_path)
    assert os.listdir(tmp_path) == ["mine"]


@pytest.mark.parametrize("damage", ["flip", "cut", "empty", "both"])
def test_a_damaged_checkpoint_falls_back(sessions, saving, tmp_path, caplog, damage):
    interrupt(5, gw.run, Wear(), sessions[1], **saving)
    for path in sorted(tmp_path.iterdir())[damage != "both" :]:
        data = bytearray(path.read_bytes())
        data[-100] ^= 1
        path.write_bytes({"cut": data[:-200], "empty": b""}.get(damage, data))
    resumed = gw.run(Wear(), sessions[1], **saving)
    assert "is damaged" in caplog.text
    assert ("checkpoint of round 4" in caplog.text) == (damage != "both")
    assert everything(resumed) == everything(gw.run(Wear(), sessions[1]))
    assert os.listdir(tmp_path) == []


def test_a_changed_frozendict_is_another_run(ring, saving):
    def run(step):
        table = frozendict(step=step)

        class Steps(gw.VertexProgram):
            always_awake = True

            class State:
                total: float = 0.0

            def apply(self, v, total):
                v.total += table["step"]
                return True

        gw.run(Steps(), ring, kernel="python", rounds=5, **saving)

    interrupt(1, run, 1)
    with pytest.raises(gw.InputError, match="holds a checkpoint from another program"):
        run(100)


def test_another_version_is_refused(sessions, saving, tmp_path):
    interrupt(1, gw.run, Wear(), sessions[1], **saving)
    (path,) = tmp_path.iterdir()
    data = path.read_bytes()[:-32].replace(b"checkpoint 1\n", b"checkpoint 2\n")
    path.write_bytes(data + hashlib.sha256(data).digest())
    with pytest.raises(gw.InputError, match="not of version 1"):
        gw.run(Wear(), sessions[1], **saving)


def test_a_full_disk_loses_nothing(sessions, saving, tmp_path, caplog, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    interrupt(3, gw.run, Wear(), sessions[1], **saving)
    saved, seen = {path: path.read_bytes() for path in tmp_path.iterdir()}, []

    def progress(doing):
        seen.append({path: path.read_bytes() for path in tmp_path.iterdir()})

    monkeypatch.setattr(os, "fsync", full)
    result = gw.run(Wear(), sessions[1], progress=progress, **saving)
    assert result.report.rounds == 20
    assert seen[-1] == saved
    assert caplog.text.count("No space left on device; the run goes on") == 1


def test_bad_options_are_named(ring, tmp_path):
    for options, message in [
        ({"checkpoint": ring}, "it is not a folder"),
        ({"checkpoint": True}, "must name a folder"),
        ({"checkpoint_every": 1}, "needs --checkpoint"),
        ({"checkpoint": tmp_path, "checkpoint_every": -1}, "0 or more seconds"),
    ]:
        with pytest.raises(gw.InputError, match=message):
            gw.pagerank(ring, **options)


@dataclasses.dataclass
class Best:
    score: float


class Opaque:
    count = 0


def test_attributes_of_many_kinds_pass_through_a_file(tmp_path):
    class Hooked(Tokens):
        def between_rounds(self, run):
            pass

    values = {
        "numbers": [None, True, 2**70, -np.inf, "é\n", np.float32(0.1), np.int8(3), gw.OUT],
        "nested": {(1, 2): {"a", "b"}, "$array": collections.Counter("aab")},
        "fixed": frozendict(a=1.5),
        "recent": collections.deque([1.5], maxlen=3),
        "best": Best(0.25),
        "groups": collections.defaultdict(list, a=[1]),
        "table": np.arange(6).reshape(2, 3).T,
        "nothing": np.zeros((0, 2)),
    }
    first, second = Hooked(), Hooked()
    first.helper = Opaque()
    attributes = Attributes(first)
    vars(first).update(values, dice=random.Random(1))
    checkpoints.write(tmp_path / "file", attributes.changes())
    Attributes(second).reset(checkpoints.read(tmp_path / "file"))
    assert second.dice.random() == first.dice.random()
    assert second.nested == values.pop("nested")
    assert repr([getattr(second, name) for name in values]) == repr(list(values.values()))
    first.helper.count += 1
    with pytest.raises(Unsaveable, match=r"self\.helper"):
        attributes.changes()
