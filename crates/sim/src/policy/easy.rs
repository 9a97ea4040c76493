//! `easy`: FIFO with EASY backfilling (Lifka, JSSPP 1995).
//!
//! When the first waiting job does not fit, its *shadow time* is the earliest at which the placement
//! would take it if running jobs ended as estimated. A later job may start now if it is estimated to
//! end by then, or if the first job would still fit then beside it. The estimate is the trace's
//! requested time, or else the true duration. A job that overruns is not killed: it is expected to
//! end at any moment.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::{Policy, PolicyDef, PolicyPlan, Score, Start};
use crate::collections::MaxTree;
use crate::{JobId, Round, Time};

pub(super) static EASY: PolicyDef =
    PolicyDef::new("easy", "fifo with EASY backfilling.", |_, _| {
        Ok(PolicyPlan::new(Easy::new).never_preempts().cost(4.0))
    });

/// The shorter the estimate, the greater. `None` for a job that is not waiting.
type Brevity = Option<Reverse<Score>>;

/// The jobs of one size and placement variant.
struct Class {
    gpus: u32,
    /// All of them, in arrival order.
    jobs: Vec<JobId>,
    waiting: MaxTree<Brevity>,
    /// In this round, the class's jobs need at least this brevity to be worth trying; `None` once
    /// none of them fits.
    required: Brevity,
}

const ANY_LENGTH: f64 = f64::INFINITY;

fn brevity(estimate_s: f64) -> Brevity {
    Some(Reverse(estimate_s.into()))
}

struct Easy {
    estimates_s: Vec<f64>,
    /// In ascending order of size.
    classes: Vec<Class>,
    /// Each job's class and its index there.
    places: Vec<(u32, u32)>,
    /// No earlier job is waiting.
    head: JobId,
    arrived: u32,
    /// By estimated end.
    running: BTreeSet<(Time, JobId)>,
    /// The running jobs that are estimated to end by the shadow time.
    leaving: Vec<JobId>,
}

impl Easy {
    fn new(start: &Start) -> Self {
        Self {
            estimates_s: start
                .workload
                .jobs
                .iter()
                .map(|job| job.requested_s.unwrap_or_else(|| start.duration_s(job)))
                .collect(),
            classes: Vec::new(),
            places: Vec::new(),
            head: JobId(0),
            arrived: 0,
            running: BTreeSet::new(),
            leaving: Vec::new(),
        }
    }

    /// Needs the placement, so it waits for the first round.
    fn classify(&mut self, round: &Round) {
        let mut classes: BTreeMap<(u32, u32), Vec<JobId>> = BTreeMap::new();
        for job in (0..self.estimates_s.len() as u32).map(JobId) {
            classes
                .entry((round.job(job).gpus, round.placement_variant(job)))
                .or_default()
                .push(job);
        }
        self.places = vec![(0, 0); self.estimates_s.len()];
        for (class, ((gpus, _), jobs)) in (0..).zip(classes) {
            (0..).zip(&jobs).for_each(|(index, job)| self.places[job.index()] = (class, index));
            self.classes.push(Class {
                gpus,
                waiting: MaxTree::new(jobs.iter().map(|_| None), None),
                jobs,
                required: None,
            });
        }
    }

    fn set_waiting(&mut self, job: JobId, waiting: Brevity) {
        let (class, index) = self.places[job.index()];
        self.classes[class as usize].waiting.set(index as usize, waiting);
    }

    fn started(&mut self, round: &Round, job: JobId) {
        self.set_waiting(job, None);
        self.running.insert((round.now() + self.estimates_s[job.index()], job));
    }

    /// Also fills `self.leaving`. `None` if the head would not fit even the empty cluster.
    fn shadow_time(&mut self, round: &mut Round) -> Option<Time> {
        self.leaving.clear();
        let mut shadow = None;
        for &(end, job) in &self.running {
            let end = end.max(round.now());
            if shadow.is_some_and(|shadow| end > shadow) {
                break;
            }
            round.lift(job);
            self.leaving.push(job);
            if shadow.is_none() && round.find_room(self.head) {
                shadow = Some(end);
            }
        }
        self.leaving.iter().for_each(|&job| round.put_back(job));
        shadow
    }

    fn head_fits_at_shadow(&self, round: &mut Round) -> bool {
        self.leaving.iter().for_each(|&job| round.lift(job));
        let fits = round.find_room(self.head);
        self.leaving.iter().for_each(|&job| round.put_back(job));
        fits
    }

    /// The first job after `after` that is worth trying, with its class.
    fn next_candidate(&self, after: JobId, free_gpus: u32) -> Option<(JobId, usize)> {
        let small_enough =
            self.classes.iter().enumerate().take_while(|(_, class)| class.gpus <= free_gpus);
        let candidates = small_enough
            .filter(|(_, class)| class.required.is_some() && class.waiting.max() >= class.required);
        let firsts = candidates.filter_map(|(number, class)| {
            let index = class
                .waiting
                .first_at_least(class.required, class.jobs.partition_point(|&job| job <= after))?;
            Some((class.jobs[index], number))
        });
        firsts.min()
    }

    fn backfill(&mut self, round: &mut Round) {
        self.classes.iter_mut().for_each(|class| class.required = brevity(ANY_LENGTH));
        let (mut last_tried, mut shadow) = (self.head, None);
        while let Some((job, class)) = self.next_candidate(last_tried, round.free_gpus()) {
            last_tried = job;
            if shadow.is_none() {
                shadow = self.shadow_time(round);
            }
            let Some(window_s) = shadow.map(|shadow| shadow - round.now()) else { return };
            let ends_in_time = self.estimates_s[job.index()] <= window_s;
            if !round.place(job) {
                if round.refusal_is_final(self.classes[class].gpus) {
                    self.classes[class].required = None;
                }
            } else if ends_in_time || self.head_fits_at_shadow(round) {
                self.started(round, job);
                self.leaving.extend(ends_in_time.then_some(job));
                // A long job that was in the way may now land elsewhere.
                self.classes
                    .iter_mut()
                    .for_each(|class| class.required = class.required.and(brevity(ANY_LENGTH)));
            } else {
                round.release(job);
                self.classes[class].required = brevity(window_s);
            }
        }
    }
}

impl Policy for Easy {
    fn schedule(&mut self, round: &mut Round) {
        if self.classes.is_empty() {
            self.classify(round);
        }
        for &job in round.ended() {
            self.running.remove(&(
                round.progress.results[job.index()].start + self.estimates_s[job.index()],
                job,
            ));
        }
        for job in round.arrivals() {
            self.set_waiting(job, brevity(self.estimates_s[job.index()]));
            self.arrived += 1;
        }
        while self.head.0 < self.arrived {
            if !round.is_placed(self.head) && !round.has_ended(self.head) {
                if !round.place(self.head) {
                    return self.backfill(round);
                }
                self.started(round, self.head);
            }
            self.head.0 += 1;
        }
    }
}
