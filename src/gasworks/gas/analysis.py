"""What a program's methods read and return, which decides how the engine runs them."""

import contextlib
import io
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from .. import native
from ..errors import ProgramError
from .binding import Binding
from .blame import refuse
from .fields import filled_in
from .methods import reachable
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


def _is_switch(value: Any) -> bool:
    return value is None or isinstance(value, str)


def facts_of(binding: Binding, step: str, interpreted: bool, *more: Any) -> Any:
    """What the compiler finds in a method; None if only the interpreter can run it."""
    facts = binding.facts(step, *more)
    if isinstance(facts, ProgramError) and not interpreted:
        raise facts
    return None if isinstance(facts, ProgramError) else facts


def edge_step(binding: Binding, step: str, interpreted: bool) -> EdgeStep:
    spec, roles = binding.spec, binding.roles[step]
    facts = facts_of(binding, step, interpreted)
    everything = {name: {*role.attributes, *role.carries} for name, role in roles.items()}
    # The compiler leaves out a branch on text or None, which a hook may then choose.
    switches = {k for k, v in spec.settings.members.items() if spec.hooked and _is_switch(v)}
    if interpreted:  # where a `print` or a debugger may look at anything
        reads = everything
    elif switches & reachable([spec.steps[step]], spec.helpers):
        reads = {name: names & spec.mentioned for name, names in everything.items()}
    else:
        reads = dict(zip(roles, facts.reads, strict=True))
    reads = {"other": set()} | reads
    weighted = "weight" in reads["edge"] and binding.shard.edges.weight is not None
    numbered = bool(
        reads["edge"] - {"weight"} or roles["edge"].writable or "random" in reads["self"]
    )
    call = binding.on_arc(step, weighted, numbered)
    return EdgeStep(call, reads, weighted, numbered, facts.returns if facts else None)


@contextlib.contextmanager
def _unseen() -> Iterator[None]:
    """A trial call is not one that someone with `print` or `breakpoint` is looking for."""
    hook, sys.breakpointhook = sys.breakpointhook, lambda *args, **keywords: None
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        sys.breakpointhook = hook


def _probe(binding: Binding, step: EdgeStep) -> Any:
    """What the method returns in the interpreter, on the first edge where it returns anything."""
    edges = binding.shard.edges
    for row in range(min(edges.edges, PROBES)):
        weight = 1.0 if edges.weight is None else edges.weight[row]
        ends = int(edges.source[row]), int(edges.target[row])
        for backward in (0, 1):
            arcs = SimpleNamespace(weight=[weight], number=[2 * row + backward])
            # A mistake here will be met again, and reported, if the run ever makes this call.
            with contextlib.suppress(Exception), np.errstate(all="ignore"), _unseen():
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
        example = map_leaves(leaf, typed, shaped)
    except TypeError, ValueError:
        raise refuse(function, f"`{name}` must return values shaped like the identity") from None
    if step.returns is None:
        step.call = _held_to(example, step.call, function, name)
    return example


def _held_to(example: Any, call: Any, function: Any, name: str) -> Any:
    """Check each value of a method that only the interpreter can run: its shape was a guess."""

    def shape(value: Any) -> Any:
        return map_leaves(lambda leaf: native.is_data(leaf) and np.ndim(leaf) + 1, value)

    def held(*args: Any) -> Any:
        value = call(*args)
        if shape(value) != shape(example) and (value is not None or name == "gather"):
            advice = "say what it returns, as in `combine = gw.MIN.like((0.0, 0))`"
            raise refuse(function, f"`{name}` returned {value!r}, unlike {example}; {advice}")
        return value

    return held
