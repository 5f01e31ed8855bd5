"""The mailbox between hosts: encrypted, closed to strangers, and watched by heartbeats.

Every process makes its own CURVE key pair, so no secret key ever leaves the process that made it.
ZeroMQ's own thread answers heartbeats, whatever Python is doing: a slow worker is never lost.
"""

import threading
from collections.abc import Callable
from typing import Any

import zmq
from zmq.utils import z85

from .transport import PATIENCE, Card, Mailbox

# A heartbeat cannot pass a frame, and a stranger's first frame is allocated before it is judged.
PIECE = 1 << 20
_BROKEN = zmq.EVENT_DISCONNECTED | zmq.EVENT_CLOSED


class NetworkMailbox(Mailbox):
    """A peer is lost when its connection breaks, or is silent for `silence` seconds."""

    def __init__(
        self,
        rank: int,
        workers: int,
        host: str,
        check: Callable[[], None],
        on_loss: Callable[[int], None],
        silence: float,
    ) -> None:
        self._public, self._secret = zmq.curve_keypair()
        self._silence, self._ipv6 = int(1000 * silence), ":" in host
        self._admitted: set[bytes] = set()
        self._monitors: dict[Any, int] = {}
        address = f"tcp://[{host}]:*" if self._ipv6 else f"tcp://{host}:*"
        super().__init__(rank, workers, address, check, on_loss)
        self.card = Card(self.card.address, self._public)

    def admit(self, cards: list[Card]) -> None:
        self._admitted |= {z85.decode(card.key) for card in cards}

    def _listener(self) -> Any:
        context = self._context
        context.set(zmq.MAX_SOCKETS, 3 * len(self.inbox) + 8)
        context.set(zmq.IO_THREADS, min(4, len(self.inbox) - 1))  # they do the encrypting
        for option, value in (
            (zmq.IPV6, self._ipv6),
            (zmq.MAXMSGSIZE, 2 * PIECE),
            (zmq.HEARTBEAT_IVL, self._silence // 10),
            (zmq.HEARTBEAT_TIMEOUT, self._silence),
            (zmq.CONNECT_TIMEOUT, self._silence),
            (zmq.HANDSHAKE_IVL, self._silence),
            (zmq.TCP_MAXRT, self._silence),  # no heartbeat is sent while data is stuck
        ):
            context.setsockopt(option, value)
        # Without someone at this address, CURVE lets in any client that knows our public key.
        door = context.socket(zmq.REP)
        door.bind("inproc://zeromq.zap.01")
        threading.Thread(target=self._watch, args=(door,), daemon=True).start()
        socket = super()._listener()
        socket.zap_domain = b"gasworks"  # without one, some builds ask nobody
        socket.curve_server, socket.curve_secretkey = True, self._secret
        return socket

    def _caller(self, peer: int, card: Card) -> Any:
        socket = super()._caller(peer, card)
        socket.curve_publickey, socket.curve_secretkey = self._public, self._secret
        socket.curve_serverkey = card.key
        self._monitors[socket.get_monitor_socket(_BROKEN)] = peer
        return socket

    def _watch(self, door: Any) -> None:
        """Judge those who connect (ZAP, RFC 27), and report connections that break."""
        try:
            while True:
                polled = [(socket, zmq.POLLIN) for socket in (door, *list(self._monitors))]
                for socket, _ in zmq.zmq_poll(polled, PATIENCE):
                    frames = socket.recv_multipart()
                    if socket is not door:
                        self.on_loss(self._monitors[socket])
                        continue
                    known = frames[5] == b"CURVE" and frames[6] in self._admitted
                    door.send_multipart([*frames[:2], b"200" if known else b"400", b"", b"", b""])
        except zmq.ContextTerminated:
            for socket in (door, *self._monitors):
                socket.close()

    def close(self) -> None:
        with self._sending:
            for socket in self._out.values():
                socket.disable_monitor()
        super().close()

    def _cut(self, frames: list[Any]) -> list[Any]:
        """A piece that is not full, and may be empty, ends its frame."""
        views = [memoryview(frame) for frame in frames]
        return [view[at : at + PIECE] for view in views for at in range(0, len(view) + 1, PIECE)]

    def _join(self, pieces: list[Any]) -> list[Any]:
        frames, start = [], 0
        for at, piece in enumerate(pieces):
            if len(piece) < PIECE:
                frames.append(bytearray().join(pieces[start : at + 1]) if at > start else piece)
                start = at + 1
        return frames
