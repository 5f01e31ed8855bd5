"""Objects whose attributes are one row of a struct's columns.

A `Role` is a table that says what each attribute means. The interpreter reads it here, and
`extension.py` teaches Numba the same table.
"""

import difflib
import sys
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from .primitives import assign, plain
from .structs import Kind, Struct, kind_of


@dataclass(frozen=True)
class Column:
    """The view's row of this member of the struct: a number, or a vector."""

    member: str


@dataclass(frozen=True)
class Member:
    """The whole of this member of the struct, read-only."""

    member: str


@dataclass(frozen=True)
class Method:
    """A function that takes the view first; if `computed`, it is read like a property."""

    function: Any
    computed: bool = False


@dataclass(frozen=True)
class Parents:
    """Stands for `super` in a method whose `self` is a view, with the methods that it finds."""

    methods: dict[str, Any]

    def __call__(self, *explicit: Any) -> Any:
        caller = sys._getframe(1)
        view = explicit[1] if explicit else caller.f_locals[caller.f_code.co_varnames[0]]
        return _Super(self, view)

    def unknown(self, name: str) -> str:
        return f"no base class has a method `{name}` for `super()` to call"


@dataclass
class _Super:
    _parents: Parents
    _view: Any

    def __getattr__(self, name: str) -> Any:
        if name not in self._parents.methods:
            raise AttributeError(self._parents.unknown(name))
        return partial(self._parents.methods[name], self._view)


@dataclass(frozen=True)
class Role:
    """The attributes of a kind of view. A nested role gives a view of the same row."""

    name: str
    attributes: dict[str, Column | Member | Method | Role]
    writable: frozenset[str] = frozenset()
    carries: tuple[str, ...] = ()  # attributes whose values are given when a view is made
    rule: str = ""  # why other writes are refused
    hints: dict[str, str] = field(default_factory=dict)  # why these attributes are missing
    similar: tuple[str, ...] = ()  # names to suggest, besides the attributes
    remedy: str = ""  # how to get an attribute that is not like any there is
    within: str = ""  # for a nested role: the member of the struct that it sees
    scope: str = ""  # reads are recorded together for roles that are equal

    def __call__(self, data: Struct, at: int, carried: tuple[Any, ...]) -> View:
        return View(self, data, at, carried)

    def unknown(self, name: str) -> str:
        """What to tell someone who used an attribute that is not there."""
        names = dict.fromkeys((*self.attributes, *self.carries, *self.similar))
        known = [each for each in names if each[0] != "_"]
        close = difflib.get_close_matches(name, known, 1)
        advice = (
            f"did you mean `{close[0]}`?" if close else f"it has {', '.join(known)}{self.remedy}"
        )
        return self.hints.get(name) or f"`{self.name}` has no `{name}`; {advice}"

    def refusal(self, name: str, holds: np.dtype | None, given: np.dtype | None) -> str | None:
        """Why a value of the type `given` may not be written to the attribute, if it may not."""
        if name not in self.writable:
            if self.writable and name not in (*self.attributes, *self.carries, *self.similar):
                return self.unknown(name)
            return f"`{self.name}.{name}` cannot be written here: {self.rule}"
        assert holds is not None
        if given is None or given.kind not in "biuf":
            return f"`{self.name}.{name}` holds {holds.name}, and this is not of that type or shape"
        if given.kind == "f" and holds.kind != "f":
            return f"`{self.name}.{name}` holds {holds.name}, not a float; declare it as float"
        return None

    def overflow(self, name: str, holds: np.dtype) -> str:
        return f"`{self.name}.{name}` holds {holds.name}, and this number is outside its range"


def _read(value: Any, writable: bool) -> Any:
    if isinstance(value, np.ndarray) and not writable:
        value = value.view()
        value.flags.writeable = False
    # A narrow number is read as Python's own: compiled arithmetic is 64 bits wide too.
    return value.item() if isinstance(value, np.number) and value.itemsize < 8 else plain(value)


class View:
    """A view in the interpreter. `_data` and `_at` are there in compiled code too."""

    def __init__(self, role: Role, data: Struct, at: int, carried: tuple[Any, ...]) -> None:
        vars(self).update(zip(role.carries, carried, strict=True), _role=role, _data=data, _at=at)

    @property
    def _kind(self) -> Kind:
        carried = tuple(getattr(self, name) for name in self._role.carries)
        return Kind("view", self._role, (self._data._kind, kind_of(carried)))

    def __getattr__(self, name: str) -> Any:
        match self._role.attributes.get(name):
            case Column(member):
                return _read(getattr(self._data, member)[self._at], name in self._role.writable)
            case Member(member):
                return _read(getattr(self._data, member), False)
            case Method(function, True):
                return function(self)
            case Method(function):
                return lambda *args, **keywords: function(self, *args, **keywords)
            case Role() as role:
                return role(getattr(self._data, role.within), self._at, ())
        raise AttributeError(self._role.unknown(name))

    def __setattr__(self, name: str, value: Any) -> None:
        if type(value) is int and not -(2**63) <= value < 2**63:
            value = (value + 2**63) % 2**64 - 2**63  # as compiled arithmetic wraps
        attribute, given = self._role.attributes.get(name), np.array(value)
        column: Any = isinstance(attribute, Column) and getattr(self._data, attribute.member)
        holds = getattr(column, "dtype", None)
        fits = given.ndim < np.ndim(column)
        if refusal := self._role.refusal(name, holds, given.dtype if fits else None):
            raise TypeError(refusal)
        if column.ndim == 1:
            column[self._at] = kept = given.astype(holds)
            if kept.dtype.kind in "iu" and kept.itemsize < 8 and kept != given:
                raise OverflowError(self._role.overflow(name, kept.dtype))
        else:
            assign(column[self._at], given)

    def __eq__(self, other: object) -> bool:
        raise TypeError(f"`{self._role.name}` cannot be compared; compare its fields or `index`")

    def __repr__(self) -> str:
        data = [k for k, a in self._role.attributes.items() if isinstance(a, Column | Member)]
        fields = (f"{name}={getattr(self, name)!r}" for name in (*self._role.carries, *data))
        return f"{self._role.name}({', '.join(fields)})"
