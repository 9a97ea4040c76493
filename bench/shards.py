"""What one task of `submit` costs, beside the same shard run from the whole spec."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.measure import Cost, Gpusweep, measure
from bench.suites import Bench, Figure

RUNS_PER_TASK = 1000
SPEC = """
name = "tiny"
base.workload = {{ jobs = 10, cold_start = true }}
grid.seed = {{ from = 1, to = {points} }}
"""


def task_and_shard(ours: Gpusweep, points: int) -> tuple[Cost, Cost]:
    """The quickest of three each, none of which finds its runs stored."""
    shards = points // RUNS_PER_TASK
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "tiny.toml").write_text(SPEC.format(points=points))
        sbatch = folder / "sbatch"
        sbatch.write_text("#!/bin/sh\necho 1\n")
        sbatch.chmod(0o755)
        path = f"PATH={folder}{os.pathsep}{os.environ['PATH']}"
        measure(["env", path, ours.binary, "submit", "tiny.toml", f"--shards={shards}"], folder)
        script = next(folder.glob("results/tiny/slurm/*/array.sbatch"))
        tasks, by_hand = [], []
        for index in range(3):
            variables = [f"SLURM_ARRAY_TASK_ID={index}", "SLURM_CPUS_PER_TASK=1"]
            tasks.append(measure(["env", *variables, "sh", script], folder))
            flags = ["--threads=1", f"--shard={index + 3}/{shards}"]
            by_hand.append(measure([ours.binary, "run", "tiny.toml", *flags], folder))
    return min(tasks, key=lambda cost: cost.cpu_s), min(by_hand, key=lambda cost: cost.cpu_s)


def shards(bench: Bench) -> Iterator[Figure]:
    small, _ = task_and_shard(bench.ours, 10_000)
    task, by_hand = task_and_shard(bench.ours, 1_000_000)
    yield Figure("a task of 1,000 runs in a million, CPU time", task.cpu_s, "s")
    yield Figure("the same, memory", task.peak_mb, "MB")
    yield Figure("over such a task in 10,000 points", task.cpu_s / small.cpu_s, "x", at_most=1.5)
    yield Figure("`run --shard`, which plans them all", by_hand.cpu_s, "s")
    yield Figure("the same, memory", by_hand.peak_mb, "MB")
