"""What gpusweep raises, and warns of."""


class Error(Exception):
    """The base of the others. Itself, it means that output could not be made or written."""


class InputError(Error, ValueError):
    """The request was refused, as when the command exits with status 2."""


class SpecError(InputError):
    """The spec has mistakes, or names a trace that cannot be read."""

    @property
    def diagnostics(self) -> list[str]:
        """Each mistake as the command shows it, with its line and any advice."""
        return str(self).split("\n\n")


class PolicyError(InputError):
    """A function or class cannot serve as a policy."""


class StoreError(Error):
    """The store cannot be read or written."""


class MismatchError(Error):
    """An input, the plan or a result contradicts the manifest that was run."""


class RunError(Error):
    """A `Simulation` broke a rule of the engine, or stalled."""


class SweepWarning(UserWarning):
    """Something is doubtful, or a run failed, and the sweep went on."""
