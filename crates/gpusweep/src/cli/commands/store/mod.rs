//! `verify`, `merge` and `gc`.

mod gc;
mod merge;
mod verify;

use std::fs;
use std::path::Path;

use gpusweep_store::{Problem, ProblemKind, Store};

use crate::cli::console::warning;
use crate::cli::{Error, Result};
use crate::sweep::Runner;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Check the store, and a manifest's results against it or by simulating them again
    Verify(verify::Args),
    /// Add the results of other stores to this one
    Merge(merge::Args),
    /// Compact the store into one pack, and repair it
    Gc(gc::Args),
}

impl Command {
    pub fn run(self, runner: &Runner) -> Result {
        match self {
            Self::Verify(args) => args.run(runner),
            Self::Merge(args) => args.run(runner),
            Self::Gc(args) => args.run(runner),
        }
    }
}

/// A sweep creates a missing store, but here a mistyped path must not pass for a healthy one.
fn existing(folder: &Path) -> Result<Store> {
    fs::read_dir(folder).map_err(|cause| Error::cannot_read(folder, cause))?;
    Ok(Store::new(folder))
}

/// Warns of each problem, and counts those that hide records. A stray file hides none.
fn report(problems: &[Problem]) -> usize {
    problems.iter().for_each(|problem| warning!("{problem}"));
    problems.iter().filter(|problem| problem.kind != ProblemKind::Stray).count()
}
