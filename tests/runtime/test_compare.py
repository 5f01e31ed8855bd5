"""`gw.compare` and `gasworks compare`."""

import csv
import json
import subprocess
import sys
import time

import numpy as np
import pytest
import scipy.sparse
from conforming import DAMPING, GRAPHS, Distance, Influence, answer, sessions  # noqa: F401

import gasworks as gw
from gasworks.algorithms.compare import distance
from gasworks.algorithms.picture import _shares
from gasworks.gas import MODES
from gasworks.runtime import holding
from gasworks.runtime.trace import SLOWED, WAITING, Probe, Trace

COUNTS = ["rounds", "vertex_updates", "edge_visits", "bytes_sent"]
COLUMNS = ["mode", "seconds", "spread", *COUNTS, "waiting", "error"]


def off(result):
    right = answer("Influence", "mixed")
    return np.abs(result["rank"] - right).sum() / right.sum()


def test_the_error_is_the_true_one(sessions):
    session = sessions("mixed", 2)
    table = gw.compare("pagerank", session, damping=DAMPING, tolerance=1e-4, repeats=2)
    assert table.columns == COLUMNS and table["mode"].tolist() == list(MODES)
    assert (table["error"] < 1e-4).all() and (table["bytes_sent"] > 0).all()
    assert ((table["waiting"] >= 0) & (table["waiting"] < 1)).all()
    alone = gw.pagerank(session, damping=DAMPING, tolerance=1e-4, mode="sync")
    true = np.abs(alone["rank"] - answer("pagerank", "mixed")).sum()
    assert table["error"][0] == pytest.approx(true, abs=1e-8)
    assert table["rounds"][0] == alone.report.rounds
    assert table["edge_visits"][0] == alone.report.edge_visits
    assert table["seconds"][0] == np.mean([trial.seconds for trial in table.trials["sync"]])
    for trial, _ in table.trials.values():
        made = trial.report.vertex_updates
        assert sum(trace.rounds[:, 3].sum() for trace in trial.report.traces) == made
        start, middle, end = trial.when([0, made // 2, made])
        assert start <= middle <= end and start < end


def test_a_program_gets_a_reference_beyond_its_own_end(sessions):
    session, program = sessions("mixed", 1), Influence(damping=DAMPING)
    table = gw.compare(program, session, modes=["sync", "waves"], repeats=1)
    ends = [off(gw.run(program, session, mode=mode)) for mode in ("sync", "waves")]
    assert table.report.facts["accuracy"] == pytest.approx(max(ends), rel=0.01)
    assert table["error"].max() <= table.report.facts["accuracy"]


@pytest.mark.parametrize("mode", ["sync", "waves"])
def test_a_mode_stops_as_soon_as_the_score_is_good_enough(sessions, mode):
    session, program = sessions("mixed", 1), Influence(damping=DAMPING)
    table = gw.compare(program, session, modes=mode, score=off, accuracy=1e-4, repeats=1)
    rounds = int(table["rounds"][0])
    assert table["error"][0] == off(gw.run(program, session, mode=mode, rounds=rounds)) <= 1e-4
    assert off(gw.run(program, session, mode=mode, rounds=rounds - 1)) > 1e-4


def test_the_straggler_is_the_one_that_the_seed_names(sessions):
    seeds = {Probe().slow_worker(seed, 2): seed for seed in range(20)}
    assert len(seeds) == 2
    for slow, seed in seeds.items():
        how = {"modes": "sync", "straggler": 5, "seed": seed, "repeats": 1}
        table = gw.compare(Distance(start=0), sessions("mixed", 2), **how)
        assert table.report.facts["straggler"].startswith(f"worker {slow}, 5 times")
        traces = table.trials["sync"][0].report.traces
        assert [trace.worker for trace in traces if trace.seconds()[SLOWED]] == [slow]
        assert table["error"][0] == 0
    moving = Probe(straggler=2, spell=0.1)
    assert {moving.slow_worker(0, 3, seconds) for seconds in range(30)} == {0, 1, 2}


def test_a_refused_mode_is_left_out_unless_it_was_named(sessions, caplog):
    class InStep(Distance):
        modes = ("waves", "sync")

    table = gw.compare(InStep(start=0), sessions("mixed", 1), repeats=1, kernel="python")
    assert table["mode"].tolist() == ["sync", "waves"]
    assert "async is left out" in caplog.text
    with pytest.raises(gw.InputError, match="only in waves or sync"):
        gw.compare(InStep(start=0), sessions("mixed", 1), modes="async")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"modes": "sync,fast"}, "--modes takes"),
        ({"modes": []}, "--modes takes"),
        ({"mode": "sync"}, "takes no --mode"),
        ({"repeats": 0}, "--repeats"),
        ({"straggler": 0.5}, "times as slow"),
        ({"straggler": 2, "workers": 1}, "needs 2 workers"),
        ({"spell": 0}, "--spell"),
        ({"accuracy": float("nan")}, "--accuracy"),
        ({"plot": "picture.gif"}, "must end in .png"),
    ],
)
def test_bad_options_are_refused_before_any_reading(options, message):
    with pytest.raises(gw.InputError, match=message):
        gw.compare(gw.pagerank, "no such file", **options)


@pytest.mark.parametrize("lent", [False, True])
def test_als_starts_its_workers_and_merges_its_ratings_once(lent, monkeypatch, caplog):
    rows = [(u, i, u * i % 5 + 1.0) for u in range(30) for i in range(20) if (u + i) % 3]
    rows.append(rows[0])
    loss = gw.als(rows, rounds=3).report.facts["loss"]
    reading = {"bipartite": True, "third_is_weight": True}
    with gw.Session(rows, **reading, workers=1 + lent) as session:
        crews, launch = [], holding.Holding._launch
        monkeypatch.setattr(holding.Holding, "_launch", lambda h: crews.append(h) or launch(h))
        caplog.clear()
        table = gw.compare("als", session if lent else rows, modes="sync,waves", rounds=3)
    assert table["error"] == pytest.approx(loss, rel=1e-3) and table["bytes_sent"].all()
    assert [each.crew for each in crews] == [None]
    assert caplog.text.count("rows are averaged") == 1


def test_gimv_multiplies_by_the_matrix_and_not_its_transpose():
    matrix = scipy.sparse.csr_array([[1.0, 2], [0, 3]])
    how = {"combine2": lambda m, v: m * v, "combine_all": sum, "assign": lambda old, new: new}
    how |= {"vector": [1.0, 10], "rounds": 1, "kernel": "python", "workers": 1}
    table = gw.compare(gw.gimv, matrix, modes="sync", score=lambda r: r["value"][0], **how)
    assert table["error"].tolist() == [21]


def test_the_report_has_the_time_for_reading(monkeypatch):
    start = holding.Holding._start
    monkeypatch.setattr(holding.Holding, "_start", lambda h: time.sleep(0.05) or start(h))
    table = gw.compare("pagerank", [(0, 1)], modes="sync", workers=1, kernel="python")
    assert table.report.seconds.read >= 0.05


def test_distance_counts_infinities_and_labels():
    def result(**columns):
        table = {"id": np.arange(4)} | {name: np.array(v) for name, v in columns.items()}
        return gw.Result(table, gw.Report())

    right = result(x=[1, 3, np.inf, np.nan], label=[1, 1, 2, 2])
    assert distance(right, right) == 0
    assert distance(right, result(x=[1, 3.5, np.inf, np.nan], label=[1, 1, 2, 2])) == 0.125
    assert distance(right, result(x=[1, 3, 7, np.nan], label=[1, 1, 2, 2])) == 0.25
    assert distance(right, result(x=[1, 3, np.inf, np.nan], label=[9, 9, 9, 2])) == 0.75


def test_a_lane_shows_each_activity_for_its_time():
    trace = Trace(0, np.array([1, 1.5, 3]), np.array([0, WAITING]), np.zeros((0, 4)))
    shares = _shares(trace, np.arange(5.0))
    assert shares[[0, WAITING]].tolist() == [[0, 0.5, 0, 0], [0, 0.5, 1, 0]]


def test_the_command(tmp_path):
    edges = GRAPHS["mixed"]
    np.savetxt(tmp_path / "roads.tsv", np.c_[edges[1:4]], fmt=("%d", "%d", "%g"), delimiter="\t")
    (tmp_path / "judge.py").write_text("def far(r):\n    return (r['distance'] > 1e9).sum()\n")
    words = "compare distances roads.tsv --from 0 --modes async,sync --repeats 2 --straggler 2"
    words += " --plot picture.png --traces runs.json --score judge.py:far"
    command = [sys.executable, "-m", "gasworks", *words.split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    rows = list(csv.DictReader(done.stdout.splitlines(), delimiter="\t"))
    assert [row["mode"] for row in rows] == ["async", "sync"] and list(rows[0]) == COLUMNS
    named = np.union1d(edges.source, edges.target)
    unreached = np.isinf(answer("distances", "mixed")[named]).sum()
    assert {float(row["error"]) for row in rows} == {unreached}
    assert "2 times as slow" in done.stderr
    assert (tmp_path / "picture.png").read_bytes().startswith(b"\x89PNG")
    saved = json.loads((tmp_path / "runs.json").read_text())
    assert [len(trial["workers"]) for trial in saved["trials"]["async"]] == [2, 2]
    curve = [point["error"] for point in saved["curves"]["sync"]]
    assert curve == sorted(curve, reverse=True) and curve[0] == len(named) - 1
