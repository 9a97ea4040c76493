//! How far each job has come, and when the running ones will end.
//!
//! A running job is brought up to date only when its state changes. The exception is the
//! `every-round` overhead mode, whose definition touches every running job in every round.

use prefetch_index::prefetch_index;

use super::overhead::{Overhead, OverheadMode};
use super::running::Running;
use crate::collections::{Pool, Tournament};
use crate::{Job, JobId, JobResult, Time, Workload};

/// A job predicted to end this close after a round ends in it.
pub(crate) const END_TOLERANCE_S: f64 = 1e-4;

/// The number under which a job is filed while it is placed or running. Seats are reused, so tables
/// by seat grow with the cluster and not with the trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Seat(pub u32);

impl Seat {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The entries of `Progress::standings`. Zero, so that the table starts as untouched pages.
const UNSEATED: u32 = 0;
const ENDED: u32 = 1;
const FIRST_SEAT: u32 = 2;

#[derive(Clone, Copy, Debug)]
struct ModelTimes {
    solo_iteration_s: f64,
    restart_s: f64,
}

pub(crate) struct Progress<'a> {
    pub now: Time,
    pub mode: OverheadMode,
    /// For the jobs that have arrived. Complete for a job once it has ended or [`Self::close`] has
    /// been called.
    pub results: Vec<JobResult>,
    pub preemptions: u64,
    jobs: &'a [Job],
    standings: Vec<u32>,
    /// As of each job's last preemption. Empty until the first.
    iterations_left: Vec<f64>,
    models: Vec<ModelTimes>,
    seats: Pool<Running>,
    /// Predicted ends by seat. Unused in the `every-round` mode, where all of them move in each round.
    ends: Tournament,
    /// In that mode, the jobs that are about to be ended.
    due: Vec<Seat>,
}

impl<'a> Progress<'a> {
    pub fn new(workload: &'a Workload, overhead: &Overhead) -> Self {
        let jobs = &workload.jobs;
        let times = |model| ModelTimes {
            solo_iteration_s: overhead.solo_iteration_s(model),
            restart_s: overhead.restart_s(model),
        };
        Self {
            now: jobs.first().map_or(Time(0.0), |job| job.submit),
            mode: overhead.mode,
            results: Vec::with_capacity(jobs.len()),
            preemptions: 0,
            jobs,
            standings: vec![UNSEATED; jobs.len()],
            iterations_left: Vec::new(),
            models: workload.models.iter().map(times).collect(),
            seats: Pool::default(),
            ends: Tournament::default(),
            due: Vec::new(),
        }
    }

    /// Jobs arrive in order.
    #[inline]
    pub fn admit(&mut self, job: &Job) {
        self.results.push(JobResult {
            id: job.id,
            gpus: job.gpus,
            preemptions: 0,
            submit: job.submit,
            start: Time::NEVER,
            end: Time::NEVER,
            run_s: 0.0,
        });
    }

    #[inline]
    pub fn seat(&self, job: JobId) -> Option<Seat> {
        self.standings[job.index()].checked_sub(FIRST_SEAT).map(Seat)
    }

    /// Seats a job that has no seat and has not ended.
    #[inline]
    pub fn take_seat(&mut self, job: JobId) -> Seat {
        let seat = self.seats.take();
        self.standings[job.index()] = FIRST_SEAT + seat;
        Seat(seat)
    }

    /// For a job that is not running.
    #[inline]
    pub fn leave_seat(&mut self, job: JobId, seat: Seat) {
        self.standings[job.index()] = UNSEATED;
        self.seats.give_back(seat.0);
    }

    /// Between rounds, the seated jobs are the running ones.
    #[inline]
    pub fn seated_jobs(&self) -> usize {
        self.seats.in_use()
    }

    #[inline]
    pub fn running(&self) -> impl Iterator<Item = (Seat, &Running)> {
        (0..).map(Seat).zip(self.seats.records()).filter(|(_, running)| running.is_live)
    }

    #[inline]
    pub fn running_in(&self, seat: Seat) -> Option<&Running> {
        Some(&self.seats[seat.0]).filter(|running| running.is_live)
    }

    #[inline]
    pub fn running_job(&self, job: JobId) -> Option<&Running> {
        self.running_in(self.seat(job)?)
    }

    #[inline]
    pub fn has_ended(&self, job: JobId) -> bool {
        self.standings[job.index()] == ENDED
    }

    #[inline]
    pub fn solo_iteration_s(&self, job: JobId) -> f64 {
        self.model_iteration_s(self.jobs[job.index()].model)
    }

    #[inline]
    pub fn model_iteration_s(&self, model: u32) -> f64 {
        self.models[model as usize].solo_iteration_s
    }

    #[inline]
    pub fn restart_s(&self, job: JobId) -> f64 {
        self.models[self.jobs[job.index()].model as usize].restart_s
    }

    #[inline]
    pub fn iterations_left(&self, job: JobId) -> f64 {
        match self.running_job(job) {
            Some(running) => running.iterations_left(self.now),
            None if self.has_ended(job) => 0.0,
            None if self.results.get(job.index()).is_some_and(|so_far| so_far.preemptions > 0) => {
                self.iterations_left[job.index()]
            }
            None => self.jobs[job.index()].iterations,
        }
    }

    #[inline]
    pub fn remaining_s(&self, job: JobId) -> f64 {
        self.iterations_left(job) * self.solo_iteration_s(job)
    }

    #[inline]
    pub fn run_s(&self, job: JobId) -> f64 {
        match self.running_job(job) {
            Some(running) => running.run_s(self.now),
            None => self.results.get(job.index()).map_or(0.0, |so_far| so_far.run_s),
        }
    }

    /// Starts or resumes a seated job at solo speed.
    #[inline(always)]
    pub fn start(&mut self, job: JobId, seat: Seat) {
        let (&Job { iterations, model, .. }, now) = (&self.jobs[job.index()], self.now);
        let (times, result) = (self.models[model as usize], &mut self.results[job.index()]);
        let mut running =
            Running::new(job, now, iterations, times.solo_iteration_s, times.restart_s);
        if result.preemptions == 0 {
            result.start = now;
        } else {
            let pays = self.mode == OverheadMode::Restart;
            running.resume(self.iterations_left[job.index()], result.run_s, pays);
        }
        running.predict();
        if self.mode != OverheadMode::EveryRound {
            self.ends.insert(seat.0, running.end);
        }
        self.seats[seat.0] = running;
    }

    /// Brings a running job up to date, lets `change` alter it, and predicts its end again.
    #[inline]
    pub fn update(&mut self, job: JobId, change: impl FnOnce(&mut Running)) {
        self.update_in(self.seat(job).expect("only a running job is updated"), change);
    }

    #[inline]
    pub fn update_in(&mut self, seat: Seat, change: impl FnOnce(&mut Running)) {
        let running = &mut self.seats[seat.0];
        running.catch_up(self.now);
        change(running);
        running.predict();
        if self.mode != OverheadMode::EveryRound {
            self.ends.update(seat.0, running.end);
        }
    }

    #[inline]
    pub fn preempt(&mut self, job: JobId, seat: Seat) {
        if self.iterations_left.is_empty() {
            self.iterations_left = vec![0.0; self.jobs.len()];
        }
        self.iterations_left[job.index()] = self.seats[seat.0].iterations_left(self.now);
        self.preemptions += 1;
        self.stop(seat, UNSEATED).preemptions += 1;
    }

    /// Ends a job that was never seated.
    pub fn end_untimed(&mut self, job: JobId, run_s: f64) {
        let result = &mut self.results[job.index()];
        (result.end, result.run_s) = (self.now, run_s);
        self.standings[job.index()] = ENDED;
    }

    #[inline]
    pub fn next_end(&self) -> Time {
        if self.mode == OverheadMode::EveryRound {
            self.running().fold(Time::NEVER, |first, (_, running)| first.min(running.end))
        } else {
            self.ends.earliest()
        }
    }

    /// Whether any job gets work done between now and `then`.
    pub fn works_until(&self, then: Time) -> bool {
        let works = |running: &Running| {
            let pays_again = self.mode == OverheadMode::EveryRound;
            running.works_until(then, if pays_again { running.restart_s } else { running.unpaid_s })
        };
        // The job that ends first nearly always does, which spares a walk over empty seats.
        then > self.now
            && (self.ends.first_by(Time(f64::MAX)).is_some_and(|seat| works(&self.seats[seat]))
                || self.running().any(|(_, running)| works(running)))
    }

    /// Moves the clock. [`Self::end_due_job`] then ends the jobs that are due.
    #[inline(always)]
    pub fn advance(&mut self, now: Time) {
        self.now = now;
        if self.mode == OverheadMode::EveryRound {
            self.credit_all();
        }
    }

    /// Ends a job that is due, in no particular order, and tells the seat that it had.
    #[inline(always)]
    pub fn end_due_job(&mut self) -> Option<(JobId, Seat)> {
        let seat = if self.mode == OverheadMode::EveryRound {
            self.due.pop()?
        } else {
            Seat(self.ends.first_by(self.now + END_TOLERANCE_S)?)
        };
        let job = self.seats[seat.0].job;
        self.stop(seat, ENDED).end = self.now;
        Some((job, seat))
    }

    #[inline(never)]
    fn credit_all(&mut self) {
        let (now, due) = (self.now, self.now + END_TOLERANCE_S);
        let seats = (0..).map(Seat).zip(self.seats.records_mut());
        for (seat, running) in seats.filter(|(_, running)| running.is_live) {
            if running.end <= due {
                self.due.push(seat);
            }
            running.credit(now, running.restart_s);
            running.predict();
        }
    }

    /// Completes the results of a stalled run.
    pub fn close(&mut self) {
        for running in self.seats.records().iter().filter(|running| running.is_live) {
            self.results[running.job.index()].run_s = running.run_s(self.now);
        }
        self.jobs[self.results.len()..].iter().for_each(|job| self.admit(job));
    }

    /// The seat of the job that ends first among one in `2^depth` of the seats, those around `seat`.
    #[inline]
    pub fn ending_first_near(&self, seat: Seat, depth: u32) -> Option<Seat> {
        self.ends.first_near(seat.0, depth).map(Seat)
    }

    #[inline]
    pub fn prefetch_seat(&self, seat: Seat) {
        prefetch_index(self.seats.records(), seat.index());
        self.ends.prefetch(seat.0);
    }

    #[inline]
    pub fn prefetch_job(&self, job: JobId) {
        prefetch_index(&self.standings, job.index());
        // A result can lie across two cache lines.
        prefetch_index(&self.results, job.index());
        prefetch_index(&self.results, job.index() + 1);
    }

    #[inline(always)]
    fn stop(&mut self, seat: Seat, standing: u32) -> &mut JobResult {
        if self.mode != OverheadMode::EveryRound {
            self.ends.remove(seat.0);
        }
        self.seats.give_back(seat.0);
        let running = &mut self.seats[seat.0];
        running.is_live = false;
        self.standings[running.job.index()] = standing;
        let result = &mut self.results[running.job.index()];
        result.run_s = running.run_s(self.now);
        result
    }
}
