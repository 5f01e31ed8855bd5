"""DBSCAN on a neighbour graph: the smallest label spreads, but only from core points."""

import numpy as np
from scipy.spatial import KDTree

import gasworks as gw


class Dbscan(gw.VertexProgram):
    min_points: int = 5  # within the radius of a core point, counting itself

    combine = gw.MIN

    class State:
        cluster: int = -1  # its smallest core point; -1 is noise
        core: bool = False

    def init(self, v):
        v.core = v.degree + 1 >= self.min_points
        v.cluster = v.index if v.core else self.vertex_count
        return v.core

    def gather(self, v, edge, other):
        return other.cluster if other.core else self.vertex_count

    def apply(self, v, least):
        changed = least < v.cluster
        v.cluster = min(least, v.cluster)
        return changed and v.core

    def finish(self, v):
        if v.cluster == self.vertex_count:
            v.cluster = -1


def dbscan(points, radius, min_points=5, **options):
    pairs = KDTree(points).query_pairs(radius, output_type="ndarray")
    graph = gw.read(pairs, undirected=True, vertices=range(len(points)))
    return gw.run(Dbscan(min_points=min_points), graph, **options)


def make_data(count=1000):
    """Two rings, one inside the other, and some strays."""
    rng = np.random.default_rng(0)
    ring = rng.choice([1, 3], count) * np.exp(2j * np.pi * rng.random(count))
    rings = np.c_[ring.real, ring.imag] + rng.normal(0, 0.08, (count, 2))
    return np.r_[rings, rng.uniform(-4, 4, (count // 20, 2))]


if __name__ == "__main__":
    clusters = dbscan(make_data(), radius=0.3)["cluster"]
    for cluster, size in zip(*np.unique(clusters, return_counts=True), strict=True):
        print("noise" if cluster < 0 else f"cluster {cluster}", size, sep="\t")
