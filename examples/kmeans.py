"""k-means as an allreduce: points are vertices without edges, and aggregators sum the clusters."""

import numpy as np

import gasworks as gw


class KMeans(gw.VertexProgram):
    centres: np.ndarray
    k: int
    dimensions: int

    always_awake = True  # until no point changes its cluster
    sums = gw.Aggregator(shape=("k", "dimensions"))
    sizes = gw.Aggregator(shape="k")

    class State:
        cluster: int = -1
        point: np.ndarray = gw.vector("dimensions")

    def apply(self, v, nothing):
        old, least = v.cluster, np.inf
        for cluster in range(self.k):
            distance = 0.0
            for i in range(self.dimensions):
                distance += (v.point[i] - self.centres[cluster, i]) ** 2
            if distance < least:
                v.cluster, least = cluster, distance
        self.sums.add(v.point, at=v.cluster)
        self.sizes.add(1, at=v.cluster)
        return v.cluster != old

    def between_rounds(self, run):
        used = self.sizes.value > 0  # an empty cluster keeps its centre
        self.centres[used] = self.sums.value[used] / self.sizes.value[used, None]


def kmeans(points, centres, **options):
    """Lloyd's algorithm from these centres: the final centres, and each point's cluster."""
    centres = np.array(centres, float)
    program = KMeans(centres=centres, k=len(centres), dimensions=points.shape[1])
    result = gw.run(program, [], {"point": points}, vertices=range(len(points)), **options)
    return result.program.centres, result["cluster"]


def make_data(count=3000):
    rng = np.random.default_rng(0)
    return rng.choice([[0, 0], [6, 0], [0, 6]], count) + rng.normal(size=(count, 2))


if __name__ == "__main__":
    points = make_data()
    centres, cluster = kmeans(points, points[:3])
    for (x, y), size in zip(centres, np.bincount(cluster), strict=True):
        print(f"{size} points around ({x:.1f}, {y:.1f})")
