"""Which columns of a file or table hold what."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, field

from gasworks.datasets.options import ReadOptions
from gasworks.errors import InputError

# Keys for the columns that the loader treats specially. No user's column is named like them.
WEIGHT = "\0weight"
DIRECTION = "\0direction"

_USUAL = {
    "source": ("source", "src", "from", "user"),
    "target": ("target", "dst", "to", "dest", "destination", "tgt", "item", "movie", "product"),
    "weight": ("weight", "weights"),
    "rating": ("rating",),
    "time": ("timestamp", "time", "date"),
    "vertex": ("", "id", "node", "nodes", "vertex", "vertices", "name", "user", "item"),
}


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
    return re.sub(r"[\W_]+", "", name.lower())


def find_usual(names: Sequence[str], role: str) -> int | None:
    """The column with the most usual name for `role`, whatever its case, marks or id suffix."""
    plain = list(map(_plain, names))
    for usual in _USUAL[role]:
        for suffix in ("", "id", "node", "nodeid", "vertex", "vertexid"):
            if usual + suffix and usual + suffix in plain:
                return plain.index(usual + suffix)
    return None


def find_ends(names: Sequence[str]) -> tuple[int | None, int | None]:
    """The source and the target by their usual names, or by a pair like from_city and to_city."""
    ends = find_usual(names, "source"), find_usual(names, "target")
    if None not in ends:
        return ends
    words = [re.findall(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+", name[:100]) for name in names[:100]]
    words = [[word.lower() for word in each] for each in words]
    for at, each in enumerate(words):
        for k in (k for k, word in enumerate(each) if word in _USUAL["source"][:3]):
            for usual in _USUAL["target"][:5]:
                if (partner := [*each[:k], usual, *each[k + 1 :]]) in words:
                    return at, words.index(partner)
    return ends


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
) -> Fields:
    """Choose the columns of edges. `names` is empty if there is no header.

    The `unused` columns hold no data, and `declared` says that the third one is a weight.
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
    usual = dict(zip(("source", "target"), find_ends(names), strict=True))
    usual |= {role: find_usual(names, role) for role in ("weight", "rating")}
    free = [at for at in range(width) if at not in unused]
    # One such name alone may mean something else, as in the header `node1,node2,source`.
    if any(usual[role] is None and chosen[role] is None for role in ("source", "target")):
        others = (usual["weight"], usual["rating"], find_usual(names, "time"))
        likely = [at for at in free if at not in others][:2]
        usual |= {role: None for role in ("source", "target") if usual[role] not in likely}
    for role, at in usual.items():
        if chosen.get(role) is None:
            chosen[role] = None if at in chosen.values() else at
    extra = {str(name): position(name, names, width, "columns") for name in options.columns}
    free = [at for at in free if at not in chosen.values()]
    time = find_usual(names, "time")
    ends = []
    for at in (chosen["source"], chosen["target"]):
        if at is None:
            if not free:
                raise InputError("an edge needs two columns, a source and a target")
            at = min(free, key=lambda each: each == time)
            free.remove(at)
        ends.append(at)

    fields = Fields(ends, extra, labels={"source": label(ends[0]), "target": label(ends[1])})
    kind = next((at for at in free if names and names[at].lower() == "type"), None)
    if kind is not None and not options.bipartite:
        fields.texts[DIRECTION] = kind
    # A column before the ids, such as a row number, is nobody's idea of the third.
    taken = {kind, *extra.values()}
    taken |= {at for at, name in enumerate(names) if name.lower() in ("id", "label")}
    spare = [at for at in free if at > min(ends) and at not in taken]
    third = chosen["rating"] if chosen["rating"] is not None else next(iter(spare), None)
    weight = None if ignored else chosen["weight"]
    if weight is None and third is not None and not ignored:
        if declared or options.third_is_weight:
            weight = third
        plain = declared or (options.bipartite and third == chosen["rating"])
        if options.third_is_weight and not plain:
            fields.notices.append(f"taking {label(third)} as the weight (--weight none ignores it)")
        elif weight is None:
            fields.notices.append(
                f"{label(third)} is not used; if it holds weights, give --weight {third + 1}"
            )
    if weight is not None:
        fields.numbers[WEIGHT] = weight
        fields.labels["weight"] = label(weight)
    return fields


def vertex_fields(names: Sequence[str], width: int, unused: Container[int] = ()) -> Fields:
    """Choose the columns of a table of vertices: the first holds the ids, and all are kept."""
    first, *others = [at for at in range(width) if at not in unused] or [0]
    return Fields([first], texts={(names[at] if names else "") or str(at + 1): at for at in others})
