"""Which separator the first rows of a text file have."""

from gasworks.datasets.columns import find_ends
from gasworks.datasets.options import BLANKS, SEPARATORS
from gasworks.datasets.sample import are_numbers, first_rows

_ARROWS = ("->", "-->", "=>", ">", "→", "<->", "--", "-")


def has_arrow(cells: list[str]) -> bool:
    return len(cells) > 2 and cells[1] in _ARROWS


def find_separator(head: str, at: int, vertices: bool) -> str:
    samples = {
        separator: first_rows(head, at, separator, 2)
        for separator in SEPARATORS.values()
        if separator in head or separator in (BLANKS, "\t")
    }

    def fit(separator: str) -> float:
        rows = samples[separator]
        return sum(row.width > 1 and not row.torn for row in rows) / max(len(rows), 1)

    def body(separator: str) -> list[list[str]]:
        """The later half of the rows, which is past any title or header."""
        return [row.cells for row in samples[separator][len(samples[separator]) // 2 :]]

    def merit(separator: str) -> tuple[bool, bool, float, bool]:
        numbered = all(are_numbers(cells[:2]) and len(cells) > 1 for cells in body(separator))
        prose = separator != "\t" and head.count(separator + " ") == head.count(separator)
        return fit(separator) > 0.5, numbered and fit(separator) > 0, fit(separator), not prose

    def explains_commas(separator: str) -> bool:
        """Whether, split this way, commas are decimal marks or inside NetworkX's {attributes}."""
        ends = 1 if vertices else 2
        return fit(separator) > 0.5 and all(
            "," not in "".join(cells[:ends])
            and len(cells) > ends
            and (cells[ends].startswith("{") or are_numbers([c for c in cells if "," in c]))
            for cells in body(separator)
        )

    for separator, rows in samples.items():  # a header with the usual names settles it
        header = rows[0].cells if rows else []
        fits = all(len(cells) == len(header) for cells in body(separator))
        if fits and all(map(str.isidentifier, header)) and None not in find_ends(header):
            return separator
    best = max((separator for separator in samples if separator != BLANKS), key=merit)
    if best == ",":
        best = next((other for other in samples if other != "," and explains_commas(other)), ",")
    if best == "::" and all(len(cells) > 1 and ":" in cells[1] for cells in body(BLANKS)):
        return BLANKS  # IPv6 addresses
    if fit(best) > 0.5 or fit(best) >= fit(BLANKS) > 0 or fit(best) > fit(BLANKS):
        return best
    lines = [row.cells for row in samples[BLANKS]]
    # An arrow that is a column of its own may have a weight behind it.
    if not (vertices or all(map(has_arrow, lines))):
        for arrow in ("<->", "-->", "->", "→"):
            if all(" ".join(cells).count(arrow) == 1 for cells in lines):
                return arrow
    # Names with blanks in them, one on each line, are a list of vertices and not a table.
    table = all(len(c) > 1 and (are_numbers(c[:1]) or are_numbers(c[1:2])) for c in body(BLANKS))
    return "\t" if vertices and not table else BLANKS
