"""The same job stream on equal nodes and on two groups of them."""

from collections.abc import Iterator

from bench.measure import Settings
from bench.suites import Bench, Figure

JOBS = 50_000
STREAM: Settings = {"workload.jobs": JOBS, "workload.load": 0.6}
CLUSTERS: dict[str, Settings] = {
    "16 equal nodes": {"cluster.nodes": 16},
    "two groups of 8": {"cluster.groups.a.nodes": 8, "cluster.groups.b.nodes": 8},
}


def mixed(bench: Bench) -> Iterator[Figure]:
    for policy in ("fifo", "srtf", "muri-s", "gandiva", "fair-share", "antman"):
        for name, cluster in CLUSTERS.items():
            cost = bench.ours.one_run({"policy": policy, **STREAM, **cluster}, repeats=3)
            yield Figure(f"{policy}, {name}", 1e6 * cost.simulate_s / JOBS, "us/job")
