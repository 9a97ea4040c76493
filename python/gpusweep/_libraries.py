"""Which modules are the user's own, and which parts of the others read nothing but their arguments.

What is not listed here may read a file, the clock or the environment.
"""

import importlib.metadata
import importlib.util
import sys
import sysconfig
from enum import Enum, auto
from pathlib import Path

PURE_PACKAGES = {
    *("abc", "array", "bisect", "blake2", "cmath", "collections", "collections_abc", "contextlib"),
    *("copy", "copyreg", "dataclasses", "decimal", "enum", "fractions", "functools", "graphlib"),
    *("hashlib", "heapq", "itertools", "json", "logging", "math", "numbers", "operator", "pprint"),
    *("re", "reprlib", "statistics", "string", "struct", "types", "typing", "warnings", "zlib"),
    "sortedcontainers",
}
# Modules of which only these names are pure. The rest of `random` draws from a global generator.
PURE_NAMES = {
    "random": {"Random"},
    "numpy.random": {"default_rng", "Generator", "RandomState", "SeedSequence", "PCG64", "Philox"},
    "sys": {"float_info", "maxsize", "stderr", "stdout"},
}
# Packages of which all but these names and submodules are pure.
IMPURE_NAMES = {
    "builtins": {"__import__", "breakpoint", "eval", "exec", "globals", "input", "open"},
    "gpusweep": {"Simulation", "read", "run"},
    "numpy": {
        *("DataSource", "ctypeslib", "fromfile", "fromregex", "genfromtxt", "load", "loadtxt"),
        *("memmap", "npyio", "open_memmap", "_npyio_impl", "format"),
    },
    "scipy": {"datasets", "io", "load_npz"},
}


class Origin(Enum):
    OWN = auto()
    STANDARD = auto()
    INSTALLED = auto()


def origin_of(module: str) -> Origin:
    """A package installed for editing is the user's own, as its files lie elsewhere."""
    package = module.partition(".")[0]
    if package == "gpusweep":
        return Origin.STANDARD
    if package == "__main__" or not package:
        return Origin.OWN
    place = place_of(package)
    if place is None:
        return Origin.STANDARD if package in sys.stdlib_module_names else Origin.OWN
    if {"site-packages", "dist-packages"} & set(place.parts):
        return Origin.INSTALLED
    roots = (sysconfig.get_path("stdlib"), sysconfig.get_config_var("DESTSHARED"))
    is_standard = any(place.is_relative_to(root) for root in roots if root)
    return Origin.STANDARD if is_standard else Origin.OWN


def place_of(package: str) -> Path | None:
    """Its file or folder, which is found without importing it."""
    if package in sys.modules:
        contents = vars(sys.modules[package])
        places = [contents.get("__file__"), *contents.get("__path__", ())]
    elif spec := importlib.util.find_spec(package):
        places = [spec.has_location and spec.origin, *(spec.submodule_search_locations or ())]
    else:
        return None
    return next((Path(place) for place in places if place), None)


def is_pure(module: str, name: str | None) -> bool:
    """With no `name`, whether all of the module is."""
    module = module.removeprefix("_")
    package, *submodules = module.split(".")
    if module in PURE_NAMES:
        return name in PURE_NAMES[module]
    if package in IMPURE_NAMES:
        return name is not None and IMPURE_NAMES[package].isdisjoint([*submodules, name])
    return package in PURE_PACKAGES


def release_of(package: str) -> list[str] | None:
    """What tells one installed release from another, if anything does."""
    try:
        found = [importlib.metadata.distribution(package)]
    except importlib.metadata.PackageNotFoundError:
        names = sorted(importlib.metadata.packages_distributions().get(package, []))
        found = [importlib.metadata.distribution(name) for name in names]
    marks = []
    for distribution in found:
        marks.append(distribution.version)
        # Installed from a folder or a repository, so its code changes under one version.
        if distribution.read_text("direct_url.json"):
            marks.append(distribution.read_text("RECORD") or "")
    return marks or None
