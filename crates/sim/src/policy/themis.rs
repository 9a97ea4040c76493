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
//! few passes of plain arithmetic over arrays, and sorts only the jobs that could be chosen.

use std::cmp::{Ordering, Reverse};

use super::trial::{Offer, Trial};
use super::{Policy, PolicyDef, PolicyPlan, Score};
use crate::config::{Kind, Param};
use crate::{JobId, Round, Time};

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
        Ok(PolicyPlan::new(move |_| Themis { lease_s, ..Themis::default() })
            .refills()
            .handles_failures()
            .cost(200.0))
    },
)
.params(&[&LEASE_S.decl]);

/// Stands for 1 / seconds run, for a job that has not run.
const UNRUN_BOOST: f64 = 1e9;
/// Keeps the ratios to a job's remaining time finite.
const MIN_REMAINING_S: f64 = 1e-9;
/// The level is solved until the shares fill the cluster to within this fraction.
const LEVEL_TOLERANCE: f64 = 1e-10;
/// Sums are kept in so many parts, which lets the compiler use vector instructions without changing a bit.
const LANES: usize = 4;

/// The unfinished jobs of one size, in no order. Each array has one entry per job.
#[derive(Default)]
struct SizeClass {
    gpus: u32,
    /// The pace that a private 1/n of the cluster would give them.
    private_rate: f64,
    jobs: Vec<JobId>,
    submit_s: Vec<f64>,
    remaining_s: Vec<f64>,
    run_s: Vec<f64>,
    /// How long the work done so far would have taken in private.
    private_spent_s: Vec<f64>,
    /// The sum of share times elapsed time.
    due_s: Vec<f64>,
    share: Vec<f64>,
    /// The indices of the running jobs.
    running: Vec<usize>,
    /// At a level v a job's share is 1 / (v x slope - offset), and at most 1.
    curves: Vec<Curves>,
    /// The best jobs, in order.
    shortlist: Vec<Bid>,
    /// How far down the shortlist the last round went: a guess at the length that the next needs.
    last_offered: usize,
}

#[derive(Clone, Copy)]
struct Curves {
    slope: [f64; LANES],
    offset: [f64; LANES],
}

/// A job's share over its seconds run, and its index.
type Bid = (Reverse<Score>, u32);
/// A bid with all that breaks ties: deficit, share, and the order of the list, in which jobs stand
/// by descending size with this round's arrivals behind them.
type Rank = (Reverse<[Score; 3]>, i64, JobId);

impl SizeClass {
    fn add(&mut self, round: &Round, job: JobId) {
        self.jobs.push(job);
        self.submit_s.push(round.job(job).submit.0);
        self.remaining_s.push(round.remaining_s(job).max(MIN_REMAINING_S));
        for zeroed in [&mut self.run_s, &mut self.private_spent_s, &mut self.due_s, &mut self.share]
        {
            zeroed.push(0.0);
        }
    }

    /// Credits the time since the last round and drops the jobs that have ended.
    fn catch_up(&mut self, round: &Round, elapsed_s: f64) {
        for (due_s, share) in self.due_s.iter_mut().zip(&self.share) {
            *due_s += share * elapsed_s;
        }
        // From the back, so that a removal moves no job that is still to come.
        self.running.sort_unstable();
        while let Some(index) = self.running.pop() {
            let job = self.jobs[index];
            if round.has_ended(job) {
                self.jobs.swap_remove(index);
                let Self { submit_s, remaining_s, run_s, private_spent_s, due_s, share, .. } = self;
                for column in [submit_s, remaining_s, run_s, private_spent_s, due_s, share] {
                    column.swap_remove(index);
                }
                continue;
            }
            let remaining_s = round.remaining_s(job).max(MIN_REMAINING_S);
            let done_s = std::mem::replace(&mut self.remaining_s[index], remaining_s) - remaining_s;
            // A failure can undo more than was credited, since the private rate changes.
            self.private_spent_s[index] =
                (self.private_spent_s[index] + done_s / self.private_rate).max(0.0);
            self.run_s[index] = round.run_s(job);
        }
    }

    fn fit_curves(&mut self, now: Time) {
        let slowdown = 1.0 / self.private_rate;
        let fit = |submit_s: &[f64], remaining_s: &[f64], spent_s: &[f64]| {
            // A lane with no job gets a share of 0.
            let mut curves = Curves { slope: [0.0; LANES], offset: [f64::NEG_INFINITY; LANES] };
            for (lane, remaining_s) in remaining_s.iter().enumerate() {
                let per_s = 1.0 / remaining_s;
                curves.slope[lane] = spent_s[lane] * per_s + slowdown;
                curves.offset[lane] = (now.0 - submit_s[lane]) * per_s;
            }
            curves
        };
        let (submit_s, submit_rest) = self.submit_s.as_chunks::<LANES>();
        let (remaining_s, remaining_rest) = self.remaining_s.as_chunks::<LANES>();
        let (spent_s, spent_rest) = self.private_spent_s.as_chunks::<LANES>();
        self.curves.clear();
        let chunks = submit_s.iter().zip(remaining_s).zip(spent_s);
        self.curves
            .extend(chunks.map(|((submit_s, left_s), spent_s)| fit(submit_s, left_s, spent_s)));
        self.curves.push(fit(submit_rest, remaining_rest, spent_rest));
    }

    /// Sets the shares that `level` calls for. Returns the GPUs that they add up to, and how fast
    /// that falls as the level rises.
    fn share_out(&mut self, level: f64) -> (f64, f64) {
        let (mut totals, mut falls) = ([0.0; LANES], [0.0; LANES]);
        self.share.resize(self.curves.len() * LANES, 0.0);
        for (shares, curves) in self.share.as_chunks_mut::<LANES>().0.iter_mut().zip(&self.curves) {
            for lane in 0..LANES {
                let stretch = level * curves.slope[lane] - curves.offset[lane];
                let share = 1.0 / if stretch > 1.0 { stretch } else { 1.0 };
                shares[lane] = share;
                totals[lane] += share;
                falls[lane] += share * share * if share < 1.0 { curves.slope[lane] } else { 0.0 };
            }
        }
        self.share.truncate(self.jobs.len());
        let in_gpus = |parts: [f64; LANES]| parts.iter().sum::<f64>() * f64::from(self.gpus);
        (in_gpus(totals), in_gpus(falls))
    }

    #[inline]
    fn rank(&self, &(Reverse(priority), index): &Bid, first_arrival: JobId) -> Rank {
        let (index, job) = (index as usize, self.jobs[index as usize]);
        let deficit_s = self.due_s[index] - self.run_s[index];
        let standing = if job < first_arrival { -i64::from(self.gpus) } else { 0 };
        (Reverse([priority, deficit_s.into(), self.share[index].into()]), standing, job)
    }

    /// Lists the best `count` jobs. Most of the others fall at one comparison with a cutoff.
    fn draw_shortlist(&mut self, count: usize, first_arrival: JobId) {
        let mut list = std::mem::take(&mut self.shortlist);
        let order = |a: &Bid, b: &Bid| match a.0.cmp(&b.0) {
            Ordering::Equal => self.break_tie(a, b, first_arrival),
            order => order,
        };
        list.clear();
        let mut cutoff = 0.0;
        for ((share, &run_s), index) in self.share.iter().zip(&self.run_s).zip(0..) {
            let priority = priority(*share, run_s);
            if priority >= cutoff {
                list.push((Reverse(priority.into()), index));
                if list.len() > 2 * count {
                    let last = list.select_nth_unstable_by(count - 1, order).1.1 as usize;
                    list.truncate(count);
                    cutoff = self::priority(self.share[last], self.run_s[last]);
                }
            }
        }
        list.sort_unstable_by(order);
        list.truncate(count);
        self.shortlist = list;
    }

    #[inline(never)]
    fn break_tie(&self, a: &Bid, b: &Bid, first_arrival: JobId) -> Ordering {
        self.rank(a, first_arrival).cmp(&self.rank(b, first_arrival))
    }

    /// The rank of the job at `position` in the class. Positions are asked for in turn, from 0.
    fn rank_at(&mut self, position: usize, first_arrival: JobId) -> Option<Rank> {
        if position == 0 {
            self.draw_shortlist(self.last_offered + self.last_offered / 4 + 2, first_arrival);
        } else if position == self.shortlist.len() && position < self.jobs.len() {
            self.draw_shortlist(4 * position, first_arrival);
        }
        self.last_offered = position;
        self.shortlist.get(position).map(|bid| self.rank(bid, first_arrival))
    }
}

#[inline]
fn priority(share: f64, run_s: f64) -> f64 {
    if run_s > 0.0 { share / run_s } else { share * UNRUN_BOOST }
}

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
    running: Vec<JobId>,
    /// Sorted.
    chosen: Vec<JobId>,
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
                self.classes.insert(index, SizeClass { gpus, ..SizeClass::default() });
            }
            self.classes[index].add(round, job);
        }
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
        let (mut low, mut high) = (0.0, f64::INFINITY);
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
            (level, last_miss) = (next, if converges { miss } else { f64::INFINITY });
        }
    }

    /// Makes the jobs that a refill in order of rank places their classes' running ones.
    fn choose(&mut self, round: &mut Round) {
        let first_arrival = round.first_arrival();
        let head = |class: &mut SizeClass, index, position| {
            class.rank_at(position, first_arrival).map(|rank| (rank, index, position))
        };
        for (index, class) in self.classes.iter_mut().enumerate() {
            self.heads.extend(head(class, index, 0));
        }
        self.trial.begin(round);
        while let Some(next) = (0..self.heads.len()).min_by_key(|&head| &self.heads[head].0) {
            let ((.., job), index, position) = self.heads[next];
            let class = &mut self.classes[index];
            let offer = self.trial.offer(round, job, class.gpus);
            if offer == Offer::Taken {
                class.running.push(class.shortlist[position].1 as usize);
            }
            match (offer != Offer::SizeRefused).then(|| head(class, index, position + 1)) {
                Some(Some(following)) => self.heads[next] = following,
                _ => drop(self.heads.swap_remove(next)),
            }
        }
    }

    /// Refills with the chosen jobs alone, largest first.
    fn place(&mut self, round: &mut Round) {
        if !round.only_counts() {
            round.clear();
            self.running.clear();
            for class in &mut self.classes {
                class.running.retain(|&index| round.place(class.jobs[index]));
                self.running.extend(class.running.iter().map(|&index| class.jobs[index]));
            }
            return;
        }
        self.chosen.clear();
        for class in &self.classes {
            self.chosen.extend(class.running.iter().map(|&index| class.jobs[index]));
        }
        self.chosen.sort_unstable();
        for &job in &self.running {
            if round.is_placed(job) && self.chosen.binary_search(&job).is_err() {
                round.release(job);
            }
        }
        for &job in &self.chosen {
            assert!(round.is_placed(job) || round.place(job), "a job that was counted in must fit");
        }
        std::mem::swap(&mut self.running, &mut self.chosen);
    }
}
