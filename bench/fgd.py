"""One inflation of the FGD paper's cluster under each placement."""

from collections.abc import Iterator

from bench.measure import Settings
from bench.suites import Bench, Figure

BASELINES = ("random-fit", "dot-product", "vector-best-fit", "gpu-clustering", "gpu-packing")


def inflation(pod_list: str, placement: str) -> Settings:
    return {
        "workload.trace": f"openb/openb_pod_list_{pod_list}.csv",
        "cluster.node_list": "openb/openb_node_list_gpu_node.csv",
        "workload.inflate": 1.3,
        "placement": placement,
    }


def fgd(bench: Bench) -> Iterator[Figure]:
    cost = bench.ours.one_run(inflation("default", "fgd"), repeats=5)
    yield Figure("fgd on the default list, CPU time", cost.simulate_s, "s", at_most=0.1)
    yield Figure("the same with reading and writing", cost.cpu_s, "s")
    cost = bench.ours.one_run(inflation("gpuspec33", "fgd"), repeats=5)
    yield Figure("fgd on gpuspec33, CPU time", cost.simulate_s, "s")
    for placement in BASELINES:
        cost = bench.ours.one_run(inflation("default", placement), repeats=5)
        yield Figure(f"{placement} on the default list, CPU time", cost.simulate_s, "s")
