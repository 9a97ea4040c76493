"""A stored run is used exactly when nothing that its policy depends on has changed."""

import importlib
import sys
import textwrap
from pathlib import Path

import pytest

import gpusweep

IMPORTS = """
import collections, dataclasses, enum, functools, math, os, random, time, typing
import numpy as np
import gpusweep
"""

# Each is a cell whose `sign()` gives the SIGN in it, by another way.
WAYS = {
    "body": "def sign(): return SIGN",
    "constant": "K = SIGN\ndef sign(): return K",
    "helper of a helper": "def inner(): return SIGN\ndef sign(): return inner()",
    "default": "def sign(*, k=SIGN): return k",
    "closure": "def make(k): return lambda: k\nsign = make(SIGN)",
    "comprehension": "K = SIGN\ndef sign(): return [K for _ in 'x'][0]",
    "nested data": "K = {'a': [{SIGN}], 'b': {'x', 'y', 'z'}}\ndef sign(): return min(K['a'][0])",
    "cycle": "K = [SIGN]\nK.append(K)\ndef sign(): return K[1][1][0]",
    "array": "K = np.full(2000, 1.0)\nK[1000] = SIGN\ndef sign(): return np.minimum(K[1000], 1)",
    "partial": "sign = functools.partial(math.copysign, 1, SIGN)",
    "cache": "K = SIGN\n@functools.cache\ndef sign(n=2): return sign(n - 1) if n else K",
    "attribute": "def sign(): return sign.k\nsign.k = SIGN",
    "instance": "class C:\n def get(self): return self.k\nc = C()\nc.k = SIGN\nsign = c.get",
    "base class": "class B:\n k = property(lambda _: SIGN)\nclass C(B): pass\nsign = lambda: C().k",
    "cached property": "class C:\n k = functools.cached_property(lambda _: SIGN)\n"
    "sign = lambda: C().k",
    "dataclass": "@dataclasses.dataclass(frozen=True, slots=True)\nclass C:\n k: int | None\n"
    "c = C(SIGN)\ndef sign(): return c.k",
    "named tuple": "class C(typing.NamedTuple):\n k: int = SIGN\ndef sign(): return C().k",
    "enum": "class E(enum.Enum):\n K = SIGN\ndef sign(): return E.K.value",
    "decorator": "def times(f):\n return functools.wraps(f)(lambda: SIGN * f())\n"
    "@times\ndef sign(): return 1",
    "defaultdict": "K = collections.defaultdict(lambda: SIGN)\ndef sign(): return K[0]",
    "another policy": "other = gpusweep.ranked(lambda job: SIGN)\ndef sign(): return other(None)",
}
POLICY = "\n@gpusweep.ranked\ndef mine(job): return sign() * job.duration_s\n"
SHORTEST_FIRST, LONGEST_FIRST = 60, 105


def cell(source, serial=iter(range(10**6))):  # noqa: B008
    """Runs it as a notebook does: with no file, and under another name each time."""
    namespace = {"__name__": "__main__"}
    number = next(serial)
    exec(compile("\n" * number + IMPORTS + source, f"<cell {number}>", "exec"), namespace)
    return namespace["mine"]


@pytest.fixture
def sweep(by_hand):
    """Gives how many of its two runs were cached, and the mean JCT under the policy."""
    base = by_hand((0, 10, 8), (0, 100, 8))

    def run(policy):
        results = gpusweep.run({"base": base, "grid": {"policy": ["fifo", policy]}})
        return results.cached, results.runs["mean_jct_s"][1]

    return run


@pytest.mark.parametrize("way", WAYS)
def test_an_edit_makes_new_runs_and_running_a_cell_again_does_not(sweep, way):
    def with_sign(sign):
        return sweep(cell(WAYS[way].replace("SIGN", sign) + POLICY))

    assert with_sign("1") == (0, SHORTEST_FIRST)
    assert with_sign("1") == (2, SHORTEST_FIRST)
    assert with_sign("-1") == (1, LONGEST_FIRST)


def test_what_the_policy_does_not_use_does_not_count(sweep):
    sweep(cell("UNUSED = 1\nsign = lambda: 1" + POLICY))
    assert sweep(cell("UNUSED = time.time()\nsign = lambda: 1" + POLICY))[0] == 2


def test_a_parameter_s_type_counts(sweep):
    source = "@gpusweep.ranked\ndef mine(job, k{} = 1): return job.duration_s * (2 - len(str(k)))"
    assert sweep(cell(source.format(""))) == (0, SHORTEST_FIRST)
    assert sweep(cell(source.format(": float"))) == (1, LONGEST_FIRST)


def test_a_module_counts_by_its_file_and_by_what_is_in_memory(sweep):
    Path("helper.py").write_text("import os\nK = 1\ndef sign(): return K\n")
    Path("policy.py").write_text("import gpusweep, helper\nsign = lambda: helper.sign()" + POLICY)
    mine = importlib.import_module("policy").mine
    assert sweep(mine) == (0, SHORTEST_FIRST)
    assert sweep(mine) == (2, SHORTEST_FIRST)

    with Path("policy.py").open("a") as file:
        file.write("# A comment.\n")
    assert sweep(mine) == (1, SHORTEST_FIRST)

    # Until it is reloaded, the old code is what runs, in the workers too.
    Path("helper.py").write_text("K = -1\ndef sign(): return K\n")
    assert sweep(mine) == (1, SHORTEST_FIRST)
    helper = importlib.reload(sys.modules["helper"])
    assert sweep(mine) == (1, LONGEST_FIRST)
    helper.K = 2
    assert sweep(mine) == (1, SHORTEST_FIRST)


@pytest.mark.parametrize(
    ("body", "says"),
    [
        ("return int(open('sign').read())", "`open`"),
        ("return float(np.loadtxt('sign'))", "`numpy.loadtxt`"),
        ("return int(SIGN_FILE.read_text())", "`pathlib"),
        ("return int(os.environ['SIGN'])", "`os.environ`"),
        ("import os as system; return int(system.getenv('SIGN'))", "`os`"),
        ("return eval(\"int(open('sign').read())\")", "`eval`"),
        ("import lately; return lately.K", "`lately` inside a function"),
    ],
)
def test_what_cannot_be_known_is_not_cached(sweep, monkeypatch, body, says):
    mine = cell(f"import pathlib\nSIGN_FILE = pathlib.Path('sign')\ndef sign(): {body}{POLICY}")
    for sign, expected in [("1", (0, SHORTEST_FIRST)), ("-1", (1, LONGEST_FIRST))]:
        Path("sign").write_text(sign)
        Path("lately.py").write_text(f"K = {sign}")
        monkeypatch.setenv("SIGN", sign)
        with pytest.warns(gpusweep.SweepWarning, match=f"not cached.*{says}"):
            assert sweep(mine) == expected


@pytest.mark.parametrize("draw", ["random.random()", "np.random.rand()", "time.time()"])
def test_a_global_generator_or_a_clock_is_not_cached(sweep, draw):
    with pytest.warns(gpusweep.SweepWarning, match="not cached"):
        sweep(cell(f"sign = lambda: 1 + {draw}{POLICY}"))


def test_reads_hashes_the_files_that_it_names(sweep):
    source = """
        @gpusweep.ranked(reads=["sign"])
        def mine(job): return int(open("sign").read()) * job.duration_s
    """
    mine = cell(textwrap.dedent(source))
    for sign, expected in [(1, (0, SHORTEST_FIRST)), (1, (2, SHORTEST_FIRST)), (-1, (1, 105))]:
        Path("sign").write_text(str(sign))
        assert sweep(mine) == expected


def test_a_library_counts_by_its_release(sweep, monkeypatch):
    def install(version, sign):
        record = Path("site-packages/vendor-1.dist-info")
        record.mkdir(parents=True, exist_ok=True)
        (record / "METADATA").write_text(f"Name: vendor\nVersion: {version}\n")
        Path("site-packages/vendor.py").write_text(f"def sign(): return {sign}\n")

    install("1.0", 1)
    monkeypatch.syspath_prepend(Path("site-packages").absolute())
    mine = cell("from vendor import sign" + POLICY)
    with pytest.warns(gpusweep.SweepWarning, match=r"not cached.*`vendor\.sign`"):
        sweep(mine)
    mine.reads = []
    assert [sweep(mine), sweep(mine)] == [(1, SHORTEST_FIRST), (2, SHORTEST_FIRST)]
    install("2.0", -1)
    assert sweep(mine) == (1, LONGEST_FIRST)


def test_editing_one_policy_leaves_another_cached(by_hand):
    other = gpusweep.ranked(cell("sign = lambda: 1" + POLICY).function, name="other")
    for sign, cached in [(1, 0), (2, 1)]:
        grid = {"policy": [other, cell(f"sign = lambda: {sign}" + POLICY)]}
        assert gpusweep.run({"base": by_hand((0, 10, 8)), "grid": grid}).cached == cached
