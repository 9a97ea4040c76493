//! When jobs save, and what a failure costs them.
//!
//! A job's life is a cycle of work and saves, which stands still while it waits or restarts. Saves
//! are no events: how many there were is worked out whenever the job's state changes.

use super::running::{END_TOLERANCE_S, Running};
use crate::{Job, JobId, Time};

/// A job that fails so often in a row, and completes no save, will never end.
const MAX_TRIES: u32 = 10_000;
/// After so many, the same holds if its longest try lasted under this share of what it needs. With
/// random failures it would then take millions of tries.
const TELLING_TRIES: u32 = 100;
const HOPELESS_SHARE: f64 = 0.25;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Interval {
    /// Infinite for jobs that never save.
    Seconds(f64),
    /// For each job, the root of twice the cost over the rate at which its nodes fail (Young,
    /// Communications of the ACM 17, 1974).
    Young,
}

#[derive(Clone, Debug)]
pub(crate) struct SaveRules {
    pub interval: Interval,
    pub cost_s: f64,
    /// Failures per second of one node of each group.
    pub failure_rates: Vec<f64>,
}

/// When a running job saves, for as long as it keeps its nodes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SaveSchedule {
    /// The start of one of its stretches of work.
    from: Time,
    interval_s: f64,
    cost_s: f64,
}

impl SaveSchedule {
    /// How long the job has worked at `time` since its last complete save.
    #[inline]
    pub fn unsaved_s(&self, time: Time) -> f64 {
        ((time - self.from).max(0.0) % (self.interval_s + self.cost_s)).min(self.interval_s)
    }
}

/// Where a job is between two saves.
#[derive(Clone, Copy, Debug)]
struct Cycle {
    interval_s: f64,
    cost_s: f64,
    /// Since the last complete save.
    worked_s: f64,
    /// How far a save has come.
    saving_s: f64,
}

/// What a job did in a stretch of time.
struct Passage {
    work_s: f64,
    saving_s: f64,
    /// Those that were completed.
    saves: f64,
    cycle: Cycle,
}

impl Cycle {
    fn until_save_s(&self) -> f64 {
        if self.saving_s > 0.0 { 0.0 } else { (self.interval_s - self.worked_s).max(0.0) }
    }

    /// The saves that `work_s` more work calls for. There is none at the very end.
    fn saves_in(&self, work_s: f64) -> f64 {
        let beyond_s = work_s - self.until_save_s() - END_TOLERANCE_S;
        if beyond_s > 0.0 { (beyond_s / self.interval_s).ceil() } else { 0.0 }
    }

    /// Lets `active_s` pass for a job that has `work_left_s` to do.
    fn pass(&self, active_s: f64, work_left_s: f64) -> Passage {
        let Self { interval_s, cost_s, .. } = *self;
        let saves_left = self.saves_in(work_left_s);
        let first_save_s = self.until_save_s() + cost_s - self.saving_s;
        let mut saves = 0.0;
        let mut start = *self;
        let mut rest_s = active_s;
        if saves_left > 0.0 && active_s >= first_save_s {
            let period_s = interval_s + cost_s;
            let more = ((active_s - first_save_s) / period_s).floor().min(saves_left - 1.0);
            saves = 1.0 + more;
            start = self.restarted();
            rest_s = (active_s - first_save_s - more * period_s).max(0.0);
        }
        let work_s = if saves < saves_left { rest_s.min(start.until_save_s()) } else { rest_s };
        let cycle = Self {
            worked_s: start.worked_s + work_s,
            saving_s: (start.saving_s + (rest_s - work_s)).min(cost_s),
            ..start
        };
        let saving_s = saves * cost_s + cycle.saving_s - self.saving_s;
        Passage { work_s: active_s - saving_s, saving_s, saves, cycle }
    }

    fn restarted(self) -> Self {
        Self { worked_s: 0.0, saving_s: 0.0, ..self }
    }
}

/// Where a job's GPU time went.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Spending {
    pub held_gpu_s: f64,
    /// Lost work included.
    pub work_gpu_s: f64,
    /// Lost to failures, and lost to the policy.
    pub fallen_back_gpu_s: f64,
    pub taken_back_gpu_s: f64,
    pub saving_gpu_s: f64,
    pub interruptions: u32,
}

/// What a job has been charged for since it was last brought up to date.
#[derive(Clone, Copy, Debug, Default)]
struct Booked {
    held_s: f64,
    work_s: f64,
    saving_s: f64,
    saves: f64,
}

#[derive(Clone, Copy, Debug)]
struct Record {
    cycle: Cycle,
    /// Those that it runs on now.
    gpus: f64,
    /// As of its last complete save.
    saved_iterations_left: f64,
    unsaved_gpu_s: f64,
    spending: Spending,
    booked: Booked,
    /// Its failures since that save, how long it has run since the last, and the longest that was.
    tries: u32,
    try_s: f64,
    longest_try_s: f64,
}

pub(super) struct Checkpoints {
    pub rules: SaveRules,
    /// By job.
    records: Vec<Record>,
}

impl Checkpoints {
    pub fn new(rules: SaveRules, jobs: &[Job]) -> Self {
        let cycle =
            Cycle { interval_s: f64::INFINITY, cost_s: rules.cost_s, worked_s: 0.0, saving_s: 0.0 };
        let record = |job: &Job| Record {
            cycle,
            gpus: 0.0,
            saved_iterations_left: job.iterations,
            unsaved_gpu_s: 0.0,
            spending: Spending::default(),
            booked: Booked::default(),
            tries: 0,
            try_s: 0.0,
            longest_try_s: 0.0,
        };
        Self { records: jobs.iter().map(record).collect(), rules }
    }

    pub fn spending(&self, job: JobId) -> Spending {
        self.records[job.index()].spending
    }

    pub fn schedule(&self, running: &Running) -> SaveSchedule {
        let Cycle { interval_s, cost_s, worked_s, saving_s } =
            self.records[running.job.index()].cycle;
        SaveSchedule { from: running.works_from() + -(worked_s + saving_s), interval_s, cost_s }
    }

    #[inline(never)]
    pub fn iterations_left(&self, running: &Running, now: Time) -> f64 {
        running.left_after_work(self.passage(running, now).work_s)
    }

    pub fn is_saving(&self, running: &Running, time: Time) -> bool {
        self.passage(running, time).cycle.saving_s > 0.0
    }

    /// What saves add to the time that a job, which is up to date, has left.
    #[inline(never)]
    pub fn saves_left_s(&self, running: &Running) -> f64 {
        let cycle = &self.records[running.job.index()].cycle;
        let saves = cycle.saves_in(running.work_left_s());
        if saves > 0.0 && saves.is_finite() { saves * cycle.cost_s - cycle.saving_s } else { 0.0 }
    }

    #[cold]
    #[inline(never)]
    pub fn catch_up(&mut self, running: &mut Running, now: Time) {
        if running.elapsed_s(now) == 0.0 {
            return;
        }
        let Passage { work_s, saves, cycle, .. } = self.book(running, now);
        let record = &mut self.records[running.job.index()];
        record.try_s += running.elapsed_s(now);
        record.cycle = cycle;
        record.booked = Booked::default();
        if saves > 0.0 {
            record.saved_iterations_left = running.left_after_work(work_s - cycle.worked_s);
            record.tries = 0;
            record.longest_try_s = 0.0;
            record.try_s = cycle.worked_s + cycle.saving_s;
        }
        running.credit_work(now, work_s);
    }

    /// Says that a job now runs on `gpus` of nodes that fail at `failure_rate`. Returns whether its
    /// end has to be predicted again; otherwise even the rounding of its progress is left alone.
    pub fn resize(
        &mut self,
        running: &mut Running,
        now: Time,
        gpus: f64,
        failure_rate: f64,
    ) -> bool {
        let interval_s = match self.rules.interval {
            Interval::Seconds(interval_s) => interval_s,
            Interval::Young => (2.0 * self.rules.cost_s / failure_rate).sqrt(),
        };
        if interval_s == self.records[running.job.index()].cycle.interval_s {
            self.book(running, now);
        } else {
            self.catch_up(running, now);
        }
        let record = &mut self.records[running.job.index()];
        record.gpus = gpus;
        record.cycle.interval_s = interval_s;
        running.elapsed_s(now) == 0.0
    }

    /// Notes that the policy has taken back work worth `gpu_s` from a job that is up to date.
    pub fn note_loss(&mut self, running: &Running, gpu_s: f64, now: Time) {
        let record = &mut self.records[running.job.index()];
        record.spending.taken_back_gpu_s += gpu_s;
        record.unsaved_gpu_s = (record.unsaved_gpu_s - gpu_s).max(0.0);
        record.saved_iterations_left =
            record.saved_iterations_left.max(running.iterations_left(now));
    }

    /// For a job that is up to date.
    pub fn mark_saved(&mut self, running: &Running, now: Time) {
        let record = &mut self.records[running.job.index()];
        record.saved_iterations_left = running.iterations_left(now);
        record.cycle = record.cycle.restarted();
        record.unsaved_gpu_s = 0.0;
    }

    /// Takes a job that is up to date back to its last complete save.
    pub fn fall_back(&mut self, running: &mut Running) {
        let record = &mut self.records[running.job.index()];
        record.spending.fallen_back_gpu_s += std::mem::take(&mut record.unsaved_gpu_s);
        record.cycle = record.cycle.restarted();
        running.set_iterations_left(record.saved_iterations_left);
    }

    /// For a job whose node goes down.
    pub fn interrupt(&mut self, running: &mut Running, now: Time, is_planned: bool) {
        self.catch_up(running, now);
        let record = &mut self.records[running.job.index()];
        record.spending.interruptions += 1;
        if !is_planned {
            record.tries += 1;
            record.longest_try_s = record.longest_try_s.max(std::mem::take(&mut record.try_s));
            self.fall_back(running);
        }
    }

    /// How often a job has failed in a row, if that shows that it will never end.
    pub fn hopeless_tries(&self, running: &Running, restart_s: f64) -> Option<u32> {
        let Record { cycle, saved_iterations_left, tries, longest_try_s, .. } =
            self.records[running.job.index()];
        let work_s = saved_iterations_left * running.iteration_s();
        let needed_s = restart_s + work_s.min(cycle.interval_s + cycle.cost_s);
        let falls_far_short = work_s.is_finite() && longest_try_s < HOPELESS_SHARE * needed_s;
        (tries >= MAX_TRIES || tries >= TELLING_TRIES && falls_far_short).then_some(tries)
    }

    /// Charges a job for the time up to `now`, on the GPUs that it has had.
    fn book(&mut self, running: &Running, now: Time) -> Passage {
        let passage = self.passage(running, now);
        let booked = Booked {
            held_s: running.elapsed_s(now),
            // Under a policy that moves in steps, a job that is done holds on until the next.
            work_s: passage.work_s.min(running.work_left_s()),
            saving_s: passage.saving_s,
            saves: passage.saves,
        };
        let record = &mut self.records[running.job.index()];
        let before = std::mem::replace(&mut record.booked, booked);
        let gpus = record.gpus;
        let work_gpu_s = (booked.work_s - before.work_s) * gpus;
        record.spending.held_gpu_s += (booked.held_s - before.held_s) * gpus;
        record.spending.work_gpu_s += work_gpu_s;
        record.spending.saving_gpu_s += (booked.saving_s - before.saving_s) * gpus;
        record.unsaved_gpu_s += work_gpu_s;
        if booked.saves > before.saves {
            record.unsaved_gpu_s = passage.cycle.worked_s * gpus;
        }
        passage
    }

    fn passage(&self, running: &Running, now: Time) -> Passage {
        self.records[running.job.index()].cycle.pass(running.active_s(now), running.work_left_s())
    }
}
