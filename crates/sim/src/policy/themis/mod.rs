//! `themis`: finish-time fairness (Mahajan et al., NSDI 2020), in the formulation of Gavel that the
//! Muri paper compares against.
//!
//! Each job is due the share of its GPUs' time that makes the worst ratio of a finish time to the
//! finish time in a private 1/n of the cluster least. Those furthest behind their share run.
//!
//! Muri's simulator measures the private finish time in iterations, has no lease, and leaves the
//! shares to a convex solver. Here it is in seconds and the shares are solved exactly.
//!
//! Every share moves with the clock, so a round has to visit all unfinished jobs. It does so in a
//! few passes of plain arithmetic over arrays, and sorts only the jobs near the last that is chosen.

mod size_class;

use super::trial::{Offer, Trial};
use super::{Policy, PolicyDef, PolicyPlan};
use crate::config::{Kind, Param};
use crate::{JobId, Round, Time};
use size_class::{Rank, SizeClass};

static LEASE_S: Param<f64> = Param::float(
    "themis.lease_s",
    Kind::between(1.0, 1e12),
    3600.0,
    "While any job waits, the longest time between two rounds.",
);

pub(super) static THEMIS: PolicyDef = PolicyDef::new(
    "themis",
    "Finish-time fairness: the jobs furthest behind their fair share first, with preemption.",
    |settings, _| {
        let lease_s = settings.get(&LEASE_S);
        Ok(PolicyPlan::new(move |_| Themis { lease_s, bar: f64::INFINITY, ..Themis::default() })
            .refills()
            .handles_failures()
            .cost(200.0))
    },
)
.params(&[&LEASE_S.decl]);

/// The level is solved until the shares fill the cluster to within this fraction.
const LEVEL_TOLERANCE: f64 = 1e-10;
/// The bar is set where about so many GPUs were left to give, so that most rounds' jobs above it fit.
const GPUS_BELOW_BAR: u32 = 8;
/// A bar that is too low rises by little at first, since the jobs that it passes have to be sorted.
const FIRST_RAISE: f64 = 1.02;

#[derive(Default)]
struct Themis {
    lease_s: f64,
    /// Largest first.
    classes: Vec<SizeClass>,
    last_round: Time,
    /// The last level that was solved for: a good guess at the next.
    level: f64,
    trial: Trial,
    /// The classes still on offer, each with the rank and position of its next job.
    heads: Vec<(Rank, usize, usize)>,
    /// A guess at a priority such that all jobs above it fit, and need no sorting.
    bar: f64,
    /// The jobs that the last round placed, in order, if it did not only count.
    laid_out: Vec<JobId>,
    stopping: Vec<JobId>,
    starting: Vec<JobId>,
}

impl Policy for Themis {
    fn schedule(&mut self, round: &mut Round) {
        let (jobs, wanted_gpus) = self.catch_up(round);
        let total_gpus = u64::from(round.total_gpus().max(1));
        for class in &mut self.classes {
            let private_gpus = total_gpus.div_ceil(jobs.max(1)) as f64;
            class.private_rate = (private_gpus / f64::from(class.gpus)).min(1.0);
        }
        if wanted_gpus > total_gpus {
            self.solve_level(round.now(), total_gpus as f64);
        } else {
            for class in &mut self.classes {
                class.share.fill(1.0);
            }
        }
        if round.only_counts() && wanted_gpus <= round.total_gpus().into() {
            for class in &mut self.classes {
                class.running.extend(0..class.jobs.len());
            }
        } else {
            self.choose(round);
        }
        self.place(round);
        if self.classes.iter().any(|class| class.running.len() < class.jobs.len()) {
            round.wake_at(round.now() + self.lease_s);
        }
    }
}

impl Themis {
    /// Returns the number of unfinished jobs and their GPUs.
    fn catch_up(&mut self, round: &Round) -> (u64, u64) {
        let elapsed_s = round.now() - std::mem::replace(&mut self.last_round, round.now());
        for class in &mut self.classes {
            class.catch_up(round, elapsed_s);
        }
        self.trial.admit_arrivals(round);
        for job in round.arrivals() {
            let gpus = round.job(job).gpus;
            let index = self.classes.partition_point(|class| class.gpus > gpus);
            if self.classes.get(index).is_none_or(|class| class.gpus != gpus) {
                self.classes.insert(index, SizeClass::new(gpus));
            }
            self.classes[index].add(round, job);
        }
        self.classes.retain(|class| !class.jobs.is_empty());
        self.classes.iter().fold((0, 0), |(jobs, gpus), class| {
            let count = class.jobs.len() as u64;
            (jobs + count, gpus + count * u64::from(class.gpus))
        })
    }

    /// Sets the shares to those of the level at which they add up to the cluster. Their sum falls
    /// as the level rises, so Newton's method can be kept within a bracket.
    fn solve_level(&mut self, now: Time, total_gpus: f64) {
        for class in &mut self.classes {
            class.fit_curves(now);
        }
        let mut low = 0.0;
        let mut high = f64::INFINITY;
        let mut level = self.level.max(1.0);
        let mut last_miss = f64::INFINITY;
        loop {
            let parts = self.classes.iter_mut().map(|class| class.share_out(level));
            let (gpus, fall) = parts.fold((0.0, 0.0), |(a, b), (gpus, fall)| (a + gpus, b + fall));
            let miss = (gpus - total_gpus).abs();
            *(if gpus > total_gpus { &mut low } else { &mut high }) = level;
            // Each share is a hyperbola in the level, so the inverse of the sum is nearly straight.
            let newton = level + (gpus - total_gpus) / fall * (gpus / total_gpus);
            let halved = if high.is_finite() { (low + high) / 2.0 } else { 2.0 * low };
            let converges = low < newton && newton < high && miss <= 0.75 * last_miss;
            let next = if converges { newton } else { halved };
            if miss <= LEVEL_TOLERANCE * total_gpus || !(low < next && next < high) {
                break self.level = level;
            }
            level = next;
            last_miss = if converges { miss } else { f64::INFINITY };
        }
    }

    /// Makes the jobs that a refill in order of rank places their classes' running ones.
    fn choose(&mut self, round: &mut Round) {
        self.trial.begin(round);
        self.choose_above_bar(round);
        let first_arrival = round.first_arrival();
        for (index, class) in self.classes.iter_mut().enumerate() {
            if self.trial.may_take(round, class.gpus) {
                self.heads.extend(class.rank_at(0, first_arrival).map(|rank| (rank, index, 0)));
            }
        }
        while let Some(next) = (0..self.heads.len()).min_by_key(|&head| &self.heads[head].0) {
            let ((.., job), index, position) = self.heads[next];
            let class = &mut self.classes[index];
            let offer = self.trial.offer(round, job, class.gpus);
            if offer == Offer::Taken {
                let priority = class.choose(position);
                if self.trial.may_take(round, GPUS_BELOW_BAR) {
                    self.bar = priority;
                }
            }
            if offer != Offer::SizeRefused
                && self.trial.may_take(round, class.gpus)
                && let Some(rank) = class.rank_at(position + 1, first_arrival)
            {
                self.heads[next] = (rank, index, position + 1);
            } else {
                self.heads.swap_remove(next);
            }
        }
    }

    /// Raises the bar until the jobs above it fit, and chooses those. Where the order of placing
    /// matters, it chooses none.
    fn choose_above_bar(&mut self, round: &Round) {
        for class in &mut self.classes {
            class.set_priorities();
        }
        if !round.only_counts() {
            self.bar = f64::INFINITY;
        }
        let mut growth = FIRST_RAISE;
        loop {
            let gpus: u64 = self.classes.iter_mut().map(|class| class.choose_above(self.bar)).sum();
            if gpus <= round.total_gpus().into() {
                self.trial.count(gpus as u32);
                return;
            }
            self.bar = self.bar.max(f64::MIN_POSITIVE) * growth;
            growth = growth * growth * growth;
        }
    }

    /// Refills with the chosen jobs alone, largest first.
    fn place(&mut self, round: &mut Round) {
        if !round.only_counts() {
            round.clear();
            self.laid_out.clear();
            for class in &mut self.classes {
                class.running.retain(|&index| round.place(class.jobs[index]));
                self.laid_out.extend(class.running.iter().map(|&index| class.jobs[index]));
            }
            return;
        }
        for class in &mut self.classes {
            class.list_changes(&mut self.stopping, &mut self.starting);
        }
        self.stopping.sort_unstable();
        self.starting.sort_unstable();
        // Jobs stop in the order in which they were last placed.
        for job in self.laid_out.drain(..) {
            if self.stopping.binary_search(&job).is_ok() {
                round.release(job);
            }
        }
        for job in self.stopping.drain(..) {
            if round.is_placed(job) {
                round.release(job);
            }
        }
        for job in self.starting.drain(..) {
            assert!(round.place(job), "a job that was counted in must fit");
        }
    }
}
