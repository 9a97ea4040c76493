//! What moves a run's hash, and what does not.

use crate::{SMALL, TRACE, column, counts, hashes, table, with_spec};

/// A released hash never changes. If a model's version has been raised, pin the new ones.
#[test]
fn hashes_are_pinned() {
    let scratch = with_spec(
        "[[case]]\n[[case]]\npolicy = 'tiresias'\ndlas.limits = [60, 0.5e3]\nworkload.trace = 't.csv'",
    );
    scratch.write("t.csv", TRACE);
    scratch.ok(&["run"]);
    let hashes = hashes(&scratch, "results/s");
    let shown = scratch.ok(&["show", &hashes[1], "--json"]).json();
    let config = shown["config"].as_str().unwrap();
    assert_eq!(blake3::hash(config.as_bytes()).to_string(), hashes[1]);
    assert!(config.contains(&blake3::hash(TRACE.as_bytes()).to_string()), "{config}");
    assert_eq!(
        hashes,
        [
            "64d8a6cef2e1150199a8bd13a66e8b8bc5350652885295e8638550484dfe9677",
            "5c650d141d2d317657e96a08204ee0d6f74a43e8575725706018016d49696ab6"
        ],
        "{config}"
    );
}

#[test]
fn spelling_does_not_move_the_hash() {
    let scratch = with_spec(
        "[base]\npolicy = 'srtf'\ncluster.nodes = 2\noverhead.restart_s = 5.0\nworkload.trace = 't.csv'",
    );
    scratch.write("t.csv", TRACE);
    scratch.write("data/set/other name.csv", TRACE);
    scratch.write(
        "elsewhere/respelt.toml",
        "name = 'respelt'\n[[case]]\nlabel = 'mine'\nworkload.trace = 'set/other name.csv'\n\
         policy = 'shortest'\nseed = 9\nantman.util_threshold = 0.1\nplacement = 'yarn'\n\
         [grid]\n'overhead.restart_s' = [5]\n[base.cluster]\ngpus_per_node = 8\nnodes = 2.0",
    );
    scratch.ok(&["run", "s.toml"]);
    let ran = scratch.ok(&["run", "elsewhere/respelt.toml", "--json"]);
    assert_eq!(counts(&ran), [1, 1, 1, 0, 0]);

    scratch.write("t.csv", TRACE.replace("100", "101"));
    assert_eq!(counts(&scratch.ok(&["run", "s.toml", "--json"])), [1, 1, 0, 1, 0]);
}

#[test]
fn an_unused_parameter_is_null_and_makes_no_second_run() {
    let scratch = with_spec(SMALL);
    scratch.ok(&["run", "--set", "seed=1"]);
    let runs = table(&scratch, "results/s/runs.parquet");
    assert_eq!(column(&runs, "policy"), ["fifo", "antman", "antman"]);
    assert_eq!(column(&runs, "antman_util_threshold"), ["null", "0.3", "0.9"]);
    assert_eq!(column(&runs, "cluster_nodes"), ["8", "8", "8"]);
    assert_eq!(column(&runs, "hash"), hashes(&scratch, "results/s"));
}

#[test]
fn seeds_that_nothing_draws_from_are_one_sample() {
    let scratch = with_spec("base.workload.trace = 't.csv'\ngrid.seed = { from = 1, to = 10 }");
    scratch.write("t.csv", TRACE);
    let ran = scratch.ok(&["run", "--json"]).says("all seeds are one sample");
    assert_eq!(counts(&ran), [10, 1, 0, 1, 0]);
    assert_eq!(column(&table(&scratch, "results/s/summary.parquet"), "n"), ["1"]);
}

#[test]
fn one_run_has_a_row_for_each_label_and_file_name() {
    let scratch = with_spec(
        "grid.workload.trace = ['t.csv', 'u.csv', 't.csv']\n\
         case = [{ label = 'a' }, { label = 'b' }, { label = 'a', cluster.nodes = 8 }]\n\
         output.jobs = true",
    );
    scratch.write("t.csv", TRACE);
    scratch.write("u.csv", TRACE);
    assert_eq!(counts(&scratch.ok(&["run", "--json"])), [9, 1, 0, 1, 0]);
    let runs = table(&scratch, "results/s/runs.parquet");
    assert_eq!(column(&runs, "label"), ["a", "a", "b", "b"]);
    assert_eq!(column(&runs, "workload_trace"), ["t.csv", "u.csv", "t.csv", "u.csv"]);
    let jobs = table(&scratch, "results/s/jobs.parquet");
    assert_eq!(column(&jobs, "job_id"), ["x", "y", "z"]);
    assert_eq!(column(&jobs, "end_s"), ["100.0", "30.0", "65.0"]);
}

#[test]
fn values_that_act_alike_share_a_run_and_keep_their_rows() {
    let scratch = with_spec("base.workload.jobs = 9\ngrid.cluster.nodes_per_switch = [4, 8, 16]");
    assert_eq!(counts(&scratch.ok(&["run", "--json"]))[1], 2);
    let runs = table(&scratch, "results/s/runs.parquet");
    assert_eq!(column(&runs, "cluster_nodes_per_switch"), ["4", "8", "16"]);
}
