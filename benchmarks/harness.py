"""Time one command in a process of its own, then check its answer off the clock."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from statistics import median

from benchmarks import checks
from benchmarks.inputs import Inputs
from benchmarks.peers import parse

HERE = Path(__file__).parent
# Where the job's name is not our command.
COMMANDS = {"implicit": "als --implicit", "explicit": "als", "compare": "compare pagerank"}
OLDER_PEERS = "graphblas", "implicit"  # see peers/pyproject.toml
COMPILED = 0.5  # seconds of `compile` that loading cached code never takes


@dataclass(frozen=True)
class Run:
    """A command line. In `options`, {start} is the busiest vertex, {sweeps} what plain PageRank
    needs, {scratch} an empty folder, and @NAME the path of another input."""

    job: str
    input: str
    options: str = ""
    tool: str = "gasworks"  # or a module of `peers`
    program: str = ""  # a class of programs.py, run in place of the built-in command
    cold: bool = False  # start with an empty cache of machine code

    def __str__(self) -> str:
        words = self.program or self.job, self.input, self.options, self.cold * "(empty cache)"
        return " ".join(filter(None, words)).replace("@", "")


@dataclass
class Result:
    """Seconds and bytes. `peak` is that of the largest process."""

    whole: float
    compute: float
    peak: float
    report: dict
    quality: checks.Quality = field(default_factory=dict)
    stderr: str = ""
    spread: float = 0.0  # slowest less fastest whole command

    @property
    def bytes_sent(self) -> int:
        return self.report["bytes_sent"]

    @property
    def per_round(self) -> float:
        return self.compute / self.report["rounds"]

    @property
    def per_edge_and_round(self) -> float:
        return self.per_round / self.report["edges"]


class Failed(Exception):
    """A command failed, or gave a wrong answer."""


def measure(run: Run, inputs: Inputs) -> Result:
    """One checked run, with a warm cache of machine code unless it is to be `cold`."""
    with inputs.path(run.input).open("rb") as file:  # nobody should be the one to wait for the disk
        while file.read(1 << 24):
            pass
    result = _once(run, inputs)
    warm = run.cold or result.report["seconds"].get("compile", 0) < COMPILED
    return result if warm else _once(run, inputs)


def medians(results: list[Result]) -> Result:
    first = results[0]
    wholes = [result.whole for result in results]
    return replace(
        first,
        whole=median(wholes),
        compute=median(result.compute for result in results),
        peak=median(result.peak for result in results),
        quality={key: median(result.quality[key] for result in results) for key in first.quality},
        spread=max(wholes) - min(wholes),
    )


def arguments(run: Run, inputs: Inputs, scratch: Path) -> list[str]:
    """What follows the command's name, for gasworks and the peers alike."""
    file = inputs.path(run.input)
    facts = {"start": checks.busiest, "sweeps": checks.sweeps}
    known = {name: find(file) for name, find in facts.items() if f"{{{name}}}" in run.options}
    options = [
        inputs.path(word[1:]) if word[0] == "@" else word.format(**known, scratch=scratch)
        for word in run.options.split()
    ]
    outputs = ["-o", scratch / "result.tsv", "--report", scratch / "report.json"]
    return [str(word) for word in (file, *options, *outputs)]


def python_for(tool: str) -> Path:
    return HERE / "peers/.venv/bin/python" if tool in OLDER_PEERS else Path(sys.executable)


def is_installed(peer: str) -> bool:
    return python_for(peer).exists() if peer in OLDER_PEERS else bool(find_spec(peer))


def _command(run: Run) -> list[str]:
    if run.tool != "gasworks":
        return ["benchmarks.peers", run.tool, run.job]
    if run.program:
        return ["gasworks", "run", f"{HERE / 'programs.py'}:{run.program}"]
    return ["gasworks", *COMMANDS.get(run.job, run.job).split()]


def _once(run: Run, inputs: Inputs) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        words = arguments(run, inputs, scratch)
        # Without cached bytecode, every tool would be timed compiling its imports.
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
        if run.cold:
            environment["GASWORKS_CACHE"] = str(scratch / "cache")
        command = python_for(run.tool), "-m", *_command(run), *words
        done = subprocess.run(
            [sys.executable, HERE / "stopwatch.py", *command],
            cwd=HERE.parent,
            env=environment,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            last_line = done.stderr.strip().rpartition("\n")[2]
            raise Failed(f"status {done.returncode}: {last_line}")
        options = parse([run.job, *words])
        try:
            quality = checks.check(options)
        except checks.Wrong as fault:
            raise Failed(f"wrong answer: {fault}") from fault
        report = json.loads(options.report.read_text())
    whole, peak = map(float, done.stdout.split())
    return Result(whole, report["seconds"]["compute"], peak, report, quality, done.stderr)
