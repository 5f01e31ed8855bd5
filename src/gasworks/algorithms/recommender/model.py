"""The model that ALS makes."""

import logging
import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ... import datasets, native
from ...errors import InputError
from ...graph import Ids
from ...runtime import Report, Result
from . import archive
from .ranking import best_unseen

log = logging.getLogger("gasworks")

TASK_PAIRS = 1 << 14


@dataclass(eq=False, repr=False)
class Factors:
    """The users or the items of a model: a row of `factors` and a bias for each of `ids`."""

    names: Ids
    factors: np.ndarray
    biases: np.ndarray

    @property
    def ids(self) -> np.ndarray:
        return self.names.to_numpy()

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def with_mean(self) -> tuple[np.ndarray, np.ndarray]:
        """The factors and biases, with their means last, to stand in for an unknown id."""
        factors, biases = (
            np.concatenate([rows, rows.sum(0, float, keepdims=True) / max(len(self), 1)], dtype="f")
            for rows in (self.factors, self.biases)
        )
        return factors, biases

    def rows(self, ids: Ids, what: str) -> np.ndarray:
        """The row of each id in `with_mean`."""
        found = self.names.find(ids)
        if len(unknown := np.flatnonzero(found < 0)):
            more = f" and {len(unknown) - 1:,} more" if len(unknown) > 1 else ""
            first = ids[int(unknown[0])]
            log.warning("the mean %s stands in for the unknown %r%s", what, first, more)
        return np.where(found < 0, len(self), found)


@dataclass(eq=False, repr=False)
class ALSModel:
    """A score is `mean`, plus the two biases, plus the product of the factors, within `bounds`.

    >>> import gasworks as gw
    >>> model = gw.als([("ann", "tea", 5), ("bob", "tea", 4), ("bob", "jam", 1)]).model
    >>> model.items.ids.tolist(), model.items.factors.shape
    (['tea', 'jam'], (2, 32))
    >>> model.recommend(3, users=["ann"])["item"].tolist()
    ['jam']
    """

    users: Factors
    items: Factors
    seen_start: np.ndarray  # user u has seen `seen_items[seen_start[u] : seen_start[u + 1]]`
    seen_items: np.ndarray
    mean: float = 0.0
    bounds: tuple[float, float] = (-np.inf, np.inf)

    def recommend(self, k: int = 10, users: Any = None) -> Scores:
        """For each user, or each of these, the k best items that they have not seen, best first."""
        k = whole_number("--recommend", k, 0)
        ids, rows = self.users.names, np.arange(len(self.users))
        if users is not None:
            ids = Ids([users] if isinstance(users, str) or not np.iterable(users) else list(users))
            rows = self.users.rows(ids, "user")
        asker, item, score = self.ranked(rows, k)
        return self._table(ids.take(asker), self.items.names.take(item), score)

    def predict(self, pairs: Any, **reading: Any) -> Scores:
        """A score for each (user, item) row of a file, a table or a list, in the same order."""
        asked = datasets.read(pairs, **reading | {"bipartite": True, "weight": "none"})
        users = self.users.rows(asked.ids[: asked.users], "user")
        items = self.items.rows(asked.ids[asked.users :], "item")
        rows = np.concatenate([users, items]).astype(np.int32)
        score = self.scores(rows[asked.source], rows[asked.target])
        return self._table(asked.ids.take(asked.source), asked.ids.take(asked.target), score)

    def ranked(self, users: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`recommend` by row number: each result's place in `users`, its item and its score."""
        factors, biases = self.users.with_mean
        seen = np.append(self.seen_start, self.seen_start[-1]), self.seen_items
        items = self.items.factors, self.items.biases
        counts, item, score = best_unseen(users, k, factors, items, seen)
        asker = np.repeat(np.arange(len(users)), counts)
        score = score + (self.mean + biases[users].astype(float))[asker]
        return asker, item, score.clip(*self.bounds)

    def scores(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """`predict` by row number."""
        for rows, side in (users, self.users), (items, self.items):
            if len(rows) != len(users) or not 0 <= rows.min(initial=0) <= rows.max(
                initial=0
            ) <= len(side):
                raise InputError("expected a row of the users and one of the items for each pair")
        score, tasks = np.empty(len(users)), -(-len(users) // TASK_PAIRS)
        _score.across(tasks, users, items, self.users.with_mean, self.items.with_mean, score)
        score += self.mean
        return score.clip(*self.bounds, out=score)

    def _table(self, user: Ids, item: Ids, score: np.ndarray) -> Scores:
        return Scores({"user": user, "item": item, "score": score}, self.report(), model=self)

    def report(self) -> Report:
        """The size of the ratings that it learned from."""
        return Report(len(self.users) + len(self.items), len(self.seen_items), input="a model")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as a NumPy .npz archive, whole or not at all."""
        sides = {"user": self.users, "item": self.items}
        members = {f"{name}_ids": side.names for name, side in sides.items()} | {
            f"{name}_{part}": getattr(side, part)
            for name, side in sides.items()
            for part in ("factors", "biases")
        }
        others = "seen_start", "seen_items", "mean", "bounds"
        archive.write(path, members | {name: getattr(self, name) for name in others})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> ALSModel:
        """Read what `save` wrote."""
        found = archive.read(path)
        users, items = (
            Factors(*(found[f"{name}_{part}"] for part in ("ids", "factors", "biases")))
            for name in ("user", "item")
        )
        seen = found["seen_start"], found["seen_items"]
        return cls(users, items, *seen, float(found["mean"]), tuple(found["bounds"].tolist()))

    def __repr__(self) -> str:
        rank = self.users.factors.shape[1]
        return f"<ALSModel: {len(self.users):,} users, {len(self.items):,} items, rank {rank}>"


@dataclass(repr=False, eq=False)
class Scores(Result):
    """The columns user, item and score, and the `model` that they came from."""

    model: Any = None


def whole_number(option: str, value: Any, least: int, most: float = np.inf) -> int:
    if not isinstance(value, int | np.integer) or not least <= value <= most:
        span = f"from {least} to {most}" if most < np.inf else f"of {least} or more"
        raise InputError(f"{option} must be a whole number {span}; got {value!r}")
    return int(value)


@native.kernel
@native.fast
def _score(task: int, lane: int, user: Any, item: Any, users: Any, items: Any, score: Any) -> None:
    for at in range(task * TASK_PAIRS, min((task + 1) * TASK_PAIRS, len(score))):
        left, right, product = users[0][user[at]], items[0][item[at]], np.float32(0)
        for k in range(len(left)):
            product += left[k] * right[k]
        score[at] = np.float64(product) + users[1][user[at]] + items[1][item[at]]
