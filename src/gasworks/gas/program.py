"""What a user writes: the base class, and the contract between a program and the engine."""

import difflib
import enum
from dataclasses import dataclass
from typing import Any

from ..errors import InputError
from .combiners import SUM
from .declared import annotations

MODES = ("sync", "waves", "ssp", "async")
SIGNATURES = {
    "init": "self, v",
    "gather": "self, v, edge, other",
    "apply": "self, v, total",
    "scatter": "self, v, edge, other",
    "send": "self, v, edge",
    "priority": "self, v",
    "wave": "self, v",
    "finish": "self, v",
}
VERTEX_FACTS = ("index", "degree", "in_degree", "out_degree", "in_weight", "out_weight")


class Direction(enum.IntEnum):
    """Which of a vertex's edges."""

    NONE = 0
    IN = 1
    OUT = 2
    ALL = 3


NONE, IN, OUT, ALL = Direction


@dataclass
class Aggregator:
    """A total over the vertices, declared as a class attribute.

    `init` and `apply` call `self.name.add(x)`. `self.name.value` is the total of the round before,
    in every method, and of the round just ended in `between_rounds`. With a `shape`, whose lengths
    may name parameters, it is an array: `add(x, at=i)` adds to its element or its row `i`, and
    `add_outer(x)` adds the outer product of a vector with itself to a square one.
    """

    combine: Any = SUM
    shape: int | str | tuple[int | str, ...] = ()
    dtype: Any = float
    value: Any = None

    def add(self, value: Any, at: int = 0) -> None:
        raise TypeError("only `init` and `apply` can add to an aggregator")

    def add_outer(self, vector: Any) -> None:
        self.add(vector)


@dataclass
class Run:
    """What `between_rounds` sees of the run."""

    changed: int  # vertices whose `apply` returned True in the round just ended
    awake: int  # vertices that would run next; the run ends if it stays 0
    waking: bool = False
    stopping: bool = False

    def wake_all(self) -> None:
        """Run every vertex in the next round."""
        self.waking = True

    def stop(self) -> None:
        """End the run, as converged."""
        self.stopping = True


class VertexProgram:
    """The base of every vertex program.

    In a round, each vertex that is awake gathers over `gather_edges`, applies the combined value
    and, if `apply` returned True, scatters over `scatter_edges`. Annotated class attributes are
    parameters; a nested `class State` holds each vertex's fields and `class Edge` each edge's.

    | method | runs | may write |
    |---|---|---|
    | `init(self, v)` | once; True means "I changed" | `v` |
    | `gather(self, v, edge, other)` | on each edge of an awake vertex | |
    | `apply(self, v, total)` | on each awake vertex; True means "I changed" | `v` |
    | `scatter(self, v, edge, other)` | on a changed vertex's edges; True wakes `other` | `edge` |
    | `send(self, v, edge)` | in place of gather and scatter; returns a message or None | |
    | `priority(self, v)` | on a changed vertex; lower buckets scatter first | |
    | `wave(self, v)` | once, after `init`; names the vertex's wave | |
    | `finish(self, v)` | once, after the last round | `v` |
    | `between_rounds(self, run)` | uncompiled, in the caller's process | `self` |

    >>> import gasworks as gw
    >>> class Largest(gw.VertexProgram):
    ...     combine = gw.MAX
    ...     class State:
    ...         best: int = 0
    ...     def init(self, v):
    ...         v.best = v.index
    ...     def gather(self, v, edge, other):
    ...         return other.best
    ...     def apply(self, v, best):
    ...         changed = best > v.best
    ...         v.best = max(best, v.best)
    ...         return changed
    >>> gw.run(Largest(), [(2, 1), (1, 0), (0, 3)]).to_dict()
    {0: 2, 1: 2, 2: 2, 3: 3}
    """

    gather_edges: Direction = IN
    scatter_edges: Direction | None = None  # None: the reverse of gather_edges
    combine: Any = SUM
    always_awake: bool = False
    exclusive: bool = False
    modes: tuple[str, ...] = MODES  # those that give right answers; the first is the default

    round: int = 0  # 0 in `init`, then from 1
    vertex_count: int = 0

    def __init__(self, **parameters: Any) -> None:
        known = list(parameters_of(type(self)))
        for name, value in parameters.items():
            if name not in known and (name[0] == "_" or not hasattr(self, name)):
                close = difflib.get_close_matches(name, known, 1)
                advice = (
                    f"did you mean {close[0]}?"
                    if close
                    else f"it has: {', '.join(known) or 'none'}"
                )
                raise InputError(f"{type(self).__name__} has no parameter {name!r}; {advice}")
            setattr(self, name, value)

    def random(self) -> float:
        """A number from 0 up to 1 that depends only on the seed, round, vertex, edge and call."""
        raise TypeError("`self.random()` belongs to a vertex; in a hook, use NumPy's generators")

    def hash(self, value: int, salt: int = 0) -> int:
        """63 random bits that depend only on the seed and the two integers."""
        raise TypeError("`self.hash()` works in the methods that run on vertices")

    def __repr__(self) -> str:
        shown = (f"{name}={getattr(self, name, ...)!r}" for name in parameters_of(type(self)))
        return f"{type(self).__name__}({', '.join(shown)})"


def parameters_of(program: type) -> dict[str, type]:
    """Each parameter's name, with the class that declares it."""
    return {
        name: owner
        for owner in reversed(program.__mro__)
        for name in annotations(owner)
        if name not in vars(VertexProgram) and name[0] != "_"
    }
