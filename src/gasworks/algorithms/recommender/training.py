"""From ratings to a model: scale them, run a program on the workers, and scale its answer back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...clock import elsewhere, phase
from ...errors import InputError
from ...gas.least_squares import MOST_UNKNOWNS
from ...graph import Graph
from ...partition.arcs import BOTH, Arcs, count_arcs
from ...runtime import Report, Session
from .model import ALSModel, Factors, whole_number
from .programs import ExplicitALS, ImplicitALS
from .ratings import Ratings

CONFIDENCE = 2.0
TOLERANCE = 1e-3
LEAST_CONFIDENCE = 1e-6


def _confidences(ratings: Ratings, confidence: float) -> tuple[Graph, float]:
    """An edge for each count above 0, with its extra weight; and the loss if all scores were 0."""
    used = ratings if ratings.value.min(initial=1) > 0 else ratings.where(ratings.value > 0)
    weight = used.value / (used.value.mean() if len(used) else 1)
    np.log1p(weight, out=weight)
    weight *= confidence / np.log(2)
    weight.clip(min=LEAST_CONFIDENCE, out=weight)
    return used.graph(weight), len(used) + weight.sum()


def _standardised(ratings: Ratings, mean: float) -> tuple[Graph, float]:
    """The ratings with a mean of 0 and a variance of 1, and the scale that they had."""
    weight = ratings.value - mean
    scale = float(np.sqrt(np.einsum("i,i", weight, weight) / max(len(weight), 1))) or 1.0
    weight /= scale
    return ratings.graph(weight), scale


@dataclass(frozen=True)
class Recipe:
    implicit: bool
    rank: int
    regularization: float | None = None
    confidence: float | None = None
    engine: dict[str, Any] = field(default_factory=dict)  # the options of the run

    def __post_init__(self) -> None:
        whole_number("--rank", self.rank, 1, MOST_UNKNOWNS)
        if self.implicit and self.engine.get("mode") in ("ssp", "async"):
            raise InputError(
                "with --implicit each side needs all of the other's latest factors, so it gives"
                " right answers only in sync or waves mode"
            )
        if not (self.regularization is None or 0 <= self.regularization <= 1e6):
            raise InputError(f"--regularization must be from 0 to 1e6; got {self.regularization}")
        if not (self.confidence is None or 0 < self.confidence <= 1e4):
            raise InputError(f"--confidence must be above 0, up to 1e4; got {self.confidence}")

    def train(self, ratings: Ratings, keep: Callable[[Graph], Any]) -> tuple[ALSModel, Report]:
        """The model, and the report of the run, with the loss for each rating among its facts.

        `keep` turns the scaled ratings into the data of a session.
        """
        mean, scale, bounds = 0.0, 1.0, (-np.inf, np.inf)
        with phase("partition"):
            if self.implicit:
                graph, untrained = _confidences(ratings, self.confidence or CONFIDENCE)
            else:
                if len(values := ratings.value):
                    mean, bounds = float(values.mean()), (float(values.min()), float(values.max()))
                graph, scale = _standardised(ratings, mean)
                untrained = graph.edges
            rated = np.count_nonzero(count_arcs(graph, graph.n, Arcs(BOTH, graph.n), False, False))
            seen = ratings.seen
        users, loss = len(ratings.user_ids), untrained if self.implicit else 0.0
        result = self._run(keep(graph), users=users, rated=rated, untrained=untrained, loss=loss)
        factors = result["factors"] * np.float32(np.sqrt(scale))
        biases = result["bias"] * np.float32(scale)
        left, right = [
            Factors(ids, factors[part], biases[part])
            for ids, part in ((ratings.user_ids, np.s_[:users]), (ratings.item_ids, np.s_[users:]))
        ]
        if result.report.rounds and graph.edges:
            result.report.facts["loss"] = result.program.loss / graph.edges
        return ALSModel(left, right, *seen, mean, bounds), result.report

    def _run(self, graph: Any, **facts: Any) -> Any:
        mode, rounds = self.engine.get("mode") or "waves", self.engine.get("rounds")
        program = (ImplicitALS if self.implicit else ExplicitALS)(
            rank=self.rank,
            tolerance=TOLERANCE if rounds is None else 0.0,
            **facts,
        )
        if self.regularization is not None:
            program.regularization = self.regularization
        engine = self.engine | {"mode": "sync" if self.implicit and mode == "waves" else mode}
        turns = 2 if engine["mode"] == "sync" else 1
        engine["rounds"] = rounds and rounds * turns
        with elsewhere() as clock, Session(graph, **engine) as session:
            result = session.run(program)
            clock.add({k: v for k, v in result.report.seconds.items() if k != "total"})
        result.report.rounds = -(-result.report.rounds // turns)
        result.report.mode, result.report.aggregators = mode, {}
        return result
