//! The choice of victims for a job that does not fit.

use std::cmp::Reverse;

use super::controller::Controller;
use super::queue::Entry;
use super::roster::Route;
use crate::Round;
use crate::cluster::Resources;

const MAX_ROUNDS: usize = 3;

impl Controller {
    /// Evicts the jobs that stand in the way on the `allowed` nodes, if that makes room.
    pub fn preempt_for(&mut self, round: &mut Round, entry: &Entry, allowed: impl Fn(u32) -> bool) {
        let route = &self.roster.routes[entry.route as usize];
        if !route.preempts {
            return;
        }
        let nodes: Vec<u32> = self
            .roster
            .classes
            .eligible(route.class)
            .iter()
            .filter(|&node| allowed(node))
            .collect();
        let residents = nodes.iter().flat_map(|&node| &self.nodes.residents[node as usize]);
        let mut victims: Vec<u32> = residents
            .filter(|it| self.roster.can_preempt(route, it.route))
            .map(|it| it.run)
            .collect();
        victims.sort_unstable_by_key(|&number| {
            let run = &self.runs[number];
            (self.roster.routes[run.route as usize].standing, run.nodes.len(), run.ticket.job)
        });
        victims.dedup();

        let mut selector = std::mem::take(&mut self.selector);
        let mut evicted = Vec::new();
        for _ in 0..MAX_ROUNDS.min(victims.len()) {
            let Some((removed, free)) = self.remove_until_room(route, &nodes, &victims) else {
                break;
            };
            selector.usable.clear();
            let usable = nodes
                .iter()
                .zip(free)
                .filter_map(|(&node, free)| route.demand.usable(&self.nodes, node, free));
            selector.usable.extend(usable);
            selector.select(route.demand.units, route.takes_least_loaded, &self.nodes);
            let overlap = |&number: &u32| {
                let is_chosen =
                    |node: &&u32| selector.chosen.binary_search_by_key(*node, |it| it.0).is_ok();
                self.runs[number].nodes.iter().filter(is_chosen).count()
            };
            evicted =
                victims[..removed].iter().copied().filter(|number| overlap(number) > 0).collect();
            // The last was needed, and those before it that are elsewhere may not be.
            victims[..removed].rotate_right(1);
            victims[1..removed].sort_by_key(|number| Reverse(overlap(number)));
        }
        self.selector = selector;
        for number in evicted {
            let run = &self.runs[number];
            if !run.is_victim {
                let label = round.workload().label(round.job(entry.ticket.job));
                round.note(Some(run.ticket.job), || format!("must make room for job {label}"));
            }
            self.evict(number);
        }
    }

    /// How many of `victims` must go, at least one, and what each of `nodes` then has free.
    fn remove_until_room(
        &self,
        route: &Route,
        nodes: &[u32],
        victims: &[u32],
    ) -> Option<(usize, Vec<Resources>)> {
        let room =
            |node: u32, free| u64::from(route.demand.room(&self.nodes.all[node as usize], free));
        let mut free: Vec<Resources> =
            nodes.iter().map(|&node| self.nodes.free[node as usize]).collect();
        let mut total: u64 = nodes.iter().zip(&free).map(|(&node, &free)| room(node, free)).sum();
        for (position, &number) in victims.iter().enumerate() {
            for &node in &self.runs[number].nodes {
                let Ok(at) = nodes.binary_search(&node) else { continue };
                let resident =
                    self.nodes.residents[node as usize].iter().find(|it| it.run == number)?;
                total -= room(node, free[at]);
                free[at] = free[at] + resident.held;
                total += room(node, free[at]);
            }
            if total >= u64::from(route.demand.units) {
                return Some((position + 1, free));
            }
        }
        None
    }
}
