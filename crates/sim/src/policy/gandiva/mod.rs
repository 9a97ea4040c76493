//! `gandiva`: node sets per job size that grow, shrink and time-slice (Xiao et al., OSDI 2018, as
//! modelled by the Tiresias simulator).
//!
//! Time moves in steps: every arrival and every multiple of 10 s. Slices turn at multiples of 60 s.
//! Unlike the original, steps stay on that grid, fills are exact, any job size has a class, and a
//! job that is dealt to another set pays for the move. Steps in which nothing can change are skipped.

mod class;
mod node_set;

use std::collections::{BTreeMap, VecDeque};

use super::memory_pack::{SHARES, measured_share, shares_are_measured};
use super::{Policy, PolicyDef, PolicyPlan, pays_every_round};
use crate::cluster::{NodeId, Shape};
use crate::config::{ConfigError, Settings};
use crate::placement::{Layout, PlacementPlan, Tasks};
use crate::{JobId, Round, WHOLE_GPU, WorkloadFacts};
use class::SizeClass;
use node_set::{Member, Slots};

const STEP_S: f64 = 10.0;
const SLICE_S: f64 = 60.0;

pub(super) static GANDIVA: PolicyDef = PolicyDef::new(
    "gandiva",
    "Node sets per job size, with time slicing, growing and shrinking.",
    configure,
)
.params(&[&SHARES.decl])
.version(2);

fn configure(settings: &mut Settings, _: &WorkloadFacts) -> Result<PolicyPlan, ConfigError> {
    if pays_every_round(settings) {
        let message = "`gandiva` moves in steps of 10 s, so `every-round` overhead would leave its jobs no time to work";
        return Err(ConfigError::new(&["overhead.mode", "policy"], message));
    }
    let packs = shares_are_measured(settings);
    let can_hold = |shape: &Shape, tasks: &Tasks| {
        tasks.gpus() <= shape.total_gpus()
            && shape.node.covers(tasks.pair() * tasks.gpus().min(shape.node.gpus))
    };
    let mut placement = PlacementPlan::by_policy().can_hold(can_hold);
    if packs {
        placement = placement.names_gpus().reads_footprints();
    }
    let plan = PolicyPlan::new(move |start| Gandiva {
        packs,
        gpus_per_node: start.shape.node.gpus,
        classes: BTreeMap::new(),
        free_nodes: (0..start.shape.nodes).map(NodeId).collect(),
        admitted: Vec::new(),
        layout: Layout::default(),
    });
    Ok(plan
        .placed_by(placement)
        .in_steps(STEP_S)
        .needs_equal_nodes()
        .needs_one_gpu_workers()
        .needs_fixed_cluster("it divides a fixed number of nodes among the job sizes, and slices time where others queue, so it has no demand to rent nodes for")
        .handles_failures()
        .cost(300.0))
}

struct Gandiva {
    packs: bool,
    gpus_per_node: u32,
    /// By job size.
    classes: BTreeMap<u32, SizeClass>,
    free_nodes: VecDeque<NodeId>,
    /// The jobs that have joined a set in this round.
    admitted: Vec<JobId>,
    layout: Layout,
}

impl Gandiva {
    /// Turns the slices, and drops the jobs that have ended and the sets that this leaves empty.
    fn advance(&mut self, round: &mut Round) {
        let turns = round.now().0 % SLICE_S == 0.0;
        for class in self.classes.values_mut() {
            let has_ends = round.ended().iter().any(|&job| round.job(job).gpus == class.slots.gpus);
            if turns || has_ends {
                class.advance(round, turns, &mut self.free_nodes);
            }
        }
    }

    /// A set is dissolved when one of its nodes goes down, and its jobs wait for another.
    fn follow_outages(&mut self, round: &Round) {
        let changed = round.changed_nodes();
        if changed.is_empty() {
            return;
        }
        for class in self.classes.values_mut() {
            class.dissolve_sets_on(changed, &mut self.free_nodes);
        }
        self.free_nodes.retain(|node| changed.binary_search(node).is_err());
        self.free_nodes.extend(changed.iter().filter(|&&node| !round.is_down(node)));
    }

    /// Lets the waiting jobs join sets, oldest first.
    fn admit(&mut self, round: &Round) {
        for job in round.arrivals() {
            let gpus = round.job(job).gpus;
            let share = if self.packs {
                measured_share(round.workload().model(round.job(job)))
            } else {
                WHOLE_GPU
            };
            let new_class = || SizeClass::new(Slots::new(gpus, self.gpus_per_node, self.packs));
            self.classes
                .entry(gpus)
                .or_insert_with(new_class)
                .waiting
                .push_back(Member { job, share });
        }
        loop {
            let free_nodes = self.free_nodes.len();
            let admissible = self
                .classes
                .values_mut()
                .filter_map(|class| Some((class.admissible(free_nodes)?, class)));
            let Some((job, class)) = admissible.min_by_key(|(job, _)| *job) else { break };
            class.admit_first(&mut self.free_nodes);
            self.admitted.push(job);
        }
    }

    /// Returns whether any class grew or shrank, after which the next step may do more.
    fn rebalance(&mut self, round: &mut Round) -> bool {
        let total_demand: u64 = self.classes.values().map(SizeClass::demand).sum();
        let mut changed = false;
        for class in self.classes.values_mut().filter(|class| class.demand() > 0) {
            let fair_share = u128::from(class.demand()) * u128::from(round.total_gpus())
                / u128::from(total_demand);
            let gpus_per_set = u64::from(class.slots.count * class.slots.gpus);
            let wanted = class.demand().min(fair_share as u64).div_ceil(gpus_per_set).max(1);
            changed |= class.resize(round, wanted as usize, &mut self.free_nodes);
        }
        changed
    }
}

impl Policy for Gandiva {
    fn schedule(&mut self, round: &mut Round) {
        self.advance(round);
        self.follow_outages(round);
        self.admit(round);
        if self.rebalance(round) {
            round.wake_at(round.now().multiple_after(STEP_S));
        }
        let mut is_slicing = false;
        for class in self.classes.values_mut() {
            for set in &mut class.sets {
                set.activate(round, class.slots, &mut self.layout);
                is_slicing |= set.is_overfull();
            }
        }
        // A job has started once it is in a set, even if its first slice has yet to come.
        for job in self.admitted.drain(..) {
            if !round.is_placed(job) {
                round.suspend(job);
            }
        }
        if is_slicing {
            round.wake_at(round.now().multiple_after(SLICE_S));
        }
    }
}
