//! `trace` and `fetch`.

mod describe;
mod download;
mod fetch;

use crate::{Context, Result};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Describe a trace: its format, its jobs and the rows that were skipped
    Trace(describe::Args),
    /// Download a public trace set to the data folder, or list the sets
    Fetch(fetch::Args),
}

impl Command {
    pub fn run(self, context: &Context) -> Result {
        match self {
            Self::Trace(args) => describe::run(&args, context),
            Self::Fetch(args) => fetch::run(&args, context),
        }
    }
}
