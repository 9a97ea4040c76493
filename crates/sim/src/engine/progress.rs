//! How far each job has come, and when the running ones will end.
//!
//! A running job is brought up to date only when its state changes. The exception is the
//! `every-round` overhead mode, whose definition touches every running job in every round.

mod every_round;
mod saves;

use prefetch_index::prefetch_index;

use super::checkpoints::Checkpoints;
use super::overhead::{Overhead, OverheadMode};
use super::running::{END_TOLERANCE_S, Running};
use super::speeds::Speeds;
use super::{BySeat, Seat};
use crate::cluster::Shape;
use crate::collections::{Bits, Slab, Tournament};
use crate::{Job, JobId, JobResult, Time, Workload};

const JOBS_FETCHED_AHEAD: usize = 8;

/// An entry of `Progress::standings` is one more than the job's seat, so that the table starts as
/// untouched pages, with a flag added once the job has ended.
const UNSEATED: u32 = 0;
const ENDED: u32 = 1 << 31;

#[derive(Clone, Copy, Debug)]
struct ModelTimes {
    solo_iteration_s: f64,
    restart_s: f64,
}

/// A job between two time slices.
#[derive(Clone, Copy, Debug)]
struct Suspension {
    unpaid_s: f64,
    /// The fingerprint of the nodes on which it last ran.
    nodes: Option<u64>,
}

pub(super) struct Progress<'a> {
    pub now: Time,
    pub mode: OverheadMode,
    /// For the jobs that have arrived. Complete for a job once it has ended or [`Self::close`] has
    /// been called.
    pub results: Vec<JobResult>,
    jobs: &'a [Job],
    standings: Vec<u32>,
    /// As of each job's last stop. Empty until the first.
    iterations_left: Vec<f64>,
    /// By job. Empty until the first.
    suspensions: Vec<Option<Suspension>>,
    pub speeds: Speeds<'a>,
    models: Vec<ModelTimes>,
    seats: Slab<Running>,
    /// What each running job would pay for a restart. Empty while overhead is off.
    restart_costs_s: BySeat<f64>,
    /// Predicted ends by seat. Unused in the `every-round` mode, where all of them move in each round.
    ends: Tournament,
    /// In that mode, the seats of the running jobs. Most others are empty.
    credited: Bits,
    /// In that mode, the jobs that are about to be ended.
    due: Vec<Seat>,
    /// In that mode, the earliest end. `None` once that job has stopped or slowed down.
    first_end: Option<Time>,
    /// `None` in a run without failures or checkpoints.
    checkpoints: Option<Box<Checkpoints>>,
}

impl<'a> Progress<'a> {
    pub fn new(workload: &'a Workload, overhead: &Overhead, shape: &Shape) -> Self {
        let jobs = &workload.jobs;
        let times = |model| ModelTimes {
            solo_iteration_s: overhead.solo_iteration_s(model),
            restart_s: overhead.restart_s(model),
        };
        Self {
            speeds: Speeds::new(workload, shape),
            suspensions: Vec::new(),
            now: jobs.first().map_or(Time(0.0), |job| job.submit),
            mode: overhead.mode,
            results: Vec::with_capacity(jobs.len()),
            jobs,
            standings: vec![UNSEATED; jobs.len()],
            iterations_left: Vec::new(),
            models: workload.models.iter().map(times).collect(),
            seats: Slab::default(),
            restart_costs_s: BySeat::default(),
            ends: Tournament::default(),
            credited: Bits::default(),
            due: Vec::new(),
            first_end: None,
            checkpoints: None,
        }
    }

    /// Jobs arrive in order.
    #[inline]
    pub fn admit(&mut self, job: &Job) {
        // The processor does not see these two streams among all the other traffic.
        prefetch_index(self.jobs, self.results.len() + JOBS_FETCHED_AHEAD);
        prefetch_index(&self.results, self.results.len() + JOBS_FETCHED_AHEAD);
        self.results.push(JobResult {
            id: job.id,
            gpus: job.gpus,
            preemptions: 0,
            moves: 0,
            submit: job.submit,
            start: Time::NEVER,
            end: Time::NEVER,
            run_s: 0.0,
        });
    }

    #[inline]
    pub fn seat(&self, job: JobId) -> Option<Seat> {
        Some(Seat(self.standings[job.index()].wrapping_sub(1))).filter(|seat| seat.0 < ENDED - 1)
    }

    /// Whether the job has neither a seat nor ended.
    #[inline]
    pub fn is_unseated(&self, job: JobId) -> bool {
        self.standings[job.index()] == UNSEATED
    }

    /// Every seat that has ever been taken.
    pub fn seats(&self) -> impl Iterator<Item = Seat> + use<> {
        (0..self.seats.records().len() as u32).map(Seat)
    }

    /// The seat of a job that is placed or running, or that ran until it ended.
    #[inline]
    pub fn last_seat(&self, job: JobId) -> Option<Seat> {
        (self.standings[job.index()] & !ENDED).checked_sub(1).map(Seat)
    }

    /// Seats a job that has no seat and has not ended.
    #[inline]
    pub fn take_seat(&mut self, job: JobId) -> Seat {
        let seat = self.seats.take();
        self.standings[job.index()] = seat + 1;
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
        self.standings[job.index()] >= ENDED
    }

    /// The jobs from position `first` on that have arrived and not ended.
    #[inline]
    pub fn unfinished_from(&self, first: u32) -> impl Iterator<Item = JobId> + '_ {
        let standings = self.standings[first as usize..self.results.len()].iter().zip(first..);
        standings.filter(|&(&standing, _)| standing < ENDED).map(|(_, job)| JobId(job))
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

    #[inline(always)]
    pub fn iterations_left(&self, job: JobId) -> f64 {
        match self.running_job(job) {
            Some(running) => self.iterations_left_of(running),
            None if self.has_ended(job) => 0.0,
            None if self.has_stopped(job) => self.iterations_left[job.index()],
            None => self.jobs[job.index()].iterations,
        }
    }

    /// A quick test, which holds for every waiting job of a run that has stopped none.
    #[inline]
    pub fn has_all_work_left(&self, job: JobId) -> bool {
        self.iterations_left.is_empty() && self.is_unseated(job)
    }

    /// Whether a job that waits has run before.
    #[inline(always)]
    fn has_stopped(&self, job: JobId) -> bool {
        self.results.get(job.index()).is_some_and(|so_far| so_far.start != Time::NEVER)
    }

    #[inline(always)]
    fn iterations_left_of(&self, running: &Running) -> f64 {
        match &self.checkpoints {
            None => running.iterations_left(self.now),
            Some(checkpoints) => {
                std::hint::cold_path();
                checkpoints.iterations_left(running, self.now)
            }
        }
    }

    #[inline(always)]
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

    #[inline(always)]
    pub fn of_running(&self, job: JobId) -> Option<(f64, f64)> {
        let running = self.running_job(job)?;
        Some((self.iterations_left_of(running), running.run_s(self.now)))
    }

    /// Starts or resumes a seated job at solo speed.
    #[inline(always)]
    pub fn start(&mut self, job: JobId, seat: Seat) {
        let end = self.open_record(job, seat);
        if self.mode == OverheadMode::EveryRound {
            std::hint::cold_path();
            self.begin_crediting(seat, end);
        } else {
            self.ends.insert(seat.0, end);
        }
    }

    /// Returns the job's predicted end.
    #[inline(always)]
    fn open_record(&mut self, job: JobId, seat: Seat) -> Time {
        let Job { iterations, model, .. } = self.jobs[job.index()];
        let now = self.now;
        let times = self.models[model as usize];
        let result = &mut self.results[job.index()];
        let mut running = Running::new(job, now, iterations, times.solo_iteration_s);
        if result.start == Time::NEVER {
            result.start = now;
        } else {
            let unpaid_s = match self.suspensions.get(job.index()) {
                Some(Some(suspension)) => suspension.unpaid_s,
                _ if self.mode == OverheadMode::Restart => times.restart_s,
                _ => 0.0,
            };
            running.resume(self.iterations_left[job.index()], result.run_s, unpaid_s);
        }
        if self.mode != OverheadMode::None {
            self.restart_costs_s[seat] = times.restart_s;
        }
        running.predict();
        self.seats[seat.0] = running;
        running.end
    }

    /// Brings a running job up to date, lets `change` alter it, and predicts its end again.
    #[inline]
    pub fn update_in(&mut self, seat: Seat, change: impl FnOnce(&mut Running)) {
        if self.checkpoints.is_some() {
            return self.update_saving(seat, |_, running| change(running));
        }
        let running = &mut self.seats[seat.0];
        let old_end = running.end;
        running.catch_up(self.now);
        change(running);
        running.predict();
        let end = running.end;
        self.move_end(seat, old_end, end);
    }

    #[inline(always)]
    fn move_end(&mut self, seat: Seat, before: Time, after: Time) {
        if self.mode == OverheadMode::EveryRound {
            self.follow_first_end(before, after);
        } else {
            self.ends.update(seat.0, after);
        }
    }

    /// Sets the part of a running job's iteration time that is for the policy to say.
    #[inline]
    pub fn set_compute_s(&mut self, seat: Seat, mut compute_s: f64) {
        let running = &self.seats[seat.0];
        if running.group > 0 {
            compute_s /= self.speeds.of(running.job, usize::from(running.group) - 1);
        }
        if running.compute_s != compute_s {
            self.update_in(seat, |running| running.compute_s = compute_s);
        }
    }

    /// Has a running job compute at the speed of a group.
    pub fn set_group(&mut self, seat: Seat, group: usize) {
        if self.speeds.are_all_one() {
            return;
        }
        let Running { job, group: old_group, .. } = self.seats[seat.0];
        let speed = self.speeds.of(job, group);
        let old_speed = old_group.checked_sub(1).map_or(1.0, |old| self.speeds.of(job, old.into()));
        self.update_in(seat, |running| {
            running.group = group as u16 + 1;
            running.compute_s = running.compute_s * old_speed / speed;
        });
    }

    /// Gives a running job a restart cost other than its own, until it is next preempted.
    #[inline]
    pub fn set_restart_s(&mut self, seat: Seat, restart_s: f64) {
        if self.mode == OverheadMode::None {
            return;
        }
        self.restart_costs_s[seat] = restart_s;
        if self.seats[seat.0].resumed_at(self.now) {
            self.charge_restart(seat);
        }
    }

    #[inline]
    pub fn charge_restart(&mut self, seat: Seat) {
        if self.mode == OverheadMode::Restart {
            let restart_s = self.restart_costs_s[seat];
            self.update_in(seat, |running| running.unpaid_s = restart_s);
        }
    }

    #[inline]
    pub fn preempt(&mut self, job: JobId, seat: Seat) {
        self.keep_iterations_left(job, self.iterations_left_of(&self.seats[seat.0]));
        self.stop(seat, UNSEATED).preemptions += 1;
    }

    /// Stops a job that is on the `nodes` of this fingerprint, without counting a preemption.
    pub fn suspend(&mut self, job: JobId, seat: Seat, nodes: u64) {
        self.keep_progress(job, seat, nodes);
        self.stop(seat, UNSEATED);
    }

    /// The same, and starts or resumes a job that has no seat in that of the suspended one.
    #[inline]
    pub fn hand_over(&mut self, seat: Seat, to: JobId, nodes: u64) {
        let Running { job, end: old_end, .. } = self.seats[seat.0];
        self.keep_progress(job, seat, nodes);
        self.close_record(seat, UNSEATED);
        self.standings[to.index()] = seat.0 + 1;
        let end = self.open_record(to, seat);
        self.move_end(seat, old_end, end);
    }

    #[inline(always)]
    fn keep_progress(&mut self, job: JobId, seat: Seat, nodes: u64) {
        let running = &self.seats[seat.0];
        let unpaid_s = (running.works_from() - self.now).max(0.0);
        self.keep_iterations_left(job, self.iterations_left_of(running));
        self.keep_suspension(job, Suspension { unpaid_s, nodes: Some(nodes) });
    }

    /// Ends a job that has work left. One that has never started gets no end either.
    pub fn cut_short(&mut self, job: JobId) {
        match self.seat(job) {
            Some(seat) => _ = self.stop(seat, ENDED + seat.0 + 1),
            None => self.standings[job.index()] = ENDED,
        }
        let result = &mut self.results[job.index()];
        result.end = self.now.max(result.start);
    }

    /// Gives a job that has never run its start time.
    pub fn start_suspended(&mut self, job: JobId) {
        self.results[job.index()].start = self.now;
        self.keep_iterations_left(job, self.jobs[job.index()].iterations);
        self.keep_suspension(job, Suspension { unpaid_s: 0.0, nodes: None });
    }

    /// For a job that has just started: the nodes on which it was suspended, if it was.
    #[inline]
    pub fn take_suspension(&mut self, job: JobId) -> Option<u64> {
        self.suspensions.get_mut(job.index())?.take()?.nodes
    }

    #[inline]
    fn keep_iterations_left(&mut self, job: JobId, iterations: f64) {
        if self.iterations_left.is_empty() {
            self.iterations_left = vec![0.0; self.jobs.len()];
        }
        self.iterations_left[job.index()] = iterations;
    }

    #[inline]
    fn keep_suspension(&mut self, job: JobId, suspension: Suspension) {
        if self.suspensions.is_empty() {
            self.suspensions = vec![None; self.jobs.len()];
        }
        self.suspensions[job.index()] = Some(suspension);
    }

    #[inline]
    pub fn next_end(&self) -> Time {
        if self.mode == OverheadMode::EveryRound {
            std::hint::cold_path();
            self.first_end.unwrap_or_else(|| self.search_first_end())
        } else {
            self.ends.earliest()
        }
    }

    /// Whether any job gets work done between now and `then`.
    pub fn works_until(&self, then: Time) -> bool {
        let works = |seat: Seat| {
            let (running, pays_again) =
                (&self.seats[seat.0], self.mode == OverheadMode::EveryRound);
            let overhead_s = if pays_again { self.restart_costs_s[seat] } else { running.unpaid_s };
            running.works_until(then, overhead_s)
        };
        // The job that ends first nearly always does, which spares a walk over empty seats.
        then > self.now
            && (self.ending_first().is_some_and(works)
                || self.running().any(|(seat, _)| works(seat)))
    }

    /// Moves the clock. [`Self::end_due_job`] then ends the jobs that are due.
    #[inline(always)]
    pub fn advance(&mut self, now: Time) {
        let last_round = std::mem::replace(&mut self.now, now);
        if self.mode == OverheadMode::EveryRound {
            self.credit_all(last_round);
        }
    }

    /// Ends a job that is due, in no particular order, and tells the seat that it had.
    #[inline(always)]
    pub fn end_due_job(&mut self) -> Option<(JobId, Seat)> {
        let seat = if self.mode == OverheadMode::EveryRound {
            std::hint::cold_path();
            self.due.pop()?
        } else {
            Seat(self.ends.first_by(self.now + END_TOLERANCE_S)?)
        };
        let job = self.seats[seat.0].job;
        self.stop(seat, ENDED + seat.0 + 1).end = self.now;
        Some((job, seat))
    }

    /// Completes the results of the unfinished jobs, and gives the first `jobs` one each.
    pub fn close(&mut self, jobs: usize) {
        for running in self.seats.records().iter().filter(|running| running.is_live) {
            self.results[running.job.index()].run_s = running.run_s(self.now);
        }
        while self.results.len() < jobs {
            self.admit(&self.jobs[self.results.len()]);
        }
    }

    #[inline]
    pub fn ending_first(&self) -> Option<Seat> {
        self.ends.first_by(Time(f64::MAX)).map(Seat)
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

    #[inline]
    pub fn prefetch_suspended(&self, job: JobId) {
        self.prefetch_job(job);
        prefetch_index(self.jobs, job.index());
        prefetch_index(self.jobs, job.index() + 1);
        prefetch_index(&self.iterations_left, job.index());
        prefetch_index(&self.suspensions, job.index());
    }

    #[inline(always)]
    fn stop(&mut self, seat: Seat, standing: u32) -> &mut JobResult {
        if self.mode == OverheadMode::EveryRound {
            std::hint::cold_path();
            self.stop_crediting(seat);
        } else {
            self.ends.remove(seat.0);
        }
        self.seats.give_back(seat.0);
        self.close_record(seat, standing)
    }

    #[inline(always)]
    fn close_record(&mut self, seat: Seat, standing: u32) -> &mut JobResult {
        let running = &mut self.seats[seat.0];
        if let Some(checkpoints) = &mut self.checkpoints {
            std::hint::cold_path();
            checkpoints.catch_up(running, self.now);
        }
        running.is_live = false;
        self.standings[running.job.index()] = standing;
        let result = &mut self.results[running.job.index()];
        result.run_s = running.run_s(self.now);
        result
    }
}
