//! Making a run's jobs at the moment it needs them.

use std::ops::Range;
use std::sync::Arc;

use gpusweep_sim::Workload;
use gpusweep_sim::random::Stream;
use rustc_hash::FxHashMap;

use crate::arrivals::{self, Jitter};
use crate::catalog::{self, PROFILES};
use crate::library::Samples;
use crate::selection::Selection;
use crate::synthetic::Synthetic;

/// How to make one run's workload. It owns no jobs, so a sweep can hold millions.
#[derive(Clone, Debug)]
pub struct Recipe {
    pub(crate) origin: Origin,
    pub(crate) arrival_scale: f64,
    pub(crate) jitter: Option<Jitter>,
    /// Set when jobs must be given stage times.
    pub(crate) stage_seed: Option<u64>,
    pub(crate) size_samples: Option<Arc<Samples>>,
}

#[derive(Clone, Debug)]
pub(crate) enum Origin {
    Synthetic(Synthetic),
    Trace {
        selection: Arc<Selection>,
        /// Positions in `selection`.
        replayed: Range<usize>,
        /// Positions among the replayed jobs, when those are a whole trace with a window.
        measured: Option<Range<usize>>,
    },
}

impl Origin {
    fn workload(&self) -> Arc<Workload> {
        match self {
            Self::Synthetic(generator) => Arc::new(generator.generate()),
            Self::Trace { selection, replayed, measured } => {
                if measured.is_none() && replayed.len() == selection.jobs().len() {
                    return Arc::clone(&selection.workload);
                }
                let jobs = selection.jobs()[replayed.clone()].to_vec();
                let mut workload = selection.workload.with_jobs(jobs);
                workload.measured = measured.clone();
                Arc::new(workload)
            }
        }
    }
}

impl Recipe {
    pub(crate) fn new(origin: Origin, arrival_scale: f64, jitter: Option<Jitter>) -> Self {
        Self { origin, arrival_scale, jitter, stage_seed: None, size_samples: None }
    }

    /// The number of jobs that [`Self::build`] gives. For a synthetic stream it is the expected one.
    pub fn jobs(&self) -> usize {
        match &self.origin {
            Origin::Synthetic(generator) => generator.expected_jobs(),
            Origin::Trace { replayed, .. } => replayed.len(),
        }
    }

    /// A trace replayed unchanged is shared. Anything else is made afresh, which costs far less
    /// than simulating it, and is freed with the run.
    ///
    /// No step looks at which jobs are measured, so a window meets the very jobs of the whole replay.
    pub fn build(&self) -> Arc<Workload> {
        let mut workload = self.origin.workload();
        if self.arrival_scale != 1.0 {
            arrivals::rescale(&mut Arc::make_mut(&mut workload).jobs, self.arrival_scale);
        }
        if let Some(jitter) = self.jitter {
            jitter.apply(&mut Arc::make_mut(&mut workload).jobs);
        }
        if let Some(seed) = self.stage_seed {
            add_stages(Arc::make_mut(&mut workload), seed);
        }
        if let Some(samples) = &self.size_samples {
            Arc::make_mut(&mut workload).size_samples = Some(Arc::clone(&samples.sizes));
        }
        workload
    }
}

/// Gives each job without stage times those of its model, or of a drawn one. The job keeps its
/// duration, restart cost and footprint.
fn add_stages(workload: &mut Workload, seed: u64) {
    let mut draws = Stream::new(seed, "stage models");
    let originals = Arc::clone(&workload.models);
    let profiled: Vec<Option<usize>> =
        originals.iter().map(|model| catalog::profiled_model(&model.name)).collect();
    let mut models = Vec::new();
    let mut index_of = FxHashMap::default();
    for job in &mut workload.jobs {
        let original = &originals[job.model as usize];
        let profile = original.stages.is_none().then(|| {
            let model = profiled[job.model as usize]
                .unwrap_or_else(|| draws.below(catalog::profiled_models()));
            catalog::profile_index(model, job.gpus)
        });
        job.model = *index_of.entry((job.model, profile)).or_insert_with(|| {
            let mut model = original.clone();
            if let Some(profile) = profile.map(|index| &PROFILES[index]) {
                model.name = Arc::clone(&profile.model);
                model.iteration_ms = profile.iteration_ms;
                model.stages = Some(profile.stages());
            }
            models.push(model);
            models.len() as u32 - 1
        });
        if profile.is_some() {
            let duration_s = job.iterations * (original.iteration_ms / 1000.0);
            job.iterations = duration_s / (models[job.model as usize].iteration_ms / 1000.0);
        }
    }
    workload.models = models.into();
}
