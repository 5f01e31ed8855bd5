"""Programs with what Python puts off: lazy imports, annotations and type aliases."""

import math
import subprocess
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, NamedTuple
lazy import xml.dom.minidom

import pytest
lazy import not_installed

import gasworks as gw

if TYPE_CHECKING:
    from collections.abc import Sequence as Many
    from decimal import Decimal

    from gasworks import Vertex as Renamed

type Node = gw.Vertex
type Nodes = list[Node]
type Tree = Node | list[Tree]
type Real = float

EDGES = [(30, 10), (10, 20), (20, 30)]


LAZY = """\
from typing import TYPE_CHECKING
lazy import math
lazy import numpy as np
lazy import gasworks as gw
lazy import scaling
lazy from gasworks import Vertex
lazy from scaling import OFFSET, scale
lazy from absent import never_used

if TYPE_CHECKING:
    from absent import Label

class Lazy(gw.VertexProgram):
    start: Vertex
    label: Label = 3.0

    class State:
        value: float = 0.0
        tag: Label = 1.0

    def gather(self, v: Label, edge, other) -> Label:
        return np.sqrt(4.0) * math.floor(1.5)

    def apply(self, v, total):
        v.value = scale(total) + OFFSET + scaling.e * (v.index == self.start) + self.label * v.tag
        return False
"""
SCALING = """\
lazy from math import e, sqrt
OFFSET = {offset}

def scale(x):
    return sqrt(x * x) * {factor}
"""


@pytest.mark.parametrize("how", ["", "--workers 2", "--kernel python", "--checkpoint saved{n}"])
def test_lazy_imports_and_deferred_annotations(tmp_path, how):
    (tmp_path / "lazy.py").write_text(LAZY)
    (tmp_path / "edges.tsv").write_text("a\tb\n")
    for n, (offset, factor) in enumerate([(100, 10), (100, 7), (2000, 7)]):
        (tmp_path / "scaling.py").write_text(SCALING.format(offset=offset, factor=factor))
        words = f"-m gasworks run lazy.py:Lazy edges.tsv --set start=a {how.format(n=n)}"
        command = [sys.executable, *words.split()]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        values = dict(row.split()[:2] for row in done.stdout.splitlines()[1:])
        assert float(values["a"]) == pytest.approx(offset + math.e + 3)
        assert float(values["b"]) == pytest.approx(2 * factor + offset + 3)


@pytest.fixture(scope="module", params=[1, 2])
def session(request):
    with gw.Session(EDGES, workers=request.param) as session:
        yield session


class Base(gw.VertexProgram):
    class State:
        x: Real = 1

    def gather(self, v, edge, other):
        return 0.5


def test_vertices_are_found_behind_aliases(session):
    class Marks(Base):
        one: Node = 30
        noted: Annotated[Node, "where to start"] = 20
        either: Node | Decimal = 10
        some: Nodes = (20, 30)
        more: Many[gw.Vertex] = (10,)
        tree: Tree = (30,)

        class State(Base.State):
            via: Node = -1

        def apply(self, v, total):
            v.x, v.via = total, self.one
            return False

    result = gw.run(Marks(), session)
    found = result.program
    assert (found.one, found.noted, found.either) == (2, 1, 0)
    assert [list(each) for each in (found.some, found.more, found.tree)] == [[1, 2], [0], [2]]
    assert (list(result["x"]), list(result["via"])) == ([0.5] * 3, [30] * 3)


def test_an_id_of_a_type_that_cannot_be_seen_is_refused():
    class Unclear(Base):
        start: Renamed = 2

        def apply(self, v, total):
            return False

    with pytest.raises(gw.ProgramError, match=r"line \d+: the type of `start` is not defined"):
        gw.run(Unclear(), EDGES)


@dataclass(frozen=True)
class Tuning:
    gain: float = 4.0
    exact: Decimal | None = None
    parent: Tuning | None = None


class Pair(NamedTuple):
    low: float = 1.0
    high: float = 3.0


def optional(x):
    try:
        return not_installed.improve(x)
    except ImportError:
        return x


def test_records_submodules_and_optional_imports_in_the_interpreter(session):
    class Uses(Base):
        tuning: Tuning = Tuning()
        pair: Pair = Pair()

        def apply(self, v, total):
            tags = xml.dom.minidom.parseString("<a><b/><b/></a>").getElementsByTagName("b")
            v.x = optional(total) * self.tuning.gain + self.pair.high + len(tags)
            return False

    assert list(gw.run(Uses(), session, kernel="python")["x"]) == [7.0] * 3


@pytest.mark.parametrize("kernel", ["block", "python"])
def test_an_import_that_fails_is_named(session, kernel):
    class Fails(Base):
        def apply(self, v, total):
            v.x = not_installed.improve(total)
            return False

    first = Fails.apply.__code__.co_firstlineno
    line = f"({first}|{first + 1})"  # a worker's compiler knows only the method
    with pytest.raises(gw.ProgramError, match=f"line {line}: .*No module named 'not_installed'"):
        gw.run(Fails(), session, kernel=kernel)
