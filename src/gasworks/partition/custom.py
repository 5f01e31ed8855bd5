"""A user's own function as a partitioner."""

import inspect
import traceback
from annotationlib import Format
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from .. import native
from ..datasets.group import Group, together
from ..errors import InputError, ProgramError, at_line
from ..graph import Graph
from .cut import Cut, part_type
from .rows import rows


class Custom:
    """Wraps `function(source, target, n, parts)`, which returns a part for each edge."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.name = function, getattr(function, "__name__", type(function).__name__)
        try:
            inspect.signature(function, annotation_format=Format.FORWARDREF).bind(*range(4))
        except TypeError, ValueError:
            raise InputError(
                f"the partitioner {self.name} must take (source, target, n, parts)"
            ) from None

    @cached_property
    def key(self) -> str:
        """A worker gets a new copy of the function with each run, and must find its shard again."""
        return native.fingerprint(self.function)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Custom) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __call__(self, edges: Graph, parts: int, group: Group) -> Cut:
        placed = together(group, lambda: self._placed(edges, parts))
        return Cut(rows([], edges.n, parts, group), placed, placed)

    def _placed(self, edges: Graph, parts: int) -> np.ndarray:
        if not edges.edges:
            return np.zeros(0, part_type(parts))
        # Copies, so that it cannot alter the graph; wide, so that a product does not overflow.
        ends = edges.source.astype(np.int64), edges.target.astype(np.int64)
        try:
            placed = np.asarray(self.function(*ends, edges.n, parts))
        except MemoryError:
            raise
        except Exception as error:
            problem = f"the partitioner {self.name} raised {type(error).__name__}: {error}"
            for frame in traceback.extract_tb(error.__traceback__)[1:]:
                raise at_line(frame.filename, frame.lineno or 1, problem) from None
            raise ProgramError(problem) from None
        if placed.shape != (edges.edges,):
            got = f"an array of shape {placed.shape} for {edges.edges:,} edges"
        elif placed.dtype.kind not in "biu":
            got = f"values of type {placed.dtype}"
        elif placed.min() < 0 or placed.max() >= parts:
            got = str(placed.min() if placed.min() < 0 else placed.max())
        else:
            return placed.astype(part_type(parts))
        raise ProgramError(
            f"the partitioner {self.name} must return a whole number from 0 to {parts - 1} for"
            f" each edge; got {got}"
        )
