# %% [markdown]
# # A sweep's runs, jobs and timeline
#
# This opens the newest output folder under `results/`. For another, set `FOLDER` below. It needs
# only polars and matplotlib.

# %%
from pathlib import Path

import matplotlib.pyplot as plt
import polars as pl


def newest_output() -> Path:
    """Looks in `results/` here, then in each folder above."""
    for folder in [Path.cwd(), *Path.cwd().parents]:
        if found := list(folder.glob("results/*/runs.parquet")):
            return max(found, key=lambda path: path.stat().st_mtime).parent
    raise FileNotFoundError("results/ has no output folder: run a sweep, or set FOLDER")


FOLDER = newest_output()  # or Path("results/study")
METRIC = "mean_jct_s"
SHOWN = 6  # how many runs the plots of jobs and of the timeline show

plt.style.use("tableau-colorblind10")
plt.rc("figure.constrained_layout", use=True)
FOLDER

# %% [markdown]
# ## Runs
#
# A row per run. A null parameter is one that the run does not use, so keep nulls when you filter.

# %%
runs = pl.read_parquet(FOLDER / "runs.parquet")
summary = pl.read_parquet(FOLDER / "summary.parquet")

# The summary's columns before `n` are the label and the parameters.
parameters = summary.columns[: summary.columns.index("n")]
keys = [key for key in parameters if summary[key].drop_nulls().n_unique() > 1] or ["policy"]
runs.select("hash", *keys, "seed", "status", METRIC)

# %% [markdown]
# A row per configuration: the mean over its seeds, and its 95% interval. The lowest come first.

# %%
MEAN, LOW, HIGH = (f"{METRIC}_{part}" for part in ("mean", "ci_low", "ci_high"))
summary.select(*keys, "n", MEAN, LOW, HIGH).sort(MEAN, nulls_last=True)


# %%
def name(row: dict[str, object]) -> str:
    """A configuration's values, as text that matplotlib will not read as mathematics."""
    values = ", ".join(f"{key}={row[key]}" for key in keys if row[key] is not None)
    return values.replace("$", r"\$")


lowest = summary.drop_nulls(MEAN).sort(MEAN).head(20)
_, axes = plt.subplots(figsize=(9, 1 + 0.3 * lowest.height))
for place, row in enumerate(lowest.iter_rows(named=True)):
    axes.plot(row[MEAN], place, "o", color="C0")
    if row[LOW] is not None:
        axes.hlines(place, row[LOW], row[HIGH], color="C0")
axes.set_yticks(range(lowest.height), [name(row) for row in lowest.iter_rows(named=True)])
axes.set_xlabel(METRIC)
axes.invert_yaxis()
plt.show()

# %% [markdown]
# ## Jobs
#
# A sweep with `output.jobs = true` has a row for each job of each run. `hash` joins it to the runs,
# and `measured` picks the jobs of a run's statistics. The plots show the first seed of the first
# few configurations.

# %%
shown = runs.filter(status="ok").unique(keys, keep="first", maintain_order=True).head(SHOWN)


def details(table: str, setting: str) -> pl.DataFrame | None:
    """The rows of the shown runs, if the sweep wrote this table."""
    path = FOLDER / f"{table}.parquet"
    if not path.exists():
        print(f"There is no {path.name}. Run the sweep again with `--set {setting}`.")
        return None
    rows = pl.scan_parquet(path, glob=False)
    return rows.filter(pl.col("hash").is_in(shown["hash"].to_list())).collect()


jobs = details("jobs", "output.jobs=true")
if jobs is not None:
    if "measured" in jobs.columns:  # release 0.1.0 wrote only measured jobs
        jobs = jobs.filter("measured")
    jobs = jobs.with_columns(jct_s=pl.col("end_s") - pl.col("submit_s"))
    _, axes = plt.subplots(figsize=(9, 4))
    for row in shown.iter_rows(named=True):
        axes.ecdf(jobs.filter(hash=row["hash"])["jct_s"], label=name(row))
    axes.set(xscale="log", xlabel="Job completion time (s)", ylabel="Share of jobs")
    axes.legend()
    plt.show()
jobs

# %% [markdown]
# ## Timeline
#
# A sweep with `output.timeline_s` samples each run's cluster at that interval.

# %%
timeline = details("timeline", "output.timeline_s=600")
if timeline is not None:
    _, (above, below) = plt.subplots(2, sharex=True, figsize=(9, 5))
    for row in shown.iter_rows(named=True):
        samples = timeline.filter(hash=row["hash"])
        hours = samples["time_s"] / 3600
        above.plot(hours, samples["busy_gpus"], label=name(row))
        below.plot(hours, samples["waiting_jobs"])
    above.set(ylabel="Busy GPUs")
    below.set(xlabel="Time (h)", ylabel="Waiting jobs")
    above.legend()
    plt.show()
timeline
