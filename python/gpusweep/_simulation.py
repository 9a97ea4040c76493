"""One simulation that its caller steps."""

import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from gpusweep._native import Round, Stepper
from gpusweep._policy import StrPath
from gpusweep._run import warn
from gpusweep._spec import DICT_PATH, SpecWriter
from gpusweep.errors import InputError


class Simulation:
    """A run whose decisions are the caller's: observe a `Round`, decide, and advance.

        simulation = gpusweep.Simulation({"cluster.nodes": 8, "seed": 1})
        for round in simulation:
            for job in round.waiting:
                round.start(job)
        print(simulation.metrics["mean_jct_s"])

    `settings` is a spec's `[base]`, without a policy. Nothing is stored.
    """

    def __init__(
        self, settings: Mapping[str, object] | None = None, *, data: StrPath | None = None
    ) -> None:
        settings = settings or {}
        if "policy" in settings:
            raise InputError("a Simulation takes no `policy`: its caller decides")
        with tempfile.TemporaryDirectory() as traces:
            spec = {"base": {**settings, "policy": "stepped"}}
            self._stepper = Stepper(DICT_PATH, SpecWriter(Path(traces)).document(spec), data)
        warn(self._stepper.warnings)

    def advance(self) -> Round | None:
        """Carries out the decisions, and goes to the next arrival, end or `Round.wake_at`.

        Gives None once the measured jobs have ended. Raises `RunError` if a decision broke a rule,
        or if jobs wait and nothing is due.
        """
        return self._stepper.round if self._stepper.advance() else None

    def __iter__(self) -> Iterator[Round]:
        while (round := self.advance()) is not None:
            yield round

    @property
    def metrics(self) -> dict[str, float]:
        """Those of a row of `runs`, once `advance` has given None."""
        if not self._stepper.metrics:
            raise InputError("a Simulation has metrics only once it has run to its end")
        return dict(self._stepper.metrics)
