//! A workload that needs no file: Poisson arrivals, mostly small jobs, heavy-tailed durations.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use gpusweep_sim::config::Component;
use gpusweep_sim::random::Stream;
use gpusweep_sim::{Job, JobSize, Model, Time, Workload, WorkloadFacts};

use crate::catalog::{self, PROFILED_SIZES, PROFILES};
use crate::models::Mix;

pub(crate) const COMPONENT: Component = Component::new("generator", "synthetic", 2);

/// The percentage of jobs that ask for at most 1, 2, 4, 8, 16 and 32 GPUs.
const PERCENT_UP_TO: [usize; PROFILED_SIZES] = [52, 64, 79, 95, 99, 100];

/// Durations are Pareto with shape 1/2 between these bounds, so their mean is the geometric mean of
/// the bounds: one hour. Without the upper bound a single job could outweigh all the others.
const SHORTEST_S: f64 = 300.0;
const LONGEST_S: f64 = 43_200.0;

/// The mean size, 3.6 GPUs, times the mean duration.
pub(crate) const MEAN_GPU_HOURS: f64 = 3.6;

static DEFAULT_TABLES: LazyLock<Workload> = LazyLock::new(|| tables(&Mix::all_profiled()));

/// No jobs, and each model of the mix at each size class.
fn tables(mix: &Mix) -> Workload {
    let mut models = Vec::new();
    for &name in mix.names() {
        for gpus in (0..PROFILED_SIZES).map(|class| 1 << class) {
            let mut model = catalog::model(name.into(), gpus);
            if let Some(profiled) = catalog::profiled_model(name) {
                let profile = &PROFILES[catalog::profile_index(profiled, gpus)];
                model.iteration_ms = profile.iteration_ms;
                model.stages = Some(profile.stages());
            }
            models.push(model);
        }
    }
    let mut tables = Workload::default();
    tables.models = models.into();
    tables
}

/// The names of the random streams of one part of the workload.
struct Concerns {
    arrivals: &'static str,
    sizes: &'static str,
    durations: &'static str,
    models: &'static str,
}

const BODY: Concerns =
    Concerns { arrivals: "arrivals", sizes: "sizes", durations: "durations", models: "models" };

const LEAD_IN: Concerns = Concerns {
    arrivals: "lead-in arrivals",
    sizes: "lead-in sizes",
    durations: "lead-in durations",
    models: "lead-in models",
};

const LEAD_OUT: Concerns = Concerns {
    arrivals: "lead-out arrivals",
    sizes: "lead-out sizes",
    durations: "lead-out durations",
    models: "lead-out models",
};

/// A body of jobs numbered from 0, the first at time 0, between a lead-in and a lead-out.
///
/// The lead-in is drawn backwards from 0, so a longer one ends with the jobs of a shorter one. Its
/// jobs take the numbers after the body's, in the order drawn, and those of the lead-out follow.
#[derive(Clone, Debug)]
pub(crate) struct Synthetic {
    pub seed: u64,
    pub mix: Mix,
    pub arrivals_per_hour: f64,
    /// The length of the body.
    pub jobs: usize,
    /// The measured jobs of the body.
    pub window: Range<usize>,
    /// `None` for a cold start, in which only the window exists.
    pub lead_s: Option<f64>,
}

impl Synthetic {
    /// The expected number of GPUs that the arrivals keep busy.
    pub fn offered_gpus(&self) -> f64 {
        self.arrivals_per_hour * MEAN_GPU_HOURS
    }

    /// The expected number of jobs in the lead-in and the lead-out together.
    pub fn lead_jobs(&self) -> f64 {
        2.0 * self.lead_s.unwrap_or(0.0) / 3600.0 * self.arrivals_per_hour
    }

    pub fn expected_jobs(&self) -> usize {
        self.body_range().len() + self.lead_jobs().ceil() as usize
    }

    /// Draws only until it has seen each size, so it counts the leads' jobs by their expectation.
    pub fn facts(&self) -> WorkloadFacts {
        let body = self.body_range();
        let mut sizes = SizesSeen::default();
        sizes.look(self.size_classes(&BODY).enumerate().take(body.end).skip(body.start));
        if let Some(lead_s) = self.lead_s
            && !sizes.are_all_seen()
        {
            let lead_in = self.size_classes(&LEAD_IN).zip(self.offsets_s(&LEAD_IN, lead_s));
            let lead_out = self.size_classes(&LEAD_OUT).zip(self.offsets_s(&LEAD_OUT, lead_s));
            sizes.look((self.jobs..).zip(lead_in.chain(lead_out).map(|(class, _)| class)));
        }
        let mut facts = WorkloadFacts::default();
        facts.jobs = self.expected_jobs();
        facts.measured_jobs = self.window.len();
        facts.all_staged = self.mix.unprofiled().is_none();
        facts.sizes = sizes.labelled();
        facts
    }

    pub fn models(&self) -> Arc<[Model]> {
        tables(&self.mix).models
    }

    /// A longer body of the same seed begins with the jobs of a shorter one.
    pub fn generate(&self) -> Workload {
        let tables = if self.mix.is_default() { &*DEFAULT_TABLES } else { &tables(&self.mix) };
        let body = self.body_range();
        let later_s = self.offsets_s(&BODY, f64::INFINITY);
        let times_s = std::iter::once(0.0).chain(later_s).take(body.end);
        let body_jobs = self.draw(&tables.models, &BODY, 0, times_s).skip(body.start);
        // A tenth is several standard deviations wherever growing the list would cost much.
        let mut jobs = Vec::with_capacity(body.len() + (1.1 * self.lead_jobs()) as usize);
        let Some(lead_s) = self.lead_s else {
            jobs.extend(body_jobs);
            return tables.with_jobs(jobs);
        };

        let before_s = self.offsets_s(&LEAD_IN, lead_s).map(|offset_s| -offset_s);
        jobs.extend(self.draw(&tables.models, &LEAD_IN, self.jobs, before_s));
        jobs.reverse();
        let lead_in_jobs = jobs.len();
        jobs.extend(body_jobs);
        let last_s = jobs[jobs.len() - 1].submit.0;
        let after_s = self.offsets_s(&LEAD_OUT, lead_s).map(|offset_s| last_s + offset_s);
        jobs.extend(self.draw(&tables.models, &LEAD_OUT, jobs.len(), after_s));

        let mut workload = tables.with_jobs(jobs);
        workload.measured = Some(lead_in_jobs + self.window.start..lead_in_jobs + self.window.end);
        workload
    }

    /// The jobs of the body that exist.
    fn body_range(&self) -> Range<usize> {
        if self.lead_s.is_some() { 0..self.jobs } else { self.window.clone() }
    }

    /// A job for each of `times_s`, numbered from `first_id`.
    fn draw(
        &self,
        table: &[Model],
        concerns: &Concerns,
        first_id: usize,
        times_s: impl Iterator<Item = f64>,
    ) -> impl Iterator<Item = Job> {
        let mut durations = Stream::new(self.seed, concerns.durations);
        let mut models = Stream::new(self.seed, concerns.models);
        let mix_size = self.mix.names().len();
        let high = 1.0 / libm::sqrt(SHORTEST_S);
        let low = 1.0 / libm::sqrt(LONGEST_S);
        let drawn = times_s.zip(self.size_classes(concerns)).zip(first_id as u32..);
        drawn.map(move |((time_s, class), id)| {
            let model = models.below(mix_size) * PROFILED_SIZES + class;
            let inverse_root = high - durations.unit() * (high - low);
            let duration_ms = 1000.0 / (inverse_root * inverse_root);
            let iterations = (duration_ms / table[model].iteration_ms).ceil();
            let mut job = Job::new(id, Time(time_s), iterations, 1 << class);
            job.model = model as u32;
            job
        })
    }

    /// The times of a Poisson process that starts at 0, up to `end_s`.
    fn offsets_s(&self, concerns: &Concerns, end_s: f64) -> impl Iterator<Item = f64> {
        let mut arrivals = Stream::new(self.seed, concerns.arrivals);
        let mean_gap_s = 3600.0 / self.arrivals_per_hour;
        let mut offset_s = 0.0;
        std::iter::from_fn(move || {
            offset_s += -libm::log(1.0 - arrivals.unit()) * mean_gap_s;
            (offset_s < end_s).then_some(offset_s)
        })
    }

    /// Each job's GPU count, as a power of two.
    fn size_classes(&self, concerns: &Concerns) -> impl Iterator<Item = usize> {
        let mut sizes = Stream::new(self.seed, concerns.sizes);
        std::iter::repeat_with(move || {
            let percentile = sizes.below(100);
            PERCENT_UP_TO.iter().map(|&bound| usize::from(percentile >= bound)).sum()
        })
    }
}

/// The number of a job of each size class.
#[derive(Default)]
struct SizesSeen([Option<usize>; PROFILED_SIZES]);

impl SizesSeen {
    fn are_all_seen(&self) -> bool {
        self.0.iter().all(Option::is_some)
    }

    /// Takes jobs, each a number and a size class, until it has seen every class.
    fn look(&mut self, jobs: impl Iterator<Item = (usize, usize)>) {
        for (id, class) in jobs {
            if self.0[class].is_none() {
                self.0[class] = Some(id);
                if self.are_all_seen() {
                    return;
                }
            }
        }
    }

    fn labelled(self) -> Vec<JobSize> {
        let mut sizes = Vec::with_capacity(PROFILED_SIZES);
        for (class, id) in self.0.into_iter().enumerate() {
            if let Some(id) = id {
                let first_job = itoa::Buffer::new().format(id).to_owned();
                sizes.push(JobSize { gpus: 1 << class, request: 0, first_job });
            }
        }
        sizes
    }
}
