"""Machine code is reused when it can be, and never when it is stale."""

import os
import subprocess
import sys

import pytest

from gasworks.gas import Spec
from gasworks.native import compiler, fingerprint

SOURCE = """\
import dataclasses, sys
import numpy as np
import gasworks as gw

STEP = 1
TABLE = np.array([10.0])
LARGE = np.full(200_000, 6.0)
LIST = [0]

@dataclasses.dataclass
class Config:
    extra: int = 0

CONFIG = Config()

def inner(x, offset=0):
    return x + 100 + offset

def outer(x):
    return inner(x) + TABLE[0] + LIST[0] + CONFIG.extra

class Base(gw.VertexProgram):
    def more(self):
        return 1000

class Sum(Base):
    scale: float = 1.0
    length: int = 2

    class State:
        value: float
        spare: np.ndarray = gw.vector("length")

    def more(self):
        return super().more()

    def apply(self, v, total):
        v.value = self.scale * (outer(STEP) + self.more()) + 10000
        return False

def answer(kernel="block", **parameters):
    return gw.run(Sum(**parameters), [(0, 1)], kernel=kernel)["value"][0]
"""
GATHER = """\
    def gather(self, v, edge, other):
        return LARGE[4 + other.index] + STEP
"""


def defined(source):
    """Always under one name, as a file is after each edit."""
    exec(compile(source, "edited.py", "exec"), scope := {"__name__": "__main__"})
    return scope


def test_an_edited_program_never_runs_stale_code():
    scope = defined(SOURCE)
    assert scope["answer"]() == 11111
    scope["STEP"] = 2
    assert scope["answer"]() == 11112
    scope["TABLE"][0] = 20
    assert scope["answer"]() == 11122
    assert defined(SOURCE.replace("x + 100", "x + 200"))["answer"]() == 11211
    assert defined(SOURCE.replace("return 1000", "return 2000"))["answer"]() == 12111


def test_equal_programs_do_not_share_their_globals():
    source = SOURCE.replace("    def apply", GATHER + "    def apply").replace("10000", "total")
    source = source.replace("[(0, 1)]", "[(1, 0)]")
    first, second = defined(source), defined(source)
    assert first["answer"]() == 1111 + 7
    first["LARGE"][5] = first["STEP"] = 2
    assert second["answer"]("edge") == second["answer"]() == 1111 + 7


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("+ 10000", "- 10000"),
        ("STEP = 1", "STEP = 1.0"),
        ("offset=0", "offset=1"),
        ("[0]\n\n@", "[1]\n\n@"),
        ("extra: int = 0", "extra: int = 1"),
        ("STEP = 1", "\nSTEP = 1"),  # errors name lines
    ],
)
def test_each_kind_of_edit_changes_the_key(old, new):
    def key(source):
        return fingerprint(Spec.of(defined(source)["Sum"]()).steps)

    assert key(SOURCE) == key(SOURCE) != key(SOURCE.replace(old, new))


def test_a_changed_parameter_compiles_nothing(monkeypatch):
    answer = defined(SOURCE)["answer"]
    answer()
    monkeypatch.delattr(compiler, "build")
    monkeypatch.delattr(compiler, "inspect")
    assert answer(scale=2, length=7) == 12222


def python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_a_second_process_compiles_nothing():
    code = (
        f"exec(compile({SOURCE!r}, 'edited.py', 'exec'))\nprint(answer(), 'numba' in sys.modules)"
    )
    python(code)
    assert python(code) == ["11111.0", "False"]


KERNEL = """\
import sys
from gasworks import native
print(native.kernel(lambda x: x * 3)(14), "numba" in sys.modules)
"""


def test_code_that_holds_the_address_of_a_large_array_is_not_kept(tmp_path):
    code = "import numpy\nLARGE = numpy.arange(10**6)\n" + KERNEL.replace("x * 3", "LARGE[x]")
    for _ in range(2):
        assert python(code, GASWORKS_CACHE=str(tmp_path)) == ["14", "True"]


def test_a_damaged_or_unwritable_cache_only_costs_time(tmp_path):
    def run(folder=tmp_path):
        answer, compiled = python(KERNEL, GASWORKS_CACHE=str(folder))
        assert answer == "42"
        return compiled == "True"

    assert run()
    (file,) = (each for each in tmp_path.rglob("*") if each.is_file())
    whole = file.read_bytes()
    file.write_bytes(whole[:300] + bytes(100) + whole[400:])
    assert run()
    file.parent.chmod(0o500)
    assert not run()  # it was mended, and can be read
    file.parent.chmod(0o700)
    assert run(file / "not a folder")
