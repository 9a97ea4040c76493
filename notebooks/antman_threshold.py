# %% [markdown]
# # How much smaller can a cluster be with AntMan, and at which threshold?
#
# AntMan adds an opportunistic job to a GPU only while that GPU's utilisation is below a threshold.
# `just sweep` offers one stream of jobs to several cluster sizes, under several thresholds and
# beside policies that share no GPU. Those have one row per cluster, with a null threshold.

# %%
import matplotlib.pyplot as plt
import polars as pl

import gpusweep
import sweeps

sweeps.use_style()
# After `just sweep`, the store has every run.
results = gpusweep.run(sweeps.ROOT / "experiments" / "antman-threshold.toml", store=sweeps.STORE)
runs, summary = results.runs, results.summary
THRESHOLD = "antman_util_threshold"
DEFAULT = 0.8

# Where most runs are overloaded, the means below would only measure the workload's length.
runs.group_by("policy", "cluster_nodes", "status", maintain_order=True).agg(
    runs=pl.len(), offered_load=pl.col("offered_load").mean(), overloaded=pl.col("overloaded").sum()
)

# %% [markdown]
# ## How much smaller
#
# Means over the seeds at the default threshold, with their 95% intervals. A cross marks an
# overloaded cluster.

# %%
PARTS = ["mean", "ci_low", "ci_high"]
at_default = summary.filter(pl.col(THRESHOLD).is_null() | (pl.col(THRESHOLD) == DEFAULT))
panels = [("mean_jct_s", "Mean JCT (h)", 3600), ("gpu_utilization", "GPU utilisation (%)", 0.01)]

figure, grid = plt.subplots(1, len(panels), figsize=(11, 4))
for axes, (metric, title, unit) in zip(grid, panels, strict=True):
    for (policy,), line in at_default.group_by("policy", maintain_order=True):
        mean, low, high = (line[f"{metric}_{part}"] / unit for part in PARTS)
        axes.plot(line["cluster_nodes"], mean, marker="o", label=policy)
        axes.fill_between(line["cluster_nodes"], low, high, alpha=0.15)
    overloaded = at_default.filter("overloaded")
    axes.plot(overloaded["cluster_nodes"], overloaded[f"{metric}_mean"] / unit, "kx")
    axes.set(xlabel="Nodes", ylabel=title)
grid[0].set_yscale("log")
figure.legend(*grid[0].get_legend_handles_labels(), loc="outside upper center", ncols=6)
plt.show()

# %% [markdown]
# The smallest cluster on which each policy keeps the mean JCT within a third of the best of all:

# %%
target_s = at_default.select(pl.col("mean_jct_s_mean").min()).item() * 4 / 3
smallest = (
    at_default.filter(~pl.col("overloaded"), pl.col("mean_jct_s_mean") <= target_s)
    .sort("cluster_nodes")
    .unique("policy", keep="first", maintain_order=True)
    .select("policy", "cluster_nodes", "mean_jct_s_mean", "mean_run_slowdown_guaranteed_mean")
)
smallest

# %% [markdown]
# ## What the threshold trades
#
# A higher threshold lets opportunistic jobs start sooner, beside guaranteed jobs that then run
# more slowly.

# %%
antman = summary.filter(policy="antman").sort("cluster_nodes", THRESHOLD)
panels = [
    ("mean_jct_opportunistic_s", "Opportunistic jobs: mean JCT (h)", 3600),
    ("mean_jct_guaranteed_s", "Guaranteed jobs: mean JCT (h)", 3600),
    ("mean_run_slowdown_guaranteed", "Their slowdown while running", 1),
]

figure, grid = plt.subplots(1, len(panels), figsize=(11, 4))
for axes, (metric, title, unit) in zip(grid, panels, strict=True):
    for (nodes,), line in antman.group_by("cluster_nodes", maintain_order=True):
        mean, low, high = (line[f"{metric}_{part}"] / unit for part in PARTS)
        axes.plot(line[THRESHOLD], mean, marker="o", label=f"{nodes} nodes")
        axes.fill_between(line[THRESHOLD], low, high, alpha=0.15)
    axes.set(xlabel="Utilisation threshold", ylabel=title)
figure.legend(*grid[0].get_legend_handles_labels(), loc="outside upper center", ncols=6)
plt.show()

# %% [markdown]
# ## Which threshold
#
# For each cluster, the lowest threshold whose mean JCT is within 2% of that cluster's best. For
# intervals and verdicts on paired seeds, run
# `gpusweep compare results/antman-threshold --baseline antman.util_threshold=0.8`.

# %%
jct_s = pl.col("mean_jct_s_mean")
enough = (
    antman.filter(jct_s <= 1.02 * jct_s.min().over("cluster_nodes"))
    .unique("cluster_nodes", keep="first", maintain_order=True)
    .select("cluster_nodes", THRESHOLD, jct_s, "mean_run_slowdown_guaranteed_mean")
)
enough
