//! One combination of the other axes: its candidates, and what is known of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use gpusweep_analysis::Value as Cell;
use rustc_hash::FxHashSet;

use super::probe::Probe;

/// A label and the values of all parameters but the objective and the seed.
pub(super) type Setting = Vec<(Arc<str>, Cell)>;

/// One combination of the other axes, which gets an answer of its own.
#[derive(Default)]
pub(super) struct Question {
    pub setting: Setting,
    /// The most wanted first.
    pub candidates: Vec<Candidate>,
    /// By the rank of the candidate.
    pub probes: BTreeMap<usize, Probe>,
    /// The parameters that a checked run reads.
    pub keys_in_use: FxHashSet<String>,
}

pub(super) struct Candidate {
    pub value: f64,
    /// One for each seed.
    pub points: Vec<u32>,
}

impl Question {
    pub fn verdicts(&self) -> BTreeMap<usize, bool> {
        self.probes.iter().map(|(&rank, probe)| (rank, probe.failure.is_none())).collect()
    }

    /// The rank of the best candidate known to pass.
    pub fn answer(&self) -> Option<usize> {
        self.probes.iter().find(|(_, probe)| probe.failure.is_none()).map(|(&rank, _)| rank)
    }

    /// The candidate just better than the answer or, with no answer, the worst. It fails.
    pub fn neighbour(&self) -> Option<usize> {
        self.answer().unwrap_or(self.candidates.len()).checked_sub(1)
    }

    /// How many candidates better than the answer have not been checked.
    pub fn unchecked_better(&self) -> usize {
        let answer = self.answer().unwrap_or(self.candidates.len());
        answer - self.probes.range(..answer).count()
    }

    /// The ranks of the candidates that fail although a better one passes.
    pub fn relapses(&self) -> Vec<usize> {
        let worse = self.probes.range(self.answer().unwrap_or(usize::MAX)..);
        worse.filter(|(_, probe)| probe.failure.is_some()).map(|(&rank, _)| rank).collect()
    }

    /// When no run could be made, nothing is known to be unused.
    pub fn uses(&self, key: &str) -> bool {
        key == "label" || self.keys_in_use.is_empty() || self.keys_in_use.contains(key)
    }
}
