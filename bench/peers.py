"""Times other programs on the same work, from checkouts that the user provides."""

import tempfile
from functools import cache
from pathlib import Path

from bench.measure import measure

SCHEDULES = {
    "srtf": ("shortest", "trace2"),
    "tiresias": ("dlas-gpu", "trace2"),
    "antman": ("antman", "trace2"),
    "muri": ("multi-resource-blossom-same-gpu-unaware", "trace3"),
}

GPU_SCHEDULER = """
import csv, sys, time
sys.path.append("../squad_ctrl")
from engine import Job, Node, Overheads, Simulator
from policies import FIFO
rows = csv.DictReader(open(sys.argv[1]))
jobs = [
    Job(row["job_id"], float(row["submission_time"]), float(row["duration"]), int(row["num_gpu"]))
    for row in rows
]
nodes = [Node(str(number), "any", 8) for number in range(12)]
simulator = Simulator(jobs, nodes, FIFO(), overheads=Overheads(enabled=False))
started = time.process_time()
simulator.run()
print(time.process_time() - started)
assert all(job.finish_time >= 0 for job in jobs)
"""

SIGNAC = """
import signac, sys, time
inits = sys.argv[1] == "True"
project = signac.init_project()
for _ in ("new", "cached"):
    started = time.process_time()
    for seed in range(5000):
        job = project.open_job({"seed": seed, "policy": "fifo"})
        if inits:
            job.init()
        if "jct" not in job.doc:
            job.doc["jct"] = 0.0
    print((time.process_time() - started) / 5000)
    project = signac.get_project()
"""


@cache
def muri_cpu_s(python: Path, checkout: Path, workload: str) -> float:
    """The whole process of pkusys/Muri, start-up and logs included."""
    schedule, trace = SCHEDULES[workload]
    with tempfile.TemporaryDirectory() as logs:
        flags = [
            "--cluster_spec=cluster_spec/n8g8.csv",
            "--scheme=yarn",
            f"--trace_file=trace-data/{trace}.csv",
            f"--schedule={schedule}",
            f"--log_path={logs}",
            "--noautopack",
        ]
        return measure([python, "run_sim.py", *flags], checkout / "simulator").cpu_s


def gpu_scheduler_cpu_s(python: Path, checkout: Path, trace: Path) -> float:
    """`Simulator.run` of mystous/gpu_scheduler alone, the quickest of five."""
    command: list[str | Path] = [python, "-c", GPU_SCHEDULER, trace]
    return min(float(measure(command, checkout / "sim").stdout) for _ in range(5))


def signac_cpu_s(python: Path, inits: bool = False) -> tuple[float, float]:
    """CPU seconds for each new and each cached run that does nothing, the quickest of three.

    With `inits` it calls `Job.init`, which also checks a cached run's stored parameters.
    """
    attempts = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as folder:
            command: list[str | Path] = [python, "-c", SIGNAC, str(inits)]
            new_s, cached_s = measure(command, Path(folder)).stdout.split()
        attempts.append((float(new_s), float(cached_s)))
    return min(new_s for new_s, _ in attempts), min(cached_s for _, cached_s in attempts)
