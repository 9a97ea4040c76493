"""One simulation stepped by its caller, which also shows each part of a `Round` at work."""

import math
import os
import time
from pathlib import Path

import pytest

import gpusweep


def ends(simulation):
    """Starts whatever waits from now on, and gives each job's end."""
    found = {}
    for round in simulation:
        found |= {job.id: round.now_s for job in round.ended}
        for job in round.waiting:
            round.start(job)
    return found


def test_stepping_gives_the_metrics_of_the_same_decisions_in_a_sweep(small):
    settings = {**small, "seed": 3}
    simulation = gpusweep.Simulation(settings)
    for round in simulation:
        for job in round.waiting:
            if not round.start(job):
                break
    expected = gpusweep.run({"base": settings}).runs.row(0, named=True)
    assert expected["mean_wait_s"] > 0
    for metric in ("mean_jct_s", "p99_jct_s", "makespan_s", "mean_wait_s"):
        assert simulation.metrics[metric] == expected[metric]
    assert simulation.advance() is None


def test_a_job_that_is_kept_stays_up_to_date(by_hand):
    simulation = gpusweep.Simulation(by_hand((0, 100, 8), (30, 10, 8)))
    round = simulation.advance()
    (a,) = round.arrivals
    assert round.place(a)
    round = simulation.advance()
    (b,) = round.arrivals
    assert (round.now_s, a.remaining_s, a.run_s, a.attained_gpu_s) == (30, 70, 30, 240)
    assert (round.running, round.waiting, round.free_gpus, round.total_gpus) == ([a], [b], 0, 8)
    assert (round.expected_end_s(a), round.expected_end_s(b)) == (100, math.inf)
    assert a < b and len({a, b, round.running[0]}) == 2

    assert not round.fits(b) and round.fits(b, without=[a]) and round.is_placed(a)
    round.release(a)
    assert round.place(b)
    round = simulation.advance()
    assert (round.ended, b.remaining_s, a.remaining_s, round.preemptions(a)) == ([b], 0, 70, 1)
    assert round.has_ended(b)


def test_a_job_has_its_row():
    Path("jobs.csv").write_text(
        "job_id,submit_s,duration_s,gpus,user,queue,priority,requested_s,gpu_util,min_gpus\n"
        "j,5,100,4,ana,gold,opportunistic,300,0.25,2\n"
    )
    (job,) = gpusweep.Simulation({"workload.trace": "jobs.csv"}).advance().arrivals
    assert (job.index, job.id, job.gpus, job.min_gpus, job.worker_gpus) == (0, "j", 4, 2, 1)
    assert (job.submit_s, job.duration_s, job.estimate_s, job.utilization) == (5, 100, 300, 0.25)
    assert (job.user, job.queue, job.priority, job.model) == ("ana", "gold", "opportunistic", None)


def test_nodes_layouts_and_reservations(by_hand):
    simulation = gpusweep.Simulation(by_hand((0, 100, 4), (0, 100, 2)))
    round = simulation.advance()
    a, b = round.arrivals
    assert round.nodes_changed and round.place_at(a, {0: 1, 1: 3})
    assert round.layout(a) == {0: 1, 1: 3} and round.layout(b) == {}
    assert [(node.index, node.gpus, node.free_gpus) for node in round.nodes] == [
        (0, 4, 3),
        (1, 4, 1),
    ]
    assert not round.place_at(b, {1: 2})

    held = round.reserve(b, node=0, gpus=3)
    assert round.free_gpus == 1 and round.reserve(b, node=0, gpus=1) is None
    round.unreserve(held)
    with pytest.raises(ValueError, match="once"):
        round.unreserve(held)
    assert round.resize(b, {0: 3}) and round.free_gpus == 1


def test_sharing_and_paces(by_hand):
    simulation = gpusweep.Simulation(by_hand((0, 100, 8), (0, 100, 8)))
    round = simulation.advance()
    a, b = round.arrivals
    assert round.place_together([a, b])
    round.set_iteration_s(b, 2 * round.solo_iteration_s(b))
    round.delay(a, 20)
    round.wake_at(60)
    round = simulation.advance()
    assert (round.now_s, a.remaining_s, b.remaining_s) == (60, 60, 70)
    round.lose_work(a, 10)
    assert a.remaining_s == 70
    round = simulation.advance()
    assert (round.now_s, round.ended) == (130, [a])
    round.take_over(b)
    assert ends(simulation) == {"b": 200}


def test_mistakes_are_exceptions(by_hand):
    settings = by_hand((0, 100, 4))
    simulation, other = gpusweep.Simulation(settings), gpusweep.Simulation(settings)
    round = simulation.advance()
    with pytest.raises(ValueError, match="another run"):
        round.place(other.advance().arrivals[0])
    with pytest.raises(gpusweep.InputError, match="to its end"):
        _ = simulation.metrics
    round.release(round.arrivals[0])
    with pytest.raises(gpusweep.RunError, match="only a placed job can be released"):
        simulation.advance()
    with pytest.raises(RuntimeError, match="only while"):
        round.clear()
    with pytest.raises(gpusweep.RunError, match="stalled: jobs a are stuck"):
        other.advance()
    with pytest.raises(gpusweep.SpecError, match=r"cluster\.nodes"):
        gpusweep.Simulation({"cluster.nodes": [1, 2]})
    with pytest.raises(gpusweep.InputError, match="no `policy`"):
        gpusweep.Simulation({"policy": "srtf"})


def test_a_simulation_that_is_dropped_leaves_no_thread(small):
    def threads():
        return len(os.listdir("/proc/self/task"))  # noqa: PTH208

    before = threads()
    rounds = [gpusweep.Simulation(small).advance() for _ in range(20)]
    assert all(round.arrivals for round in rounds)
    del rounds
    deadline = time.monotonic() + 30
    while threads() > before and time.monotonic() < deadline:
        time.sleep(0.01)
    assert threads() <= before
