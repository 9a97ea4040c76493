//! `gandiva`: node sets per job size that grow, shrink and time-slice (Xiao et al., OSDI 2018, as
//! modelled by the Tiresias simulator).
//!
//! Time moves in steps: every arrival and every multiple of 10 s. Slices turn at multiples of 60 s.
//! Unlike the original, steps stay on that grid, fills are exact, and any job size has a class.
//! Steps in which nothing can change are skipped, and slices turn here rather than in the engine.

mod sets;

use std::collections::BTreeMap;

use super::memory_pack::{MemoryPack, SHARES, WHOLE_GPU, shares_are_measured};
use super::{Policy, PolicyDef, PolicyPlan, Room};
use crate::config::ConfigError;
use crate::engine::OwnUsage;
use crate::engine::overhead::Overhead;
use crate::engine::progress::END_TOLERANCE_S;
use crate::{Round, Time};
use sets::{Class, Tenant};

const STEP_S: f64 = 10.0;
const SLICE_S: f64 = 60.0;

/// The engine gets a round at least this often, to see whether the run has been cancelled.
const MOST_SLICES_PER_ROUND: u32 = 1024;

pub(super) static GANDIVA: PolicyDef =
    PolicyDef::new("gandiva", "Node sets per job size, with time slicing, growing and shrinking.", |settings, _| {
        if Overhead::is_every_round(settings) {
            let message = "`gandiva` moves in steps of 10 s, so `every-round` overhead would leave its jobs no time to work";
            return Err(ConfigError::new(&["overhead.mode", "policy"], message));
        }
        let measured = shares_are_measured(settings);
        let mut plan = PolicyPlan::new(move |start| Gandiva { measured, classes: BTreeMap::new(), free_nodes: start.shape.nodes, last_step: Time(0.0) });
        plan.needs.footprints = measured;
        Ok(plan.never_preempts().room(Room::AnyGpus).cost(100.0))
    })
    .params(&[&SHARES.decl]);

struct Gandiva {
    measured: bool,
    classes: BTreeMap<u32, Class>,
    free_nodes: u32,
    /// Jobs have been credited up to here.
    last_step: Time,
}

fn multiple_after(time: Time, step_s: f64) -> Time {
    Time(((time.0 / step_s).floor() + 1.0) * step_s)
}

impl Gandiva {
    /// Credits the active jobs, turns the slices and drops the jobs that end.
    fn advance(&mut self, round: &mut Round) {
        let now = round.now();
        let (elapsed_s, turns) = (now - self.last_step, now.0 % SLICE_S == 0.0);
        for class in self.classes.values_mut() {
            for set in &mut class.sets {
                set.credit(elapsed_s);
                if turns {
                    set.tenants.rotate_left(set.active);
                }
                if set.soonest_s - elapsed_s <= 2.0 * END_TOLERANCE_S {
                    set.tenants.retain(|tenant| {
                        let ends = tenant.run_s > 0.0
                            && tenant.duration_s - tenant.run_s <= END_TOLERANCE_S;
                        if ends {
                            round.end_untimed(tenant.job, tenant.run_s);
                            set.fill -= u64::from(tenant.share);
                            class.placed_jobs -= 1;
                        }
                        !ends
                    });
                }
            }
            let before = class.sets.len();
            class.sets.retain(|set| !set.tenants.is_empty());
            self.free_nodes += (before - class.sets.len()) as u32 * class.nodes_per_set;
        }
        self.last_step = now;
    }

    fn admit(&mut self, round: &mut Round) {
        for job in round.arrivals() {
            let gpus = round.job(job).gpus;
            let share = if self.measured { MemoryPack::share(round, job) } else { WHOLE_GPU };
            let class =
                self.classes.entry(gpus).or_insert_with(|| Class::new(gpus, round.shape.node.gpus));
            class.waiting.push_back(Tenant {
                job,
                share,
                duration_s: round.remaining_s(job),
                run_s: 0.0,
            });
        }
        loop {
            let placeable = self
                .classes
                .values_mut()
                .filter_map(|class| Some((class.placeable(self.free_nodes)?, class)));
            let Some((job, class)) = placeable.min_by_key(|(job, _)| *job) else { break };
            class.place_first(&mut self.free_nodes);
            round.start_untimed(job);
        }
    }

    /// Returns whether any class grew or shrank, after which the next step may do more.
    fn rebalance(&mut self, total_gpus: u64) -> bool {
        let total_demand: u64 = self.classes.values().map(Class::demand).sum();
        let mut changed = false;
        for class in self.classes.values_mut().filter(|class| class.placed_jobs > 0) {
            let fair_share = (u128::from(class.demand()) * u128::from(total_gpus)
                / u128::from(total_demand)) as u64;
            let wanted =
                class.demand().min(fair_share).div_ceil(u64::from(class.slots * class.gpus)).max(1);
            changed |= class.resize(wanted as usize, &mut self.free_nodes);
        }
        changed
    }

    /// Chooses each set's active jobs. Returns the step at which the first of them ends, and whether
    /// any set has jobs that await a slice.
    fn activate(&mut self) -> (Time, bool) {
        let (mut soonest_s, mut slicing) = (f64::INFINITY, false);
        for class in self.classes.values_mut() {
            let room = class.room();
            for set in &mut class.sets {
                set.activate(room);
                soonest_s = soonest_s.min(set.soonest_s);
                slicing |= set.is_overfull();
            }
        }
        let end = Time(((self.last_step.0 + soonest_s - END_TOLERANCE_S) / STEP_S).ceil() * STEP_S);
        (end.max(multiple_after(self.last_step, STEP_S)), slicing)
    }

    /// Turns slices until the step at which something else happens, at `horizon` at the latest.
    fn run_ahead(&mut self, horizon: Time) -> Time {
        let mut slices = 0;
        loop {
            let (end, slicing) = self.activate();
            let (event, turn) = (end.min(horizon), multiple_after(self.last_step, SLICE_S));
            if !slicing || event <= turn {
                return event;
            }
            if slices == MOST_SLICES_PER_ROUND {
                return turn;
            }
            for set in self.classes.values_mut().flat_map(|class| &mut class.sets) {
                set.credit(turn - self.last_step);
                set.tenants.rotate_left(set.active);
            }
            self.last_step = turn;
            slices += 1;
        }
    }

    fn usage(&self, gpus_per_node: u32) -> OwnUsage {
        let mut usage = OwnUsage::default();
        for class in self.classes.values() {
            for set in &class.sets {
                let busy_gpus = class.gpus * class.slots.min(set.active as u32);
                usage.busy_gpus += busy_gpus;
                usage.fragmented_gpus += busy_gpus.next_multiple_of(gpus_per_node) - busy_gpus;
                usage.untimed_jobs += set.active as u32;
            }
        }
        usage
    }
}

impl Policy for Gandiva {
    fn schedule(&mut self, round: &mut Round) {
        self.advance(round);
        self.admit(round);
        let unsettled = self.rebalance(round.total_gpus().into());
        let horizon = round.next_arrival().min(if unsettled {
            multiple_after(round.now(), STEP_S)
        } else {
            Time::NEVER
        });
        let next_step = self.run_ahead(horizon);
        round.own_usage = Some(self.usage(round.shape.node.gpus));
        round.wake_at(next_step);
    }
}
