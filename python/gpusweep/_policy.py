"""The two ways to write a policy."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from typing import ClassVar, Concatenate, Generic, ParamSpec, TypeAlias, TypeGuard, overload

from gpusweep._native import Job, Round

StrPath: TypeAlias = str | PathLike[str]
Key: TypeAlias = float | tuple[float, ...]
Arguments = ParamSpec("Arguments")


class Policy:
    """A scheduler. Each run makes its own instance.

    The keyword arguments of `__init__` are parameters, which a spec names `NAME.ARGUMENT`. One
    called `seed` gets the run's seed.
    """

    name: ClassVar[str | None] = None
    """Its name in a spec. By default, `RoundRobin` is `round_robin`."""

    metrics: ClassVar[Sequence[str]] = ()
    """The columns that `report` fills."""

    reads: ClassVar[Sequence[StrPath] | None] = None
    """Promises that it depends on nothing outside its code but these files, so it can be cached."""

    handles_failures: ClassVar[bool] = False
    """Promises to run the jobs of `Round.interrupted` again. Without it, failures are refused."""

    def schedule(self, round: Round) -> None:
        """Called at each arrival, each end, and each time asked for with `Round.wake_at`."""
        raise NotImplementedError

    def waiting_order(self) -> Iterable[Job] | None:
        """The waiting jobs as it would start them, for the autoscaler. None is arrival order."""
        return None

    def report(self) -> Mapping[str, float]:
        """The values of its `metrics`, once all measured jobs have ended."""
        return {}


class Ranked(Generic[Arguments]):
    """A key function that is a policy: see `ranked`. Calling it calls the function."""

    def __init__(
        self,
        function: Callable[Concatenate[Job, Arguments], Key],
        name: str | None = None,
        reads: Sequence[StrPath] | None = None,
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self.function = function
        self.name = name or getattr(function, "__name__", "")
        self.reads = reads

    def __call__(self, job: Job, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Key:
        return self.function(job, *args, **kwargs)

    def __repr__(self) -> str:
        return f"<the ranked policy {self.name}>"


AnyPolicy: TypeAlias = Ranked[...] | type[Policy]


def is_policy(value: object) -> TypeGuard[AnyPolicy]:
    return isinstance(value, Ranked) or (isinstance(value, type) and issubclass(value, Policy))


@overload
def ranked(
    function: Callable[Concatenate[Job, Arguments], Key],
    *,
    name: str | None = None,
    reads: Sequence[StrPath] | None = None,
) -> Ranked[Arguments]: ...


@overload
def ranked(
    *, name: str | None = None, reads: Sequence[StrPath] | None = None
) -> Callable[[Callable[Concatenate[Job, Arguments], Key]], Ranked[Arguments]]: ...


def ranked(
    function: Callable[..., Key] | None = None,
    *,
    name: str | None = None,
    reads: Sequence[StrPath] | None = None,
) -> object:
    """Makes a function a policy that runs the jobs with the least keys, and preempts the others.

    The function takes a `Job` and gives a number, or a tuple of up to four. Its other arguments are
    parameters, which a spec names `NAME.ARGUMENT`; one called `seed` gets the run's seed. A job's
    key is computed when it arrives, and again in each round that finds it running.

    `name` replaces the function's. `reads` promises that it depends on nothing outside its code
    but these files, so that it is cached even if it opens them or calls an unknown library.
    """
    if function is None:
        return functools.partial(Ranked, name=name, reads=reads)
    return Ranked(function, name, reads)
