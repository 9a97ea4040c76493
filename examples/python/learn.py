"""Learns which waiting job to start, by stepping simulations and keeping the weights that help."""

import math
import random

import gpusweep

SETTINGS = {"cluster.nodes": 4, "workload": {"jobs": 60, "load": 5, "cold_start": True}}


def score(job: gpusweep.Job, now_s: float, weights: list[float]) -> float:
    features = math.log(job.estimate_s), math.log(job.gpus), math.log1p(now_s - job.submit_s)
    return sum(weight * feature for weight, feature in zip(weights, features, strict=True))


def episode(weights: list[float], seed: int) -> float:
    simulation = gpusweep.Simulation({**SETTINGS, "seed": seed})
    while (round := simulation.advance()) is not None:
        now_s = round.now_s  # observe
        for job in sorted(round.waiting, key=lambda job: score(job, now_s, weights)):
            round.start(job)  # decide
    return simulation.metrics["mean_jct_s"]


def mean_jct_s(weights: list[float], seeds: range) -> float:
    return sum(episode(weights, seed) for seed in seeds) / len(seeds)


draws = random.Random(1)
training, held_out = range(4), range(100, 110)
best = oldest_first = [0.0, 0.0, -1.0]
for _ in range(15):
    tried = [weight + draws.gauss(0, 1) for weight in best]
    best = min(best, tried, key=lambda weights: mean_jct_s(weights, training))
print(f"oldest first: {mean_jct_s(oldest_first, held_out):.0f} s")
print(f"learned: {mean_jct_s(best, held_out):.0f} s")
