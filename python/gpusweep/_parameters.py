"""A policy's parameters, read from its signature."""

import inspect
import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Literal, NamedTuple, get_args, get_origin

from gpusweep.errors import PolicyError

SEED = "seed"


class Parameter(NamedTuple):
    argument: str
    default: bool | int | float | str | list[float]
    """Its type is the parameter's."""
    choices: list[str]


def arguments_of(
    name: str, code: Callable[..., object], takes_job: bool
) -> list[inspect.Parameter]:
    """Those that can be given by keyword, after any job."""
    try:
        signature = inspect.signature(code, eval_str=True)
    except NameError:
        # An annotation may name what is imported only for type checkers.
        signature = inspect.signature(code)
    except TypeError as error:
        raise PolicyError(f"a policy is a function or a class, and {error}") from None
    arguments = list(signature.parameters.values())
    if takes_job and (not arguments or arguments.pop(0).kind == inspect.Parameter.KEYWORD_ONLY):
        raise PolicyError(f"`{name}` must take a job as its first argument")
    for argument in arguments:
        if argument.kind == argument.POSITIONAL_ONLY:
            raise PolicyError(f"`{name}` must take `{argument.name}` by keyword")
    return [each for each in arguments if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]


def as_parameter(policy: str, argument: inspect.Parameter) -> Parameter:
    name, default, annotation = argument.name, argument.default, argument.annotation
    if isinstance(default, bool):
        return Parameter(name, default, [])
    if isinstance(default, str):
        choices = get_args(annotation) if get_origin(annotation) is Literal else ()
        return Parameter(name, default, [str(choice) for choice in choices])
    if isinstance(default, Integral) and annotation not in (float, "float"):
        if abs(int(default)) < 2**63:
            return Parameter(name, int(default), [])
    elif is_finite(default):
        return Parameter(name, float(default), [])
    elif isinstance(default, tuple | list) and all(map(is_finite, default)):
        return Parameter(name, [float(item) for item in default], [])
    has = "has none" if default is argument.empty else f"has {default!r}"
    raise PolicyError(
        f"the parameter `{policy}.{name}` needs a default that is a flag, a finite number, text or "
        f"a tuple of numbers, and it {has}"
    )


def is_finite(value: object) -> bool:
    return isinstance(value, Real) and math.isfinite(value)
