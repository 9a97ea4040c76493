//! One stored run, found by its hash and rebuilt without its spec.

use std::path::Path;
use std::sync::Arc;

use gpusweep_sim::config::Value;
use gpusweep_sim::{Simulation, Workload};
use gpusweep_spec::canonical;
use gpusweep_store::{Record, Store};
use gpusweep_workload::Library;

use super::{Configured, hex, short, stored_inputs};
use crate::console::warning;
use crate::{Context, Error, Result};

const MOST_MATCHES_SHOWN: usize = 5;

/// A stored run, ready to be simulated again.
pub(crate) struct Replay {
    pub record: Record,
    pub simulation: Simulation,
    pub workload: Arc<Workload>,
}

impl Replay {
    /// Fails unless this program gives the rebuilt run the same hash.
    pub fn new(context: &Context, prefix: &str) -> Result<Self> {
        let store = Store::new(&context.store);
        let record = find_record(&store, prefix)?;
        let stored = record.config();
        let refuse = |why: String| {
            let (run, release) = (short(record.hash()), &record.provenance().version);
            Error::input(format!("cannot replay run {run}, which gpusweep {release} made: {why}"))
        };
        let params =
            canonical::read(&stored, &context.schema).map_err(|e| refuse(e.to_string()))?;

        let mut given = params.values;
        let mut library = Library::new(".", &context.data);
        for (key, input) in stored_inputs(&store, &record)? {
            let name = input.path.as_deref().unwrap_or(&key);
            library.redirect(name, input.find(name, &[&context.data, Path::new(".")])?);
            given.push((key.as_str().into(), Value::text(name)));
        }
        let run = Configured::new(&given, &context.registry, &library);
        let run = run.map_err(|error| refuse(error.to_string()))?;
        let mut rebuilt = String::new();
        if run.identify(&mut rebuilt) != *record.hash() {
            let lost = stored.lines().find(|&line| rebuilt.lines().all(|ours| ours != line));
            let why = lost.map(|line| format!("it has `{line}`, and this program does not"));
            return Err(refuse(why.unwrap_or_else(|| "this program hashes it differently".into())));
        }
        Ok(Self { workload: run.recipe.build(), simulation: run.simulation, record })
    }
}

/// The one record whose hash starts with `prefix`.
pub(crate) fn find_record(store: &Store, prefix: &str) -> Result<Record> {
    let mut found = store.find(prefix.trim()).map_err(|error| match error {
        gpusweep_store::Error::BadPrefix(_) => Error::input(error),
        _ => Error::failed(error),
    })?;
    found.problems.iter().for_each(|problem| warning!("{problem}"));
    match found.records.len() {
        0 => Err(Error::input(format!(
            "no run in {} has a hash that starts with `{prefix}`",
            store.folder().display()
        ))),
        1 => Ok(found.records.remove(0)),
        count => {
            let some = found.records.iter().take(MOST_MATCHES_SHOWN);
            let some: String = some.map(|record| format!("\n  {}", hex(record.hash()))).collect();
            Err(Error::input(format!("`{prefix}` is ambiguous: {count} runs match, such as{some}")))
        }
    }
}
