"""Checks `gpusweep schema` with an independent validator, and against `gpusweep plan`.

Needs the jsonschema package. Usage: python3 check_schema.py PATH_TO_GPUSWEEP
"""

import json
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from jsonschema import Draft7Validator

EXPERIMENTS = Path(__file__).resolve().parents[4] / "experiments"

GOOD = [
    "base.cluster.cpus_per_node = 'unlimited'",
    "grid.network.node_gbps = [10, 'unlimited']",
    'base."cluster.nodes" = 4.0',
    "base.dlas.limits = 3600\nbase.policy = 'dlas-gpu'",
    "grid.dlas.limits = [[3600], [3250, 7200]]",
    "grid.cluster.nodes = { from = 16, to = 8, step = -4 }",
    "[[case]]\nlabel = 'a'\ngrid.seed = [1, 2]\n[[exclude]]\nlabel = ['a']\nseed = 1",
    "output.baseline = { policy = 'fifo' }",
    "include = ['common.toml']",
    "grid.cluster.nodes = { from = 8, to = 64, factor = 1.5 }",
    "[[zip]]\ncluster.nodes = [8, 16]\nseed = { from = 1, to = 2 }",
    "[sample]\npoints = 4\nseed = 2\noverhead.restart_s = { from = 1, to = 9, log = true }",
    "[sample]\npoints = 4\ndlas.limits = [100, { from = 200, to = 300 }]",
    "[[case]]\nzip = [{ seed = [1] }]\nsample = { points = 2, dlas.limits = { from = 1, to = 2 } }",
]
BAD = [
    "base.cluster.nodes = 'unlimited'",
    "grid.network.node_gbps = { from = 'unlimited', to = 10 }",
    "policy = 'fifo'",
    "base.policy = 'antmen'",
    "base.cluster.node = 4",
    "base.cluster.nodes = 0",
    "base.cluster.nodes = 4.5",
    "base.cluster.nodes = [4, 8]",
    "grid.seed = []",
    "grid.seed = { from = 1 }",
    "grid.dlas.limits = [3250, 7200]",
    "base.autoscaler.types.small.no_such_field = 1",
    "output.timeline_s = 0",
    "include = [1]",
    "grid.seed = { from = 1, to = 8, factor = 1 }",
    "grid.seed = { from = 1, to = 8, factor = 2, step = 1 }",
    "[zip]\nseed = [1]",
    "[[zip]]",
    "[sample]\npoints = 0\ncluster.nodes = { from = 8, to = 9 }",
    "[sample]\npoints = 4\ncluster.nodes = [8, 9]",
    "[sample]\npoints = 4\ncluster.nodes = { from = 8, to = 9, step = 1 }",
    "[sample]\npoints = 4\npolicy = ['fifo']",
    "[sample]\npoints = 4\ndlas.limits = [1, 2]",
    "[sample]\npoints = 4\nseed = { from = 1, to = 9 }",
    "[[figure]]\nkind = 'pie'",
]


def plans(program: Path, text: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "spec.toml").write_text(text)
        (Path(folder) / "common.toml").write_text("base.seed = 2")
        ran = subprocess.run([program, "plan", "spec.toml"], cwd=folder, capture_output=True)
    return ran.returncode == 0


def main() -> None:
    program = Path(sys.argv[1]).resolve()
    schema = json.loads(subprocess.check_output([program, "schema"]))
    Draft7Validator.check_schema(schema)
    validator = Draft7Validator(schema)
    specs = sorted(EXPERIMENTS.rglob("*.toml"))
    assert specs, f"no spec in {EXPERIMENTS}"
    for spec in specs:
        validator.validate(tomllib.loads(spec.read_text()))
    for text in GOOD + BAD:
        assert validator.is_valid(tomllib.loads(text)) == (text in GOOD), f"schema: {text}"
        assert plans(program, text) == (text in GOOD), f"plan: {text}"
    print(f"{len(specs) + len(GOOD)} specs accepted and {len(BAD)} refused")


if __name__ == "__main__":
    main()
