"""One line for the user, out of Numba's page."""

import re
from types import CodeType

from ..errors import ProgramError, at_line

# Numba rewords errors as it passes them up; ours are found again between these marks.
MARK = "\x1f"


def cannot_compile(file: str, line: int, reason: str) -> ProgramError:
    way_out = 'run it with --kernel python (kernel="python"), where all of Python works'
    return at_line(file, line, f"cannot compile this ({reason}); change it, or {way_out}")


def _reason(error: Exception, text: str) -> str:
    if "UnsupportedBytecode" in type(error).__name__ and "opcode" in text:
        return "compiled code has no such statement or expression"
    if found := re.search(r"Can(?:not|'t) unify (?:return type from .*?: )?(.*?) and (.*)", text):
        first, second = found[1], re.split(r" for '|\. ", found[2])[0].rstrip(".")
        return f"a variable or a result cannot be both {first} and {second}"
    lines = [each.strip() for each in text.splitlines() if each.strip()]
    lines = [each for each in lines if not each.startswith("Failed in ")] or [repr(error)]
    call = next((each[4:] for each in lines if each.startswith(">>> ")), "")
    return f"there is no {call}" if call else lines[0].split(". Raised from")[0].rstrip(".:")


def explain(error: Exception, code: CodeType) -> ProgramError:
    """The error for a user's function that Numba could not compile."""
    text, file = re.sub(r"\x1b\[[0-9;]*m", "", str(error)), code.co_filename
    lines = re.findall(re.escape(file) + r'(?:", line | \()(\d+)', text)
    line = int(lines[0]) if lines else code.co_firstlineno
    if getattr(getattr(error, "loc", None), "filename", None) == file:
        line = error.loc.line  # type: ignore[attr-defined]
    if MARK in text:
        return at_line(file, line, " ".join(text.split(MARK)[1].split()))
    if found := re.search(r"name '\w+' is not defined", text):
        return at_line(file, line, found[0])
    if "readonly array" in text and re.search(r"setitem|modify|function i[a-z]+>", text):
        return at_line(file, line, "this vector cannot be written here")
    reason = re.sub(r"view_([\w.]+)_[0-9a-f]{32}", r"`\1`", _reason(error, text))
    reason = re.sub(r"Literal\[(\w+)\]\(.*?\)", r"\1", reason).replace("unicode_type", "str")
    return cannot_compile(file, line, reason[:200])
