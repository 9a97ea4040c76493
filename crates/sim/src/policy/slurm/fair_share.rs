//! Decaying usage, and the fair-share factor by Fair Tree or by the classic formula.

use std::collections::BTreeMap;

use super::associations::{ROOT, Tree};
use crate::JobId;
use crate::slurm::{PriorityConfig, Usage};

/// Slurm's own value, and not ln 2.
const DECAY_PER_HALF_LIFE: f64 = 0.693;
/// Rates are summed as whole numbers, so that an association with no jobs has exactly none.
const STEPS_PER_BILLING: f64 = 1e6;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Charge {
    pub association: u32,
    pub start_s: i64,
    /// Billing times the usage factor.
    pub rate: f64,
}

impl Charge {
    fn steps(&self) -> u128 {
        (self.rate * STEPS_PER_BILLING).round() as u128
    }
}

#[derive(Clone, Debug, Default)]
struct Member {
    /// Accounts whose shares are `parent` are passed over: their children count as their parent's.
    parent: u32,
    /// In the order of the last ranking, which the next mostly repeats.
    children: Vec<u32>,
    is_user: bool,
    /// Of its siblings' shares and its own. `None` for a user whose shares are `parent`.
    share: Option<f64>,
    /// Its own, as of the last period's end.
    usage: f64,
    /// Of the jobs that have ended since.
    late_usage: f64,
    /// Of the jobs that have run since then.
    steps: u128,
}

pub(super) struct FairShare {
    members: Vec<Member>,
    users: u32,
    is_fair_tree: bool,
    dampening: f64,
    decay_per_s: f64,
    period_s: i64,
    /// The end of the last period.
    as_of_s: i64,
    /// The running jobs that have started since.
    recent: BTreeMap<JobId, Charge>,
    /// By association, like the next two. Empty until someone asks in a period.
    factors: Vec<f64>,
    /// With that of all below.
    totals: Vec<f64>,
    levels: Vec<f64>,
}

impl FairShare {
    /// `usage` is as of `as_of_s`, when a period ends.
    pub fn new(tree: &Tree, config: &PriorityConfig, usage: &[Usage], as_of_s: i64) -> Self {
        let mut members = vec![Member::default(); tree.all.len()];
        for (number, association) in (0..).zip(&tree.all).skip(1) {
            let mut above = tree.lineage(number).skip(1);
            let parent =
                above.find(|(_, it)| it.shares.is_some()).map_or(ROOT, |(parent, _)| parent);
            let is_user = !association.user.is_empty();
            members[number as usize] = Member { parent, is_user, ..Member::default() };
            if is_user || association.shares.is_some() {
                members[parent as usize].children.push(number);
            }
        }
        for parent in 0..members.len() {
            let children = members[parent].children.clone();
            let shares = |&child: &u32| tree.all[child as usize].shares.map(f64::from);
            let total: f64 = children.iter().filter_map(shares).sum();
            for child in &children {
                members[*child as usize].share = shares(child).map(|own| own / total.max(1.0));
            }
        }
        let half_life_s = Some(config.half_life_s as f64).filter(|&half_life_s| half_life_s > 0.0);
        let mut shares = Self {
            users: members.iter().filter(|member| member.is_user).count() as u32,
            members,
            is_fair_tree: config.is_fair_tree,
            dampening: config.dampening.into(),
            decay_per_s: half_life_s
                .map_or(1.0, |half_life_s| 1.0 - DECAY_PER_HALF_LIFE / half_life_s),
            period_s: config.period_s,
            as_of_s,
            recent: BTreeMap::new(),
            factors: Vec::new(),
            totals: Vec::new(),
            levels: Vec::new(),
        };
        shares.start_from(tree, usage);
        shares
    }

    /// An account's row has all that is below it, and also the usage of users who have left.
    fn start_from(&mut self, tree: &Tree, usage: &[Usage]) {
        let mut stated = vec![0.0_f64; self.members.len()];
        for row in usage {
            if let Some(number) = tree.find(&row.user, &row.account, &row.partition) {
                stated[number as usize] = row.raw;
            }
        }
        let mut below = vec![0.0; self.members.len()];
        for number in (0..self.members.len()).rev() {
            let total = stated[number].max(below[number]);
            self.members[number].usage = total - below[number];
            below[tree.parents[number] as usize] += total;
        }
    }

    pub fn start(&mut self, job: JobId, charge: Charge) {
        self.recent.insert(job, charge);
    }

    pub fn stop(&mut self, job: JobId, charge: Charge, now_s: i64) {
        let piece = self.decayed_s(now_s - charge.start_s.max(self.as_of_s)) * charge.rate;
        let member = &mut self.members[charge.association as usize];
        member.late_usage += piece;
        if self.recent.remove(&job).is_none() {
            member.steps -= charge.steps();
        }
    }

    /// Closes the periods that end by `until_s`.
    pub fn advance(&mut self, until_s: i64) {
        while self.as_of_s + self.period_s <= until_s {
            self.as_of_s += self.period_s;
            let decay = libm::pow(self.decay_per_s, self.period_s as f64);
            let per_step = self.decayed_s(self.period_s) / STEPS_PER_BILLING;
            for member in &mut self.members {
                member.usage = (member.usage + std::mem::take(&mut member.late_usage)) * decay;
                if member.steps > 0 {
                    member.usage += member.steps as f64 * per_step;
                }
            }
            while let Some((_, charge)) = self.recent.pop_first() {
                let piece = self.decayed_s(self.as_of_s - charge.start_s) * charge.rate;
                let member = &mut self.members[charge.association as usize];
                member.usage += piece;
                member.steps += charge.steps();
            }
            self.factors.clear();
        }
    }

    fn decayed_s(&self, run_s: i64) -> f64 {
        run_s as f64 * libm::pow(self.decay_per_s, run_s as f64)
    }

    /// By association.
    pub fn factors(&mut self) -> &[f64] {
        if self.factors.is_empty() {
            self.factors.resize(self.members.len(), 0.0);
            self.totals.clear();
            self.totals.extend(self.members.iter().map(|member| member.usage));
            for number in (1..self.members.len()).rev() {
                self.totals[self.members[number].parent as usize] += self.totals[number];
            }
            if self.is_fair_tree {
                self.levels.resize(self.members.len(), 0.0);
                self.rank_children(ROOT, false, &mut (self.users, self.users));
            } else {
                self.apply_classic_formula(ROOT, 1.0, None);
            }
        }
        &self.factors
    }

    /// `ranks` are that of the last user reached, and the number of users not yet reached.
    fn rank_children(&mut self, parent: u32, mut is_tied: bool, ranks: &mut (u32, u32)) {
        let mut children = std::mem::take(&mut self.members[parent as usize].children);
        for &child in &children {
            let usage = self.totals[child as usize];
            self.levels[child as usize] = match self.members[child as usize].share {
                Some(0.0) => 0.0,
                Some(share) if usage > 0.0 => share / (usage / self.totals[parent as usize]),
                _ => f64::INFINITY,
            };
        }
        // The bits of a number that is not negative are ordered like it.
        children.sort_by_key(|&child| {
            (!self.levels[child as usize].to_bits(), !self.members[child as usize].is_user, child)
        });
        for (position, &child) in children.iter().enumerate() {
            if position > 0 {
                is_tied =
                    self.levels[child as usize] == self.levels[children[position - 1] as usize];
            }
            if !self.members[child as usize].is_user {
                self.rank_children(child, is_tied, ranks);
                continue;
            }
            *ranks = (if is_tied { ranks.0 } else { ranks.1 }, ranks.1 - 1);
            self.factors[child as usize] = f64::from(ranks.0) / f64::from(self.users);
        }
        self.members[parent as usize].children = children;
    }

    /// `above` is the effective usage of the parent, unless that is the root.
    fn apply_classic_formula(&mut self, parent: u32, parents_share: f64, above: Option<f64>) {
        let all = self.totals[ROOT as usize];
        for position in 0..self.members[parent as usize].children.len() {
            let child = self.members[parent as usize].children[position];
            let own = if all > 0.0 { self.totals[child as usize] / all } else { 0.0 };
            let fraction = self.members[child as usize].share.unwrap_or(1.0);
            let effective = above.map_or(own, |above| own + (above - own) * fraction);
            let share = parents_share * fraction;
            if share > 0.0 {
                self.factors[child as usize] = libm::exp2(-effective / share / self.dampening);
            }
            self.apply_classic_formula(child, share, Some(effective));
        }
    }
}
