//! Which nodes have room for each kind of demand, kept up to date as nodes change.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::demand::{Demand, Need};
use super::nodes::{Labels, Nodes};
use crate::collections::Bits;

/// Demands that the same nodes can take a unit of.
pub(super) struct FitClass {
    need: Need,
    /// Position in [`Classes::eligible`].
    eligible: u32,
    /// The nodes that could take a unit when last asked, and their number.
    pub fitting: Bits,
    pub count: u32,
    version: u64,
}

/// A partition, a constraint and the GPU types that will do.
type NodeFilter = (u32, Arc<str>, Vec<Arc<str>>);

#[derive(Default)]
pub(super) struct Classes {
    classes: Vec<FitClass>,
    numbers: FxHashMap<(Need, u32), u32>,
    /// The nodes that suit each filter, whatever they have free.
    eligible: Vec<Bits>,
    filters: FxHashMap<NodeFilter, u32>,
}

impl Classes {
    /// The number of a demand's class. No job has started yet.
    pub fn number(&mut self, demand: &Demand, filter: NodeFilter, nodes: &Nodes) -> u32 {
        let eligible =
            *self.filters.entry(filter).or_insert_with_key(|(partition, constraint, types)| {
                let suits =
                    |labels: &Labels| has_type(labels, types) && has_features(labels, constraint);
                let groups: Vec<bool> = nodes.labels.iter().map(suits).collect();
                self.eligible.push(Bits::of(nodes.count(), |node| {
                    nodes.partitions[*partition as usize].has(node)
                        && groups[nodes.all[node as usize].group as usize]
                }));
                self.eligible.len() as u32 - 1
            });
        let need = demand.need();
        *self.numbers.entry((need, eligible)).or_insert_with(|| {
            let fitting = Bits::empty(nodes.count());
            let mut class = FitClass { need, eligible, fitting, count: 0, version: 0 };
            let all = &self.eligible[eligible as usize];
            class.look_at(all.iter(), all, nodes);
            self.classes.push(class);
            self.classes.len() as u32 - 1
        })
    }

    #[inline]
    pub fn eligible(&self, class: u32) -> &Bits {
        &self.eligible[self.classes[class as usize].eligible as usize]
    }

    /// As of the last [`Self::update`].
    #[inline]
    pub fn get(&self, class: u32) -> &FitClass {
        &self.classes[class as usize]
    }

    /// Brings a class up to date, at the cost of what has changed since it last was.
    #[inline]
    pub fn update(&mut self, class: u32, nodes: &Nodes) -> &FitClass {
        let class = &mut self.classes[class as usize];
        if class.version != nodes.version() {
            let eligible = &self.eligible[class.eligible as usize];
            match nodes.changed_since(class.version) {
                Some(changed) => class.look_at(changed.iter().copied(), eligible, nodes),
                None => class.look_at(eligible.iter(), eligible, nodes),
            }
        }
        class
    }
}

impl FitClass {
    fn look_at(&mut self, changed: impl Iterator<Item = u32>, eligible: &Bits, nodes: &Nodes) {
        for node in changed {
            let fits = eligible.has(node)
                && self.need.is_met(&nodes.all[node as usize], nodes.free[node as usize]);
            if fits != self.fitting.has(node) {
                self.fitting.flip(node);
                self.count = if fits { self.count + 1 } else { self.count - 1 };
            }
        }
        self.version = nodes.version();
    }
}

fn has_type(labels: &Labels, types: &[Arc<str>]) -> bool {
    let is_asked_for = |own: &Arc<str>| types.iter().any(|asked| asked.eq_ignore_ascii_case(own));
    types.is_empty() || labels.gpu_types.iter().any(is_asked_for)
}

/// Slurm gives `&` and `|` one precedence, from left to right.
fn has_features(labels: &Labels, constraint: &str) -> bool {
    let mut is_met = true;
    let mut is_or = false;
    for term in constraint.split_inclusive(['&', ',', '|']) {
        let name = term.trim_end_matches(['&', ',', '|']);
        let has = labels.features.iter().any(|feature| **feature == *name);
        is_met = if is_or { is_met || has } else { is_met && has };
        is_or = term.ends_with('|');
    }
    is_met
}
