//! Which jobs a run measures, as its tables show it.

use crate::{column, table, with_spec};

/// On one node, `b` waits for `a`, and has ended before `e` arrives.
const TRACE: &str = "job_id,submit_s,duration_s,gpus,user,queue,model,priority\n\
    a,0,100,8,ana,long,bert,0\nhuge,5,10,64,,,,0\nb,10,20,8,ben,,,0\nc,15,50,4,ana,dev,vgg19,0\n\
    d,160,50,8,,,,1\ne,500,1,1,,,,0\n";

const WINDOW: &str = "output.jobs = true
    [base]
    cluster.nodes = 1
    workload = { trace = 't.csv', from_s = 10, until_s = 20, oversize = 'drop' }";

#[test]
fn a_window_waits_behind_the_jobs_before_it() {
    let scratch = with_spec(WINDOW);
    scratch.write("t.csv", TRACE);
    scratch.ok(&["run", "--set", "workload.cold_start=[false, true]"]);
    let runs = table(&scratch, "results/s/runs.parquet");
    assert_eq!(column(&runs, "jobs"), ["2", "2"]);
    assert_eq!(column(&runs, "mean_wait_s"), ["97.5", "7.5"]);
}

#[test]
fn the_table_of_jobs_has_all_that_arrived_and_marks_those_in_the_statistics() {
    let scratch = with_spec(WINDOW);
    scratch.write("t.csv", TRACE);
    scratch.ok(&["run"]);
    let jobs = table(&scratch, "results/s/jobs.parquet");
    for (name, cells) in [
        ("job_id", ["a", "b", "c", "d"]),
        ("measured", ["false", "true", "true", "false"]),
        ("duration_s", ["100.0", "20.0", "50.0", "50.0"]),
        ("wait_s", ["0.0", "90.0", "105.0", "null"]),
        ("end_s", ["100.0", "120.0", "170.0", "null"]),
        ("user", ["ana", "ben", "ana", "null"]),
        ("queue", ["long", "null", "dev", "null"]),
        ("model", ["bert", "null", "vgg19", "null"]),
        ("class", ["null"; 4]),
    ] {
        assert_eq!(column(&jobs, name), cells, "{name}");
    }

    scratch.ok(&["run", "--set", "policy=antman", "--set", "metrics.warmup_jobs=1"]);
    let jobs = table(&scratch, "results/s/jobs.parquet");
    assert_eq!(column(&jobs, "measured"), ["false", "false", "true", "false"]);
    assert_eq!(column(&jobs, "class")[2..], ["guaranteed", "opportunistic"]);
    let runs = table(&scratch, "results/s/runs.parquet");
    assert_eq!(column(&runs, "mean_wait_s")[0], column(&jobs, "wait_s")[2]);
}

#[test]
fn the_default_stream_is_carried_and_a_heavier_one_is_overloaded() {
    let scratch = with_spec("grid.seed = { from = 1, to = 10 }");
    for (set, is_overloaded) in [("workload.jobs=1000", false), ("workload.load=0.9", true)] {
        scratch.ok(&["run", "--set", set]);
        let marks = column(&table(&scratch, "results/s/runs.parquet"), "overloaded");
        let marked = marks.iter().filter(|mark| ["true", "1"].contains(&mark.as_str())).count();
        assert_eq!(marked > 5, is_overloaded, "{set}: {marks:?}");
    }
}

#[test]
fn explain_tells_which_jobs_are_not_measured() {
    let scratch = with_spec(WINDOW);
    scratch.write("t.csv", TRACE);
    scratch.ok(&["run"]);
    let hash = &crate::hashes(&scratch, "results/s")[0];
    let log = scratch.ok(&["explain", hash]).says("has the stored digest").stdout;
    let arrivals = log.lines().filter(|line| line.contains("arrives"));
    let unmeasured: Vec<bool> = arrivals.map(|line| line.ends_with("not measured")).collect();
    assert_eq!(unmeasured, [true, false, false, true]);
    scratch.ok(&["explain", hash, "--job", "e"]).says("have ended before it arrives");
    scratch.ok(&["explain", hash, "--job", "huge"]).says("`workload.oversize` drops it");
}
