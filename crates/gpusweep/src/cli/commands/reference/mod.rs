//! `reference`, `schema` and `completions`: what the program says of itself.

mod completions;
mod pages;
mod schema;

use crate::cli::Result;
use crate::sweep::Runner;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Print the reference of parameters, policies and placements, or that of metrics
    Reference(pages::Args),
    /// Print a JSON Schema for specs, with which editors complete and check them
    Schema,
    /// Print a completion script for a shell
    Completions(completions::Args),
}

impl Command {
    pub fn run(self, runner: &Runner) -> Result {
        match self {
            Self::Reference(args) => args.run(runner),
            Self::Schema => schema::run(runner),
            Self::Completions(args) => args.run(),
        }
    }
}
