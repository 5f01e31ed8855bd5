"""Programs from a script, a notebook cell and `gasworks run`."""

import json
import linecache
import subprocess
import sys

import pytest

import gasworks as gw
from gasworks.cli.programs import load

HELPERS = """\
BONUS = 100

def lift(x, parts):
    return x / parts + BONUS
"""
PROGRAM = """\
import gasworks as gw
from lifting import lift

class Lift(gw.VertexProgram):
    parts: int = 1
    start: gw.Vertex = None
    restless: bool = False

    class State:
        value: float = 1.0

    def gather(self, v, edge, other):
        return other.value * edge.toll

    def apply(self, v, total):
        v.value = -1 if v.index == self.start else lift(total, self.parts)
        return self.restless
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    (folder / "lifting.py").write_text(HELPERS)
    (folder / "lift.py").write_text(PROGRAM)
    (folder / "edges.csv").write_text("source,target,toll\n007,7,2\n7,x,4\nx,7,6\n")
    (folder / "start.csv").write_text("id,value\nx,10\n")
    return folder


def python(folder, *args):
    return subprocess.run([sys.executable, *args], cwd=folder, capture_output=True, text=True)


def command(folder, more=""):
    return python(folder, *f"-m gasworks run lift.py:Lift edges.csv --column toll {more}".split())


def test_the_command(folder):
    done = command(folder, "--set parts=2 --set start=007 --initial start.csv")
    assert done.returncode == 0, done.stderr
    rows = [line.split("\t") for line in done.stdout.splitlines()]
    assert rows[0] == ["id", "value"]
    assert {key: float(value) for key, value in rows[1:]} == {"007": -1, "7": 131, "x": 102}


def test_a_mistake_in_a_helper_module_gets_one_message(folder):
    done = command(folder, "--set parts=0")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.endswith(
        "lifting.py, line 4: ZeroDivisionError: division by zero\n    return x / parts + BONUS\n"
    )
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(("more", "status"), [("", 3), ("--rounds 5", 0)])
def test_the_status_of_a_run_that_does_not_settle(folder, more, status):
    done = command(folder, f"--set restless=true --set parts=10 --report report.json {more}")
    assert (done.returncode, len(done.stdout.splitlines())) == (status, 4)
    assert ("had not settled" in done.stderr) == (status == 3)
    assert json.loads((folder / "report.json").read_text())["converged"] is False


def test_a_script_without_a_guard_runs_once(folder):
    run = 'gw.run(Lift(), "edges.csv", columns=["toll"], workers=2, kernel="python")'
    (folder / "script.py").write_text(f"{PROGRAM}\nprint({run}['value'].tolist())\n")
    done = python(folder, "script.py")
    assert done.stdout == "[100.0, 108.0, 104.0]\n", done.stderr


def test_a_notebook_cell_that_is_edited_and_run_again(apart, network, monkeypatch):
    def cell(name, helper):
        code = PROGRAM.replace("from lifting import lift", f"lift = lambda x, parts: {helper}")
        monkeypatch.setitem(linecache.cache, name, (len(code), None, code.splitlines(True), name))
        exec(compile(code, name, "exec"), scope := {"__name__": "__main__"})
        return gw.run(scope["Lift"](), apart, kernel="python")["value"].tolist()

    tolls = [network.in_degree(v, "toll") for v in sorted(network)]
    assert cell("<cell 1>", "x") == tolls
    assert cell("<cell 1>", "-x") == [-each for each in tolls]
    with pytest.raises(gw.ProgramError, match=r"<cell 2>, line 2: ZeroDiv.*\n    lift = lambda"):
        cell("<cell 2>", "x / 0")


@pytest.mark.parametrize(
    ("source", "name", "settings", "words"),
    [
        ("x = (", ":A", [], r"p\.py, line 1: "),
        ("\nimport nowhere", ":A", [], r"p\.py, line 2: ModuleNotFoundError"),
        ("class A(gw.VertexProgram): pass", ":B", [], "no vertex program B; it defines: A"),
        ("class A(gw.VertexProgram): pass\nclass B(A): pass", "", [], "needs :Class"),
        ("class A(gw.VertexProgram): size: int", "", ["sise=1"], "did you mean size"),
        ("class A(gw.VertexProgram): size: int", "", ["size"], "NAME=VALUE"),
        ("class A(gw.VertexProgram):\n def __init__(self, k): pass", "", [], "--set"),
        ("class A(gw.VertexProgram):\n def __init__(self): 1 / 0", "", [], "line 2: ZeroDiv"),
    ],
)
def test_a_file_that_cannot_be_loaded(tmp_path, monkeypatch, source, name, settings, words):
    monkeypatch.setattr("sys.path", sys.path.copy())
    monkeypatch.setattr("builtins.gw", gw, raising=False)
    (tmp_path / "p.py").write_text(source)
    with pytest.raises(gw.InputError, match=words):
        load(f"{tmp_path / 'p.py'}{name}", settings)
