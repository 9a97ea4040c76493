//! A workload that needs no file: Poisson arrivals, mostly small jobs, heavy-tailed durations.

use std::ops::Range;
use std::sync::LazyLock;

use gpusweep_sim::config::Component;
use gpusweep_sim::random::Stream;
use gpusweep_sim::{Job, Time, Workload, WorkloadFacts};

use crate::catalog::{self, PROFILED_SIZES, PROFILES};

pub(crate) const COMPONENT: Component = Component::new("generator", "synthetic", 1);

/// The percentage of jobs that ask for at most 1, 2, 4, 8, 16 and 32 GPUs.
const PERCENT_UP_TO: [usize; PROFILED_SIZES] = [52, 64, 79, 95, 99, 100];

/// Durations are Pareto with shape 1/2 between these bounds, so their mean is the geometric mean of
/// the bounds: one hour. Without the upper bound a single job could outweigh all the others.
const SHORTEST_S: f64 = 300.0;
const LONGEST_S: f64 = 43_200.0;

/// The mean size, 3.6 GPUs, times the mean duration.
const MEAN_GPU_HOURS: f64 = 3.6;

/// No jobs, and one model per profile.
pub(crate) static TABLES: LazyLock<Workload> = LazyLock::new(|| {
    let mut tables = Workload::default();
    tables.models = PROFILES
        .iter()
        .map(|profile| {
            let mut model = catalog::model(profile.model.clone(), profile.gpus);
            model.iteration_ms = profile.iteration_ms;
            model.stages = Some(profile.stages());
            model
        })
        .collect();
    tables
});

#[derive(Clone, Copy, Debug)]
pub(crate) struct Synthetic {
    pub seed: u64,
    pub arrivals_per_hour: f64,
}

impl Synthetic {
    /// The expected number of GPUs that the arrivals keep busy.
    pub fn offered_gpus(self) -> f64 {
        self.arrivals_per_hour * MEAN_GPU_HOURS
    }

    /// Draws only sizes, and only until it has seen each one.
    pub fn facts(self, window: Range<usize>) -> WorkloadFacts {
        let mut first_of_class = [None; PROFILED_SIZES];
        let mut unseen = PROFILED_SIZES;
        for (id, class) in self.size_classes().enumerate().take(window.end).skip(window.start) {
            if first_of_class[class].is_none() {
                first_of_class[class] = Some(id);
                unseen -= 1;
                if unseen == 0 {
                    break;
                }
            }
        }
        let mut facts = WorkloadFacts::default();
        facts.jobs = window.len();
        facts.measured_jobs = window.len();
        facts.all_staged = true;
        facts.sizes.reserve_exact(PROFILED_SIZES - unseen);
        facts.sizes.extend(first_of_class.into_iter().enumerate().filter_map(|(class, id)| {
            Some((1 << class, itoa::Buffer::new().format(id?).to_owned()))
        }));
        facts
    }

    /// A longer workload of the same seed begins with the jobs of a shorter one.
    pub fn generate(self, window: Range<usize>) -> Workload {
        let mut arrivals = Stream::new(self.seed, "arrivals");
        let mut durations = Stream::new(self.seed, "durations");
        let mut models = Stream::new(self.seed, "models");
        let (profiles, model_count) = (&*PROFILES, catalog::profiled_models());
        let mean_gap_s = 3600.0 / self.arrivals_per_hour;
        let (high, low) = (1.0 / libm::sqrt(SHORTEST_S), 1.0 / libm::sqrt(LONGEST_S));

        let mut jobs = Vec::with_capacity(window.len());
        let mut submit = Time(0.0);
        for (id, class) in self.size_classes().enumerate().take(window.end) {
            let gpus = 1 << class;
            let model = catalog::profile_index(models.below(model_count), gpus);
            let inverse_root = high - durations.unit() * (high - low);
            let duration_ms = 1000.0 / (inverse_root * inverse_root);
            if id >= window.start {
                let iterations = (duration_ms / profiles[model].iteration_ms).ceil();
                let mut job = Job::new(id as u32, submit, iterations, gpus);
                job.model = model as u32;
                jobs.push(job);
            }
            submit = submit + -libm::log(1.0 - arrivals.unit()) * mean_gap_s;
        }
        TABLES.with_jobs(jobs)
    }

    /// Each job's GPU count, as a power of two.
    fn size_classes(self) -> impl Iterator<Item = usize> {
        let mut sizes = Stream::new(self.seed, "sizes");
        std::iter::repeat_with(move || {
            let percentile = sizes.below(100);
            PERCENT_UP_TO.iter().map(|&bound| usize::from(percentile >= bound)).sum()
        })
    }
}
