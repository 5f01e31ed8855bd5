"""Numba's pipeline, adapted: it follows plain functions, and errors keep their line.

This is the one file that leans on Numba's compiler classes.
"""

import enum
import re
from functools import cache
from types import ModuleType, SimpleNamespace
from typing import Any

import numba
import numpy as np
from llvmlite import ir as llvm
from numba.core import compiler, errors, ir, ir_utils, lowering, typed_passes, types, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import FunctionPass, register_pass

from ..errors import at_line
from . import intrinsics, primitives
from .extension import MARK, StructType, ViewType, maker, type_of, writer
from .fingerprint import fingerprint, from_library, own_function
from .structs import Checked
from .views import Member, Method, Role

# A failing function returns status 1. Users' functions return FIRST_SITE + an index into SITES.
FIRST_SITE = 16
SITES: dict[tuple[str, int], int] = {}
_functions: dict[tuple[str, bool], Any] = {}
_UNKNOWN = object()


def compiled(value: Any, checked: bool = False) -> Any:
    """What Numba should see in place of a Python value."""
    if isinstance(value, Checked):
        return compiled(value.function, True)
    if isinstance(value, Role):
        return maker(value)
    function = own_function(value)
    if function is None:
        return value
    if function.__module__ == primitives.__name__ and hasattr(intrinsics, function.__name__):
        return getattr(intrinsics, function.__name__)
    key = fingerprint(function), checked
    if key not in _functions:
        _functions[key] = numba.njit(
            pipeline_class=_Pipeline,
            boundscheck=checked,
            error_model="python" if checked else "numpy",
            fastmath={"reassoc", "contract", "nsz"} if hasattr(function, "fastmath") else False,
            no_cpython_wrapper=True,
            no_cfunc_wrapper=True,
        )(function)
    return _functions[key]


def _assign_copy(row: np.ndarray, values: np.ndarray) -> None:
    primitives.assign(row, values.copy())


@cache
def _writer(name: str) -> Any:
    return writer(name, compiled(primitives.assign), compiled(_assign_copy))


@register_pass(mutates_CFG=False, analysis_only=False)
class _Resolve(FunctionPass):
    """Put in what is known before typing: helper functions, constants and the views' methods."""

    _name = "gasworks_resolve"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        code = state.func_ir
        code._definitions = ir_utils.build_definitions(code.blocks)
        for block in code.blocks.values():
            block.body = [new for old in block.body for new in self.rewrite(state, block, old)]
        code._definitions = ir_utils.build_definitions(code.blocks)
        state.typingctx.refresh()  # for the intrinsics that were just made
        return True

    def known(self, state: Any, node: Any) -> Any:
        """The constant, method, or struct or view type that an expression stands for."""
        if isinstance(node, ir.Var):
            node = ir_utils.guard(ir_utils.get_definition, state.func_ir, node)
        if isinstance(node, ir.Global | ir.FreeVar):
            return node.value
        if isinstance(node, ir.Arg) and isinstance(state.args[node.index], StructType | ViewType):
            return state.args[node.index]
        if not (isinstance(node, ir.Expr) and node.op == "getattr"):
            return _UNKNOWN
        base, name = self.known(state, node.value), node.attr
        if isinstance(base, ViewType):
            match base.role.attributes.get(name):
                case Method() as method:
                    base.reads.add(name)
                    return method
                case Role():
                    return base.nested(name)
                case Member(member):
                    base, name = base.data, member
                case None if name == "_data":
                    return base.data
        if isinstance(base, StructType) and name in base.members:
            kind = base.members[name][0]
            if kind.form in ("constant", "struct"):
                return kind.detail if kind.form == "constant" else type_of(kind)
        if isinstance(base, ModuleType | type) and not from_library(base):
            return getattr(base, name, _UNKNOWN)
        return _UNKNOWN

    def rewrite(self, state: Any, block: Any, statement: Any) -> list[Any]:
        loc = statement.loc

        def constant(value: Any) -> Any:
            if value is None or isinstance(value, str):
                return ir.Const(value, loc)
            usable = isinstance(value, type) and issubclass(value, tuple | Exception | enum.Enum)
            if isinstance(value, ModuleType | type) and not (usable or from_library(value)):
                return ir.Const(None, loc)  # its attributes have been put in
            value = compiled(value, bool(state.flags.boundscheck))
            try:
                state.typingctx.refresh()
                state.typingctx.resolve_value_type(value)
            except (ValueError, errors.NumbaError):
                problem = f"compiled code cannot use this {type(value).__name__}"
                raise errors.TypingError(problem, loc) from None
            return ir.Global("known", value, loc)

        def call(function: Any, args: list[Any], target: Any, like: Any = None) -> list[Any]:
            callee = block.scope.redefine("$callee", loc)
            keywords, star = (like.kws, like.vararg) if like else ((), None)
            return [
                ir.Assign(ir.Global("known", compiled(function), loc), callee, loc),
                ir.Assign(ir.Expr.call(callee, args, keywords, loc, vararg=star), target, loc),
            ]

        if isinstance(statement, ir.SetAttr):
            nothing = block.scope.redefine("$written", loc)
            return call(_writer(statement.attr), [statement.target, statement.value], nothing)
        if not isinstance(statement, ir.Assign) or isinstance(statement.value, ir.Var):
            return [statement]
        value, target = statement.value, statement.target
        if isinstance(value, ir.Expr) and value.op == "call":
            method = self.known(state, value.func)
            if isinstance(method, Method) and not method.computed:
                view = ir_utils.get_definition(state.func_ir, value.func).value
                return call(method.function, [view, *value.args], target, value)
        found = self.known(state, value)
        if found is print or found is breakpoint:
            raise errors.TypingError(f"`{found.__name__}` needs the interpreter", loc)
        if isinstance(found, Method) and found.computed:
            return call(found.function, [value.value], target)
        if found is _UNKNOWN or isinstance(found, StructType | ViewType):
            return [statement]
        if (
            isinstance(value, ir.Global | ir.FreeVar)
            and from_library(found)
            and not isinstance(found, list | dict | set)
        ):
            return [statement]
        return [ir.Assign(constant(None if isinstance(found, Method) else found), target, loc)]


class _Lower(lowering.Lower):
    def pre_lower(self) -> None:
        super().pre_lower()
        self.function.attributes.add("alwaysinline")

    def lower_inst(self, statement: Any) -> None:
        if not self.context.enable_boundscheck:
            self.assume_index_not_negative(statement)
            super().lower_inst(statement)
            return
        before = len(self.function.blocks)
        super().lower_inst(statement)
        blocks = self.function.blocks[before:]
        if isinstance(statement, ir.Raise | ir.StaticRaise | ir.DynamicRaise):
            blocks.append(self.builder.block)
        elif isinstance(statement, ir.Return):
            return
        for block in set(blocks):
            if isinstance(block.terminator, llvm.Ret):
                self.tag_failure(block.terminator, statement.loc)

    def assume_index_not_negative(self, statement: Any) -> None:
        """Spare our own loops the three instructions that make `a[-1]` work."""
        node = statement.value if isinstance(statement, ir.Assign) else statement
        if isinstance(node, ir.SetItem) or getattr(node, "op", "") == "getitem":
            kind = self.typeof(node.index.name)
            if isinstance(kind, types.Integer) and kind.signed:
                index = self.loadvar(node.index.name)
                self.builder.assume(self.builder.icmp_signed(">=", index, index.type(0)))

    def tag_failure(self, leave: Any, loc: Any) -> None:
        """Make the status say which line failed. This costs nothing until something does."""
        site = SITES.setdefault((loc.filename, loc.line), len(SITES))
        builder = llvm.IRBuilder()
        builder.position_before(leave)
        status = leave.return_value
        untagged = builder.icmp_signed("==", status, status.type(1))
        leave.replace_usage(
            status, builder.select(untagged, status.type(FIRST_SITE + site), status)
        )


class _Unoptimised(JITCodeLibrary):
    """Holds a function's IR only. Each kernel is optimised once, as a whole, in `compiler.py`."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        # No function is loaded here, so none has an environment to fill in.
        return SimpleNamespace(set_env=lambda *_: None) if self._finalized else self._codegen


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "gasworks_lowering"

    @property
    def lowering_class(self) -> type:
        return _Lower

    def run_pass(self, state: Any) -> bool:
        state.library = _Unoptimised(state.targetctx.codegen(), state.func_id.func_qualname)
        return bool(super().run_pass(state))


class _Pipeline(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_Resolve, untyped_passes.InlineClosureLikes)
        ours = {typed_passes.NativeLowering: _Lowering}
        passes.passes = [(ours.get(each, each), name) for each, name in passes.passes]
        passes.finalize()
        return [passes]

    def compile_extra(self, function: Any) -> Any:
        try:
            return super().compile_extra(function)
        except (errors.NumbaError, errors.UnsupportedBytecodeError, NotImplementedError) as error:
            if not self.state.flags.boundscheck:
                raise
            raise _explain(error, function.__code__) from None


def _explain(error: Exception, code: Any) -> Exception:
    """One line out of Numba's page."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    lines = re.findall(re.escape(code.co_filename) + r'(?:", line | \()(\d+)', text)
    line = int(lines[0]) if lines else code.co_firstlineno
    if getattr(getattr(error, "loc", None), "filename", None) == code.co_filename:
        line = error.loc.line  # type: ignore[attr-defined]
    if MARK in text:
        return at_line(code.co_filename, line, " ".join(text.split(MARK)[1].split()))
    if re.search(r"readonly array", text) and re.search(r"setitem|modify|function i[a-z]+>", text):
        return at_line(code.co_filename, line, "this vector cannot be written here")
    reasons = [each.strip() for each in text.splitlines() if each.strip()]
    reasons = [each for each in reasons if not each.startswith("Failed in ")]
    reason = next((each[4:] for each in reasons if each.startswith(">>> ")), "")
    reason = f"there is no {reason}" if reason else reasons[0].rstrip(".:")
    reason = re.sub(r"view[0-9a-f]{32}\w*(\w*\(.*?\))?", "a vertex or edge", reason)[:200]
    way_out = 'run it with --kernel python (kernel="python"), where all of Python works'
    return at_line(code.co_filename, line, f"cannot compile this ({reason}); fix it, or {way_out}")
