"""Parallel, deterministic parameter sweeps for GPU-cluster scheduling research.

import gpusweep

@gpusweep.ranked
def aging(job, rate=0.5):
    return job.remaining_s + rate * job.submit_s

results = gpusweep.run({"grid": {"policy": ["srtf", aging], "seed": range(10)}})
print(results.summary)
"""

from gpusweep._native import Job, Node, Reservation, Round, __version__
from gpusweep._policy import Policy, Ranked, ranked
from gpusweep._results import Failure, Results, Tables, read
from gpusweep._run import run
from gpusweep._simulation import Simulation
from gpusweep.errors import (
    Error,
    InputError,
    MismatchError,
    PolicyError,
    RunError,
    SpecError,
    StoreError,
    SweepWarning,
)

__all__ = [
    "Error",
    "Failure",
    "InputError",
    "Job",
    "MismatchError",
    "Node",
    "Policy",
    "PolicyError",
    "Ranked",
    "Reservation",
    "Results",
    "Round",
    "RunError",
    "Simulation",
    "SpecError",
    "StoreError",
    "SweepWarning",
    "Tables",
    "__version__",
    "ranked",
    "read",
    "run",
]
