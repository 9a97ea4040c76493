"""Policies in Python: what they are given, what they decide, and how they fail."""

import dataclasses
import math
import os
import random
import runpy
import signal
import threading
from typing import Literal

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import gpusweep


@gpusweep.ranked
def remaining(job, power=0):
    return job.remaining_s * job.gpus**power


class Fifo(gpusweep.Policy):
    name = "own_fifo"

    def schedule(self, round):
        for job in round.waiting:
            if not round.start(job):
                break


def jobs_of(results):
    """For each run, what became of its jobs."""
    jobs = results.jobs.select("hash", "job_id", "start_s", "end_s", "preemptions")
    return [jobs.filter(hash=run).drop("hash") for run in results.runs["hash"]]


def run_one(policy, base, **options):
    return gpusweep.run({"base": {**base, "policy": policy}, "output.jobs": True}, **options)


def failure_of(policy, base):
    with pytest.warns(gpusweep.SweepWarning) as caught:
        (failure,) = run_one(policy, base).failures
    assert failure.reason in str(caught[-1].message)
    return failure.reason


def assert_three_agree(base, built_in, key, power):
    cases = [
        {"policy": built_in},
        {"policy": "ranked", "ranked.key": key},
        {"policy": remaining, "remaining.power": power},
    ]
    expected, expression, function = jobs_of(
        gpusweep.run({"base": base, "case": cases, "output.jobs": True})
    )
    assert expected["preemptions"].sum() > 0
    assert_frame_equal(function, expression, check_exact=True)
    assert_frame_equal(function, expected, check_exact=True)


KEYS = [("srtf", "remaining_s", 0), ("srsf", "remaining_s * gpus", 1)]


@pytest.mark.parametrize("key", KEYS)
def test_a_function_is_the_built_in_policy_of_its_key(small, key):
    assert_three_agree(small, *key)


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("mode", ["restart", "every-round"])
def test_so_it_is_on_the_trace_of_the_muri_paper(traces, key, mode):
    assert_three_agree({"workload.trace": traces / "muri/trace2.csv", "overhead.mode": mode}, *key)


def test_a_class_is_the_built_in_policy_of_its_rule(small):
    spec = {"base": small, "grid": {"policy": ["fifo", Fifo]}, "output.jobs": True}
    assert_frame_equal(*jobs_of(gpusweep.run(spec)), check_exact=True)


def test_round_robin_by_hand(by_hand, root):
    policy = runpy.run_path(root / "examples/python/policies.py")["RoundRobin"]
    base = {**by_hand((0, 250, 8), (0, 100, 8)), "round_robin.quantum_s": 100}
    assert jobs_of(run_one(policy, base))[0].rows() == [("a", 0, 350, 1), ("b", 100, 200, 0)]


def test_tuples_are_compared_part_by_part(by_hand):
    largest_then_shortest = gpusweep.ranked(lambda job: (-job.gpus, job.duration_s), name="pair")
    results = run_one(largest_then_shortest, by_hand((0, 10, 5), (0, 30, 8), (0, 20, 8)))
    assert results.jobs["end_s"].to_list() == [60, 50, 20]


def test_arguments_are_typed_parameters(by_hand):
    @dataclasses.dataclass
    class Echo(Fifo):
        count: int = 1
        real: float = 1
        flag: bool = False
        mode: Literal["a", "bcd"] = "a"
        text: str = ""
        limits: tuple[float, ...] = (1, 2)
        seed: int = 0

        metrics = ("echoed",)

        def report(self):
            if (type(self.count), type(self.real), type(self.limits)) != (int, float, tuple):
                raise TypeError(self)
            parts = self.count, self.real, self.flag, len(self.mode + self.text), sum(self.limits)
            return {"echoed": sum(parts) + 1000 * self.seed}

    base = by_hand((0, 10, 1))
    given = {"count": 2, "real": 0.5, "flag": True, "mode": "bcd", "text": "x", "limits": [7]}
    runs = run_one(Echo, {**base, "echo": given, "seed": 3}).runs
    assert runs.select("policy", "echo_real", "echoed").row(0) == ("echo", 0.5, 3014.5)
    assert run_one(Echo, base).runs["echoed"].item() == 6
    for key, wrong, says in [
        ("count", 0.5, "whole"),
        ("mode", "bce", "bcd"),
        ("cuont", 1, "count"),
    ]:
        with pytest.raises(gpusweep.SpecError, match=says):
            run_one(Echo, {**base, f"echo.{key}": wrong})


def test_seeds_are_runs_only_for_a_policy_that_takes_one(by_hand):
    @gpusweep.ranked
    def lottery(job, seed):
        return random.Random(f"{seed} {job.id}").random()

    base = by_hand((0, 10, 8), (0, 20, 8), (0, 40, 8))
    grid = {"policy": [lottery, remaining], "seed": range(6)}
    results = gpusweep.run({"base": base, "grid": grid})
    assert results.simulated == 7
    assert results.runs.filter(policy="lottery")["mean_jct_s"].n_unique() > 1


def test_an_exception_fails_its_own_run_with_the_traceback(small):
    def divide(number, by):
        return number / by

    @gpusweep.ranked
    def fragile(job, by=1):
        return divide(job.remaining_s, by)

    spec = {"base": small, "grid": {"policy": ["fifo", fragile], "fragile.by": [0, 1]}}
    for _ in range(2):
        with pytest.warns(gpusweep.SweepWarning, match="ZeroDivisionError"):
            results = gpusweep.run(spec, threads=1)
    assert results.runs["status"].to_list() == ["ok", "failed", "ok"]
    assert (results.simulated, results.cached) == (0, 2)
    (failure,) = results.failures
    assert failure.hash == results.runs["hash"][1]
    assert "fragile.by = 0" in failure.config
    for line in ["in fragile", "in divide", "return number / by", "ZeroDivisionError"]:
        assert line in failure.reason


@pytest.mark.parametrize("key", [math.nan, None, "1", (1, math.nan), (1, 2, 3, 4, 5)])
def test_a_key_that_is_no_number_names_its_job(by_hand, key):
    reason = failure_of(gpusweep.ranked(lambda job: key, name="odd"), by_hand((0, 10, 1)))
    assert f"the key of job a is {key!r}" in reason


def test_a_crash_fails_only_its_own_run(small):
    @gpusweep.ranked(reads=[])
    def crashing(job, crashes=False):
        if crashes:
            os.kill(os.getpid(), signal.SIGKILL)
        return 0

    spec = {"base": {**small, "policy": crashing}, "grid": {"crashing.crashes": [True, False]}}
    with pytest.warns(gpusweep.SweepWarning, match="process that ran its policy ended: Killed"):
        assert gpusweep.run(spec, threads=1).runs["status"].to_list() == ["failed", "ok"]


@pytest.mark.parametrize(
    ("decide", "says"),
    [
        (lambda round, job: [round.place(job), round.place(job)], "placed only once"),
        (lambda round, job: round.release(job), "only a placed job can be released"),
        (lambda round, job: round.place_at(job, {9: 2}), "broke a rule"),
        (lambda round, job: round.place_at(job, {0: 1}), "broke a rule"),
        (lambda round, job: round.wake_at(-1), "time never runs backwards"),
        (lambda round, job: round.refuse(job, "too dull"), "job a can never run: too dull"),
        (lambda round, job: round.place(job.index), "TypeError"),
    ],
)
def test_the_engine_checks_decisions(by_hand, decide, says):
    class Careless(gpusweep.Policy):
        def schedule(self, round):
            decide(round, round.waiting[0])

    assert says in failure_of(Careless, by_hand((0, 10, 2)))


def test_a_round_is_of_no_use_after_schedule(by_hand):
    class Keeper(Fifo):
        def schedule(self, round):
            self.round = round
            super().schedule(round)

        def report(self):
            return {"late": self.round.now_s}

    assert "only while its policy is deciding" in failure_of(Keeper, by_hand((0, 10, 1)))


def test_an_undeclared_metric_fails_the_run(by_hand):
    class Boastful(Fifo):
        def report(self):
            return {"wins": 1}

    assert "`wins`, which is not among" in failure_of(Boastful, by_hand((0, 10, 1)))


def test_no_run_sees_what_another_left(small):
    left = []

    class Hoarder(Fifo):
        metrics = ("built",)
        own = []  # noqa: RUF012

        def __init__(self):
            left.append(1)
            self.own.append(1)

        def report(self):
            return {"built": len(left) + len(self.own)}

    spec = {"base": {**small, "policy": Hoarder}, "grid": {"seed": range(3)}}
    assert gpusweep.run(spec, threads=1).runs["built"].to_list() == [2, 2, 2]
    assert left == Hoarder.own == []


def test_results_do_not_depend_on_the_threads_and_follow_replicate(small):
    replicate = {"metric": "mean_jct_s", "precision": 0.01, "max_seeds": 25}
    spec = {
        "base": {**small, "policy": remaining},
        "replicate": replicate,
        "output.timeline_s": 1e4,
    }
    with pytest.warns(gpusweep.SweepWarning, match="max_seeds"):
        one, three = (gpusweep.run(spec, store=str(count), threads=count) for count in (1, 3))
    assert one.simulated == three.simulated == 25
    assert_frame_equal(one.runs, three.runs, check_exact=True)
    assert_frame_equal(one.timeline, three.timeline, check_exact=True)


def test_the_autoscaler_asks_for_the_order_of_waiting_jobs():
    class Backwards(Fifo):
        metrics = ("asked",)
        asked = 0

        def schedule(self, round):
            super().schedule(round)
            self.waiting = round.waiting

        def waiting_order(self):
            self.asked += 1
            return reversed(getattr(self, "waiting", []))

        def report(self):
            return {"asked": self.asked}

    rented = {"menu": ["large"], "types.large": {"gpus": 8, "price_per_hour": 24}}
    base = {"autoscaler": rented, "workload.jobs": 20, "workload.cold_start": True}
    assert run_one(Backwards, base).runs["asked"].item() > 0


def test_failing_nodes_need_a_policy_that_handles_them(small):
    class Patient(Fifo):
        handles_failures = True
        metrics = ("stopped", "down")
        stopped = down = 0

        def schedule(self, round):
            self.stopped += len(set(round.interrupted) & set(round.waiting))
            self.down += sum(round.nodes[node].is_down for node in round.changed_nodes)
            super().schedule(round)

        def report(self):
            return {"stopped": self.stopped, "down": self.down}

    base = {
        **small,
        "failures": {"node_mtbf_s": 20_000, "repair_s": 600},
        "checkpoint.interval_s": 600,
    }
    with pytest.raises(gpusweep.SpecError, match="own_fifo"):
        run_one(Fifo, base)
    grid = {"policy": ["fifo", Patient, "srtf", remaining]}
    results = gpusweep.run({"base": base, "grid": grid, "output.jobs": True})
    fifo, patient, srtf, function = jobs_of(results)
    assert results.runs["stopped"][1] > 0 and results.runs["down"][1] > 0
    assert_frame_equal(patient, fifo, check_exact=True)
    assert_frame_equal(function, srtf, check_exact=True)


def test_what_cannot_be_copied_runs_here_and_uncached(small):
    lock = threading.Lock()

    @gpusweep.ranked
    def locked(job):
        with lock:
            return job.remaining_s

    spec = {"base": small, "grid": {"policy": ["srtf", locked]}}
    for cached in (0, 1):
        with pytest.warns(gpusweep.SweepWarning) as caught:
            results = gpusweep.run(spec)
        assert "not cached" in str(caught[0].message) and "one core" in str(caught[1].message)
        assert results.cached == cached
    assert results.runs.select(pl.col("mean_jct_s").round(3).n_unique()).item() == 1


@pytest.mark.parametrize(
    ("policies", "says"),
    [
        ([gpusweep.ranked(lambda job: 0)], "cannot be called `<lambda>`"),
        ([gpusweep.ranked(lambda job: 0, name="srtf")], "`srtf` is already taken"),
        ([gpusweep.ranked(lambda job: 0, name="workload")], "cannot be called `workload`"),
        ([gpusweep.ranked(lambda: 0, name="f")], "must take a job"),
        ([gpusweep.ranked(lambda job, rate: 0, name="f")], r"`f.rate` needs a default"),
        ([gpusweep.ranked(lambda job, rate=None: 0, name="f")], "it has None"),
        ([gpusweep.ranked(lambda job: 0, name="f", reads=["absent"])], "cannot read absent"),
        ([remaining, gpusweep.ranked(lambda job: 0, name="remaining")], "two policies"),
        ([type("Idle", (gpusweep.Policy,), {})], "needs a method `schedule"),
        ([Fifo()], "is no policy"),
    ],
)
def test_what_is_no_policy_is_refused(policies, says):
    with pytest.raises(gpusweep.PolicyError, match=says):
        gpusweep.run({}, policies=policies)
