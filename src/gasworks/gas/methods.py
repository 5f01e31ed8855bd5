"""A program's methods as plain functions, which take a view in place of `self`."""

from types import CellType, FunctionType
from typing import Any

from .. import native
from .program import VertexProgram


def detached(method: Any, program: type) -> Any:
    """The method, or property, with its `super()` worked out for this class."""
    if isinstance(method, property):
        return property(detached(method.fget, program))
    function = getattr(method, "__func__", method)
    code = function.__code__
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
    if "super" not in code.co_names or "__class__" not in cells:
        return function
    bases = program.__mro__
    if (owner := cells["__class__"].cell_contents) not in bases:
        return function
    inherited = {
        name: vars(base)[name]
        for base in reversed(bases[bases.index(owner) + 1 :])
        for name in code.co_names
        if name in vars(base) and base is not VertexProgram
    }
    parents = native.Parents(
        {k: detached(v, program) for k, v in inherited.items() if isinstance(v, FunctionType)}
    )
    # The class itself stays behind: workers do not need it, and it is no part of the code.
    closure = tuple((cells | {"__class__": CellType(None)}).values())
    scope = function.__globals__ | {"super": parents}
    copy = FunctionType(code, scope, function.__name__, function.__defaults__, closure)
    copy.__kwdefaults__ = function.__kwdefaults__
    vars(copy).update(vars(function))
    return copy


def reachable(functions: list[Any], attributes: dict[str, Any]) -> set[str]:
    """Every name in the functions and in all that they can call, `self`'s attributes included."""
    names: set[str] = set()
    pending = list(functions)
    for each in pending:
        function = getattr(each, "fget", None) or getattr(each, "__func__", each)
        if isinstance(function, FunctionType):
            new = native.mentioned(function) - names
            names |= new
            pending += [attributes[name] for name in new if name in attributes]
            pending += getattr(function.__globals__.get("super"), "methods", {}).values()
    return names
