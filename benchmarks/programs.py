"""Vertex programs as a user first writes them, with no thought for speed."""

import math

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
