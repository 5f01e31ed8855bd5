"""Who matters in call records: PageRank by seconds talked, as seen from some numbers.

Usage: python examples/influence.py [CALLS.csv NUMBER...]
"""

import sys
from pathlib import Path

import gasworks as gw

CALLS = Path(__file__).parent / "data" / "calls.csv"


def influence(calls, numbers, **options):
    # Numbers are ids, so a leading + or 0 survives. Repeated calls add up.
    columns = {"source": "caller", "target": "callee", "weight": "seconds"}
    return gw.pagerank(calls, personalize=numbers or None, **columns, **options)


if __name__ == "__main__":
    calls, *numbers = sys.argv[1:] or [CALLS, "+447700900001"]
    for number, rank in influence(calls, numbers).top(5):
        print(f"{number}\t{rank:.4f}")
