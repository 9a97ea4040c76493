//! `merge`, `gc` and `verify` in ordinary use.

use polars::prelude::{DataType, ParquetReader, SerReader};

use super::*;

#[test]
fn shards_from_several_stores_merge_into_the_whole_sweep() {
    let scratch = unswept();
    for (shard, store) in [("0/2", "a b"), ("1/2", "c"), ("0/3", "d")] {
        scratch.ok(&["run", "grid.toml", "--shard", shard, "--store", store]);
    }
    scratch.ok(&["merge", "a b", "c", "d"]).prints("d: added 0 runs");
    scratch.ok(&["run", "grid.toml", "--shard", "0/3", "--fresh"]);
    scratch.ok(&["verify"]).prints("48 runs in 2 packs");
    scratch.ok(&["gc"]).prints("kept 48 runs; removed 2 old packs");
    scratch.ok(&["gc"]).prints("removed nothing");
    assert_eq!(simulated(&finish(&scratch)), 0);
}

#[test]
fn a_mistyped_store_is_bad_input_and_nothing_is_done() {
    let (scratch, _) = swept();
    scratch.run(&["merge", STORE, "typo", "--store", "new"]).exits(2).says("typo");
    assert!(!scratch.path("new").exists());
    for command in ["gc", "verify"] {
        scratch.run(&[command, "--store", "typo"]).exits(2).says("typo");
        scratch.run(&[command, "--store", "grid.toml"]).exits(2).says("grid.toml");
    }
}

#[test]
fn merging_a_folder_that_holds_no_pack_is_bad_input() {
    let (scratch, _) = swept();
    scratch.run(&["merge", "results", "--store", "new"]).exits(2).says("results is not a store");
    for others in [[STORE, "results"], ["results", STORE]] {
        let ran = scratch.run(&["merge", others[0], others[1], "--store", "new"]);
        assert_eq!(ran.exits(2).says("results is not a store").stdout, "");
        assert!(!scratch.path("new").exists());
    }
}

#[test]
fn merging_a_damaged_store_saves_the_rest_and_fails() {
    let (scratch, pack) = swept();
    let bytes = scratch.read(&pack);
    scratch.write(&pack, &bytes[..bytes.len() / 2]);
    scratch.run(&["merge", STORE, "--store", "new"]).exits(1).says(&pack);
    let saved = contents(&scratch.path("new"));
    assert!(!saved.is_empty() && saved.iter().all(|(hash, run)| CLEAN.contents[hash] == *run));
}

/// `release-0.1.0` was written by that release. Never rewrite it: every release must read it.
#[test]
fn the_results_of_the_first_release_still_give_their_tables() {
    let scratch = Scratch::new();
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/store/release-0.1.0");
    for (name, bytes) in files(Path::new(fixture)) {
        scratch.write(&format!("results/{}", name.display()), bytes);
    }
    scratch.ok(&["verify", "results/manifest.json"]).prints("2 runs in the store");

    let mut manifest: serde_json::Value =
        serde_json::from_slice(&scratch.read("results/manifest.json")).unwrap();
    scratch.ok(&["show", manifest["runs"][1]["hash"].as_str().unwrap()]).prints("srtf");
    // Models may move on, and the stored bytes must stay readable all the same.
    manifest["models"] = serde_json::json!({});
    scratch.write("old.json", manifest.to_string());
    scratch.ok(&["run", "old.json", "--out", "out"]);
    let column = |table: &str, name: &str| {
        let file = fs::File::open(scratch.path(&format!("out/{table}.parquet"))).unwrap();
        let values = ParquetReader::new(file).finish().unwrap()[name].cast(&DataType::Float64);
        Vec::from_iter(values.unwrap().f64().unwrap().into_no_null_iter())
    };
    // On one node, a job of 100 s at time 0 and one of 30 s at time 10, under fifo and srtf.
    assert_eq!(column("runs", "mean_jct_s"), [110.0, 80.0]);
    assert_eq!(column("jobs", "end_s"), [100.0, 130.0, 130.0, 40.0]);
    assert_eq!(column("timeline", "waiting_jobs")[..3], [0.0, 1.0, 0.0]);
}
