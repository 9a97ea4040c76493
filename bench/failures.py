"""What failures and checkpoints cost a run."""

from collections.abc import Iterator

from bench.measure import Settings
from bench.suites import JOBS_PER_NODE_HOUR, Bench, Figure

NODES = 1_000
PLAIN: Settings = {
    "cluster.nodes": NODES,
    "workload.cold_start": "true",
    "workload.jobs": 200 * NODES,
    "workload.arrivals_per_hour": JOBS_PER_NODE_HOUR["90% load"] * NODES,
}
FAILING: Settings = {
    **PLAIN,
    "failures.node_mtbf_s": 30 * 86_400,
    "failures.repair_s": 3600,
    "checkpoint.interval_s": 1800,
    "checkpoint.cost_s": 18,
}


def failures(bench: Bench) -> Iterator[Figure]:
    def simulate_s(settings: Settings) -> float:
        return bench.ours.one_run(settings, repeats=3).simulate_s

    for policy in ("fifo", "easy", "srtf", "tiresias", "antman"):
        failing_s = simulate_s({**FAILING, "policy": policy})
        yield Figure(f"{policy}, 200,000 jobs on 1,000 failing nodes", failing_s, "s")
        yield Figure(
            f"{policy}, over no failures", failing_s / simulate_s({**PLAIN, "policy": policy}), "x"
        )
    often: Settings = {**FAILING, "checkpoint.interval_s": 1.8, "checkpoint.cost_s": 0.018}
    ratio = simulate_s(often) / simulate_s(FAILING)
    yield Figure("a thousand times as many saves", ratio, "x", at_most=1.5)
