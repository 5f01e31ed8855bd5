"""Each user's best unseen items, without ever holding a matrix of scores.

A task takes a block of users past all the items, one panel of `LANES` items at a time. A score
leaves the registers only if it beats the worst that its user has kept. What a user keeps is a heap,
worst first, in that user's rows of the result.
"""

from typing import Any

import numpy as np

from ... import datasets, native
from ...native.simd import (
    LANES,
    TILE,
    add_outer,
    aligned,
    lanes_above,
    load_lanes,
    lowest_bit,
    new_tile,
    store_lanes,
)

BLOCK = 8 * TILE  # users; a panel that has been fetched serves them all
BATCH_SCORES = 1 << 30  # between two chances for Ctrl-C
ROW_BYTES = 64  # of a recommendation, by the time that it is written


def _is_worse(score: float, item: int, other_score: float, other_item: int) -> bool:
    return score < other_score or (score == other_score and item > other_item)


def _replace_worst(job: Any, root: int, size: int, score: float, item: int) -> None:
    scores, items, at = job.score, job.item, root
    while 2 * (at - root) + 1 < size:
        child = 2 * at - root + 1
        if child + 1 < root + size:
            child += _is_worse(scores[child + 1], items[child + 1], scores[child], items[child])
        if not _is_worse(scores[child], items[child], score, item):
            break
        scores[at], items[at], at = scores[child], items[child], child
    scores[at], items[at] = score, item


def _sort(job: Any, root: int, size: int) -> None:
    for last in range(root + size - 1, root, -1):
        worst = job.score[root], job.item[root]
        _replace_worst(job, root, last - root, job.score[last], job.item[last])
        job.score[last], job.item[last] = worst


@native.kernel
def _rank_block(task: int, lane: int, job: Any, first: int) -> None:
    first += task * BLOCK
    count, rank = min(BLOCK, len(job.users) - first), job.factors.shape[1]
    columns, seen, bars, spill = job.columns[lane], job.seen[lane], job.bars[lane], job.spill[lane]
    for slot in range(BLOCK):
        wanted = slot < count and job.start[first + slot + 1] > job.start[first + slot]
        bars[slot] = -np.inf if wanted else np.inf
    for slot in range(count):
        user = job.users[first + slot]
        for k in range(rank):
            columns[k * BLOCK + slot] = job.factors[user, k]
        for at in range(job.seen_start[user], job.seen_start[user + 1]):
            item = job.seen_items[at]
            seen[item // LANES * BLOCK + slot] |= 1 << item % LANES
    for panel in range(len(job.panels)):
        items = job.panels[panel]
        for top in range(0, count, TILE):
            tile = new_tile(load_lanes(items, rank, LANES))
            for k in range(rank):
                tile = add_outer(tile, columns, k * BLOCK + top, load_lanes(items, k, LANES))
            for i in range(TILE):
                store_lanes(spill, i, tile[i])
            for slot in range(top, top + TILE):
                place = panel * BLOCK + slot
                better = lanes_above(load_lanes(spill, slot - top, LANES), bars[slot])
                better &= ~int(np.int64(seen[place]))
                seen[place] = 0
                while better:
                    at = lowest_bit(better)
                    better &= better - 1
                    score, root = spill[(slot - top) * LANES + at], job.start[first + slot]
                    if score > bars[slot]:
                        size = job.start[first + slot + 1] - root
                        _replace_worst(job, root, size, score, panel * LANES + at)
                        bars[slot] = job.score[root]
    for row in range(first, first + count):
        _sort(job, job.start[row], job.start[row + 1] - job.start[row])


def _panels(factors: np.ndarray, biases: np.ndarray) -> np.ndarray:
    """For each `LANES` items, a vector for each factor and then one of biases."""
    (items, rank), count = factors.shape, -(-len(factors) // LANES)
    rows = np.zeros((count * LANES, rank + 1), np.float32)
    rows[:items, :rank], rows[:items, rank], rows[items:, rank] = factors, biases, -np.inf
    panels = aligned(count, rank + 1, LANES)
    panels[:] = rows.reshape(count, LANES, rank + 1).transpose(0, 2, 1)
    return panels


def best_unseen(
    users: np.ndarray,
    k: int,
    factors: np.ndarray,
    items: tuple[np.ndarray, np.ndarray],
    seen: tuple[np.ndarray, np.ndarray],
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """How many items each of these users gets, then those items and their scores, best first.

    `items` holds their factors and biases. `seen` lists each user's items, as compressed rows.
    """
    size, lanes = len(items[0]), native.threads()
    counts = np.minimum(min(k, size), size - np.diff(seen[0])[users])
    rows = int(counts.sum())
    datasets.require_memory(rows * ROW_BYTES, f"a table of {rows:,} recommendations")
    panels = _panels(*items)
    job = native.Struct(
        users=users.astype(np.int64),
        factors=factors,
        panels=panels,
        seen_start=seen[0],
        seen_items=seen[1],
        start=np.concatenate([[0], counts.cumsum()]),
        item=np.zeros(rows, np.int32),
        score=np.full(rows, -np.inf, np.float32),
        columns=aligned(lanes, factors.shape[1] * BLOCK),
        seen=np.zeros((lanes, len(panels) * BLOCK), np.uint16),
        bars=aligned(lanes, BLOCK),
        spill=aligned(lanes, TILE * LANES),
    )
    batch = max(BATCH_SCORES // (BLOCK * max(size, 1)), 4 * lanes) * BLOCK
    for first in range(0, len(users), batch):
        _rank_block.across(-(-min(batch, len(users) - first) // BLOCK), job, first)
    return counts, job.item, job.score
