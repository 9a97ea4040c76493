//! The arithmetic of one running job. Schedules are chaotic, so the order of its operations is part
//! of the model.

use crate::{JobId, Time};

/// A job predicted to end this close after a round ends in it.
pub(super) const END_TOLERANCE_S: f64 = 1e-4;

/// A running job as of `since`. It fills one cache line.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(64))]
pub(super) struct Running {
    pub job: JobId,
    /// `false` in the record of a seat whose job has yet to start, or has gone.
    pub is_live: bool,
    /// Whether `since` is when the job resumed after a preemption.
    has_just_resumed: bool,
    /// One more than the position of the group whose speed `compute_s` includes, or 0.
    pub group: u16,
    pub end: Time,
    pub unpaid_s: f64,
    /// The iteration time that the policy set, to which `network_s` is added.
    pub compute_s: f64,
    pub network_s: f64,
    since: Time,
    iterations_left: f64,
    run_s: f64,
}

const _: () = assert!(size_of::<Running>() == 64);

impl Running {
    #[inline]
    pub fn new(job: JobId, now: Time, iterations: f64, compute_s: f64) -> Self {
        Self {
            job,
            is_live: true,
            has_just_resumed: false,
            group: 0,
            end: Time::NEVER,
            unpaid_s: 0.0,
            compute_s,
            network_s: 0.0,
            since: now,
            iterations_left: iterations,
            run_s: 0.0,
        }
    }

    /// Makes a new record that of a job that has run before.
    #[inline]
    pub fn resume(&mut self, iterations_left: f64, run_s: f64, unpaid_s: f64) {
        self.iterations_left = iterations_left;
        self.run_s = run_s;
        self.unpaid_s = unpaid_s;
        self.has_just_resumed = true;
    }

    pub fn resumed_at(&self, time: Time) -> bool {
        self.has_just_resumed && self.since == time
    }

    #[inline]
    pub fn iteration_s(&self) -> f64 {
        self.compute_s + self.network_s
    }

    /// When the job's restart cost is or was paid.
    #[inline]
    pub fn works_from(&self) -> Time {
        self.since + self.unpaid_s
    }

    /// Makes the job do some of its iterations again.
    pub fn lose(&mut self, iterations: f64) {
        self.iterations_left += iterations;
    }

    pub fn set_iterations_left(&mut self, iterations: f64) {
        self.iterations_left = iterations;
    }

    pub fn elapsed_s(&self, now: Time) -> f64 {
        now - self.since
    }

    /// The part of the elapsed time that did not go into a restart.
    pub fn active_s(&self, now: Time) -> f64 {
        (now - self.since - self.unpaid_s).max(0.0)
    }

    /// As of `since`, at the present pace.
    pub fn work_left_s(&self) -> f64 {
        self.iterations_left * self.iteration_s()
    }

    pub fn left_after_work(&self, work_s: f64) -> f64 {
        self.iterations_left - work_s / self.iteration_s()
    }

    /// Like [`Self::catch_up`], for a job that worked for only `work_s` of its active time.
    pub fn credit_work(&mut self, now: Time, work_s: f64) {
        let iterations_left = self.left_after_work(work_s);
        self.catch_up(now);
        self.iterations_left = iterations_left;
    }

    #[inline]
    pub fn works_until(&self, then: Time, overhead_s: f64) -> bool {
        then - self.since > overhead_s && self.end != Time::NEVER
    }

    #[inline]
    pub fn iterations_left(&self, now: Time) -> f64 {
        if now == self.since { self.iterations_left } else { self.left_after(now, self.unpaid_s) }
    }

    #[inline]
    pub fn run_s(&self, now: Time) -> f64 {
        if now == self.since { self.run_s } else { self.run_s + now.0 - self.since.0 }
    }

    #[inline]
    pub fn catch_up(&mut self, now: Time) {
        if now != self.since {
            self.credit(self.since, now, self.unpaid_s);
            self.has_just_resumed = false;
        }
    }

    /// `since` is the record's own. A loop whose jobs all have one works out the elapsed time once.
    #[inline]
    pub fn credit(&mut self, since: Time, now: Time, overhead_s: f64) {
        debug_assert_eq!(since, self.since);
        self.since = since;
        self.iterations_left = self.left_after(now, overhead_s);
        self.unpaid_s = (self.unpaid_s - (now - self.since)).max(0.0);
        self.run_s = self.run_s + now.0 - self.since.0;
        self.since = now;
    }

    #[inline]
    pub fn predict(&mut self) {
        self.end = self.since + self.unpaid_s + self.iterations_left * self.iteration_s();
    }

    #[inline]
    fn left_after(&self, now: Time, overhead_s: f64) -> f64 {
        self.iterations_left - (now - self.since - overhead_s).max(0.0) / self.iteration_s()
    }
}
