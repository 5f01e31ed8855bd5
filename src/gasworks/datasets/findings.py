"""What the workers met while reading, told as one worker would tell it."""

import logging
from collections import Counter

from gasworks.datasets.group import Group
from gasworks.datasets.numbering import Numbered
from gasworks.datasets.options import ReadOptions
from gasworks.datasets.output import whole_file
from gasworks.datasets.rows import BadRow, Source
from gasworks.datasets.scan import Account
from gasworks.errors import InputError
from gasworks.graph.ids import INTEGER

log = logging.getLogger("gasworks.datasets")


def where(
    sources: list[Source], own: bool, accounts: list[Account], rank: int, at: int, row: BadRow
) -> str:
    """A bad row's place as one worker would have counted it, and its cause."""
    if own:
        lines = [account.lines.total() for account in accounts[:rank]]
        lines += [accounts[rank].lines[before] for before in range(at)]
    else:
        lines = [account.lines[at] for account in accounts[:rank]]
    return sources[0 if own else at].locate(sum(lines), row)


def report(
    sources: list[Source], own: bool, accounts: list[Account], options: ReadOptions, group: Group
) -> int:
    """Check declared sizes, give the notices and write the bad rows. Returns how many those are."""
    bad = [(rank, *entry) for rank, account in enumerate(accounts) for entry in account.bad]
    if group.rank or not sources:
        return len(bad)
    for at, source in enumerate(sources):
        found = sum(account.rows[at] for account in accounts)
        if source.rows is not None and source.rows not in (
            found,
            2 * found if source.undirected else -1,
        ):
            name = source.origin.name
            raise InputError(f"{name} declares {source.rows:,} edges but holds {found:,}")
    seen: Counter[str] = Counter()
    for source in sources:
        for notice in source.fields.notices:
            seen[notice] += 1
            if seen[notice] == 1 and len(seen) <= 5:  # parts tend to have the same faults
                log.warning("%s: %s", source.origin.name, notice)
    if headers := sum(account.headers for account in accounts):
        log.warning("%s: skipped repeats of the header: %d", sources[0].origin.name, headers)
    lines = ((row.text or b"") + b"\n" for _, _, row in bad)
    if options.set_aside:
        options.set_aside(b"".join(lines))
    elif options.bad_rows is not None:
        with whole_file(options.bad_rows) as stream:
            stream.writelines(lines)
    if bad:
        first = where(sources, own, accounts, *bad[0])
        rows = "1 bad row" if len(bad) == 1 else f"{len(bad):,} bad rows"
        log.warning("%s set aside in %s; the first is %s", rows, options.bad_rows, first)
    return len(bad)


def note_stray_text(spaces: list[Numbered], name: str, group: Group) -> None:
    """A cell such as n/a among integers is an id like any other, but the user may not expect it."""
    for ids in (space.ids for space in spaces if space.ids.kind == "text"):
        first = [each for some in group.gather_all(ids[:100].to_list()) for each in some][:100]
        # pandas writes 7 as 7.0 in a column that once had a gap.
        if 2 * sum(bool(INTEGER.fullmatch(e.removesuffix(".0"))) for e in first) > len(first):
            stray = next((each for each in ids if not INTEGER.fullmatch(each)), None)
            stray = next(filter(None, group.gather_all(stray)), None)
            if stray and group.rank == 0:
                log.warning("%s: ids are read as text, because of %.60r", name, stray)
