"""One workload of 160 jobs under each of the policies that size applications."""

import csv
from collections.abc import Iterator
from pathlib import Path

from bench.measure import Settings
from bench.suites import Bench, Figure

POLLUX: Settings = {"cluster.nodes": 16, "cluster.gpus_per_node": 4}
AT_MOST_S = {"pollux": 1.0, "optimus": 0.05, "pollux-tiresias": 0.05}
SIA_TABLES: Settings = {
    "workload.applications.limits": "pollux/applications.csv",
    "workload.applications.types": "pollux/sia/limits.csv",
    "workload.applications.scalability": "pollux/sia/steps.csv",
}
WORKLOADS = range(1, 9)


def sia_cluster(types: Path) -> Settings:
    settings: dict[str, str | float] = {}
    for row in csv.DictReader(types.read_text().splitlines()):
        settings[f"cluster.groups.{row['type']}.nodes"] = int(row["nodes"])
        settings[f"cluster.groups.{row['type']}.gpus"] = int(row["gpus_per_node"])
    return settings


def slowest_s(bench: Bench, folder: str, settings: Settings) -> float:
    traces = (f"{folder}/workload-{number}.csv" for number in WORKLOADS)
    runs = (bench.ours.one_run({**settings, "workload.trace": trace}) for trace in traces)
    return max(run.simulate_s for run in runs)


def pollux(bench: Bench) -> Iterator[Figure]:
    for policy, at_most_s in AT_MOST_S.items():
        cpu_s = slowest_s(bench, "pollux/workloads/tuned", {**POLLUX, "policy": policy})
        yield Figure(f"{policy}, the slowest of 8 workloads", cpu_s, "s", at_most=at_most_s)
    # Sia's data has no licence, so `fetch` does not get it.
    types = bench.ours.traces / "pollux/sia/types.csv"
    if types.exists():
        settings = {**SIA_TABLES, **sia_cluster(types), "policy": "sia"}
        cpu_s = slowest_s(bench, "pollux/sia/workloads/philly", settings)
        yield Figure("sia on three GPU types, the slowest of 8 workloads", cpu_s, "s", at_most=1.0)
    cpu_s = slowest_s(bench, "pollux/workloads/tuned", {**POLLUX, "policy": "sia"})
    yield Figure("sia on one GPU type, the slowest of 8 workloads", cpu_s, "s", at_most=1.0)
