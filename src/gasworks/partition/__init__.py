"""Edges to shards: where each edge goes, and which worker is each vertex's master."""

from .arcs import BACKWARD, BOTH, FORWARD, Arcs, Tiles, reverse
from .costs import Cost, partition_costs
from .links import Links
from .shard import Layout, Shard
from .store import Store, build_shard
from .strategies import DEFAULT, STRATEGIES, Strategy, strategy_for

__all__ = [
    "BACKWARD",
    "BOTH",
    "DEFAULT",
    "FORWARD",
    "STRATEGIES",
    "Arcs",
    "Cost",
    "Layout",
    "Links",
    "Shard",
    "Store",
    "Strategy",
    "Tiles",
    "build_shard",
    "partition_costs",
    "reverse",
    "strategy_for",
]
