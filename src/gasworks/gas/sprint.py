"""Many small rounds in one compiled call, where Python's share of each would outweigh the work."""

from typing import Any

from . import frontier as front
from .frontier import CHANGED, HELD, LEAST_HELD, LEAST_SENT, UPDATES, VISITS
from .loops import apply, collect, gather
from .scatter import push_alone

MOST_AWAKE = 4096  # a larger frontier is worth the threads
AFTER = 32  # rounds; a shorter run is not worth compiling this for


def sprint(e: Any, inward: Any, outward: Any, rounds: int, most_awake: int, budget: int) -> int:
    """Whole rounds, for as long as the frontier stays small; returns how many.

    The budget of work brings it back now and then, so that Ctrl-C and peers are heard.
    """
    frontier, counts = e.frontier, e.frontier.counts
    for done in range(rounds):
        awake = front.count_awake(frontier)
        spent = counts[UPDATES] + counts[VISITS] + done * frontier.waves
        if awake + counts[HELD] == 0 or awake > most_awake or spent > budget:
            return done
        e.data.clock[0] += 1
        if frontier.holds:
            least = frontier.buckets[LEAST_SENT], frontier.buckets[LEAST_HELD]
            senders = front.release(frontier, front.next_threshold(awake, least[0], least[1]))
            counts[VISITS] += push_alone(e, outward, frontier.senders[:senders])
        for wave in range(frontier.waves):
            batch = frontier.batch[: front.take(frontier, wave)]
            if e.gathers:
                counts[VISITS] += gather(0, 0, e, inward, batch, 1)
            counts[UPDATES] += len(batch)
            counts[CHANGED] += apply(0, 0, e, inward, batch, 1)
            counts[VISITS] += push_alone(e, outward, frontier.senders[: collect(e, batch)])
    return rounds
