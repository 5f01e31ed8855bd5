"""A program's attributes as plain data, so that what its hook has done can be saved or undone."""

import collections
import dataclasses
import enum
import hashlib
import inspect
import io
import pickle
import random
from contextlib import suppress
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from .. import native
from ..gas import Aggregator, VertexProgram
from ..gas.program import Direction
from ..gas.spec import copied

_COLLECTIONS = (list, tuple, set, frozenset)
_MAPPINGS = (dict, frozendict, collections.OrderedDict, collections.Counter)
_FACTORIES = (int, float, list, set, dict)  # of a defaultdict


class Unsaveable(Exception):
    """A value that only a pickle could hold."""


def members(program: VertexProgram) -> tuple[dict[str, Any], dict[str, Any]]:
    """Its values, and its methods."""
    found = {k: v for k, v in inspect.getmembers_static(program) if k[:2] != "__"}
    code = FunctionType | property | classmethod | staticmethod
    methods = {k: v for k, v in found.items() if isinstance(v, code) and k not in vars(program)}
    values = {k: v for k, v in found.items() if not isinstance(v, Aggregator | type)}
    return {k: v for k, v in values.items() if k not in methods}, methods


def _is_record(kind: type) -> bool:
    return dataclasses.is_dataclass(kind) or kind is SimpleNamespace


def _is_named_tuple(kind: type) -> bool:
    return issubclass(kind, tuple) and hasattr(kind, "_fields")


class Attributes:
    """Made before the hook first runs. A frozen value is JSON's kinds of data, and arrays."""

    def __init__(self, program: VertexProgram) -> None:
        self.program, self.first = program, members(program)[0]
        self.own = set(vars(program))
        # Saved data can name only the classes that the program has at hand.
        hook: Any = getattr(program, "between_rounds", None)
        scope = native.globals_of(hook) if hasattr(hook, "__globals__") else {}
        near = [*scope.values(), *vars(type(program)).values(), Direction, SimpleNamespace]
        self.kinds = {kind.__qualname__: kind for kind in near if isinstance(kind, type)}
        self.kinds |= {kind.__qualname__: kind for kind in (*_COLLECTIONS, *_MAPPINGS)}
        self.frozen: dict[str, Any] = {}
        for name, value in self.first.items():
            with suppress(Unsaveable, RecursionError):
                self.frozen[name] = self._freeze(value, learn=True)
        self.opaque = {k: _look(v) for k, v in self.first.items() if k not in self.frozen}
        self.spares = {k: copied(self.first[k]) for k, v in self.opaque.items() if type(v) is bytes}

    def changes(self) -> dict[str, Any]:
        """The frozen values of those that are not as they were at first."""
        changed = {}
        for name, value in members(self.program)[0].items():
            if name in self.opaque and _look(value) == self.opaque[name]:  # a logger, say
                continue
            try:
                frozen = self._freeze(value)
            except Unsaveable, RecursionError:
                raise Unsaveable(f"self.{name}, a {type(value).__name__}") from None
            if native.fingerprint(frozen) != native.fingerprint(self.frozen.get(name, ...)):
                changed[name] = frozen
        return changed

    def reset(self, changes: dict[str, Any]) -> None:
        """Make them as they were at first, but for these changes."""
        program = self.program
        for name in vars(program).keys() - self.own:
            delattr(program, name)
        for name, look in self.opaque.items():
            if name in self.spares and _look(self.first[name]) != look:  # changed in place
                self.first[name] = copied(self.spares[name])
                self.opaque[name] = _look(self.first[name])
            if inspect.getattr_static(program, name, None) is not self.first[name]:
                setattr(program, name, self.first[name])
        for name, frozen in (self.frozen | changes).items():
            setattr(program, name, self._thaw(frozen))

    def _freeze(self, value: Any, learn: bool = False) -> Any:
        kind, name = type(value), type(value).__qualname__

        def each(items: Any) -> list[Any]:
            return [self._freeze(item, learn) for item in items]

        if value is None or kind in (bool, int, float, str):
            return value
        if (kind is np.ndarray or isinstance(value, np.generic)) and value.dtype.kind in "biufcSU":
            return ["ndarray" if kind is np.ndarray else "scalar", np.array(value)]
        if kind is np.random.Generator:
            return ["Generator", self._freeze(value.bit_generator.state)]
        if kind is random.Random:
            return ["Random", self._freeze(value.getstate())]
        if kind is collections.deque:
            return ["deque", each([list(value), value.maxlen])]
        if kind is collections.defaultdict and value.default_factory in _FACTORIES:
            return ["defaultdict", each([value.default_factory(), dict(value)])]
        if learn:
            self.kinds[name] = kind
        if self.kinds.get(name) is kind:
            if isinstance(value, enum.Enum):
                return [name, self._freeze(value.value, learn)]
            if kind in (set, frozenset):  # whose own order differs from process to process
                return [name, sorted(each(value), key=repr)]
            if kind in _COLLECTIONS or _is_named_tuple(kind):
                return [name, each(value)]
            if kind in _MAPPINGS:
                return [name, each(value.items())]
            if _is_record(kind) and hasattr(value, "__dict__"):
                return [name, each(vars(value).items())]
        raise Unsaveable

    def _thaw(self, frozen: Any) -> Any:
        if not isinstance(frozen, list):
            return frozen
        name, held = frozen
        match name:
            case "ndarray":
                return held.copy()
            case "scalar":
                return held[()]
            case "Generator":
                state = self._thaw(held)
                bits = getattr(np.random, state["bit_generator"])()
                bits.state = state
                return np.random.Generator(bits)
            case "Random":
                (generator := random.Random()).setstate(self._thaw(held))
                return generator
            case "deque":
                return collections.deque(*map(self._thaw, held))
            case "defaultdict":
                default, entries = map(self._thaw, held)
                return collections.defaultdict(type(default), entries)
        kind: Any = self.kinds[name]
        if issubclass(kind, enum.Enum):
            return kind(self._thaw(held))
        items = list(map(self._thaw, held))
        if _is_record(kind):
            vars(record := kind.__new__(kind)).update(items)
            return record
        if _is_named_tuple(kind):
            return kind(*items)
        return kind(dict(items) if kind in _MAPPINGS else items)


class _Looker(pickle.Pickler):
    """Code stands for itself: a lambda or a local class has no name to be pickled by."""

    def persistent_id(self, item: Any) -> int | None:
        return id(item) if isinstance(item, type | FunctionType | ModuleType) else None


def _look(value: Any) -> bytes | int:
    """Enough to tell whether an object has changed. The pickle is never kept or loaded."""
    with suppress(Exception):
        _Looker(stream := io.BytesIO()).dump(value)
        return hashlib.sha256(stream.getbuffer()).digest()
    return id(value)
