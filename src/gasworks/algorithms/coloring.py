"""Greedy colouring. The method is in `gas/colouring.py`, since the engine needs it too."""

from typing import Any

from ..gas.colouring import Colouring, colour
from ..partition import BOTH, Shard
from ..runtime import Result, Session
from .command import command
from .direct import UNWEIGHTED, Solved, solve, wants_rounds


def _colours(shard: Shard, shuffle: int) -> Solved:
    cascade = colour(shard, shuffle)
    return Solved({"color": cascade.value.astype(int)}, len(cascade.job.other), cascade.rounds)


@command("colour vertices so that no two neighbours are alike", "edges.tsv -o colors.tsv")
def coloring(graph: Any, **options: Any) -> Result:
    """Colours from 0, given greedily, largest degree first. Direction and self loops are ignored.

    `seed` chooses the order among vertices of equal degree.

    >>> import gasworks as gw
    >>> gw.coloring([("hub", "a"), ("hub", "b"), ("c", "hub")]).to_dict()
    {'hub': 0, 'a': 1, 'b': 1, 'c': 1}
    """
    with Session(graph, UNWEIGHTED, **options) as session:
        shuffle = session.options.seed * 0x9E3779B1 % 2**31
        if wants_rounds(session):
            color = session.run(Colouring(shuffle=shuffle))["color"]
        else:
            color = solve(session, session.layout(BOTH, cut=False), _colours, shuffle)["color"]
        session.report.facts["colors"] = int(color.max(initial=-1)) + 1
        return session.result({"color": color})
