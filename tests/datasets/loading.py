"""For the tests of reading: threads that stand in for workers, and graphs as plain lists."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

from gasworks import datasets
from gasworks.errors import InputError


class Peer:
    def __init__(self, rank, size, barrier, mail):
        self.rank, self.size, self._barrier, self._mail = rank, size, barrier, mail

    def exchange(self, items):
        self._mail[self.rank] = [pickle.dumps(item) for item in items]
        self._barrier.wait()
        received = [pickle.loads(sent[self.rank]) for sent in self._mail]
        self._barrier.wait()
        return received

    def gather_all(self, item):
        return self.exchange([item] * self.size)


def load_on(size, data, **options):
    """Each worker's slice, or its error. `data` may be a function of the rank."""
    barrier, mail = threading.Barrier(size), [None] * size

    def work(rank):
        try:
            own = data(rank) if callable(data) else data
            peer = Peer(rank, size, barrier, mail)
            return datasets.load(own, datasets.ReadOptions(**options), peer)
        except InputError as error:
            return error
        except BaseException:
            barrier.abort()
            raise

    with ThreadPoolExecutor(size) as pool:
        futures = [pool.submit(work, rank) for rank in range(size)]
    futures_by_cause = sorted(
        futures, key=lambda each: isinstance(each.exception(), threading.BrokenBarrierError)
    )
    return [future.result() for future in futures_by_cause]


def contents(*slices):
    """The ids in order, and the edges by id, of a graph or of all its slices."""
    ids, rows = [], []
    for part in slices:
        if isinstance(part, Exception):
            raise part
        assert (part.first_id, part.first_row) == (len(ids), len(rows))
        ids += part.ids.to_list()
        numbers = [] if part.weight is None else [part.weight.tolist()]
        rows += zip(part.source.tolist(), part.target.tolist(), *numbers, strict=True)
    assert {part.n for part in slices} == {len(ids)}
    return ids, [(ids[u], ids[v], *rest) for u, v, *rest in rows]


def edges(data, **options):
    return contents(datasets.read(data, **options))[1]


def saved(folder, text, name="edges.txt"):
    path = folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path
