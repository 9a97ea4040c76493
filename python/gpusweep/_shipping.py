"""Copies a policy for other processes.

The user's own code goes by value, even where a worker could import it. The file may have been
edited since this process read it, or a constant set, and a worker must run what was hashed.
"""

import functools
import io
import marshal
import sys
import threading
import types
from collections.abc import Callable
from typing import Any

import cloudpickle

from gpusweep._fingerprint import CACHED_FUNCTION

# cloudpickle's list of the modules to copy is global.
REGISTERING = threading.Lock()


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, own_modules: dict[str, set[str]]) -> None:
        super().__init__(file)
        self.own_modules = own_modules

    def reducer_override(self, value: Any) -> object:  # noqa: ANN401
        # cloudpickle drops the file's name, which a traceback needs.
        if isinstance(value, types.CodeType):
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, types.ModuleType) and value.__name__ in self.own_modules:
            names = sorted(self.own_modules[value.__name__])
            used = {name: getattr(value, name) for name in names if hasattr(value, name)}
            return types.ModuleType, (value.__name__,), used
        if type(value) is CACHED_FUNCTION and value.__module__ in self.own_modules:
            return cached, (value.__wrapped__, value.cache_parameters())
        if type(value) is functools.cached_property:
            return functools.cached_property, (value.func,), {"attrname": value.attrname}
        return super().reducer_override(value)


def cached(function: Callable[..., object], parameters: dict[str, Any]) -> object:
    return functools.lru_cache(**parameters)(function)


def ship(code: object, own_modules: dict[str, set[str]]) -> tuple[bytes | None, str | None]:
    """The pickle, or else why there is none."""
    with REGISTERING:
        names = (
            own_modules.keys() & sys.modules.keys() - cloudpickle.list_registry_pickle_by_value()
        )
        modules = [sys.modules[name] for name in names]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            file = io.BytesIO()
            Pickler(file, own_modules).dump(code)
            return file.getvalue(), None
        except Exception as error:
            return None, str(error)
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)
