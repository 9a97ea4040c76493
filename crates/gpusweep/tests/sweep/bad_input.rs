//! What only the whole program can find wrong. The spec crate tests the language.

use crate::common::Scratch;
use crate::{TRACE, with_spec};

#[track_caller]
fn refused(scratch: &Scratch, expected: &[&str]) -> String {
    let ran =
        expected.iter().fold(scratch.run(&["run", "s.toml"]).exits(2), |r, text| r.says(text));
    assert!(!scratch.path("results").exists(), "something ran");
    ran.stderr
}

#[test]
fn a_job_too_large_is_named_with_its_cluster_and_line_once() {
    let scratch = with_spec("[grid]\nseed = { from = 1, to = 50 }\ncluster.nodes = [8, 2]");
    let shown = refused(&scratch, &["needs 32 GPUs", "2 nodes of 8 GPUs", "s.toml:3:21"]);
    assert_eq!(shown.matches("error:").count(), 1, "{shown}");
}

#[test]
fn errors_of_several_traces_are_shown_together() {
    let scratch = with_spec("[grid]\nworkload.trace = [\n'absent.csv',\n'bad.csv',\n]");
    scratch.write("bad.csv", TRACE.replace("20", "-20"));
    refused(&scratch, &["cannot find `absent.csv`", "s.toml:3:1", "-20", "s.toml:4:1"]);
}

#[test]
fn a_bad_figure_is_refused_before_anything_runs() {
    let scratch = with_spec("grid.seed = [1, 2]\n[[figure]]\nkind = 'bar'\nmetric = 'mean_jtc_s'");
    refused(&scratch, &["s.toml:4:10", "mean_jct_s"]);
}

#[test]
fn limits_are_refused_by_name() {
    for (spec, limit) in [
        ("base.cluster.nodes = 1_000_001", "1000000"),
        ("base.workload.jobs = 50_000_001", "50000000"),
        ("grid.seed = { from = 0, to = 1e12 }", "10 million"),
        (&"# é\n".repeat(4 << 20), "16 MB"),
    ] {
        refused(&with_spec(spec), &[limit]);
    }
}

#[test]
fn a_file_that_is_no_spec_is_named() {
    let scratch = Scratch::new();
    refused(&scratch, &["cannot read s.toml"]);
    scratch.write("s.toml", b"[base]\n# caf\xe9\n");
    refused(&scratch, &["s.toml:2", "UTF-8"]);
}

#[test]
fn bad_options_are_usage_errors() {
    let scratch = with_spec("base.seed = 1");
    scratch.run(&["run", "--shard", "4/4"]).exits(2).says("the last is 3/4");
    scratch.run(&["run", "--shard", "0/0"]).exits(2).says("expected I/N");
    scratch.run(&["run", "--threads", "0"]).exits(2);
    scratch.run(&["run", "--set", "name=store"]).exits(2).says("is the store");
    scratch.run(&["run", "--out", "s.toml/out"]).exits(2).says("s.toml is not a folder");
    assert!(!scratch.path("results").exists());
}

#[test]
fn the_store_is_no_output_folder_by_any_path() {
    let scratch = with_spec("base.workload.jobs = 5");
    std::os::unix::fs::symlink("results/store", scratch.path("link")).unwrap();
    for _store_exists in [false, true] {
        for out in ["results/other/../store", "link", "link/../store/."] {
            scratch.run(&["run", "--out", out]).exits(2).says("is the store");
        }
        scratch
            .run(&["run", "--store", "link", "--out", "results/store"])
            .exits(2)
            .says("is the store");
        scratch.ok(&["run"]);
    }
}
