"""The launcher of workers on a Dask cluster. Dask starts them; they then talk to each other."""

import ipaddress
import logging
import socket
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from urllib.parse import urlsplit

from ..errors import GasworksError, InputError, WorkerLost
from . import agent, process
from .network import NetworkMailbox
from .transport import Card

log = logging.getLogger("gasworks")

STOP_SECONDS = 2.0


@contextmanager
def connected(client: Any) -> Iterator[Any]:
    """The client itself, or one that lasts for the block if given an address or a cluster."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a cluster needs Dask: pip install 'gasworks[dask]'") from None
    if isinstance(client, Client):
        if client.asynchronous or client.status != "running":
            raise InputError("the Dask client must be open, and not asynchronous")
        yield client
        return
    if not (client and isinstance(client, str)) and not hasattr(client, "scheduler_address"):
        raise InputError(f"client must be a Dask client or a scheduler's address; got {client!r}")
    try:
        own = Client(client, set_as_default=False, timeout=process.SILENCE)
    except (ValueError, TypeError) as error:
        raise InputError(f"--scheduler: {client!r} is not a Dask address ({error})") from None
    except OSError:
        raise GasworksError(f"no Dask scheduler answers at {client}") from None
    try:
        yield own
    finally:
        _within(STOP_SECONDS, {"": own.close})


def dask_workers(client: Any) -> dict[str, int]:
    """The address of each Dask worker that the scheduler knows, and its threads."""
    found = _within(process.SILENCE, {"": client.nthreads}).get("")
    if not isinstance(found, dict):
        raise GasworksError("the Dask scheduler does not answer")
    if not found:
        raise GasworksError("the Dask cluster has no workers; see Client.wait_for_workers")
    return dict(sorted(found.items()))


class Cluster:
    """Our workers are dealt out in turn to those Dask workers that answer."""

    def __init__(self, client: Any, workers: int, threads: int | None) -> None:
        self.workers, self.run = workers, uuid.uuid4().hex
        self.handovers: list[Any] = []
        with ExitStack() as held:
            self.client = held.enter_context(connected(client))
            cores = dask_workers(self.client)
            usable = self._usable(list(cores))
            self._held = held.pop_all()
        self.places = [usable[rank % len(usable)] for rank in range(workers)]
        sharing = Counter(self.places)
        self.threads = [threads or max(1, cores[at] // sharing[at]) for at in self.places]

    def _usable(self, places: list[str]) -> list[str]:
        answers = self._ask(process.SILENCE, agent.versions, dict.fromkeys(places, ()))
        ours, usable = agent.versions(), []
        for place in places:
            theirs = answers.get(place)
            if theirs is None or isinstance(theirs, OSError):
                log.warning("the Dask worker at %s does not answer, and is left out", place)
                continue
            if isinstance(theirs, BaseException):
                raise GasworksError(
                    f"the Dask worker at {place} cannot load gasworks {ours['gasworks']}"
                    f" ({theirs!r}); install the same version on every host"
                )
            if differ := [name for name in ours if theirs.get(name) != ours[name]]:
                there = (f"{name} {theirs.get(name)} (here: {ours[name]})" for name in differ)
                raise GasworksError(
                    f"the Dask worker at {place} has {', '.join(there)};"
                    " install the same versions on every host"
                )
            usable.append(place)
        if not usable:
            raise WorkerLost("no Dask worker answers")
        return usable

    def mailbox(self, check: Callable[[], None], on_loss: Callable[[int], None]) -> NetworkMailbox:
        hosts = [_route(place)[1] for place in dict.fromkeys(self.places)]
        host = min(hosts, key=lambda each: ipaddress.ip_address(each).is_loopback)
        return NetworkMailbox(self.workers, self.workers, host, check, on_loss, process.SILENCE)

    def start(self, coordinator: Card) -> list[Card]:
        briefs: dict[str, list[dict[str, Any]]] = {}
        common = {"workers": self.workers, "coordinator": coordinator, "silence": process.SILENCE}
        for rank, place in enumerate(self.places):
            own = {"rank": rank, "threads": self.threads[rank], "host": _route(place)[0]}
            briefs.setdefault(place, []).append(common | own)
        args = {place: (self.run, each) for place, each in briefs.items()}
        answers = self._ask(agent.START_SECONDS, agent.start, args)
        for place in briefs:
            if not isinstance(answer := answers.get(place, "it does not answer"), list):
                raise WorkerLost(f"the Dask worker at {place} could not start ours: {answer}")
        return [answers[place].pop(0) for place in self.places]

    def hand_over(self, partitions: list[list[Any]]) -> None:
        """Have Dask compute each worker's partitions, and pass them to it on its own host."""
        everything = [each for own in partitions for each in own]
        computed = iter(self.client.compute(everything))
        for rank, own in enumerate(partitions):
            for at in range(len(own)):
                args = self.run, rank, at, next(computed)
                there = {"workers": [self.places[rank]], "pure": False}
                self.handovers.append(self.client.submit(agent.hand_over, *args, **there))

    def name(self, rank: int) -> str:
        return f"worker {rank} (on the Dask worker at {self.places[rank]})"

    def joined(self) -> None:
        """Nothing was needed only for joining."""

    def check(self) -> None:
        for future in self.handovers:
            if future.status == "cancelled":
                raise GasworksError("Dask gave up computing the DataFrame")
            if future.status == "error":
                if isinstance(error := future.exception(), WorkerLost):
                    raise error
                raise GasworksError(f"Dask could not compute the DataFrame: {error!r}") from error
        self.handovers = [future for future in self.handovers if future.status != "finished"]

    def stop(self) -> None:
        """A worker that this does not reach leaves when the coordinator's sockets close."""
        with self._held:
            self.handovers = []  # Dask forgets a task when its future is dropped
            self._ask(STOP_SECONDS, agent.stop, dict.fromkeys(self.places, (self.run,)))

    def _ask(self, seconds: float, function: Any, args: dict[str, Any]) -> dict[str, Any]:
        """Call a function on Dask workers. As it is no task, a busy cluster does not delay it."""

        def call(place: str) -> Callable[[], Any]:
            how = {"workers": [place], "on_error": "return"}
            return lambda: self.client.run(function, *args[place], **how)[place]

        return _within(seconds, {place: call(place) for place in args})


def _within(seconds: float, calls: dict[str, Callable[[], Any]]) -> dict[str, Any]:
    """The results or exceptions of those calls that end in time. Dask's may wait for ever."""
    results: dict[str, Any] = {}

    def attempt(key: str) -> None:
        try:
            results[key] = calls[key]()
        except Exception as error:
            results[key] = error

    threads = [threading.Thread(target=attempt, args=(key,), daemon=True) for key in calls]
    deadline = time.monotonic() + seconds
    try:
        for thread in threads:
            thread.start()
    except RuntimeError:  # Python is shutting down
        return {}
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    return dict(results)


def _route(place: str) -> tuple[str, str]:
    """A Dask worker's IP address, and that of our own interface towards it."""
    parts = urlsplit(place)
    host = "127.0.0.1" if parts.scheme == "inproc" else parts.hostname
    try:
        family, kind, _, _, address = socket.getaddrinfo(host, 1, type=socket.SOCK_DGRAM)[0]
        with socket.socket(family, kind) as probe:
            probe.connect(address)  # sends nothing: it only looks up the route
            return str(address[0]), probe.getsockname()[0]
    except OSError as error:
        raise GasworksError(f"cannot reach the host of {place}: {error.strerror}") from None
