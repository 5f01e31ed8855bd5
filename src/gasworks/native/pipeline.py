"""Numba's pipeline, adapted: it follows plain functions, and errors keep their line.

This is the one file that leans on Numba's compiler classes.
"""

import dataclasses
import enum
import inspect
import random
from collections import namedtuple
from functools import cache
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numba
import numpy as np
from llvmlite import ir as llvm
from numba.core import compiler, errors, ir, ir_utils, lowering, typed_passes, types, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.extending import intrinsic

from ..errors import GasworksError
from . import intrinsics, primitives
from .digests import fingerprint, from_library, own_function
from .explain import MARK, explain
from .extension import StructType, ViewType, maker, type_of, writer
from .guards import guard
from .imports import FailedImport, imported
from .statements import definition, drop_unused, static_raise
from .structs import Checked, is_data
from .views import Member, Method, Parents, Role

# A failing function returns status 1. Users' functions return FIRST_SITE + an index into SITES.
FIRST_SITE = 16
SITES: dict[tuple[str, int], int] = {}
PRINTS = "gasworks.prints."  # and an index into SITES: a symbol that marks a `print`
_functions: dict[tuple[str, bool], Any] = {}
_arrays: dict[str, np.ndarray] = {}
_CONTAINERS = list, dict, frozendict, set, frozenset, tuple, np.ndarray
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
    key, fast = (fingerprint(function), checked), hasattr(function, "fastmath")
    function = _plain(function)
    if key not in _functions:
        _functions[key] = numba.njit(
            pipeline_class=_Pipeline,
            boundscheck=checked,
            error_model="python" if checked else "numpy",
            fastmath={"reassoc", "contract", "nsz"} if fast else False,
            no_cpython_wrapper=True,
            no_cfunc_wrapper=True,
        )(function)
    # The function that first had this key may see other globals by now; this one is up to date.
    _functions[key].py_func = _functions[key]._compiler.py_func = function
    return _functions[key]


def _plain(function: FunctionType) -> FunctionType:
    """A copy without what Numba gets wrong: a `*` in the parameters, or a borrowed signature."""
    code, given = function.__code__, function.__kwdefaults__ or {}
    count = code.co_argcount + code.co_kwonlyargcount
    defaults = function.__defaults__ or ()
    if not code.co_flags & inspect.CO_VARARGS:
        defaults += tuple(map(given.get, code.co_varnames[code.co_argcount : count]))
        code = code.replace(co_argcount=count, co_kwonlyargcount=0)
    return FunctionType(code, function.__globals__, None, defaults or None, function.__closure__)


def _assign_copy(row: np.ndarray, values: np.ndarray) -> None:
    primitives.assign(row, values.copy())


@cache
def _writer(name: str) -> Any:
    return writer(name, compiled(primitives.assign), compiled(_assign_copy))


def _site(loc: Any) -> int:
    return SITES.setdefault((loc.filename, loc.line), len(SITES))


def _print_mark(loc: Any) -> Any:
    """Stands for `print` or `breakpoint`: it has no effect on types, and `build` refuses it."""
    name = f"{PRINTS}{_site(loc)}"

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if name not in builder.module.globals:
            llvm.GlobalVariable(
                builder.module, intrinsics.WORD, name
            ).initializer = intrinsics.WORD(0)
        return context.get_dummy_value()

    return intrinsic(lambda typing: (types.none(), lower))


@cache
def _record(kind: type) -> Any:
    return namedtuple("record", [field.name for field in dataclasses.fields(kind)], rename=True)


def _frozen(value: Any) -> Any:
    """A constant in a form that Numba can compile in."""
    if isinstance(value, np.ndarray):
        # Numba refers to a large array by its address, so it must stay, and stay as it is.
        return _arrays.setdefault(fingerprint(value), np.array(value, order="C"))
    if type(value) is tuple:
        return tuple(map(_frozen, value))
    if isinstance(value, list | set | frozenset):
        if all(map(is_data, value)) and len({np.shape(item) for item in value}) < 2:
            return _frozen(np.array(value if isinstance(value, list) else sorted(value)))
    elif dataclasses.is_dataclass(value) and not isinstance(value, type | Checked | Role):
        parts = (getattr(value, field.name) for field in dataclasses.fields(value))
        return _record(type(value))(*map(_frozen, parts))
    return value


def _draws(value: Any) -> bool:
    """Whether this gives random numbers that would differ from one run to the next."""
    generators = random.Random | np.random.RandomState | np.random.Generator
    is_module = value is random or value is np.random
    return is_module or isinstance(getattr(value, "__self__", value), generators)


@register_pass(mutates_CFG=False, analysis_only=False)
class _Resolve(FunctionPass):
    """Put in what is known before typing: helper functions, constants and the views' methods."""

    _name = "gasworks_resolve"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        code = state.func_ir
        if state.flags.boundscheck:
            self.drop_text(state)
        code._definitions = ir_utils.build_definitions(code.blocks)
        for block in code.blocks.values():
            block.body = [new for old in block.body for new in self.rewrite(state, block, old)]
        code._definitions = ir_utils.build_definitions(code.blocks)
        state.typingctx.refresh()  # for the intrinsics that were just made
        return True

    def drop_text(self, state: Any) -> None:
        code, unused = state.func_ir, []
        code._definitions = ir_utils.build_definitions(code.blocks)
        for block in code.blocks.values():
            for made in list(block.find_exprs("call")):
                called = self.known(state, made.func)
                if called is print or called is breakpoint:
                    unused += [*made.args, *dict(made.kws).values()]
                    definition(code, made.func).value = _print_mark(made.loc)
                    definition(code, made.func).name = "known"
                    made.args, made.kws, made.vararg = [], (), None
            if isinstance(block.terminator, ir.Raise) and block.terminator.exception:
                unused.append(block.terminator.exception)
                block.body[-1] = static_raise(code, block.terminator)
        drop_unused(code, unused)

    def known(self, state: Any, node: Any) -> Any:
        """The constant, method, or struct or view type that an expression stands for."""
        node = definition(state.func_ir, node)
        if isinstance(node, ir.Global | ir.FreeVar):
            if isinstance(value := imported(node.value), FailedImport):
                problem = f"`{node.name}` cannot be imported: {value.problem}"
                raise errors.TypingError(MARK + problem + MARK, node.loc)
            return value
        if isinstance(node, ir.Arg) and isinstance(state.args[node.index], StructType | ViewType):
            return state.args[node.index]
        if isinstance(node, ir.Expr) and node.op == "call":
            called = self.known(state, node.func)
            return called if isinstance(called, Parents) else _UNKNOWN
        if not (isinstance(node, ir.Expr) and node.op == "getattr"):
            return _UNKNOWN
        base, name = self.known(state, node.value), node.attr
        if isinstance(base, Parents):
            if name not in base.methods:
                raise errors.TypingError(MARK + base.unknown(name) + MARK, node.loc)
            return Method(Checked(base.methods[name]))
        if base is np and name == "random":
            return np.random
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

        def callable_here(value: Any, checked: bool = False) -> Any:
            if (own := own_function(value)) and own.__code__.co_flags & inspect.CO_VARKEYWORDS:
                raise errors.TypingError("a function cannot take `**` keywords", loc)
            value = compiled(value, checked)
            if getattr(value, "is_compiling", False):  # too deep a call would end the process
                raise errors.TypingError("a function cannot call itself; use a loop", loc)
            return value

        def constant(value: Any) -> Any:
            if value is None or isinstance(value, str):
                return ir.Const(value, loc)
            usable = isinstance(value, type) and issubclass(value, tuple | Exception | enum.Enum)
            if isinstance(value, ModuleType | type) and not (usable or from_library(value)):
                return ir.Const(None, loc)  # its attributes have been put in
            value = callable_here(_frozen(value), bool(state.flags.boundscheck))
            try:
                state.typingctx.refresh()
                state.typingctx.resolve_value_type(value)
            except ValueError, errors.NumbaError:
                problem = f"compiled code cannot use this {type(value).__name__}"
                raise errors.TypingError(problem, loc) from None
            return ir.Global("known", value, loc)

        def call(function: Any, args: list[Any], target: Any, like: Any = None) -> list[Any]:
            callee = block.scope.redefine("$callee", loc)
            keywords, star = (like.kws, like.vararg) if like else ((), None)
            return [
                ir.Assign(ir.Global("known", callable_here(function), loc), callee, loc),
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
        if isinstance(found, Parents):  # `super()` is `self`, whose methods `known` has chosen
            return [ir.Assign(block.scope.get_exact(state.func_ir.arg_names[0]), target, loc)]
        if state.flags.boundscheck and _draws(found):
            problem = "these random numbers would differ in every run; use `self.random()`"
            raise errors.TypingError(MARK + problem + MARK, loc)
        if isinstance(found, Method) and found.computed:
            return call(found.function, [value.value], target)
        if found is _UNKNOWN or isinstance(found, StructType | ViewType):
            return [statement]
        if (
            isinstance(value, ir.Global | ir.FreeVar)
            and (from_library(found) or found is ir.UNDEFINED)
            and not isinstance(found, _CONTAINERS)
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
        guard(self, statement.value if isinstance(statement, ir.Assign) else None)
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
        site = _site(loc)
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


# Passes for what no kernel uses (`with`, `literally`, reports), which cost time all the same.
_SKIPPED = {
    "WithLifting",
    "InlineInlinables",
    "FindLiterallyCalls",
    "LiteralUnroll",
    "DumpParforDiagnostics",
}


class _Pipeline(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_Resolve, untyped_passes.InlineClosureLikes)
        ours = {typed_passes.NativeLowering: _Lowering}
        passes.passes = [
            (ours.get(each, each), name)
            for each, name in passes.passes
            if each.__name__ not in _SKIPPED
        ]
        passes._ENFORCING = False  # it would analyse the function again after each pass
        passes.finalize()
        return [passes]

    def compile_extra(self, function: Any) -> Any:
        try:
            return super().compile_extra(function)
        except Exception as error:
            if isinstance(error, GasworksError) or not self.state.flags.boundscheck:
                raise
            if self.state.typingctx.callstack and "site-packages" in function.__code__.co_filename:
                # The line that matters is the user's, which called into this package.
                raise errors.TypingError(f"`{function.__name__}` is not made for it") from None
            raise explain(error, function.__code__) from None
