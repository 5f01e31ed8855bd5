"""What a person sees: notices, progress, the top rows and the summary."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

lazy from rich import box
lazy from rich.console import Console
lazy from rich.table import Table
lazy from rich.text import Text

from ..text import printable
lazy from ..runtime import Report, Result

QUIET_SECONDS = 0.5  # a shorter run shows no progress
LOG_SECONDS = 10  # between lines of progress, where they cannot be redrawn


def say(message: str) -> None:
    """Write to standard error. Ids and file names in the message cannot control the terminal."""
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)


class Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("note: " if record.levelno >= logging.WARNING else "") + self.format(record))


@contextmanager
def progress(shown: bool = True) -> Iterator[Callable[[str], None]]:
    """Gives a function to call with what the run is doing now."""
    doing, done, started = ["starting"], threading.Event(), time.monotonic()

    def line() -> str:
        return f"{doing[0]} ({time.monotonic() - started:.0f} s)"

    def follow() -> None:
        if not sys.stderr.isatty():
            while not done.wait(LOG_SECONDS):
                say(line())
        elif not done.wait(QUIET_SECONDS):
            with Console(stderr=True).status(line()) as status:
                while not done.wait(0.1):
                    status.update(line())

    follower = threading.Thread(target=follow if shown else None, daemon=True)
    follower.start()
    try:
        yield lambda now: doing.__setitem__(0, now)
    finally:
        done.set()
        follower.join()


def table(header: Sequence[str], rows: Sequence[Sequence[str]], left: Sequence[bool]) -> None:
    """Print cells of text. `left` says which columns hold names rather than numbers."""
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for name, is_name in zip(header, left, strict=True):
        drawn.add_column(Text(name), justify="left" if is_name else "right", overflow="fold")
    for row in rows:
        drawn.add_row(*map(Text, row))
    Console().print(drawn)


def show(result: Result, top: int | None) -> None:
    header, *rows = result.cells() if top is None else result.cells(top)
    table(header, rows, [not hasattr(column, "ndim") for column in result.table.values()])
    if top is None and len(rows) < len(result):
        say(f"top {len(rows)} of {len(result):,} rows; -o FILE writes them all")


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def summarise(report: Report) -> None:
    size = f"{counted(report.vertices, 'vertex', 'vertices')}, {counted(report.edges, 'edge')}"
    say(f"read {report.input}: {size}")
    facts = [f"{name} {printable(value)}" for name, value in report.facts.items()]
    if report.rounds or not report.converged:
        end = "converged" if report.converged else "stopped before converging"
        facts.append(f"{end} after {counted(report.rounds, 'round')}")
    seconds = dict(report.seconds)
    total = seconds.pop("total")
    parts = ", ".join(f"{name} {spent:.2f}" for name, spent in seconds.items() if spent >= 0.005)
    say("; ".join([*facts, f"{total:.2f} s" + (f" ({parts})" if parts else "")]))
