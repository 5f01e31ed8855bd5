"""Ids and edge columns."""

from gasworks.graph.graph import Graph, Origin
from gasworks.graph.ids import Ids

__all__ = ["Graph", "Ids", "Origin"]
