"""The one loader. Each worker reads its share of the rows, and together they number the ids."""

import logging
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from gasworks import clock
from gasworks.datasets import convert
from gasworks.datasets.columns import DIRECTION, WEIGHT
from gasworks.datasets.files import paths_of
from gasworks.datasets.group import Alone, Group, even_out, place, together
from gasworks.datasets.inputs import open_input
from gasworks.datasets.limits import memory_needed, require_memory, require_size
from gasworks.datasets.numbering import Numbered, splitters
from gasworks.datasets.options import ReadOptions
from gasworks.datasets.output import check_output, whole_file
from gasworks.datasets.rows import KINDS, Attempt, BadRow, Retry, Source, as_kinds
from gasworks.datasets.scan import Account, Scan, tasks
from gasworks.datasets.tables import Part
from gasworks.datasets.vertices import read_vertex_ids
from gasworks.errors import InputError
from gasworks.graph import Graph, Ids
from gasworks.graph.graph import share

log = logging.getLogger("gasworks.datasets")


def read(data: Any, **options: Any) -> Graph:
    """Read a graph from files, a folder, "-", a table, pairs, an array, a matrix or NetworkX.

    The options are the fields of `ReadOptions`.

    >>> graph = read([("ann", "bob"), ("bob", "cy"), ("ann", "bob")], simple=True)
    >>> graph, graph.ids.to_list()
    (<Graph: 3 vertices, 2 edges, directed>, ['ann', 'bob', 'cy'])
    """
    return load(data, ReadOptions.of(options), Alone())


def load(data: Any, options: ReadOptions, group: Group) -> Graph:
    """This worker's slice of the graph. Every worker of the group calls it at once."""
    with clock.phase("read"), ExitStack() as cleanup:
        own = isinstance(data, Part)

        def look() -> Graph | list[Source]:
            if group.rank == 0 and options.bad_rows is not None:
                inputs = [*(paths_of(data) or []), *(paths_of(options.vertices) or [])]
                check_output(options.bad_rows, inputs, table=False)
            if group.rank and not own:
                return []
            opened = open_input(data, options, cleanup)
            return _adjusted(opened, options) if isinstance(opened, Graph) else opened

        opened = together(group, look)
        if isinstance(opened, Graph):
            parts = [opened.slice(rank, group.size) for rank in range(group.size)]
        else:
            parts = [None if own else opened] * group.size  # type: ignore[list-item]
        opened = opened if own else group.exchange(parts)[0]
        graph = opened if isinstance(opened, Graph) else _from_rows(opened, own, options, group)
        return _simple(graph, options.merge, group) if options.simple else graph


def _adjusted(graph: Graph, options: ReadOptions) -> Graph:
    """Apply the options to a graph that came whole. Unchanged, it stays the same object."""
    if options.source is not None or options.target is not None:
        raise InputError(f"{graph.origin.name} has no columns for --source and --target to choose")
    weight = options.weight
    if weight == "none" and graph.weight is not None:
        graph = replace(graph, weight=None, origin=replace(graph.origin, weight=None))
    elif weight in graph.columns:
        origin = replace(graph.origin, weight=repr(weight))
        graph = replace(graph, weight=graph.columns[str(weight)], origin=origin)
    elif weight not in (None, "none") and (
        graph.weight is None or repr(weight) not in (graph.origin.weight, "'weight'")
    ):
        raise InputError(f"{graph.origin.name} has no weights named {weight!r}")
    for name in options.columns:
        if str(name) not in graph.columns:
            raise InputError(f"{graph.origin.name} has no column {name!r}; read it with columns=")
    if options.undirected and not graph.undirected:
        graph = replace(graph, undirected=True)
    if options.ids == "text" and graph.ids.kind != "text":
        graph = replace(graph, ids=Ids([str(each) for each in graph.ids]))
    if options.vertices is not None:
        listed = read_vertex_ids(options.vertices, options)
        if len(new := np.flatnonzero(graph.ids.find(listed) < 0)):
            added = listed.take(new)
            added = Ids([str(each) for each in added]) if graph.ids.kind == "text" else added
            graph = convert.renumbered(graph, Ids.concat([graph.ids, added]))
    if options.bipartite and graph.users is None:
        users, source = np.unique(graph.source, return_inverse=True)
        items, target = np.unique(graph.target, return_inverse=True)
        ids = graph.ids.take(np.append(users, items))
        graph = replace(
            graph, ids=ids, n=len(ids), source=source, target=target + len(users), users=len(users)
        )
    if options.nonnegative:
        graph.require_weights()
    return graph


def _from_rows(sources: list[Source], own: bool, options: ReadOptions, group: Group) -> Graph:
    model: Source = sources[0] if sources else None  # type: ignore[assignment]
    if own:  # a worker may have no table, and its peers' must not travel
        bare = model and Source(model.origin, model.fields, 0)
        model = next(filter(None, group.gather_all(bare)), None)  # type: ignore[arg-type]
        if not model:
            raise InputError("no worker was given a table")
    origin = model.origin
    if len(sources) > 1 and not own:
        origin = replace(origin, name=f"{origin.name} and {len(sources) - 1} more")

    scan, listed, accounts = _scan(sources, own, model, options, group)
    set_aside = together(group, lambda: _report(sources, own, accounts, options, group))
    spaces = []
    for space, numbering in enumerate(scan.spaces):
        ends = [scan.ends[space]] if options.bipartite else scan.ends
        spaces.append(numbering.finish([*ends, *listed[space]], group))
    n = sum(space.total for space in spaces)
    users = spaces[0].total if options.bipartite else None
    if users:
        scan.ends[1] += users
    first_row, edges = place(group, scan.rows)
    require_size(n, edges, origin.name)
    direction, weight = scan.values.pop(DIRECTION, None), scan.values.pop(WEIGHT, None)
    needed = memory_needed(n // group.size, edges // group.size, weight is not None)
    held = scan.rows * (8 if weight is None else 16)
    what = f"{origin.name}, with {n:,} vertices and {edges:,} edges,"
    together(group, lambda: require_memory(needed, what, held))
    if not edges and group.rank == 0:
        log.warning("%s has no edges", origin.name)
    graph = Graph(
        _even_ids(spaces, group),
        scan.ends[0],
        scan.ends[1],
        weight,
        options.undirected or model.undirected,
        scan.values,
        replace(origin, bad_rows=set_aside),
        users=users,
        n=n,
        first_row=first_row,
        first_id=share(n, group.rank, group.size).start,
    )
    if direction is not None and not graph.undirected:
        graph = _with_direction(graph, direction, group)
    return _even_rows(graph, group)


def _scan(
    sources: list[Source], own: bool, model: Source, options: ReadOptions, group: Group
) -> tuple[Scan, list[list[np.ndarray]], list[Account]]:
    """Read this worker's share, again with wider assumptions until they hold for all workers."""
    listed = together(group, lambda: _listed(sources, options, group))
    size = sum(source.size for source in sources)
    part = slice(0, size) if own else share(size, group.rank, group.size)
    attempt = Attempt(("text" if options.ids == "text" else "int32",) * 2)
    while True:
        keys = [*model.fields.numbers, *model.fields.texts]
        scan = Scan(model.origin.name, keys, attempt, options.bipartite)
        codes: list[list[np.ndarray]] = [[] for _ in scan.spaces]
        try:
            columns = [
                (space, as_kinds([ids.values], Attempt((attempt.kinds[space],))))
                for space, ids in listed
            ]
        except Retry as retry:
            scan.account.stop = Retry(
                attempt._replace(kinds=(retry.args[0].kinds[0], attempt.kinds[1]))
            )
        else:
            scan.run(
                tasks(sources, part, attempt), part.stop - part.start, options.bad_rows is not None
            )
            for space, column in columns:
                codes[space].append(np.array(scan.spaces[space].code(column)()[0], np.int32))
        accounts = group.gather_all(scan.account)
        rank = next((rank for rank, account in enumerate(accounts) if account.stop), None)
        if rank is None:
            return scan, codes, accounts
        stop = accounts[rank].stop
        if isinstance(stop, InputError):
            raise stop
        if not isinstance(stop, Retry):
            raise InputError(_where(sources or [model], own, accounts, rank, *stop))
        attempt = stop.args[0]
        if not options.bipartite:
            attempt = attempt._replace(kinds=(max(attempt.kinds, key=KINDS.index),) * 2)


def _listed(sources: list[Source], options: ReadOptions, group: Group) -> list[tuple[int, Ids]]:
    """The ids that exist without edges, each with its space. They appear after the last row."""
    last = group.rank == group.size - 1
    listed = []
    if shapes := [source.shape for source in sources if source.shape]:
        counts = np.max(shapes, axis=0).tolist() if options.bipartite else [int(np.max(shapes))]
        name = sources[0].origin.name
        require_memory(memory_needed(sum(counts) // group.size, 0, False), name)
        for space, count in enumerate(counts):
            part = share(count, group.rank, group.size)
            part = part if options.ids != "text" else slice(0, count if last else 0)
            listed.append((space, Ids(np.arange(part.start, part.stop) + 1)))
    if options.vertices is not None and last:
        listed.append((0, read_vertex_ids(options.vertices, options)))
    return listed


def _where(
    sources: list[Source], own: bool, accounts: list[Account], rank: int, at: int, row: BadRow
) -> str:
    """A bad row's place as one worker would have counted it, and its cause."""
    if own:
        lines = [account.lines.total() for account in accounts[:rank]]
        lines += [accounts[rank].lines[before] for before in range(at)]
    else:
        lines = [account.lines[at] for account in accounts[:rank]]
    return sources[0 if own else at].locate(sum(lines), row)


def _report(
    sources: list[Source], own: bool, accounts: list[Account], options: ReadOptions, group: Group
) -> int:
    """Check declared sizes, give the notices and write the bad rows. Returns how many those are."""
    bad = [(rank, *entry) for rank, account in enumerate(accounts) for entry in account.bad]
    if group.rank or not sources:
        return len(bad)
    for at, source in enumerate(sources):
        found = sum(account.rows[at] for account in accounts)
        if source.rows is not None and source.rows not in (
            found,
            2 * found if source.undirected else -1,
        ):
            name = source.origin.name
            raise InputError(f"{name} declares {source.rows:,} edges but holds {found:,}")
    seen: Counter[str] = Counter()
    for source in sources:
        for notice in source.fields.notices:
            seen[notice] += 1
            if seen[notice] == 1 and len(seen) <= 5:  # parts tend to have the same faults
                log.warning("%s: %s", source.origin.name, notice)
    if headers := sum(account.headers for account in accounts):
        log.warning("%s: skipped repeats of the header: %d", sources[0].origin.name, headers)
    if options.bad_rows is not None:
        with whole_file(options.bad_rows) as stream:
            stream.writelines((row.text or b"") + b"\n" for _, _, row in bad)
    if bad:
        first = _where(sources, own, accounts, *bad[0])
        rows = "1 bad row" if len(bad) == 1 else f"{len(bad):,} bad rows"
        log.warning("%s set aside in %s; the first is %s", rows, options.bad_rows, first)
    return len(bad)


def _with_direction(graph: Graph, both_ways: np.ndarray, group: Group) -> Graph:
    """Follow Gephi's Type column. In a mixed graph, an undirected row becomes two edges."""
    undirected, edges = place(group, int(both_ways.sum()))[1], place(group, graph.edges)[1]
    if undirected in (0, edges):
        return replace(graph, undirected=undirected > 0)
    rows = np.repeat(np.arange(graph.edges), 1 + (both_ways & (graph.source != graph.target)))
    graph = graph.rows(rows)
    back = np.flatnonzero(np.diff(rows, prepend=-1) == 0)
    graph.source[back], graph.target[back] = graph.target[back], graph.source[back]
    return replace(graph, first_row=place(group, graph.edges)[0])


def _even_ids(spaces: list[Numbered], group: Group) -> Ids:
    total, before = sum(space.total for space in spaces), 0
    parts: list[Ids] = []
    for ids, first, count in spaces:
        parts += (
            [ids] if group.size == 1 else even_out(group, before + first, total, ids.__getitem__)
        )
        before += count
    return Ids.concat(parts)


def _even_rows(graph: Graph, group: Group) -> Graph:
    """Deal the rows out if one worker read far more than its share, as from one gzip file."""
    counts = group.gather_all(graph.edges)
    if max(counts) <= 1.5 * sum(counts) / group.size + 1:
        return graph
    bare = replace(graph, ids=Ids([]))
    return _joined(graph, even_out(group, graph.first_row, sum(counts), bare.rows), group)


def _joined(graph: Graph, parts: list[Graph], group: Group) -> Graph:
    def join(columns: Iterable[Any]) -> np.ndarray:
        return np.concatenate(list(columns))

    return replace(
        graph,
        source=join(part.source for part in parts),
        target=join(part.target for part in parts),
        weight=None if graph.weight is None else join(part.weight for part in parts),
        columns={name: join(part.columns[name] for part in parts) for name in graph.columns},
        first_row=place(group, sum(part.edges for part in parts))[0],
    )


def _simple(graph: Graph, merge: str, group: Group) -> Graph:
    """Repeats meet on one worker, still in the order of the file, so sums do not change."""
    if group.size == 1:
        return graph.simple(merge)
    keys = graph.pair_keys()
    owners = np.searchsorted(splitters(np.sort(keys[:: len(keys) // 4096 + 1]), group), keys)
    del keys
    bare = replace(graph, ids=Ids([]))
    parts = group.exchange([bare.rows(owners == rank) for rank in range(group.size)])
    graph = _joined(graph, parts, group).simple(merge)
    return replace(graph, first_row=place(group, graph.edges)[0])
