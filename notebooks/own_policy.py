# %% [markdown]
# # What does it cost to protect long jobs from SRTF?
#
# SRTF keeps the mean completion time low by making its longest jobs wait. The policy below gives
# jobs credit for their age. Edit it and run the sweep again: only that policy's runs are new.

# %%
import matplotlib.pyplot as plt
import polars as pl

import gpusweep
import sweeps

sweeps.use_style()


@gpusweep.ranked
def aging(job: gpusweep.Job, rate: float = 0.5) -> float:
    return job.remaining_s + rate * job.submit_s


# %%
spec = {
    "base": {"cluster.nodes": 8, "workload.load": 0.9},
    "grid": {
        "policy": ["srtf", aging],
        "aging.rate": [0.01, 0.03, 0.1, 0.3, 1, 3],
        "seed": range(10),
    },
    "output": {"baseline": "srtf"},
}
results = gpusweep.run(spec, store=sweeps.STORE)
assert not results.failures
results

# %% [markdown]
# Each point is a mean over the seeds. The dashed line is SRTF, which is `aging` at a rate of 0.

# %%
summary = results.summary
panels = {"mean_jct_s": "Mean JCT (h)", "p99_jct_s": "p99 JCT (h)"}

_, grid = plt.subplots(1, len(panels), figsize=(9, 3.5))
for axes, (metric, title) in zip(grid, panels.items(), strict=True):
    hours = summary.select("policy", "aging_rate", hours=pl.col(f"{metric}_mean") / 3600)
    line = hours.filter(policy="aging")
    axes.plot(line["aging_rate"], line["hours"], marker="o")
    axes.axhline(hours.filter(policy="srtf")["hours"].item(), color="black", linestyle="--")
    axes.set(xscale="log", xlabel="Rate", ylabel=title)
plt.show()
