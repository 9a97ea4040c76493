//! One thread's share of planning: a chunk of points, each checked and hashed.

use std::collections::BTreeMap;
use std::ops::Range;

use gpusweep_sim::config::ConfigError;
use gpusweep_sim::{Registry, autoscaler};
use gpusweep_spec::{Point, Spec, canonical};
use gpusweep_store::Hash;
use gpusweep_workload::Library;
use rustc_hash::FxHashMap;

use super::Run;
use crate::sweep::shape::Observed;
use crate::sweep::{Configured, OVERSIZE};

/// A shape older than this is observed again, and found to be the same when surveys are merged.
const SHAPES_REMEMBERED: usize = 32;
const MOST_REFUSALS: usize = 100;

#[derive(Default)]
pub(super) struct Survey {
    pub points: Vec<Surveyed>,
    pub observed: Vec<Observed>,
    pub findings: Findings,
}

pub(super) struct Surveyed {
    pub hash: Hash,
    pub run: Run,
    pub observed: usize,
}

/// The least and the greatest offered load, where 1 fills the cluster.
#[derive(Clone, Copy)]
pub(crate) struct Load {
    pub min: f64,
    pub max: f64,
}

#[derive(Default)]
pub(super) struct Findings {
    /// The first point and error of each kind.
    pub refusals: BTreeMap<String, (usize, ConfigError)>,
    pub loads: BTreeMap<u64, Load>,
    pub has_uneven_jobs: bool,
    /// What became of the oversize jobs of each workload, in the first run that had it.
    oversize: FxHashMap<Hash, String>,
}

impl Survey {
    pub fn new(indices: Range<usize>, spec: &Spec, registry: &Registry, library: &Library) -> Self {
        let mut survey = Self { points: Vec::with_capacity(indices.len()), ..Self::default() };
        let alters_jobs = spec.values_of(OVERSIZE).next().is_some();
        let (mut point, mut text) = (Point::default(), String::new());
        for index in indices {
            spec.fill(index, &mut point);
            if spec.excludes(&point) {
                continue;
            }
            match Configured::new(&point.given, registry, library) {
                Ok(run) => {
                    survey.add(&point, &run, run.identify(&mut text));
                    if alters_jobs {
                        survey.findings.add_oversize(workload_of(&run, &mut text), fate(&run));
                    }
                }
                Err(error) => survey.findings.add_refusal(kind_of(&error, &point), (index, error)),
            }
        }
        survey
    }

    fn add(&mut self, point: &Point, run: &Configured, hash: Hash) {
        let mut recent = (0..self.observed.len()).rev().take(SHAPES_REMEMBERED);
        let known = recent.find(|&at| self.observed[at].matches(point, &run.settings));
        let observed = known.unwrap_or_else(|| {
            self.observed.push(Observed::new(point, &run.settings));
            self.observed.len() - 1
        });
        let gpus = run.simulation.total_gpus();
        if let Some(load) = run.offered_gpus.map(|offered| offered / gpus as f64)
            && !autoscaler::is_unlimited(&run.settings)
        {
            self.findings.add_load(gpus, Load { min: load, max: load });
        }
        let run = Run { point: point.index as u32, cost: run.simulation.cost_hint() as f32 };
        self.points.push(Surveyed { hash, run, observed });
    }
}

impl Findings {
    /// `later` is of later points.
    pub fn merge(&mut self, later: Self) {
        later.refusals.into_iter().for_each(|(kind, first)| self.add_refusal(kind, first));
        later.loads.into_iter().for_each(|(gpus, load)| self.add_load(gpus, load));
        later.oversize.into_iter().for_each(|(workload, fate)| self.add_oversize(workload, fate));
        self.has_uneven_jobs |= later.has_uneven_jobs;
    }

    fn add_refusal(&mut self, kind: String, first: (usize, ConfigError)) {
        if self.refusals.len() < MOST_REFUSALS {
            self.refusals.entry(kind).or_insert(first);
        }
    }

    fn add_load(&mut self, gpus: u64, load: Load) {
        let known = self.loads.entry(gpus).or_insert(load);
        *known = Load { min: known.min.min(load.min), max: known.max.max(load.max) };
    }

    fn add_oversize(&mut self, workload: Hash, fate: String) {
        if !self.has_uneven_jobs {
            let first = self.oversize.entry(workload).or_insert_with(|| fate.clone());
            self.has_uneven_jobs = *first != fate;
        }
    }
}

/// One mistake is met at many points, and its message may name another job or count at each.
fn kind_of(error: &ConfigError, point: &Point) -> String {
    let blamed = error.keys.iter().find_map(|key| point.get(key)).map(ToString::to_string);
    let mut kind = error.message.replace(|c: char| c.is_ascii_digit(), "");
    kind.extend(blamed);
    kind
}

fn workload_of(run: &Configured, text: &mut String) -> Hash {
    let mut chose_jobs = run.settings.used()[..run.workload_params].to_vec();
    // `workload.load` reads the cluster's size, which moves the jobs in time but changes none.
    chose_jobs.retain(|used| !used.key.starts_with("cluster."));
    canonical::write(text, &chose_jobs, &[], None);
    canonical::hash(text)
}

/// Equal for two runs of one workload that end up with the same jobs.
fn fate(run: &Configured) -> String {
    let sizes = run.simulation.oversize();
    let clips = run.settings.peek(OVERSIZE).is_some_and(|mode| mode.as_str() == Some("clip"));
    let clipped_to = (clips && !sizes.is_empty()).then(|| run.simulation.total_gpus());
    format!("{sizes:?} {clipped_to:?}")
}
