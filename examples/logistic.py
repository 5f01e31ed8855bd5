"""Logistic regression with a parameter server, under sync, ssp and async.

Samples and features are vertices, and each nonzero of the data is an edge. A feature's master
holds its coefficient and its mirrors are the other workers' cached copies: samples pull
coefficients, features pull gradients, and the mode says how stale either may be.
"""

import numpy as np
import scipy.sparse

import gasworks as gw


class Logistic(gw.VertexProgram):
    samples: int  # the vertices after these are features
    penalty: float = 1.0
    tolerance: float = 1e-7

    gather_edges = gw.ALL

    class State:
        value: float = 0.0  # a sample's error, or a feature's coefficient
        outcome: float = 0.0
        curvature: float = 0.0

    def gather(self, v, edge, other):
        return edge.weight * other.value

    def apply(self, v, total):
        old = v.value
        if v.index < self.samples:
            v.value = 1 / (1 + np.exp(-total)) - v.outcome
        else:
            v.value -= (total + self.penalty * old) / (v.curvature + self.penalty)
        return abs(v.value - old) > self.tolerance


def as_graph(x):
    """An edge from each sample to each of its features."""
    x, size = x.tocoo(), sum(x.shape)
    return scipy.sparse.coo_array((x.data, (x.row, x.col + x.shape[0])), shape=(size, size))


def fit(graph, x, y, penalty=1.0, **options):
    """The coefficients, and the run's report."""
    samples, features = x.shape
    # Four times a bound on the loss's curvature, which leaves room for stale gradients.
    curvature = abs(x).T @ abs(x).sum(axis=1)
    initial = {
        "outcome": np.r_[y, np.zeros(features)],
        "curvature": np.r_[np.zeros(samples), curvature],
    }
    result = gw.run(Logistic(samples=samples, penalty=penalty), graph, initial, **options)
    return result["value"][samples:], result.report


def loss(x, y, coefficients, penalty=1.0):
    z = x @ coefficients
    return (np.logaddexp(0, z) - y * z).sum() + penalty / 2 * coefficients @ coefficients


def make_data(samples=1000, features=50):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(samples, features)) * (rng.random((samples, features)) < 0.05)
    y = x @ rng.normal(size=features) + rng.logistic(size=samples) > 0
    return scipy.sparse.csr_array(x), y


if __name__ == "__main__":
    x, y = make_data()
    with gw.Session(as_graph(x), workers=2) as graph:
        for mode in ("sync", "ssp", "async"):
            coefficients, report = fit(graph, x, y, mode=mode)
            cost = f"{report.vertex_updates:,} updates, {report.seconds.compute:.2f} s"
            print(f"{mode}\tloss {loss(x, y, coefficients):.4f}\t{cost}")
