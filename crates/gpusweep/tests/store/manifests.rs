//! `verify MANIFEST`, against the store and by simulating again.

use super::*;

const TRACE: &str = "job_id,submit_s,duration_s,gpus\na,0,100,8\nb,5,70,64\nc,9,30,2\n";

/// A folder with a finished sweep over a trace, and the manifest's JSON.
fn published() -> (Scratch, serde_json::Value) {
    let scratch = Scratch::new();
    scratch.write("data/jobs.csv", TRACE);
    scratch.write("t.toml", "base.workload.trace = 'jobs.csv'\ngrid.policy = ['fifo', 'srtf']\n");
    scratch.ok(&["run", "t.toml", "--out", "."]);
    let manifest = serde_json::from_slice(&scratch.read("manifest.json")).unwrap();
    (scratch, manifest)
}

/// Changes the first digit of a hash in the manifest, and returns the new hash.
fn alter(scratch: &Scratch, hash: &serde_json::Value) -> String {
    let old = hash.as_str().unwrap();
    let new = format!("{}{}", if old.starts_with('0') { 1 } else { 0 }, &old[1..]);
    scratch.write("manifest.json", scratch.read_text("manifest.json").replace(old, &new));
    new
}

const STORED: &[&str] = &["verify", "manifest.json"];
const RERUN: &[&str] = &["verify", "manifest.json", "--rerun"];

#[test]
fn a_manifest_is_confirmed_by_the_store_alone_or_by_the_trace_alone() {
    let (scratch, manifest) = published();
    fs::remove_file(scratch.path("data/jobs.csv")).unwrap();
    scratch.ok(STORED).prints("2 runs in the store, with the same digests");
    scratch.run(RERUN).exits(2).says("cannot find the input `jobs.csv`");

    scratch.write("data/jobs.csv", TRACE);
    fs::remove_dir_all(scratch.path(STORE)).unwrap();
    scratch.ok(RERUN).prints("2 runs simulated again, with the same digests");
    let hash = manifest["runs"][0]["hash"].as_str().unwrap();
    scratch.run(STORED).exits(1).says(hash).says("lacks 2 of the manifest's 2 runs");
    assert!(!scratch.path(STORE).exists());
}

#[test]
fn a_changed_digest_is_named_with_its_run() {
    let (scratch, manifest) = published();
    let [hash, digest] = ["hash", "digest"].map(|key| &manifest["runs"][1][key]);
    let altered = alter(&scratch, digest);
    for args in [STORED, RERUN] {
        let ran = scratch.run(args).exits(1).says(&altered).says("in 1 run");
        ran.says(hash.as_str().unwrap()).says(digest.as_str().unwrap());
    }
    scratch.run(RERUN).says("policy = srtf");
}

#[test]
fn a_changed_run_hash_is_named() {
    let (scratch, manifest) = published();
    let altered = alter(&scratch, &manifest["runs"][0]["hash"]);
    for args in [STORED, RERUN] {
        scratch.run(args).exits(1).says(&altered);
    }
}

#[test]
fn one_changed_byte_of_a_trace_is_named() {
    let (scratch, manifest) = published();
    scratch.write("data/jobs.csv", TRACE.replace("70", "71"));
    let pinned = manifest["inputs"]["jobs.csv"]["blake3"].as_str().unwrap();
    for args in [STORED, RERUN] {
        scratch.run(args).exits(1).says("the input `jobs.csv` has changed").says(pinned);
    }
}

#[test]
fn what_holds_no_results_cannot_pass() {
    let (scratch, mut manifest) = published();
    scratch.run(&["verify", "t.toml"]).exits(2).says("t.toml is not a valid manifest");
    scratch.run(&["verify", "--rerun"]).exits(2).says("MANIFEST");
    manifest["runs"] = serde_json::json!([]);
    scratch.write("manifest.json", manifest.to_string());
    for args in [STORED, RERUN] {
        scratch.run(args).exits(2).says("lists no results");
    }
}
