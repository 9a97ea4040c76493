//! The event loop. All that happens at one instant is one round: credit the elapsed time, remove
//! ended jobs, admit arrivals, then let the policy decide once.

mod backlog;
mod decisions;
mod events;
pub(crate) mod ledger;
pub(crate) mod network;
pub(crate) mod overhead;
pub(crate) mod packing;
mod pieces;
mod prefetch;
pub(crate) mod progress;
mod round;
mod running;
mod seat;
mod slots;
pub(crate) mod usage;

use std::sync::atomic::{AtomicBool, Ordering};

pub use events::{Event, Observer, Place, What};
pub(crate) use prefetch::EndingSoon;
pub(crate) use round::OwnUsage;
pub use round::Round;
pub(crate) use seat::{BySeat, Seat};

use crate::cluster::Shape;
use crate::placement::{Layout, Placement};
use crate::policy::Policy;
use crate::{JobId, RunError, Status, Time, Workload};
use events::EventLog;
use ledger::{Detail, Ledger};
use network::{Bandwidths, Network};
use overhead::Overhead;
use progress::Progress;
use usage::Usage;

/// So many rounds in a row without work, after the last arrival or at one instant, are a stall.
const MOST_IDLE_ROUNDS: u32 = 10_000;

/// Everything about a run but its policy and workload.
pub(crate) struct Machine {
    pub shape: Shape,
    pub detail: Detail,
    /// `None` counts GPUs.
    pub placement: Option<Box<dyn Placement>>,
    pub overhead: Overhead,
    pub bandwidths: Option<Bandwidths>,
    pub may_preempt: bool,
}

pub(crate) struct Engine<'a> {
    pub round: Round<'a>,
    pub usage: Usage,
}

/// Why the loop ended early: a rule that the policy or the placement broke, or something else.
pub(crate) enum Abort {
    Policy(String),
    Placement(String),
    Other(RunError),
}

impl<'a> Engine<'a> {
    pub fn new(
        machine: Machine,
        workload: &'a Workload,
        timeline_s: Option<f64>,
        observer: Option<&'a mut Observer<'a>>,
    ) -> Self {
        let round = Round {
            workload,
            shape: machine.shape,
            progress: Progress::new(workload, &machine.overhead),
            ledger: Ledger::new(machine.shape, machine.detail, workload.jobs.len()),
            own_usage: None,
            placement: machine.placement,
            network: machine.bandwidths.map(Network::new),
            log: observer.map(|observer| EventLog::new(observer, workload)),
            layout: Layout::default(),
            arrivals: 0..0,
            next_arrival: submit_time(workload, 0),
            ended: Vec::new(),
            wake: Time::NEVER,
            fault: None,
            undecided: Vec::new(),
            cleared: false,
            may_preempt: machine.may_preempt,
            has_guests: false,
        };
        Self { usage: Usage::new(&round, timeline_s), round }
    }

    pub fn run(
        &mut self,
        policy: &mut dyn Policy,
        cancel: Option<&AtomicBool>,
    ) -> Result<Status, Abort> {
        let mut idle_rounds = 0;
        let status = loop {
            let round = &mut self.round;
            let next_arrival = round.next_arrival();
            if self.usage.unfinished_measured_jobs == 0 {
                break Status::Ok;
            }
            if cancel.is_some_and(|cancel| cancel.load(Ordering::Relaxed)) {
                return Err(Abort::Other(RunError::Cancelled));
            }
            let next = next_arrival.min(round.progress.next_end()).min(round.wake).max(round.now());
            if next == Time::NEVER {
                break self.stalled("nothing is due that could start them");
            }
            let may_be_stuck = next == round.now() || next_arrival == Time::NEVER;
            idle_rounds = if may_be_stuck && round.idles_until(next) { idle_rounds + 1 } else { 0 };

            self.usage.pass(round, next).map_err(Abort::Other)?;
            self.play(policy, next)?;
            if !self.round.ended.is_empty() {
                idle_rounds = 0;
            } else if idle_rounds >= MOST_IDLE_ROUNDS {
                break self.stalled(&format!("no work was done in {MOST_IDLE_ROUNDS} rounds, as when a restart costs more than a job's turn"));
            }
        };
        self.usage
            .sample_before(&self.round, Time(self.round.now().0.next_up()))
            .map_err(Abort::Other)?;
        self.round.progress.close(self.round.workload.measured_jobs().end);
        Ok(status)
    }

    #[inline]
    fn play(&mut self, policy: &mut dyn Policy, now: Time) -> Result<(), Abort> {
        let round = &mut self.round;
        round.wake = Time::NEVER;
        round.ended.clear();
        round.progress.advance(now);
        while let Some((job, seat)) = round.progress.end_due_job() {
            round.ledger.release(seat);
            round.ended.push(job);
            if round.progress.seated_jobs() >= prefetch::FROM_RUNNING_JOBS {
                prefetch::after_end_in(seat, round, &self.usage, policy);
            }
        }
        if round.ended.len() > 1 {
            round.ended.sort_unstable();
        }
        if let Some(log) = &mut round.log {
            round.ended.iter().for_each(|&job| log.emit(now, Some(job), What::Ends));
        }
        round.arrivals.start = round.arrivals.end;
        while round.next_arrival() <= now {
            let job = JobId(round.arrivals.end);
            self.usage.job_arrives();
            round.progress.admit(round.job(job));
            round.emit(Some(job), What::Arrives);
            round.arrivals.end += 1;
            round.next_arrival = submit_time(round.workload, round.arrivals.end);
        }
        policy.schedule(round);
        round.close();
        // After the policy, since one that times its own jobs adds to the list.
        round.ended.iter().for_each(|&job| self.usage.job_ends(job));
        self.usage.round_ends(round);
        if round.fault.is_none() { Ok(()) } else { round.fault.take().map_or(Ok(()), Err) }
    }

    fn stalled(&self, reason: &str) -> Status {
        const NAMED: usize = 5;
        let round = &self.round;
        let measured = round.workload.measured_jobs().map(|job| JobId(job as u32));
        let stuck = measured.filter(|&job| !round.has_ended(job));
        let count = stuck.clone().count();
        let labels: Vec<String> =
            stuck.take(NAMED).map(|job| round.workload.label(round.job(job))).collect();
        let others =
            if count > NAMED { format!(" and {} more", count - NAMED) } else { String::new() };
        Status::Stalled(format!(
            "jobs {}{others} are stuck at {} s: {reason}",
            labels.join(", "),
            round.now().0
        ))
    }
}

#[inline]
fn submit_time(workload: &Workload, job: u32) -> Time {
    workload.jobs.get(job as usize).map_or(Time::NEVER, |job| job.submit)
}

impl Round<'_> {
    /// Whether no job gets work done between now and `then`.
    #[inline(never)]
    fn idles_until(&self, then: Time) -> bool {
        let untimed_work = self.own_usage.is_some_and(|own| own.untimed_jobs > 0);
        then == self.now() || !(untimed_work || self.progress.works_until(then))
    }
}

/// For a policy that times its jobs itself, because the engine's rounds would be too many.
impl Round<'_> {
    pub(crate) fn start_untimed(&mut self, job: JobId) {
        self.progress.results[job.index()].start = self.now();
        self.emit(Some(job), What::Runs(Place { gpus: 0, pieces: &[], servers: &[], host: None }));
    }

    pub(crate) fn end_untimed(&mut self, job: JobId, run_s: f64) {
        self.progress.end_untimed(job, run_s);
        self.ended.push(job);
        self.emit(Some(job), What::Ends);
    }
}
