"""Rounds in which a worker does not wait for the others: `async` and `ssp`.

The waves and messages are those of `lockstep.py`. What peers have sent is taken in between waves,
so no vertex sees a half-written value. On a vertex cut, a wave that has asked for its mirrors'
totals stays open while later ones go ahead.
"""

import enum
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from ..gas.frontier import HELD, LEAST_HELD, LEAST_SENT, next_threshold
from .peers import Peers
from .protocol import Action, Orders, Plan, Status
from .replicas import Replicas

REPORT_SECONDS = 0.05
SPRINT_BUDGET = 50_000  # vertices and edges between two looks at the mailbox

Kind = enum.IntEnum("Kind", "ASK ANSWER UPDATE WAKE MARKER")


class FreeRun:
    def __init__(
        self, replicas: Replicas, peers: Peers, plan: Plan, obey: Callable[[Orders], None]
    ) -> None:
        self.replicas, self.engine, self.peers = replicas, replicas.engine, peers
        self.plan, self.obey = plan, obey
        self.open: dict[int, tuple[np.ndarray, dict[int, Any]]] = {}  # wave: vertices, asks
        self.sent = self.received = 0
        self.markers = [0] * peers.size
        self.stirred = True  # whether an always-awake program has any reason for another round

    def run(self, orders: Orders) -> None:
        """Until the coordinator calls a pause. Returns with no message in flight."""
        reported, when = None, time.monotonic()
        while orders.action is not Action.PAUSE:
            done, lead = self.engine.round, self.plan.staleness + 1
            last = min(
                self.plan.last_round, orders.slowest + lead if self.plan.mode == "ssp" else 2**62
            )

            lagging = self.plan.mode == "ssp" and done == orders.slowest < orders.round
            if ran := done < last and (self._busy() or lagging):
                self._rounds(last - done)
            idle = self.engine.round >= self.plan.last_round or not self._busy()
            news = self.engine.round, idle, self.sent, self.received
            due = self.plan.watched or not ran or time.monotonic() - when > REPORT_SECONDS
            if due and news != reported and (ran or idle or self.plan.watched):
                self.peers.tell(Status(self.engine.effort(), news[0], False, *news[1:]))
                reported, when = news, time.monotonic()
            self._listen(wait=not ran and not self.peers.has_orders())
            for orders in self.peers.orders():
                self.obey(orders)
                self.stirred = True
        self._drain()

    def _busy(self) -> bool:
        if self.engine.spec.always_awake:
            return self.stirred
        return bool(self.engine.awake() or self.engine.counts[HELD])

    def _rounds(self, most: int) -> None:
        engine, replicas = self.engine, self.replicas
        alone = not (replicas.asks or replicas.updates or engine.spec.aggregators)
        if alone and engine.sprint(most, SPRINT_BUDGET):
            return self._scatter(engine.masters[:0])
        self.stirred, buckets = False, engine.frontier.buckets
        threshold = next_threshold(engine.awake(), buckets[LEAST_SENT], buckets[LEAST_HELD])
        released = engine.begin_round(engine.round + 1, threshold)
        self._spread(released, released, None)
        for wave in filter(engine.is_due, engine.schedule()):
            vertices = engine.take(wave)
            asks = self._post(Kind.ASK, replicas.ask(vertices, wave)) if replicas.asks else {}
            engine.gather(vertices, wave)
            if asks:
                self.open[wave] = vertices.copy(), asks
            else:
                self._finish(vertices, wave)
            self._listen(wait=False)
        while self.open:
            self._listen(wait=True)

    def _finish(self, vertices: np.ndarray, wave: int) -> None:
        before = self.engine.changed
        senders = self.engine.apply(vertices)
        self.stirred |= self.engine.changed > before
        self._spread(vertices, senders, wave)

    def _spread(self, ran: np.ndarray, senders: np.ndarray, wave: int | None) -> None:
        if self.replicas.updates and len(ran):
            self._post(Kind.UPDATE, self.replicas.update(ran, senders, wave))
        self._scatter(senders)

    def _scatter(self, senders: np.ndarray) -> None:
        self.engine.scatter(senders)
        if self.replicas.wakes:
            self._post(Kind.WAKE, self.replicas.wake())

    def _post(self, kind: int, messages: list[Any]) -> dict[int, Any]:
        posted = {peer: message for peer, message in enumerate(messages) if message is not None}
        for peer, message in posted.items():
            self.peers.send(peer, (int(kind), message))
        self.sent += len(posted)
        return posted

    def _listen(self, wait: bool) -> None:
        replicas = self.replicas
        for peer, (kind, message) in self.peers.arrivals(wait):
            self.received += 1
            match kind:
                case Kind.ASK:
                    self._post(Kind.ANSWER, [None] * peer + [replicas.answer(peer, message)])
                case Kind.ANSWER:
                    vertices, asks = self.open[message[0]]
                    replicas.take_answer(peer, asks.pop(peer), message)
                    if not asks:
                        del self.open[message[0]]
                        self._finish(vertices, message[0])
                case Kind.UPDATE:
                    self._scatter(replicas.take_update(peer, message))
                case Kind.WAKE:
                    replicas.take_wake(peer, message)
                case Kind.MARKER:
                    self.markers[peer] += 1

    def _drain(self) -> None:
        """Take in all that is in flight, with markers (Chandy and Lamport).

        A peer's first marker follows its last update, and its second the wakes that ours caused.
        """
        others = self.peers.others
        for count in (1, 2):
            self._post(
                Kind.MARKER, [count if p in others else None for p in range(self.peers.size)]
            )
            while any(self.markers[peer] < count for peer in others):
                self._listen(wait=True)
