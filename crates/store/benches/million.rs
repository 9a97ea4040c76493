//! The store's own cost per run, for a million records shaped like those of a real sweep.

use std::time::Instant;

use gpusweep_store::{Conflicts, Error, Hash, NewRecord, Provenance, Store};

const RUNS: usize = 1_000_000;
const WRITERS: usize = 10;

fn timed<T>(what: &str, work: impl FnOnce() -> T) -> T {
    let started = Instant::now();
    let result = work();
    println!("{what:<28}{:8.3} s", started.elapsed().as_secs_f64());
    result
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let store = Store::new(folder.path());
    let hashes: Vec<Hash> = (0..RUNS).map(|run| blake3::hash(&run.to_le_bytes()).into()).collect();
    let names: Vec<_> = (0..30).map(|metric| format!("mean_metric_{metric}_s")).collect();
    let metrics: Vec<_> = names.iter().map(|name| (name.as_str(), 1.5)).collect();
    let fixed: String = (0..18).map(|key| format!("cluster.parameter_{key} = 8\n")).collect();
    let configs: Vec<_> = (0..1000).map(|seed| format!("{fixed}seed = {seed}\n")).collect();

    timed("write 1,000,000", || {
        hashes.chunks(RUNS / WRITERS).try_for_each(|hashes| -> Result<(), Error> {
            let writer = store.writer(Provenance::new("0.1.0", "4f2a91c"))?;
            for (&hash, config) in hashes.iter().zip(configs.iter().cycle()) {
                writer.put(&NewRecord::new(hash, config, hash, &metrics))?;
            }
            writer.finish()
        })
    })?;
    for (what, count) in [("100", 100), ("100,000", 100_000), ("1,000,000", RUNS)] {
        let found = timed(&format!("look up {what}"), || store.lookup(&hashes[..count], &[]))?;
        assert!(found.records.iter().all(Option::is_some));
    }
    timed("verify", || store.verify())?;
    timed("gc", || store.gc(Conflicts::Refuse))?;
    for pack in std::fs::read_dir(folder.path())? {
        println!("{} bytes a run on disk", pack?.metadata()?.len() / RUNS as u64);
    }
    Ok(())
}
