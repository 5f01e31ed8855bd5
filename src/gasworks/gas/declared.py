"""What an annotation means, whether it is a type, text, an alias, or names what is not there."""

import builtins
import numbers
import sys
import typing
from annotationlib import Format, ForwardRef, get_annotations
from types import GenericAlias
from typing import Annotated, Any, ClassVar, Final, NewType, TypeAliasType, Union

import numpy as np

from ..errors import ProgramError

Vertex = NewType("Vertex", int)
"""A vertex: an id outside a program and an index inside it, where -1 stands for none."""


class _Undefined:
    """Stands for a type that only a type checker can see."""

    def __class_getitem__(cls, item: Any) -> GenericAlias:
        return GenericAlias(cls, item)


def _meant(declared: Any) -> Any:
    if isinstance(declared, TypeAliasType):
        try:
            return _meant(declared.__value__)
        except NameError, ImportError:
            return _Undefined
    if typing.get_origin(declared) in (Annotated, ClassVar, Final):
        return _meant(typing.get_args(declared)[0])
    return declared


def _parts(declared: Any) -> list[Any]:
    """A type and all that it is made of. An alias may name itself."""
    parts = [_meant(declared)]
    for part in parts:
        inner = typing.get_origin(part), *typing.get_args(part)
        parts += [each for each in map(_meant, inner) if each not in parts]
    return parts


def annotations(owner: type) -> dict[str, Any]:
    """A class's own annotations. One that names something undefined is given as text."""
    found = get_annotations(owner, format=Format.FORWARDREF)
    for name, declared in found.items():
        if any(isinstance(part, ForwardRef) for part in _parts(declared)):
            found[name] = get_annotations(owner, format=Format.STRING)[name]
    return found


def _evaluated(text: str, owner: type) -> Any:
    # The names may have been imported in a function, or in a module that is not registered.
    scope = vars(np).copy() | vars(builtins) | vars(typing)
    scope |= dict.fromkeys(("gw", "gasworks"), sys.modules["gasworks"])
    scope |= {"np": np, "numpy": np, "Vertex": Vertex}
    scope |= getattr(sys.modules.get(owner.__module__), "__dict__", {})
    try:
        code = compile(text, "<annotation>", "eval")
        return eval(code, dict.fromkeys(code.co_names, _Undefined) | scope)
    except AttributeError, ImportError, NameError, SyntaxError, TypeError:
        return Vertex if text.endswith(".Vertex") else _Undefined


def _could_be_ids(value: Any) -> bool:
    if isinstance(value, list | tuple | set | frozenset):
        return any(map(_could_be_ids, value))
    return isinstance(value, numbers.Integral | str) and not isinstance(value, bool)


def annotation(owner: type, name: str, value: Any = None) -> Any:
    """The type that a class declares for a name. It must be known if the value could be an id."""
    declared = annotations(owner).get(name)
    declared = _meant(_evaluated(declared, owner) if isinstance(declared, str) else declared)
    if _Undefined in _parts(declared) and not names_vertices(declared) and _could_be_ids(value):
        raise ProgramError(
            f"the type of `{name}` is not defined when the program runs, so it is unclear whether"
            " it holds a vertex; import that type outside `if TYPE_CHECKING`"
        )
    return declared


def names_vertices(declared: Any) -> bool:
    return Vertex in _parts(declared)


def names_several(declared: Any) -> bool:
    """Whether this is a collection of vertices, such as `list[gw.Vertex]`."""
    declared = _meant(declared)
    if typing.get_origin(declared) is Union:
        return any(map(names_several, typing.get_args(declared)))
    return declared is not Vertex and names_vertices(declared)
