"""A function and the kinds of its arguments, to an object file that loads without Numba."""

import gc
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir
from numba.core import cgutils, errors, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
from numba.np.numpy_support import as_dtype
lazy from numba.core.registry import cpu_target

from .explain import cannot_compile
from .extension import ViewType, type_of, unpack
from .intrinsics import ENTRY, WORD
from .linker import HEADER, Code, host
from .pipeline import FIRST_SITE, PRINTS, SITES, compiled
from .structs import Kind

# Such a global holds the address of a Python object, such as a large constant array. It is never
# made internal, or the optimiser would keep the address and drop the name that gives it away.
ADDRESS = "numba.dynamic.globals"


@contextmanager
def _without_collection() -> Iterator[None]:
    """The compiler makes a great many small objects, and looking for cycles in them is slow."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@_without_collection()
def _lowered(function: Any, arguments: list[Any]) -> Any:
    dispatcher = compiled(function)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", errors.NumbaWarning)
        dispatcher.compile(tuple(arguments))
    return dispatcher.overloads[tuple(arguments)]


def _example(kind: Any) -> Any:
    """A Python value of a Numba type; the type's name if we could not store one."""
    kind = types.unliteral(kind.type if isinstance(kind, types.Optional) else kind)
    if isinstance(kind, types.BaseTuple):
        return tuple(_example(item) for item in kind)
    if isinstance(kind, types.Array) and kind.ndim == 1:
        return np.zeros(0, as_dtype(kind.dtype))
    if isinstance(kind, types.Integer | types.Float | types.Boolean):
        return as_dtype(kind).type(0)
    return None if kind == types.none else str(kind)


def inspect(function: Any, kinds: tuple[Kind, ...]) -> tuple[Any, bool, list[set[str]]]:
    arguments = [type_of(kind) for kind in kinds]
    returns = _lowered(function, arguments).signature.return_type
    reads = [set(each.reads) if isinstance(each, ViewType) else set() for each in arguments]
    return _example(returns), isinstance(returns, types.Optional), reads


def _entry(lowered: Any, kinds: tuple[Kind, ...], shared: bool) -> ir.Module:
    """`entry(frame, task, lane)`. The frame starts with a status, an exception and a result."""
    context, signature = lowered.target_context, lowered.signature
    module = context.create_module("entry")
    function = ir.Function(module, ENTRY, "entry")
    builder = ir.IRBuilder(function.append_basic_block())
    frame = function.args[0]
    failure, exception, total, words = (builder.gep(frame, [WORD(i)]) for i in range(HEADER + 1))
    values = [*(function.args[1:] if shared else ()), *unpack(context, builder, kinds, words)]
    callee = context.declare_function(module, lowered.fndesc)
    returns = signature.return_type
    status, result = context.call_conv.call_function(
        builder, callee, returns, signature.args, values
    )
    with cgutils.if_unlikely(builder, status.is_error):
        first = builder.cmpxchg(failure, WORD(0), builder.sext(status.code, WORD), "seq_cst")
        with builder.if_then(builder.extract_value(first, 1)):
            builder.store(builder.ptrtoint(status.excinfoptr, WORD), exception)
        builder.ret_void()
    if returns != types.none:
        builder.atomic_rmw(
            "add", total, context.cast(builder, result, returns, types.int64), "monotonic"
        )
    builder.ret_void()
    return module


@global_compiler_lock
def build(function: Any, kinds: tuple[Kind, ...], shared: bool) -> Code:
    """Compile a kernel. A `shared` one takes its task and lane before the other arguments."""
    lowered = _lowered(function, [types.int64] * (2 * shared) + [type_of(kind) for kind in kinds])
    module = llvm.parse_assembly(str(_entry(lowered, kinds, shared)))
    # Inlined, Numba's reference counting folds away for arrays that it does not own: all of ours.
    body = str(lowered.library._final_module)
    if prints := re.search(re.escape(PRINTS) + r"(\d+)", body):
        reason = "`print` and `breakpoint` need the interpreter"
        raise cannot_compile(*list(SITES)[int(prints[1])], reason)
    body = re.sub(r"(?m)^(attributes #.*) noinline", r"\1 inlinehint", body)
    module.link_in(llvm.parse_assembly(body))
    for symbol in (*module.functions, *module.global_variables):
        if (
            not symbol.is_declaration
            and not symbol.name.startswith(ADDRESS)
            and symbol.name != "entry"
        ):
            symbol.linkage = "internal"
    cpu, features = host()
    machine = llvm.Target.from_default_triple().create_target_machine(
        cpu=cpu, features=features, opt=3, reloc="pic", codemodel="small"
    )
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization = tuning.slp_vectorization = True
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    symbols = [*module.functions, *module.global_variables]
    return Code(
        machine.emit_object(module),
        imports=[s.name for s in symbols if s.is_declaration and not s.name.startswith("llvm.")],
        sites={FIRST_SITE + index: site for site, index in SITES.items()},
        portable=not any(s.name.startswith(ADDRESS) for s in symbols),
    )


def start_runtime() -> None:
    """Make Numba's own symbols (its allocator, BLAS) known to LLVM."""
    rtsys.initialize(cpu_target.target_context)
