"""What a program's methods read and return, which decides how the engine runs them."""

import contextlib
import io
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from .. import native
from ..errors import ProgramError
from ..native import Checked
from .binding import Binding
from .fields import filled_in
from .spec import refuse
from .tables import leaves, map_leaves

PROBES = 32  # edges on which to try a method, to learn the length of its vectors


@dataclass
class EdgeStep:
    """`gather`, `scatter` or `send`, bound to a shard."""

    call: Any
    reads: dict[str, set[str]]  # for `self`, `v`, `edge` and `other`
    weighted: bool
    numbered: bool
    returns: Any


def facts_of(binding: Binding, step: str, interpreted: bool, *more: Any) -> Any:
    """What the compiler finds in a method; None if only the interpreter can run it."""
    try:
        return native.inspect(Checked(binding.spec.steps[step]), *binding.views(step), *more)
    except ProgramError:
        if not interpreted:
            raise
        return None


def edge_step(binding: Binding, step: str, interpreted: bool) -> EdgeStep:
    roles, function = binding.roles[step], binding.spec.steps[step]
    facts = facts_of(binding, step, interpreted)
    everything = [{*role.attributes, *role.carries} for role in roles.values()]
    reads = {"other": set[str]()} | dict(
        zip(roles, facts.reads if facts else everything, strict=True)
    )
    if facts and step == "gather" and (facts.optional or facts.returns is None):
        raise refuse(function, "`gather` must return a value for every edge")
    if facts and step == "send" and facts.returns is None:
        raise refuse(function, "`send` never returns a message")
    weighted = "weight" in reads["edge"] and binding.shard.edges.weight is not None
    numbered = bool(
        reads["edge"] - {"weight"} or roles["edge"].writable or "random" in reads["self"]
    )
    call = binding.on_arc(step, weighted, numbered)
    return EdgeStep(call, reads, weighted, numbered, facts.returns if facts else None)


def _probe(binding: Binding, step: EdgeStep) -> Any:
    """What the method returns in the interpreter, on the first edge where it returns anything."""
    edges = binding.shard.edges
    for row in range(min(edges.edges, PROBES)):
        weight = 1.0 if edges.weight is None else edges.weight[row]
        ends = int(edges.source[row]), int(edges.target[row])
        for backward in (0, 1):
            arcs = SimpleNamespace(weight=[weight], number=[2 * row + backward])
            quiet = contextlib.redirect_stdout(io.StringIO())
            # A mistake here will be met again, and reported, if the run ever makes this call.
            with contextlib.suppress(Exception), np.errstate(all="ignore"), quiet:
                value = step.call(binding.data, 0, ends[1 - backward], ends[backward], arcs, 0)
                if value is not None:
                    return map_leaves(np.array, value)
    return None


def example_value(binding: Binding, name: str, step: EdgeStep, program: Any) -> Any:
    """A value with the types and lengths of those that `gather` or `send` returns."""
    function, typed = binding.spec.steps[name], step.returns
    shaped = filled_in(binding.spec.combine.example, program)
    if shaped is None and (typed is None or any(np.ndim(leaf) for leaf in leaves(typed))):
        found = binding.shard.group.gather_all(_probe(binding, step))
        shaped = next((value for value in found if value is not None), None)
    if typed is None:  # it could not be compiled; one edge's 0 may be the next one's 0.5
        typed = 0.0 if shaped is None else map_leaves(np.asarray, shaped)
    if not all(native.is_data(leaf) for leaf in leaves(typed)):
        raise refuse(function, f"`{name}` must return a number, a vector or a tuple of those")
    if shaped is None:
        lengths = {field.default.shape for field in binding.spec.state.values()} - {()}
        if len(lengths) != 1 and any(np.ndim(leaf) for leaf in leaves(typed)):
            advice = "say it, as in `combine = gw.SUM.like(gw.vector(8))`"
            raise refuse(function, f"cannot tell the length of the vector returned here; {advice}")
        shaped = map_leaves(lambda leaf: np.zeros(min(lengths)) if np.ndim(leaf) else 0, typed)

    def leaf(kind: Any, shape: Any) -> Any:
        if isinstance(shape, tuple) or np.ndim(kind) != np.ndim(shape):
            raise ValueError
        return np.zeros(np.shape(shape), np.asarray(kind).dtype)[()]

    try:
        return map_leaves(leaf, typed, shaped)
    except (TypeError, ValueError):
        raise refuse(function, f"`{name}` must return values shaped like the identity") from None
