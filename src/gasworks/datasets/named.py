"""Well-known public data sets by name: downloaded once, checked, and credited."""

import gzip
import io
import logging
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

lazy import pooch

from gasworks.errors import GasworksError, InputError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DataSet:
    """Where a data set is published, and on what terms.

    The checksum of a `.gz` is that of the text inside, which packing it again cannot change.
    That of a `.zip` is the archive's, and `member` names the file to take from it.
    """

    about: str
    url: str
    checksum: str
    credit: str
    terms: str
    member: str | None = None


def _snap(file: str, about: str, authors: str, sha256: str) -> DataSet:
    return DataSet(
        about,
        f"https://snap.stanford.edu/data/{file}.gz",
        f"sha256:{sha256}",
        f"{authors}; from the Stanford Network Analysis Project (SNAP)",
        "no licence is known: cite the authors, and see https://snap.stanford.edu/data/",
    )


def _movielens(size: str, about: str, member: str, checksum: str) -> DataSet:
    return DataSet(
        about,
        f"https://files.grouplens.org/datasets/movielens/ml-{size}.zip",
        checksum,
        "GroupLens Research, University of Minnesota; Harper and Konstan, ACM TiiS 2015",
        "for research, with acknowledgement; commercial use and redistribution need permission. "
        "The README in the archive has the full terms",
        member,
    )


DATA_SETS = {
    "wiki-Vote": _snap(
        "wiki-Vote.txt",
        "103,689 votes in Wikipedia's elections of administrators",
        "Leskovec, Huttenlocher and Kleinberg, CHI and WWW 2010",
        "d2afbedf262126f820c6b3dd9f39a6d68e6f5ea839c0508297032ca77578b28a",
    ),
    "email-Eu-core": _snap(
        "email-Eu-core.txt",
        "who wrote to whom among 1,005 members of a research institution",
        "Yin, Benson, Leskovec and Gleich, KDD 2017",
        "23e0ca0bce21a053025e78f7e9691ac9210ae806a0689bd5edff3c3bac572d4c",
    ),
    "email-Eu-core-department-labels": _snap(
        "email-Eu-core-department-labels.txt",
        "their 42 departments (labels, not a graph)",
        "Yin, Benson, Leskovec and Gleich, KDD 2017",
        "91a089f21ee35eb224066456fa5322c8ad57c0f07b2da7a58a3220c72b5d54b5",
    ),
    "ego-Facebook": _snap(
        "facebook_combined.txt",
        "88,234 friendships, each listed once (read with --undirected)",
        "McAuley and Leskovec, NIPS 2012",
        "f41c026ed8af3cc3359f1ca5573d0605fb09ae0eefa34544b820fd8c6e2ef296",
    ),
    "p2p-Gnutella08": _snap(
        "p2p-Gnutella08.txt",
        "connections between hosts of a file-sharing network",
        "Ripeanu, Foster and Iamnitchi, IEEE Internet Computing 2002",
        "fecc14ef3c36ac13210bf9618cec773d7354ec9b033fe716a3af3fb815049499",
    ),
    "soc-sign-bitcoinotc": _snap(
        "soc-sign-bitcoinotc.csv",
        "trust among Bitcoin traders: source, target, rating (some negative), time",
        "Kumar, Spezzano, Subrahmanian and Faloutsos, ICDM 2016",
        "76bd9d8f1d3ff9a1813d9fc8e6902a0ee4d0a2f8c1003842dbc9ec79149ab60c",
    ),
    "movielens-100k": _movielens(
        "100k", "100,000 film ratings", "ml-100k/u.data", "md5:0e33842e24a9c977be4e0107933c0723"
    ),
    "movielens-1m": _movielens(
        "1m",
        "1 million film ratings",
        "ml-1m/ratings.dat",
        "sha256:a6898adb50b9ca05aa231689da44c217cb524e7ebd39d264c56e2832f2c54e20",
    ),
    "movielens-10m": _movielens(
        "10m",
        "10 million film ratings",
        "ml-10M100K/ratings.dat",
        "md5:ce571fd55effeba0271552578f2648bd",
    ),
    "movielens-25m": _movielens(
        "25m",
        "25 million film ratings",
        "ml-25m/ratings.csv",
        "sha256:8b21cfb7eb1706b4ec0aac894368d90acf26ebdfb6aced3ebd4ad5bd1eb9c6aa",
    ),
}


def fetch(name: str, folder: str | Path | None = None) -> Path:
    """The path of a named data set, downloaded unless a sound copy is already in `folder`.

    The default folder is in the user's cache. Credit and terms are logged at every call.

    >>> fetch("wikivote")  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    gasworks.errors.InputError: no data set is named 'wikivote'. There are: wiki-Vote, ...
    """
    if name not in DATA_SETS:
        raise InputError(f"no data set is named {name!r}. There are: {', '.join(DATA_SETS)}")
    entry = DATA_SETS[name]
    folder = Path(folder or pooch.os_cache("gasworks-data")).expanduser()
    file = folder / entry.url.rpartition("/")[2].removesuffix(".gz")
    log.warning("%s: %s. Terms: %s.", name, entry.credit, entry.terms)
    pooch.get_logger().setLevel(logging.WARNING)  # its own notes would repeat ours
    try:
        pooch.retrieve(entry.url, entry.checksum, file.name, folder, downloader=_download)
        return _extract(file, entry.member) if entry.member else file
    except (OSError, ValueError, EOFError, zlib.error) as error:  # ValueError: a wrong checksum
        raise GasworksError(f"could not fetch {name} from {entry.url}: {error}") from error


def _download(url: str, output: str, _: object, check_only: bool | None = None) -> None:
    """Pooch's download, with a `.gz` unpacked before Pooch checks it."""
    log.info("downloading %s", url)
    download = pooch.HTTPDownloader(chunk_size=1 << 16)
    if url.endswith(".gz"):
        packed = io.BytesIO()
        download(url, packed, None)
        Path(output).write_bytes(gzip.decompress(packed.getvalue()))
    else:
        download(url, output, None)


def _extract(archive: Path, member: str) -> Path:
    """Unpack one file. Pooch's Unzip would take the remains of an interrupted run for the whole."""
    path = archive.parent / member
    with zipfile.ZipFile(archive) as files:
        if not path.exists() or path.stat().st_size != files.getinfo(member).file_size:
            files.extract(member, archive.parent)
    return path
