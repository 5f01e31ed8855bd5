"""Every mistake names the user's file and line, briefly, in every kernel and on any worker.

PYTEST_DONT_REWRITE, since a program here has an `assert` that must compile.
"""

import math
import re
import runpy
import textwrap
from pathlib import Path

import numpy as np
import pytest

import gasworks as gw

START = """\
import math, random
import networkx as nx
import numpy as np
import gasworks as gw

TABLE = {"a": 1}

def lenient(x, **others):
    return x

class Base(gw.VertexProgram):
    scale: float = 1.0
    total = gw.Aggregator()
    class State:
        rank: float = 1.0
        count: int = 0
        pair: np.ndarray = gw.vector(2)
    def gather(self, v, edge, other):
        return other.rank
    def apply(self, v, total):
        return False

class Wrong(Base):
"""
GATHER = "def gather(self, v, edge, other):"
APPLY = "def apply(self, v, total):"
INIT = "def init(self, v):"
HOOK = "def between_rounds(self, run):"


def check(error, file, line, words):
    message = str(error.value)
    assert message.startswith(f"{file}, line {line}: "), message
    assert re.search(words, message.splitlines()[0]), message
    assert len(message.splitlines()) == 2
    assert len(message) < len(str(file)) + 400
    assert not re.search(r"(?i)numba|nopython|[0-9a-f]{16}", message.removeprefix(str(file)))


def refused(tmp_path, session, body, words, kernel):
    """The last line of the body is the wrong one, unless another ends in `# here`."""
    file, source = (
        tmp_path / "wrong.py",
        START + textwrap.indent(body.replace(" | ", "\n  "), "    "),
    )
    file.write_text(source)
    lines = source.splitlines()
    line = next((i for i, text in enumerate(lines, 1) if text.endswith("# here")), len(lines))
    with pytest.raises(gw.ProgramError) as error:
        gw.run(runpy.run_path(str(file))["Wrong"](), session, kernel=kernel)
    check(error, file, line, words)


DECLARED = [
    ("def apply(self, v): return True", r"must be `def apply\(self, v, total\)`"),
    ("def between_rounds(self): pass", r"must be `def between_rounds\(self, run\)`"),
    ("def scater(self, v, edge, other): return True", "did you mean `scatter`"),
    ("def gahter(self, v, edge, other): return 1", "did you mean `gather`"),
    ("def initialize(self, v): pass", "did you mean `init`"),
    ("combiner = gw.MIN", "did you mean `combine`"),
    ("gather_edge = gw.OUT", "did you mean `gather_edges`"),
    ("always_awak = True", "did you mean `always_awake`"),
    ("class Edges: # here | flow: float", "did you mean `Edge`"),
    ("scatter = staticmethod(lambda v, edge, other: True)", "plain method"),
    ("combine = min", "must be gw.SUM"),
    ("combine = gw.MIN.so_far()", "`so_far` needs .* `send`"),
    ("gather_edges = 'out'", "must be gw.IN"),
    ("modes = 'sync'", "must be a tuple"),
    ("def send(self, v, edge): return 1", "takes the place"),
    ("class State: | rank: float | name: str = 'x'", "`name` must be a float"),
    ("class State: | rank: float | seen: list = []", "`seen` must be a float"),
    ("class State: | rank: float | hops: int = math.inf", "cannot be inf"),
    ("class State: | rank: float | degree: int", "built in"),
    ("class State: | rank: float | x = gw.vector('size')", "a length must"),
    ("sums = gw.Aggregator(gw.TALLY)", "an aggregator combines"),
    (f"{HOOK} | run.halt()", "AttributeError"),
    (f"{HOOK} | self.total.add(1)", "only `init` and `apply`"),
    (f"{HOOK} | self.random()", "belongs to a vertex"),
]

WRITTEN = [
    (f"{GATHER} | return other.rnak", "did you mean `rank`"),
    (f"{GATHER} | return other.id", "`other.index`"),
    (f"{GATHER} | return edge.cost", "--column"),
    (f"{GATHER} | return self.scael", "did you mean `scale`"),
    (f"{GATHER} | other.rank = 0.0 # here | return 1.0", "cannot be written here"),
    (f"{GATHER} | v.rank = 0.0 # here | return 1.0", "cannot be written here"),
    (f"{GATHER} | edge.weight = 0.0 # here | return 1.0", "cannot be written here"),
    (f"{GATHER} | other.pair[0] = 1.0 # here | return 1.0", "cannot be written|read-only"),
    (f"{GATHER} | self.total.add(1) # here | return 1.0", "only `init` and `apply`"),
    (f"{GATHER} | return other == 3", "compare|there is no"),
    (f"{GATHER} # here | pass", "must return a value"),
    (f"{GATHER} # here | if other.index: return 1.0", "must return a value"),
    (f"{GATHER} # here | return 'text'", "must return a number"),
    (f"{GATHER} # here | return other", "must return a number"),
    (f"{INIT} | v.rnak = 1.0", "did you mean `rank`"),
    (f"{INIT} | v.colour = 1", "class State"),
    (f"{INIT} | v.count = 0.5", "declare it as float"),
    (f"{INIT} | v.rank = 'high'", "holds float64"),
    (f"{INIT} | v.rank = v.pair", "holds float64"),
    (f"{INIT} | v.index = 3", "built in"),
    (f"{INIT} | self.scale += 1", "between_rounds"),
    (f"{INIT} | self.total = 1", "Aggregator"),
    (f"{INIT} | v.rank = undefined", "'undefined' is not defined"),
    (f"{INIT} | v.rank = v.rank + 'x'", "unsupported operand|there is no"),
    (f"{INIT} | v.rank = self.random(1, 2)", "argument"),
    (f"{INIT} | super().init(v)", "no base class"),
    (f"{INIT} # here | return v.pair", "True, False or nothing"),
    (f"{APPLY} # here | v.rank = total", "never returns a value"),
    (f"{APPLY} # here | return v.pair > 0", "True, False or nothing"),
    ("def priority(self, v): # here | pass", "always return a number"),
    ("def wave(self, v): # here | return v.rank", "always return an integer"),
    ("combine = gw.Combiner(lambda a, b: (a, b), 0.0)", "shaped like its identity"),
    (f"combine = gw.Combiner(max, (0, 0))\n{GATHER} # here | return 1", "like the identity"),
]

INTERPRETED = [
    (f"{INIT} | print(f'rank {{v.rank}}', end=' ')", "`print`.*--kernel python"),
    (f"{INIT} | v.rank = TABLE['a']", "this dict.*--kernel python"),
    (f"{INIT} | v.rank = random.random()", r"self\.random\(\)"),
    (f"{INIT} | v.rank = np.random.rand()", r"self\.random\(\)"),
    (f"{INIT} | v.count = nx.path_graph(3).size()", "--kernel python"),
    (f"{INIT} | v.rank = v.pair.flat[1]", "use `ravel"),
    (f"{INIT} | v.rank = sum(x for x in v.pair)", "list comprehension"),
    (f"{INIT} | v.count = math.isclose(1, 2)", "there is no math.isclose"),
    (f"{INIT} | import os", "--kernel python"),
    (f"{INIT} | v.count = v.index.bit_length()", "bit_length.*--kernel python"),
    (f"{INIT} | with np.errstate(): pass", "--kernel python"),
    (f"{INIT} | v.count = lenient(1)", r"cannot take `\*\*` keywords"),
    (
        f"{INIT} | v.count = self.fib(5)\ndef fib(self, n): | return n and n + self.fib(n - 1)",
        "cannot call itself.*--kernel python",
    ),
]


@pytest.mark.parametrize(("body", "words"), DECLARED)
def test_a_wrong_declaration(tmp_path, alone, body, words):
    refused(tmp_path, alone, body, words, "python")


@pytest.mark.parametrize("kernel", ["python", "block"])
@pytest.mark.parametrize(("body", "words"), WRITTEN)
def test_a_wrong_method(tmp_path, alone, body, words, kernel):
    refused(tmp_path, alone, body, words, kernel)


@pytest.mark.parametrize(("body", "words"), INTERPRETED)
def test_the_way_out_of_code_that_cannot_be_compiled_works(tmp_path, alone, body, words):
    refused(tmp_path, alone, body, words, "block")
    program = runpy.run_path(str(tmp_path / "wrong.py"))["Wrong"]()
    assert gw.run(program, alone, kernel="python").report.converged


class Unlucky(Exception):
    pass


def share(whole, parts):
    return whole / parts  # 20 ZeroDivisionError


class Faulty(gw.VertexProgram):
    """One vertex fails, in the way that `fault` picks. It is compiled once for all of them."""

    fault: int = 0
    table: np.ndarray = np.zeros(3)
    sums = gw.Aggregator(shape=2, dtype=int)

    class State:
        x: float = 0.0
        small: np.uint8 = 0
        pair: np.ndarray = gw.vector(2)

    def gather(self, v, edge, other):
        if self.fault == 1 and v.index == 9:
            return self.table[other.index + 3]  # 1 IndexError
        return 1.0

    def scatter(self, v, edge, other):
        assert self.fault != 2, "not so"  # 2 AssertionError: not so

    def apply(self, v, total):
        fault, zero = self.fault if v.index == 9 else 0, v.index - 9
        if fault == 3:
            v.x = v.pair[zero - 3]  # 3 IndexError
        elif fault == 4:
            v.pair[zero + 10**12] = 1.0  # 4 IndexError
        elif fault == 5:
            v.x = total / v.x  # 5 ZeroDivisionError
        elif fault == 6:
            v.x = 7 % zero  # 6 ZeroDivisionError
        elif fault == 7:
            raise ValueError("too far")  # 7 ValueError: too far
        elif fault == 8:
            raise Unlucky(f"vertex {v.index!r} has {total:.2f}")  # 8 Unlucky: vertex .* has
        elif fault == 9:
            v.pair = self.table  # 9 ValueError: .* wrong length
        elif fault == 10:
            self.sums.add(1, at=zero - 1)  # 10 IndexError
        elif fault == 11:
            self.sums.add(0.5)  # 11 TypeError: .* integers
        elif fault == 12:
            v.small = v.small - 1  # 12 OverflowError: .* uint8
        elif fault == 13:
            v.x = math.sqrt(-total)  # 13 ValueError
        elif fault == 14:
            v.x = math.log(zero)  # 14 ValueError
        elif fault == 15:
            v.x = int(total * math.inf)  # 15 OverflowError
        elif fault == 16:
            v.x = (1.0, 2.0)[zero + 2]  # 16 IndexError
        elif fault == 17:
            v.x = 1 << zero - 1  # 17 (Value|Overflow)Error
        elif fault == 18:
            raise gw.InputError("bad graph")  # 18 InputError: bad graph
        elif fault == 20:
            v.x = share(1, zero)
        elif fault == -1:
            v.x = 2 ** (zero - 1)
        v.pair[-1] = 5.0
        return self.round == 1


FAULTS = [
    (int(found[1]), line, found[2])
    for line, text in enumerate(Path(__file__).read_text().splitlines(), 1)
    if (found := re.search(r"  # (\d+) (.*)", text))
]


@pytest.mark.parametrize("kernel", ["python", "edge", "block"])
def test_a_failure_while_running(alone, kernel):
    assert len(FAULTS) == 19
    for fault, line, words in FAULTS:
        with pytest.raises(gw.ProgramError) as error:
            gw.run(Faulty(fault=fault), alone, kernel=kernel)
        check(error, __file__, line, words)
    assert (gw.run(Faulty(), alone, kernel=kernel)["pair"] == [0, 5]).all()


@pytest.mark.parametrize(("kernel", "wanted"), [("block", 1), ("edge", 8), ("python", 4)])
def test_a_failure_on_one_of_three_workers(apart, kernel, wanted):
    fault, line, words = next(each for each in FAULTS if each[0] == wanted)
    with pytest.raises(gw.ProgramError) as error:
        gw.run(Faulty(fault=fault), apart, kernel=kernel)
    check(error, __file__, line, words)


def test_a_failure_on_one_of_many_threads():
    ring = [(i, (i + 1) % 3000) for i in range(3000)]
    with pytest.raises(gw.ProgramError, match="IndexError"):
        gw.run(Faulty(fault=4), gw.read(ring), threads=4)


def test_a_negative_power_of_an_int_is_not_rounded_to_zero(alone):
    assert gw.run(Faulty(fault=-1), alone, kernel="python")["x"][9] == 0.5
    with pytest.raises(gw.ProgramError, match="make the base a float"):
        gw.run(Faulty(fault=-1), alone)


@pytest.mark.parametrize("kernel", ["python", "block"])
def test_vectors_of_different_lengths(tmp_path, alone, kernel):
    body = f"{GATHER} # here | return other.pair[: 1 + other.index % 2]"
    refused(tmp_path, alone, body, "vectors of one length", kernel)


@pytest.mark.parametrize("kernel", ["python", "edge"])
def test_a_hook_cannot_have_fractions_cut_to_integers(tmp_path, alone, kernel):
    body = (
        f"step = 1\n{GATHER} # here | return self.step\n{HOOK} | self.step = 0.3 | run.wake_all()"
    )
    refused(tmp_path, alone, body, "declare the parameter as float", kernel)


def test_wrong_parameters(alone):
    class Search(gw.VertexProgram):
        start: gw.Vertex
        depth: int = 3

        def apply(self, v, total):
            return False

    with pytest.raises(gw.InputError, match="did you mean depth"):
        Search(dept=1)
    for given, words in (
        ({}, "needs a value for its parameter start"),
        ({"start": 99}, "no vertex 99"),
        ({"start": 1, "depth": 1.5}, "depth must be int"),
        ({"start": 1, "depth": math.inf}, "depth must be int"),
        ({"start": 1, "depth": "deep"}, "depth must be int"),
    ):
        with pytest.raises(gw.InputError, match=words):
            gw.run(Search(**given), alone)
