"""`gasworks run`: a vertex program from the user's file."""

import ast
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from .. import runtime
from ..algorithms.command import Option, command
from ..errors import InputError
from ..gas import VertexProgram
from ..gas.blame import blamed
from ..gas.declared import annotation, names_several, names_vertices
from ..gas.program import parameters_of
from .sources import import_file

PROGRAM = Option("program", "PROGRAM.py:Class", "the file, and the class in it")


@command(
    "run your own vertex program",
    "mine.py:Influence edges.tsv --set damping=0.9",
    Option("--set", "NAME=VALUE", "give a parameter; repeatable", keyword="given", repeat=True),
    Option("--initial", "FILE", "ids, and the fields that they start with", reads=True),
    Option("--column", "COL", "an input column for `edge.COL`", keyword="columns", repeat=True),
)
def run(graph: Any, program: str, given: Any = (), **options: Any) -> runtime.Result:
    if ".py" not in program and isinstance(graph, list) and ".py:" in graph[0]:
        raise InputError(f"{program}: the program comes first, as in `run mine.py:Class edges.tsv`")
    with redirect_stdout(sys.stderr):  # standard output is for the result
        return runtime.run(load(program, given), graph, **options)


def load(name: str, settings: list[str]) -> VertexProgram:
    """The program that `file.py:Class` names, with its parameters set."""
    path, _, wanted = name.rpartition(":") if not Path(name).exists() else (name, "", "")
    module = import_file(path or name, "PROGRAM.py:Class")
    programs = {
        key: value
        for key, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, VertexProgram)
        if value is not VertexProgram and (key == wanted or value.__module__ == module.__name__)
    }
    if wanted not in programs and (wanted or len(programs) != 1):
        problem = f"has no vertex program {wanted}" if wanted else "needs :Class after it"
        raise InputError(f"{path} {problem}; it defines: {', '.join(programs) or 'none'}")
    program = programs[wanted or next(iter(programs))]
    parameters = dict(_parameter(program, setting) for setting in settings)
    try:
        with blamed({module.__file__}):
            return program(**parameters)
    except TypeError as error:  # its own `__init__` takes other arguments
        raise InputError(f"{error}; give parameters with --set NAME=VALUE") from None


def _parameter(program: type, setting: str) -> tuple[str, Any]:
    name, equals, text = (part.strip() for part in setting.partition("="))
    if not (name and equals):
        raise InputError(f"--set takes NAME=VALUE; got {setting!r}")
    owner = parameters_of(program).get(name)
    declared = owner and annotation(owner, name)
    if names_vertices(declared):  # an id stays as it was typed: 007 is not 7
        return name, text.split(",") if names_several(declared) else text
    if declared is str:
        return name, text
    words = {"true": True, "false": False, "none": None}
    for read in (lambda: words[text.lower()], lambda: ast.literal_eval(text), lambda: float(text)):
        try:
            return name, read()
        except KeyError, ValueError, SyntaxError:
            pass
    return name, text
