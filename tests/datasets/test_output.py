import csv
import gzip
import io

import numpy as np
import pyarrow.parquet as pq
import pytest

from gasworks import datasets
from gasworks.errors import InputError
from gasworks.graph import Ids


@pytest.mark.parametrize("name", ["out.tsv", "out.csv", "out.csv.gz"])
def test_text_is_what_the_csv_module_writes_and_floats_are_exact(tmp_path, name):
    ids = ["007", "a,b", 'a "b"', "a\tb", "a\nb", "東京", *map(str, range(70_000))]
    ranks = np.random.default_rng(0).random(len(ids)) ** 40
    ranks[0] = np.inf
    datasets.write_table({"id": Ids(ids), "rank": ranks}, tmp_path / name)
    data = (tmp_path / name).read_bytes()
    text = (gzip.decompress(data) if name.endswith("gz") else data).decode()
    dialect = {"delimiter": "\t" if "tsv" in name else ",", "lineterminator": "\n"}
    header, *rows = csv.reader(io.StringIO(text), **dialect)
    assert [(name, float(rank)) for name, rank in rows] == list(zip(ids, ranks, strict=True))
    assert (header, rows[0][1]) == (["id", "rank"], "inf")
    csv.writer(again := io.StringIO(), **dialect).writerows([header, *rows])
    assert again.getvalue() == text


def test_vectors_nulls_and_empty_tables(tmp_path):
    columns = {"id": Ids([(0, 1), 2]), "up": Ids([7]).take([-1, 0]), "x": np.eye(2)}
    datasets.write_table(columns, stream := io.BytesIO())
    assert stream.getvalue() == b"id\tup\tx_0\tx_1\n(0, 1)\t\t1\t0\n2\t7\t0\t1\n"
    datasets.write_table(columns, tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").to_pylist()[1] == {
        "id": "2",
        "up": 7,
        "x": [0, 1],
    }
    datasets.write_table({"id": Ids([]), "rank": np.zeros(0)}, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "id,rank\n"


def test_a_file_is_written_whole_or_not_at_all(tmp_path):
    path = tmp_path / "out.tsv"
    path.write_text("old")
    path.chmod(0o600)
    with pytest.raises(KeyboardInterrupt), datasets.whole_file(path) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")
    with datasets.whole_file(path) as stream:
        stream.write(b"new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_bad_paths_are_refused(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "in.tsv").write_text("1 2\n")
    (tmp_path / "link.tsv").symlink_to("in.tsv")
    inputs = [tmp_path / "in.tsv", tmp_path / "parts", None]
    datasets.check_output(tmp_path / "out.tsv", inputs)
    for name, cause in {
        "link.tsv": "is an input",
        "parts/out.tsv": "in the input folder",
        "parts": "is a folder",
        "no/out.tsv": "no folder",
        "out.xlsx": "use .tsv",
    }.items():
        with pytest.raises(InputError, match=cause):
            datasets.check_output(tmp_path / name, inputs)
