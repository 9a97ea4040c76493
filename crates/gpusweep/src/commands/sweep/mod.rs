//! `run`, `plan`, `init` and `show`.

mod init;
mod plan;
mod run;
mod show;

pub(crate) use init::STARTER;

use crate::{Context, Result};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Write a shipped experiment to this folder, or list them
    Init(init::Args),
    /// Show a sweep's size, axes and offered load, without simulating
    Plan(plan::Args),
    /// Simulate the runs that the store lacks, and write the tables and figures
    Run(run::Args),
    /// Show a stored run's config, metrics and provenance
    Show(show::Args),
}

impl Command {
    pub fn run(self, context: &Context) -> Result {
        match self {
            Self::Init(args) => args.run(),
            Self::Plan(args) => args.run(context),
            Self::Run(args) => args.run(context),
            Self::Show(args) => args.run(context),
        }
    }
}
