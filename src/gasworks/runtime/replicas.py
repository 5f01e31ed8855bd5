"""What masters and mirrors tell each other in a wave. Every mode sends the same four messages.

| message | from | says | needed when |
|---|---|---|---|
| ask | master | these vertices are about to run | their edges are on several workers |
| answer | mirror | the total of its share of their edges | the same |
| update | master | their new fields, and which of them changed | a mirror is read, or scatters |
| wake | mirror | these were woken, with these messages | an edge can wake a mirror |

Both sides list the vertices that they share in the same order, so a message names them by place:
an array of places, or a slice for a whole wave.
"""

from typing import Any

import numpy as np

from ..gas import Engine

Places = np.ndarray | slice


class Replicas:
    """A method that starts a message returns one for each worker, or None where there is none."""

    def __init__(self, engine: Engine) -> None:
        self.engine, self.shard = engine, engine.shard
        shard = engine.shard
        self.mirrors = [np.arange(span.start, span.stop, dtype=np.int32) for span in shard.mirrors]
        self.places = [np.full(shard.masters * bool(len(s)), -1, np.int32) for s in shard.shared]
        for places, shared in zip(self.places, shard.shared, strict=True):
            places[shared] = np.arange(len(shared), dtype=np.int32)
        self._whole: dict[int, list[Any]] = {}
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

    def _route(self, vertices: np.ndarray, wave: int | None = None) -> list[Places | None]:
        """For each peer, the places of those of these masters that it mirrors."""
        whole = wave is not None and self.engine.is_whole(vertices, wave)
        if whole and wave in self._whole:
            return self._whole[wave]
        route: list[Any] = []
        for places in self.places:
            found = places.take(vertices) if len(places) else places
            found = found[found >= 0]
            if whole and len(found) and found[-1] - found[0] == len(found) - 1:
                route.append(slice(int(found[0]), int(found[-1]) + 1))
            else:
                route.append(found if len(found) else None)
        if whole and wave is not None:
            self._whole[wave] = route
        return route

    def ask(self, vertices: np.ndarray, wave: int) -> list[Any]:
        return [
            None if places is None else (wave, places) for places in self._route(vertices, wave)
        ]

    def answer(self, peer: int, ask: tuple[int, Places]) -> Any:
        wave, places = ask
        mirrors = self.mirrors[peer][places]
        self.engine.gather(mirrors, wave, peer)
        return wave, self.engine.give_up(mirrors)

    def take_answer(self, peer: int, ask: tuple[int, Places], answer: Any) -> None:
        self.engine.absorb(self.shard.shared[peer][ask[1]], answer[1])

    def update(self, ran: np.ndarray, senders: np.ndarray, wave: int | None = None) -> list[Any]:
        engine = self.engine
        changed = self._route(senders, wave)
        # An `apply` may write and still return False. Only a sender's fields matter to `send`.
        same = engine.spec.messages or len(ran) == len(senders)
        updates: list[Any] = []
        for peer, places in enumerate(changed if same else self._route(ran, wave)):
            if places is None:
                updates.append(None)
                continue
            masters = self.shard.shared[peer][places]
            columns = [engine.state[name].take(masters, axis=0) for name in engine.mirrored]
            updates.append((places, columns, changed[peer]))
        return updates

    def take_update(self, peer: int, update: Any) -> np.ndarray:
        """Return the mirrors that are to scatter."""
        (places, columns, changed), mirrors = update, self.mirrors[peer]
        for name, column in zip(self.engine.mirrored, columns, strict=True):
            self.engine.state[name][self.shard.mirrors[peer]][places] = column
        self.engine.written(mirrors[places])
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
        masters = self.shard.shared[peer].take(wake[0])
        if wake[1]:
            self.engine.absorb(masters, wake[1])
        self.engine.wake(masters)
