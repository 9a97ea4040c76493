//! `run MANIFEST`.

use std::fs;

use crate::common::Scratch;
use crate::{TRACE, counts, files, hashes, manifest, with_spec};

const MANIFEST: &str = "first/manifest.json";

/// A finished sweep over a trace, with its output in `first`.
fn published() -> Scratch {
    let scratch = with_spec(
        "base.workload.trace = 't.csv'\ngrid.policy = ['fifo', 'tiresias']\noutput.jobs = true\n\
         case = [{ label = 'small', cluster.nodes = 1 }, { label = 'large' }, { label = 'same' }]",
    );
    scratch.write("t.csv", TRACE);
    scratch.ok(&["run", "s.toml", "--out", "first", "--set", "overhead.restart_s=3"]);
    fs::remove_file(scratch.path("s.toml")).unwrap();
    scratch
}

fn edit(scratch: &Scratch, change: impl FnOnce(&mut serde_json::Value)) {
    let mut json = manifest(scratch, "first");
    change(&mut json);
    scratch.write(MANIFEST, json.to_string());
}

#[test]
fn a_manifest_holds_no_path_of_this_machine() {
    let scratch = published();
    assert!(!scratch.read_text(MANIFEST).contains(scratch.root().to_str().unwrap()));
    let json = manifest(&scratch, "first");
    assert_eq!(json["inputs"]["t.csv"]["blake3"], blake3::hash(TRACE.as_bytes()).to_string());
    assert_eq!(json["spec"]["base"]["overhead.restart_s"], 3.0);
    let tiresias = gpusweep::sim::Registry::builtin().policy("tiresias").unwrap();
    assert_eq!(json["models"]["policy.tiresias"], tiresias.version);
}

#[test]
fn a_trace_is_found_by_its_hash_under_another_name() {
    let scratch = published();
    scratch.write("t.csv", TRACE.replace("100", "101"));
    scratch.write("data/moved/renamed.csv", TRACE);
    let ran = scratch.ok(&["run", MANIFEST, "--store", "empty", "--out", "again", "--json"]);
    assert_eq!(counts(&ran), [6, 4, 0, 4, 0]);
    assert_eq!(files(&scratch.path("again")), files(&scratch.path("first")));
}

#[test]
fn the_store_alone_rebuilds_the_output() {
    let scratch = published();
    fs::remove_file(scratch.path("t.csv")).unwrap();
    let ran = scratch.ok(&["run", MANIFEST, "--out", "again", "--json"]);
    assert_eq!(counts(&ran), [6, 4, 4, 0, 0]);
    assert_eq!(files(&scratch.path("again")), files(&scratch.path("first")));

    scratch.ok(&["run", MANIFEST, "--set", "output.baseline=fifo"]);
    let missing = "cannot find the input `t.csv`";
    scratch.run(&["run", MANIFEST, "--store", "empty"]).exits(2).says(missing);
    scratch.run(&["run", MANIFEST, "--set", "cluster.nodes=3"]).exits(2).says(missing);
    edit(&scratch, |json| json["spec"]["base"]["overhead.restart_s"] = 4.0.into());
    scratch.run(&["run", MANIFEST]).exits(2).says(missing);
}

#[test]
fn a_changed_trace_is_named() {
    let scratch = published();
    scratch.write("t.csv", TRACE.replace("100", "101"));
    scratch.ok(&["run", MANIFEST]).says("warning: the input `t.csv` has changed");
    scratch.run(&["run", MANIFEST, "--fresh"]).exits(1).says("`t.csv` has changed");
}

#[test]
fn a_shard_does_not_claim_to_build_tables() {
    let scratch = published();
    fs::remove_file(scratch.path("t.csv")).unwrap();
    scratch.ok(&["run", MANIFEST]).says("so the tables are built without it");
    assert_eq!(scratch.ok(&["run", MANIFEST, "--shard", "0/2", "--quiet"]).stderr, "");
}

#[test]
fn a_changed_digest_is_named_and_the_manifest_is_not_replaced() {
    let scratch = published();
    let hash = hashes(&scratch, "first").remove(2);
    edit(&scratch, |json| json["runs"][2]["digest"] = "0".repeat(64).into());
    let edited = scratch.read(MANIFEST);
    for store in ["results/store", "empty"] {
        let ran = scratch.run(&["run", MANIFEST, "--store", store, "--out", "first"]);
        ran.exits(1).says(&format!("run {hash} has digest"));
    }
    assert_eq!(scratch.read(MANIFEST), edited);
}

#[test]
fn a_spec_that_does_not_give_the_listed_runs_is_refused() {
    let scratch = published();
    edit(&scratch, |json| json["spec"]["base"]["overhead.restart_s"] = 4.0.into());
    scratch.run(&["run", MANIFEST]).exits(1).says("which its spec does not give");
}

#[test]
fn an_unknown_model_version_is_refused_only_for_simulating_and_names_the_release() {
    for has_trace in [true, false] {
        let scratch = published();
        let original = manifest(&scratch, "first");
        if !has_trace {
            fs::remove_file(scratch.path("t.csv")).unwrap();
        }
        let models = original["models"].as_object().unwrap().keys().map(String::as_str);
        for model in models.chain(["policy.future"]) {
            let mut json = original.clone();
            json["release"] = "9.1.0".into();
            json["models"][model] = 77.into();
            scratch.write(MANIFEST, json.to_string());
            let ran = scratch.run(&["run", MANIFEST, "--store", "empty"]);
            ran.exits(2).says(model).says("use gpusweep 9.1.0");
            assert_eq!(counts(&scratch.ok(&["run", MANIFEST, "--json"])), [6, 4, 4, 0, 0]);
        }
    }
}

#[test]
fn a_damaged_or_newer_manifest_is_refused() {
    let scratch = published();
    let whole = scratch.read(MANIFEST);
    scratch.write("cut.json", &whole[..whole.len() / 2]);
    scratch.run(&["run", "cut.json"]).exits(2).says("cut.json is not a valid manifest");
    scratch.write("new.json", r#"{"format": 2, "release": "3.0.0"}"#);
    scratch.run(&["run", "new.json"]).exits(2).says("use gpusweep 3.0.0");
}
