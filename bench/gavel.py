"""Gavel's policies on the paper's cluster and job stream."""

from collections.abc import Iterator

from bench.measure import Settings
from bench.suites import Bench, Figure

# Of the authors' simulator under `max_min_fairness_perf`, on these jobs.
AUTHORS_CPU_S = 64

PAPER: Settings = {
    "policy": "gavel",
    "gavel.idle_until_arrival": "true",
    "overhead.mode": "none",
    "cluster.gpus_per_node": 4,
    **{f"cluster.groups.{gpu_type}.nodes": 9 for gpu_type in ("v100", "p100", "k80")},
    "workload.generator": "gavel",
    "workload.arrivals_per_hour": 4,
}


def gavel(bench: Bench) -> Iterator[Figure]:
    """The whole process, which also reads the table and writes the output."""
    cpu_s = bench.ours.one_run(PAPER, repeats=3).cpu_s
    yield Figure("max_min_fairness_perf, 4 jobs an hour", cpu_s, "CPU s")
    yield Figure("against its authors' 64 CPU s", AUTHORS_CPU_S / cpu_s, "times", at_least=50)
    for policy in ("max_min_fairness", "fifo_perf", "allox", "finish_time_fairness_perf"):
        cost = bench.ours.one_run({**PAPER, "gavel.policy": policy})
        yield Figure(f"{policy}, 4 jobs an hour", cost.cpu_s, "CPU s")
