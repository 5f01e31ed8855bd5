import argparse
import gzip
import hashlib
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from gasworks.cli.generate import add_commands
from gasworks.datasets.named import DATA_SETS, DataSet, fetch
from gasworks.errors import GasworksError, InputError

TEXT = b"# a triangle\n1\t2\n2\t3\n3\t1\n"


def checksum(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder served on loopback, which publishes the data sets `packed` and `zipped`."""
    folder = tmp_path / "site"
    folder.mkdir()
    (folder / "edges.txt.gz").write_bytes(gzip.compress(TEXT))
    with zipfile.ZipFile(folder / "set.zip", "w") as archive:
        archive.writestr("set/ratings.dat", TEXT)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)
    ) as server:
        for name, file, data, member in [
            ("packed", "edges.txt.gz", TEXT, None),
            ("zipped", "set.zip", (folder / "set.zip").read_bytes(), "set/ratings.dat"),
        ]:
            url = f"http://127.0.0.1:{server.server_port}/{file}"
            entry = DataSet("a triangle", url, checksum(data), "the credit", "the terms", member)
            monkeypatch.setitem(DATA_SETS, name, entry)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield folder
        server.shutdown()


@pytest.mark.parametrize("name", ["packed", "zipped"])
def test_downloads_once_and_gives_credit(name, site, tmp_path, caplog):
    path = fetch(name, tmp_path / "cache")
    assert path.read_bytes() == TEXT
    assert "the credit" in caplog.text and "the terms" in caplog.text
    for file in site.iterdir():
        file.unlink()
    assert fetch(name, tmp_path / "cache") == path


@pytest.mark.parametrize("name", ["packed", "zipped"])
def test_a_damaged_copy_is_replaced(name, site, tmp_path):
    fetch(name, tmp_path / "cache").write_bytes(TEXT[:-4])
    assert fetch(name, tmp_path / "cache").read_bytes() == TEXT


@pytest.mark.parametrize(
    ("served", "cause"),
    [
        (gzip.compress(TEXT + b"4\t5\n", mtime=0), "does not match"),
        (gzip.compress(TEXT, mtime=0)[:-9], "ended before"),
        (b"<html>Please sign in</html>", "Not a gzipped file"),
        (None, "404"),
    ],
    ids=["changed", "cut short", "a web page", "gone"],
)
def test_a_bad_download_is_an_error_and_is_not_kept(served, cause, site, tmp_path):
    (site / "edges.txt.gz").unlink()
    if served:
        (site / "edges.txt.gz").write_bytes(served)
    with pytest.raises(GasworksError, match=f"could not fetch packed from http.*{cause}"):
        fetch("packed", tmp_path / "cache")
    assert not list((tmp_path / "cache").iterdir())


def test_an_unknown_name_gets_the_list():
    with pytest.raises(InputError, match=r"'wiki'.*wiki-Vote"):
        fetch("wiki")


def test_the_command_lists_and_fetches(site, tmp_path, capsys):
    parser = argparse.ArgumentParser()
    add_commands(parser.add_subparsers())

    def output(*words):
        args = parser.parse_args(["fetch", *words])
        assert args.handler(args) == 0
        return capsys.readouterr().out

    assert [line.split()[0] for line in output().splitlines()] == list(DATA_SETS)
    assert output("packed", "--folder", str(tmp_path)) == f"{tmp_path / 'edges.txt'}\n"


@pytest.mark.parametrize(
    "file",
    [
        "wiki-Vote.txt",
        "email-Eu-core.txt",
        "email-Eu-core-department-labels.txt",
        "soc-sign-bitcoinotc.csv",
        "p2p-Gnutella08.txt.gz",
    ],
)
def test_checksums_are_those_of_the_public_copies(file, shared):
    data = (shared / "data" / "real" / file).read_bytes()
    text = gzip.decompress(data) if file.endswith(".gz") else data
    assert DATA_SETS[file.partition(".")[0]].checksum == checksum(text)
