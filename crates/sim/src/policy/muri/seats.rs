//! Puts a round's groups on the cluster, touching only those that differ from the last round's.

use super::group::{Group, Members};
use super::mixes::Mixes;
use crate::Round;

pub struct Seats {
    /// Each running job's group.
    group_of: Vec<Members>,
    /// By host: its group is the same as in the last round.
    stays: Vec<bool>,
    seated: Vec<Members>,
    broken_up: Vec<Members>,
    formed: Vec<Group>,
}

impl Seats {
    pub fn new(jobs: usize) -> Self {
        Self {
            group_of: vec![Members::NONE; jobs],
            stays: vec![false; jobs],
            seated: Vec::new(),
            broken_up: Vec::new(),
            formed: Vec::new(),
        }
    }

    /// The `groups` fit together. Unless the round only counts GPUs, just their hosts are placed.
    pub fn assign<'a>(
        &mut self,
        round: &mut Round,
        groups: impl Iterator<Item = &'a Group>,
        mixes: &Mixes,
    ) {
        std::mem::swap(&mut self.seated, &mut self.broken_up);
        self.seated.clear();
        self.formed.clear();
        groups.for_each(|group| {
            let host = group.members.host().index();
            self.seated.push(group.members);
            if self.group_of[host] == group.members {
                self.stays[host] = true;
            } else {
                self.formed.push(*group);
            }
        });
        self.broken_up.retain(|old| !std::mem::take(&mut self.stays[old.host().index()]));

        self.place(round);
        self.set_paces(round, mixes);
        for job in self.broken_up.iter().flat_map(Members::iter) {
            if !round.is_placed(job) {
                self.group_of[job.index()] = Members::NONE;
            }
        }
    }

    fn place(&self, round: &mut Round) {
        let share = |round: &mut Round, members: &Members| {
            members.iter().skip(1).for_each(|guest| round.share(guest, members.host()));
        };
        if !round.only_counts() {
            return self.seated.iter().for_each(|members| share(round, members));
        }
        for job in self.broken_up.iter().flat_map(Members::iter) {
            if round.is_placed(job) {
                round.release(job);
            }
        }
        for group in &self.formed {
            let placed = round.place(group.members.host());
            assert!(placed, "a group that was counted in must fit");
            share(round, &group.members);
        }
    }

    fn set_paces(&mut self, round: &mut Round, mixes: &Mixes) {
        for &Group { members, mix, .. } in &self.formed {
            let restart_s = members.iter().map(|job| round.restart_s(job)).sum();
            let iteration_s = mixes.iteration_s(mix).unwrap_or_else(|| {
                members.iter().map(|job| round.solo_iteration_s(job)).fold(0.0, f64::max)
            });
            for job in members.iter() {
                let left = std::mem::replace(&mut self.group_of[job.index()], members);
                round.set_iteration_s(job, iteration_s);
                round.set_restart_s(job, restart_s, left != Members::NONE);
            }
        }
    }
}
