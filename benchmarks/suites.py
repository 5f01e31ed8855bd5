"""What is measured, and what it should come to. A suite is a list of targets."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace

from benchmarks import machine
from benchmarks.harness import Result, Run

# By job: the peers that are the fastest on some input, whole or in compute, then the others.
PEERS = {
    "pagerank": (["scipy", "graphblas"], ["networkit", "igraph"]),
    "components": (["scipy", "networkit"], ["igraph"]),
    "bfs": (["scipy"], ["networkit", "igraph"]),
    "distances": (["scipy"], ["networkit", "igraph"]),
    "triangles": (["networkit", "scipy"], ["igraph"]),
    "kcore": (["networkit", "scipy"], ["igraph"]),
    "communities": (["networkit"], []),
    "hits": (["scipy"], []),
    "smoothing": (["scipy"], []),
    "least": (["scipy"], []),
    "implicit": (["implicit"], []),
    "explicit": (["cmfrec"], []),
}
RELATIONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}


@dataclass(frozen=True)
class Target:
    """`figure` gets the results of `runs` and then, with `peers`, the peers' on the first run."""

    text: str
    runs: list[Run]
    figure: Callable[..., float]
    bound: str = ""  # such as ">= 2"; without one, the figure is only reported
    aim: float | None = None
    peers: bool = False

    def needs(self, all_peers: bool) -> list[Run]:
        fastest, others = PEERS[self.runs[0].job] if self.peers else ([], [])
        question = replace(self.runs[0], options=self.runs[0].options.split("--workers")[0].strip())
        return self.runs + [replace(question, tool=tool) for tool in fastest + others * all_peers]

    def verdict(self, value: float) -> str:
        if not self.bound:
            return ""
        relation, limit = self.bound.split()
        if not RELATIONS[relation](value, float(limit)):
            return "MISSED"
        return "aim met" if self.aim is not None and RELATIONS[relation](value, self.aim) else "met"


def faster(run: Run, metric: str, bound: str, aim: float | None = None) -> Target:
    """How many times as fast as the fastest peer."""

    def figure(ours: Result, *peers: Result) -> float:
        return min(getattr(peer, metric) for peer in peers) / getattr(ours, metric)

    return Target(f"{metric}, fastest peer / ours", [run], figure, bound, aim, peers=True)


def ratio(run: Run, base: Run, metric: str, bound: str = "", aim: float | None = None) -> Target:
    """One run against another."""
    tool = f"{base.tool}: " * (base.tool != run.tool)
    text = f"{metric.replace('_', ' ')} / that of `{tool}{base}`"
    return Target(
        text, [run, base], lambda a, b: getattr(a, metric) / getattr(b, metric), bound, aim
    )


def as_good(run: Run, name: str, relate: Callable[[float, float], float], bound: str) -> Target:
    """A figure of quality, less or over the peer's."""

    def figure(ours: Result, peer: Result) -> float:
        return relate(ours.quality[name], peer.quality[name])

    sign = "-" if relate is operator.sub else "/"
    return Target(f"{name}, ours {sign} peer's", [run], figure, bound, peers=True)


def ranks(input: str = "social1m.tsv", options: str = "") -> Run:
    return Run("pagerank", input, options)


def job(name: str, input: str, options: str = "") -> Run:
    return Run(name, input, ("--from {start} " * (name in ("bfs", "distances")) + options).strip())


def implicit(ratings: str, options: str = "--rounds 10") -> Run:
    return Run("implicit", f"{ratings}-train.csv", f"--rank 32 {options}")


def explicit(ratings: str) -> Run:
    options = f"--rank 32 --rounds 10 --predict @{ratings}-pairs.csv"
    return Run("explicit", f"{ratings}-train.csv", options)


def _first_run(result: Result) -> float:
    return result.whole if "compiling" in result.stderr.lower() else float("inf")


def _frame_over_text(frame: Result, text: Result) -> float:
    return frame.compute / (text.report["seconds"]["total"] - text.report["seconds"]["write"])


def _nmi_lead(ours: Result, *peers: Result) -> float:
    return ours.quality["NMI"] - max(peer.quality["NMI"] for peer in peers)


def _async_over_sync(result: Result) -> float:
    return result.quality["seconds async waits"] / result.quality["seconds sync waits"]


def _placed(result: Result) -> float:
    return result.report["edges"] / result.quality["seconds"] / 1e6


def _share_of_bandwidth(result: Result) -> float:
    return 4 * result.report["edge_visits"] / result.compute / machine.bandwidth()


SOCIAL, KRON = ["social1m.tsv", "social4m.tsv"], ["kron20.tsv", "kron22.tsv"]
ON_SOCIAL = [job(name, "social1m.tsv") for name in ("components", "bfs", "triangles", "kcore")]
ON_ROADS = [job(name, "road2m.tsv", "--undirected") for name in ("components", "distances")]
GROUPS, EMAIL = Run("communities", "social1m.tsv"), Run("communities", "email-Eu-core.txt")
SYNC = "--mode sync --rounds 20"
WALK = "--set start=0 --rounds 200000"
TWO = "--workers 2 --threads 1"
JOBS = "pagerank", "components", "bfs", "triangles", "kcore", "communities"
WIKI = Run("partition", "wiki-Vote.txt", "--workers 30 --partition hdrf")
SPARK = Run("pagerank", "social1m.tsv", "--sweeps {sweeps}", "pyspark")

# fmt: off
SUITES: dict[str, list[Target]] = {
    "pagerank": [
        *(faster(ranks(input), "whole", ">= 2", 3) for input in [*SOCIAL, *KRON, "calls1m.csv"]),
        *(faster(ranks(input), "compute", ">= 3", 5) for input in SOCIAL),
        *(faster(ranks(input), "compute", ">= 2", 3) for input in KRON),
        faster(ranks("small.tsv"), "whole", ">= 1"),
        Target("seconds (inf unless it says that it is compiling)",
               [Run("pagerank", "small.tsv", cold=True)], _first_run, "<= 8", 3),
        Target("peak bytes an edge",
               [ranks("kron22.tsv")], lambda r: r.peak / r.report["edges"], "<= 20", 14),
        ratio(ranks("social4m.tsv"), ranks(), "per_edge_and_round", "<= 1.5", 1.2),
    ],
    "programs": [
        ratio(Run("influence", "social1m.tsv", SYNC, program="Influence"), ranks(options=SYNC),
              "per_round", "<= 1.4", 1.1),
        *(Target("microseconds a round",
                 [Run("distances", "path100k.tsv", options, program="Distance")],
                 lambda r: r.per_round * 1e6, "<= 15")
          for options in (WALK, f"{WALK} --vertices @idle1m.tsv")),
        *(faster(Run(name.lower(), "social1m.tsv", options, program=name), metric, ">= 1")
          for name, options in [("Hits", "--rounds 10"), ("Smoothing", "--rounds 5"), ("Least", "")]
          for metric in ("whole", "compute")),
    ],
    "algorithms": [
        *(faster(run, "compute", ">= 2") for run in ON_SOCIAL + ON_ROADS),
        *(faster(run, "whole", ">= 2") for run in ON_SOCIAL),
        *(faster(run, "whole", "> 1") for run in ON_ROADS),
    ],
    "communities": [
        faster(GROUPS, "compute", ">= 2", 3),
        as_good(GROUPS, "modularity", operator.sub, ">= -0.01"),
        Target("NMI with the departments, ours - best peer's",
               [replace(EMAIL, tool=tool) for tool in ("gasworks", "networkit", "igraph")],
               _nmi_lead, "> 0"),
    ],
    "als": [
        faster(implicit("ratings10m"), "compute", ">= 3", 5),
        faster(implicit("ratings10m"), "whole", ">= 3"),
        as_good(implicit("ratings10m"), "precision at 10", operator.truediv, ">= 0.98"),
        faster(explicit("ratings10m"), "compute", ">= 2"),
        as_good(explicit("ratings10m"), "RMSE", operator.truediv, "<= 1"),
    ],
    "kernels": [
        *(ratio(replace(run, options=f"{run.options} --kernel edge".strip()), run, "per_round")
          for run in (ranks(), GROUPS, implicit("ratings10m", "--rounds 2"))),
        *(Target("share of memory bandwidth, at 4 bytes an edge visit", [run], _share_of_bandwidth)
          for run in (ranks(), ranks("social4m.tsv"), GROUPS, *ON_SOCIAL)),
    ],
    "files": [
        ratio(ranks("social1m-untidy.txt"), ranks(), "whole", "<= 1.5"),
        ratio(ranks("social1m-sparse.tsv"), ranks(), "whole", "<= 1.5"),
        ratio(ranks("social1m.parquet"), ranks(), "whole", "< 1"),
        Target("from a data frame / from text, without writing",
               [replace(ranks(), tool="frame"), ranks()], _frame_over_text, "< 1"),
        ratio(ranks("social4m.tsv"), ranks("social400k.tsv"), "whole", "<= 13"),
        ratio(ranks("social4m.tsv"), ranks("social400k.tsv"), "peak", "<= 10"),
    ],
    "workers": [
        ratio(ranks(options=TWO), ranks(options="--threads 2"), "compute", "<= 1.5", 1.15),
        ratio(ranks("kron22.tsv", "--workers 4"), ranks("kron22.tsv"), "peak", "<= 0.45"),
        ratio(ranks("kron22.tsv", "--workers 2"), ranks("kron22.tsv"), "whole", "<= 1.6"),
        faster(ranks("kron22.tsv", "--workers 2"), "whole", "> 1"),
        ratio(ranks("social4m.tsv", "--checkpoint {scratch}/saved"), ranks("social4m.tsv"),
              "whole", "<= 1.05"),
    ],
    "modes": [
        *(ratio(ranks(options=options), ranks(options=f"{TWO} --mode sync"), "compute", bound)
          for options, bound in [(f"{TWO} --mode async", "<= 0.75"), (f"{TWO} --mode waves", ""),
                                 (TWO, "")]),
        *(ratio(*(job("distances", "road2m.tsv", f"--undirected {TWO} --partition {split} {mode}")
                  for mode in ("--mode async", "--mode sync")), "compute", bound)
          for split, bound in [("ranges", "<= 1"), ("rows", "")]),
        Target("seconds waited, async / sync",
               [Run("compare", "social1m.tsv", "--straggler 3 --modes sync,async --repeats 1")],
               _async_over_sync, "< 0.333"),
    ],
    "partition": [
        Target("replication", [WIKI], lambda r: r.quality["replication"], "<= 4"),
        Target("balance", [WIKI], lambda r: r.quality["balance"], "<= 1.05"),
        Target("million edges placed a second",
               [Run("partition", "social1m.tsv", "--workers 8 --partition hdrf")], _placed, ">= 8"),
        ratio(*(ranks(options=f"--workers 16 --mode sync --rounds 5 --partition {name}")
                for name in ("grid", "random")), "bytes_sent", "<= 0.45"),
    ],
}
# Run only when named.
OPTIONAL: dict[str, list[Target]] = {
    "small": [
        *(faster(job(name, "small.tsv"), "whole", ">= 1")
          for name in JOBS),
        *(faster(run, "whole", ">= 1")
          for run in (job("distances", "road10k.tsv", "--undirected"),
                      implicit("ratings100k"), explicit("ratings100k"))),
    ],
    "shapes": [
        *(faster(job(name, input), metric, ">= 1")
          for input in ("star2m.tsv", "path100k.tsv", "dense2k.tsv", "crawl1m.tsv", "urls400k.tsv")
          for name in JOBS
          for metric in ("whole", "compute")),
        faster(ranks("calls1m.csv", "--weight seconds"), "whole", ">= 1"),
    ],
    "python": [
        *(faster(replace(job(name, input, "--again"), tool="frame"), "compute", ">= 1")
          for input in ("small.tsv", "social1m.tsv") for name in JOBS),
        *(faster(replace(job("distances", input, "--undirected --again"), tool="frame"),
                 "compute", ">= 1") for input in ("road10k.tsv", "road2m.tsv")),
    ],
    "two": [
        faster(replace(run, options=f"{run.options} --workers 2".strip()), "whole", "> 1")
        for run in (ranks(), *ON_SOCIAL, GROUPS, *ON_ROADS, implicit("ratings10m"))
    ],
    "spark": [
        ratio(SPARK, replace(ranks(), tool="dask"), metric, ">= 20")
        for metric in ("whole", "compute")
    ],
}
# fmt: on
