//! The main scheduler: strictly by priority within each partition.

use super::controller::{Attempt, Controller};
use super::nodes::Nodes;
use super::report::StartedBy;
use crate::Round;
use crate::collections::Bits;

pub(super) struct MainPass {
    /// The nodes of the partitions that are blocked.
    withdrawn: Bits,
    is_blocked: Vec<bool>,
    /// The controller's version when the last pass began, and its depth.
    last: (u64, usize),
}

impl MainPass {
    pub fn new(nodes: &Nodes) -> Self {
        Self {
            withdrawn: Bits::empty(nodes.count()),
            is_blocked: vec![false; nodes.partitions.len()],
            last: (0, 0),
        }
    }
}

impl Controller {
    /// Goes through the first `depth` entries of the queue.
    pub fn run_main_pass(&mut self, round: &mut Round, mut depth: usize, pass: &mut MainPass) {
        let (last_version, last_depth) = pass.last;
        let is_repeat = last_version == self.version && last_depth >= depth;
        if self.queue.entries.is_empty() || (is_repeat && self.rules.skips) {
            return;
        }
        self.queue.sort(&self.roster.routes);

        pass.last = (self.version, depth);
        pass.withdrawn.clear();
        pass.is_blocked.fill(false);
        let mut open_partitions = self.queue.lengths.iter().filter(|&&length| length > 0).count();
        // Slurm holds an array's waiting tasks as one entry, so they take one place in the depth.
        let mut left_waiting = None;
        for position in 0..self.queue.entries.len() {
            if depth == 0 || (open_partitions == 0 && self.rules.skips) {
                break;
            }
            let entry = self.queue.entries[position];
            if self.has_started(&entry) || self.is_throttled(&entry) {
                continue;
            }
            let array = entry.array.map(|array| (array, entry.route));
            if array.is_none() || array != left_waiting {
                depth -= 1;
            }
            left_waiting = array;
            let partition = self.roster.routes[entry.route as usize].partition as usize;
            if pass.is_blocked[partition] || self.is_held(&entry) {
                continue;
            }
            let is_open = |node| !pass.withdrawn.has(node);
            match self.try_start(round, position, is_open, StartedBy::MainPass) {
                Attempt::Started => left_waiting = None,
                Attempt::Held => {}
                Attempt::NoRoom => {
                    self.preempt_for(round, &entry, is_open);
                    pass.is_blocked[partition] = true;
                    pass.withdrawn.add_all(&self.nodes.partitions[partition]);
                    open_partitions -= 1;
                }
            }
        }

        self.end_pass();
    }
}
