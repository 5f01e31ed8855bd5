"""A worker's view of the others."""

from collections.abc import Iterator
from typing import Any

lazy from .transport import Mailbox


class Peers:
    """Collective calls, which all workers make in the same order, and single messages."""

    def __init__(self, mailbox: Mailbox) -> None:
        self.mailbox = mailbox
        self.rank, self.size = mailbox.rank, len(mailbox.inbox) - 1
        self.others = [(self.rank + step) % self.size for step in range(1, self.size)]

    @property
    def bytes_sent(self) -> int:
        return sum(self.mailbox.bytes_sent[: self.size])

    def exchange(self, items: list[Any]) -> list[Any]:
        """Send one item to each worker; get one from each."""
        for peer in self.others:
            self.mailbox.send(peer, items[peer])
        return [items[p] if p == self.rank else self.mailbox.receive(p) for p in range(self.size)]

    def gather_all(self, item: Any) -> list[Any]:
        return self.exchange([item] * self.size)

    def send(self, peer: int, item: Any) -> None:
        self.mailbox.send(peer, item)

    def receive(self, peer: int) -> Any:
        return self.mailbox.receive(peer)

    def fetch(self, wait: bool) -> None:
        """Look for messages and orders. With `wait`, stay until there is one."""
        self.mailbox.fetch(wait and not any(self.mailbox.inbox))

    def arrivals(self) -> Iterator[tuple[int, Any]]:
        """What peers have sent, as far as it has been fetched."""
        for peer in self.others:
            queue = self.mailbox.inbox[peer]
            for _ in range(len(queue)):
                yield peer, queue.popleft()

    def tell(self, item: Any) -> None:
        """Send to the coordinator's listener."""
        self.mailbox.send(self.size, ("status", item))

    def orders(self) -> Iterator[Any]:
        """What the coordinator has sent, as far as it has been fetched."""
        queue = self.mailbox.inbox[self.size]
        while queue:
            yield queue.popleft()

    def ask(self, item: Any) -> Any:
        """Tell the coordinator, and wait for its answer."""
        self.tell(item)
        return self.mailbox.receive(self.size)
