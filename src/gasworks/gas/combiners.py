"""How the values of many edges become one.

A combiner's `prepare` returns a struct with `start(struct, v, lane, arcs)`, which gives an empty
total, and `merge(total, value)`, which returns the total with one more value in it.

Most combiners *fold*: their total is shaped like their values, so it can be kept for each vertex
(`totals`, with `load` and `store`), sent between workers, and merged again. A *whole* combiner
(`TALLY`, `LEAST_SQUARES`) works in scratch space, on all of one vertex's edges at once, and its
`finish(total)` goes straight to `apply`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from ..errors import ProgramError
from ..native import Checked, Struct, is_data
from .blame import refuse
from .fields import filled_in
from .tables import access_to, leaves, map_leaves, table_of


class Room(NamedTuple):
    """What a combiner has to prepare for."""

    value: Any  # an example of what it will merge
    replicas: int
    most_arcs: int  # of any one vertex
    lanes: int
    kernel: str
    program: Any  # its attributes are the parameters


def _start(combiner: Any, v: int, lane: int, arcs: int) -> Any:
    combiner.store(combiner.totals, v, combiner.load(combiner.identity, 0))
    return combiner.load(combiner.totals, v)


def _mistake(room: Room, problem: str) -> ProgramError:
    """An error that points at the method whose values are combined."""
    methods = vars(room.program)
    return refuse(methods.get("gather") or methods.get("send") or methods["apply"], problem)


def _misfit(room: Room) -> str:
    problem = (
        "the values to combine must stay alike: vectors of one length, and no fraction where"
        " there were integers at first (write 0.0 for 0, or declare the parameter as float)"
    )
    return str(_mistake(room, problem))


def _folding(identity: Any, merge: Any, room: Room) -> Struct:
    tables = {"identity": table_of(identity, 1), "totals": table_of(identity, room.replicas)}
    access = access_to(identity, _misfit(room))
    return Struct(start=_start, merge=merge, **tables, **access._asdict())


def _widened(leaf: Any, other: Any) -> np.ndarray:
    """The leaf, in a type that can hold the other too. Lone numbers are 64 bits wide."""
    if isinstance(other, tuple) or np.shape(leaf) != np.shape(other):
        raise ValueError
    plain = type(leaf) in (bool, int, float)
    dtype = np.result_type(leaf if plain else np.asarray(leaf), other)
    if np.ndim(leaf) == 0 and dtype.kind != "b" and dtype.itemsize < 8:
        dtype = np.dtype(float if dtype.kind == "f" else int)
    return np.array(leaf, dtype)


@dataclass(frozen=True)
class Combiner:
    """Your own combiner: an associative, commutative function of two values, and its identity.

    >>> import gasworks as gw
    >>> either = gw.Combiner(lambda a, b: a | b, identity=0)
    """

    function: Callable[[Any, Any], Any]
    identity: Any

    whole = False
    idempotent = False

    def __post_init__(self) -> None:
        if not callable(self.function) or self.identity is None:
            raise ProgramError("write gw.Combiner(function, identity); f(identity, x) must be x")

    @property
    def example(self) -> Any:
        return self.identity

    def prepare(self, room: Room) -> Struct:
        identity = map_leaves(_widened, filled_in(self.identity, room.program), room.value)
        try:
            with np.errstate(all="ignore"):
                trial = [map_leaves(lambda leaf: leaf.copy()[()], identity) for _ in range(2)]
                merged = self.function(*trial)
        except Exception:  # if it fails on real values too, that will be reported with its line
            merged = identity
        try:
            identity = map_leaves(_widened, identity, merged)
            if not all(map(is_data, leaves(merged))):
                raise TypeError
        except TypeError, ValueError:
            problem = "a combiner's function must return a value shaped like its identity"
            own = isinstance(self.function, FunctionType)
            raise refuse(self.function, problem) if own else _mistake(room, problem) from None
        return _folding(identity, Checked(_as_function(self.function)), room)


def _as_function(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Also for the likes of `max` and `np.minimum`."""
    return function if isinstance(function, FunctionType) else lambda a, b: function(a, b)


def _add(total: Any, value: Any) -> Any:
    return total + value


def _least(total: Any, value: Any) -> Any:
    return value if value < total else total


def _greatest(total: Any, value: Any) -> Any:
    return value if value > total else total


def _elementwise(merge: Callable[[Any, Any], Any], example: Any, misfit: str) -> Any:
    """`merge` on each number in values shaped like the example. Vectors merge in place."""

    def merge_vectors(total: np.ndarray, value: np.ndarray) -> np.ndarray:
        if len(value) != len(total):
            raise ProgramError(misfit)
        for i in range(len(total)):
            total[i] = merge(total[i], value[i])
        return total

    if not isinstance(example, tuple):
        return merge_vectors if np.ndim(example) else merge
    if not example:
        return lambda total, value: ()
    before, last = (_elementwise(merge, part, misfit) for part in (example[:-1], example[-1]))
    at = len(example) - 1
    return lambda total, value: before(total, value) + (last(total[at], value[at]),)  # noqa: RUF005


@dataclass(frozen=True)
class Arithmetic:
    """SUM, MIN or MAX, of numbers, vectors or tuples."""

    name: str
    merge: Callable[[Any, Any], Any]
    ufunc: np.ufunc
    example: Any = None
    lasts: bool = False

    whole = False

    @property
    def idempotent(self) -> bool:
        return self.name != "SUM"

    def like(self, example: Any) -> Arithmetic:
        """The same, for values shaped like the example: `gw.SUM.like(gw.vector("rank"))`."""
        return replace(self, example=example)

    def so_far(self) -> Arithmetic:
        """The best of all the messages that a vertex ever had. Only a better one wakes it."""
        return replace(self, lasts=True)

    def identity(self, leaf: Any) -> np.ndarray:
        """The total of no values like this one. Sums and lone numbers are 64 bits wide."""
        dtype = np.asarray(leaf).dtype
        if self.name == "SUM" or (np.ndim(leaf) == 0 and dtype.kind != "b"):
            dtype = dtype if dtype == np.uint64 else np.dtype(float if dtype.kind == "f" else int)
        least: Any
        most: Any
        if dtype.kind in "iu":
            least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
        else:
            least, most = (-np.inf, np.inf) if dtype.kind == "f" else (False, True)
        return np.full(np.shape(leaf), {"SUM": 0, "MIN": most, "MAX": least}[self.name], dtype)

    def prepare(self, room: Room) -> Struct:
        identity = map_leaves(self.identity, room.value)
        if self.lasts and any(leaf.ndim for leaf in leaves(identity)):
            raise _mistake(room, "`so_far` takes numbers and tuples of numbers, not vectors")
        if self.name == "SUM" or not isinstance(identity, tuple):
            return _folding(identity, _elementwise(self.merge, identity, _misfit(room)), room)
        if any(leaf.ndim for leaf in leaves(identity)):
            raise _mistake(room, f"{self.name} cannot compare tuples that hold vectors")
        return _folding(identity, self.merge, room)

    def __repr__(self) -> str:
        return f"gw.{self.name}"


SUM = Arithmetic("SUM", _add, np.add)
MIN = Arithmetic("MIN", _least, np.minimum)
MAX = Arithmetic("MAX", _greatest, np.maximum)
