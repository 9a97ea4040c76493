//! Gavel's table of how fast two jobs run on one GPU, and giving each job one of its types.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::ops::Range;
use std::sync::Arc;

use gpusweep_sim::config::{Component, ConfigError, Identity, Settings, Value};
use gpusweep_sim::random::Stream;
use gpusweep_sim::{Model, PairSpeeds, Workload};
use rustc_hash::FxHashMap;
use serde::Deserialize;

use crate::Library;
use crate::params::{GAVEL_GPU, GAVEL_THROUGHPUTS};
use crate::trace::{self, Text, quoted};

/// Raised when a table, or the draw of types, gives other jobs.
pub(crate) const COMPONENT: Component = Component::new("workload", "pairs", 1);

/// Where `fetch` puts the table.
const FETCHED: &str = "gavel/simulation_throughputs.json";

/// The speeds take the square of this in memory.
const MAX_TYPES: usize = 2000;

/// Steps per second. The key `null` has a job's own, and any other key those of both jobs.
#[derive(Deserialize)]
#[serde(untagged, expecting = "a number of steps per second, or a list of two")]
enum Rates {
    Alone(f64),
    Pair([f64; 2]),
}

/// By a key such as `('ResNet-18 (batch size 16)', 1)`, then by the other job's.
type Throughputs = BTreeMap<String, BTreeMap<String, Rates>>;

/// The table of one GPU type. A job type is a model at a number of GPUs.
#[derive(Debug)]
pub(crate) struct PairTable {
    hash: [u8; 32],
    speeds: Arc<PairSpeeds>,
    /// Each type's GPUs and lower-case model, in ascending order.
    types: Vec<(u32, String)>,
}

impl PairTable {
    pub fn read(library: &Library, given: &Arc<str>, gpu: &str) -> Result<Self, ConfigError> {
        let key = GAVEL_THROUGHPUTS.decl.name;
        let parse = |text: &mut Text| -> trace::Result<BTreeMap<String, Throughputs>> {
            text.expect_json();
            Ok(serde_json::from_reader(BufReader::new(text))?)
        };
        let (by_gpu, hash) = library.read(key, given, parse).map_err(|error| {
            let message = format!("{error} (measured interference needs Gavel's table, `{key}`)");
            ConfigError::new(&[key, "antman.interference"], message)
        })?;
        let Some(table) = by_gpu.get(gpu) else {
            let known: Vec<&String> = by_gpu.keys().collect();
            let message = format!("`{given}` has no GPU type `{gpu}`; it has {}", quoted(&known));
            return Err(ConfigError::new(&[GAVEL_GPU.decl.name, key], message));
        };
        Self::new(table, hash).map_err(|why| ConfigError::new(&[key], format!("{given}: {why}")))
    }

    fn new(table: &Throughputs, hash: [u8; 32]) -> Result<Self, String> {
        if table.len() > MAX_TYPES {
            return Err(format!("the table has over the limit of {MAX_TYPES} job types"));
        }
        let mut entries = Vec::new();
        for (key, rates) in table {
            let job_type = job_type(key)
                .ok_or_else(|| format!("`{key}` is not a job type such as `('A3C', 1)`"))?;
            match rates.get("null") {
                Some(&Rates::Alone(alone)) if alone > 0.0 => entries.push((job_type, key, alone)),
                // It cannot run on this GPU type.
                Some(Rates::Alone(_)) => {}
                _ => return Err(format!("`{key}` has no rate of its own under `null`")),
            }
        }
        if entries.is_empty() {
            return Err("no job type has a rate on this GPU type".to_owned());
        }
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        let speed = |own: u32, other: u32| {
            let (_, key, alone) = entries[own as usize];
            match table[key].get(entries[other as usize].1) {
                Some(Rates::Pair([rate, _])) => rate / alone,
                _ => 0.0,
            }
        };
        let speeds = Arc::new(PairSpeeds::new(entries.len() as u32, speed));
        Ok(Self { hash, speeds, types: entries.into_iter().map(|entry| entry.0).collect() })
    }

    /// The types of the size that is nearest to `gpus`, the smaller of two.
    fn types_near(&self, gpus: u32) -> Range<usize> {
        let sizes = self.types.iter().map(|&(size, _)| size);
        let size = sizes.min_by_key(|size| size.abs_diff(gpus)).expect("a table has types");
        let end = |most: u32| self.types.partition_point(|&(size, _)| size <= most);
        self.types.partition_point(|&(other, _)| other < size)..end(size)
    }
}

fn job_type(key: &str) -> Option<(u32, String)> {
    let (model, gpus) = key.strip_prefix("('")?.strip_suffix(')')?.rsplit_once("',")?;
    Some((gpus.trim().parse().ok()?, model.to_lowercase()))
}

/// A job keeps the type that its model names, and otherwise draws one.
#[derive(Clone, Debug)]
pub(crate) struct PairTypes {
    table: Arc<PairTable>,
    seed: u64,
}

impl PairTypes {
    pub fn read(settings: &mut Settings, library: &Library) -> Result<Self, ConfigError> {
        let decl = &GAVEL_THROUGHPUTS.decl;
        // A Gavel trace has put its own table in use, in which each of its jobs has a type.
        let of_trace = settings.used().iter().find(|used| used.key == decl.name);
        let draws = of_trace.is_none();
        let given = of_trace.map(|used| &used.value).or(settings.peek(decl.name));
        let given: Arc<str> = given.and_then(Value::as_str).unwrap_or(FETCHED).into();
        let table = library.pairs(&given, settings.get(&GAVEL_GPU))?;
        settings.resolve(decl, Value::text(&given));
        settings.pin(decl.name, Identity::Content(table.hash));
        settings.depend_on(COMPONENT);
        Ok(Self { table, seed: if draws { settings.seed() } else { 0 } })
    }

    /// Jobs keep their durations, and take their types' utilisations.
    pub fn apply(&self, workload: &mut Workload) {
        let (table, originals) = (&*self.table, Arc::clone(&workload.models));
        let mut random = Stream::new(self.seed, "pair types");
        let mut choices = FxHashMap::default();
        let mut models: Vec<Model> = Vec::new();
        let mut index_of = FxHashMap::default();
        for job in &mut workload.jobs {
            let original = &originals[job.model as usize];
            let choice = choices.entry((job.model, job.gpus)).or_insert_with(|| {
                let near = table.types_near(job.gpus);
                let named = near.clone().find(|&at| *table.types[at].1 == *original.name);
                named.map_or(near, |at| at..at + 1)
            });
            let pair_type = (choice.start + random.below(choice.len())) as u32;
            job.utilization = Some(table.speeds.utilization(pair_type));
            job.model = *index_of.entry((job.model, pair_type)).or_insert_with(|| {
                let mut model = original.clone();
                model.pair_type = Some(pair_type);
                models.push(model);
                models.len() as u32 - 1
            });
        }
        workload.models = models.into();
        workload.pair_speeds = Some(Arc::clone(&table.speeds));
    }
}
