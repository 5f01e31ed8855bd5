"""Values as text that a terminal shows and does not obey."""

from typing import Any


def printable(value: Any) -> str:
    if isinstance(value, list):
        return "[" + ", ".join([*map(printable, value[:4]), *["..."] * (len(value) > 4)]) + "]"
    text = "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
