"""Declarations (`class State`, `class Edge`, parameters) as columns and typed values."""

import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError, ProgramError
from .blame import declaring
from .declared import Vertex, annotation, annotations, names_several, names_vertices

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


def fields_of(program: Any, which: str) -> dict[str, Field]:
    """The fields of a program's `class State` or `class Edge`."""
    fields: dict[str, Field] = {}
    declaration = getattr(program, which, None)
    for owner in reversed(declaration.__mro__[:-1] if declaration else ()):
        assigned = [name for name in vars(owner) if not name.startswith("__")]
        for name in dict.fromkeys((*annotations(owner), *assigned)):
            with declaring(program, which, name):
                default = filled_in(vars(owner).get(name), program)
                declared = annotation(owner, name, default)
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
