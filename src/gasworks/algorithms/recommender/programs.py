"""Alternating least squares (Zhou and others, 2008; Hu, Koren and Volinsky, 2008).

The items start with random factors and wake the users, who solve for theirs and wake the items,
and so on. So the two sides take turns in every mode: as the two waves of a round or, in `sync`
mode, in every other round of the engine.
"""

from typing import Any

import numpy as np

from ...gas import ALL, LEAST_SQUARES, Aggregator, Run, VertexProgram, vector

LEAST_TURNS = 10  # while the factors are still small, the loss can seem to have settled


class Alternating(VertexProgram):
    """What both kinds share: who goes first, the loss, and when to stop."""

    rank: int
    users: int  # they come before the items
    rated: int  # vertices with an edge
    # The penalty on a vertex's factors is `regularization * (edges + prior)`. Without the prior,
    # those with few ratings would be fitted all but exactly.
    regularization: float
    prior: float
    spread: float  # of the random factors
    tolerance: float  # stop when a turn of both sides changes the loss by a smaller part; 0: never
    untrained: float  # the loss when all factors are 0
    loss: float  # kept up to date; at first, the part of it that no vertex counts
    bias_ridge: float = 5.0
    steps: int = 3  # of conjugate gradient, from the last factors; 0 solves exactly, and is slower

    gather_edges = ALL
    combine = LEAST_SQUARES
    change = Aggregator()
    _before, _updates, _turns, _settled = np.inf, 0, 0, False

    class State:
        factors: np.ndarray = vector("rank", np.float32)
        bias: np.float32
        _loss: float

    def wave(self, v: Any) -> int:
        return 0 if v.index < self.users else 1

    def init(self, v: Any) -> bool:
        if v.index < self.users or v.degree == 0:
            return False
        for k in range(self.rank):
            v.factors[k] = self.spread * (self.random() - 0.5)
        self.publish(v)
        return True

    def publish(self, v: Any) -> None:
        """Tell those who are not v's neighbours of its new factors."""

    def count_loss(self, v: Any, loss: float, ridge: float) -> None:
        """Both ends of an edge see its error, so a user counts only the penalty on its own size."""
        if v.index < self.users:
            loss = self.bias_ridge * v.bias**2
            for factor in v.factors:
                loss += ridge * factor**2
        self.change.add(loss - v._loss)
        v._loss = loss

    def between_rounds(self, run: Run) -> None:
        self.loss += self.change.value
        self._updates += run.changed
        if self._updates >= self.rated:
            # The second term ends a run whose loss tends to 0.
            bound = self.tolerance * (self.loss + self.untrained / 100)
            self._settled = self.tolerance > 0 and abs(self._before - self.loss) <= bound
            self._before, self._updates, self._turns = self.loss, 0, self._turns + 1
        if self._settled and self._turns >= LEAST_TURNS:
            run.stop()


class ExplicitALS(Alternating):
    """An edge's weight is its rating, scaled to a mean of 0 and a variance of 1."""

    # From a small start, the factors that matter grow before those that would fit noise.
    regularization, prior, spread = 0.03, 200.0, 0.01

    def gather(self, v: Any, edge: Any, other: Any) -> Any:
        return other.factors, edge.weight - other.bias

    def apply(self, v: Any, fit: Any) -> bool:
        ridge = self.regularization * (fit.count + self.prior)
        v.factors = fit.solve(ridge, self.bias_ridge, start=v.factors, steps=self.steps)
        v.bias = fit.bias
        self.count_loss(v, fit.loss, ridge)
        return True


class ImplicitALS(Alternating):
    """Every pair should score 0, with weight 1, but an edge should score 1, with its weight more.

    `gram` stands for all the pairs. It must be that of the other side's latest factors, so a side
    needs a round of the engine to itself.
    """

    regularization, prior, spread = 0.1, 100.0, 0.1
    modes = ("sync",)
    gram = Aggregator(shape=("rank", "rank"))

    def publish(self, v: Any) -> None:
        self.gram.add_outer(v.factors)

    def gather(self, v: Any, edge: Any, other: Any) -> Any:
        # With the 0 that `gram` asks of this pair too, the target averages out at 1.
        return other.factors, 1 + 1 / edge.weight, edge.weight

    def apply(self, v: Any, fit: Any) -> bool:
        ridge = self.regularization * (fit.count + self.prior)
        v.factors = fit.solve(ridge, base=self.gram.value, start=v.factors, steps=self.steps)
        self.count_loss(v, -fit.explained, ridge)
        self.publish(v)
        return True
