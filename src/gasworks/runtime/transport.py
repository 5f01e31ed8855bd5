"""Messages between the processes of a run. This is the one file that touches ZeroMQ.

Each process reads one socket and has a socket to every other, so messages from one sender arrive
in order. A message is a pickle whose large arrays travel beside it as bare frames.
"""

import pickle
import threading
from collections import deque
from collections.abc import Callable
from typing import Any

import zmq

QUEUE = 256  # messages in flight to one peer, past which the sender waits
BARE_BYTES = 1 << 16
PATIENCE = 100  # milliseconds between checks that the others are still there


class Mailbox:
    """Workers are numbered from 0, and the coordinator comes after them."""

    def __init__(self, rank: int, workers: int, address: str, check: Callable[[], None]) -> None:
        """`check` is called while waiting, and raises if there is no point in going on."""
        self.rank, self.check = rank, check
        self.inbox: list[deque[Any]] = [deque() for _ in range(workers + 1)]
        self.bytes_sent = [0] * (workers + 1)
        self._context = zmq.Context()
        self._context.setsockopt(zmq.LINGER, 0)
        self._context.setsockopt(zmq.SNDHWM, QUEUE)
        self._context.setsockopt(zmq.RCVHWM, QUEUE)
        self._sending = threading.Lock()  # any thread may log
        self._reader = threading.get_ident()
        self._out: dict[int, Any] = {}
        self._in: Any = self._context.socket(zmq.PULL)
        self._in.bind(address)
        self.address = self._in.getsockopt_string(zmq.LAST_ENDPOINT)

    def connect(self, peer: int, address: str) -> None:
        self._out[peer] = self._context.socket(zmq.PUSH)
        self._out[peer].connect(address)

    def send(self, peer: int, item: Any) -> None:
        bare: list[Any] = []

        def in_band(buffer: pickle.PickleBuffer) -> bool:
            if large := buffer.raw().nbytes >= BARE_BYTES:
                bare.append(buffer.raw())
            return not large

        frames = [pickle.dumps((self.rank, item), 5, buffer_callback=in_band), *bare]
        self.bytes_sent[peer] += sum(map(len, frames))
        with self._sending:
            while True:
                try:  # copied, because the engine goes on to overwrite its arrays
                    self._out[peer].send_multipart(frames, zmq.NOBLOCK, copy=True)
                    return
                except zmq.Again:
                    # The peer may itself be waiting to send to us.
                    if threading.get_ident() == self._reader:
                        self.fetch()
                    self.check()
                    self._out[peer].poll(1, zmq.POLLOUT)

    def fetch(self, wait: bool = False) -> None:
        """Move what has arrived to `inbox`. With `wait`, first wait for something."""
        while wait and not self._in.poll(PATIENCE):
            self.check()
        for _ in range(QUEUE * len(self.inbox)):
            if not self._in.getsockopt(zmq.EVENTS) & zmq.POLLIN:
                return
            head, *bare = self._in.recv_multipart(copy=False)
            sender, item = pickle.loads(head.buffer, buffers=[frame.buffer for frame in bare])
            self.inbox[sender].append(item)

    def receive(self, peer: int) -> Any:
        """The next message from one process."""
        while not self.inbox[peer]:
            self.fetch(wait=True)
        return self.inbox[peer].popleft()

    def close(self) -> None:
        self._context.destroy()
