"""A digest of all that compiled code can reach, so that stale code never runs."""

import dataclasses
import enum
import hashlib
import opcode
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from types import CodeType, FunctionType, LazyImportType, MappingProxyType, ModuleType
from typing import Any

import numpy as np

_PLAIN = (type(None), type(...), bool, int, float, complex, str, bytes, range, np.generic, np.dtype)
_LOAD_GLOBAL = opcode.opmap["LOAD_GLOBAL"]
_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_LIBRARIES = sys.stdlib_module_names | {"numpy", "numba", "scipy"}


def from_library(value: Any) -> bool:
    """Whether a module, class or function is a library's, which Numba knows by its name."""
    is_module = isinstance(value, ModuleType)
    name = value.__name__ if is_module else getattr(value, "__module__", type(value).__module__)
    top = str(name).partition(".")[0]
    if top not in _LIBRARIES:
        return False
    # A user's `stat.py` or `code.py` can shadow the library of that name.
    file = getattr(sys.modules.get(top), "__file__", None)
    return not file or top not in sys.stdlib_module_names or file.startswith(sys.base_prefix)


def own_function(value: Any) -> FunctionType | None:
    """The Python function to compile for `value`, if it is one (or a user's `njit` of one)."""
    if type(value).__module__.startswith("numba."):
        value = getattr(value, "py_func", None)
    return value if isinstance(value, FunctionType) and not from_library(value) else None


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _names(function: FunctionType) -> list[str]:
    return [name for code in _codes(function.__code__) for name in code.co_names]


@cache
def _global_names(code: CodeType) -> list[str]:
    """Unlike `co_names`, without attributes: `v.rank` has nothing to do with a global `rank`."""
    names, high = [], 0
    for inner in _codes(code):  # `dis` would take ten times as long
        for op, low in zip(inner.co_code[::2], inner.co_code[1::2], strict=True):
            if op == _LOAD_GLOBAL:
                names.append(inner.co_names[(high | low) >> 1])
            high = (high | low) << 8 if op == opcode.EXTENDED_ARG else 0
    return names


def globals_of(function: FunctionType) -> dict[str, Any]:
    """A function's globals, with the lazy imports that it names done, as a call would do them."""
    scope = function.__globals__
    for name in _global_names(function.__code__):
        if type(scope.get(name)) is LazyImportType:
            with suppress(Exception):  # it is reported at the line that uses the name
                scope[name] = scope[name].resolve()
    return scope


def _references(function: FunctionType) -> Iterator[Any]:
    """The globals and closure cells that a function names, and the attributes it names on them."""
    names, scope = _names(function), globals_of(function)
    pending = [scope[name] for name in _global_names(function.__code__) if name in scope]
    pending += [cell.cell_contents for cell in function.__closure__ or ()]
    opened = set()
    for value in pending:
        if not isinstance(value, ModuleType | type) or from_library(value):
            yield value
        elif value not in opened:
            opened.add(value)
            yield getattr(value, "_fields", None)  # a named tuple's
            pending += [getattr(value, name) for name in names if hasattr(value, name)]


def mentioned(*functions: Any) -> set[str]:
    """Every global and attribute name in the functions, and in those that they can call."""
    pending = list(functions)
    for function in pending:
        pending += {own_function(value) for value in _references(function)} - {None, *pending}
    return {name for function in pending for name in _names(function)}


def _is_ours(value: Any) -> bool:
    plain = type(value) is FunctionType and not value.__closure__
    return plain and value.__code__.co_filename.startswith(_PACKAGE)


@cache
def _sealed(function: FunctionType) -> str:
    """One of our own functions cannot change while the process runs, nor reach a user's."""
    return fingerprint(function, opened=True)


def fingerprint(*values: Any, opened: bool = False, lasting: bool = False) -> str:
    """A digest that changes whenever code compiled from the values would.

    A `lasting` one leaves out where the code is, and knows what it cannot see into by its type.
    """
    digest = hashlib.blake2b(digest_size=16)
    met: dict[Any, int] = {}

    def feed(value: Any) -> None:
        digest.update(type(value).__name__.encode() + b"(")
        if isinstance(value, _PLAIN):
            digest.update(repr(value).encode())
        elif isinstance(value, tuple | list):
            digest.update(repr(getattr(value, "_fields", "")).encode())
            for item in value:
                feed(item)
        elif isinstance(value, dict | frozendict | MappingProxyType):
            feed(list(value.items()))
        elif isinstance(value, set | frozenset):
            feed(sorted(map(repr, value)))
        elif isinstance(value, np.ndarray):
            feed((value.dtype, value.shape, value.tobytes()))
        elif isinstance(value, enum.Enum):
            feed((value.name, value.value))
        elif isinstance(value, CodeType):
            place = value.co_filename, value.co_firstlineno, value.co_linetable  # for errors
            names = value.co_names, value.co_varnames
            feed((value.co_code, value.co_consts, *names, lasting or place))
        elif not (opened or lasting) and _is_ours(value):
            feed(_sealed(value))
        elif function := own_function(value):
            first = function not in met
            feed(met.setdefault(function, len(met)))
            if first:
                feed((function.__code__, function.__defaults__, function.__kwdefaults__))
                feed([hasattr(function, "fastmath"), *_references(function)])
        elif dataclasses.is_dataclass(value) and not isinstance(value, type):
            feed([getattr(value, field.name) for field in dataclasses.fields(value)])
        elif hasattr(value, "__name__") and from_library(value):
            feed((getattr(value, "__module__", ""), value.__name__))
        elif isinstance(value, type):
            feed((value.__module__, value.__qualname__))
        elif not lasting:
            digest.update(os.urandom(16))  # what cannot be seen into is never taken as unchanged
        digest.update(b")")

    feed(values)
    return digest.hexdigest()
