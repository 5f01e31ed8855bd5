"""Text as kernels see it: stretches of a buffer, read eight bytes at a time."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gasworks.graph import arrow


@dataclass
class Spans:
    """A column of text, left where it was found. Eight bytes can be read past each cell."""

    text: np.ndarray
    starts: np.ndarray
    stops: np.ndarray

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Any) -> Spans:
        return Spans(self.text, self.starts[rows], self.stops[rows])

    @classmethod
    def of(cls, columns: list[Any]) -> list[Spans]:
        """Arrow string arrays, copied into one buffer."""
        offsets, texts = zip(*map(arrow.to_bytes, columns), strict=True)
        text = np.concatenate([*texts, np.zeros(8, np.uint8)])
        ends = [each + sum(map(len, texts[:at])) for at, each in enumerate(offsets)]
        return [cls(text, each[:-1], each[1:]) for each in ends]


def word_at(text: np.ndarray, at: Any) -> Any:
    """Eight bytes as a uint64, the first being the lowest."""
    word = np.uint64(0)
    for k in range(8):  # compiles to one load
        word |= np.uint64(text[at + k]) << (8 * k)
    return word
