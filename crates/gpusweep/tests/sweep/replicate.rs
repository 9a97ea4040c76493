//! `[replicate]`.

use crate::common::Scratch;
use crate::{column, counts, files, manifest, table, with_spec};

const SPEC: &str = r#"
[base]
workload.jobs = 40
workload.cold_start = true
workload.arrivals_per_hour = 30
[grid]
policy = ["fifo", "srtf"]
cluster.nodes = [4, 8]
[replicate]
metric = "mean_jct_s"
precision = 0.08
"#;

fn numbers(scratch: &Scratch, name: &str) -> Vec<f64> {
    let cells = column(&table(scratch, "results/s/summary.parquet"), name);
    cells.iter().map(|cell| cell.parse().unwrap_or(f64::NAN)).collect()
}

/// Half of each interval over its value.
fn precisions(scratch: &Scratch, value: &str, stem: &str) -> Vec<f64> {
    let [low, high] = ["low", "high"].map(|end| numbers(scratch, &format!("{stem}_ci_{end}")));
    let values = numbers(scratch, value);
    (0..values.len()).map(|row| (high[row] - low[row]) / 2.0 / values[row]).collect()
}

#[test]
fn each_configuration_gets_its_precision_and_stored_runs_are_used_again() {
    let scratch = with_spec(SPEC);
    let [points, runs, cached, simulated, _] = counts(&scratch.ok(&["run", "--json"]));
    let seeds = numbers(&scratch, "n");
    assert_eq!((points, cached, simulated), (runs, 0, seeds.iter().sum::<f64>() as u64));
    assert!(seeds[0] > seeds[1] && seeds[1] > seeds[3] && seeds[3] >= 20.0, "{seeds:?}");
    for precision in precisions(&scratch, "mean_jct_s_mean", "mean_jct_s") {
        assert!((0.02..=0.08).contains(&precision), "{precision}");
    }
    assert_eq!(counts(&scratch.ok(&["run", "--json"]))[2..4], [runs, 0]);
    assert_eq!(scratch.ok(&["plan", "--json"]).json()["cached"], runs);
}

#[test]
fn with_a_baseline_the_ratio_gets_it_and_the_baseline_has_every_seed() {
    let scratch = with_spec(&format!("{SPEC}[output]\nbaseline = 'fifo'"));
    scratch.ok(&["run", "--set", "replicate.precision=0.08"]);
    let seeds = numbers(&scratch, "n");
    assert!(seeds[..2] == seeds[2..] && seeds[0] > 20.0, "{seeds:?}");
    for &precision in &precisions(&scratch, "mean_jct_s_ratio", "mean_jct_s_ratio")[2..] {
        assert!(precision <= 0.08, "{precision}");
    }
}

#[test]
fn the_bytes_depend_on_no_thread_count_shard_or_other_stored_run() {
    let scratch = with_spec(SPEC);
    scratch.ok(&["run", "--threads", "1"]);
    let expected = files(&scratch.path("results/s"));

    scratch.ok(&["run", "--store", "b", "--out", "more", "--set", "seed={from=15,to=40}"]);
    for shard in ["2/3", "0/3", "1/3", "0/2"] {
        scratch.ok(&["run", "--store", "b", "--shard", shard]);
    }
    scratch.ok(&["run", "--store", "b", "--out", "sharded", "--threads", "3"]);
    assert_eq!(files(&scratch.path("sharded")), expected);

    scratch.ok(&["run", "results/s/manifest.json", "--store", "c", "--out", "again"]);
    assert_eq!(files(&scratch.path("again")), expected);
    scratch.ok(&["verify", "results/s/manifest.json", "--rerun", "--store", "none"]);
}

#[test]
fn it_says_where_the_seeds_were_not_enough_or_are_of_no_use() {
    let scratch = with_spec(SPEC);
    let limited = ["run", "--set", "replicate.max_seeds=25", "--set", "replicate.precision=0.01"];
    let ran =
        scratch.ok(&limited).says("`replicate.max_seeds` was not enough for 4 configurations");
    ran.says("srtf, cluster.nodes = 8: within");
    assert_eq!(manifest(&scratch, "results/s")["seeds"], serde_json::json!([25, 25, 25, 25]));
    assert!(scratch.read_text("results/s/report.html").contains("was not enough for 4"));
    scratch.ok(&["verify", "results/s"]);

    scratch.ok(&["run", "--set", "replicate.metric=cost"]).says("no precision to reach");
    scratch.write("t.csv", crate::TRACE);
    let ran = scratch.ok(&["run", "--json", "--set", "workload.trace=t.csv"]);
    assert_eq!(counts(&ran.says("all seeds are one sample"))[1], 4);
}

#[test]
fn an_override_takes_lists_of_lists_of_bare_words() {
    let scratch = with_spec("base.policy = 'muri-s'");
    let ran =
        scratch.ok(&["plan", "s.toml", "--json", "--set", "workload.models=[[bert],[gpt2, a2c]]"]);
    assert_eq!(
        ran.json()["axes"]["workload.models"],
        serde_json::json!([["bert"], ["gpt2", "a2c"]])
    );
}
