"""A round in which workers wait for each other after every wave: `sync` and `waves`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .replicas import Replicas


class Lockstep:
    """Peers' messages are always taken in rank order, so every run gives the same bytes."""

    def __init__(self, replicas: Replicas, group: Any) -> None:
        self.replicas, self.engine, self.group = replicas, replicas.engine, group

    def _swap(self, messages: list[Any]) -> Iterator[tuple[int, Any]]:
        return ((p, m) for p, m in enumerate(self.group.exchange(messages)) if m is not None)

    def round(self, number: int, threshold: float) -> None:
        released = self.engine.begin_round(number, threshold)
        if self.engine.frontier.holds:
            self.spread(released, released)
        for wave in self.engine.schedule():
            if self.group.size > 1 or self.engine.is_due(wave):
                self._wave(wave)

    def _wave(self, wave: int) -> None:
        engine, replicas = self.engine, self.replicas
        vertices = engine.take(wave)
        if replicas.asks:
            asks, answers = replicas.ask(vertices, wave), [None] * self.group.size
            for peer, ask in self._swap(asks):
                answers[peer] = replicas.answer(peer, ask)
        engine.gather(vertices, wave)
        if replicas.asks:
            for peer, answer in self._swap(answers):
                replicas.take_answer(peer, asks[peer], answer)
        self.spread(vertices, engine.apply(vertices), wave)

    def spread(self, ran: np.ndarray, senders: np.ndarray, wave: int | None = None) -> None:
        """Commit what ran to its mirrors, then scatter from every replica of the senders."""
        replicas = self.replicas
        if replicas.updates:
            updates = self._swap(replicas.update(ran, senders, wave))
            senders = np.concatenate([senders, *(replicas.take_update(*each) for each in updates)])
        self.engine.scatter(senders)
        if replicas.wakes:
            for peer, wake in self._swap(replicas.wake()):
                replicas.take_wake(peer, wake)
