"""A hash of everything that can change a policy's decisions.

It walks the live objects: the code, and each helper, constant and object that the code names. The
user's own code counts by its content and its file's, and a library by its name and release. Where
the walk meets something that it cannot see into, the hash is random, so no stored run matches.

A pickle would not do as the hash, since its bytes vary with line numbers, paths and addresses.
"""

import builtins
import copyreg
import dis
import functools
import hashlib
import os
import platform
import sys
import types
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from gpusweep._libraries import Origin, is_pure, origin_of, release_of
from gpusweep._native import __version__
from gpusweep._policy import StrPath
from gpusweep.errors import PolicyError

CACHED_FUNCTION = type(functools.cache(abs))
SCALARS = (type(None), bool, int, float, complex, str, range, type(...))
# Where a class was written, and what the interpreter adds to it.
IDLE_ATTRIBUTES = {
    *("__annotate__", "__annotate_func__", "__annotations__", "__annotations_cache__"),
    *("__classdictcell__", "__dict__", "__doc__", "__firstlineno__", "__module__"),
    *("__slotnames__", "__weakref__", "_abc_impl"),
}
MISSING = object()


class Fingerprint:
    digest: bytes
    why_unknown: str | None
    own_modules: dict[str, set[str]]
    """The user's modules that were met, each with the attributes read from it."""
    own_files: set[str]

    def __init__(self, code: object, reads: Sequence[StrPath] | None) -> None:
        self.own_modules, self.own_files, self.why_unknown = {}, set(), None
        self._is_vouched_for = reads is not None
        self._hasher = hashlib.sha256()
        # Each object is held, so that its address is not used again.
        self._seen: dict[int, tuple[int, object]] = {}
        self._packages: set[str] = set()
        self._origin_of = functools.cache(origin_of)

        self._feed(__version__, platform.python_implementation(), *sys.version_info[:2])
        try:
            self._walk(code)
        except RecursionError:
            self._give_up("it uses an object that is nested too deeply to hash")
        own_files = [Path(file) for file in self.own_files if Path(file).is_file()]
        self._feed(*sorted(map(file_hash, own_files)))
        for path in [reads] if isinstance(reads, str | os.PathLike) else reads or ():
            self._feed(file_hash(Path(path)))
        for package in sorted(self._packages):
            release = release_of(package)
            if release is None:
                self._give_up(f"it uses `{package}`, whose release is unknown")
            self._feed(package, release)
        self.digest = os.urandom(32) if self.why_unknown else self._hasher.digest()

    def _feed(self, *parts: object) -> None:
        self._hasher.update(ascii(parts).encode())

    def _give_up(self, reason: str) -> None:
        """The walk goes on, to find the modules that a worker needs."""
        self.why_unknown = self.why_unknown or reason

    def _walk(self, value: Any) -> None:  # noqa: ANN401
        kind = type(value)
        if kind in SCALARS:
            self._feed(value)
        elif kind in (bytes, bytearray):
            self._feed(kind.__name__, hashlib.sha256(value).digest())
        elif kind is tuple:
            self._walk_all("tuple", value)
        elif kind is types.CodeType:
            self._walk_code(value)
        elif kind is frozenset:
            self._walk_set(value)
        elif id(value) in self._seen:
            self._feed("seen", self._seen[id(value)][0])
        else:
            self._seen[id(value)] = (len(self._seen), value)
            self._walk_object(value)

    def _walk_all(self, tag: str, items: Sequence[object]) -> None:
        self._feed(tag, len(items))
        for item in items:
            self._walk(item)

    def _walk_object(self, value: Any) -> None:  # noqa: ANN401
        kind = type(value)
        if kind is list:
            self._walk_all("list", value)
        elif kind in (dict, types.MappingProxyType):
            self._walk_all("dict", list(value.items()))
        elif kind is set:
            self._walk_set(value)
        elif kind is types.FunctionType:
            self._walk_function(value)
        elif isinstance(value, type):
            self._walk_class(value)
        elif isinstance(value, types.ModuleType):
            self._walk_module(value)
        elif kind is CACHED_FUNCTION:
            self._walk_all("cached", [value.__wrapped__])
        elif kind is types.MethodType:
            self._walk_all("method", [value.__func__, value.__self__])
        elif kind in (staticmethod, classmethod):
            self._walk_all(kind.__name__, [value.__func__])
        elif kind is property:
            self._walk_all("property", [value.fget, value.fset, value.fdel])
        elif kind is functools.cached_property:
            self._walk_all("cached_property", [value.func])
        elif kind in (types.MemberDescriptorType, types.GetSetDescriptorType):
            self._feed("slot", value.__name__)
        else:
            self._walk_reduced(value)

    def _walk_set(self, items: set[object] | frozenset[object]) -> None:
        """In an order that does not depend on how this process hashes them."""
        hasher, seen, digests = self._hasher, self._seen, []
        for item in items:
            self._hasher = hashlib.sha256()
            self._seen = seen if type(item) in SCALARS else dict(seen)
            self._walk(item)
            digests.append(self._hasher.digest())
        self._hasher, self._seen = hasher, seen
        self._feed("set", sorted(digests))

    def _walk_reduced(self, value: object) -> None:
        """Any other object counts by what `pickle` would rebuild it from."""
        kind = type(value)
        try:
            reducer = copyreg.dispatch_table.get(kind)
            reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        except Exception:
            self._give_up(f"it uses a `{kind.__qualname__}`, whose state cannot be read")
            return
        if isinstance(reduced, str):
            self._name_library(getattr(value, "__module__", None) or kind.__module__, reduced)
        else:
            parts = [list(part) if isinstance(part, Iterator) else part for part in reduced]
            self._walk_all("object", parts)

    def _walk_code(self, code: types.CodeType) -> None:
        """Without its place, which differs each time that a notebook's cell is run."""
        self._feed(code.co_code, code.co_exceptiontable, code.co_names, code.co_varnames)
        self._feed(code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount)
        self._feed(code.co_freevars, code.co_cellvars, code.co_flags)
        self._walk_all("constants", code.co_consts)

    def _walk_function(self, function: types.FunctionType) -> None:
        module = function.__globals__.get("__name__") or ""
        if self._origin_of(module) is Origin.OWN:
            self.own_modules.setdefault(module, set())
            self.own_files.add(function.__code__.co_filename)
            self._feed(function.__name__)
            self._walk_code(function.__code__)
            self._walk_names(function.__code__, function.__globals__)
        else:
            self._name_library(module, function.__code__.co_qualname)
            # Only a function that a library has made, as a decorator does, can hold the user's.
            if "<locals>" not in function.__code__.co_qualname:
                return
        cells = [cell_contents(cell) for cell in function.__closure__ or ()]
        defaults = [function.__defaults__, function.__kwdefaults__]
        self._walk_all("function", [*cells, *defaults, vars(function)])

    def _walk_names(self, code: types.CodeType, namespace: dict[str, object]) -> None:
        """The globals that the code reads, and the modules that it imports."""
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for at, step in enumerate(steps):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"):
                self._walk_global(step.argval, namespace, attributes_after(steps, at))
            elif step.opname == "IMPORT_NAME":
                is_relative = steps[at - 2].argval != 0
                if is_relative or self._origin_of(step.argval) is Origin.OWN:
                    self._give_up(
                        f"it imports `{step.argval or '.'}` inside a function; import it at the top"
                    )
                else:
                    self._name_library(step.argval, None)
        for constant in code.co_consts:
            if isinstance(constant, types.CodeType):
                self._walk_names(constant, namespace)

    def _walk_global(self, name: str, namespace: dict[str, object], path: Iterator[str]) -> None:
        """Of a module, only the attribute at the end of `path` counts."""
        value = namespace.get(name, MISSING)
        if value is MISSING and hasattr(builtins, name):
            return self._name_library("builtins", name)
        while isinstance(value, types.ModuleType) and (attribute := next(path, None)):
            module, value = value, getattr(value, attribute, MISSING)
            if self._origin_of(module.__name__) is Origin.OWN:
                self._note_module(module, [attribute])
            elif not isinstance(value, types.ModuleType):
                return self._name_library(module.__name__, attribute)
        return self._feed("missing") if value is MISSING else self._walk(value)

    def _walk_module(self, module: types.ModuleType) -> None:
        if self._origin_of(module.__name__) is not Origin.OWN:
            return self._name_library(module.__name__, None)
        names = sorted(name for name in vars(module) if not name.startswith("__"))
        self._note_module(module, names)
        return self._walk_all("module", [(name, vars(module)[name]) for name in names])

    def _note_module(self, module: types.ModuleType, attributes: list[str]) -> None:
        self.own_modules.setdefault(module.__name__, set()).update(attributes)
        if file := vars(module).get("__file__"):
            self.own_files.add(file)

    def _walk_class(self, cls: type) -> None:
        attributes = {
            name: value for name, value in vars(cls).items() if name not in IDLE_ATTRIBUTES
        }
        if self._origin_of(cls.__module__) is Origin.OWN:
            self.own_modules.setdefault(cls.__module__, set())
        elif cls.__module__ == "builtins" or is_importable(cls):
            return self._name_library(cls.__module__, cls.__qualname__)
        return self._walk_all("class", [cls.__name__, type(cls), cls.__bases__, attributes])

    def _name_library(self, module: str, name: str | None) -> None:
        self._feed("library", module, name)
        origin, full_name = self._origin_of(module), f"{module}.{name}" if name else module
        if origin is Origin.OWN:
            return self._give_up(f"it uses `{full_name}`, whose code cannot be read")
        if origin is Origin.INSTALLED:
            self._packages.add(module.partition(".")[0])
        if not (is_pure(module, name) or self._is_vouched_for):
            self._give_up(
                f"it uses `{full_name.removeprefix('builtins.')}`, which may depend on more than "
                "its arguments. If the policy depends only on some files, or none, list them in "
                "`reads`"
            )
        return None


def attributes_after(steps: list[dis.Instruction], at: int) -> Iterator[str]:
    """`b` and `c`, if the step loads the `a` of `a.b.c`."""
    for step in steps[at + 1 :]:
        if step.opname not in ("LOAD_ATTR", "LOAD_METHOD") or step.is_jump_target:
            return
        yield step.argval


def cell_contents(cell: types.CellType) -> object:
    try:
        return (cell.cell_contents,)
    except ValueError:
        return ()


def is_importable(cls: type) -> bool:
    """A class that `type` or `make_dataclass` has made may name a library as its module."""
    found: object = sys.modules.get(cls.__module__)
    for name in cls.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is cls


def file_hash(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise PolicyError(f"cannot read {path}, which a policy needs: {error.strerror}") from None
