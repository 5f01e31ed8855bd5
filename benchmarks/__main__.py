"""Run gasworks beside its peers, check every answer, and print Markdown tables."""

import argparse
import json
import sys
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from benchmarks import checks, machine
from benchmarks.harness import HERE, Failed, Result, Run, is_installed, measure, medians
from benchmarks.inputs import Inputs
from benchmarks.suites import OPTIONAL, SUITES, Target

OURS = "gasworks", "frame", "dask"


def parse(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    listing = f"default: {', '.join(SUITES)}. Only when named: {', '.join(OPTIONAL)}"
    add("suites", nargs="*", metavar="SUITE", default=list(SUITES), help=listing)
    add("--inputs", type=Path, metavar="DIR", help="use the files there, and make the missing ones")
    add("--real", type=Path, metavar="DIR", help="holds the public data sets (`fetch`)")
    add("--seed", type=int, default=0, metavar="N", help="of the inputs that have to be made")
    add("--repeats", type=int, default=3, metavar="N", help="report the median of N runs (3)")
    add("--only", action="append", metavar="INPUT", help="the targets on this input; repeatable")
    add("--job", action="append", help="the targets of this job; repeatable")
    add("--peers", choices=["fastest", "all"], default="fastest", help="default: fastest")
    add("--reuse", action="store_true", help="take the peers' results from their last run")
    args = parser.parse_args(argv)
    if unknown := set(args.suites) - {*SUITES, *OPTIONAL}:
        parser.error(f"no suite is named {unknown.pop()}")
    if args.repeats < 1:
        parser.error("--repeats must be at least 1")
    args.targets = {
        name: targets
        for name in args.suites
        if (targets := [t for t in (SUITES | OPTIONAL)[name] if _chosen(t.runs[0], args)])
    }
    if not args.targets:
        parser.error("these suites have no target on that input and job")
    return args


def _chosen(run: Run, args: argparse.Namespace) -> bool:
    names = {run.input, Path(run.input).stem, run.input.partition("-train")[0]}
    wanted = {name.removesuffix(".csv") for name in args.only or names}
    return bool(names & wanted) and run.job in (args.job or [run.job])


def _saved(run: Run, inputs: Inputs) -> Path:
    return checks.kept(inputs.path(run.input), run, ".json")


def _known(run: Run, inputs: Inputs, reuse: bool) -> Result | str | None:
    """Why a run is skipped, or its earlier result if that will do."""
    if not inputs.has(run.input):
        return "skipped: needs --real"
    if run.tool not in OURS and not is_installed(run.tool):
        return "skipped: not installed"
    if reuse and run.tool not in OURS and _saved(run, inputs).exists():
        return Result(**json.loads(_saved(run, inputs).read_text()))
    return None


def outcomes(
    runs: list[Run], inputs: Inputs, args: argparse.Namespace
) -> dict[Run, Result | Failed | str]:
    """The runs take turns, so that a change in the machine's speed hits all alike."""
    ended = {run: known for run in runs if (known := _known(run, inputs, args.reuse))}
    timed: dict[Run, list[Result]] = {run: [] for run in runs if run not in ended}
    for run in list(timed) * args.repeats:
        if run in timed:
            print(f"{run.tool}: {run}", file=sys.stderr)
            try:
                timed[run].append(measure(run, inputs))
            except Failed as failure:
                ended[run] = failure
                del timed[run]
    for run, results in timed.items():
        ended[run] = medians(results)
        _saved(run, inputs).write_text(json.dumps(asdict(ended[run])))
    return ended


def print_table(header: str, rows: Iterable[list[str]]) -> None:
    names = header.split(", ")
    for row in names, ["---"] * len(names), *rows:
        print("|", " | ".join(cell.replace("|", "\\|") for cell in row), "|")
    print(flush=True)


def run_row(run: Run, result: Result | Failed | str) -> list[str]:
    if not isinstance(result, Result):
        return [f"`{run}`", run.tool, "", "", "", "", str(result)]
    seconds = [f"{value:.3f}" for value in (result.whole, result.spread, result.compute)]
    answer = ", ".join(f"{name} {value:.4g}" for name, value in result.quality.items())
    return [f"`{run}`", run.tool, *seconds, f"{result.peak / 1e6:,.0f}", answer or "right"]


def target_row(target: Target, results: list[Result | Failed | str]) -> list[str]:
    figure, verdict = "", "NOT MEASURED"  # the peer that is absent may be the fastest
    if all(isinstance(result, Result) for result in results):
        value = target.figure(*results)
        figure, verdict = f"{value:.3g}", target.verdict(value)
    return [
        f"`{target.runs[0]}`",
        target.text,
        figure,
        target.bound,
        f"{target.aim or ''}",
        verdict,
    ]


def main(argv: list[str] | None = None) -> int:
    """Exit status 1 if a command failed or an answer was wrong. A missed target is only shown."""
    args = parse(argv)
    folder = args.inputs or HERE / "inputs" / f"seed-{args.seed}"
    inputs = Inputs(folder.resolve(), args.seed, args.real and args.real.resolve())
    print(f"{machine.describe()} Medians of {args.repeats}.\n")
    failed = False
    for name, targets in args.targets.items():
        needs = [target.needs(all_peers=args.peers == "all") for target in targets]
        runs = list(dict.fromkeys(run for some in needs for run in some))
        results = outcomes(runs, inputs, args)
        failed |= any(isinstance(result, Failed) for result in results.values())
        print(f"## {name}\n")
        print_table(
            "run, tool, whole s, spread s, compute s, peak MB, answer",
            (run_row(run, results[run]) for run in runs),
        )
        print_table(
            "run, figure, value, target, aim, verdict",
            (
                target_row(target, [results[run] for run in some])
                for target, some in zip(targets, needs, strict=True)
            ),
        )
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
