//! `run`, `plan`, `init` and `show`, through the real binary.

mod bad_input;
mod bandwidth;
mod commands;
#[path = "../common/mod.rs"]
mod common;
mod designs;
mod expression;
mod failures;
mod folders;
mod identity;
mod library;
mod manifests;
mod measured;
mod oversize;
mod parameters;
mod paths;
mod replicate;
mod reproducible;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;

use common::{Ran, Scratch};
use polars::prelude::{DataFrame, ParquetReader, SerReader};

/// 16 points and 12 runs, as `fifo` ignores the threshold.
const SMALL: &str = r#"
[base]
workload.jobs = 60
[grid]
policy = ["fifo", "antman"]
antman.util_threshold = [0.3, 0.9]
seed = { from = 1, to = 4 }
"#;

const TRACE: &str = "job_id,submit_s,duration_s,gpus\nx,0,100,8\ny,10,20,8\nz,15,50,4\n";

/// A scratch folder that holds `s.toml`.
fn with_spec(spec: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("s.toml", spec);
    scratch
}

/// Points, runs, cached, simulated and failed.
fn counts(ran: &Ran) -> [u64; 5] {
    ["points", "runs", "cached", "simulated", "failed"].map(|key| ran.json()[key].as_u64().unwrap())
}

fn manifest(scratch: &Scratch, folder: &str) -> serde_json::Value {
    serde_json::from_slice(&scratch.read(&format!("{folder}/manifest.json"))).unwrap()
}

fn hashes(scratch: &Scratch, folder: &str) -> Vec<String> {
    let manifest = manifest(scratch, folder);
    let runs = manifest["runs"].as_array().unwrap();
    runs.iter().map(|run| run["hash"].as_str().unwrap().to_owned()).collect()
}

fn table(scratch: &Scratch, file: &str) -> DataFrame {
    ParquetReader::new(File::open(scratch.path(file)).unwrap()).finish().unwrap()
}

/// Each cell as text, `null` included.
fn column(table: &DataFrame, name: &str) -> Vec<String> {
    let column = table.column(name).unwrap();
    (0..column.len()).map(|row| column.get(row).unwrap().str_value().into_owned()).collect()
}

/// The hash of every file under a folder, but for its record of whose it is and what it once held.
fn files(folder: &Path) -> BTreeMap<String, blake3::Hash> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if name == ".gpusweep" {
            continue;
        }
        if entry.path().is_dir() {
            found.extend(files(&entry.path()).into_iter().map(|(n, h)| (format!("{name}/{n}"), h)));
        } else {
            found.insert(name, blake3::hash(&fs::read(entry.path()).unwrap()));
        }
    }
    found
}
