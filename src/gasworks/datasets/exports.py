"""What spreadsheets, statistics packages and SQL clients put around a table."""

import re
from itertools import pairwise

# Lines drawn above and below rows, Markdown's fences, and a client's count of the rows.
FRAME = (
    r"(?<![^\r\n])(?:(?=[^\r\n]{0,80}?(?:---|===|[+|:]--))[-=+|:,; \t]++|```[a-z]*+"
    r"|\([0-9]++ rows?(?: affected)?\)|[0-9]++ rows? in set[ -~]*+)(?![^\r\n])"
)
# The brackets and quotes of printed tuples, as in Spark's text files: ('ann', 'bob')
_BRACKETS = r"(?<![^\r\n])[(\[]'?|'?[)\]],?(?![^\r\n])|'(?=,)|(?<=,)'|(?<=, )'"
_TUPLES = re.compile(r"(?:[(\[][^][(),\r\n]++,[^][()\r\n]++[)\]],?(?:[\r\n]++|\Z))++")
# What NetworkX's write_edgelist puts around a weight, or in place of one.
_BRACES = r"\{'weight':|(?:(?<= )\{)?\}(?![^\r\n])"
_ATTRIBUTES = re.compile(r"(?:[^{}\r\n]++(?<= )\{(?:'weight': [-+.\de]++)?\}(?:[\r\n]++|\Z))++")
_COLUMN_NUMBER = re.compile(r"(?:V|X|_c|[Cc]olumn[_ ]?|)([0-9]{1,4})")


def find_noise(head: str) -> str:
    """A pattern for what is drawn around the cells of this file, or "" if nothing is."""
    if _TUPLES.fullmatch(head):
        return _BRACKETS
    if _ATTRIBUTES.fullmatch(head):
        return _BRACES
    return FRAME if re.search(FRAME, head) else ""


def blank_out(noise: str, text: bytes) -> bytes:
    """`text` with blanks in place of the `noise`, so that all else stays where it was."""
    # Most blocks lie inside the frame, and a plain search is ten times as fast as the pattern.
    if not noise or (noise == FRAME and not any(m in text for m in (b"--", b"=", b"`", b" row"))):
        return text
    return re.sub(noise.encode(), lambda match: b" " * len(match[0]), text)


def underlines(head: str, at: int, columns: int) -> bool:
    """Whether the line that starts `at` is a rule with a stroke for each of the `columns`."""
    rule = re.compile(FRAME).match(head, at)
    return bool(rule and len(re.findall("[-=]+", rule[0])) >= columns)


def numbers_rows(rows: list[list[str]]) -> bool:
    """Whether the first cells could be row numbers, of which a filter may have left only some."""
    firsts = [cells[0] for cells in rows]
    plain = all(re.fullmatch("[0-9]{1,18}", cell) for cell in firsts)
    return bool(firsts) and plain and all(a < b for a, b in pairwise(map(int, firsts)))


def numbers_columns(names: list[str]) -> bool:
    """Whether these are names that a program made up: 0, 1 or V1, V2 or _c0, _c1."""
    numbers = [int(match[1]) if (match := _COLUMN_NUMBER.fullmatch(n)) else -1 for n in names]
    first = 0 if "".join(names).isdigit() or numbers[:1] == [0] else 1
    return bool(names) and numbers == list(range(first, first + len(names)))


def is_matrix(rows: list[list[str]], whole: bool) -> bool:
    """Whether there is a column for each row. The `rows` are the first, or the `whole` file."""
    top, *below = rows
    labelled = not top[0] and top[1 : len(rows)] == [cells[0] for cells in below]
    if labelled and len(top) > (4 if numbers_columns(top[1:]) else 2):
        return len(top) == len(rows) or not whole
    bits = all(cell in ("0", "1") for cells in rows for cell in cells)
    return bits and len(top) > 3 and (len(top) == len(rows) if whole else len(top) >= len(rows))
