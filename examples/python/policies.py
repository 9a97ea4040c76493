"""Two policies in Python. To try them:

gpusweep run policies.toml --plugin policies.py
"""

import math

import gpusweep


@gpusweep.ranked
def aging(job: gpusweep.Job, rate: float = 0.5) -> float:
    """Shortest remaining time first, with credit for age."""
    return job.remaining_s + rate * job.submit_s


class RoundRobin(gpusweep.Policy):
    """While any job waits, the running ones go to the back of the line at each quantum."""

    def __init__(self, quantum_s: float = 1800) -> None:
        self.quantum_s = quantum_s
        self.line: list[gpusweep.Job] = []
        self.turn_ends = math.inf

    def schedule(self, round: gpusweep.Round) -> None:
        self.line = [job for job in self.line if not round.has_ended(job)] + round.arrivals
        if round.now_s >= self.turn_ends:
            self.line.sort(key=round.is_placed)
            round.clear()
            self.turn_ends = math.inf
        for job in self.line:
            if not (round.is_placed(job) or round.place(job)):
                self.turn_ends = min(self.turn_ends, round.now_s + self.quantum_s)
        round.wake_at(self.turn_ends)
