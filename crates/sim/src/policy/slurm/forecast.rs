//! Backfill's search for the time at which a job can start, and for its nodes.
//!
//! Slurm does not look for the earliest time. It tries from a start, releasing running jobs in
//! growing batches until the job fits or a retry time is reached, and then tries again from there.
//! This goes through the same tries, but in one sweep: a node can only become usable when one of its
//! jobs or reservations ends, so each of those is looked at once.

use super::nodes::{Coarse, Nodes, Release};
use super::plan::Plan;
use super::roster::{Roster, Route};
use super::select::Selector;
use crate::cluster::Resources;
use crate::collections::Bits;

const FIRST_BATCH_S: i64 = 30;

/// The nodes that may be usable in the present try. Some have been reserved out of it since.
#[derive(Debug, Default)]
pub(super) struct Candidates {
    nodes: Vec<u32>,
    has: Bits,
}

impl Candidates {
    pub fn new(nodes: usize) -> Self {
        Self { nodes: Vec::new(), has: Bits::empty(nodes) }
    }

    #[inline]
    fn add(&mut self, node: u32) {
        self.nodes.push(node);
        self.has.flip(node);
    }

    fn retain(&mut self, keeps: impl Fn(u32) -> bool) {
        self.nodes.retain(|&node| {
            let is_kept = keeps(node);
            if !is_kept {
                self.has.flip(node);
            }
            is_kept
        });
    }
}

pub(super) struct Forecast<'a> {
    nodes: &'a Nodes,
    roster: &'a Roster,
    plan: &'a Plan,
    route: &'a Route,
    eligible: &'a Bits,
    releases: &'a [Release],
    /// A release that leaves less free is of no use. Victims could add to it.
    least: Coarse,
    limit_s: i64,
    candidates: &'a mut Candidates,
    /// The start of the present try.
    from_s: i64,
    /// How many of the releases, and of the ends of reservations, have been looked at.
    released: usize,
    ended: usize,
    is_pruned: bool,
}

impl<'a> Forecast<'a> {
    /// The route's class is up to date.
    pub fn new(
        nodes: &'a Nodes,
        roster: &'a Roster,
        plan: &'a Plan,
        route: &'a Route,
        now_s: i64,
        limit_s: i64,
        candidates: &'a mut Candidates,
    ) -> Self {
        candidates.retain(|_| false);
        let mut forecast = Self {
            nodes,
            roster,
            plan,
            route,
            eligible: roster.classes.eligible(route.class),
            releases: &nodes.releases[route.island as usize],
            least: if route.preempts {
                Coarse::default()
            } else {
                Coarse::of(route.demand.least())
            },
            limit_s,
            candidates,
            from_s: now_s,
            released: 0,
            ended: 0,
            is_pruned: true,
        };
        if route.preempts {
            for node in forecast.eligible.iter() {
                forecast.consider(node, now_s);
            }
        } else {
            for node in roster.classes.get(route.class).fitting.iter() {
                if plan.is_open_until(node, now_s + limit_s) {
                    forecast.candidates.add(node);
                }
            }
        }
        forecast
    }

    /// The planned start, with the nodes in `selector`. `None` if there is none within the window.
    pub fn find(&mut self, selector: &mut Selector) -> Option<i64> {
        let plan = self.plan;
        let route = self.route;
        let ends = &plan.slots[route.island as usize].ends;
        let partition = &self.nodes.partitions[route.partition as usize];
        loop {
            while let Some(&(_, node)) = ends.get(self.ended).filter(|end| end.0 <= self.from_s) {
                self.ended += 1;
                self.consider(node, self.from_s);
            }
            let retry_s =
                plan.retry_s(route.island, partition, self.ended, self.from_s + self.limit_s);
            let next_s = match self.try_once(retry_s, selector) {
                Some(start_s) if start_s > plan.horizon_s => return None,
                Some(start_s) => {
                    selector.select(route.demand.units, route.takes_least_loaded, self.nodes);
                    let (begin_s, end_s) = plan.span(start_s, self.limit_s);
                    if start_s == self.from_s
                        || selector
                            .chosen
                            .iter()
                            .all(|&(node, _)| plan.is_open(node, begin_s, end_s - 1))
                    {
                        return Some(start_s);
                    }
                    start_s
                }
                None => retry_s?,
            };
            self.from_s = next_s;
            self.is_pruned = false;
        }
    }

    /// When the job fits in this try, with the usable nodes in `selector`.
    fn try_once(&mut self, retry_s: Option<i64>, selector: &mut Selector) -> Option<i64> {
        let mut fits_s = self.from_s;
        self.release_until(fits_s);
        if self.has_room(fits_s) {
            self.gather(self.from_s - 1, selector);
            if selector.has_room(self.route.demand.units) {
                return Some(self.from_s);
            }
        } else {
            fits_s = self.release_until_room(retry_s.unwrap_or(self.plan.horizon_s))?;
        }
        let start_s = self.batch_end_s(fits_s, retry_s.unwrap_or(i64::MAX));
        if start_s <= self.plan.horizon_s {
            self.release_until(start_s);
            self.gather(start_s, selector);
        }
        Some(start_s)
    }

    /// The next release by `last_s` that leaves enough free.
    #[inline]
    fn next_release(&mut self, last_s: i64) -> Option<&'a Release> {
        let rest = &self.releases[self.released..];
        let stops = |it: &Release| it.limit_s > last_s || it.free.covers(self.least);
        self.released += rest.iter().position(stops).unwrap_or(rest.len());
        let release = self.releases.get(self.released).filter(|it| it.limit_s <= last_s)?;
        self.released += 1;
        Some(release)
    }

    fn release_until(&mut self, time_s: i64) {
        while let Some(release) = self.next_release(time_s) {
            self.consider(release.node, time_s);
        }
    }

    fn release_until_room(&mut self, last_s: i64) -> Option<i64> {
        loop {
            let release = self.next_release(last_s)?;
            if self.consider(release.node, release.limit_s) && self.has_room(release.limit_s) {
                return Some(release.limit_s);
            }
        }
    }

    /// Returns whether the node is a candidate.
    #[inline]
    fn consider(&mut self, node: u32, time_s: i64) -> bool {
        if !self.eligible.has(node) || !self.is_open(node) {
            return false;
        }
        if !self.candidates.has.has(node) {
            if self.room(node, time_s) == 0 {
                return false;
            }
            self.candidates.add(node);
        }
        true
    }

    #[inline]
    fn is_open(&self, node: u32) -> bool {
        self.plan.is_open(node, self.from_s, self.from_s + self.limit_s)
    }

    #[inline]
    fn is_victim(&self, route: u32) -> bool {
        self.route.preempts && self.roster.can_preempt(self.route, route)
    }

    #[inline(always)]
    fn free_at(&self, node: u32, time_s: i64) -> Resources {
        self.nodes.free_without(node, |resident| {
            resident.limit_s <= time_s || self.is_victim(resident.route)
        })
    }

    #[inline]
    fn room(&self, node: u32, time_s: i64) -> u32 {
        self.route.demand.room(&self.nodes.all[node as usize], self.free_at(node, time_s))
    }

    /// Every candidate has room for a unit at `time_s`.
    #[inline]
    fn has_room(&mut self, time_s: i64) -> bool {
        let least = self.route.least_nodes as usize;
        if !self.is_pruned && self.candidates.nodes.len() >= least {
            let plan = self.plan;
            let from_s = self.from_s;
            let until_s = self.from_s + self.limit_s;
            self.candidates.retain(|node| plan.is_open(node, from_s, until_s));
            self.is_pruned = true;
        }
        let nodes = &self.candidates.nodes;
        let units = self.route.demand.units;
        let total = || nodes.iter().map(|&node| u64::from(self.room(node, time_s))).sum::<u64>();
        nodes.len() >= least && (nodes.len() >= units as usize || total() >= u64::from(units))
    }

    fn gather(&mut self, time_s: i64, selector: &mut Selector) {
        self.candidates.nodes.sort_unstable();
        selector.usable.clear();
        for &node in &self.candidates.nodes {
            selector.usable.extend(self.route.demand.usable(
                self.nodes,
                node,
                self.free_at(node, time_s),
            ));
        }
    }

    /// The last limit of the batch that reaches `fits_s`. A batch takes the jobs on the try's nodes,
    /// and ends when the next job anywhere is beyond a width that doubles with each batch.
    fn batch_end_s(&self, fits_s: i64, last_s: i64) -> i64 {
        let partition = &self.nodes.partitions[self.route.partition as usize];
        let is_in_try = |it: &Release| {
            partition.has(it.node)
                && self.is_open(it.node)
                && !self.nodes.all[it.node as usize].is_down
        };
        let is_gone = |it: &Release| {
            let mut residents = self.nodes.residents[it.node as usize].iter();
            self.route.preempts
                && residents
                    .any(|resident| resident.run == it.run && self.is_victim(resident.route))
        };
        let first = self.releases.partition_point(|release| release.limit_s < self.from_s);
        let mut jobs = self.releases[first..]
            .chunk_by(|a, b| a.run == b.run)
            .filter(|job| !is_gone(&job[0]))
            .peekable();
        let mut base_s = None;
        let mut width_s = FIRST_BATCH_S;
        let mut released_s = fits_s;
        while let Some(job) = jobs.next().filter(|job| job[0].limit_s <= last_s) {
            if !job.iter().any(is_in_try) {
                continue;
            }
            let limit_s = job[0].limit_s;
            released_s = released_s.max(limit_s);
            let base_s =
                *base_s.get_or_insert(limit_s - limit_s.rem_euclid(FIRST_BATCH_S) + FIRST_BATCH_S);
            let Some(next_s) = jobs.peek().map(|next| next[0].limit_s) else { break };
            if next_s > base_s + width_s && limit_s >= fits_s {
                break;
            }
            while next_s > base_s + width_s {
                width_s *= 2;
            }
        }
        released_s
    }
}
