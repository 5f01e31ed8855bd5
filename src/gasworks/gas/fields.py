"""Declarations (`class State`, `class Edge`, parameters) as columns and typed values."""

import builtins
import numbers
import sys
import typing
from annotationlib import Format, ForwardRef, get_annotations
from dataclasses import dataclass
from types import UnionType
from typing import Any, NewType

import numpy as np

from ..errors import InputError, ProgramError
from .blame import declaring

Vertex = NewType("Vertex", int)
"""A vertex: an id outside a program and an index inside it, where -1 stands for none."""

_DTYPES = {float: np.float64, int: np.int64, bool: np.bool_, Vertex: np.int64}


@dataclass(frozen=True)
class _Vector:
    length: int | str
    dtype: Any
    fill: Any


def vector(length: int | str, dtype: Any = float, fill: Any = 0) -> Any:
    """The default of a vector field. The length may be the name of a parameter."""
    return _Vector(length, dtype, fill)


def length_of(length: int | str, program: Any) -> int:
    value = getattr(program, length, None) if isinstance(length, str) else length
    if not isinstance(value, numbers.Integral) or value < 1:
        raise ProgramError(f"a length must be 1 or more, or name such a parameter; got {length!r}")
    return int(value)


def filled_in(value: Any, program: Any) -> Any:
    """A value with real arrays in place of `vector(...)`."""
    if isinstance(value, _Vector):
        return np.full(length_of(value.length, program), value.fill, value.dtype)
    if isinstance(value, tuple):
        return tuple(filled_in(item, program) for item in value)
    return value


def annotations(owner: type) -> dict[str, Any]:
    """A class's own annotations. One that names something undefined is given as text."""
    found = get_annotations(owner, format=Format.FORWARDREF)
    return {k: v.__forward_arg__ if isinstance(v, ForwardRef) else v for k, v in found.items()}


def annotation(owner: type, name: str) -> Any:
    """The type that a class declares for a name, even if it is written as text."""
    declared = annotations(owner).get(name)
    if not isinstance(declared, str):
        return declared
    # The names may have been imported in a function, or in a module that is not registered.
    scope = vars(np).copy() | vars(builtins) | vars(typing)
    scope |= dict.fromkeys(("gw", "gasworks"), sys.modules["gasworks"])
    scope |= {"np": np, "numpy": np, "Vertex": Vertex}
    scope |= getattr(sys.modules.get(owner.__module__), "__dict__", {})
    try:
        return eval(declared, scope)
    except AttributeError, ImportError, NameError, SyntaxError, TypeError:
        return Vertex if declared.endswith(".Vertex") else None


def names_vertices(declared: Any) -> bool:
    return declared is Vertex or any(map(names_vertices, typing.get_args(declared)))


def names_several(declared: Any) -> bool:
    """Whether this is a collection of vertices, such as `list[gw.Vertex]`."""
    if typing.get_origin(declared) in (typing.Union, UnionType):
        return any(map(names_several, typing.get_args(declared)))
    return declared is not Vertex and names_vertices(declared)


def typed(name: str, declared: Any, value: Any) -> Any:
    """A parameter's value as its declared type, so that `damping=1` compiles as `1.0` does."""
    if declared in (float, int, bool) and value is not None:
        number = isinstance(value, numbers.Real | np.bool_)
        if not number or (declared is not float and value % 1 != 0):
            raise InputError(f"the parameter {name} must be {declared.__name__}, not {value!r}")
        return declared(value)
    return value


@dataclass(frozen=True)
class Field:
    """A column. `default` gives its type and, for a vector, its length."""

    default: np.ndarray
    is_vertex: bool = False

    def column(self, rows: int) -> np.ndarray:
        column = np.zeros((rows, *self.default.shape), self.default.dtype)
        if self.default.any():
            column[:] = self.default
        return column


def fields_of(program: Any, which: str) -> dict[str, Field]:
    """The fields of a program's `class State` or `class Edge`."""
    fields: dict[str, Field] = {}
    declaration = getattr(program, which, None)
    for owner in reversed(declaration.__mro__[:-1] if declaration else ()):
        assigned = [name for name in vars(owner) if not name.startswith("__")]
        for name in dict.fromkeys((*annotations(owner), *assigned)):
            declared = annotation(owner, name)
            with declaring(program, which, name):
                default = filled_in(vars(owner).get(name), program)
                if declared is None and name in fields:  # only the default is new
                    declared = Vertex if fields[name].is_vertex else fields[name].default.dtype.type
                fields[name] = _field(f"the field `{name}`", declared, default)
    return fields


def _is_ragged(value: Any) -> bool:
    return isinstance(value, list | tuple) and any(map(np.ndim, value))


def _field(name: str, declared: Any, default: Any) -> Field:
    if names_vertices(declared) and not names_several(declared):
        declared = Vertex
    dtype = _DTYPES.get(declared)
    if isinstance(declared, type) and issubclass(declared, np.generic):
        dtype = declared
    if default is None and dtype:
        default = -1 if declared is Vertex else 0
    given = np.asarray(default, object if _is_ragged(default) else None)
    if (
        given.dtype.kind not in "biuf"
        or given.ndim > 1
        or given.size == 0
        or (declared is Vertex and given.ndim > 0)
        or np.dtype(dtype or given.dtype).char not in "?bBhHiIlLqQfd"
    ):
        raise ProgramError(
            f"{name} must be a float, int, bool, NumPy number or gw.Vertex, or a vector such as"
            " `weights: np.ndarray = gw.vector(8)`"
        )
    with np.errstate(invalid="ignore"):
        value = given.astype(dtype or given.dtype)
    if value.dtype.kind != "f" and (value != given).any():
        raise ProgramError(f"{name} holds {value.dtype}, which cannot be {default!r}")
    return Field(value, declared is Vertex)
