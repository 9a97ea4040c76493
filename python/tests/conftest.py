import os
import subprocess
import sys
from pathlib import Path

import pytest

COMMAND = Path(sys.executable).with_name("gpusweep")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GPUSWEEP_DATA", str(tmp_path / "data"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    for name, module in list(sys.modules.items()):
        if str(tmp_path) in str(vars(module).get("__file__")):
            del sys.modules[name]


@pytest.fixture
def root():
    return Path(__file__).parents[2]


def named_by(variable):
    if variable not in os.environ:
        pytest.skip(f"needs ${variable}")
    return Path(os.environ[variable])


@pytest.fixture
def binary():
    """The program that cargo builds."""
    return named_by("GPUSWEEP_BINARY")


@pytest.fixture
def traces():
    return named_by("GPUSWEEP_REFERENCE") / "traces"


@pytest.fixture
def command():
    def run(*args, status=0, program=COMMAND):
        ran = subprocess.run([program, *args], capture_output=True, text=True, timeout=300)
        assert ran.returncode == status, ran.stderr
        return ran

    return run


@pytest.fixture
def small():
    """Settings under which jobs queue, and a run takes milliseconds."""
    return {"cluster.nodes": 4, "workload.jobs": 60, "workload.cold_start": True}


@pytest.fixture
def by_hand():
    """Settings for two nodes of 4 GPUs, with no overhead, and these (submit, duration, GPUs)."""

    def settings(*jobs):
        rows = [f"{'abcdefgh'[at]},{','.join(map(str, job))}\n" for at, job in enumerate(jobs)]
        Path("jobs.csv").write_text("job_id,submit_s,duration_s,gpus\n" + "".join(rows))
        cluster = {"cluster.nodes": 2, "cluster.gpus_per_node": 4}
        return {"workload.trace": "jobs.csv", "overhead.mode": "none", **cluster}

    return settings
