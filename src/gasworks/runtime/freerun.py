"""Rounds in which a worker does not wait for the others: `async` and `ssp`.

The waves and messages are those of `lockstep.py`. What peers have sent is taken in between waves,
so no vertex sees a half-written value. On a vertex cut, a wave that has asked for its mirrors'
totals stays open while later ones go ahead.

In `ssp` each worker tells its peers when it has ended a round. That news travels behind the round's
messages, so a worker that may start round r has also seen all of round r - staleness - 1.
"""

import enum
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from ..gas.frontier import HELD, LEAST_HELD, LEAST_SENT, UPDATES, VISITS, next_threshold
from .peers import Peers
from .protocol import Action, Orders, Plan, Status
from .replicas import Replicas
from .trace import COMPUTING, EXCHANGING, WAITING, Recorder

REPORT_SECONDS = 0.05
SPRINT_BUDGET = 20_000  # vertices and edges between two looks at the mailbox
BATCH = 1024  # smaller waves share their messages, which cost more than they do


class Kind(enum.IntEnum):
    ASK, ANSWER, UPDATE, WAKE, CLOCK, MARKER = range(6)


class FreeRun:
    def __init__(
        self,
        replicas: Replicas,
        peers: Peers,
        plan: Plan,
        obey: Callable[[Orders], None],
        recorder: Recorder,
    ) -> None:
        self.replicas, self.engine, self.peers = replicas, replicas.engine, peers
        self.plan, self.obey, self.recorder, self.mark = plan, obey, recorder, recorder.mark
        self.open: dict[int, tuple[np.ndarray, dict[int, Any]]] = {}  # wave: vertices, asks
        self.unsent: list[tuple[np.ndarray, np.ndarray, int | None]] = []  # ran, senders, wave
        self.clocks = dict.fromkeys(peers.others, self.engine.round)
        self.markers = dict.fromkeys(peers.others, 0)
        self.sent = self.received = 0
        self.paused = False
        # An always-awake program runs again only if something changed here or on a neighbour.
        self.stirred, self.changed = True, False
        self.reported: tuple[int, bool, int, int] | None = None
        self.reported_at = time.monotonic()

    def run(self) -> None:
        """Until the coordinator calls a pause. Returns with no message in flight."""
        while not self.paused:
            moved = self._advance()
            self._report(moved)
            self._listen(wait=not moved)
        self._drain()

    def _busy(self) -> bool:
        if self.engine.spec.always_awake:
            return self.stirred
        return bool(self.engine.counts[HELD] or self.engine.awake())

    def _advance(self) -> bool:
        """Run a round, or several small ones, if there is work and the mode allows it."""
        engine, plan, started = self.engine, self.plan, time.time()
        bounded, last = plan.mode == "ssp", plan.last_round
        if bounded:
            last = min(last, min(self.clocks.values()) + plan.staleness + 1)
        if engine.round >= last:
            return False
        before = engine.counts[UPDATES]
        if self._busy():
            self._rounds(last - engine.round)
        elif bounded and engine.round < max(self.clocks.values()):
            engine.round = min(last, max(self.clocks.values()))  # the idle hold nobody back
        else:
            return False
        self.recorder.reached(engine.round, started, time.time(), engine.counts[UPDATES] - before)
        if bounded:
            self._tell_all(Kind.CLOCK, engine.round)
        return True

    def _report(self, moved: bool) -> None:
        engine, plan = self.engine, self.plan
        late = time.monotonic() - self.reported_at > REPORT_SECONDS
        due = moved and (plan.watched or late or engine.counts[UPDATES] >= plan.stride)
        if moved and not due:
            return
        idle = engine.round >= plan.last_round or not self._busy()
        news = engine.round, idle, self.sent, self.received
        if (due or idle) and news != self.reported:
            self.mark(EXCHANGING)
            self.peers.tell(Status(engine.effort(), engine.round, False, *news[1:]))
            self.reported, self.reported_at = news, time.monotonic()

    def _rounds(self, most: int) -> None:
        engine, replicas = self.engine, self.replicas
        if not (replicas.asks or replicas.updates or self.plan.watched):
            spent = int(engine.counts[UPDATES] + engine.counts[VISITS])
            if engine.sprint(most, spent + min(SPRINT_BUDGET, self.plan.stride)):
                return self._flush()
        self.stirred, buckets = False, engine.frontier.buckets
        threshold = next_threshold(engine.awake(), buckets[LEAST_SENT], buckets[LEAST_HELD])
        if len(released := engine.begin_round(engine.round + 1, threshold)):
            self._spread(released, released, None)
            if replicas.updates:
                self._flush()  # mirrors scatter from these fields, which a wave may change
        for wave in filter(engine.is_due, engine.schedule()):
            vertices = engine.take(wave)
            asks = self._post(Kind.ASK, replicas.ask, vertices, wave) if replicas.asks else {}
            engine.gather(vertices, wave)
            if asks:
                self.open[wave] = vertices.copy(), asks
            else:
                self._finish(vertices, wave)
            if asks or not self.unsent:
                self._listen(wait=False)
        while self.open:
            self._listen(wait=True)
        self._flush()

    def _finish(self, vertices: np.ndarray, wave: int) -> None:
        before = self.engine.changed
        senders = self.engine.apply(vertices)
        if self.engine.changed > before:
            self.stirred = self.changed = True
        self._spread(vertices, senders, wave)

    def _spread(self, ran: np.ndarray, senders: np.ndarray, wave: int | None) -> None:
        self.unsent.append((ran.copy(), senders.copy(), wave))
        self.engine.scatter(senders)
        if sum(len(each[0]) for each in self.unsent) >= BATCH:
            self._flush()

    def _flush(self) -> None:
        """Send the updates of the waves since the last flush, and then the wakes."""
        replicas = self.replicas
        if replicas.updates and self.unsent:
            ran, senders, waves = zip(*self.unsent, strict=True)
            wave = waves[0] if len(waves) == 1 else None
            batch = np.concatenate(ran), np.concatenate(senders), wave
            self._post(Kind.UPDATE, replicas.update, *batch)
        self.unsent, self.changed = [], False
        if replicas.wakes:
            self._post(Kind.WAKE, replicas.wake)

    def _post(self, kind: Kind, write: Callable[..., list[Any]], *args: Any) -> dict[int, Any]:
        self.mark(EXCHANGING)
        posted = {peer: message for peer, message in enumerate(write(*args)) if message is not None}
        stirs = kind is Kind.WAKE or (kind is Kind.UPDATE and self.changed)
        for peer, message in posted.items():
            self.peers.send(peer, (int(kind), stirs, message))
        self.sent += len(posted)
        self.mark(COMPUTING)
        return posted

    def _tell_all(self, kind: Kind, item: int) -> None:
        ranks = range(self.peers.size)
        self._post(kind, lambda: [None if peer == self.peers.rank else item for peer in ranks])

    def _listen(self, wait: bool) -> None:
        self.mark(WAITING if wait else EXCHANGING)
        self.peers.fetch(wait)
        for peer, (kind, stirs, message) in self.peers.arrivals():
            self.received += 1
            self.stirred |= stirs
            self.mark(COMPUTING if kind == Kind.ASK else EXCHANGING)
            self._take(peer, kind, message)
        self.mark(COMPUTING)
        for orders in self.peers.orders():
            self.obey(orders)
            self.stirred |= orders.wake_all
            self.paused |= orders.action is Action.PAUSE

    def _take(self, peer: int, kind: int, message: Any) -> None:
        replicas = self.replicas
        match kind:
            case Kind.ASK:
                answer = replicas.answer(peer, message)
                self._post(Kind.ANSWER, lambda: [None] * peer + [answer])
            case Kind.ANSWER:
                wave = message[0]
                vertices, asks = self.open[wave]
                replicas.take_answer(peer, asks.pop(peer), message)
                if not asks:
                    del self.open[wave]
                    self.mark(COMPUTING)
                    self._finish(vertices, wave)
            case Kind.UPDATE:
                senders = replicas.take_update(peer, message)
                self.mark(COMPUTING)
                self.engine.scatter(senders)
                if replicas.wakes:
                    self._post(Kind.WAKE, replicas.wake)
            case Kind.WAKE:
                replicas.take_wake(peer, message)
            case Kind.CLOCK:
                self.clocks[peer] = message
            case Kind.MARKER:
                self.markers[peer] = message

    def _drain(self) -> None:
        """Take in all that is in flight, with markers (Chandy and Lamport).

        A peer's first marker follows its last update, and its second the wakes that ours caused.
        """
        for count in (1, 2):
            self._tell_all(Kind.MARKER, count)
            while min(self.markers.values()) < count:
                self._listen(wait=True)
