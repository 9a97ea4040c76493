"""A year of a busy site under `policy = "slurm"`, from files such as a site has."""

import csv
import math
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.measure import Cost, measure
from bench.suites import Bench, Figure

YEAR_S = 365 * 86_400
FIRST_SECOND = 1_735_689_600
JOBS_PER_YEAR = 1_000_000
NODES = 1_000
GPUS_PER_NODE = 4
USERS = 200
ACCOUNTS = 20
LONGEST_S = 48 * 3600

# One partition, so that every job competes with every other. The timers are at their defaults.
CONF = f"""\
ClusterName=busy
AccountingStorageEnforce=associations,limits,qos
PriorityWeightAge=1000
PriorityWeightFairshare=10000
PriorityWeightJobSize=1000
NodeName=gpu[0001-{NODES}] Sockets=2 CoresPerSocket=32 RealMemory=524288 Gres=gpu:{GPUS_PER_NODE}
PartitionName=gpu Nodes=ALL Default=YES MaxTime=2-0
"""
FIELDS = "JobID|User|Account|Partition|State|Submit|ElapsedRaw|TimelimitRaw|AllocTRES\n"
QOS = "Name|Priority|MaxTRESPU\nnormal|0|gres/gpu=1024\n"
SPEC = """\
[base]
policy = "slurm"
workload.trace = "jobs.sacct"
slurm = { conf = "slurm.conf", assoc = "assoc.txt", qos = "qos.txt" }
"""

# Each number of GPUs with its weight.
SIZES = {1: 500, 2: 150, 4: 220, 8: 70, 16: 35, 32: 16, 64: 6, 128: 2.5, 256: 0.5}
LIMITS_MINUTES = (10, 30, 60, 120, 240, 480, 720, 1440, 2880)
ARRAY_SHARE = 0.01


def associations() -> str:
    rows = ["Account|User|ParentName|Share", "root|||1", "root|root||1"]
    rows += [f"a{account}||root|{1 + account % 5}" for account in range(ACCOUNTS)]
    rows += [f"a{user % ACCOUNTS}|u{user}||1" for user in range(USERS)]
    return "\n".join(rows) + "\n"


def submit_s(draws: random.Random, span_s: float) -> int:
    """Three times as many jobs arrive at noon as at midnight."""
    while True:
        time_s = draws.uniform(0, span_s)
        if draws.uniform(0, 1.5) < 1 - 0.5 * math.cos(2 * math.pi * time_s / 86_400):
            return FIRST_SECOND + int(time_s)


def scale_for_load(jobs: list[tuple[int, float]], span_s: float, load: float) -> float:
    """The factor on run times at which the jobs, cut to the longest allowed, offer `load`."""
    scale = 3600.0
    for _ in range(8):
        work = sum(gpus * min(scale * length, LONGEST_S) for gpus, length in jobs)
        scale *= load * NODES * GPUS_PER_NODE * span_s / work
    return scale


def write_site(folder: Path, years: float, load: float) -> None:
    draws = random.Random(1)
    span_s, count = years * YEAR_S, round(years * JOBS_PER_YEAR)
    activity = [1 / (user + 10) for user in range(USERS)]
    # A submission is a time, a user, a size and the relative lengths of its tasks.
    submissions: list[tuple[int, int, int, list[float]]] = []
    while count > 0:
        is_array = draws.random() < ARRAY_SHARE
        tasks = min(count, draws.randint(4, 60) if is_array else 1)
        (gpus,) = [1] if is_array else draws.choices(list(SIZES), list(SIZES.values()))
        (user,) = draws.choices(range(USERS), activity)
        length = draws.lognormvariate(0, 1.5)
        lengths = [length * draws.uniform(0.8, 1.2) for _ in range(tasks)]
        submissions.append((submit_s(draws, span_s), user, gpus, lengths))
        count -= tasks
    submissions.sort()
    jobs = [(gpus, length) for _, _, gpus, lengths in submissions for length in lengths]
    scale = scale_for_load(jobs, span_s, load)
    with (folder / "jobs.sacct").open("w") as export:
        export.write(FIELDS)
        for number, (time_s, user, gpus, lengths) in enumerate(submissions, 1):
            runs_s = [math.ceil(min(scale * length, LONGEST_S)) for length in lengths]
            guess_s = min(max(runs_s) * draws.uniform(1, 4), LONGEST_S)
            limit = next(minutes for minutes in LIMITS_MINUTES if 60 * minutes >= guess_s)
            cpus, memory = gpus * draws.choice((4, 8, 16)), gpus * draws.choice((32, 64, 128))
            tres = f"cpu={cpus},gres/gpu={gpus},mem={memory}G,node={-(-gpus // GPUS_PER_NODE)}"
            for task, run_s in enumerate(runs_s):
                job = f"{number}_{task}" if len(runs_s) > 1 else number
                owner = f"u{user}|a{user % ACCOUNTS}"
                export.write(f"{job}|{owner}|gpu|COMPLETED|{time_s}|{run_s}|{limit}|{tres}\n")
    files = {"slurm.conf": CONF, "assoc.txt": associations(), "qos.txt": QOS, "site.toml": SPEC}
    for name, text in files.items():
        (folder / name).write_text(text)


def replay(bench: Bench, years: float, load: float = 0.9) -> tuple[Cost, dict[str, str]]:
    """What the whole process costs, reading included, and the run's metrics."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_site(folder, years, load)
        cost = bench.ours.run(folder / "site.toml", folder, {})
        table = measure([bench.ours.binary, "export", folder / "out", "--runs", "--format", "csv"])
    return cost, next(csv.DictReader(table.stdout.splitlines()))


def slurm_policy(bench: Bench) -> Iterator[Figure]:
    tenth, _ = replay(bench, 0.1)
    year, metrics = replay(bench, 1)
    yield Figure("a busy year: 1,000,000 jobs on 1,000 nodes", year.cpu_s, "s", at_most=60)
    yield Figure("its peak memory", year.peak_mb, "MB", at_most=1000)
    yield Figure("over a tenth of the year", year.cpu_s / tenth.cpu_s, "x", at_most=15)
    yield Figure("GPUs held", 100 * float(metrics["gpu_allocation"]), "%")
    yield Figure("mean queue", float(metrics["mean_wait_s"]) * JOBS_PER_YEAR / YEAR_S, "jobs")
    yield Figure("jobs that backfill started", 100 * float(metrics["backfilled_share"]), "%")
    crowded, metrics = replay(bench, 0.1, load=0.95)
    yield Figure("a tenth of a year at 95% load", crowded.cpu_s, "s")
    yield Figure("its mean queue", float(metrics["mean_wait_s"]) * JOBS_PER_YEAR / YEAR_S, "jobs")
