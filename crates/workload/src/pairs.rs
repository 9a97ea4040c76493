//! How fast two jobs run on one GPU by Gavel's table, and giving each job one of its types.

use std::ops::Range;
use std::sync::Arc;

use gpusweep_sim::config::{Component, ConfigError, Settings};
use gpusweep_sim::random::Stream;
use gpusweep_sim::{Model, PairSpeeds, Workload};
use rustc_hash::FxHashMap;

use crate::Library;
use crate::rates::{RateTable, gavel_file_in_use};

/// Raised when a table, or the draw of types, gives other jobs.
pub(crate) const COMPONENT: Component = Component::new("workload", "pairs", 1);

/// The table of one GPU type. A job type is a model at a number of GPUs.
#[derive(Debug)]
pub(crate) struct PairTable {
    speeds: Arc<PairSpeeds>,
    /// Each type's GPUs and lower-case model, in ascending order.
    types: Vec<(u32, String)>,
}

impl PairTable {
    /// On the table's reference GPU type.
    pub fn new(table: &RateTable) -> Self {
        let mut entries: Vec<_> = table.job_types.iter().zip(0..).collect();
        entries.sort_unstable();
        let rates = &table.throughputs;
        let speed = |own: u32, other: u32| {
            let [own, other] = [own, other].map(|at| entries[at as usize].1);
            let paired = rates.pair_rates(own, other, rates.reference());
            paired.map_or(0.0, |[rate, _]| rate / rates.reference_rate(own))
        };
        let speeds = Arc::new(PairSpeeds::new(entries.len() as u32, speed));
        let types = entries.iter().map(|(of, _)| (of.gpus.unwrap_or(1), of.model.clone()));
        Self { speeds, types: types.collect() }
    }

    /// The types of the size that is nearest to `gpus`, the smaller of two.
    fn types_near(&self, gpus: u32) -> Range<usize> {
        let sizes = self.types.iter().map(|&(size, _)| size);
        let size = sizes.min_by_key(|size| size.abs_diff(gpus)).expect("a table has types");
        let end = |most: u32| self.types.partition_point(|&(size, _)| size <= most);
        self.types.partition_point(|&(other, _)| other < size)..end(size)
    }
}

/// A job keeps the type that its model names, and otherwise draws one.
#[derive(Clone, Debug)]
pub(crate) struct PairTypes {
    table: Arc<PairTable>,
    seed: u64,
}

impl PairTypes {
    pub fn read(settings: &mut Settings, library: &Library) -> Result<Self, ConfigError> {
        let draws = gavel_file_in_use(settings).is_none();
        let table = RateTable::of_gavel(settings, library, "measured interference").map_err(
            |mut error| {
                error.keys.push("antman.interference".to_owned());
                error
            },
        )?;
        let table = table.pairs();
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
