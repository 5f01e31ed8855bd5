"""Seeded random graphs of the kinds that behave differently in an engine.

Each comes as its edge file would be read: ids run from 0, every vertex has an edge, no edge is
repeated, and neither ids nor rows are in an order that gives the structure away.
"""

import numpy as np

from gasworks.datasets.limits import MAX_EDGES, MAX_VERTICES, require_memory
from gasworks.errors import InputError
from gasworks.graph import Graph, Ids


def kronecker(scale: int = 16, edge_factor: int = 16, *, seed: int = 0) -> Graph:
    """Graph500's Kronecker graph: a few huge hubs, no communities, a tiny diameter.

    Draws `edge_factor * 2**scale` edges among `2**scale` vertices, and drops loops and repeats.

    >>> graph = kronecker(scale=8)
    >>> len(graph.ids) <= 256, 2000 < len(graph.source) < 4096
    (True, True)
    """
    _require("scale", scale, 1, 30)
    _require("edge_factor", edge_factor, 1, MAX_EDGES)
    n = 1 << scale
    rng = _start(seed, n, edge_factor * n)
    # An edge is its cell of the adjacency matrix, source * n + target. Each level halves the
    # matrix both ways and picks a quadrant, with these chances in 100.
    quadrants = np.repeat([0, 1, n, n + 1], [57, 19, 19, 5])
    cells = np.zeros(edge_factor * n, np.int64)
    for _ in range(scale):
        cells <<= 1
        cells += quadrants[rng.integers(100, size=len(cells), dtype=np.uint8)]
    return _scrambled(cells, n, rng)


def communities(
    vertices: int = 100_000, degree: float = 16.0, mixing: float = 0.1, *, seed: int = 0
) -> Graph:
    """A directed social graph, on which PageRank converges as slowly as on real ones.

    Community sizes, out-degrees and popularity follow power laws, and one vertex in 20 is a sink.
    A vertex draws `degree` edges on average (repeats, about a fifth, are dropped), and the share
    `mixing` of them may leave its community.

    >>> graph = communities(1000, seed=1)
    >>> 8 < len(graph.source) / len(graph.ids) < 16
    True
    """
    _require("vertices", vertices, 2, MAX_VERTICES)
    _require("degree", degree, 1, MAX_EDGES)
    _require("mixing", mixing, 0, 1)
    rng = _start(seed, vertices, int(vertices * degree))
    sizes = np.minimum(20 * _power_law(rng, 1.2, vertices // 20 + 1), max(20, vertices // 50))
    borders = np.minimum(np.append(0, np.cumsum(sizes.astype(np.int64))), vertices)
    home = np.repeat(np.arange(len(sizes)), np.diff(borders))

    activity = _power_law(rng, 1.8, vertices)
    activity[rng.choice(vertices, vertices // 20, replace=False)] = 0
    source = np.repeat(
        np.arange(vertices), np.rint(activity * degree / activity.mean()).astype(int)
    )

    # A vertex holds tickets by popularity, and an edge draws one, from its community or from all.
    held = np.minimum(4 * _power_law(rng, 1.5, vertices), vertices).astype(np.int64)
    holder = np.repeat(np.arange(vertices, dtype=np.int32), held)
    first_ticket = np.append(0, np.cumsum(held))[borders]
    ticket = rng.integers(first_ticket[home[source]], first_ticket[home[source] + 1])
    leaves = rng.random(len(source)) < mixing
    ticket[leaves] = rng.integers(len(holder), size=np.count_nonzero(leaves))
    return _scrambled(source * vertices + holder[ticket], vertices, rng)


def lattice(side: int = 300, missing: float = 0.1, *, seed: int = 0) -> Graph:
    """An undirected street grid with lengths from 1 to 255: low degrees, a huge diameter.

    The share `missing` of the streets is left out. Ids go row by row, as a road map's follow the
    geography.

    >>> graph = lattice(side=3, missing=0)
    >>> len(graph.ids), len(graph.source), graph.undirected
    (9, 12, True)
    """
    _require("side", side, 2, 32_768)
    _require("missing", missing, 0, 1)
    rng = _start(seed, side * side, 2 * side * side)
    row, column = np.divmod(np.arange(side * side), side)
    has_east, has_south = np.flatnonzero(column < side - 1), np.flatnonzero(row < side - 1)
    streets = np.hstack([(has_east, has_east + 1), (has_south, has_south + side)])
    count = streets.shape[1]
    kept = rng.permutation(count)[: round(count * (1 - missing))]
    ends = _without_gaps(streets[:, kept], side * side)
    length = rng.integers(1, 256, len(kept)).astype(np.float64)
    return _graph(ends[0], ends[1], length, undirected=True)


def ratings(users: int = 7000, items: int = 1000, count: int = 500_000, *, seed: int = 0) -> Graph:
    """Half-star ratings, as edges from user to item, that a model of rank 8 explains up to noise.

    Draws `count` pairs, with skewed activity and popularity, and drops the repeats. Users and
    items both have ids from 0, as in real ratings files, and are different vertices.

    >>> graph = ratings(users=100, items=50, count=2000)
    >>> float(graph.weight.min()) >= 0.5, float(graph.weight.max())
    (True, 5.0)
    """
    for name, value in ("users", users), ("items", items), ("count", count):
        _require(name, value, 1, MAX_VERTICES)
    rng = _start(seed, users + items, count)

    def draw(population: int, skew: float) -> np.ndarray:
        share = rng.lognormal(sigma=skew, size=population)
        return np.repeat(np.arange(population), rng.multinomial(count, share / share.sum()))

    cells = _distinct(draw(users, 1.0) * items + rng.permutation(draw(items, 1.5)), rng)
    user, item = _without_gaps(cells // items, users), _without_gaps(cells % items, items)
    stars = rng.normal(3.5, 0.5, len(cells))
    for _ in range(8):
        stars += rng.normal(0, 0.5, users)[user] * rng.normal(0, 0.5, items)[item]
    users, items = int(user.max()) + 1, int(item.max()) + 1
    ids = Ids(np.append(np.arange(users), np.arange(items)))
    return Graph(ids, user, users + item, np.clip(np.rint(2 * stars), 1, 10) / 2, users=users)


def _require(name: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise InputError(f"{name} must be from {least:,} to {most:,}, not {value:,}")


def _start(seed: int, vertices: int, edges: int) -> np.random.Generator:
    """The source of randomness, once it is clear that the temporary arrays will fit."""
    _require("seed", seed, 0, 2**64 - 1)
    require_memory(60 * (vertices + edges), f"generating {edges:,} edges")
    return np.random.default_rng(seed)


def _power_law(rng: np.random.Generator, exponent: float, count: int) -> np.ndarray:
    """Numbers from 1 up, of which the share x ** -exponent exceeds x."""
    return np.exp(rng.exponential(1 / exponent, count))


def _distinct(cells: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each value once, in random order. Sorting in place is far faster than np.unique's hashing."""
    cells.sort()
    cells = cells[np.diff(cells, prepend=-1) > 0]
    rng.shuffle(cells)
    return cells


def _without_gaps(numbers: np.ndarray, limit: int) -> np.ndarray:
    """Renumber, keeping the order, so that the numbers that occur are 0, 1, 2, ..."""
    occurs = np.zeros(limit, bool)
    occurs[numbers] = True
    return (np.cumsum(occurs, dtype=np.int32) - 1)[numbers]


def _scrambled(cells: np.ndarray, n: int, rng: np.random.Generator) -> Graph:
    """The simple graph with these cells of an n by n adjacency matrix, under random ids."""
    cells = _distinct(cells[cells % (n + 1) != 0], rng)  # the diagonal holds the loops
    alias = rng.permutation(n).astype(np.int32)
    source, target = _without_gaps(np.stack([alias[cells // n], alias[cells % n]]), n)
    return _graph(source, target)


def _graph(
    source: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray | None = None,
    undirected: bool = False,
) -> Graph:
    n = max(source.max(initial=-1), target.max(initial=-1)) + 1
    return Graph(Ids(np.arange(n, dtype=np.int64)), source, target, weight, undirected)
