"""A program's methods, bound to the columns of a shard.

Each method becomes a function of plain numbers that makes the views `self`, `v`, `edge` and
`other`, each in the role that it has in that method, and calls the user's code.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import native
from ..errors import ProgramError
from ..native import Checked, Column, Member, Method, Role, Struct
from ..partition import BACKWARD, FORWARD, Shard
from . import randomness
from .blame import refuse
from .program import SIGNATURES, VERTEX_FACTS
from .spec import Spec
from .tables import column_of

SLOTS = 128  # most tasks in one call; each has its own row in every aggregator
WRITES_VERTEX = ("init", "apply", "finish")
_RULE = "only `init` and `apply` can write to `v`, and only `scatter` to `edge`"


def _round(program: Any) -> int:
    return int(program._data.clock[0])


def _stay_awake(v: Any) -> None:
    v._data.staying[v._at] = True


def _add(aggregator: Any, value: Any, at: int = 0) -> None:
    space, values = aggregator._data, native.as_vector(value)
    first = at * len(values)
    if len(values) != space.width and len(values) != 1:
        raise ValueError("the vector does not fit the aggregator's shape")
    if first < 0 or first + len(values) > space.size:
        raise IndexError("`at` is outside the aggregator's shape")
    row = space.rows[aggregator._at]
    for i in range(len(values)):
        if space.integers:  # noqa: SIM102 (a constant must stand alone to be pruned)
            if values[i] % 1:
                raise TypeError("this aggregator holds integers, not fractions")
        row[first + i] = space.merge(row[first + i], values[i])


def _add_outer(aggregator: Any, vector: Any) -> None:
    space, width = aggregator._data, len(vector)
    if width != space.width or width * width != space.size:
        raise ValueError("the vector's outer product does not fit the aggregator's shape")
    row = space.rows[aggregator._at]
    for i in range(width):
        line, factor = row[i * width : (i + 1) * width], np.float64(vector[i])
        for j in range(width):
            line[j] = space.merge(line[j], factor * vector[j])


_ADDING: dict[str, Any] = {"add": Method(_add), "add_outer": Method(_add_outer)}


def _aggregator_space(merge: Any, identity: np.ndarray) -> Struct:
    rows = np.full((SLOTS, identity.size + 8), identity.flat[0])  # padded to a cache line
    width = identity.shape[-1] if identity.ndim else 1
    return Struct(
        value=identity[()],
        rows=rows,
        size=identity.size,
        width=width,
        merge=merge,
        integers=native.constant(identity.dtype.kind != "f"),
    )


def _wrong_result(step: str, facts: Any) -> str | None:
    nothing, number = facts.returns is None, isinstance(facts.returns, np.generic)
    if step == "gather":
        return "must return a value for every edge" if nothing or facts.optional else None
    if step == "send":
        return "never returns a message" if nothing else None
    if step == "priority":
        return None if number and not facts.optional else "must always return a number"
    if step == "wave":
        whole = number and facts.returns.dtype.kind != "f"
        return None if whole and not facts.optional else "must always return an integer"
    return None if nothing or number else "must return True, False or nothing"


class Binding:
    """`data` holds the columns and parameters; the methods below make functions that use it."""

    def __init__(self, spec: Spec, shard: Shard, seed: int) -> None:
        self.spec, self.shard = spec, shard
        edges = shard.edges
        self.state = {k: column_of(f.default, shard.size) for k, f in spec.state.items()}
        self.edge_state = {k: column_of(f.default, edges.edges) for k, f in spec.edge_state.items()}
        for name in self.edge_state.keys() & edges.columns.keys():
            self.edge_state[name].T[:] = edges.columns[name]
        self.edge_columns = edges.columns | self.edge_state
        self.aggregators = {
            name: _aggregator_space(combine.merge, identity)
            for name, (combine, identity) in spec.aggregators.items()
        }
        columns = {
            "p": spec.settings.members,
            "a": self.aggregators,
            "v": self.state | {name: self._fact(name) for name in VERTEX_FACTS},
            # A whole combiner gathers and applies in one pass, so neighbours read a second copy.
            "seen": self.state if spec.combine.whole else {},
            "e": self.edge_columns,
        }
        self.data = Struct(
            **{f"{kind}_{k}": v for kind, named in columns.items() for k, v in named.items()},
            rows=np.zeros(0, np.int64) if shard.rows is None else shard.rows,
            staying=np.zeros(shard.size, bool),
            clock=np.zeros(1, np.int64),
            seed=np.uint64(seed % 2**64),
            streams=np.zeros((max(SLOTS, native.threads()), 8), np.uint64),
        )
        self._scope = native.fingerprint(spec.steps, [vars(m) for m in self._helpers().values()])
        self.roles = {step: self._roles(step) for step in spec.steps}

    def _fact(self, name: str) -> np.ndarray:
        shard, weighted = self.shard, name.endswith("weight")
        if name == "index":
            return shard.index
        if name not in self.spec.mentioned:
            return np.zeros(0, float if weighted else int)
        if name == "degree" and not shard.edges.undirected:
            return shard.degrees(FORWARD | BACKWARD)
        return shard.degrees(BACKWARD if name.startswith("out") else FORWARD, weighted)

    def _helpers(self) -> dict[str, Method]:
        return {
            name: Method(Checked(getattr(helper, "fget", helper)), isinstance(helper, property))
            for name, helper in self.spec.helpers.items()
        }

    def _program(self, step: str) -> Role:
        adds = step in ("init", "apply")
        attributes: dict[str, Any] = {
            "round": Method(_round, computed=True),
            "random": Method(randomness.random),
            "hash": Method(randomness.hash),
            **{name: Member(f"p_{name}") for name in self.spec.settings.members},
            **self._helpers(),
        }
        for name in self.aggregators:
            attributes[name] = Role(
                f"self.{name}",
                {"value": Member("value")} | (_ADDING if adds else {}),
                rule="use `add`",
                hints=dict.fromkeys(_ADDING, "only `init` and `apply` can add to an aggregator"),
                within=f"a_{name}",
            )
        rule = "parameters change only in `between_rounds`; to count or sum, use a gw.Aggregator"
        scope = self._scope + step
        return Role("self", attributes, rule=rule, similar=tuple(self.spec.others), scope=scope)

    def _vertex(self, step: str, name: str) -> Role:
        state = "seen" if (step, name) == ("gather", "other") and self.spec.combine.whole else "v"
        attributes: dict[str, Any] = {k: Column(f"{state}_{k}") for k in self.state}
        facts = [fact for fact in VERTEX_FACTS if fact in self.spec.mentioned]
        attributes |= {fact: Column(f"v_{fact}") for fact in facts}
        writes = name == "v" and step in WRITES_VERTEX
        if writes:
            attributes["stay_awake"] = Method(_stay_awake)
        return Role(
            name,
            attributes,
            writable=frozenset(self.state if writes else ()),
            rule="it is built in" if writes else _RULE,
            hints={
                **dict.fromkeys(VERTEX_FACTS, "that is worked out only if a method mentions it"),
                "stay_awake": "only `init` and `apply` can call `v.stay_awake()`",
                "id": f"a program sees `{name}.index`; declare a field as gw.Vertex to get ids out",
            },
            similar=VERTEX_FACTS,
            remedy="; declare other fields in `class State`",
            scope=self._scope + step,
        )

    def _edge(self, step: str) -> Role:
        return Role(
            "edge",
            {name: Column(f"e_{name}") for name in self.edge_columns},
            writable=frozenset(self.edge_state if step == "scatter" else ()),
            carries=("weight", "outgoing"),
            remedy="; read more columns with --column (columns=[...]), or declare a `class Edge`",
            rule="declare a field for it in `class Edge`" if step == "scatter" else _RULE,
            scope=self._scope + step,
        )

    def _roles(self, step: str) -> dict[str, Role]:
        roles = {"self": self._program(step), "v": self._vertex(step, "v")}
        if "edge" in SIGNATURES[step]:
            roles["edge"] = self._edge(step)
        if "other" in SIGNATURES[step]:
            roles["other"] = self._vertex(step, "other")
        return roles

    def views(self, step: str) -> list[Any]:
        """Arguments for a method, on the first row of everything."""
        carried = {"edge": (1.0, True)}
        return [role(self.data, 0, carried.get(k, ())) for k, role in self.roles[step].items()]

    def facts(self, step: str, *more: Any) -> Any:
        """What the compiler finds in a method, or its `ProgramError` if it cannot be compiled."""
        function = self.spec.steps[step]
        try:
            facts = native.inspect(Checked(function), *self.views(step), *more)
        except ProgramError as error:
            return error
        if problem := _wrong_result(step, facts):
            raise refuse(function, f"`{step}` {problem}")
        return facts

    def on_vertex(self, step: str) -> Callable[..., Any]:
        """The method as `function(data, slot, v, total)`; only `apply` is given the total."""
        if step != "apply":
            self.facts(step)
        method, (program, vertex) = Checked(self.spec.steps[step]), self.roles[step].values()
        draws, number = "random" in self.spec.mentioned, list(SIGNATURES).index(step)
        takes_total = step == "apply"

        def call(data: Any, slot: int, v: int, total: Any) -> Any:
            if draws:
                randomness.begin(data, slot, number, v, 0)
            if takes_total:
                return method(program(data, slot, ()), vertex(data, v, ()), native.plain(total))
            return method(program(data, slot, ()), vertex(data, v, ()))

        return call

    def on_arc(self, step: str, weighted: bool, numbered: bool) -> Callable[..., Any]:
        """The method as `function(data, slot, v, other, arcs, a)`, for the arc at `a` in `arcs`."""
        method, roles = Checked(self.spec.steps[step]), self.roles[step]
        program, vertex, edge = roles["self"], roles["v"], roles["edge"]
        neighbour: Any = roles.get("other")
        draws, number = self.spec.numbered and numbered, list(SIGNATURES).index(step)
        draws = draws and "random" in self.spec.mentioned
        outgoing, takes_other = int(step == "gather"), neighbour is not None

        def call(data: Any, slot: int, v: int, other: int, arcs: Any, a: int) -> Any:
            arc = arcs.number[a] if numbered else 0
            if draws:
                randomness.begin(data, slot, number, v, 2 * data.rows[arc >> 1] + (arc & 1))
            carried = (float(arcs.weight[a]) if weighted else 1.0, bool(arc & 1 == outgoing))
            views = program(data, slot, ()), vertex(data, v, ()), edge(data, arc >> 1, carried)
            if takes_other:
                return method(*views, neighbour(data, other, ()))
            return method(*views)

        return call
