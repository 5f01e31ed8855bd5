"""ALS against a plain NumPy ALS. Every rank here is from 17 to 32, to share one compiled form."""

import numpy as np
import pytest

import gasworks as gw
from gasworks.algorithms.recommender import evaluation
from gasworks.algorithms.recommender.model import Factors
from gasworks.algorithms.recommender.programs import Alternating
from gasworks.algorithms.recommender.ratings import Ratings
from gasworks.cli.commands import execute
from gasworks.graph import Ids

USERS, ITEMS, RANK = 150, 70, 20


@pytest.fixture(scope="module")
def matrix():
    """Ratings from 1 to 5 of rank 3 with noise, and 0 where there is none."""
    rng = np.random.default_rng(0)
    stars = 3 + rng.normal(size=(USERS, 3)) @ rng.normal(0, 0.6, (3, ITEMS))
    stars = np.round(stars + rng.normal(0, 0.3, stars.shape)).clip(1, 5)
    return stars * (rng.random(stars.shape) < np.linspace(0.9, 0.2, ITEMS))


def rows_of(matrix):
    return [(int(u), int(i), matrix[u, i]) for u, i in np.argwhere(matrix)]


def all_scores(model):
    users, items = model.users, model.items
    return model.mean + users.biases[:, None] + items.biases + users.factors @ items.factors.T


def plain_als(matrix, implicit, start, rounds):
    """The objective of docs/als.md, on dense matrices. Gives every score, and the loss."""
    seen = matrix > 0
    mean, scale = (0, 1) if implicit else (matrix[seen].mean(), matrix[seen].std())
    target = seen * 1.0 if implicit else (matrix - mean) / scale
    weight = 1 + 2 * np.log2(1 + matrix / matrix[seen].mean()) if implicit else seen * 1.0

    def solve(weight, target, seen, other):
        rows = np.c_[other[:, :-1], np.full(len(other), 1 - implicit)]
        ridges = np.full((len(weight), RANK + 1), 5.0)
        ridges[:, :-1] = np.polyval(
            [0.1, 10] if implicit else [0.03, 6], seen.sum(1, keepdims=True)
        )
        x = np.array(
            [
                np.linalg.solve(rows.T * w @ rows + np.diag(r), rows.T @ (w * (t - other[:, -1])))
                for w, t, r in zip(weight, target, ridges, strict=True)
            ]
        )
        return x, (ridges * x**2).sum()

    items = np.c_[start / np.sqrt(scale), np.zeros(len(start))]
    for _ in range(rounds):
        users, user_penalty = solve(weight, target, seen, items)
        items, item_penalty = solve(weight.T, target.T, seen.T, users)
    scores = users[:, :-1] @ items[:, :-1].T + users[:, -1:] + items[:, -1]
    loss = (weight * (scores - target) ** 2).sum() + user_penalty + item_penalty
    return mean + scale * scores, loss / seen.sum()


@pytest.mark.parametrize("implicit", [False, True])
@pytest.mark.parametrize("steps", [0, 40])
def test_each_round_is_that_of_plain_als(matrix, implicit, steps, monkeypatch):
    monkeypatch.setattr(Alternating, "steps", steps)
    start, result = (
        gw.als(rows_of(matrix), implicit=implicit, rank=RANK, rounds=n) for n in (0, 4)
    )
    scores, loss = plain_als(matrix, implicit, start.model.items.factors, 4)
    np.testing.assert_allclose(all_scores(result.model), scores, atol=1e-3)
    assert result.report.facts["loss"] == pytest.approx(loss, rel=1e-4)
    assert result.report.rounds == 4


@pytest.mark.parametrize("implicit", [False, True])
def test_the_defaults_end_near_the_least_loss(matrix, implicit):
    report = gw.als(rows_of(matrix), implicit=implicit, rank=RANK).report
    _, least = plain_als(matrix, implicit, np.random.default_rng(1).normal(size=(ITEMS, RANK)), 40)
    assert report.converged
    assert report.facts["loss"] == pytest.approx(least, rel=0.01)


@pytest.mark.parametrize("implicit", [False, True])
def test_threads_modes_and_kernels_agree(matrix, implicit):
    def scores(**options):
        return gw.als(rows_of(matrix), implicit=implicit, rounds=3, **options)["score"]

    one = scores(threads=1)
    assert one.tobytes() == scores(threads=3).tobytes() == scores(mode="sync").tobytes()
    np.testing.assert_allclose(scores(kernel="edge"), one, atol=1e-3)
    assert not np.array_equal(scores(seed=1), one)


@pytest.mark.parametrize(("implicit", "mode"), [(False, "waves"), (True, "sync")])
def test_workers_agree(matrix, implicit, mode):
    one, three = (
        gw.als(rows_of(matrix), implicit=implicit, rounds=3, mode=mode, workers=n) for n in (1, 3)
    )
    np.testing.assert_allclose(all_scores(three.model), all_scores(one.model), atol=1e-4)
    assert three.report.bytes_sent > 0


@pytest.mark.parametrize("mode", ["ssp", "async"])
def test_free_modes_reach_the_same_loss(matrix, mode):
    with gw.Session(rows_of(matrix), bipartite=True, third_is_weight=True, workers=2) as session:
        free = gw.als(session, mode=mode)
    alone = gw.als(rows_of(matrix))
    assert free.report.converged
    assert free.report.workers == 2
    assert free.report.facts["loss"] == pytest.approx(alone.report.facts["loss"], rel=0.02)
    assert np.abs(all_scores(free.model) - all_scores(alone.model)).mean() < 0.05


def random_model(users, items, rank=5):
    """Small whole numbers, so that scores are exact and often tie."""
    rng = np.random.default_rng(users)
    seen = rng.random((users, items)) < rng.random((users, 1))
    seen[0], seen[-1] = False, True
    left, right = (
        Factors(Ids(np.arange(n)), *(rng.integers(-3, 4, s).astype("f") for s in ((n, rank), n)))
        for n in (users, items)
    )
    start, columns = np.append(0, seen.sum(1).cumsum()), np.nonzero(seen)[1].astype(np.int32)
    return gw.ALSModel(left, right, start, columns, 1.5, (-9.0, 9.0)), seen


@pytest.mark.parametrize("k", [0, 1, 7, 10**30])
@pytest.mark.parametrize("shape", [(2, 1), (9, 16), (200, 131)])
def test_recommendations_are_the_best_unseen_items(shape, k):
    model, seen = random_model(*shape)
    scores, result = all_scores(model), model.recommend(k)
    expected = [
        (user, item, np.clip(scores[user, item], -9, 9))
        for user in range(shape[0])
        for item in [i for i in np.argsort(-scores[user], stable=True) if not seen[user, i]][:k]
    ]
    assert list(zip(result["user"], result["item"], result["score"], strict=True)) == expected


def test_predictions_keep_their_order_and_fall_back_to_means(caplog):
    model, _ = random_model(9, 16)
    scores, result = all_scores(model), model.predict([(5, 3), (99, 2), (1, 99), (5, 3), (99, 99)])
    expected = [scores[5, 3], scores[:, 2].mean(), scores[1].mean(), scores[5, 3], scores.mean()]
    np.testing.assert_allclose(result["score"], np.clip(expected, -9, 9), atol=1e-5)
    assert result["user"].tolist() == [5, 99, 1, 5, 99]
    assert "unknown 99" in caplog.text
    assert model.recommend(1, users=["nobody"])["item"].tolist() == [scores.mean(0).argmax()]


@pytest.mark.parametrize(("implicit", "merged"), [(False, 3.0), (True, 9.0)])
def test_a_repeated_pair_is_one_rating(matrix, implicit, merged):
    rest = [row for row in rows_of(matrix) if row[:2] != (0, 0)]
    repeated = [(0, 0, 1.0), *rest, (0, 0, 3.0), (0, 0, 5.0)]
    one, other = (gw.als(rows, implicit=implicit) for rows in (repeated, [(0, 0, merged), *rest]))
    assert one["score"].tolist() == other["score"].tolist()


@pytest.mark.parametrize("factor", [1e-20, 1e20])
def test_the_scale_of_ratings_changes_nothing(matrix, factor):
    usual, scaled = (gw.als(rows_of(matrix * each), rounds=3) for each in (1, factor))
    np.testing.assert_allclose(scaled["score"] / factor, usual["score"], atol=1e-3)


@pytest.mark.parametrize("implicit", [False, True])
@pytest.mark.parametrize("regularization", [None, 0, 1e6])
@pytest.mark.parametrize("values", [(3, 3, 3), (0, 0, 0), (0, 1e-300, 1e29), (1, 2, 5)])
def test_awkward_ratings_give_numbers(values, regularization, implicit):
    rows = list(zip(["ann", "bob", "bob"], ["tea", "tea", "jam"], map(float, values), strict=True))
    result = gw.als(rows, implicit=implicit, regularization=regularization)
    assert (result["user"].tolist(), result["item"].tolist()) == (["ann"], ["jam"])
    assert np.isfinite(all_scores(result.model)).all()
    assert implicit or min(values) <= result["score"][0] <= max(values)
    assert result.report.converged


def test_a_weight_of_0_is_seen_but_not_liked(matrix):
    rows = rows_of(matrix)
    idle = [(USERS + user, 0, 0.0) for user in range(ITEMS)]
    usual, result = (gw.als(each, implicit=True) for each in (rows, rows + idle))
    assert result.report.facts["loss"] == pytest.approx(usual.report.facts["loss"], rel=0.01)
    assert 0 not in result["item"][result["user"] >= USERS]


def test_a_header_alone_gives_no_rows(tmp_path):
    (tmp_path / "none.csv").write_text("user,item,rating\n")
    assert len(gw.als(tmp_path / "none.csv")) == 0


def test_rows_without_ratings_are_implicit(matrix, caplog):
    pairs = [row[:2] for row in rows_of(matrix)]
    assert gw.als(pairs)["score"].tolist() == gw.als(pairs, implicit=True)["score"].tolist()
    assert "no ratings" in caplog.text


def test_holdout_measures_what_it_says(matrix):
    ratings = Ratings.of(gw.read(rows_of(matrix), bipartite=True, third_is_weight=True), False)
    train, test = evaluation.split(ratings, 0.25, seed=0)
    held = np.zeros(matrix.shape, bool)
    held[test.user, test.item] = True
    assert held.sum() == round(len(ratings) / 4) == len(ratings) - len(train)

    facts = gw.als(rows_of(matrix), holdout=0.25).report.facts
    errors = (all_scores(gw.als(rows_of(matrix * ~held)).model).clip(1, 5) - matrix)[held]
    assert facts["RMSE"] == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-5)
    assert facts["RMSE"] < 0.8 * facts["RMSE of means"]

    facts = gw.als(rows_of(matrix), implicit=True, holdout=0.25, recommend=5).report.facts
    seen, gains = matrix * ~held > 0, 1 / np.log2(np.arange(2, 7))
    scores = all_scores(gw.als(rows_of(matrix * ~held), implicit=True).model)
    for name, each in ("", scores), (" of popularity", seen.sum(0)):
        best = np.argsort(np.where(seen, np.inf, -each), stable=True)[:, :5]
        hits = np.take_along_axis(held, best, 1)[held.any(1)]
        ideal = [gains[:count].sum() for count in held.sum(1) if count]
        assert facts[f"precision at 5{name}"] == pytest.approx(hits.mean())
        assert facts[f"NDCG at 5{name}"] == pytest.approx(np.mean(hits @ gains / ideal))


def test_the_defaults_beat_the_means_on_filmtrust(shared):
    facts = gw.als(shared / "data/real/filmtrust-ratings.txt", holdout=0.2).report.facts
    assert facts["RMSE"] < facts["RMSE of means"] < 0.85


@pytest.mark.parametrize("name", [lambda i: f"é{i}", lambda i: i + 2**63, lambda i: i + 10**30])
def test_a_saved_model_answers_as_the_run_did(matrix, tmp_path, name, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [f"{name(user)},{item},{rating}\n" for user, item, rating in rows_of(matrix)]
    (tmp_path / "in.csv").write_text("user,item,rating\n" + "".join(lines))
    assert execute(["als", "in.csv", "--save", "model.npz", "-o", "trained.tsv"]) == 0
    assert execute(["als", "model.npz", "-o", "loaded.tsv"]) == 0
    assert (tmp_path / "trained.tsv").read_bytes() == (tmp_path / "loaded.tsv").read_bytes()
    model = gw.ALSModel.load("model.npz")
    assert [str(each) for each in model.users.ids] == [str(name(user)) for user in range(USERS)]
    scores = gw.als(model, predict="in.csv")["score"]
    np.testing.assert_allclose(scores, all_scores(model)[matrix > 0].clip(1, 5), atol=1e-5)


def test_a_model_file_of_version_1_opens(tmp_path):
    """These are the members that docs/als.md gives. Every later release must read them."""
    np.savez(
        tmp_path / "model.npz",
        gasworks_als=np.int64(1),
        user_ids=np.frombuffer("annzoé".encode(), np.uint8),
        user_ids_offsets=np.int64([0, 3, 7]),
        item_ids=np.int64([30, 10, 20]),
        user_factors=np.float32([[1, 0], [0.5, 2]]),
        item_factors=np.float32([[1, 1], [0.5, -1], [-1, 0.25]]),
        user_biases=np.float32([0.25, 0]),
        item_biases=np.float32([0, 0.5, -0.5]),
        seen_start=np.int64([0, 1, 2]),
        seen_items=np.int32([0, 1]),
        mean=np.float64(3),
        bounds=np.float64([1, 5]),
    )
    assert gw.als(tmp_path / "model.npz").to_arrow().to_pydict() == {
        "user": ["ann", "ann", "zoé", "zoé"],
        "item": [10, 20, 30, 20],
        "score": [4.25, 1.75, 5, 2.5],
    }


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"gasworks_als": 2}, "version 2"),
        ({"seen_items": np.full(3, 16, np.int32), "seen_start": [0] + [3] * 9}, "seen_items"),
        ({"seen_start": np.arange(10)}, "seen_start"),
        ({"item_factors": np.zeros((16, 4), np.float32)}, "item_factors"),
        ({"user_biases": np.full(9, np.nan, np.float32)}, "out of range"),
        ({"user_ids": np.array([None] * 9)}, "allow_pickle"),
        ({"user_ids": np.full(9, 255, np.uint8), "user_ids_offsets": np.arange(10)}, "UTF8"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, change, cause):
    path = tmp_path / "model.npz"
    random_model(9, 16)[0].save(path)
    np.savez(path, **dict(np.load(path)) | change)
    with pytest.raises(gw.InputError, match=cause):
        gw.als(path)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(gw.InputError, match="not a whole"):
        gw.als(path)


@pytest.mark.parametrize(
    ("rating", "options", "cause"),
    [
        (1.0, {"rank": 0}, "--rank"),
        (1.0, {"rank": 513}, "--rank"),
        (1.0, {"regularization": np.nan}, "--regularization"),
        (1.0, {"confidence": 0, "implicit": True}, "--confidence"),
        (1.0, {"confidence": 3}, "--implicit"),
        (1.0, {"holdout": 1}, "--holdout"),
        (1.0, {"holdout": 0.01}, "too few"),
        (1.0, {"recommend": 3, "predict": [(1, 2)]}, "--predict"),
        (1.0, {"undirected": True}, "undirected"),
        (1.0, {"implicit": True, "mode": "async"}, "sync or waves"),
        (-1.0, {"implicit": True}, "negative"),
        (np.inf, {}, "finite"),
        (1e200, {}, "rescale"),
    ],
)
def test_bad_input_is_refused(rating, options, cause):
    with pytest.raises(gw.InputError, match=cause):
        gw.als([(1, 1, rating), (2, 1, 3.0)], **options)


@pytest.mark.parametrize("repeats", [0, 1])
def test_items_keep_their_numbers_among_many_users(repeats):
    users, items = 130_000, 200_000
    item = np.arange(items + repeats) % items
    graph = gw.Graph(Ids(np.arange(users + items)), item % users, item + users, users=users)
    start, seen = Ratings.of(graph, add=False).seen
    assert np.array_equal(seen, np.argsort(item[:items] % users, stable=True))
    assert np.array_equal(np.diff(start), np.bincount(item[:items] % users))


@pytest.mark.parametrize("implicit", [False, True])
@pytest.mark.parametrize("rating", ["nan", "inf", "-inf", "1e999"])
def test_a_rating_that_is_no_number_is_refused_with_its_line(tmp_path, rating, implicit):
    (tmp_path / "in.csv").write_text(f"user,item,rating\n1,1,4\n1,2,{rating}\n2,1,3\n")
    with pytest.raises(gw.InputError, match=r"line 3\b"):
        gw.als(tmp_path / "in.csv", implicit=implicit)
