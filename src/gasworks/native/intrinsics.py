"""The machine form of `primitives.py`, under the same names."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

WORD = ir.IntType(64)
ENTRY = ir.FunctionType(ir.VoidType(), [WORD.as_pointer(), WORD, WORD])


def _element(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """The address of `args[0][args[1]]`."""
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, args[0])
    index = args[1]
    for length in cgutils.unpack_tuple(builder, array.shape)[1:]:
        index = builder.mul(index, length)
    return builder.gep(array.data, [index])


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_element(context, builder, signature, args), cgutils.voidptr_t)
        small = cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [address.type, small, small, small])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, small(0), small(3), small(1)])

    return types.none(array, types.int64), lower


def _first(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    context.nrt.incref(builder, signature.return_type, args[0])
    return args[0]


@intrinsic
def present(typing: Any, value: Any) -> Any:
    inner = value.type if isinstance(value, types.Optional) else value
    return inner(inner), _first


@intrinsic
def plain(typing: Any, value: Any) -> Any:
    return value(value), _first


@intrinsic
def as_vector(typing: Any, value: Any) -> Any:
    if not isinstance(value, types.Number | types.Boolean):
        return value(value), _first

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.make_tuple(builder, signature.return_type, args)

    return types.UniTuple(value, 1)(value), lower


@intrinsic
def yield_core(typing: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = ir.FunctionType(cgutils.int32_t, [])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "sched_yield"), [])

    return types.none(), lower


@intrinsic
def atomic_read(typing: Any, words: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _element(context, builder, signature, args)
        word = context.get_data_type(words.dtype)
        return builder.load_atomic(address, "acquire", word.width // 8, typ=word)

    return words.dtype(words, types.int64), lower


@intrinsic
def atomic_add(typing: Any, words: Any, index: Any, amount: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _element(context, builder, signature, args)
        return builder.atomic_rmw("add", address, args[2], "seq_cst")

    return words.dtype(words, types.int64, words.dtype), lower


@intrinsic
def atomic_swap(typing: Any, words: Any, index: Any, expected: Any, new: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _element(context, builder, signature, args)
        return builder.extract_value(builder.cmpxchg(address, args[2], args[3], "seq_cst"), 1)

    return types.boolean(words, types.int64, words.dtype, words.dtype), lower


@intrinsic
def call_entry(typing: Any, entry: Any, frame: Any, task: Any, lane: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        function = builder.inttoptr(args[0], ENTRY.as_pointer())
        builder.call(function, [builder.inttoptr(args[1], WORD.as_pointer()), *args[2:]])

    return types.none(*[types.int64] * 4), lower
