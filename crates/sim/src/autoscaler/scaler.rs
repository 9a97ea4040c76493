//! The autoscaler's loop, wrapped around an ordinary policy.
//!
//! The policy is called when it would be on a fixed cluster, and when a node becomes ready; a tick
//! alone never reaches it. A tick's decision depends only on the queue, the nodes and whose timeout
//! is up, so no round is held for a tick at which none of those has changed.

use super::config::Config;
use super::demand::{Demand, Habits, Site};
use super::fleet::Fleet;
use crate::cluster::NodeId;
use crate::policy::Policy;
use crate::{Period, Round, Time};

pub(super) struct Scaler<'a> {
    config: &'a Config,
    policy: &'a mut dyn Policy,
    /// The round that the policy last asked for.
    policy_wake: Time,
    demand: Demand,
    pub fleet: Fleet<'a>,
    last_tick: Option<Time>,
    /// Whether the queue or the nodes differ from what the last tick saw.
    has_changed: bool,
}

impl<'a> Scaler<'a> {
    pub fn new(
        config: &'a Config,
        habits: Habits,
        policy: &'a mut dyn Policy,
        period: Period,
    ) -> Self {
        Self {
            config,
            policy,
            policy_wake: Time::NEVER,
            demand: Demand::new(habits),
            fleet: Fleet::new(config, period),
            last_tick: None,
            has_changed: true,
        }
    }

    /// The first tick from now on that could launch or terminate a node.
    fn next_tick(&self, round: &Round) -> Time {
        let may_launch = || {
            self.fleet.is_below_minimum()
                || (self.demand.has_waiting_jobs(round)
                    && self.config.gpus_on_sale(&self.fleet.stocks) > 0)
        };
        let due = match self.has_changed {
            true if may_launch() => round.now(),
            true => self.fleet.next_timeout(None).max(round.now()),
            false => self.fleet.next_timeout(self.last_tick).max(round.now()),
        };
        let from = self.last_tick.map_or(due.0, |last| due.0.max(last.0.next_up()));
        // The quotient is rounded, so its ceiling may be one multiple off on either side.
        let interval_s = self.config.interval_s;
        let near = [-1.0, 0.0, 1.0].map(|step| ((from / interval_s).ceil() + step) * interval_s);
        Time(near.into_iter().find(|&tick| tick >= from).unwrap_or(from))
    }

    fn tick(&mut self, round: &mut Round) {
        let (mut launches, mut spared) = (Vec::new(), Vec::<NodeId>::new());
        if self.demand.has_waiting_jobs(round) || self.fleet.is_below_minimum() {
            let vacancies = self.fleet.vacancies(round);
            let site = Site {
                config: self.config,
                stocks: &self.fleet.stocks,
                free: &vacancies.free,
                free_gpus: vacancies.gpus,
            };
            let decision = self.demand.plan(round, self.policy, &site);
            spared.extend(decision.occupied.iter().map(|&node| vacancies.ids[node]));
            spared.sort_unstable();
            launches = decision.launches;
        }
        launches.iter().for_each(|&kind| self.fleet.launch(kind, round));
        self.has_changed = self.fleet.shrink(&spared, round) || !launches.is_empty();
        self.last_tick = Some(round.now());
    }
}

impl Policy for Scaler<'_> {
    fn schedule(&mut self, round: &mut Round) {
        let has_grown = self.fleet.admit(round);
        let has_news = round.arrivals().len() + round.ended().len() > 0;
        if has_grown || has_news || self.policy_wake <= round.now() {
            self.policy.schedule(round);
            self.policy_wake = round.requested_wake();
            self.demand.follow(round, self.config);
            self.fleet.survey(round);
            self.has_changed = true;
        }
        let mut tick = self.next_tick(round);
        // A policy that wants a second round at this instant has it first.
        if tick == round.now() && self.policy_wake > tick {
            self.tick(round);
            tick = self.next_tick(round);
        }
        round.wake_at(tick.min(self.fleet.next_ready()).min(self.policy_wake));
    }
}
