"""Numba's IR for `super()`, and for `raise` and `print`, whose text is never built.

Text takes Numba seconds to compile, and it cannot write a float. So an error keeps the fixed parts
of its message, and a `print` is typed as if it were not there.
"""

import operator
from typing import Any

from numba.core import byteflow, interpreter, ir, ir_utils

from .digests import from_library

GAP = "..."


def _trace_super(runner: Any, state: Any, instruction: Any) -> None:
    state.pop()  # `self`
    state.pop()  # its class, which leaves `super`
    runner.op_LOAD_ATTR(state, instruction)


def _interpret_super(reader: Any, instruction: Any, item: str, res: str) -> None:
    name = reader.code_names[instruction.arg >> 2]
    reader.store(ir.Expr.getattr(reader.get(item), name, loc=reader.loc), res)


# `super().name` is one instruction, which Numba does not know.
byteflow.TraceRunner.op_LOAD_SUPER_ATTR = _trace_super
interpreter.Interpreter.op_LOAD_SUPER_ATTR = _interpret_super


def _trace_format(runner: Any, state: Any, instruction: Any) -> None:
    if instruction.opname == "FORMAT_WITH_SPEC":
        state.pop()
    runner.op_FORMAT_SIMPLE(state, instruction)


def _interpret_format(reader: Any, instruction: Any, value: str, res: str, strvar: str) -> None:
    reader.store(ir.Global("format", format, loc=reader.loc), strvar)
    reader.store(ir.Expr.call(reader.get(strvar), (reader.get(value),), (), loc=reader.loc), res)


# Nor does it know `{x:.2f}` and `{x!r}`. As calls of `format`, they fail only if the text is used.
for _name in "op_FORMAT_WITH_SPEC", "op_CONVERT_VALUE":
    setattr(byteflow.TraceRunner, _name, _trace_format)
    setattr(interpreter.Interpreter, _name, _interpret_format)


def definition(code: Any, node: Any) -> Any:
    return ir_utils.guard(ir_utils.get_definition, code, node) if isinstance(node, ir.Var) else node


def _text(code: Any, variable: Any) -> str:
    node = definition(code, variable)
    if isinstance(node, ir.Const | ir.Global | ir.FreeVar):
        return str(node.value)
    if isinstance(node, ir.Expr) and node.op == "binop" and node.fn is operator.add:
        return (_text(code, node.lhs) + _text(code, node.rhs)).replace(GAP * 2, GAP)
    return GAP


def static_raise(code: Any, statement: Any) -> Any:
    """`raise Error(message)` with what is known of the message; other forms stay as they are."""
    made = definition(code, statement.exception)
    called = isinstance(made, ir.Expr) and made.op == "call"
    kind = getattr(definition(code, made.func) if called else made, "value", None)
    if not (isinstance(kind, type) and issubclass(kind, BaseException)):
        return statement
    if not from_library(kind):  # whoever loads the cached code may not be able to import it
        kind = type(kind.__name__, (Exception,), {})
    text = ", ".join(_text(code, each) for each in (made.args if called else ()))
    advice = " (--kernel python shows the values)" if GAP in text else ""
    return ir.StaticRaise(kind, (text + advice,), statement.loc)


def drop_unused(code: Any, variables: list[Any]) -> None:
    """Remove the statements that made these temporaries, where nothing else needs them."""
    for variable in variables:
        found = [
            (block, statement)
            for block in code.blocks.values()
            for statement in block.body
            if variable in statement.list_vars()
        ]
        if variable.is_temp and len(found) == 1:
            block, statement = found[0]
            if isinstance(statement, ir.Assign) and statement.target == variable:
                block.body = [each for each in block.body if each is not statement]
                variables += statement.list_vars()
