"""What can be seen to be wrong with a program before any of it runs."""

import difflib
import inspect
from annotationlib import Format
from typing import Any

from .blame import refuse, refuse_declaration
from .methods import reachable
from .program import MODES, SIGNATURES, VERTEX_FACTS, Direction, VertexProgram

_METHODS = SIGNATURES | {"between_rounds": "self, run"}


def _takes(function: Any, signature: str) -> bool:
    try:
        inspect.signature(function, annotation_format=Format.FORWARDREF).bind(*signature.split())
    except TypeError:
        return False
    return True


def _meant(name: str, value: Any, program: VertexProgram) -> str | None:
    """The name that the engine would look for, if this attribute is a misspelling of one."""
    if isinstance(value, Direction):
        return "scatter_edges" if name.startswith(("sc", "send")) else "gather_edges"
    if isinstance(value, type):
        close = difflib.get_close_matches(name.title(), ("State", "Edge"), 1, 0.8)
        return close[0] if close and not hasattr(program, close[0]) else None
    if hasattr(value, "prepare") and hasattr(value, "whole"):
        return "combine"
    if inspect.isfunction(value):
        beside: Any = next((vars(base) for base in type(program).__mro__ if name in vars(base)), {})
        if name.startswith("initial") and _takes(value, _METHODS["init"]):
            name = "init"
        known = [k for k, v in _METHODS.items() if k not in beside and _takes(value, v)]
    else:
        known = ["always_awake", "exclusive"] if value is True else []
    return next(iter(difflib.get_close_matches(name.lower(), known, 1, 0.8)), None)


def check_names(program: VertexProgram, attributes: dict[str, Any]) -> None:
    """The engine finds things by name, so a wrong name or form would be ignored in silence."""
    kind = type(program)
    for name in _METHODS.keys() & attributes.keys():
        method = attributes[name]
        if inspect.isfunction(method):
            if not _takes(method, _METHODS[name]):
                raise refuse(method, f"this must be `def {name}({_METHODS[name]})`")
        elif callable(method) or isinstance(method, classmethod | property):
            raise refuse_declaration(kind, f"`{name}` must be a plain method", name)
    own = {k: v for k, v in attributes.items() if k not in {*_METHODS, *vars(VertexProgram)}}
    declared = {name for base in kind.__mro__[:-2] for name in vars(base)}
    for name, value in own.items():
        meant = name[0] != "_" and _meant(name, value, program)
        if not meant or (meant in declared and meant not in _METHODS):
            continue
        if name not in reachable([*attributes.values(), kind.__init__], {}):
            raise refuse_declaration(kind, f"nothing uses `{name}`; did you mean `{meant}`?", name)
    for name in ("State", "Edge"):
        if not isinstance(attributes.get(name, object), type | None):
            raise refuse_declaration(kind, f"`{name}` must be a class of fields", name)


def check_together(spec: Any, program: VertexProgram) -> None:
    """Parts that are missing, or that do not go together."""
    steps, kind = spec.steps, type(program)
    if "apply" not in steps:
        raise refuse_declaration(kind, f"{spec.name} needs a method `apply(self, v, total)`")
    if not hasattr(spec.combine, "prepare"):
        problem = (
            "`combine` must be gw.SUM, gw.MIN, gw.MAX, gw.TALLY, gw.LEAST_SQUARES or"
            " gw.Combiner(function, identity)"
        )
        raise refuse_declaration(kind, problem, "combine")
    if spec.messages and ("gather" in steps or "scatter" in steps):
        raise refuse(steps["send"], "`send` takes the place of `gather` and `scatter`, not both")
    if spec.combine.whole and "gather" not in steps:
        problem = f"{spec.combine} needs all of a vertex's edges at once: use `gather`"
        raise refuse_declaration(kind, problem, "combine")
    if getattr(spec.combine, "lasts", False) and not (spec.messages and spec.combine.idempotent):
        raise refuse_declaration(kind, "`so_far` needs gw.MIN or gw.MAX, and `send`", "combine")
    if spec.always_awake and "priority" in steps:
        raise refuse(steps["priority"], "with always_awake, nobody can wait for their turn")
    if program.exclusive and "wave" in steps:
        raise refuse(steps["wave"], "an exclusive program's waves are its colours")
    if not program.modes or not set(program.modes) <= set(MODES):
        problem = f"`modes` must be a tuple of some of {', '.join(MODES)}"
        raise refuse_declaration(kind, problem, "modes")
    for declaration, taken in (
        ("State", spec.state.keys() & {*VERTEX_FACTS, "id", "stay_awake", "_data", "_at"}),
        ("Edge", spec.edge_state.keys() & {"weight", "outgoing", "_data", "_at"}),
    ):
        for name in taken:
            problem = f"a field cannot be named `{name}`: that name is built in"
            raise refuse_declaration(kind, problem, declaration, name)
