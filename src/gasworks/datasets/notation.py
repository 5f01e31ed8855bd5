"""How a file writes its numbers."""

import re
from typing import Any, NamedTuple

_DOUBTFUL = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # a thousand, or one and a bit?
_GROUPED = re.compile(r"([-+]?[1-9]\d{0,2}([., \xa0\u202f'])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")


class Notation(NamedTuple):
    """The decimal mark that a file uses, and whether it plainly puts marks between thousands."""

    decimal: str = "."
    grouped: bool = False

    @classmethod
    def of(cls, cells: list[str], separator: str) -> Notation:
        """The notation that a file's first numbers show."""
        plain = [cell for cell in cells if not _DOUBTFUL.fullmatch(cell)]
        for match in filter(None, map(_GROUPED.fullmatch, plain)):
            if match[2] in ".,":
                return cls("," if match[2] == "." else ".", True)
        marks = (mark for cell in plain or cells for mark in re.findall("[.,]", cell))
        if separator == "," and not plain:
            return cls()
        return cls(next(marks, "," if separator == ";" else "."))

    def read(self, cell: Any) -> float:
        """A cell as a number. Raises ValueError, with the cause."""
        if cell is None:
            raise ValueError("a weight is missing")
        text = cell
        if isinstance(cell, str):
            text = cell.replace("\u2212", "-")
            doubtful = _DOUBTFUL.fullmatch(text)
            if doubtful and self.decimal not in text and not self.grouped:
                raise ValueError(f"{cell!r} is ambiguous: is that a mark between thousands?")
            if (match := _GROUPED.fullmatch(text)) and not (doubtful and self.decimal in text):
                text = f"{match[1].replace(match[2], '')}.{match[3] or 0}"
            text = text.replace(",", ".").replace("_", "?")  # Python would take 1_0 for 10
        try:
            return float(text)
        except TypeError, ValueError, OverflowError:
            raise ValueError(f"{cell!r:.60} is not a number") from None
