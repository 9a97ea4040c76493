"""What a policy of one's own costs: as an expression, in Rust and in Python."""

import os
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bench.measure import Cost, Settings, measure
from bench.suites import MURI_PAPER, Bench, Figure

ROOT = Path(__file__).parent.parent
PLUGIN = ROOT / "examples" / "python" / "policies.py"
# `aging` of both examples.
KEY = "remaining_s + 0.5 * submit_s"


def in_python(bench: Bench, settings: Settings, threads: int) -> Cost:
    """With the command that python/install has put in $VENV."""
    command = Path(os.environ.get("VENV", ROOT / ".venv"), "bin", "gpusweep").absolute()
    overrides = [f"--set={key}={value}" for key, value in settings.items()]
    flags = [f"--plugin={PLUGIN}", f"--data={bench.ours.traces}", f"--threads={threads}", "--json"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "bench.toml").touch()
        return measure([command, "run", "bench.toml", *flags, *overrides], Path(folder))


def own_policy(bench: Bench) -> Iterator[Figure]:
    rust = replace(bench.ours, binary=bench.ours.binary.with_name("own-policy"))
    aging: Settings = {**MURI_PAPER, "policy": "aging"}
    rust_s = rust.one_run(aging, repeats=25).simulate_s
    expression: Settings = {**MURI_PAPER, "policy": "ranked", "ranked.key": KEY}
    expression_s = bench.ours.one_run(expression, repeats=25).simulate_s
    yield Figure("aging on trace2, in Rust", rust_s * 1e3, "ms")
    yield Figure("as an expression", expression_s * 1e3, "ms")
    yield Figure("the expression over Rust", expression_s / rust_s, "x", at_most=2)

    # At a rate of 0 it is the peer's `shortest`.
    srtf_s = min(in_python(bench, {**aging, "aging.rate": 0}, 1).simulate_s for _ in range(5))
    yield Figure("srtf on trace2, as a Python function", srtf_s * 1e3, "ms")
    if peer_s := bench.peer_cpu_s("srtf"):
        yield Figure("the same, peer", peer_s, "s")
        yield Figure("the same, speed-up", peer_s / srtf_s, "x", at_least=50)

    sweep: Settings = {**aging, "aging.rate": "{ from = 0.01, to = 0.64, step = 0.01 }"}
    pairs = [[in_python(bench, sweep, threads).wall_s for threads in (1, 2)] for _ in range(2)]
    one_s, two_s = (min(times) for times in zip(*pairs, strict=True))
    yield Figure("64 Python runs on 1 core, wall time", one_s, "s")
    yield Figure("2 cores over 1", one_s / two_s, "x", at_least=1.7)
