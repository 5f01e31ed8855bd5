"""How values reach machine code: as a `Kind`, fixed when compiling, and a few 64-bit words."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, cast

import numpy as np

from .digests import fingerprint


@dataclass(frozen=True)
class Checked:
    """A user's function: compiled with bounds checks, and its errors name their line."""

    function: Callable[..., Any]

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return self.function(*args, **keywords)


def fast[F: Callable[..., Any]](function: F) -> F:
    """Let the compiler reorder this function's floating-point sums, so that they vectorise."""
    function.fastmath = True  # type: ignore[attr-defined]
    return function


def constant(flag: object) -> str | None:
    """A truth value that a struct compiles in, so that the branch not taken is never typed."""
    return "yes" if flag else None


class Kind:
    """The type of a value. `form` is scalar, array, tuple, struct, view or constant."""

    def __init__(self, form: str, detail: Any, parts: tuple[Kind, ...] = ()) -> None:
        self.form, self.detail, self.parts = form, detail, parts
        self.digest: str = fingerprint(form, detail, [part.digest for part in parts])


_NUMPY = np.ndarray, np.generic
_simple = cache(Kind)
_PLAIN: dict[type, Kind] = {each: _simple("scalar", np.dtype(each)) for each in (bool, int, float)}
_PLAIN[type(None)] = Kind("constant", None)


def is_data(value: Any) -> bool:
    """Whether a value is passed at run time. Anything else is compiled in, as a constant."""
    if isinstance(value, _NUMPY):
        return value.dtype.kind in "biuf" and value.dtype.char not in "eg"
    if isinstance(value, tuple):
        return type(value) is tuple and all(map(is_data, value))
    return type(value) in (bool, int, float) or hasattr(type(value), "_kind")


def kind_of(value: Any) -> Kind:
    """This and `words_of` run for each argument of each call, so the usual cases come first."""
    if kind := _PLAIN.get(type(value)):
        return kind
    if isinstance(value, Struct):
        return value._kind
    if not is_data(value):
        return Kind("constant", value)
    if isinstance(value, np.ndarray):
        return _simple("array", (value.dtype, value.ndim))
    if isinstance(value, np.generic):
        return _simple("scalar", value.dtype)
    if isinstance(value, tuple):
        return _simple("tuple", None, tuple(map(kind_of, value)))
    return cast(Kind, value._kind)


def words_of(value: Any) -> list[int]:
    """The words that `compiler.py` reads back as the value."""
    if isinstance(value, Struct):
        return [value._address]
    if type(value) is int and -(2**63) <= value < 2**63:
        return [value]
    if value is None or not is_data(value):
        return []
    if isinstance(value, np.ndarray):
        if not value.flags.c_contiguous:
            raise TypeError("kernels take contiguous arrays")
        return [value.ctypes.data, *value.shape]
    if isinstance(value, tuple):
        return [word for item in value for word in words_of(item)]
    if isinstance(value, float | np.floating):
        return list(struct.unpack("q", struct.pack("d", value)))
    return [(int(value) + 2**63) % 2**64 - 2**63]


class Struct:
    """Named arrays, numbers, structs and constants, which a kernel takes as one argument.

    Data can be replaced between calls at no cost. Constants (functions, text, None) are compiled
    in, and a branch on a `constant(flag)` is decided when compiling. After a member of a nested
    struct changes its type, assign that struct to its parent again.
    """

    _kind: Kind = Kind("struct", ())
    _address: int

    def __init__(self, **members: Any) -> None:
        vars(self).update(members, _kinds={name: kind_of(v) for name, v in members.items()})
        self._lay_out()

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name)

    def __setattr__(self, name: str, value: Any) -> None:
        old, self._kinds[name] = self._kinds.get(name), kind_of(value)
        vars(self)[name] = value
        if old and old.digest == self._kinds[name].digest:
            self._words[self._places[name]] = words_of(value)
        else:
            self._lay_out()

    def _lay_out(self) -> None:
        words: list[int] = []
        places = {}
        for name in self._kinds:
            start = len(words)
            words += words_of(getattr(self, name))
            places[name] = slice(start, len(words))
        table = np.array(words, np.int64)
        kind = Kind("struct", tuple(self._kinds), tuple(self._kinds.values()))
        vars(self).update(_words=table, _address=table.ctypes.data, _places=places, _kind=kind)
