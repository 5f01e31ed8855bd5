"""PowerLyra's hybrid cut (Chen, Shi, Chen and Chen, 2015): only hubs are split."""

import numpy as np

from .. import native
from ..datasets.group import Group
from ..graph import Graph
from .arcs import BOTH, FORWARD, Arcs, count_arcs
from .cut import CHUNK, Cut, chunks, look_up
from .rows import rows

THRESHOLD = 100  # PowerLyra's default: a vertex with more in-edges is a hub


def _hubs(edges: Graph, group: Group) -> np.ndarray:
    """Whether each vertex is a hub. Each worker adds up the counts of one range."""
    arcs = Arcs(BOTH if edges.undirected else FORWARD, edges.n)
    counts = count_arcs(edges, edges.n, arcs, by_sender=False, weighted=False)
    counts = counts.clip(max=THRESHOLD + 1).astype(np.min_scalar_type(THRESHOLD + 1))
    degrees = np.sum(group.exchange(np.array_split(counts, group.size)), axis=0, dtype=np.int32)
    return np.concatenate(group.gather_all(degrees > THRESHOLD))


@native.kernel
def _anchor(
    task: int, lane: int, hub: np.ndarray, source: np.ndarray, target: np.ndarray, ends: np.ndarray
) -> None:
    for edge in range(task * CHUNK, min((task + 1) * CHUNK, len(ends))):
        ends[edge] = target[edge] + hub[target[edge]] * (source[edge] - target[edge])


def hybrid(edges: Graph, parts: int, group: Group) -> Cut:
    """An edge goes to its target's home, or to its source's if the target is a hub."""
    anchors = np.empty(edges.edges, np.int32)
    _anchor.across(chunks(edges.edges), _hubs(edges, group), edges.source, edges.target, anchors)
    home = rows([anchors], edges.n, parts, group)
    placed = look_up(home, anchors)
    return Cut(home, placed, placed)
