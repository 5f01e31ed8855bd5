"""Vertex programs as a user first writes them, with no thought for speed."""

import math

import numpy as np

import gasworks as gw


class Influence(gw.VertexProgram):
    damping: float = 0.85

    class State:
        rank: float = 1.0

    def gather(self, v, edge, other):
        return other.rank / other.out_degree

    def apply(self, v, total):
        rank = 1 - self.damping + self.damping * total
        changed = abs(rank - v.rank) > 1e-9
        v.rank = rank
        return changed


class Distance(gw.VertexProgram):
    start: gw.Vertex
    combine = gw.MIN

    class State:
        distance: float = math.inf

    def init(self, v):
        if v.index == self.start:
            v.distance = 0.0
            return True

    def gather(self, v, edge, other):
        return other.distance + edge.weight

    def apply(self, v, best):
        changed = best < v.distance
        v.distance = min(best, v.distance)
        return changed

    def scatter(self, v, edge, other):
        return v.distance + edge.weight < other.distance


class Hits(gw.VertexProgram):
    """Kleinberg's hubs and authorities, scaled by the totals of the round before."""

    gather_edges = gw.ALL
    always_awake = True
    hubs, authorities = gw.Aggregator(), gw.Aggregator()

    class State:
        hub: float = 1.0
        authority: float = 1.0

    def init(self, v):
        self.hubs.add(v.hub)
        self.authorities.add(v.authority)

    def gather(self, v, edge, other):
        return (other.authority, 0.0) if edge.outgoing else (0.0, other.hub)

    def apply(self, v, total):
        v.hub, v.authority = total[0] / self.authorities.value, total[1] / self.hubs.value
        self.hubs.add(v.hub)
        self.authorities.add(v.authority)
        return True


class Smoothing(gw.VertexProgram):
    """Features averaged over in-neighbours, as in a graph neural network."""

    always_awake = True

    class State:
        x: np.ndarray = gw.vector(8)

    def init(self, v):
        v.x[v.index % 8] = 1.0

    def gather(self, v, edge, other):
        return other.x

    def apply(self, v, total):
        v.x = (v.x + total) / (1 + v.in_degree)
        return True


class Least(gw.VertexProgram):
    """Pregel's first example: the least index spreads through each component."""

    scatter_edges = gw.ALL
    combine = gw.MIN

    class State:
        least: int = 0

    def init(self, v):
        v.least = v.index
        return True

    def send(self, v, edge):
        return v.least

    def apply(self, v, least):
        changed = least < v.least
        v.least = min(least, v.least)
        return changed
