"""A slow, uneven network between real workers."""

import random
import time
from collections import deque
from contextlib import contextmanager

LONGEST = 0.004  # seconds


class Delayed:
    """A mailbox in which each link has its own delay, so that links overtake one another.

    Messages on one link keep their order, as the transport promises.
    """

    def __init__(self, real, seed):
        self.real, self.rank, self.bytes_sent = real, real.rank, real.bytes_sent
        self.random = random.Random(f"{seed} {real.rank}")
        self.inbox = [deque() for _ in real.inbox]
        self.coordinator = len(real.inbox) - 1
        # The last link is the one to the coordinator: its counts must be stale too.
        self.links = [deque() for _ in range(len(real.inbox) + 1)]
        self.slowness = [LONGEST * self.random.random() ** 4 for _ in self.links]

    def _hold(self, link, item):
        due = time.monotonic() + self.slowness[link] * self.random.random() * 2
        self.links[link].append((due, item))

    def send(self, peer, item):
        if peer == self.coordinator:
            self._hold(-1, item)
        else:
            self.real.send(peer, item)

    def fetch(self, wait=False):
        while True:
            self.real.fetch(wait and not any(self.links) and not any(self.real.inbox))
            for peer, queue in enumerate(self.real.inbox):
                while queue:
                    self._hold(peer, queue.popleft())
            for link, held in enumerate(self.links):
                while held and held[0][0] <= time.monotonic():
                    if link > self.coordinator:
                        self.real.send(self.coordinator, held.popleft()[1])
                    else:
                        self.inbox[link].append(held.popleft()[1])
                        wait = False
            if not wait:
                return
            time.sleep(LONGEST / 10)

    def receive(self, peer):
        while not self.inbox[peer]:
            self.fetch(wait=True)
        return self.inbox[peer].popleft()


def _delay(worker, job, seed, *args):
    real = worker.group.mailbox
    worker.group.mailbox = delayed = Delayed(real, seed)
    try:
        result = job(worker, *args)
    finally:
        worker.group.mailbox = real
    assert not any(delayed.links) and not any(delayed.inbox), "a message was left in flight"
    return result


@contextmanager
def delays(session, seed):
    """Run every job of the session on such a network."""
    execute = session.holding.execute
    session.holding.execute = lambda job, *args, **how: execute(_delay, job, seed, *args, **how)
    try:
        yield
    finally:
        del session.holding.execute
