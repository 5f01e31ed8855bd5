"""A round in which workers wait for each other after every wave: `sync` and `waves`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..gas.frontier import HELD, LEAST_HELD, LEAST_SENT, UPDATES, VISITS, next_threshold
from ..gas.sprint import AFTER
from .replicas import Replicas
from .trace import COMPUTING, EXCHANGING, WAITING, Recorder

MOST_UNHEARD = 256  # rounds between two reports to the coordinator


class Lockstep:
    """Peers' messages are always taken in rank order, so every run gives the same bytes."""

    def __init__(self, replicas: Replicas, group: Any, recorder: Recorder) -> None:
        self.replicas, self.engine, self.group = replicas, replicas.engine, group
        self.mark = recorder.mark

    def rounds(self, most: int, threshold: float, budget: int) -> None:
        """One round or more, until nobody is awake or all workers together have spent the budget.

        In a long run they agree on that among themselves, which is quicker than asking the
        coordinator after each round.
        """
        engine, releases = self.engine, True
        unheard = engine.round >= AFTER and not engine.spec.always_awake
        for _ in range(min(most, MOST_UNHEARD) - 1 if unheard else 0):
            self.round(engine.round + 1, threshold, releases)
            counts, buckets = engine.counts.tolist(), engine.frontier.buckets.tolist()
            spent, least = counts[UPDATES] + counts[VISITS], buckets[LEAST_SENT : LEAST_HELD + 1]
            self.mark(WAITING)
            everyone = self.group.gather_all((engine.awake(), counts[HELD], spent, *least))
            self.mark(COMPUTING)
            awake, held, spent, least_sent, least_held = zip(*everyone, strict=True)
            if not any(awake + held) or sum(spent) > budget:
                return
            threshold = next_threshold(sum(awake), min(least_sent), min(least_held))
            releases = threshold >= min(least_held)
        self.round(engine.round + 1, threshold, releases)

    def round(self, number: int, threshold: float, releases: bool = True) -> None:
        """`releases` is False if no worker holds a vertex that is due."""
        released = self.engine.begin_round(number, threshold)
        if self.engine.frontier.holds and releases:
            self.spread(released, released)
        for wave in self.engine.schedule():
            if self.group.size > 1 or self.engine.is_due(wave):
                self._wave(wave)

    def _wave(self, wave: int) -> None:
        engine, replicas = self.engine, self.replicas
        vertices = engine.take(wave)
        if replicas.asks:
            asks = self._post(replicas.ask, vertices, wave)
            answers: list[Any] = [None] * self.group.size
            for peer, ask in self._collect(lambda peer, ask: ask).items():
                answers[peer] = replicas.answer(peer, ask)
            self._post(lambda: answers)
        engine.gather(vertices, wave)
        if replicas.asks:
            self._collect(lambda peer, answer: replicas.take_answer(peer, asks[peer], answer))
        self.spread(vertices, engine.apply(vertices), wave)

    def spread(self, ran: np.ndarray, senders: np.ndarray, wave: int | None = None) -> None:
        """Commit what ran to its mirrors, then scatter from every replica of the senders."""
        replicas = self.replicas
        if replicas.updates:
            self._post(replicas.update, ran, senders, wave)
            senders = np.concatenate([senders, *self._collect(replicas.take_update).values()])
        self.engine.scatter(senders)
        if replicas.wakes:
            self._post(replicas.wake)
            self._collect(replicas.take_wake)

    def _post(self, write: Callable[..., list[Any]], *args: Any) -> list[Any]:
        self.mark(EXCHANGING)
        messages = write(*args)
        for peer in self.group.others:
            self.group.send(peer, messages[peer])
        self.mark(COMPUTING)
        return messages

    def _collect(self, take: Callable[[int, Any], Any]) -> dict[int, Any]:
        """Wait for every peer's message; return what `take` makes of those that say something."""
        self.mark(WAITING)
        messages = {peer: self.group.receive(peer) for peer in sorted(self.group.others)}
        self.mark(EXCHANGING)
        taken = {peer: take(peer, item) for peer, item in messages.items() if item is not None}
        self.mark(COMPUTING)
        return taken
