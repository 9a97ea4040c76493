//! What an allocation is computed from, and what it says.

/// What jobs of one model and size have in common. Rates are in steps per second.
#[derive(Clone, Debug, Default)]
pub struct JobKind {
    pub gpus: u32,
    /// By GPU type. 0 where such a job cannot run.
    pub rates: Vec<f64>,
    /// What a rule that ignores GPU types takes the rate to be on all of them.
    pub reference_rate: f64,
    /// This kind's rate and the other's when they share GPUs, or zeros: by each kind up to and
    /// including this one, then by GPU type. Empty if it shares with none.
    pub pair_rates: Vec<[f64; 2]>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ActiveJob {
    /// Index into [`Problem::kinds`].
    pub kind: usize,
    pub weight: f64,
    pub steps_left: f64,
    /// The time since it arrived.
    pub age_s: f64,
    /// How long the steps done so far would have taken on an equal part of the cluster.
    pub isolated_s: f64,
    /// The GPU type that it has all the time, for the rules that keep their choices.
    pub kept_type: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub struct Problem<'a> {
    /// By GPU type, the fastest first.
    pub gpus: &'a [u32],
    pub kinds: &'a [JobKind],
    /// In arrival order.
    pub jobs: &'a [ActiveJob],
    /// Pairs that are worth trying first where there are too many to try at once.
    pub likely_pairs: &'a [Pair],
}

/// Two jobs on the same GPUs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pair {
    /// Positions in [`Problem::jobs`].
    pub jobs: [usize; 2],
    pub gpu_type: usize,
    pub share: f64,
}

/// Shares of the time, from 0 to 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Allocation {
    /// By job, then by GPU type.
    pub alone: Vec<f64>,
    pub pairs: Vec<Pair>,
}

impl Allocation {
    pub(super) fn empty(problem: &Problem) -> Self {
        Self { alone: vec![0.0; problem.jobs.len() * problem.gpus.len()], pairs: Vec::new() }
    }

    /// Each job alone, on one type all the time or on none.
    pub(super) fn whole(problem: &Problem, types: &[Option<usize>]) -> Self {
        let mut allocation = Self::empty(problem);
        for (job, gpu_type) in types.iter().enumerate() {
            if let Some(gpu_type) = gpu_type {
                allocation.alone[job * problem.gpus.len() + gpu_type] = 1.0;
            }
        }
        allocation
    }
}

impl Problem<'_> {
    pub(super) fn kind(&self, job: usize) -> &JobKind {
        &self.kinds[self.jobs[job].kind]
    }

    pub(super) fn total_gpus(&self) -> f64 {
        self.gpus.iter().copied().map(f64::from).sum()
    }

    /// The share of a type that a job of `gpus` has in an equal part of the cluster.
    pub(super) fn isolated_share(&self, gpus: u32, gpu_type: usize, total_gpus: f64) -> f64 {
        let parts = self.jobs.len() as f64 * f64::from(gpus);
        f64::from(self.gpus[gpu_type]) / parts.max(total_gpus)
    }

    /// The types that jobs keep while those still have room, and the GPUs that are then free.
    pub(super) fn kept_types(&self) -> (Vec<Option<usize>>, Vec<u32>) {
        let mut free = self.gpus.to_vec();
        let mut types = vec![None; self.jobs.len()];
        for (job, active) in self.jobs.iter().enumerate() {
            let gpus = self.kind(job).gpus;
            if let Some(gpu_type) = active.kept_type.filter(|&kept| free[kept] >= gpus) {
                free[gpu_type] -= gpus;
                types[job] = Some(gpu_type);
            }
        }
        (types, free)
    }
}

/// The rates of two kinds on the same GPUs, in their order, if they can share.
#[inline]
pub(super) fn pair_rates(
    kinds: &[JobKind],
    [one, other]: [usize; 2],
    gpu_type: usize,
) -> Option<[f64; 2]> {
    let later = &kinds[one.max(other)];
    let &[own, beside] = later.pair_rates.get(one.min(other) * later.rates.len() + gpu_type)?;
    let rates = if one >= other { [own, beside] } else { [beside, own] };
    (own > 0.0 && beside > 0.0).then_some(rates)
}
