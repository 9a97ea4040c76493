//! The subcommands, one module per family.

pub(crate) mod results;
pub(crate) mod slurm;
pub(crate) mod store;
pub(crate) mod sweep;
pub(crate) mod tools;
pub(crate) mod traces;

use crate::{Context, Result};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    #[command(flatten)]
    Sweep(sweep::Command),
    #[command(flatten)]
    Results(results::Command),
    #[command(flatten)]
    Traces(traces::Command),
    #[command(flatten)]
    Store(store::Command),
    #[command(flatten)]
    Slurm(slurm::Command),
    #[command(flatten)]
    Tools(tools::Command),
}

impl Command {
    pub fn run(self, context: &Context) -> Result {
        match self {
            Self::Sweep(command) => command.run(context),
            Self::Results(command) => command.run(context),
            Self::Traces(command) => command.run(context),
            Self::Store(command) => command.run(context),
            Self::Slurm(command) => command.run(context),
            Self::Tools(command) => command.run(context),
        }
    }
}
