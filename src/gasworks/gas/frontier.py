"""Who is awake. A round should cost what its awake vertices touch, not the size of the graph.

Each wave has a queue of its awake vertices. Once a queue is an eighth full it stops growing, and
the wave is found by scanning its flags instead; loops that wake many vertices on many threads set
only the flags. Woken mirrors form one more wave, which is sent to their masters.

With a `priority`, a changed vertex whose bucket is past the threshold is *held* in a pile, and
scatters when the threshold reaches it.
"""

from typing import Any

import numpy as np

from ..native import Struct, constant, threads

# The entries of `counts` and of `buckets`.
CHANGED, UPDATES, VISITS, HELD, PILED = range(5)
THRESHOLD, LEAST_SENT, LEAST_HELD = range(3)
# The bits of `held`.
IS_HELD, IN_PILE, WAITING = 1, 2, 4
EXACT_PILE = 4096
LINE = 64  # bytes in a cache line


def new_frontier(wave: np.ndarray, waves: int, size: int, holds: bool, blocks: bool) -> Struct:
    """`wave` is each master's. If `blocks`, a held vertex cannot run again until it has sent."""
    wave = np.concatenate([wave, np.full(size - len(wave), waves, np.int32)], dtype=np.int32)
    in_order = bool((wave[1:] >= wave[:-1]).all())
    members = np.arange(size, dtype=np.int32) if in_order else np.argsort(wave, stable=True)
    return Struct(
        wave=wave,
        waves=waves,
        in_order=in_order,
        members=members.astype(np.int32, copy=False),
        start=np.searchsorted(
            wave if in_order else wave[members], np.arange(waves + 2, dtype=np.int32)
        ),
        awake=np.zeros(size, np.uint8),
        bits=np.zeros((threads(), size // 8 + LINE), np.uint8),  # those woken by each lane
        queue=np.empty(size, np.int32),
        queued=np.zeros(waves + 1, np.int64),
        batch=np.empty(size + 1, np.int32),
        senders=np.empty(size + 1, np.int32),
        counts=np.zeros(5, np.int64),
        holds=constant(holds),
        blocks=constant(holds and blocks),
        held=np.zeros(size * holds, np.uint8),
        bucket=np.empty(size * holds),
        pile=np.empty(size * holds, np.int32),
        buckets=np.array([-np.inf, np.inf, np.inf]),
    )


def overflow(frontier: Struct) -> None:
    """Note that flags were set without the queues."""
    frontier.queued[:] = np.diff(frontier.start)


def merge_bits(frontier: Struct) -> None:
    woken = np.bitwise_or.reduce(frontier.bits)
    frontier.awake[:] |= np.unpackbits(woken, count=len(frontier.awake), bitorder="little")
    frontier.bits[:] = 0
    overflow(frontier)


def is_full(frontier: Any, wave: int) -> Any:
    return frontier.queued[wave] * 8 > frontier.start[wave + 1] - frontier.start[wave]


def wake(frontier: Any, v: int) -> None:
    if not frontier.awake[v]:
        frontier.awake[v] = 1
        wave = 0 if v < frontier.start[1] and frontier.in_order else frontier.wave[v]
        if not is_full(frontier, wave):
            frontier.queue[frontier.start[wave] + frontier.queued[wave]] = v
            frontier.queued[wave] += 1


def wake_each(frontier: Any, vertices: np.ndarray) -> None:
    for v in vertices:
        wake(frontier, v)


def take(frontier: Any, wave: int) -> int:
    """Move the wave's awake vertices to `batch`; return how many there are."""
    first, last = frontier.start[wave], frontier.start[wave + 1]
    candidates = frontier.members
    if not is_full(frontier, wave):
        candidates, last = frontier.queue, first + frontier.queued[wave]
    count = 0
    for i in range(first, last):
        v = candidates[i]
        awake = frontier.awake[v]
        if frontier.blocks:  # noqa: SIM102 (a constant must stand alone to be pruned)
            if awake and frontier.held[v] & IS_HELD:
                frontier.held[v] |= WAITING
                awake = 0
        frontier.batch[count] = v
        frontier.awake[v] = 0
        count += int(awake)
    frontier.queued[wave] = 0
    return count


def count_awake(frontier: Any) -> int:
    """The number of masters that are awake."""
    total = 0
    for wave in range(frontier.waves):
        count = frontier.queued[wave]
        if is_full(frontier, wave):
            count, places = 0, range(frontier.start[wave], frontier.start[wave + 1])
            if frontier.in_order:  # apart, so that it vectorises
                for v in places:
                    count += int(frontier.awake[v])
            else:
                for i in places:
                    count += int(frontier.awake[frontier.members[i]])
            if count == 0:
                frontier.queued[wave] = 0
        total += count
    return total


def hold(frontier: Any, v: int, bucket: float) -> bool:
    """Hold a changed vertex if its bucket is not due; say whether it was held."""
    buckets, held = frontier.buckets, frontier.held[v]
    frontier.counts[HELD] -= int(held & IS_HELD)
    if not bucket > buckets[THRESHOLD]:
        frontier.held[v] = held & IN_PILE
        if bucket < buckets[LEAST_SENT]:
            buckets[LEAST_SENT] = bucket
        return False
    if not held & IN_PILE:
        frontier.pile[frontier.counts[PILED]] = v
        frontier.counts[PILED] += 1
    frontier.held[v], frontier.bucket[v] = IS_HELD | IN_PILE, bucket
    frontier.counts[HELD] += 1
    if bucket < buckets[LEAST_HELD]:
        buckets[LEAST_HELD] = bucket
    return True


def next_threshold(awake: int, least_sent: float, least_held: float) -> float:
    """Stay in a bucket while it keeps waking vertices, then go on to the least one held."""
    return least_sent if awake > 0 and least_sent < least_held else least_held


def release(frontier: Any, threshold: float) -> int:
    """Begin a round: move the held vertices that are due to `senders`; return how many."""
    buckets, piled = frontier.buckets, frontier.counts[PILED]
    buckets[THRESHOLD], buckets[LEAST_SENT] = threshold, np.inf
    if threshold < buckets[LEAST_HELD]:
        return 0
    # Each scan of a large pile must free a fair share of it, or tiny buckets would cost n squared:
    # there, the next bucket is the least of a sample.
    stride = 1 if piled <= EXACT_PILE else piled // 64
    count, kept, sample, least = 0, 0, 0, np.inf
    for i in range(piled):
        v = frontier.pile[i]
        held, bucket = frontier.held[v], frontier.bucket[v]
        if held & IS_HELD and bucket > threshold:
            if kept == sample:
                least, sample = bucket if bucket < least else least, sample + stride
            frontier.pile[kept] = v
            kept += 1
            continue
        frontier.held[v] = 0
        if held & IS_HELD:
            frontier.senders[count] = v
            count += 1
            buckets[LEAST_SENT] = threshold
        if held & WAITING:
            wake(frontier, v)
    frontier.counts[PILED], frontier.counts[HELD], buckets[LEAST_HELD] = kept, kept, least
    return count
