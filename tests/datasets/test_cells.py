"""The short cut for plain blocks and the table of ids, at the edges of their words."""

import random

import pytest
from loading import contents, edges, load_on, saved

from gasworks import datasets
from gasworks.datasets.cells import INTEGER, NUMBER, TEXT, read_cells
from gasworks.datasets.tidy import Block


def cells(text, *roles, decimal="."):
    return read_cells(Block.of(text.encode()), ",", decimal, list(roles))


def test_integers_of_every_length():
    numbers = [0, 2**63, 2**64 - 1, *(10**k + step for k in range(1, 20) for step in (-1, 0, 7))]
    assert cells("\r\n".join(map(str, numbers)), INTEGER)[0].tolist() == numbers


def test_decimals_round_as_python_does():
    rng = random.Random(0)
    written = ["5.", ".5", "-0", "007"]
    for _ in range(5000):
        digits = "".join(rng.choices("0123456789", k=rng.randint(1, 15)))
        at = rng.randrange(len(digits))
        written.append(f"{rng.choice(['', '-'])}{digits[:at]}.{digits[at:]}")
    assert cells("\n".join(written), NUMBER)[0].tolist() == list(map(float, written))


@pytest.mark.parametrize(
    "role, text",
    [
        *((INTEGER, each) for each in ("07", "-1", "1.0", "", 2**64, 3 * 10**19, 10**20, "1:")),
        *((NUMBER, each) for each in ("-", ".", "1e3", "1.2.3", "0.1234567890123456", "1,2")),
        *((TEXT, each) for each in ("", "a\tb", "a,b")),
    ],
)
def test_other_cells_are_left_to_the_general_reader(role, text):
    assert cells(f"1,1\n1,{text}\n", INTEGER, role) == []


def test_a_comma_that_separates_is_no_decimal_mark():
    assert [each.tolist() for each in cells("1,2\n", NUMBER, NUMBER, decimal=",")] == [[1], [2]]


@pytest.mark.parametrize("quote", ["", '"'])
def test_text_ids_that_differ_in_one_byte(tmp_path, quote):
    names = ["é" * k for k in range(1, 12)] + ["a" * size for size in range(1, 42)]
    names += ["a" * at + "b" + "a" * (size - at) for size in range(41) for at in range(size + 1)]
    rng = random.Random(0)
    rows = [(name, rng.choice(names)) for name in names * 2]
    lines = (f"{quote}{u}{quote},{v},2020-01-01\n" for u, v in rows)
    path = saved(tmp_path, "source,target,date\n" + "".join(lines))
    expected = list(dict.fromkeys(name for row in rows for name in row)), rows
    assert contents(datasets.read(path)) == contents(*load_on(3, path)) == expected


def test_a_column_can_be_an_id_and_the_weight(tmp_path):
    assert edges(saved(tmp_path, "1 2\n3 4\n"), target=2, weight=2) == [(1, 2, 2.0), (3, 4, 4.0)]


def test_exact_labels_stay_as_written(tmp_path):
    path = saved(tmp_path, "id,label\na,007\nb,1.10\n")
    assert datasets.read_vertex_table(path, exact=True)[1]["label"].tolist() == ["007", "1.10"]
