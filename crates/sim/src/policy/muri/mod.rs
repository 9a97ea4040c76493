//! `muri-s` and `muri-l`: jobs of one size take turns on the load, GPU and network stages of the
//! same GPUs (Zhao et al., SIGCOMM 2022).
//!
//! A round picks candidates from the front of each size's line, merges them into groups for as long
//! as they want more GPUs than there are, and refills the cluster with the groups, largest first.
//! It looks at the candidates only, however many jobs wait.

mod group;
mod line;
mod matching;
mod mixes;
mod pairing;
mod rules;
mod seats;
mod timing;

use super::trial::{Offer, Trial};
use super::{Policy, PolicyDef, PolicyPlan, Score, Start};
use crate::config::{ConfigError, Settings};
use crate::{JobId, Round};
use group::Group;
use line::{Line, Ticket};
use mixes::Mixes;
use pairing::Pairing;
use rules::{Matching, Rules};
use seats::Seats;

pub(super) static MURI_S: PolicyDef = PolicyDef::new(
    "muri-s",
    "Least remaining time x GPUs first, with jobs interleaved on the same GPUs.",
    |settings, _| plan(settings, |round, job| round.remaining_s(job)),
)
.params(rules::PARAMS);

pub(super) static MURI_L: PolicyDef = PolicyDef::new(
    "muri-l",
    "Least attained service first, with jobs interleaved on the same GPUs.",
    |settings, _| plan(settings, |round, job| round.run_s(job)),
)
.params(rules::PARAMS);

/// A job's key is `seconds` times its GPUs.
fn plan(
    settings: &mut Settings,
    seconds: impl Fn(&Round, JobId) -> f64 + Copy + Send + Sync + 'static,
) -> Result<PolicyPlan, ConfigError> {
    let rules = Rules::read(settings)?;
    let cost = if rules.matching == Matching::Blossom { 150.0 } else { 60.0 };
    let plan = PolicyPlan::new(move |start| Muri::new(start, rules, seconds));
    Ok(PolicyPlan { networked: false, ..plan.needs_stages().refills().cost(cost) })
}

/// The unfinished jobs of one size.
struct Class {
    gpus: u32,
    line: Line,
    groups: Vec<Group>,
}

impl Class {
    /// The place of the class's job at `position` in the list of all jobs. Between rounds that list
    /// is in descending order of size, and arrivals are appended to it; ties keep this order.
    #[inline]
    fn rank(&self, position: usize, first_arrival: JobId) -> Option<(Score, i64)> {
        let Ticket { key, job } = self.line.get(position)?;
        Some((key, if job < first_arrival { -i64::from(self.gpus) } else { job.0.into() }))
    }
}

struct Muri<F> {
    rules: Rules,
    seconds: F,
    /// Largest first.
    classes: Vec<Class>,
    /// The classes that have candidates, in the order of their first jobs.
    contenders: Vec<usize>,
    mixes: Mixes,
    pairing: Pairing,
    trial: Trial,
    seats: Seats,
    /// The classes still on offer, each with the rank and position of its next job.
    heads: Vec<((Score, i64), usize, usize)>,
    by_key: Vec<(usize, Group)>,
}

impl<F: Fn(&Round, JobId) -> f64> Policy for Muri<F> {
    fn schedule(&mut self, round: &mut Round) {
        self.mixes.bound_memory(|| self.pairing.forget());
        self.sort_lines(round);
        let excess = self.pick_candidates(round) - i64::from(round.total_gpus());
        let excess = match self.rules.matching {
            Matching::Blossom => self.merge_by_matching(excess),
            Matching::Rank => self.merge_by_rank(excess),
        };
        let mut all_fit = excess <= 0 && round.only_counts();
        if self.rules.unpack {
            self.unpack(round, all_fit);
            all_fit = round.only_counts();
        }
        self.refill(round, all_fit);
    }
}

impl<F: Fn(&Round, JobId) -> f64> Muri<F> {
    fn new(start: &Start, rules: Rules, seconds: F) -> Self {
        Self {
            rules,
            seconds,
            classes: Vec::new(),
            contenders: Vec::new(),
            mixes: Mixes::new(start.workload, rules),
            pairing: Pairing::default(),
            trial: Trial::default(),
            seats: Seats::new(start.workload.jobs.len()),
            heads: Vec::new(),
            by_key: Vec::new(),
        }
    }

    fn sort_lines(&mut self, round: &Round) {
        self.trial.admit_arrivals(round);
        for job in round.arrivals() {
            let gpus = round.job(job).gpus;
            let index = self.classes.partition_point(|class| class.gpus > gpus);
            if self.classes.get(index).is_none_or(|class| class.gpus != gpus) {
                self.classes.insert(index, Class { gpus, line: Line::default(), groups: vec![] });
            }
            self.classes[index].line.append(job);
        }
        for class in &mut self.classes {
            let gpus = f64::from(class.gpus);
            class.line.sort(round.ended(), |job| Score::from((self.seconds)(round, job) * gpus));
        }
    }

    /// Makes each candidate a group of one. Returns the GPUs that they want.
    fn pick_candidates(&mut self, round: &mut Round) -> i64 {
        let first_arrival = round.first_arrival();
        self.heads.clear();
        for (index, class) in self.classes.iter_mut().enumerate() {
            class.groups.clear();
            self.heads.extend(class.rank(0, first_arrival).map(|rank| (rank, index, 0)));
        }
        self.heads.sort_unstable();
        self.contenders.clear();
        self.contenders.extend(self.heads.iter().map(|&(_, class, _)| class));

        self.trial.begin(round);
        while let Some(next) = (0..self.heads.len()).min_by_key(|&head| self.heads[head].0) {
            let (_, index, position) = self.heads[next];
            let class = &mut self.classes[index];
            let taken = match self.trial.offer(round, class.line.at(position).job, class.gpus) {
                Offer::Taken => {
                    let end = class.line.len().min(position + self.rules.group_size);
                    class.line.watch(end);
                    class.groups.extend((position..end).map(|position| {
                        let job = class.line.at(position).job;
                        Group::of_one(job, position, self.mixes.of_job(job))
                    }));
                    end
                }
                Offer::Refused => position + 1,
                Offer::SizeRefused => class.line.len(),
            };
            match class.rank(taken, first_arrival) {
                Some(rank) => self.heads[next] = (rank, index, taken),
                None => drop(self.heads.swap_remove(next)),
            }
        }
        self.classes.iter().map(|class| i64::from(class.gpus) * class.groups.len() as i64).sum()
    }

    /// `excess` is the GPUs wanted beyond the cluster's. Returns what is left of it.
    fn merge_by_matching(&mut self, mut excess: i64) -> i64 {
        for _ in 0..self.rules.group_size {
            let before = excess;
            for &index in &self.contenders {
                if excess <= 0 {
                    return excess;
                }
                let Class { gpus, groups, .. } = &mut self.classes[index];
                let wanted = excess.unsigned_abs().div_ceil(u64::from(*gpus)) as usize;
                let merges = self.pairing.merge(groups, wanted, &mut self.mixes);
                excess -= merges as i64 * i64::from(*gpus);
            }
            if excess == before {
                break;
            }
        }
        excess
    }

    fn merge_by_rank(&mut self, mut excess: i64) -> i64 {
        for &index in &self.contenders {
            let Class { gpus, groups, .. } = &mut self.classes[index];
            groups.dedup_by(|next, run| {
                let merges = excess > 0 && run.members.len() < self.rules.group_size;
                if merges {
                    *run = run.merged(next, &mut self.mixes);
                    excess -= i64::from(*gpus);
                }
                merges
            });
        }
        excess
    }

    /// Dissolves the groups that are slower than their members one after the other, and keeps those
    /// that a refill in order of key places.
    fn unpack(&mut self, round: &mut Round, all_fit: bool) {
        let is_slow = |group: &Group| {
            let solo_s = || group.members.iter().map(|job| round.solo_iteration_s(job));
            self.mixes.iteration_s(group.mix).is_some_and(|time| time > solo_s().sum())
        };
        if all_fit && !self.classes.iter().flat_map(|class| &class.groups).any(is_slow) {
            return;
        }
        self.by_key.clear();
        for &index in &self.contenders {
            let class = &mut self.classes[index];
            for group in class.groups.drain(..) {
                if is_slow(&group) {
                    let alone = group.dissolved(|job| self.mixes.of_job(job));
                    self.by_key.extend(alone.map(|group| (index, group)));
                } else {
                    self.by_key.push((index, group));
                }
            }
        }
        self.by_key.sort_by_key(|(index, group)| self.classes[*index].line.at(group.first()).key);
        self.trial.begin(round);
        for &(index, group) in &self.by_key {
            let class = &mut self.classes[index];
            if self.trial.offer(round, group.members.host(), class.gpus) == Offer::Taken {
                class.groups.push(group);
            }
        }
    }

    fn refill(&mut self, round: &mut Round, all_fit: bool) {
        if !all_fit {
            self.trial.begin(round);
            for class in &mut self.classes {
                class.groups.sort_unstable_by_key(Group::first);
                class.groups.retain(|group| {
                    self.trial.offer(round, group.members.host(), class.gpus) == Offer::Taken
                });
            }
        }
        self.seats.assign(round, self.classes.iter().flat_map(|class| &class.groups), &self.mixes);
    }
}
