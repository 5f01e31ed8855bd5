"""Edges to shards: where each edge goes, and which worker is each vertex's master."""

from .arcs import BACKWARD, BOTH, FORWARD, Arcs, Tiles, reverse
from .shard import Layout, Shard
from .shuffle import build_shard
from .strategies import DEFAULT, STRATEGIES, Strategy, strategy_for

__all__ = [
    "BACKWARD",
    "BOTH",
    "DEFAULT",
    "FORWARD",
    "STRATEGIES",
    "Arcs",
    "Layout",
    "Shard",
    "Strategy",
    "Tiles",
    "build_shard",
    "reverse",
    "strategy_for",
]
