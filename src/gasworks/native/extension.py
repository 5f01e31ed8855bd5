"""Structs and views as Numba types.

A struct is a pointer to a flat table of words on the kernel's own stack. Once everything is
inlined LLVM keeps those words in registers, so an attribute costs what a local array would.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, errors, types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    models,
    register_model,
)
from numba.np.arrayobj import populate_array
from numba.np.numpy_support import as_dtype, from_dtype

from .digests import fingerprint
from .explain import MARK
from .guards import fail_if
from .intrinsics import WORD
from .structs import Kind
from .views import Column, Member, Role

READS: dict[str, set[str]] = {}
# Numba keeps the first type made under each name, but the functions that one was made from may
# see other globals by now. So the types look their contents up here.
_LATEST: dict[str, Any] = {}


def size_of(kind: Kind, flat: bool) -> int:
    """Words taken by a value: in a flat table, or as Python passes it (a struct by address)."""
    if kind.form == "array":
        return int(1 + kind.detail[1])
    if kind.form == "scalar" or (kind.form == "struct" and not flat):
        return 1
    return sum(size_of(part, flat) for part in kind.parts)


def places(parts: tuple[Kind, ...], flat: bool) -> Iterator[tuple[Kind, int]]:
    """Each part with its offset."""
    offset = 0
    for part in parts:
        yield part, offset
        offset += size_of(part, flat)


class StructType(types.Type):
    def __init__(self, kind: Kind) -> None:
        super().__init__(f"struct{kind.digest}")
        _LATEST[self.name] = dict(zip(kind.detail, places(kind.parts, True), strict=True))

    @property
    def members(self) -> Any:
        return _LATEST[self.name]


class ViewType(types.Type):
    def __init__(self, role: Role, digest: str, data: StructType, carried: Any) -> None:
        self.digest, self.data, self.carried = digest, data, carried
        super().__init__(f"view_{role.name}_{fingerprint(digest, data.name, str(carried))}")
        self.reads = READS.setdefault(self.name, set())
        _LATEST[self.name] = role

    @property
    def role(self) -> Any:
        return _LATEST[self.name]

    def nested(self, name: str) -> ViewType:
        role: Any = self.role.attributes[name]
        data = type_of(self.data.members[role.within][0])
        return ViewType(role, self.digest + name, data, types.Tuple(()))


def type_of(kind: Kind) -> Any:
    parts = [type_of(part) for part in kind.parts if kind.form != "struct"]
    match kind.form:
        case "scalar":
            return from_dtype(kind.detail)
        case "array":
            return types.Array(from_dtype(kind.detail[0]), kind.detail[1], "C")
        case "tuple":
            return types.Tuple(parts)
        case "struct":
            return StructType(kind)
        case "view":
            return ViewType(kind.detail, Kind("constant", kind.detail).digest, *parts)
        case "constant" if kind.detail is None:
            return types.none
    raise errors.TypingError(f"{MARK}a {type(kind.detail).__name__} cannot be used here{MARK}")


@register_model(StructType)
class _StructModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: StructType) -> None:
        super().__init__(manager, kind, WORD.as_pointer())


@register_model(ViewType)
class _ViewModel(models.StructModel):
    def __init__(self, manager: Any, kind: ViewType) -> None:
        members = [("data", kind.data), ("at", types.int64), ("carried", kind.carried)]
        super().__init__(manager, kind, members)


def _array(context: Any, builder: Any, kind: Any, data: Any, shape: list[Any]) -> Any:
    strides = [WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(kind)(context, builder)
    populate_array(array, data, shape, strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()


def _load(context: Any, builder: Any, kind: Kind, words: Any, offset: int) -> Any:
    """The value at `offset` in a flat table."""
    target, start = type_of(kind), builder.gep(words, [WORD(offset)])
    if kind.form == "struct":
        return start
    if kind.form == "constant":
        return context.get_dummy_value()
    if kind.form == "tuple":
        items = [_load(context, builder, p, start, at) for p, at in places(kind.parts, True)]
        return context.make_tuple(builder, target, items)
    first, *shape = (
        builder.load(builder.gep(start, [WORD(i)])) for i in range(size_of(kind, True))
    )
    if kind.form == "array":
        data = builder.inttoptr(first, context.get_data_type(target.dtype).as_pointer())
        return _array(context, builder, target, data, shape)
    if isinstance(target, types.Float):
        return context.cast(builder, builder.bitcast(first, ir.DoubleType()), types.float64, target)
    if isinstance(target, types.Boolean):
        return builder.icmp_signed("!=", first, WORD(0))
    return context.cast(builder, first, types.int64, target)


def unpack(context: Any, builder: Any, kinds: tuple[Kind, ...], frame: Any) -> list[Any]:
    """A kernel's arguments, from the words that Python passed."""

    def flatten(parts: tuple[Kind, ...], words: Any) -> Iterator[Any]:
        for part, offset in places(parts, False):
            start = builder.gep(words, [WORD(offset)])
            if part.form == "struct":
                start = builder.inttoptr(builder.load(start), WORD.as_pointer())
            if part.form in ("struct", "tuple"):
                yield from flatten(part.parts, start)
            else:
                for i in range(size_of(part, True)):
                    yield builder.load(builder.gep(start, [WORD(i)]))

    words = list(flatten(kinds, frame))
    table = builder.bitcast(builder.alloca(ir.ArrayType(WORD, len(words))), WORD.as_pointer())
    for i, word in enumerate(words):
        builder.store(word, builder.gep(table, [WORD(i)]))
    return [_load(context, builder, kind, table, at) for kind, at in places(kinds, True)]


@infer_getattr
class _StructAttributes(AttributeTemplate):
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> Any:
        return type_of(struct.members[name][0]) if name in struct.members else None


@lower_getattr_generic(StructType)
def _member(context: Any, builder: Any, struct: StructType, words: Any, name: str) -> Any:
    kind, offset = struct.members[name]
    return _load(context, builder, kind, words, offset)


def _attribute_type(view: ViewType, name: str) -> Any:
    if name in ("_data", "_at"):
        return view.data if name == "_data" else types.int64
    if name in view.role.carries:
        return view.carried[view.role.carries.index(name)]
    match view.role.attributes.get(name):
        case Column(member):
            column = type_of(view.data.members[member][0])
            row = column.copy(ndim=1, readonly=name not in view.role.writable)
            return column.dtype if column.ndim == 1 else row
        case Member(member):
            whole = type_of(view.data.members[member][0])
            return whole.copy(readonly=True) if isinstance(whole, types.Array) else whole
        case Role():
            return view.nested(name)
    raise errors.TypingError(MARK + view.role.unknown(name) + MARK)


def _read_type(view: ViewType, name: str) -> Any:
    """A narrow unsigned number is read as an int, so that a difference can be negative."""
    kind = _attribute_type(view, name)
    narrow = isinstance(kind, types.Integer) and not kind.signed and kind.bitwidth < 64
    return types.int64 if narrow and isinstance(view.role.attributes.get(name), Column) else kind


@infer_getattr
class _ViewAttributes(AttributeTemplate):
    key = ViewType

    def generic_resolve(self, view: ViewType, name: str) -> Any:
        view.reads.add(name)
        return _read_type(view, name)


def _cell(context: Any, builder: Any, view: ViewType, value: Any, name: str) -> Any:
    """The address of the view's number in a column, or its vector there."""
    column: Any = view.role.attributes[name]
    data, at = (builder.extract_value(value, i) for i in range(2))
    whole = _member(context, builder, view.data, data, column.member)
    kind = type_of(view.data.members[column.member][0])
    array = context.make_array(kind)(context, builder, whole)
    if kind.ndim == 1:
        return builder.gep(array.data, [at])
    length = builder.extract_value(array.shape, 1)
    start = builder.gep(array.data, [builder.mul(at, length)])
    return _array(context, builder, _attribute_type(view, name), start, [length])


def _view(context: Any, builder: Any, view: ViewType, data: Any, at: Any, carried: Any) -> Any:
    made = cgutils.create_struct_proxy(view)(context, builder)
    made.data, made.at, made.carried = data, at, carried
    return made._getvalue()


@lower_getattr_generic(ViewType)
def _read(context: Any, builder: Any, view: ViewType, value: Any, name: str) -> Any:
    data, at, carried = (builder.extract_value(value, i) for i in range(3))
    target = _attribute_type(view, name)
    match view.role.attributes.get(name):
        case Column():
            cell = _cell(context, builder, view, value, name)
            if isinstance(target, types.Array):
                return cell
            number = context.unpack_value(builder, target, cell)
            return context.cast(builder, number, target, _read_type(view, name))
        case Member(member):
            return _member(context, builder, view.data, data, member)
        case Role(within=member):
            data = _member(context, builder, view.data, data, member)
            nothing = context.make_tuple(builder, target.carried, [])
            return _view(context, builder, target, data, at, nothing)
    if name in view.role.carries:
        return builder.extract_value(carried, view.role.carries.index(name))
    return data if name == "_data" else at


def _refusal(view: ViewType, name: str, value: Any) -> str | None:
    """Why a value of this type may not be written to the attribute, if it may not."""
    if name not in view.role.writable:
        return view.role.refusal(name, None, None)
    holds = _attribute_type(view, name)
    if isinstance(holds, types.Array):
        holds = holds.dtype
        if getattr(value, "ndim", 1) == 1:
            value = getattr(value, "dtype", value)
    value = types.unliteral(value)
    given: np.dtype | None = None
    if isinstance(value, types.Number | types.Boolean):
        given = as_dtype(value)
    return view.role.refusal(name, as_dtype(holds), given)


def writer(name: str, assign: Any, assign_copy: Any) -> Any:
    """What `view.name = value` compiles to, given the two compiled ways to fill a vector."""

    @intrinsic
    def write(typing: Any, view: Any, value: Any) -> Any:
        if not isinstance(view, ViewType):
            return None
        if refusal := _refusal(view, name, value):
            raise errors.TypingError(MARK + refusal + MARK)
        target = _attribute_type(view, name)

        def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
            cell = _cell(context, builder, view, args[0], name)
            if isinstance(target, types.Array):
                # A strided value may be this very row, reversed.
                fill = types.Dispatcher(
                    assign_copy if getattr(value, "layout", "C") != "C" else assign
                )
                call = fill.get_call_type(typing, (target, value), {})
                context.get_function(fill, call)(builder, (cell, args[1]))
            else:
                number = context.cast(builder, args[1], value, target)
                if isinstance(target, types.Integer) and target.bitwidth < 64:
                    kept = context.cast(builder, number, target, types.int64)
                    given = context.cast(builder, args[1], value, types.int64)
                    error = OverflowError, view.role.overflow(name, as_dtype(target))
                    fail_if(context, builder, builder.icmp_signed("!=", kept, given), error)
                context.pack_value(builder, target, number, cell)

        return types.none(view, value), lower

    return write


def maker(role: Role) -> Any:
    """What calling the role compiles to."""
    digest = Kind("constant", role).digest

    @intrinsic
    def make(typing: Any, data: Any, at: Any, carried: Any) -> Any:
        carried = types.Tuple([types.unliteral(item) for item in carried])
        view = ViewType(role, digest, data, carried)

        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _view(context, builder, view, *args)

        return view(data, types.int64, carried), lower

    return make
