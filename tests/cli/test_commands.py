"""The command, as a process."""

import json
import os
import pty
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from gasworks.cli.algorithms import functions

GASWORKS = [sys.executable, "-m", "gasworks"]
PARTS = 4  # of the shared cases, so that several cores can share them


@pytest.fixture
def gasworks(tmp_path):
    (tmp_path / "edges.tsv").write_text("a\tb\n")

    def run(*words, **how):
        how = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | how
        return subprocess.run([*GASWORKS, *words], cwd=tmp_path, text=True, **how)

    return run


def test_piped_result_and_report(gasworks, tmp_path):
    done = gasworks("pagerank", "-", "--report", "report.json", input="a b\n")
    header, *rows = map(str.split, done.stdout.splitlines())
    assert (done.returncode, header) == (0, ["id", "rank"])
    assert {k: float(v) for k, v in rows} == pytest.approx({"a": 20 / 57, "b": 37 / 57}, rel=1e-5)
    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["vertices"], report["edges"], report["converged"]) == (2, 1, True)
    assert set(report["seconds"]) == {"read", "partition", "compile", "compute", "write", "total"}
    assert "2 vertices, 1 edge" in done.stderr


def test_output_and_top(gasworks, tmp_path):
    done = gasworks("pagerank", "edges.tsv", "--top", "1", "edges.tsv", "-o", "top.csv")
    assert done.stdout == ""
    assert "2 edges" in done.stderr
    assert (tmp_path / "top.csv").read_text().startswith("id,rank\nb,0.649")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("pagerank missing.tsv", "missing.tsv: No such file"),
        ("run mine.py:Mine edges.tsv --decay 0.5", "did you mean --set decay=VALUE"),
        ("run edges.tsv mine.py:Mine", "the program comes first"),
        ("pagerank edges.tsv --dampng 0.5", "did you mean --damping"),
        ("pagerank edges.tsv -o edges.tsv", "it is an input"),
        ("pagerank edges.tsv -o x.tsv --report ./x.tsv", "the same name"),
        ("pagerank edges.tsv -o nowhere/ranks.tsv", "there is no folder"),
        ("bfs edges.tsv --source 5", "try --from 5"),
        ("bfs edges.tsv --from c", "no vertex 'c'"),
    ],
)
def test_bad_usage(gasworks, tmp_path, words, message):
    done = gasworks(*words.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert done.stderr.splitlines()[-1].startswith("gasworks: ")
    assert "Traceback" not in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["a\tb\n"]


def test_a_terminal_gets_a_short_table_of_plain_text(gasworks, tmp_path):
    rows = [f"{n}x\t\x1b[31m[bold]hub\n" for n in range(30)]
    (tmp_path / "edges.tsv").write_text("".join(rows))
    screen, terminal = pty.openpty()
    done = gasworks("pagerank", "edges.tsv", stdout=terminal)
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen)
    os.close(terminal)
    assert r"\x1b[31m[bold]hub" in shown
    assert len(shown.splitlines()) == 12
    assert "top 10 of 31 rows" in done.stderr


def test_a_closed_pipe_is_quiet(gasworks):
    reader, writer = os.pipe()
    os.close(reader)
    done = gasworks("pagerank", "edges.tsv", stdout=writer)
    os.close(writer)
    assert done.returncode == 0
    assert "rror" not in done.stderr


def test_ctrl_c_ends_a_kernel_that_never_returns(tmp_path):
    (tmp_path / "edges.tsv").write_text("a\tb\n")
    (tmp_path / "spin.py").write_text(
        "import gasworks as gw\n"
        "class Spin(gw.VertexProgram):\n"
        "    always_awake = True\n"
        "    class State:\n"
        "        x: float = 0.0\n"
        "    def apply(self, v, total):\n"
        "        while self.round > 1 and v.x < 2:\n"
        "            v.x = v.x / 2 + 0.1\n"
        "        return True\n"
        "    def between_rounds(self, run):\n"
        "        print('spinning', flush=True)\n"
    )
    words = [*GASWORKS, "run", "spin.py", "edges.tsv", "-o", "out.tsv"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(words, cwd=tmp_path, text=True, **pipes) as process:
        try:
            assert "spinning\n" in process.stderr  # what a program prints stays out of the result
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.5)
            process.send_signal(signal.SIGINT)
            assert "interrupted" in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 1
    assert not (tmp_path / "out.tsv").exists()


@pytest.mark.parametrize("name", [*functions(), "compare", "partition", "info", "generate"])
def test_help_has_an_example(name, capsys):
    from gasworks.cli.commands import execute

    with pytest.raises(SystemExit):
        execute([name, "--help"])
    assert f"example:\n  gasworks {name} " in capsys.readouterr().out


def test_the_readme_s_command():
    root = Path(__file__).parents[2]
    command = "pagerank examples/data/pages.tsv"
    assert f"./uv run gasworks {command}" in (root / "README.md").read_text()
    done = subprocess.run([*GASWORKS, *command.split()], cwd=root, capture_output=True, check=True)
    assert sum(float(row.split()[-1]) for row in done.stdout.splitlines()[1:]) == pytest.approx(1)


@pytest.mark.parametrize("part", range(PARTS))
def test_shared_cases(shared, part):
    cases = shared / "cases.toml"
    names = [case["name"] for case in tomllib.loads(cases.read_text("utf-8"))["case"]]
    check = [sys.executable, shared / "check_cases.py", cases, *names[part::PARTS]]
    done = subprocess.run([*check, "--command", " ".join(GASWORKS)], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
