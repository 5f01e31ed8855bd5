"""Messages between the processes of a run. Only this file and `network.py` touch ZeroMQ.

Each process reads one socket and has a socket to every other, so messages from one sender arrive
in order. A message is a pickle whose large arrays travel beside it as bare frames. A connection
that breaks is never made again, because what was in flight would be missing: its peer is lost.
"""

import io
import os
import pickle
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import zmq

WINDOW = 256  # messages that a peer has not fetched, past which the sender waits
BARE_BYTES = 1 << 16
LENT_BYTES = 1 << 22  # past this, waiting until a message has left beats holding a copy of it
PATIENCE = 100  # milliseconds between checks that the others are still there

# Arithmetic on ZeroMQ's enums takes as long as sending.
_READABLE, _LAST, _MORE = int(zmq.POLLIN), int(zmq.NOBLOCK), int(zmq.NOBLOCK | zmq.SNDMORE)


class Card(NamedTuple):
    """How to reach a process. It holds nothing secret."""

    address: str
    key: bytes = b""


class _Packer(pickle.Pickler):
    """Plain arrays go as their shape, type and bytes: NumPy's own pickles take twice as long."""

    def persistent_id(self, item: Any) -> Any:
        if type(item) is np.ndarray and item.dtype.kind in "biuf" and item.flags.c_contiguous:
            return item.shape, item.dtype.str, pickle.PickleBuffer(item.data)
        return None


class _Unpacker(pickle.Unpickler):
    def persistent_load(self, parts: Any) -> np.ndarray:
        return np.ndarray(*parts)


class Mailbox:
    """Workers are numbered from 0, and the coordinator comes after them.

    `check` is called while waiting, and raises if there is no point in going on. `on_loss` is
    called, on any thread, with the number of a process that can no longer be reached.
    """

    def __init__(
        self,
        rank: int,
        workers: int,
        address: str,
        check: Callable[[], None],
        on_loss: Callable[[int], None],
    ) -> None:
        self.rank, self.check, self.on_loss = rank, check, on_loss
        self.alert = 0.0  # seconds for which a wait watches the socket before it sleeps
        self.inbox: list[deque[Any]] = [deque() for _ in range(workers + 1)]
        self.bytes_sent = [0] * (workers + 1)
        self._unfetched, self._fetched = [0] * (workers + 1), [0] * (workers + 1)
        self._sending = threading.Lock()  # any thread may log
        self._reader = threading.get_ident()
        self._out: dict[int, Any] = {}
        self._context = context = zmq.Context()
        context.setsockopt(zmq.LINGER, 0)
        context.setsockopt(zmq.RECONNECT_IVL, -1)
        context.setsockopt(zmq.BACKLOG, 2 * workers + 100)
        # A full queue would keep heartbeats from being read, so `WINDOW` is the only limit.
        context.setsockopt(zmq.SNDHWM, 0)
        context.setsockopt(zmq.RCVHWM, 0)
        self._in = self._listener()
        self._polled = [(self._in, _READABLE)]
        try:
            self._in.bind(address)
        except zmq.ZMQError as error:
            self.close()
            raise OSError(f"cannot listen on {address}: {error.strerror}") from None
        self.card = Card(self._in.getsockopt_string(zmq.LAST_ENDPOINT))

    def admit(self, cards: list[Card]) -> None:
        """Let these processes connect. On one machine, the sockets' folder decides that."""

    def connect(self, peer: int, card: Card) -> None:
        socket = self._caller(peer, card)
        socket.connect(card.address)
        self._out[peer] = socket

    def send(self, peer: int, item: Any) -> None:
        """The caller may overwrite the item's arrays as soon as this returns."""
        bare: list[Any] = []

        def in_band(buffer: pickle.PickleBuffer) -> bool:
            if large := buffer.raw().nbytes >= BARE_BYTES:
                bare.append(buffer.raw())
            return not large

        _Packer(head := io.BytesIO(), 5, buffer_callback=in_band).dump((self.rank, item))
        frames = [head.getvalue(), *bare]
        size, may_wait = sum(map(len, frames)), threading.get_ident() == self._reader
        while may_wait and self._unfetched[peer] >= WINDOW:
            self.fetch(wait=True)  # the peer may itself be waiting to send to us
        with self._sending:
            self.bytes_sent[peer] += size
            self._unfetched[peer] += 1
        for loan in self._post(peer, frames, lend=may_wait and size >= LENT_BYTES):
            while not loan.done:
                try:
                    loan.wait(PATIENCE / 1000)
                except zmq.NotDone:
                    self.check()

    def fetch(self, wait: bool = False) -> None:
        """Move what has arrived to `inbox`. With `wait`, first wait for something."""
        drowsy = time.monotonic() + self.alert
        while not zmq.zmq_poll(self._polled, 0):
            if not wait:
                return
            if time.monotonic() < drowsy:
                os.sched_yield()  # ZeroMQ's own thread needs a core to deliver
            elif not zmq.zmq_poll(self._polled, PATIENCE):
                self.check()
        for _ in range(WINDOW * len(self.inbox)):
            self._take()
            if not zmq.zmq_poll(self._polled, 0):
                return

    def receive(self, peer: int) -> Any:
        """The next message from one process."""
        while not self.inbox[peer]:
            self.fetch(wait=True)
        return self.inbox[peer].popleft()

    def close(self) -> None:
        with self._sending:
            for socket in (self._in, *self._out.values()):
                socket.close()
        self._context.term()

    def _post(self, peer: int, frames: list[Any], lend: bool = False) -> list[Any]:
        socket, (*first, last) = self._out[peer], self._cut(frames)
        try:
            with self._sending:
                loans = [socket.send(frame, _MORE, not lend, lend) for frame in first]
                loans.append(socket.send(last, _LAST, not lend, lend))
        except zmq.Again:  # queues have no limit, so the connection is gone
            self.on_loss(peer)
            return []
        return loans if lend else []

    def _take(self) -> None:
        frames = [self._in.recv(copy=False)]
        while frames[-1].more:
            frames.append(self._in.recv(copy=False))
        head, *bare = self._join([frame.buffer for frame in frames])
        sender, item = _Unpacker(io.BytesIO(head), buffers=bare).load()
        if sender < 0:  # a receipt
            with self._sending:
                self._unfetched[~sender] -= item
            return
        self.inbox[sender].append(item)
        self._fetched[sender] += 1
        if self._fetched[sender] == WINDOW // 2:
            self._post(sender, [pickle.dumps((~self.rank, self._fetched[sender]))])
            self._fetched[sender] = 0

    def _listener(self) -> Any:
        return self._context.socket(zmq.PULL)

    def _caller(self, peer: int, card: Card) -> Any:
        return self._context.socket(zmq.PUSH)

    def _cut(self, frames: list[Any]) -> list[Any]:
        return frames

    def _join(self, pieces: list[Any]) -> list[Any]:
        return pieces
