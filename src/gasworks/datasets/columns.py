"""Which columns of a file or table hold what."""

import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from gasworks.datasets.options import ReadOptions
from gasworks.errors import InputError

# Keys for the columns that the loader treats specially. No user's column is named like them.
WEIGHT = "\0weight"
DIRECTION = "\0direction"

_USUAL = {
    "source": ("source", "src", "from", "user", "startid"),
    "target": (
        "target", "dst", "to", "dest", "destination", "tgt", "item", "movie", "product", "endid",
    ),
    "weight": ("weight", "weights"),
    "rating": ("rating",),
    "time": ("timestamp", "time", "date"),
    "id": ("id", "node", "vertex"),
    "vertex": ("", "id", "node", "nodes", "vertex", "vertices", "name", "user", "item"),
}  # fmt: skip
_USUAL_PAIRS: dict[str, tuple[str, ...]] = dict.fromkeys(_USUAL["source"][:3], _USUAL["target"][:5])
# These choose the columns of a header, but are too ordinary as words to show that a row is one.
_PAIRS = _USUAL_PAIRS | {
    "origin": ("destination", "dest"),
    "sender": ("recipient", "receiver"),
    "caller": ("callee",),
    "follower": ("followee", "followed", "following"),
    "citing": ("cited",),
    "subject": ("object",),
    "head": ("tail",),
    "customer": ("product", "item"),
    "visitorid": ("itemid",),
    "start": ("end",),
}
_TIME_WORDS = {"time", "date", "timestamp", "datetime", "year", "valid", "at"}
_TYPE = re.compile(r":(?:float|double|int|long|string|token)$|(?<=_ID)\(.*")  # Neo4j's weight:float
_DATE = re.compile(r"(\d{4}([-/])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{4})([ T]+\d\d?:\d\d.*)?")


@dataclass
class Fields:
    """The columns to read, by position from 0, and what the user should hear about the choice."""

    ids: list[int]
    numbers: dict[str, int] = field(default_factory=dict)
    texts: dict[str, int] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)  # for `Origin`
    notices: list[str] = field(default_factory=list)

    @property
    def used(self) -> list[int]:
        """Every position, once, in ascending order."""
        return sorted({*self.ids, *self.numbers.values(), *self.texts.values()})


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", _TYPE.sub("", name).lower())


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+", name[:100])]


def holds(column: Iterable[Any]) -> str:
    """Whether the first cells of a column are "dates" or "words"; or else ""."""
    cells = [cell for cell in map(str, islice(column, 10)) if cell]
    if cells and all(map(_DATE.fullmatch, cells)):
        return "dates"
    return "words" if cells and all(cell[0].isalpha() for cell in cells) else ""


def find_usual(names: Sequence[str], role: str) -> int | None:
    """The column with the most usual name for `role`, whatever its case, marks or id suffix."""
    plain = list(map(_plain, names))
    for usual in _USUAL[role]:
        for suffix in ("", "id", "node", "nodeid", "vertex", "vertexid"):
            if usual + suffix and usual + suffix in plain:
                return plain.index(usual + suffix)
    return None


def find_ends(
    names: Sequence[str], pairs: dict[str, tuple[str, ...]] = _USUAL_PAIRS
) -> tuple[int | None, int | None]:
    """The source and the target by their usual names, or by a pair like from_city and to_city."""
    ends = find_usual(names, "source"), find_usual(names, "target")
    if None not in ends:
        return ends
    words = list(map(_words, names[:100]))
    for at, each in enumerate(words):
        # A start is a place only if it says so: it is as often a time.
        span = "start" in each and {"id", "node", "station"}.isdisjoint(each)
        for k, word in enumerate(each if _TIME_WORDS.isdisjoint(each) and not span else ()):
            for usual in pairs.get(word, ()):
                if (partner := [*each[:k], usual, *each[k + 1 :]]) in words:
                    return at, words.index(partner)
    return ends


def _keys_rows(names: Sequence[str]) -> bool:
    """Whether the first column is a table's own key, as in id,user_id,friend_id or index,u,v."""
    key, one, other = [*map(_plain, names[:3]), "", "", ""][:3]
    if key not in ("id", "index", "row", "no", "x"):  # these may as well be vertices
        return key in ("edgeid", "rowid", "linkid", "unnamed0")
    twins = one[:-1] == other[:-1] and one[-1:] + other[-1:] in ("ab", "uv", "ij", "12")
    ids = sum(_words(name)[-1:] == ["id"] for name in names[1:3]) == 2
    return twins or (ids and "parent" not in one + other)


def position(column: str | int, names: Sequence[str], width: int, option: str) -> int:
    """The position of a column given by its name or by its number from 1."""
    if isinstance(column, str):
        for spell in (str, lambda name: name.strip("#% ").casefold()):
            matches = [at for at, name in enumerate(names) if spell(name) == spell(column)]
            if len(matches) > 1:
                raise InputError(f"{option}: several columns are named {column!r}; give a number")
            if matches:
                return matches[0]
    if re.fullmatch(r"[0-9]{1,9}", str(column)) and 1 <= int(column) <= width:
        return int(column) - 1
    known = (
        f"the columns are {', '.join(map(repr, names[:20]))}, or" if names else "the columns are"
    )
    raise InputError(f"{option}: there is no column {column!r}; {known} 1 to {width}")


def edge_fields(
    names: Sequence[str],
    width: int,
    options: ReadOptions,
    unused: Container[int] = (),
    declared: bool = False,
    kinds: Sequence[str] = (),
) -> Fields:
    """Choose the columns of edges. `names` is empty if there is no header.

    The `unused` columns hold no data, and `declared` says that the third one is a weight. `kinds`
    says what each column `holds`, if that is known.
    """

    def given(role: str) -> int | None:
        column = getattr(options, role)
        return None if column is None else position(column, names, width, f"--{role}")

    def label(at: int) -> str:
        return repr(names[at]) if names and names[at] else f"column {at + 1}"

    ignored = options.weight == "none"
    chosen = {"source": given("source"), "target": given("target")}
    chosen["weight"] = None if ignored else given("weight")
    if chosen["source"] is not None and chosen["source"] == chosen["target"]:
        raise InputError("--source and --target name the same column")
    usual = dict(zip(("source", "target"), find_ends(names, _PAIRS), strict=True))
    usual |= {role: find_usual(names, role) for role in ("weight", "rating")}
    free = [at for at in range(width) if at not in unused]
    dates = {at for at, kind in enumerate(kinds) if kind == "dates" and not declared}
    # Exports tend to put a time or a key before the ids.
    asides = {find_usual(names, "time"), *dates, 0 if _keys_rows(names) else None}
    likely = [at for at in free if at not in {*asides, usual["weight"], usual["rating"]}][:2]
    asides = asides if len(likely) == 2 else set()
    # One such name alone may mean something else, as in the header `node1,node2,source`.
    if any(usual[role] is None and chosen[role] is None for role in ("source", "target")):
        usual |= {role: None for role in ("source", "target") if usual[role] not in likely}
    for role, at in usual.items():
        if chosen.get(role) is None:
            chosen[role] = None if at in chosen.values() else at
    extra = {str(name): position(name, names, width, "columns") for name in options.columns}
    free = [at for at in free if at not in chosen.values()]
    guessed = None in (chosen["source"], chosen["target"])
    ends = []
    for at in (chosen["source"], chosen["target"]):
        if at is None:
            if not free:
                raise InputError("an edge needs two columns, a source and a target")
            at = min(free, key=lambda each: each in asides)
            free.remove(at)
        ends.append(at)

    fields = Fields(ends, extra, labels={"source": label(ends[0]), "target": label(ends[1])})
    other_ends = "--source and --target choose the columns"
    if passed := [at for at in free if at < min(ends) and guessed]:
        fields.notices.append(f"{label(passed[0])} is passed over; {other_ends}")
    kind = next((at for at in free if names and names[at].lower() == "type"), None)
    if kind is not None and not options.bipartite:
        fields.texts[DIRECTION] = kind
    # A column before the ids, such as a row number, is nobody's idea of the third.
    taken = {kind, *extra.values()}
    taken |= {at for at, name in enumerate(names) if name.lower() in ("id", "label")}
    spare = [at for at in free if at > min(ends) and at not in taken]
    spare.sort(key=lambda at: at in dates or (bool(names) and _plain(names[at]) == "timestamp"))
    third = chosen["rating"] if chosen["rating"] is not None else next(iter(spare), None)
    weight = None if ignored else chosen["weight"]
    if weight is None and third is not None and not ignored:
        if declared or options.third_is_weight:
            weight = third
        plain = declared or (options.bipartite and third == chosen["rating"])
        if options.third_is_weight and not plain:
            fields.notices.append(f"taking {label(third)} as the weight (--weight none ignores it)")
        elif weight is None:
            worded = third < len(kinds) and kinds[third] == "words"
            cure = other_ends if worded else f"if it holds weights, give --weight {third + 1}"
            fields.notices.append(f"{label(third)} is not used; {cure}")
    if weight is not None:
        fields.numbers[WEIGHT] = weight
        fields.labels["weight"] = label(weight)
    return fields


def vertex_fields(names: Sequence[str], width: int, unused: Container[int] = ()) -> Fields:
    """Choose the columns of a table of vertices: the first holds the ids, and all are kept."""
    first, *others = [at for at in range(width) if at not in unused] or [0]
    return Fields([first], texts={(names[at] if names else "") or str(at + 1): at for at in others})
