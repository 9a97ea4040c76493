//! The paper's policies by name, and the two that have a closed form.

use super::{Allocation, JobKind, Problem, allox, fifo, optimum};

/// The first is the default.
pub(super) static NAMES: [&str; 14] = [
    "max_min_fairness_perf",
    "max_min_fairness",
    "max_min_fairness_packed",
    "finish_time_fairness",
    "finish_time_fairness_perf",
    "finish_time_fairness_packed",
    "min_total_duration",
    "min_total_duration_perf",
    "min_total_duration_packed",
    "fifo",
    "fifo_perf",
    "fifo_packed",
    "isolated",
    "allox",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Goal {
    MaxMin,
    FinishTime,
    Makespan,
    Fifo,
    Isolated,
    Allox,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// Takes a job to be equally fast on all GPU types.
    Agnostic,
    Perf,
    Packed,
}

/// One of Gavel's policies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rule {
    pub(super) goal: Goal,
    pub(super) form: Form,
}

impl Rule {
    /// By a value of `gavel.policy`.
    pub fn named(name: &str) -> Option<Self> {
        let (stem, form) = match name.rsplit_once('_') {
            Some((stem, "perf")) => (stem, Form::Perf),
            Some((stem, "packed")) => (stem, Form::Packed),
            _ if name == "allox" => (name, Form::Perf),
            _ => (name, Form::Agnostic),
        };
        let goal = match stem {
            "max_min_fairness" => Goal::MaxMin,
            "finish_time_fairness" => Goal::FinishTime,
            "min_total_duration" => Goal::Makespan,
            "fifo" => Goal::Fifo,
            "isolated" => Goal::Isolated,
            _ => Goal::Allox,
        };
        NAMES.contains(&name).then_some(Self { goal, form })
    }

    /// An error is the solver's word for why it found no optimum.
    pub fn allocate(self, problem: &Problem) -> Result<Allocation, String> {
        if problem.jobs.is_empty() || problem.total_gpus() == 0.0 {
            return Ok(Allocation::empty(problem));
        }
        Ok(match (self.goal, self.form) {
            (Goal::Fifo, Form::Agnostic) => fifo::first_with_room(problem),
            (Goal::Fifo, form) => fifo::fastest_with_room(problem, form == Form::Packed),
            (Goal::Allox, _) => allox::allocate(problem),
            (Goal::Isolated, _) => isolated(problem),
            (Goal::MaxMin, Form::Agnostic) => equal_gpu_time(problem),
            _ => optimum::find(self, problem, optimum::MAX_PAIRS_AT_ONCE)?,
        })
    }

    /// What the rule takes a rate to be.
    pub(super) fn rate(self, kind: &JobKind, gpu_type: usize) -> f64 {
        if self.form == Form::Agnostic { kind.reference_rate } else { kind.rates[gpu_type] }
    }

    /// A job's rate in an equal part of the cluster.
    pub(super) fn isolated_rate(self, problem: &Problem, kind: &JobKind) -> f64 {
        let total_gpus = problem.total_gpus();
        let on = |gpu_type| {
            self.rate(kind, gpu_type) * problem.isolated_share(kind.gpus, gpu_type, total_gpus)
        };
        (0..problem.gpus.len()).map(on).sum()
    }
}

fn isolated(problem: &Problem) -> Allocation {
    let (mut allocation, total_gpus) = (Allocation::empty(problem), problem.total_gpus());
    for (job, shares) in allocation.alone.chunks_mut(problem.gpus.len()).enumerate() {
        for (gpu_type, share) in shares.iter_mut().enumerate() {
            *share = problem.isolated_share(problem.kind(job).gpus, gpu_type, total_gpus);
        }
    }
    allocation
}

/// Each job gets GPU time in proportion to its weight, or all that it can use, spread over the
/// types by their sizes.
fn equal_gpu_time(problem: &Problem) -> Allocation {
    let size = |job: usize| (f64::from(problem.kind(job).gpus), problem.jobs[job].weight);
    let mut sizes: Vec<(f64, f64)> = (0..problem.jobs.len()).map(size).collect();
    sizes.sort_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)));
    let total_gpus = problem.total_gpus();
    let (mut gpus_left, mut weight_left) = (total_gpus, sizes.iter().map(|of| of.1).sum::<f64>());
    let mut gpus_per_weight = f64::INFINITY;
    for (gpus, weight) in sizes {
        if gpus * weight_left > gpus_left * weight {
            gpus_per_weight = gpus_left / weight_left;
            break;
        }
        gpus_left -= gpus;
        weight_left -= weight;
    }
    let mut allocation = Allocation::empty(problem);
    for (job, shares) in allocation.alone.chunks_mut(problem.gpus.len()).enumerate() {
        let (gpus, weight) = size(job);
        let in_all = (gpus_per_weight * weight / gpus).min(1.0);
        for (share, &of_type) in shares.iter_mut().zip(problem.gpus) {
            *share = in_all * f64::from(of_type) / total_gpus;
        }
    }
    allocation
}
