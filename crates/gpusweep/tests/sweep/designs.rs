//! Includes, zips and samples, from the spec to the output folder and back.

use std::fs;

use serde_json::json;

use crate::{column, counts, files, hashes, manifest, table, with_spec};

const SAMPLED: &str = r#"
[base]
workload.jobs = 20
workload.cold_start = true
[grid]
policy = ["fifo", "tiresias"]
[sample]
points = 8
workload.arrivals_per_hour = { from = 1, to = 100, log = true }
dlas.limits = [{ from = 100, to = 1000 }, 5000]
[output]
baseline = "fifo"
"#;

#[test]
fn more_points_reuse_the_earlier_runs_on_any_shard_split() {
    let scratch = with_spec(SAMPLED);
    assert_eq!(counts(&scratch.ok(&["run", "--json"])), [16, 16, 0, 16, 0]);
    let more = ["run", "--json", "--set", "sample.points=12"];
    assert_eq!(counts(&scratch.ok(&more)), [24, 24, 16, 8, 0]);

    let sharded = with_spec(SAMPLED);
    for shard in ["0/2", "1/2"] {
        sharded.ok(&[&more[..], &["--shard", shard, "--threads", "1"]].concat());
    }
    assert_eq!(counts(&sharded.ok(&more)), [24, 24, 24, 0, 0]);
    for file in ["results/s/runs.parquet", "results/s/summary.parquet", "results/s/manifest.json"] {
        assert!(sharded.read(file) == scratch.read(file), "{file}");
    }
}

#[test]
fn each_sampled_point_is_compared_with_the_baseline_at_that_point() {
    let scratch = with_spec(SAMPLED);
    scratch.ok(&["run"]);
    let summary = table(&scratch, "results/s/summary.parquet");
    let numbers =
        |name| Vec::from_iter(column(&summary, name).iter().map(|n| n.parse::<f64>().unwrap()));
    let (means, ratios) = (numbers("mean_jct_s_mean"), numbers("mean_jct_s_ratio"));
    assert_eq!(means.len(), 16);
    for (means, ratios) in means.chunks(2).zip(ratios.chunks(2)) {
        assert!((ratios[1] - means[1] / means[0]).abs() < 1e-4, "{means:?} {ratios:?}");
    }
}

#[test]
fn the_sampled_ranges_are_in_the_plan_and_the_manifest() {
    let scratch = with_spec(SAMPLED);
    scratch.ok(&["plan"]).prints("1 to 100, logarithmic, 8 points").prints("dlas.limits[0]");
    let plan = scratch.ok(&["plan", "--json"]).json();
    assert_eq!(plan["axes"], json!({ "policy": ["fifo", "tiresias"] }));
    assert_eq!(plan["sampled"][1]["key"], "dlas.limits");
    assert_eq!(plan["sampled"][1]["item"], 0);

    scratch.ok(&["run"]);
    let expected = json!({
        "points": 8,
        "seed": 1,
        "workload.arrivals_per_hour": { "from": 1.0, "to": 100.0, "log": true },
        "dlas.limits": [{ "from": 100.0, "to": 1000.0 }, 5000.0],
    });
    assert_eq!(manifest(&scratch, "results/s")["spec"]["sample"], expected);
}

#[test]
fn a_zip_is_compared_with_the_position_that_the_baseline_picks() {
    let scratch = with_spec(
        "base.workload.jobs = 20\noutput.baseline.cluster.nodes = 8\n\
         [[zip]]\ncluster.nodes = [16, 8, 4]\ncluster.gpus_per_node = [4, 8, 16]",
    );
    assert_eq!(counts(&scratch.ok(&["run", "--json"])), [3, 3, 0, 3, 0]);
    let summary = table(&scratch, "results/s/summary.parquet");
    assert_eq!(column(&summary, "cluster_gpus_per_node"), ["4", "8", "16"]);
    assert!(!column(&summary, "mean_jct_s_ratio").contains(&"null".to_owned()));
    assert!(files(&scratch.path("results/s")).keys().any(|name| name.ends_with("overview.svg")));
}

#[test]
fn a_manifest_needs_none_of_the_included_files() {
    let scratch = with_spec(
        "include = ['common.toml', 'site/site.toml']\n\
         [[zip]]\ncluster.nodes = [1, 2]\ncluster.gpus_per_node = [16, 8]",
    );
    scratch.write("common.toml", "grid.overhead.restart_s = { from = 1, to = 4, factor = 2 }");
    scratch.write(
        "site/site.toml",
        "base = { policy = 'tiresias', workload.trace = 'jobs.csv' }\n\
         [sample]\npoints = 2\ndlas.limits = { from = 10, to = 500 }",
    );
    scratch.write("site/jobs.csv", crate::TRACE);
    // With no spec named, the one that includes the other is meant.
    assert_eq!(counts(&scratch.ok(&["run", "--json"])), [12, 12, 0, 12, 0]);
    for file in ["s.toml", "common.toml", "site/site.toml"] {
        fs::remove_file(scratch.path(file)).unwrap();
    }
    let again = ["run", "results/s/manifest.json", "--out", "again", "--data", ".", "--fresh"];
    scratch.ok(&again);
    assert_eq!(hashes(&scratch, "again"), hashes(&scratch, "results/s"));
    assert!(scratch.read("again/runs.parquet") == scratch.read("results/s/runs.parquet"));
}

#[test]
fn an_edited_sample_is_not_given_the_rows_of_the_manifest() {
    let scratch = with_spec(SAMPLED);
    scratch.ok(&["run"]);
    let mut edited = manifest(&scratch, "results/s");
    edited["spec"]["sample"]["seed"] = json!(2);
    scratch.write("edited.json", edited.to_string());
    scratch.run(&["run", "edited.json", "--out", "again"]).exits(1).says("it was edited");
    assert!(!scratch.path("again").exists());
}

#[test]
fn a_drawn_value_that_cannot_run_is_blamed_on_its_range() {
    let overlapping = "sample.dlas.limits=[{from=1,to=100},{from=1,to=100}]";
    let scratch = with_spec(SAMPLED);
    scratch.run(&["plan", "--set", overlapping]).exits(2).says("must ascend").says(overlapping);
}
