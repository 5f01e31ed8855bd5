"""A program, checked and taken apart: all that a worker needs to know of it."""

import copy
import dataclasses
import enum
import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from types import FunctionType
from typing import Any

import numpy as np

from .. import native
from ..errors import InputError, ProgramError
from ..partition import reverse
from .blame import declaring, refuse_declaration
from .blame import refuse as refuse
from .combiners import Arithmetic
from .declared import annotation, names_several, names_vertices
from .fields import Field, fields_of, length_of, typed
from .methods import detached, reachable
from .mistakes import check_names, check_together
from .program import NONE, SIGNATURES, Aggregator, Direction, VertexProgram, parameters_of


def working_copy(program: Any, locate: Callable[[list[Any]], np.ndarray], n: int) -> VertexProgram:
    """The program as a run may change it, with typed parameters and indices in place of ids."""
    if isinstance(program, type) and issubclass(program, VertexProgram):
        program = program()
    if not isinstance(program, VertexProgram):
        raise InputError(f"expected a gw.VertexProgram, not {type(program).__name__}")
    program, kind = copy.copy(program), type(program)
    if dataclasses.is_dataclass(kind) and vars(kind).get("__setattr__"):  # frozen
        thawed = {"__setattr__": object.__setattr__, "__module__": kind.__module__}
        object.__setattr__(program, "__class__", type(kind.__name__, (kind,), thawed))
    program.vertex_count, hooked = n, hasattr(program, "between_rounds")
    for name, value in inspect.getmembers_static(program):
        # Or a hook that changes these would change them for every later run.
        changeable = isinstance(value, Aggregator | np.ndarray | list | dict | set)
        if not name.startswith("__") and (changeable or _is_record(value)):
            setattr(program, name, copied(value) if hooked else copy.copy(value))
    for name, owner in parameters_of(kind).items():
        if not hasattr(program, name):
            raise InputError(
                f"{kind.__name__} needs a value for its parameter {name}:"
                f" {kind.__name__}({name}=...), or --set {name}=..."
            )
        with declaring(program, name):
            declared = annotation(owner, name, value := getattr(program, name))
        if names_several(declared):
            one = isinstance(value, str) or not hasattr(value, "__iter__")
            value = locate([] if value is None else [value] if one else list(value))
        elif names_vertices(declared):
            value = -1 if value is None else int(locate([value])[0])
        setattr(program, name, typed(name, declared, value))
    return program


def copied(value: Any) -> Any:
    """A deep copy; or a shallow one of what holds something like an open file."""
    for method in copy.deepcopy, copy.copy:
        with suppress(Exception):
            return method(value)
    return value


def _is_record(value: Any) -> bool:
    """Whether this is an instance of one of the user's dataclasses."""
    ours = isinstance(value, type) or type(value).__module__.startswith("gasworks.")
    return dataclasses.is_dataclass(value) and not ours


@dataclass
class Settings:
    """What `between_rounds` may change."""

    members: dict[str, Any]
    gather: int  # kinds of arc
    scatter: int


@dataclass
class Spec:
    name: str
    steps: dict[str, Any]  # the methods that the engine calls
    helpers: dict[str, Any]  # other methods and properties that those can reach
    state: dict[str, Field]
    edge_state: dict[str, Field]
    aggregators: dict[str, tuple[Arithmetic, np.ndarray]]  # each with its identity
    mentioned: set[str]  # every name in the steps, and in all that they can call
    others: list[str]  # attributes that no step mentions
    numbers: dict[str, Any]  # for combiners: plain numbers, which may give lengths, and the steps
    combine: Any
    always_awake: bool
    hooked: bool  # whether the settings can change
    settings: Settings

    @property
    def messages(self) -> bool:
        return "send" in self.steps

    @property
    def consumes(self) -> bool:
        """Whether a total of messages starts again from nothing once it has been used."""
        return self.messages and not getattr(self.combine, "lasts", False)

    @property
    def numbered(self) -> bool:
        """Whether edges need to know their row in the input."""
        on_edges = [
            self.steps[step] for step in ("gather", "scatter", "send") if step in self.steps
        ]
        members = {k: getattr(v, "function", None) for k, v in self.settings.members.items()}
        callable_ = members | self.helpers
        return bool(self.edge_state) or "random" in reachable(on_edges, callable_)

    def settings_of(self, program: VertexProgram) -> Settings:
        settings = _settings(program, list(self.settings.members))
        for name, value in settings.members.items():
            if type(value) is int and type(self.settings.members[name]) is float:
                settings.members[name] = float(value)  # or it would be compiled again
        return settings

    @classmethod
    def of(cls, program: VertexProgram) -> Spec:
        kind = type(program)
        attributes = {k: v for k, v in inspect.getmembers_static(program) if k[:2] != "__"}
        check_names(program, attributes)
        for key in ("round", "State", "Edge", "between_rounds"):
            attributes.pop(key, None)
        methods = {
            key: detached(value, kind)
            for key, value in attributes.items()
            if isinstance(value, FunctionType | property | classmethod) and key not in vars(program)
        }
        attributes |= methods
        steps = {k: v for k, v in attributes.items() if k in SIGNATURES and inspect.isfunction(v)}
        mentioned = reachable(list(steps.values()), attributes)
        aggregators = {k: v for k, v in attributes.items() if isinstance(v, Aggregator)}
        values = [key for key in attributes if key not in methods and key not in aggregators]
        spec = cls(
            name=kind.__name__,
            steps=steps,
            helpers={
                k: v
                for k, v in methods.items()
                if k in mentioned and v is not vars(VertexProgram).get(k)
            },
            state=fields_of(program, "State"),
            edge_state=fields_of(program, "Edge"),
            aggregators={key: _aggregator(program, key) for key in aggregators},
            mentioned=mentioned,
            others=[key for key in values if key not in mentioned],
            numbers={k: v for k, v in attributes.items() if isinstance(v, int | float | np.number)}
            | steps,
            combine=program.combine,
            always_awake=bool(program.always_awake),
            hooked=hasattr(program, "between_rounds"),
            settings=_settings(program, [key for key in values if key in mentioned]),
        )
        check_together(spec, program)
        return spec


def _aggregator(program: Any, name: str) -> tuple[Arithmetic, np.ndarray]:
    aggregator = getattr(program, name)
    with declaring(program, name):
        if not isinstance(aggregator.combine, Arithmetic):
            raise ProgramError("an aggregator combines with gw.SUM, gw.MIN or gw.MAX")
        lengths = aggregator.shape if isinstance(aggregator.shape, tuple) else (aggregator.shape,)
        example = np.zeros([length_of(length, program) for length in lengths], aggregator.dtype)
    return aggregator.combine, aggregator.combine.identity(example)


def _as_member(value: Any) -> Any:
    """Lists of numbers become arrays, and arrays are copied, so that a later change shows."""
    if isinstance(value, enum.IntEnum):
        return int(value)
    if isinstance(value, FunctionType):
        return native.Checked(value)
    if _is_record(value):
        return copy.deepcopy(value)
    listed = isinstance(value, list | set | frozenset | range)
    if listed or (hasattr(value, "__array__") and not isinstance(value, type)):
        try:
            items = sorted(value) if isinstance(value, set | frozenset) else value
            array = np.array(items, order="C")
        except TypeError, ValueError:  # unlike, or ragged
            return value
        if native.is_data(array):
            return array if array.ndim else array[()]
    return value


def _settings(program: VertexProgram, names: list[str]) -> Settings:
    gather, scatter = program.gather_edges, program.scatter_edges
    for name, value in ("gather_edges", gather), ("scatter_edges", scatter or NONE):
        if not isinstance(value, Direction):
            problem = f"`{name}` must be gw.IN, gw.OUT, gw.ALL or gw.NONE"
            raise refuse_declaration(type(program), problem, name)
    # Gathering over in-edges and scattering over out-edges both use the forward arcs.
    return Settings(
        members={name: _as_member(getattr(program, name)) for name in names},
        gather=int(gather if hasattr(program, "gather") else NONE),
        scatter=int(gather) if scatter is None else reverse(int(scatter)),
    )
