//! The runner: from a spec or a manifest to stored runs and tables.
//!
//! [`Sweep::open`] reads, checks and plans. From then on a run is known by its index in
//! [`Sweep::hashes`], and a command picks the steps that it needs:
//!
//! | To | Call |
//! |---|---|
//! | ask which runs the store has | [`Sweep::stored`] |
//! | simulate those of some runs that it lacks, and get their records | [`Sweep::complete`] |
//! | simulate without the store | [`Sweep::rerun`] |
//! | write the tables | [`Sweep::write_output`] |
//! | hand the sweep to other processes | [`Sweep::snapshot`] |
//!
//! [`Replay`] rebuilds one stored run without its spec.

mod attachments;
mod configure;
mod folder;
mod inputs;
mod interrupt;
mod isolate;
mod manifest;
mod old_defaults;
mod open;
mod output;
mod paths;
mod plan;
mod progress;
mod records;
mod replay;
mod shape;
mod shard;
mod simulate;
mod source;
mod table;
mod workers;

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use gpusweep_analysis::{Presentation, RunTable};
use gpusweep_sim::config::ConfigError;
use gpusweep_spec::{Point, Spec, SpecError};
use gpusweep_store::{Hash, Store};
use gpusweep_workload::Library;

pub(crate) use attachments::stored_inputs;
pub(crate) use configure::{Configured, OVERSIZE};
pub(crate) use interrupt::handle_signals;
pub(crate) use manifest::Manifest;
pub(crate) use manifest::digests::{digest_differs, digests_differ_in};
pub(crate) use old_defaults::old_defaults_of;
pub(crate) use open::{SpecArgs, Threads};
pub(crate) use plan::Plan;
pub(crate) use records::{Completed, Mode};
pub(crate) use replay::{Replay, find_record};
pub(crate) use shape::cell;
pub(crate) use shard::Shard;

use crate::Context;
use crate::console::warning;

/// A checked and planned sweep.
pub(crate) struct Sweep<'c> {
    pub spec: Spec,
    pub plan: Plan,
    /// One row for each of the plan's, with its label and parameters.
    pub table: RunTable,
    pub presentation: Presentation,
    pub store: Store,
    context: &'c Context,
    library: Library,
    pool: rayon::ThreadPool,
    /// The runs of the manifest that this sweep came from, whose digests it must reproduce.
    published: Vec<manifest::Run>,
    source: source::Source,
    /// Set if the plan is the manifest's own, because this program cannot make it again.
    recorded: Option<manifest::Recorded>,
    /// The warnings that have been shown, as each lookup in the store finds the same problems.
    shown: Mutex<BTreeSet<String>>,
}

impl Sweep<'_> {
    /// The distinct runs, in the order of their first points.
    pub fn hashes(&self) -> &[Hash] {
        &self.plan.hashes
    }

    pub fn configure<'p>(&self, point: &'p Point) -> Result<Configured<'p>, ConfigError> {
        Configured::new(&point.given, &self.context.registry, &self.library)
    }

    /// For a command that picks its own points. Planning does it for the others.
    pub fn check_bandwidth(&self) -> std::result::Result<(), SpecError> {
        plan::bandwidth::check(&self.spec, &self.context.registry, &self.library)
    }

    pub fn all_runs(&self) -> Vec<usize> {
        (0..self.hashes().len()).collect()
    }

    pub fn runs_of(&self, shard: Shard) -> Vec<usize> {
        (0..self.hashes().len()).filter(|&run| shard.holds(&self.hashes()[run])).collect()
    }

    fn warn_once(&self, message: String) {
        if self.shown.lock().unwrap_or_else(PoisonError::into_inner).insert(message.clone()) {
            warning!("{message}");
        }
    }
}

pub(crate) fn hex(hash: &Hash) -> String {
    const_hex::encode(hash)
}

/// Enough of a hash for `show`.
pub(crate) fn short(hash: &Hash) -> String {
    hex(hash)[..12].to_owned()
}
