"""LDA topics by collapsed variational Bayes (CVB0), with edge state.

An edge from a document to a word weighs as many as the word's uses there, and holds how those
divide among the topics. Vertices sum their edges; then each edge divides its uses anew.
"""

import numpy as np

import gasworks as gw


class Topics(gw.VertexProgram):
    topics: int
    words: int
    alpha: float = 0.1  # the prior count of a topic in a document
    beta: float = 0.01  # and of a word in a topic

    gather_edges, scatter_edges = gw.ALL, gw.OUT
    always_awake = True
    totals = gw.Aggregator(shape="topics")

    class State:
        counts: np.ndarray = gw.vector("topics")

    class Edge:
        uses: np.ndarray = gw.vector("topics")

    def init(self, v):
        return True

    def gather(self, v, edge, other):
        return edge.uses

    def apply(self, v, counts):
        v.counts = counts
        if v.in_degree:
            self.totals.add(counts)
        return True

    def scatter(self, document, edge, word):
        for k in range(self.topics):
            if self.round == 0:
                edge.uses[k] = 1 + self.random()
                continue
            own = edge.uses[k] / edge.weight  # a use does not count as evidence for itself
            size = max(self.totals.value[k] - own, 0.0) + self.words * self.beta
            in_topic = (word.counts[k] - own + self.beta) / size
            edge.uses[k] = in_topic * (document.counts[k] - own + self.alpha)
        scale = edge.weight / edge.uses.sum()
        for k in range(self.topics):
            edge.uses[k] *= scale
        return False


def lda(uses, topics, rounds=200, **options):
    """Topic counts for each document and word, from rows of (document, word, uses)."""
    program = Topics(topics=topics, words=len({word for _, word, _ in uses}))
    return gw.run(program, uses, weight=3, rounds=rounds, **options)


THEMES = [
    ["boiler", "valve", "steam", "pipe", "gauge"],
    ["flour", "oven", "yeast", "dough", "crust"],
    ["sail", "mast", "keel", "anchor", "tide"],
]


def make_data(documents=90):
    rng, words = np.random.default_rng(0), np.ravel(THEMES).tolist()
    mixes = rng.dirichlet([0.2] * len(THEMES), documents)
    counts = rng.multinomial(40, np.repeat(mixes, 5, axis=1) / 5)
    return [(f"text {d}", words[w], int(counts[d, w])) for d, w in np.argwhere(counts)]


if __name__ == "__main__":
    uses = make_data()
    counts = lda(uses, topics=3).to_dict()
    words = sorted({word for _, word, _ in uses})
    for k in range(3):
        print(*sorted(words, key=lambda word: -counts[word][k])[:5])
