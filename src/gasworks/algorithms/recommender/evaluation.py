"""How well a model predicts ratings that it never saw, beside a baseline without factors."""

from dataclasses import replace

import numpy as np

from ...errors import InputError
from .model import ALSModel, Factors
from .ratings import Ratings

DAMPING = 5  # a mean of few ratings is drawn towards the overall one, as by so many more
BASELINE_SWEEPS = 3


def split(ratings: Ratings, share: float, seed: int) -> tuple[Ratings, Ratings]:
    """The pairs to learn from, and the random share of them to hold out."""
    held = np.zeros(len(ratings), bool)
    count = round(share * len(ratings))
    if not 0 < count < len(ratings):
        raise InputError(f"{len(ratings):,} ratings are too few to hold out {share:g} of them")
    held[np.random.default_rng(seed).choice(len(ratings), count, False, shuffle=False)] = True
    return ratings.where(~held), ratings.where(held)


def _only_biases(model: ALSModel, users: np.ndarray, items: np.ndarray) -> ALSModel:
    sides = (
        Factors(side.names, np.zeros((len(side), 1), np.float32), biases.astype(np.float32))
        for side, biases in ((model.users, users), (model.items, items))
    )
    return replace(model, users=next(sides), items=next(sides))


def rating_error(model: ALSModel, train: Ratings, test: Ratings) -> dict[str, float]:
    """RMSE. The baseline adds a mean for the user and one for the item to the overall mean."""

    def means(rows: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
        return np.bincount(rows, values, size) / (np.bincount(rows, minlength=size) + DAMPING)

    def rmse(model: ALSModel) -> float:
        return float(np.sqrt(np.mean((model.scores(test.user, test.item) - test.value) ** 2)))

    users, centred = np.zeros(len(model.users)), train.value - model.mean
    for _ in range(BASELINE_SWEEPS):
        items = means(train.item, centred - users[train.user], len(model.items))
        users = means(train.user, centred - items[train.item], len(model.users))
    return {"RMSE": rmse(model), "RMSE of means": rmse(_only_biases(model, users, items))}


def ranking_quality(model: ALSModel, train: Ratings, test: Ratings, k: int) -> dict[str, float]:
    """Precision and NDCG at k, as means over the users with something held out."""
    test, size = test.where(test.value > 0), len(model.items)
    users = np.flatnonzero(wanted := np.bincount(test.user))
    if not len(users):
        raise InputError("nothing that --holdout set aside has a weight above 0")
    held = np.sort(test.user.astype(np.int64) * size + test.item)
    gains = 1 / np.log2(2 + np.arange(min(k, size)))
    ideal = gains.cumsum()[np.minimum(wanted[users], len(gains)) - 1]
    counts = np.bincount(train.item[train.value > 0], minlength=size)
    popular = _only_biases(model, np.zeros(len(model.users)), counts)
    facts = {}
    for name, each in ("", model), (" of popularity", popular):
        asker, item, _ = each.ranked(users, k)
        pairs = users[asker] * size + item
        hits = np.flatnonzero(held.take(held.searchsorted(pairs), mode="clip") == pairs)
        places = hits - asker.searchsorted(asker[hits])
        facts[f"precision at {k}{name}"] = len(hits) / k / len(users)
        facts[f"NDCG at {k}{name}"] = float(np.sum(gains[places] / ideal[asker[hits]]) / len(users))
    return facts
