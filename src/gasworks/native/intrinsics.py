"""The machine form of `primitives.py`, under the same names."""

import operator
from functools import partial, reduce
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

from .primitives import LANES

WORD = ir.IntType(64)
ENTRY = ir.FunctionType(ir.VoidType(), [WORD.as_pointer(), WORD, WORD])
CHUNK = ir.VectorType(ir.FloatType(), LANES)


def _element(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """The address of `args[0][args[1]]`."""
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, args[0])
    index = args[1]
    for length in cgutils.unpack_tuple(builder, array.shape)[1:]:
        index = builder.mul(index, length)
    return builder.gep(array.data, [index])


def _prefetch(array: Any, to_write: bool) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_element(context, builder, signature, args), cgutils.voidptr_t)
        small = cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [address.type, small, small, small])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, small(int(to_write)), small(3), small(1)])

    return types.none(array, types.int64), lower


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    return _prefetch(array, False)


@intrinsic
def prefetch_to_write(typing: Any, array: Any, index: Any) -> Any:
    return _prefetch(array, True)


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


class LanesType(types.Type):
    """A SIMD vector, held as chunks of `LANES` numbers, so that any width fills whole registers."""

    def __init__(self, width: int) -> None:
        self.chunks = width // LANES
        super().__init__(f"lanes{width}")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        super().__init__(manager, kind, ir.ArrayType(CHUNK, kind.chunks))


def _call(builder: Any, name: str, returns: Any, *args: Any, **how: Any) -> Any:
    kind = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args, **how)


def _spread(builder: Any, number: Any) -> Any:
    blank = ir.VectorType(number.type, LANES)(None)
    first = builder.insert_element(blank, number, WORD(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(cgutils.int32_t, LANES)(None))


def _chunks(context: Any, builder: Any, kind: Any, data: Any, first: Any, count: int) -> list[Any]:
    """The addresses of `count` chunks of an array, from its `first`."""
    chunk = ir.VectorType(context.get_data_type(kind.dtype), LANES)
    start = builder.bitcast(
        context.make_array(kind)(context, builder, data).data, chunk.as_pointer()
    )
    return [builder.gep(start, [builder.add(first, WORD(at))]) for at in range(count)]


def _holds_lanes(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.layout == "C")


@intrinsic(prefer_literal=True)
def load_lanes(typing: Any, array: Any, index: Any, width: Any) -> Any:
    kind = LanesType(width.literal_value)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.mul(args[1], WORD(kind.chunks))
        places = _chunks(context, builder, array, args[0], first, kind.chunks)
        return cgutils.pack_array(builder, [builder.load(at, align=4) for at in places])

    return (kind(array, types.int64, width), lower) if _holds_lanes(array) else None


@intrinsic(prefer_literal=True)
def padded_lanes(typing: Any, vector: Any, width: Any) -> Any:
    kind = LanesType(width.literal_value)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(vector)(context, builder, args[0])
        length, stride = (builder.extract_value(each, 0) for each in (array.shape, array.strides))
        length = _spread(builder, builder.trunc(length, cgutils.int32_t))
        number, chunks = context.get_data_type(vector.dtype), []
        raw, is_float = ir.VectorType(number, LANES), isinstance(vector.dtype, types.Float)
        name = f"v{LANES}{number.intrinsic_name}"
        for chunk, at in enumerate(
            _chunks(context, builder, vector, args[0], WORD(0), kind.chunks)
        ):
            places = list(range(chunk * LANES, (chunk + 1) * LANES))
            inside = builder.icmp_signed("<", length.type(places), length)
            load = f"llvm.masked.load.{name}.p0"
            if vector.layout != "C":
                steps = builder.mul(ir.VectorType(WORD, LANES)(places), _spread(builder, stride))
                at = builder.add(_spread(builder, builder.ptrtoint(array.data, WORD)), steps)
                at = builder.inttoptr(at, ir.VectorType(array.data.type, LANES))
                load = f"llvm.masked.gather.{name}.v{LANES}p0"
            loaded = _call(builder, load, raw, at, cgutils.int32_t(1), inside, raw(None))
            signed = getattr(vector.dtype, "signed", False)
            convert = builder.fptrunc if is_float else builder.sitofp if signed else builder.uitofp
            chunks.append(convert(loaded, CHUNK))
        return cgutils.pack_array(builder, chunks)

    return kind(vector, width), lower


@intrinsic
def store_lanes(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        first = builder.mul(args[1], WORD(lanes.chunks))
        for chunk, at in enumerate(_chunks(context, builder, array, args[0], first, lanes.chunks)):
            builder.store(builder.extract_value(args[2], chunk), at, align=4)

    return (types.none(array, types.int64, lanes), lower) if _holds_lanes(array) else None


@intrinsic
def sum_lanes(typing: Any, lanes: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chunk = reduce(
            partial(builder.fadd, flags=("contract",)), cgutils.unpack_tuple(builder, args[0])
        )
        name, zero = f"llvm.vector.reduce.fadd.v{LANES}f32", CHUNK.element(-0.0)
        return _call(builder, name, zero.type, zero, chunk, fastmath=("reassoc",))

    return types.float32(lanes), lower


def _add_neighbours(builder: Any, chunks: list[Any], order: list[int], step: int) -> list[Any]:
    """Make one chunk of each two: their numbers in this order, plus those that are `step` on."""
    masks = [ir.VectorType(cgutils.int32_t, LANES)([at + by for at in order]) for by in (0, step)]
    return [
        builder.fadd(*(builder.shuffle_vector(left, right, mask) for mask in masks))
        for left, right in zip(chunks[::2], chunks[1::2], strict=True)
    ]


@intrinsic
def dot_lanes(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first, vector = builder.mul(args[1], WORD(lanes.chunks)), args[2]
        places = _chunks(context, builder, array, args[0], first, LANES * lanes.chunks)
        sums = [CHUNK([-0.0] * LANES)] * LANES
        for at, place in enumerate(places):
            row, chunk = divmod(at, lanes.chunks)
            factors = builder.load(place, align=4), builder.extract_value(vector, chunk)
            product = builder.fmul(*factors, flags=("contract",))
            sums[row] = builder.fadd(sums[row], product, flags=("contract",))
        # Shuffles are cheapest within fours of numbers, or of whole fours.
        within = [four + at for four in range(0, LANES, 4) for at in (0, 2, LANES, LANES + 2)]
        between = [four + at for four in range(0, 2 * LANES, 8) for at in range(4)]
        for order, step in (within, 1), (within, 1), (between, 4), (between, 4):
            sums = _add_neighbours(builder, sums, order, step)
        return cgutils.pack_array(builder, sums)

    return (LanesType(LANES)(array, types.int64, lanes), lower) if _holds_lanes(array) else None


@intrinsic
def lanes_above(typing: Any, lanes: Any, bound: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chunk = builder.extract_value(args[0], 0)
        above = builder.fcmp_ordered(">", chunk, _spread(builder, args[1]))
        return builder.zext(builder.bitcast(above, ir.IntType(LANES)), WORD)

    return types.int64(lanes, types.float32), lower


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.int64(types.int64), lower


def _define_arithmetic(symbol: Any, instruction: str) -> None:
    """`lanes + lanes` and `number + lanes`, and the like. Products fuse with the sums of them."""

    @infer_global(symbol)
    class Typing(AbstractTemplate):
        def generic(self, args: Any, keywords: Any) -> Any:
            if len(args) == 2 and isinstance(lanes := args[1], LanesType):
                return lanes(lanes if isinstance(args[0], LanesType) else types.float32, lanes)

    @lower_builtin(symbol, LanesType, LanesType)
    @lower_builtin(symbol, types.float32, LanesType)
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rights = cgutils.unpack_tuple(builder, args[1])
        if signature.args[0] == types.float32:
            lefts = [_spread(builder, args[0])] * len(rights)
        else:
            lefts = cgutils.unpack_tuple(builder, args[0])
        emit, pairs = getattr(builder, instruction), zip(lefts, rights, strict=True)
        return cgutils.pack_array(builder, [emit(*pair, flags=("contract",)) for pair in pairs])


for _operation in (operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul"):
    _define_arithmetic(*_operation)
