"""Random graphs in random layouts, on any workers, threads and block size; and damaged files."""

import gzip
import random

import pytest
from loading import contents, load_on, saved

from gasworks import datasets, native
from gasworks.datasets import text as text_module
from gasworks.errors import InputError

AWKWARD = ["007", "7", "+44", "NA", "1.10", "#tea", "São Paulo", "東京", 'a "b" c', "x,y;z", "a\nb"]


def random_ids(rng):
    count = rng.choice([3, 40, 400])
    return rng.choice(
        [
            list(range(count)),
            [rng.randrange(-(2**31), 2**31) for _ in range(count)],
            [*range(count), 2**40],
            [rng.randrange(2**64) for _ in range(count)],
            ["last", *map(str, range(count))],
            ["https://example.org/" * rng.randrange(3) + f"p{k}" for k in range(count)],
            AWKWARD,
        ]
    )


def random_file(rng, rows):
    separator = rng.choice(["\t", ",", ";", "|", "::", " "])
    order = list(range(len(rows[0])))
    header = len(order) == 3 or isinstance(rows[0][0], str) or rng.random() < 0.5
    if header:
        rng.shuffle(order)
    untidy, quote_all = rng.choice([0, 0, 0.02, 0.5]), rng.random() < 0.15
    comma = separator != "," and rng.random() < 0.3

    def cell(value):
        text = str(value).replace(".", ",") if comma and isinstance(value, float) else str(value)
        if quote_all or any(mark in text for mark in (separator, '"', "\n")):
            text = '"' + text.replace('"', '""') + '"'
        return f" {text}  " if rng.random() < untidy else text

    lines = ["# made up"] * rng.randrange(2)
    for row in [("Source", "to_id", "weight")] * header + rows:
        lines.append(separator.join(cell(row[at]) for at in order))
        if rng.random() < untidy:
            lines[-1] += separator
            lines.append(rng.choice(["", "% a, b; c", "#x", separator * 2]))
    end = rng.choice(["\n", "\r\n", "\r"])
    data = (rng.choice(["", "\ufeff"]) + end.join(lines) + rng.choice(["", end])).encode()
    return gzip.compress(data) if rng.random() < 0.2 else data


def random_rows(rng):
    ids, weighted = random_ids(rng), rng.random() < 0.5
    rows = [
        (rng.choice(ids), rng.choice(ids), rng.choice([1.0, 0.25, rng.random()]))[: 2 + weighted]
        for _ in range(rng.choice([0, 5, 300]))
    ]
    rows.append((ids[0], ids[-1], 1.0)[: 2 + weighted])
    seen = list(dict.fromkeys(each for row in rows for each in row[:2]))
    return rows, sorted(seen) if isinstance(ids[0], int) else seen


@pytest.mark.parametrize("seed", range(150))
def test_random_graphs_read_back_equal(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    rows, ids = random_rows(rng)
    path = saved(tmp_path, random_file(rng, rows))
    monkeypatch.setattr(text_module, "BLOCK_BYTES", rng.choice([3 * len(rows), 1 << 20]))
    with native.use_threads(rng.choice([1, 3])):
        assert contents(datasets.read(path)) == (ids, rows)
    assert contents(*load_on(rng.choice([2, 3, 5]), path)) == (ids, rows)


def damaged_file(rng):
    data = bytearray(random_file(rng, random_rows(rng)[0][:30]))
    data[:0] = rng.choice(
        [b""] * 6 + [b"p sp 9 3\n", b"%%MatrixMarket matrix coordinate real general\n"]
    )
    for _ in range(rng.choice([1, 3, 30])):
        at = rng.randrange(len(data) + 1)
        data[at : at + rng.randrange(3)] = rng.choices(
            b'\t\n\r ",;|:#%-.019e\\', k=rng.randrange(4)
        )
    return bytes(data)


@pytest.mark.parametrize("seed", range(100))
def test_damaged_files_are_read_or_refused_alike_on_any_workers(tmp_path, seed):
    path = saved(tmp_path, damaged_file(random.Random(seed)))
    try:
        alone = contents(datasets.read(path, nonnegative=True))
    except InputError as error:
        assert [str(each) for each in load_on(3, path, nonnegative=True)] == [str(error)] * 3
    else:
        assert contents(*load_on(3, path, nonnegative=True)) == alone
