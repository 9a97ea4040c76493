//! A regrouping picks candidates from the front of each size's line, merges them into groups for as
//! long as they want more GPUs than there are, and refills the cluster with the groups, largest
//! first. It looks at the candidates only, however many jobs wait.

use super::assignment::Assignment;
use super::group::JobGroup;
use super::line::{Line, Ticket};
use super::mixes::Mixes;
use super::pairing::Pairing;
use super::rules::{Matching, Rules};
use crate::policy::trial::{Offer, Trial};
use crate::policy::{Policy, Score, Start};
use crate::{JobId, Round, Time, WHOLE_GPU};

/// A job's key, then its place in the list of all jobs.
type Rank = (Score, i64);

/// The next job of a class that is still on offer.
#[derive(Clone, Copy)]
struct Head {
    rank: Rank,
    class: usize,
    position: usize,
}

/// The unfinished jobs of one size.
#[derive(Default)]
struct SizeClass {
    gpus: u32,
    /// Jobs can share GPUs only if their workers are of one size too. 0 for the jobs that hold no
    /// whole GPU, and so run alone.
    worker_gpus: u32,
    line: Line,
    groups: Vec<JobGroup>,
}

impl SizeClass {
    fn interleaves(&self) -> bool {
        self.worker_gpus > 0
    }

    /// What the class's groups want together.
    fn wanted_gpus(&self, round: &Round) -> i64 {
        if self.interleaves() {
            return i64::from(self.gpus) * self.groups.len() as i64;
        }
        let asked = |group: &JobGroup| round.workload().gpus_asked(round.job(group.members.host()));
        self.groups.iter().map(asked).sum::<f64>().ceil() as i64
    }

    /// The place of the class's job at `position` in the list of all jobs. Between rounds that list
    /// is in descending order of size, and arrivals are appended to it; ties keep this order.
    #[inline]
    fn rank(&self, position: usize, first_arrival: JobId) -> Option<Rank> {
        let Ticket { key, job } = self.line.get(position)?;
        Some((key, if job < first_arrival { -i64::from(self.gpus) } else { job.0.into() }))
    }
}

/// A job's key is these times its GPUs.
#[derive(Clone, Copy)]
pub enum Seconds {
    Remaining,
    Run,
}

impl Seconds {
    #[inline]
    fn of(self, round: &Round, job: JobId) -> f64 {
        match self {
            Self::Remaining => round.remaining_s(job),
            Self::Run => round.run_s(job),
        }
    }
}

pub struct Muri {
    rules: Rules,
    seconds: Seconds,
    /// Largest first.
    classes: Vec<SizeClass>,
    /// The classes that have candidates, in the order of their first jobs.
    contenders: Vec<usize>,
    mixes: Mixes,
    pairing: Pairing,
    trial: Trial,
    assignment: Assignment,
    heads: Vec<Head>,
    /// Groups, each after the key of its first member and its class.
    by_key: Vec<(Score, usize, JobGroup)>,
    /// The earliest time of the next regrouping.
    next_regrouping: Time,
    /// As of the last round.
    total_gpus: u32,
    /// The first job to arrive since the last one, and those that have ended since.
    first_arrival: JobId,
    ended: Vec<JobId>,
}

impl Policy for Muri {
    fn schedule(&mut self, round: &mut Round) {
        self.trial.admit_arrivals(round);
        self.ended.extend_from_slice(round.ended());
        self.assignment.drop_interrupted(round);
        // Nodes that have just been rented or repaired would otherwise stand idle.
        let has_grown =
            round.total_gpus() > std::mem::replace(&mut self.total_gpus, round.total_gpus());
        if has_grown || round.now() >= self.next_regrouping {
            self.regroup(round);
            self.next_regrouping = round.now() + self.rules.interval_s;
            self.first_arrival = JobId(round.first_arrival().0 + round.arrivals().len() as u32);
            self.ended.clear();
            return;
        }
        self.assignment.drop_ended(round, &mut self.mixes);
        for index in 0..round.interrupted().len() {
            let job = round.interrupted()[index];
            self.assignment.start_alone(round, job, &self.mixes);
        }
        for job in round.arrivals() {
            self.assignment.start_alone(round, job, &self.mixes);
        }
        round.wake_at(self.next_regrouping);
    }
}

impl Muri {
    pub fn new(start: &Start, rules: Rules, seconds: Seconds) -> Self {
        Self {
            rules,
            seconds,
            classes: Vec::new(),
            contenders: Vec::new(),
            mixes: Mixes::new(start, rules),
            pairing: Pairing::default(),
            trial: Trial::default(),
            assignment: Assignment::new(start.workload.jobs.len()),
            heads: Vec::new(),
            by_key: Vec::new(),
            next_regrouping: Time(f64::NEG_INFINITY),
            total_gpus: 0,
            first_arrival: JobId(0),
            ended: Vec::new(),
        }
    }

    fn regroup(&mut self, round: &mut Round) {
        if self.mixes.is_full() {
            self.mixes.forget();
            self.pairing.forget();
        }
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

    fn sort_lines(&mut self, round: &Round) {
        let arrivals =
            self.first_arrival.0..round.first_arrival().0 + round.arrivals().len() as u32;
        for job in arrivals.map(JobId).filter(|&job| !round.has_ended(job)) {
            let gpus = round.job(job).gpus;
            let tasks = round.tasks(job);
            let worker_gpus = if tasks.gpu_share == WHOLE_GPU { tasks.worker.gpus } else { 0 };
            let size = |class: &SizeClass| (class.gpus, class.worker_gpus);
            let index = self.classes.partition_point(|class| size(class) > (gpus, worker_gpus));
            if self.classes.get(index).is_none_or(|class| size(class) != (gpus, worker_gpus)) {
                self.classes.insert(index, SizeClass { gpus, worker_gpus, ..SizeClass::default() });
            }
            self.classes[index].line.append(job);
        }
        if self.ended.len() > 1 {
            self.ended.sort_unstable();
        }
        for class in &mut self.classes {
            let gpus = f64::from(class.gpus);
            class.line.sort(&self.ended, |job| Score::from(self.seconds.of(round, job) * gpus));
        }
    }

    /// Makes each candidate a group of one. Returns the GPUs that they want.
    fn pick_candidates(&mut self, round: &mut Round) -> i64 {
        let first_arrival = self.first_arrival;
        self.heads.clear();
        for (index, class) in self.classes.iter_mut().enumerate() {
            class.groups.clear();
            if let Some(rank) = class.rank(0, first_arrival) {
                self.heads.push(Head { rank, class: index, position: 0 });
            }
        }
        self.heads.sort_unstable_by_key(|head| (head.rank, head.class));
        self.contenders.clear();
        self.contenders.extend(self.heads.iter().map(|head| head.class));

        self.trial.begin(round);
        while let Some(next) = (0..self.heads.len()).min_by_key(|&head| self.heads[head].rank) {
            let Head { class: index, position, .. } = self.heads[next];
            let class = &mut self.classes[index];
            let taken = match self.trial.offer(round, class.line.at(position).job, class.gpus) {
                Offer::Taken => {
                    let members = if class.interleaves() { self.rules.group_size } else { 1 };
                    let end = class.line.len().min(position + members);
                    class.line.watch(end);
                    class.groups.extend((position..end).map(|position| {
                        let job = class.line.at(position).job;
                        JobGroup::of_one(job, position, self.mixes.of_job(job))
                    }));
                    end
                }
                Offer::Refused => position + 1,
                Offer::SizeRefused => class.line.len(),
            };
            if let Some(rank) = class.rank(taken, first_arrival) {
                self.heads[next] = Head { rank, class: index, position: taken };
            } else {
                self.heads.swap_remove(next);
            }
        }
        self.classes.iter().map(|class| class.wanted_gpus(round)).sum()
    }

    /// `excess` is the GPUs wanted beyond the cluster's. Returns what is left of it.
    fn merge_by_matching(&mut self, mut excess: i64) -> i64 {
        for _ in 0..self.rules.group_size {
            let before = excess;
            for &index in &self.contenders {
                if excess <= 0 {
                    return excess;
                }
                if !self.classes[index].interleaves() {
                    continue;
                }
                let SizeClass { gpus, groups, .. } = &mut self.classes[index];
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
            if !self.classes[index].interleaves() {
                continue;
            }
            let SizeClass { gpus, groups, .. } = &mut self.classes[index];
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
        let is_slow = |group: &JobGroup| {
            let solo_s = || group.members.iter().map(|job| round.solo_iteration_s(job));
            self.mixes.iteration_s(group.mix).is_some_and(|time| time > solo_s().sum())
        };
        if all_fit && !self.classes.iter().flat_map(|class| &class.groups).any(is_slow) {
            return;
        }
        self.by_key.clear();
        for &index in &self.contenders {
            let class = &mut self.classes[index];
            let keyed = |group: JobGroup| (class.line.at(group.first()).key, index, group);
            for group in class.groups.drain(..) {
                if is_slow(&group) {
                    let alone = group.dissolved(|job| self.mixes.of_job(job));
                    self.by_key.extend(alone.map(keyed));
                } else {
                    self.by_key.push(keyed(group));
                }
            }
        }
        self.by_key.sort_by_key(|&(key, ..)| key);
        self.trial.begin(round);
        for &(_, index, group) in &self.by_key {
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
                class.groups.sort_unstable_by_key(JobGroup::first);
                if round.only_counts() {
                    class.groups.retain(|_| self.trial.count(class.gpus) == Offer::Taken);
                } else {
                    class
                        .groups
                        .retain_mut(|group| place(round, group, &mut self.trial, &mut self.mixes));
                }
            }
        }
        self.assignment.assign(
            round,
            self.classes.iter().flat_map(|class| &class.groups),
            &self.mixes,
        );
    }
}

/// Places a group, leaving out the members at the back for which no nodes have the CPUs, the memory
/// or the GPU type.
fn place(round: &mut Round, group: &mut JobGroup, trial: &mut Trial, mixes: &mut Mixes) -> bool {
    loop {
        match trial.place(round, &group.members.to_vec()) {
            Offer::Taken => return true,
            Offer::SizeRefused => return false,
            Offer::Refused => {}
        }
        let shape = round.cluster().map(|cluster| cluster.shape());
        let could_help = shape.is_some_and(|shape| !shape.is_unlimited() || shape.groups.len() > 1);
        let Some(smaller) = group.without_last(mixes).filter(|_| could_help) else { return false };
        *group = smaller;
    }
}
