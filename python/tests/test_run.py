"""`run` and `read`, with the built-in policies."""

import datetime
import threading
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import gpusweep

TOML = """
name = "study"
base.workload.jobs = 40

[grid]
seed = { from = 0, to = 2 }
cluster.nodes = [8, 12]

[[case]]
policy = "fifo"

[[case]]
label = "it's \\"fair\\" \\u00e9"
policy = "tiresias"
grid.dlas.limits = [[100, 200], [3600]]

[output]
jobs = true
timeline_s = 3600
"""
DICT = {
    "name": "study",
    "base": {"workload.jobs": 40},
    "grid": {"seed": range(3), "cluster": {"nodes": np.array([8, 12])}},
    "case": [
        {"policy": "fifo"},
        {
            "label": 'it\'s "fair" é',
            "policy": "tiresias",
            "grid.dlas.limits": [range(100, 201, 100), (np.int64(3600),)],
        },
    ],
    "output": {"jobs": np.True_, "timeline_s": 3600},
}


def files(folder):
    paths = [path for path in Path(folder).rglob("*") if path.is_file() and path.name != "owners"]
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def test_a_path_and_a_dict_give_the_bytes_of_the_program(command, binary):
    Path("study.toml").write_text(TOML)
    command("run", "study.toml", "--out", "program", program=binary)
    expected = files("program")
    assert {"runs.parquet", "jobs.parquet", "manifest.json", "report.html"} <= expected.keys()

    shared = gpusweep.run("study.toml", out="path")
    assert (shared.simulated, shared.cached) == (0, 18)
    assert files("path") == expected
    apart = gpusweep.run(DICT, store="another", threads=1)
    assert (apart.simulated, apart.cached) == (18, 0)
    apart.write("dict-out")
    assert files("dict-out") == expected


def test_the_frames_are_the_files():
    results = gpusweep.run(DICT, out="out")
    folder = gpusweep.read("out")
    for table in ("runs", "summary", "jobs", "timeline"):
        expected = pl.read_parquet(f"out/{table}.parquet")
        assert expected.height > 0
        assert_frame_equal(getattr(results, table), expected, check_exact=True)
        assert_frame_equal(getattr(folder, table), expected, check_exact=True)


def test_only_the_store_is_written_without_out(small):
    results = gpusweep.run({"base": small})
    assert [path.name for path in Path("results").iterdir()] == ["store"]
    with pytest.raises(gpusweep.InputError, match=r"output\.jobs"):
        _ = results.jobs
    with pytest.raises(gpusweep.InputError, match="no output folder"):
        gpusweep.read("results")


def test_set_and_fresh(small):
    typed = gpusweep.run({"base": small}, set=["policy=[sjf,srtf]"])
    given = gpusweep.run({"base": small}, set={"policy": ["sjf", "srtf"]})
    assert typed.runs["policy"].to_list() == ["sjf", "srtf"]
    assert (given.simulated, given.cached) == (0, 2)
    assert gpusweep.run({"base": small}, set={"policy": "sjf"}, fresh=True).simulated == 1
    assert gpusweep.run({"base": small}, set={"seed": range(2, 5)}).runs["seed"].to_list() == [
        2,
        3,
        4,
    ]


def test_a_spec_error_has_the_diagnostics_of_the_command(command):
    Path("bad.toml").write_text('base.cluster.nods = 4\ngrid.policy = ["srft"]\n')
    with pytest.raises(gpusweep.SpecError) as raised:
        gpusweep.run("bad.toml")
    assert str(raised.value) == command("run", "bad.toml", status=2).stderr.rstrip()
    first, second = raised.value.diagnostics
    assert "bad.toml:1" in first and "cluster.nodes" in first
    assert "bad.toml:2" in second and "srtf" in second


@pytest.mark.parametrize(
    ("base", "says"),
    [
        ({"cluster.nodes": -1}, r"cluster.nodes = -1"),
        ({"cluster.nodes": None}, r"`base.cluster.nodes` cannot be None"),
        ({"seed": {1, 2}}, "no order"),
        ({"policy": lambda job: 0}, "@gpusweep.ranked"),
        ({"workload.trace": "absent.csv"}, "cannot find `absent.csv`"),
    ],
)
def test_a_mistake_in_a_dict_is_named(base, says):
    with pytest.raises(gpusweep.SpecError, match=says):
        gpusweep.run({"base": base})


def test_other_errors_have_their_types(by_hand):
    with pytest.raises(gpusweep.InputError, match=r"cannot read absent\.toml"):
        gpusweep.run("absent.toml")
    with pytest.raises(gpusweep.InputError, match="threads"):
        gpusweep.run({}, threads=0)
    spec = {"base": {**by_hand((0, 10, 1)), "policy": "srtf"}}
    with pytest.raises(gpusweep.StoreError):
        gpusweep.run(spec, store="jobs.csv/store")
    gpusweep.run(spec, out="out")
    by_hand((0, 20, 1))
    with pytest.raises(gpusweep.MismatchError, match="has changed"):
        gpusweep.run("out/manifest.json", store="empty")


def test_warnings_point_at_the_caller(small):
    with pytest.warns(gpusweep.SweepWarning, match="affects no run") as caught:
        gpusweep.run({"base": {**small, "antman.util_threshold": 0.5}})
    assert caught[0].filename == __file__


@pytest.mark.parametrize("lazy", [False, True])
def test_a_frame_is_a_trace(lazy):
    noon = datetime.datetime(2025, 1, 1, 12)
    frame = pl.DataFrame(
        {
            "job_id": ['a,"b"', "c"],
            "submit_s": [noon, noon + datetime.timedelta(seconds=10)],
            "duration_s": [datetime.timedelta(seconds=100.5), datetime.timedelta(seconds=20)],
            "gpus": [8, 8],
            "user": ["ana", None],
        }
    )

    def run(frame):
        base = {"workload.trace": frame.lazy() if lazy else frame, "cluster.nodes": 1}
        return gpusweep.run({"base": base, "output": {"jobs": True}})

    jobs = run(frame).jobs
    assert jobs.select("job_id", "end_s").rows() == [('a,"b"', 100.5), ("c", 120.5)]
    assert run(frame.clone()).cached == 1
    assert run(frame.with_columns(gpus=4)).jobs["end_s"].to_list() == [100.5, 30]
    with pytest.raises(gpusweep.SpecError, match="gpus"):
        run(frame.drop("gpus"))
    with pytest.raises(gpusweep.InputError, match="cannot be a trace"):
        run(frame.with_columns(nested=pl.concat_list("gpus")))


def test_other_threads_run_during_a_sweep():
    """With the GIL held, the longest gap between ticks would be the whole sweep."""
    ticks, is_over = [], threading.Event()

    def tick():
        while not is_over.wait(0.005):
            ticks.append(time.monotonic())

    ticker = threading.Thread(target=tick)
    ticker.start()
    started = time.monotonic()
    gpusweep.run({"base": {"policy": "srtf"}, "grid": {"seed": range(1000)}}, threads=1)
    ended = time.monotonic()
    is_over.set()
    ticker.join()
    moments = [started, *(at for at in ticks if started < at < ended), ended]
    assert np.diff(moments).max() < (ended - started) / 2
