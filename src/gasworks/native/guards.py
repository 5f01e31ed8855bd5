"""Checks in users' code where Numba would go on with a wrong number in silence."""

import math
import operator
from typing import Any

from numba.core import cgutils, errors, ir, types

_DOMAIN = ValueError, "math domain error"
_TO_INTEGER = OverflowError, "this float is NaN, infinite or too large for a 64-bit integer"
_POWER = ValueError, "an int to a negative power is no int; make the base a float, as in 2.0 ** x"
_SHIFT = OverflowError, "a 64-bit integer shifts by 0 to 63 places"

# For each function, the comparisons of its argument that make it fail. NaN is let through.
_OUTSIDE: dict[Any, tuple[tuple[str, float], ...]] = {
    math.sqrt: (("<", 0),),
    math.log1p: (("<=", -1),),
    **dict.fromkeys((math.log, math.log2, math.log10), (("<=", 0),)),
    **dict.fromkeys((math.asin, math.acos), (("<", -1), (">", 1))),
}
_ROUNDING = (int, round, math.floor, math.ceil, math.trunc)
_SHIFTS = (operator.lshift, operator.rshift, operator.ilshift, operator.irshift)


def fail_if(context: Any, builder: Any, condition: Any, error: tuple[type, str]) -> None:
    with cgutils.if_unlikely(builder, condition):
        context.call_conv.return_user_exc(builder, error[0], error[1:])


def guard(lower: Any, node: Any) -> None:
    """Emit the check, if any, that must come before an expression."""
    context, builder = lower.context, lower.builder

    def read(variable: Any, kind: Any) -> Any:
        return context.cast(
            builder, lower.loadvar(variable.name), lower.typeof(variable.name), kind
        )

    if not isinstance(node, ir.Expr):
        return
    if node.op == "getattr" and node.attr == "flat":
        raise errors.TypingError("indices into `flat` are not checked; use `ravel()`", node.loc)
    if node.op == "call" and len(node.args) == 1 and not node.kws:
        function = getattr(lower.typeof(node.func.name), "typing_key", None)
        given = lower.typeof(node.args[0].name)
        if function in _OUTSIDE and isinstance(given, types.Float | types.Integer):
            x = read(node.args[0], types.float64)
            for how, bound in _OUTSIDE[function]:
                fail_if(context, builder, builder.fcmp_ordered(how, x, x.type(bound)), _DOMAIN)
        elif function in _ROUNDING and isinstance(given, types.Float):
            x = read(node.args[0], types.float64)
            for how, bound in ("<", -(2.0**63)), (">=", 2.0**63):
                outside = builder.fcmp_unordered(how, x, x.type(bound))
                fail_if(context, builder, outside, _TO_INTEGER)
    elif node.op in ("binop", "inplace_binop") and all(
        isinstance(lower.typeof(side.name), types.Integer) for side in (node.lhs, node.rhs)
    ):
        if node.fn in (operator.pow, operator.ipow):
            x = read(node.rhs, types.int64)
            fail_if(context, builder, builder.icmp_signed("<", x, x.type(0)), _POWER)
        elif node.fn in _SHIFTS:
            x = read(node.rhs, types.int64)
            fail_if(context, builder, builder.icmp_unsigned(">", x, x.type(63)), _SHIFT)
