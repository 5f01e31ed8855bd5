"""Recommendations by alternating least squares. Its parts are in `recommender/`."""

import logging
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .. import datasets
from ..clock import phase
from ..errors import InputError
from ..graph import Graph, Ids
from ..runtime import Session
from ..runtime.options import split
from ..runtime.session import derived, once, original
from .command import Option, command
from .recommender import archive, evaluation
from .recommender.model import ALSModel, Scores, whole_number
from .recommender.ratings import Ratings
from .recommender.training import Recipe

log = logging.getLogger("gasworks")

READING = {"bipartite": True, "third_is_weight": True, "finite": True}


@command(
    "recommend items to users, or predict their ratings",
    "ratings.csv --recommend 5 --save model.npz",
    Option("--implicit", None, "the rows are plays, clicks or purchases, not ratings"),
    Option("--rank", "K", "factors for each user and item (default 32)", int),
    Option("--regularization", "L", "penalty on factors (default 0.03; implicit, 0.1)", float),
    Option("--confidence", "A", "with --implicit, a typical row's extra weight (default 2)", float),
    Option("--recommend", "K", "each user's K best unseen items (default 10)", int),
    Option("--user", "ID", "recommend only to this user; repeatable", keyword="users", repeat=True),
    Option("--predict", "FILE", "score the pairs of user and item in this file", reads=True),
    Option("--holdout", "F", "first measure how well this share of the rows is predicted", float),
    Option("--save", "FILE.npz", "save the model; as FILE, it needs no training", writes=True),
)
def als(
    graph: Any,
    *,
    implicit: bool = False,
    rank: int | None = None,
    regularization: float | None = None,
    confidence: float | None = None,
    recommend: int | None = None,
    users: Any = None,
    predict: Any = None,
    holdout: float | None = None,
    save: Any = None,
    **options: Any,
) -> Scores:
    """Each user's best unseen items, or a score for each pair in `predict`.

    The input is rows of user, item and rating, or a model or its file. The result has the `model`.

    >>> import gasworks as gw
    >>> ratings = [("ann", "tea", 5), ("ann", "jam", 1), ("bob", "tea", 4), ("cy", "pie", 3)]
    >>> gw.als(ratings, users=["bob"])["item"].tolist()
    ['pie', 'jam']
    """
    k = whole_number("--recommend", 10 if recommend is None else recommend, 0)
    if predict is not None and (recommend is not None or users is not None):
        raise InputError("--predict cannot be used with --recommend or --user")
    if holdout is not None and not 0 < holdout < 1:
        raise InputError(f"--holdout must be above 0 and below 1; got {holdout}")
    if save is not None:
        datasets.check_output(save, graph, table=False)
    engine, reading = split(options)
    if not implicit:
        reading.pop("simple", None)  # it would add ratings up; repeats are averaged anyway
    trained = graph if isinstance(graph, ALSModel) else archive.named_in(graph)
    if trained and (implicit or {rank, regularization, confidence, holdout} != {None}):
        raise InputError("this model is already trained; give the ratings to train another")
    recipe = Recipe(implicit, 32 if rank is None else rank, regularization, confidence)

    # Repeats are merged, and items ranked, in this process; only the training needs workers.
    lent = isinstance(original(graph), Session)
    here = engine if lent else engine | {"workers": 1, "client": None}
    data, how = (Graph(Ids([]), np.zeros(0), np.zeros(0)), {}) if trained else (graph, reading)
    with (
        Session(data, READING | {"nonnegative": implicit}, **here, **how) as session,
        session.working(),
    ):
        pairs = None if predict is None else _pairs(predict, reading)
        if trained:
            with phase("read"):
                model = trained if isinstance(trained, ALSModel) else ALSModel.load(trained)
            session.report = model.report()
        else:
            recipe = replace(recipe, engine=vars(session.options) if lent else engine)
            model = _train(graph, session, recipe, holdout, k or 10)
        if save is not None:
            with phase("write"):
                model.save(save)
        scores = model.recommend(k, users) if pairs is None else model.predict(pairs)
    return replace(scores, report=session.result({}, with_ids=False).report)


def _pairs(data: Any, reading: dict[str, Any]) -> Graph:
    """The pairs to predict: in the columns that the ratings were in, if the file has those."""
    how = {"bipartite": True, "weight": "none", "encoding": reading.get("encoding")}
    if columns := {name: reading[name] for name in ("source", "target") if name in reading}:
        try:
            return datasets.read(data, **how, **columns)
        except InputError:
            pass
    return datasets.read(data, **how)


def _rows(worker: Any) -> Graph:
    edges: Graph = worker.edges
    return edges


def _whole(session: Session) -> Graph:
    """The session's graph, in this process, with its users and items apart."""
    graph, *others = parts = session.execute(_rows)
    if others:
        names = ["source", "target"] + ["weight"] * (graph.weight is not None)
        columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        graph = replace(graph, ids=session.holding.ids, columns={}, **columns)
    return datasets.read(graph, bipartite=True)


def _ratings(session: Session, implicit: bool) -> Ratings:
    if session.graph.undirected:
        raise InputError("als cannot use an undirected graph: a row leads from a user to an item")
    with phase("partition"):
        graph = _whole(session)
        if graph.weight is None and not implicit:
            log.warning("%s has no ratings, so its rows count as --implicit", graph.origin.name)
        ratings = Ratings.of(graph, add=(add := implicit or graph.weight is None))
    if repeats := graph.edges - len(ratings):
        merged = "added up" if add else "averaged"
        log.warning("a pair's rows are %s; repeats: %s", merged, f"{repeats:,}")
    return ratings


def _train(data: Any, session: Session, recipe: Recipe, holdout: float | None, k: int) -> ALSModel:
    ratings = once(data, "ratings", partial(_ratings, session, recipe.implicit))
    recipe = replace(recipe, implicit=recipe.implicit or session.graph.weight is None)
    if recipe.confidence and not recipe.implicit:
        raise InputError("--confidence needs --implicit")
    facts = {}
    if holdout:
        train, test = evaluation.split(ratings, holdout, session.options.seed)
        model, _ = recipe.train(train, partial(derived, data, "not held out"))
        if recipe.implicit:
            facts = evaluation.ranking_quality(model, train, test, k)
        else:
            facts = evaluation.rating_error(model, train, test)
    model, report = recipe.train(ratings, partial(derived, data, "all"))
    report.facts |= facts
    session.report = replace(report, edges=session.report.edges, input=session.report.input)
    return model
