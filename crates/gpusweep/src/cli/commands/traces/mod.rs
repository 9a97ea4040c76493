//! `trace` and `fetch`.

mod describe;
mod download;
mod fetch;

pub(super) use fetch::{Mirror, sets_named_in};

use crate::cli::Result;
use crate::sweep::Runner;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Describe a trace: its format, its jobs and the rows that were skipped
    Trace(describe::Args),
    /// Download a public trace set to the data folder, or list the sets
    Fetch(fetch::Args),
}

impl Command {
    pub fn run(self, runner: &Runner) -> Result {
        match self {
            Self::Trace(args) => describe::run(&args, runner),
            Self::Fetch(args) => fetch::run(&args, runner),
        }
    }
}
