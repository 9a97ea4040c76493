"""From a dict to a spec's text, which is then read like any other.

TOML libraries move a table's subtables to its end, and here the order of axes is that of the rows.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Set
from numbers import Integral, Real
from pathlib import Path

from gpusweep._definition import name_of
from gpusweep._frames import is_frame, save_trace
from gpusweep._policy import AnyPolicy, is_policy
from gpusweep.errors import SpecError

# A dict is read as if from this file. So its paths are relative to the current folder.
DICT_PATH = "dict"
BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")

Keys = tuple[str, ...]


class SpecWriter:
    """Collects the policies that it meets, and saves the DataFrames in `traces`."""

    def __init__(self, traces: Path) -> None:
        self.traces = traces
        self.policies: list[AnyPolicy] = []

    def document(self, spec: Mapping[str, object]) -> str:
        return "".join(f"{line}\n" for line in self.lines(spec, (), ()))

    def settings(self, settings: Mapping[str, object] | Iterable[str]) -> list[str]:
        """As `--set` takes them."""
        if isinstance(settings, Mapping):
            return [f"{key}={self.value(value, (key,))}" for key, value in settings.items()]
        return [settings] if isinstance(settings, str) else list(settings)

    def lines(self, table: Mapping[str, object], outer: Keys, inner: Keys) -> Iterator[str]:
        """`outer` leads to the inline table that the lines are in, and `inner` on from there."""
        for key, value in table.items():
            # A figure's keys may be values, such as a trace's file name.
            is_whole = "figure" in (outer + inner)[:1]
            keys = (*inner, *([str(key)] if is_whole else str(key).split(".")))
            if isinstance(value, Mapping) and value:
                yield from self.lines(value, outer, keys)
            else:
                dotted = ".".join(
                    part if BARE_KEY.fullmatch(part) else quote(part) for part in keys
                )
                yield f"{dotted} = {self.value(value, outer + keys)}"

    def value(self, value: object, keys: Keys, is_item: bool = False) -> str:
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, Integral):
            return str(int(value))
        if isinstance(value, Real):
            return repr(float(value))
        if isinstance(value, str | os.PathLike):
            return quote(os.fsdecode(value))
        if is_policy(value):
            self.policies.append(value)
            return quote(name_of(value))
        if is_frame(value):
            return quote(str(save_trace(value, self.traces)))
        if isinstance(value, Mapping):
            return "{ " + ", ".join(self.lines(value, keys, ())) + " }"
        # A million seeds as a list would be more text than a spec may have.
        if isinstance(value, range) and value and not is_item and {"grid", "zip"} & set(keys):
            return f"{{ from = {value[0]}, to = {value[-1]}, step = {value.step} }}"
        if hasattr(value, "tolist"):
            return self.value(value.tolist(), keys, is_item)
        if isinstance(value, Iterable) and not isinstance(value, set | frozenset | bytes):
            return "[" + ", ".join(self.value(item, keys, is_item=True) for item in value) + "]"
        raise SpecError(f"error: `{'.'.join(keys)}` cannot be {value!r}: {advice(value)}")


def advice(value: object) -> str:
    if value is None:
        return 'leave the key out for its default, or give "unlimited" for no limit'
    if isinstance(value, Set):
        return "a set has no order, so give a list"
    if callable(value) or hasattr(value, "schedule"):
        return (
            "a policy is a function under `@gpusweep.ranked`, or a `gpusweep.Policy` class itself"
        )
    return "a spec holds flags, numbers, text, lists, dicts, policies and DataFrames"


def quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
