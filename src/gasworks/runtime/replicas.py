"""What masters and mirrors tell each other in a wave. Every mode sends the same four messages.

| message | from | says | needed when |
|---|---|---|---|
| ask | master | these vertices are about to run | their edges are on several workers |
| answer | mirror | the total of its share of their edges | the same |
| update | master | their new fields, and which of them changed | a mirror is read, or scatters |
| wake | mirror | these were woken, with these messages | an edge can wake a mirror |

A message names vertices by their place in the `Links`: an array of places, or a slice for a whole
wave.
"""

from typing import Any

import numpy as np

from ..gas import Engine
from ..partition import Links

Places = np.ndarray | slice


class Replicas:
    """A method that starts a message returns one for each worker, or None where there is none."""

    def __init__(self, engine: Engine) -> None:
        self.engine, self.shard = engine, engine.shard
        self.answering = self.reading = Links(self.shard)  # the mirrors to ask, and to update
        self._linked = 0, 0  # the kinds of arcs that those were chosen for: gather's, scatter's
        self.review()

    def review(self) -> None:
        """Decide which messages the program's present directions need. All workers agree."""
        engine, shard, spec = self.engine, self.shard, self.engine.spec
        apart, scatters = shard.group.size > 1, engine.scattering.kinds
        self.asks = not shard.receives_at_home(engine.gathering.kinds)
        if spec.messages:
            self.updates, self.wakes = not shard.sends_from_home(scatters), apart and scatters
        else:
            self.updates = apart and bool(engine.mirrored or scatters)
            self.wakes = not (spec.always_awake or shard.receives_at_home(scatters))
        if not shard.home_arcs:
            self._link(engine.gathering.kinds | self._linked[0], scatters | self._linked[1])

    def _link(self, gathers: int, scatters: int) -> None:
        """On a vertex cut most mirrors have edges of one direction only, and need one message."""
        engine, shard = self.engine, self.shard
        if (gathers, scatters) == self._linked:
            return

        def has(kinds: int, by_sender: bool) -> np.ndarray:
            return shard.counts(shard.arcs(kinds), by_sender) > 0

        def reads(step: Any, role: str) -> bool:
            return bool(step and step.reads[role].intersection(engine.mirrored))

        # `v` receives the arcs of `gather`, and sends those of `scatter`.
        read = has(gathers, True) | has(scatters, True)
        if reads(engine.inward, "v"):
            read |= has(gathers, False)
        if reads(engine.outward, "other"):
            read |= has(scatters, False)
        self.answering, self.reading = Links(shard, has(gathers, False)), Links(shard, read)
        if any(self._linked):  # the program has turned to mirrors that were left out of date
            for name in engine.mirrored:
                shard.broadcast(engine.state[name])
            engine.written(np.arange(shard.masters, shard.size, dtype=np.int32))
        self._linked = gathers, scatters

    def _route(self, links: Links, vertices: np.ndarray, wave: int | None) -> list[Any]:
        if wave is not None and len(vertices) and self.engine.is_whole(vertices, wave):
            return links.route_wave(vertices, wave)
        return links.route(vertices)

    def ask(self, vertices: np.ndarray, wave: int) -> list[Any]:
        route = self._route(self.answering, vertices, wave)
        return [None if places is None else (wave, places) for places in route]

    def answer(self, peer: int, ask: tuple[int, Places]) -> Any:
        wave, places = ask
        mirrors = self.answering.mirrors[peer][places]
        self.engine.gather(mirrors, wave, peer)
        return wave, self.engine.give_up(mirrors)

    def take_answer(self, peer: int, ask: tuple[int, Places], answer: Any) -> None:
        self.engine.absorb(self.answering.shared[peer][ask[1]], answer[1])

    def update(self, ran: np.ndarray, senders: np.ndarray, wave: int | None = None) -> list[Any]:
        engine, links = self.engine, self.reading
        changed = self._route(links, senders, wave)
        # An `apply` may write and still return False. Only a sender's fields matter to `send`.
        same = engine.spec.messages or len(ran) == len(senders)
        updates: list[Any] = []
        for peer, places in enumerate(changed if same else self._route(links, ran, wave)):
            if places is None:
                updates.append(None)
                continue
            masters = links.shared[peer][places]
            # Nothing is clipped: that mode only spares a check of each index.
            columns = [engine.state[name].take(masters, 0, mode="clip") for name in engine.mirrored]
            updates.append((places, columns, changed[peer]))
        return updates

    def take_update(self, peer: int, update: Any) -> np.ndarray:
        """Return the mirrors that are to scatter."""
        (places, columns, changed), mirrors = update, self.reading.mirrors[peer]
        rows = written = mirrors[places]
        if isinstance(places, slice) and rows[-1] - rows[0] == len(rows) - 1:
            rows = slice(rows[0], rows[-1] + 1)  # a plain copy
        for name, column in zip(self.engine.mirrored, columns, strict=True):
            self.engine.state[name][rows] = column
        self.engine.written(written)
        return mirrors[:0] if changed is None else mirrors[changed]

    def wake(self) -> list[Any]:
        engine, wakes = self.engine, []
        woken = engine.take(engine.waves)
        for span in self.shard.mirrors:
            theirs = woken[(woken >= span.start) & (woken < span.stop)] if len(woken) else woken
            messages = engine.give_up(theirs) if len(theirs) and engine.spec.messages else None
            wakes.append((theirs - span.start, messages) if len(theirs) else None)
        return wakes

    def take_wake(self, peer: int, wake: Any) -> None:
        self.engine.wake(self.shard.shared[peer].take(wake[0]), wake[1])
