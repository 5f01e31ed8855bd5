"""A program, checked and taken apart: all that a worker needs to know of it."""

import copy
import enum
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from types import FunctionType
from typing import Any

import numpy as np

from .. import native
from ..errors import InputError, ProgramError, at_line
from ..partition import reverse
from .combiners import Arithmetic
from .fields import Field, annotation, fields_of, length_of, names_vertices, typed
from .program import MODES, NONE, Aggregator, Direction, VertexProgram, parameters_of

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


def refuse(function: Callable[..., Any], problem: str) -> ProgramError:
    """An error that points at a method's first line."""
    return at_line(function.__code__.co_filename, function.__code__.co_firstlineno, problem)


def working_copy(program: Any, locate: Callable[[list[Any]], np.ndarray], n: int) -> VertexProgram:
    """The program as a run may change it, with typed parameters and indices in place of ids."""
    if isinstance(program, type) and issubclass(program, VertexProgram):
        program = program()
    if not isinstance(program, VertexProgram):
        raise InputError(f"expected a gw.VertexProgram, not {type(program).__name__}")
    program = copy.copy(program)
    program.vertex_count = n
    for name, value in inspect.getmembers_static(program):
        if isinstance(value, Aggregator | np.ndarray):
            setattr(program, name, copy.copy(value))
    for name, owner in parameters_of(type(program)).items():
        if not hasattr(program, name):
            raise InputError(f"{type(program).__name__} needs a value for its parameter {name}")
        declared, value = annotation(owner, name), getattr(program, name)
        if names_vertices(declared):
            several = getattr(declared, "__origin__", None) in (list, tuple)
            if several:
                value = locate(list(value))
            else:
                value = -1 if value is None else int(locate([value])[0])
        setattr(program, name, typed(name, declared, value))
    return program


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
    numbers: dict[str, Any]  # the attributes that are plain numbers, which may give lengths
    combine: Any
    always_awake: bool
    settings: Settings

    @property
    def messages(self) -> bool:
        return "send" in self.steps

    @property
    def numbered(self) -> bool:
        """Whether edges need to know their row in the input."""
        on_edges = [
            self.steps[step] for step in ("gather", "scatter", "send") if step in self.steps
        ]
        return bool(self.edge_state) or "random" in _reachable(on_edges, self.helpers)

    def settings_of(self, program: VertexProgram) -> Settings:
        return _settings(program, list(self.settings.members))

    @classmethod
    def of(cls, program: VertexProgram) -> "Spec":
        name = type(program).__name__
        attributes = {
            key: value
            for key, value in inspect.getmembers_static(program)
            if not key.startswith("__") and key not in ("round", "State", "Edge", "between_rounds")
        }
        steps = {k: v for k, v in attributes.items() if k in SIGNATURES and inspect.isfunction(v)}
        methods = {
            key: value
            for key, value in attributes.items()
            if isinstance(value, FunctionType | property) and key not in vars(program)
        }
        mentioned = _reachable(list(steps.values()), methods)
        aggregators = {k: v for k, v in attributes.items() if isinstance(v, Aggregator)}
        values = [key for key in attributes if key not in methods and key not in aggregators]
        spec = cls(
            name=name,
            steps=steps,
            helpers={
                k: v
                for k, v in methods.items()
                if k in mentioned and v is not vars(VertexProgram).get(k)
            },
            state=fields_of(getattr(program, "State", None), program),
            edge_state=fields_of(getattr(program, "Edge", None), program),
            aggregators={key: _aggregator(value, program) for key, value in aggregators.items()},
            mentioned=mentioned,
            others=[key for key in values if key not in mentioned],
            numbers={k: v for k, v in attributes.items() if isinstance(v, int | float | np.number)},
            combine=program.combine,
            always_awake=bool(program.always_awake),
            settings=_settings(program, [key for key in values if key in mentioned]),
        )
        _check(spec, program)
        return spec


def _reachable(functions: list[Any], methods: dict[str, Any]) -> set[str]:
    names: set[str] = set()
    while new := native.mentioned(*functions) - names:
        names |= new
        functions = [getattr(methods[n], "fget", methods[n]) for n in new if n in methods]
    return names


def _aggregator(aggregator: Aggregator, program: Any) -> tuple[Arithmetic, np.ndarray]:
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
    if isinstance(value, np.ndarray | list):
        try:
            array = np.array(value, order="C")
        except ValueError:  # ragged
            return value
        if native.is_data(array):
            return array if array.ndim else array[()]
    return value


def _settings(program: VertexProgram, names: list[str]) -> Settings:
    gather, scatter = program.gather_edges, program.scatter_edges
    if not isinstance(gather, Direction) or not isinstance(scatter, Direction | None):
        raise ProgramError("gather_edges and scatter_edges take gw.IN, gw.OUT, gw.ALL or gw.NONE")
    # Gathering over in-edges and scattering over out-edges both use the forward arcs.
    return Settings(
        members={name: _as_member(getattr(program, name)) for name in names},
        gather=int(gather if hasattr(program, "gather") else NONE),
        scatter=int(gather) if scatter is None else reverse(int(scatter)),
    )


def _check(spec: Spec, program: VertexProgram) -> None:
    steps = spec.steps
    for step, function in steps.items():
        try:
            inspect.signature(function).bind(*SIGNATURES[step].split())
        except TypeError:
            raise refuse(function, f"this must be `def {step}({SIGNATURES[step]})`") from None
    if "apply" not in steps:
        raise ProgramError(f"{spec.name} needs a method `apply(self, v, total)`")
    if not hasattr(spec.combine, "prepare"):
        raise ProgramError(
            f"{spec.name}.combine must be gw.SUM, gw.MIN, gw.MAX, gw.TALLY, gw.LEAST_SQUARES or"
            " gw.Combiner(function, identity)"
        )
    if spec.messages and ("gather" in steps or "scatter" in steps):
        raise refuse(steps["send"], "`send` takes the place of `gather` and `scatter`, not both")
    if spec.combine.whole and "gather" not in steps:
        raise ProgramError(f"{spec.combine} needs all of a vertex's edges at once: use `gather`")
    if spec.always_awake and "priority" in steps:
        raise refuse(steps["priority"], "with always_awake, nobody can wait for their turn")
    if program.exclusive and "wave" in steps:
        raise refuse(steps["wave"], "an exclusive program's waves are its colours")
    if not program.modes or not set(program.modes) <= set(MODES):
        raise ProgramError(f"{spec.name}.modes must be a tuple of some of {', '.join(MODES)}")
    taken = set(spec.state) & {*VERTEX_FACTS, "id", "stay_awake"}
    for name in taken | set(spec.edge_state) & {"weight", "outgoing"}:
        raise ProgramError(f"{spec.name} cannot have a field named {name}: that name is built in")
