"""The one loader. Each worker reads its share of the rows, and together they number the ids."""

import logging
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from gasworks import clock
from gasworks.datasets.adjust import adjusted
from gasworks.datasets.columns import DIRECTION, WEIGHT
from gasworks.datasets.files import paths_of
from gasworks.datasets.findings import note_stray_text, report, where
from gasworks.datasets.group import Alone, Group, place, together
from gasworks.datasets.inputs import open_input
from gasworks.datasets.limits import memory_needed, require_memory, require_size
from gasworks.datasets.options import ReadOptions
from gasworks.datasets.output import check_output
from gasworks.datasets.rows import KINDS, Attempt, Retry, Source, as_kinds
from gasworks.datasets.scan import Account, Scan, tasks
from gasworks.datasets.slices import even_ids, even_rows, simple, with_direction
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
            if group.rank == 0 and options.bad_rows is not None and not options.set_aside:
                inputs = [*(paths_of(data) or []), *(paths_of(options.vertices) or [])]
                check_output(options.bad_rows, inputs, table=False)
            if group.rank and not own:
                return []
            opened = open_input(data, options, cleanup)
            return adjusted(opened, options) if isinstance(opened, Graph) else opened

        opened = together(group, look)
        if isinstance(opened, Graph):
            parts = [opened.slice(rank, group.size) for rank in range(group.size)]
        else:
            parts = [None if own else opened] * group.size  # type: ignore[list-item]
        opened = opened if own else group.exchange(parts)[0]
        graph = opened if isinstance(opened, Graph) else _from_rows(opened, own, options, group)
        return simple(graph, options.merge, group) if options.simple else graph


def _from_rows(sources: list[Source], own: bool, options: ReadOptions, group: Group) -> Graph:
    # The first source stands for all. A worker may have no table, and its peers' must not travel.
    firsts = [Source(s.origin, s.fields, 0) for s in sources[:1]]
    models = [s for each in group.gather_all(firsts) for s in each] if own else sources
    if not models:
        raise InputError("no worker was given a table")
    model = models[0]
    origin = model.origin
    if len(sources) > 1 and not own:
        origin = replace(origin, name=f"{origin.name} and {len(sources) - 1} more")

    scan, listed, accounts = _scan(sources, own, model, options, group)
    set_aside = together(group, lambda: report(sources, own, accounts, options, group))
    spaces = []
    for space, numbering in enumerate(scan.spaces):
        ends = [scan.ends[space]] if options.bipartite else scan.ends
        spaces.append(numbering.finish([*ends, *listed[space]], group))
    if not (model.typed or options.ids):
        note_stray_text(spaces, origin.name, group)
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
        even_ids(spaces, group),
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
        graph = with_direction(graph, direction, group)
    return even_rows(graph, group)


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
            raise InputError(where(sources or [model], own, accounts, rank, *stop))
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
