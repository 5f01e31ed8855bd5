"""A proper colouring, which gives `exclusive` programs their waves."""

from typing import Any

from .program import ALL, VertexProgram
from .tally import TALLY


class Colouring(VertexProgram):
    """Greedy colouring, largest degree first (Jones and Plassmann).

    Each vertex takes the least colour that no neighbour ahead of it has. That has one fixed point,
    so every mode and any number of workers end at the same colours.
    """

    gather_edges = ALL
    combine = TALLY
    modes = ("waves", "sync", "ssp", "async")

    class State:
        color: int = 0
        _turn: int = 0

    def init(self, v: Any) -> None:
        # The index is mixed by a bijection on 31 bits, so no two vertices tie.
        mixed = (v.index + self.hash(0) % 2**31) % 2**31 * 0x5BD1E995 % 2**31
        v._turn = v.degree << 31 | (mixed ^ mixed >> 15) * 0x2C1B3C6D % 2**31

    def gather(self, v: Any, edge: Any, other: Any) -> Any:
        return other.color if other._turn > v._turn else -1

    def apply(self, v: Any, taken: Any) -> Any:
        before, color = v.color, 0
        while taken.get(color) > 0:
            color += 1
        v.color = color
        return color != before

    def scatter(self, v: Any, edge: Any, other: Any) -> Any:
        return other._turn < v._turn
