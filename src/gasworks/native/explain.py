"""One line for the user, out of Numba's page."""

import re
from types import CodeType

from ..errors import ProgramError, at_line

# Numba rewords errors as it passes them up; ours are found again between these marks.
MARK = "\x1f"

_REASONS = {
    r"unsupported opcode": "compiled code has no such statement or expression",
    r"yield in a closure": "a generator expression; make it a list comprehension or a loop",
    r"exception_match": "only `except Exception` compiles",
    r"Cannot unify (.*?) and (.*?) for '": r"a variable cannot be both \1 and \2",
    r"Can't unify return type .*?: (.*)": r"it returns values of different types: \1",
    r"attribute '(\w+)' of type Module\(<module '([\w.]+)'": r"there is no \2.\1",
    r"Invalid use of ([a-z]+\d*) with parameters": r"a number (\1) cannot be called",
}


def cannot_compile(file: str, line: int, reason: str) -> ProgramError:
    way_out = 'run it with --kernel python (kernel="python"), where all of Python works'
    return at_line(file, line, f"cannot compile this ({reason}); change it, or {way_out}")


def _reason(error: Exception, text: str) -> str:
    for pattern, reason in _REASONS.items():
        if found := re.search(pattern, text):
            return found.expand(reason)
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
