# %% [markdown]
# # Figures 9 to 13 of the Muri paper
#
# Zhao et al., "Multi-Resource Interleaving for Deep Learning Training", SIGCOMM 2022. The bars are
# our runs, read from the Parquet files that `just paper` writes. The black dashes are the authors'
# published numbers. Lower is better, and the dotted line is the baseline.

# %%
import matplotlib.pyplot as plt
import polars as pl

import gpusweep
import sweeps

sweeps.use_style()
METRICS = {"mean_jct_s": "Mean JCT", "makespan_s": "Makespan", "p99_jct_s": "p99 JCT"}
PUBLISHED = sweeps.ROOT / "experiments" / "muri-sigcomm22" / "published.csv"

ours = pl.concat(
    gpusweep.read(sweeps.RESULTS / f"muri-figure-{number:02}").runs.select(
        "hash", "label", *METRICS, trace="workload_trace", figure=pl.lit(number)
    )
    for number in range(9, 14)
)
published = pl.read_csv(PUBLISHED, comment_prefix="#").select(
    "label",
    "trace",
    "tolerance",
    pl.col(*METRICS).name.prefix("published_"),
    figure=pl.col("spec").str.extract(r"(\d+)").cast(pl.Int32),
)
runs = ours.join(
    published, on=["figure", "label", "trace"], how="left", validate="1:1", maintain_order="left"
).with_columns(pl.col("trace").str.extract(r"(\w+)\.csv$"))


# %%
def draw(rows: pl.DataFrame, baseline: str, metrics: list[str]) -> None:
    """Draws a panel of grouped bars for each metric, relative to the label `baseline`."""
    values = pl.col(*metrics, *(f"published_{metric}" for metric in metrics))
    of_baseline = values.filter(pl.col("label") == baseline).first().over("trace")
    ratios = rows.with_columns(values / of_baseline)
    traces = rows["trace"].unique(maintain_order=True).to_list()
    series = ratios.partition_by("label")
    width = 0.8 / len(series)

    size = (max(5.5, 4.2 * len(metrics)), 3.6)
    figure, grid = plt.subplots(1, len(metrics), figsize=size, squeeze=False)
    for axes, metric in zip(grid[0], metrics, strict=True):
        for index, bars in enumerate(series):
            offset = width * (index + 0.5) - 0.4
            places = [traces.index(trace) + offset for trace in bars["trace"]]
            axes.bar(places, bars[metric], width, label=bars["label"][0])
            axes.plot(places, bars[f"published_{metric}"], "k_", markersize=7)
        axes.axhline(1, color="black", linestyle=":", linewidth=0.8)
        axes.set_xticks(range(len(traces)), traces, rotation=45, ha="right")
        axes.set_ylabel(f"{METRICS[metric]} (ratio to {baseline})")
    figure.legend(*grid[0][0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    plt.show()


# %% [markdown]
# ## Figure 9: durations known
#
# In a `_pr` trace, every job is submitted at time 0.

# %%
draw(runs.filter(figure=9), "Muri-S", list(METRICS))

# %% [markdown]
# ## Figure 10: durations unknown
#
# The published Themis depends on a solver, so ours is a likeness of it and no more.

# %%
draw(runs.filter(figure=10), "Muri-L", list(METRICS))

# %% [markdown]
# ## Figure 11: the order of turns, and the matching

# %%
draw(runs.filter(figure=11), "Muri-L", ["mean_jct_s", "makespan_s"])

# %% [markdown]
# ## Figure 12: the size of a group

# %%
draw(runs.filter(figure=12), "Muri-L-4", ["mean_jct_s", "makespan_s"])

# %% [markdown]
# ## Figure 13: one to four kinds of bottleneck

# %%
for other, muri in [("SRTF", "Muri-S"), ("Tiresias", "Muri-L")]:
    draw(runs.filter(pl.col("label").is_in([other, muri]), figure=13), muri, ["mean_jct_s"])

# %% [markdown]
# ## Where we differ most
#
# The error in mean JCT. A row without a tolerance is one whose published value is not expected to
# be reproduced. `gpusweep show HASH` gives any run's config.

# %%
errors = runs.select(
    "figure",
    "label",
    "trace",
    pl.col("hash").str.head(12),
    error_percent=(100 * (pl.col("mean_jct_s") / pl.col("published_mean_jct_s") - 1)).round(2),
    tolerance_percent=(100 * pl.col("tolerance")).round(2),
)
errors.sort(pl.col("error_percent").abs(), descending=True, maintain_order=True).head(12)
