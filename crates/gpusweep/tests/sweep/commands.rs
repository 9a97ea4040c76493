//! `plan`, `init`, `show`, and what `run` prints.

use std::process::Stdio;

use crate::common::{Ran, Scratch};
use crate::{SMALL, TRACE, column, counts, hashes, table, with_spec};

#[test]
fn plan_counts_without_simulating() {
    let scratch = with_spec(SMALL);
    scratch.ok(&["plan"]).prints("fifo, antman").prints("56%");
    assert!(!scratch.path("results").exists());
    scratch.ok(&["run", "--set", "seed=1"]);
    let plan = scratch.ok(&["plan", "--json"]).json();
    assert_eq!(["points", "runs", "cached", "missing"].map(|key| &plan[key]), [16, 12, 3, 9]);
    assert_eq!(plan["axes"]["antman.util_threshold"], serde_json::json!([0.3, 0.9]));
}

#[test]
fn control_characters_of_a_spec_do_not_reach_the_terminal() {
    let scratch = with_spec(r#"case = [{ label = "a\u001bc\nb" }, { label = "d" }]"#);
    scratch.ok(&["plan"]).prints("a\u{fffd}c\u{fffd}b, d\n");
    scratch.run(&["plan", "\u{1b}c.toml"]).exits(2).says("cannot read \u{fffd}c.toml");

    // On one node the jobs take turns that are shorter than a restart, so the run stalls.
    let scratch = with_spec(
        r#"base = { policy = "dlas", dlas.limits = [5], dlas.promote = 1, overhead.restart_s = 60 }
           case = [{ cluster.nodes = 1, workload.trace = "t\n.csv" }]"#,
    );
    scratch.write("t\n.csv", "submit_s,duration_s,gpus\n0,1000,8\n0,1000,8\n");
    scratch.ok(&["run"]).says("stalled").says("workload.trace = t\u{fffd}.csv");
    scratch.ok(&["show", &hashes(&scratch, "results/s")[0]]).prints("t\u{fffd}.csv");
}

#[test]
fn plan_warns_of_a_load_above_the_cluster() {
    let scratch = with_spec(SMALL);
    assert_eq!(scratch.ok(&["plan"]).stderr, "");
    scratch.ok(&["plan", "--set", "workload.load=1.8"]).says("above 100%: 180% on 64 GPUs");
}

#[test]
fn plan_gives_a_load_only_for_an_autoscaler_with_limits() {
    let scratch = with_spec(
        "[base]\nautoscaler.menu = ['a', 'b']
         autoscaler.types.a = { gpus = 8, price_per_hour = 1, max_workers = 4 }
         autoscaler.types.b = { gpus = 8, price_per_hour = 2 }",
    );
    assert_eq!(scratch.ok(&["plan", "--json"]).json()["offered_load"], serde_json::json!([]));
    for limit in ["autoscaler.max_workers=8", "autoscaler.types.b.max_workers=4"] {
        scratch.ok(&["plan", "--set", limit]).prints("64 GPUs      56%");
    }
}

#[test]
fn runs_that_end_up_with_different_jobs_are_warned_of() {
    let scratch = with_spec("base.workload.trace = 't.csv'\nbase.cluster.gpus_per_node = 2");
    scratch.write("t.csv", TRACE);
    for (mode, nodes, warns) in [
        ("drop", "[2, 4]", true),
        ("drop", "[2, 3]", false),
        ("clip", "[2, 3]", true),
        ("clip", "[4, 5]", false),
        ("[drop, clip]", "2", true),
    ] {
        let sets = [format!("workload.oversize={mode}"), format!("cluster.nodes={nodes}")];
        let ran = scratch.ok(&["plan", "--set", &sets[0], "--set", &sets[1]]);
        assert_eq!(ran.stderr.contains("different jobs"), warns, "{sets:?}: {}", ran.stderr);
    }
}

#[test]
fn a_warm_up_that_dropped_jobs_leave_nothing_after_gives_null_statistics() {
    let scratch = with_spec(
        "[base]\nworkload.trace = 't.csv'\nworkload.oversize = 'drop'\nmetrics.warmup_jobs = 2
         cluster.nodes = 1\ncluster.gpus_per_node = 4",
    );
    scratch.write("t.csv", TRACE);
    scratch.ok(&["run"]);
    let runs = table(&scratch, "results/s/runs.parquet");
    let cells = ["status", "jobs", "mean_jct_s"].map(|name| column(&runs, name).concat());
    assert_eq!(cells, ["ok", "1", "null"]);
}

#[test]
fn a_parameter_that_affects_no_run_is_warned_of() {
    let ran = with_spec("base.antman.util_threshold = 0.5").ok(&["plan"]);
    ran.says("`antman.util_threshold` affects no run");
}

#[test]
fn json_has_exactly_the_documented_keys_and_quiet_prints_nothing() {
    let scratch = with_spec(SMALL);
    let ran = scratch.ok(&["run", "--json", "--quiet"]);
    let json = ran.json();
    let keys: Vec<&String> = json.as_object().unwrap().keys().collect();
    assert_eq!(keys, ["points", "runs", "cached", "simulated", "failed", "simulate_cpu_s"]);
    assert!(json["simulate_cpu_s"].as_f64().unwrap() > 0.0);
    assert_eq!((counts(&ran), ran.stderr.as_str()), ([16, 12, 0, 12, 0], ""));
    assert_eq!(scratch.ok(&["run", "--json"]).json()["simulate_cpu_s"], 0.0);
    assert_eq!(scratch.ok(&["run", "--quiet"]).stdout, "");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let scratch = with_spec(SMALL);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = scratch.command(&["plan"]).stdout(writer).stderr(Stdio::piped()).output();
    assert_eq!(Ran::from(output.unwrap()).exits(0).stderr, "");
}

#[test]
fn show_takes_a_unique_prefix() {
    let scratch = with_spec("base.workload.jobs = 5\ngrid.seed = { from = 1, to = 17 }");
    scratch.ok(&["run"]);
    let hashes = hashes(&scratch, "results/s");
    let shown = scratch.ok(&["show", &hashes[2][..10]]).prints(&hashes[2]).prints("seed = 3");
    shown.prints("mean_jct_s").prints(env!("CARGO_PKG_VERSION"));

    let is_shared = |digit: &&str| hashes.iter().filter(|h| h.starts_with(digit)).count() > 1;
    let shared = hashes.iter().map(|hash| &hash[..1]).find(is_shared).unwrap();
    scratch.run(&["show", shared]).exits(2).says("ambiguous");
    scratch.run(&["show", "0000000000000"]).exits(2).says("no run");
    scratch.run(&["show", "xyz"]).exits(2).says("not a hash");
}

#[test]
fn init_writes_each_experiment_that_it_lists_and_never_overwrites() {
    let scratch = Scratch::new();
    let listing = scratch.ok(&["init"]).stdout;
    for line in listing.lines().take_while(|line| !line.is_empty()) {
        let (name, summary) = line.split_once(' ').unwrap();
        assert!(!summary.trim().is_empty(), "{name} does not say what it asks");
        let written = scratch.ok(&["init", name]).stdout;
        let first = written.lines().next().unwrap();
        scratch.write(first, "mine");
        scratch.run(&["init", name]).exits(2).says("already exists");
        assert_eq!(scratch.read_text(first), "mine");
    }
    scratch.run(&["init", "antman-treshold"]).exits(2).says("`antman-threshold`?");
}

#[test]
fn a_bare_run_needs_exactly_one_spec() {
    let scratch = Scratch::new();
    scratch.write("Cargo.toml", "[package]");
    scratch.run(&["run"]).exits(2).says("gpusweep init antman-threshold");
    scratch.write("a.toml", SMALL);
    scratch.write("b.toml", SMALL);
    scratch.run(&["run"]).exits(2).says("a.toml, b.toml");
}
