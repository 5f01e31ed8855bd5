"""Programs written as people write Python, with annotations as text."""

from __future__ import annotations

import enum
import math
from collections.abc import Sequence
from dataclasses import dataclass
from math import log
from typing import ClassVar, NamedTuple

import numpy as np
import pytest

import gasworks as gw

OFFSET = 0.25
LADDER = [1, 2.5, 4]
SPECIAL = {3, 5}
GRID = np.arange(6.0).reshape(2, 3)


class Phase(enum.IntEnum):
    EARLY = 1
    LATE = 2


class Point(NamedTuple):
    x: float
    y: float


@dataclass
class Tuning:
    gain: float = 2.0
    steps: int = 3


ORIGIN = Point(1.0, 2.0)


def squash(x, limit=10):
    return min(limit, x)


class Base(gw.VertexProgram):
    scale: float = 1

    class State:
        first: float = 0

    def init(self, v):
        v.first = v.index * self.scale

    def gather(self, v, edge, other):
        return other.first

    def apply(self, v, total):
        v.first = total
        if total < 0:
            return True


class Doubling(Base):
    def gather(self, v, edge, other):
        return 2 * super().gather(v, edge, other)


class Lifting(Base):
    def gather(self, v, edge, other):
        return super().gather(v, edge=edge, other=other) + other.out_degree


class Both(Doubling, Lifting):
    class State(Base.State):
        second: int

    def init(self, v):
        Base.init(self, v)
        v.second = 1

    def apply(self, v, total):
        v.second += 1
        return super(Both, self).apply(v, total + 1)  # noqa: UP008


def test_subclasses_call_their_bases_in_pythons_order(everywhere, network):
    expected = [
        1 + sum(2 * (3 * u + network.out_degree(u)) for u, _ in network.in_edges(v))
        for v in sorted(network)
    ]
    for result in everywhere(Both(scale=3), ("python", "block")):
        assert result["first"].tolist() == expected
        assert set(result["second"]) == {2}


@dataclass(frozen=True)
class Everything(gw.VertexProgram):
    seeds: Sequence[gw.Vertex]
    goal: gw.Vertex | None
    tuning: Tuning
    weights: list[float]
    shape: str = "round"
    cap: float | None = None
    BASE: ClassVar[int] = 7

    class State:
        answers: np.ndarray = gw.vector(14)

    @staticmethod
    def spread(v):
        return v.in_degree + v.out_degree

    @classmethod
    def based(cls, x):
        return cls.BASE + x

    @property
    def gain(self):
        return self.tuning.gain * self.tuning.steps

    def twice(self, x, *, plus=0):
        return self.based(x) * 2 + plus

    def init(self, v):
        i, out = v.index, v.answers
        out[0] = self.spread(v)
        out[1] = self.twice(i, plus=1)
        out[2] = self.gain
        out[3] = LADDER[i % 3] + OFFSET + GRID[1, i % 3] + ORIGIN.y
        out[4] = (i in SPECIAL) + 2 * (i in self.seeds) + 4 * (self.goal == -1)
        out[5] = squash(i) + squash(i / 2, limit=3.5)
        out[6] = log(i + 1) + math.exp(-i) + math.floor(i / 3) + np.sqrt(i)
        out[7] = self.weights[-1] * len(self.weights)
        out[8] = 1 if self.shape == "round" else 2
        out[9] = -1 if self.cap is None else self.cap
        mixed = 0
        for k in range(i):
            mixed += k / 2
        out[10] = mixed
        out[11] = -i // 4 + -i % 4
        out[12] = Phase.LATE + self.vertex_count + self.round
        out[13] = sum([k * self.BASE for k in range(3)])

    def apply(self, v, total):
        return False

    def between_rounds(self, run):
        self.weights.append(0.0)
        self.tuning.gain = 0.0


def test_methods_constants_and_parameters_mean_what_they_do_in_python(everywhere, network):
    expected = [
        [
            network.degree(i),
            (7 + i) * 2 + 1,
            6,
            LADDER[i % 3] + 0.25 + 3 + i % 3 + 2,
            (i in SPECIAL) + 2 * (i in (5, 8)) + 4,
            min(i, 10) + min(i / 2, 3.5),
            log(i + 1) + math.exp(-i) + i // 3 + i**0.5,
            3,
            1,
            -1,
            i * (i - 1) / 4,
            -i // 4 + -i % 4,
            2 + len(network),
            21,
        ]
        for i in sorted(network)
    ]
    program = Everything({"5", 8}, None, Tuning(), [1, 1.5])
    for result in everywhere(program, ("python", "block")):
        assert result["answers"] == pytest.approx(np.array(expected))
    assert (program.weights, program.tuning) == ([1, 1.5], Tuning())


def test_a_program_with_its_own_constructor(alone):
    from gasworks import Vertex

    class Own(gw.VertexProgram):
        start: Vertex

        def __init__(self, half):
            self.start, self.whole = "3", 2 * half

        @dataclass
        class State:
            value = 0.0
            leader: Vertex = -1

        def apply(self, v, total):
            v.value, v.leader = self.whole, self.start
            return False

    result = gw.run(Own(1.25), alone, kernel="python")
    assert set(result["value"]) == {2.5}
    assert set(result["leader"]) == {3}


class Noisy(gw.VertexProgram):
    combine = gw.MIN

    class State:
        hops: int = 99

    def init(self, v):
        v.hops = 0 if v.index == 30 else 99
        return v.index == 0

    def send(self, v, edge):
        if self.round > 0 or v.index == 0:
            print("sent", v.index, edge.weight)
            return 0 if v.hops == 99 else v.hops + 1

    def apply(self, v, hops):
        breakpoint()
        v.hops = hops
        return False


def test_print_and_breakpoint_see_each_real_call_and_change_no_type(
    alone, rows, capsys, monkeypatch
):
    stops = []
    monkeypatch.setattr("sys.breakpointhook", lambda: stops.append(1))
    result = gw.run(Noisy(), alone, kernel="python")
    first = rows[rows.source == 0]
    assert sorted(capsys.readouterr().out.splitlines()) == sorted(
        f"sent 0 {w}" for w in first.weight
    )
    assert len(stops) == first.target.nunique()
    assert not result["hops"][first.target].any()


def test_values_that_only_the_interpreter_can_make(everywhere, network):
    lookup = {i: (i / 2, i) for i in network}

    class Looking(gw.VertexProgram):
        class State:
            half: float
            whole: int

        def gather(self, v, edge, other):
            return lookup[other.index]

        def apply(self, v, total):
            v.half, v.whole = total
            return False

    expected = [sum(u for u, _ in network.in_edges(v)) for v in sorted(network)]
    for result in everywhere(Looking()):
        assert result["whole"].tolist() == (2 * result["half"]).tolist() == expected
