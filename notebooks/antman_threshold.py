# %% [markdown]
# # How much does AntMan's utilisation threshold matter?
#
# AntMan adds an opportunistic job to a GPU only while that GPU's utilisation is below a threshold.
# `just sweep` varies the threshold over several cluster sizes and seeds, beside policies that
# ignore it. Those have one row per cluster, with a null threshold.

# %%
import matplotlib.pyplot as plt
import polars as pl

import sweeps

sweeps.use_style()
runs = sweeps.read("antman-threshold", "runs", made_by="just sweep")
summary = sweeps.read("antman-threshold", "summary", made_by="just sweep")
THRESHOLD = "antman_util_threshold"
sizes = summary["cluster_nodes"].unique().sort().to_list()

# Where most runs are overloaded, the means below would only measure the workload's length.
runs.group_by("policy", "cluster_nodes", "status", maintain_order=True).agg(
    runs=pl.len(), offered_load=pl.col("offered_load").mean(), overloaded=pl.col("overloaded").sum()
)

# %% [markdown]
# ## Against the other policies
#
# Means over the seeds, with their 95% intervals.

# %%
METRICS = {"mean_jct_s": "Mean JCT", "p99_jct_s": "p99 JCT", "mean_wait_s": "Mean wait"}
PARTS = ["mean", "ci_low", "ci_high"]
ends = [summary[THRESHOLD].min(), summary[THRESHOLD].max()]
# A policy that ignores the threshold stands at both ends of the axis.
spread = (
    summary.with_columns(
        pl.when(pl.col(THRESHOLD).is_null())
        .then(pl.lit(ends))
        .otherwise(pl.concat_list(THRESHOLD))
        .alias(THRESHOLD)
    )
).explode(THRESHOLD)

figure, grid = plt.subplots(len(METRICS), len(sizes), figsize=(11, 8), sharex=True, squeeze=False)
for row, (metric, title) in zip(grid, METRICS.items(), strict=True):
    row[0].set_ylabel(f"{title} (h)")
    for axes, nodes in zip(row, sizes, strict=True):
        cluster = spread.filter(cluster_nodes=nodes)
        for (policy,), line in cluster.group_by("policy", maintain_order=True):
            mean, low, high = (line[f"{metric}_{part}"] / 3600 for part in PARTS)
            marker = "o" if policy == "antman" else None
            axes.plot(line[THRESHOLD], mean, marker=marker, label=policy)
            axes.fill_between(line[THRESHOLD], low, high, alpha=0.15)
        axes.set_ylim(bottom=0)
for axes, nodes in zip(grid[0], sizes, strict=True):
    axes.set_title(f"{nodes} nodes")
figure.supxlabel("Utilisation threshold")
figure.legend(*grid[0][0].get_legend_handles_labels(), loc="outside upper center", ncols=6)
plt.show()

# %% [markdown]
# ## The threshold alone
#
# Seeds differ far more than thresholds do, so each run is compared with the run of the same seed
# and cluster at the default threshold. A box spans the middle half of the seeds.

# %%
DEFAULT = 0.8
antman = runs.filter(policy="antman", status="ok")
at_default = antman.filter(pl.col(THRESHOLD) == DEFAULT).select(
    "cluster_nodes", "seed", default_jct_s="mean_jct_s"
)
paired = (
    antman.join(at_default, on=["cluster_nodes", "seed"], validate="m:1")
    .with_columns(change_percent=100 * (pl.col("mean_jct_s") / pl.col("default_jct_s") - 1))
    .sort("cluster_nodes", THRESHOLD)
)

figure, grid = plt.subplots(1, len(sizes), figsize=(11, 3.5), sharey=True, squeeze=False)
for axes, nodes in zip(grid[0], sizes, strict=True):
    boxes = paired.filter(cluster_nodes=nodes).group_by(THRESHOLD, maintain_order=True)
    changes = boxes.agg("change_percent")
    axes.boxplot(changes["change_percent"].to_list(), tick_labels=changes[THRESHOLD].to_list())
    axes.axhline(0, color="grey", linewidth=0.8)
    axes.set_title(f"{nodes} nodes")
grid[0][0].set_ylabel(f"Change in mean JCT from {DEFAULT} (%)")
figure.supxlabel("Utilisation threshold")
plt.show()

# %% [markdown]
# ## The best threshold for each cluster
#
# The threshold with the least median change, and how often it beats or loses to the default.
# Similar counts are no evidence for it. For intervals and verdicts, run
# `gpusweep compare results/antman-threshold --baseline antman.util_threshold=0.8`.

# %%
best = (
    paired.group_by("cluster_nodes", THRESHOLD)
    .agg(
        median_change_percent=pl.col("change_percent").median().round(2),
        seeds_won=(pl.col("change_percent") < 0).sum(),
        seeds_lost=(pl.col("change_percent") > 0).sum(),
    )
    .sort("cluster_nodes", "median_change_percent", THRESHOLD)
    .unique("cluster_nodes", keep="first", maintain_order=True)
)
best
