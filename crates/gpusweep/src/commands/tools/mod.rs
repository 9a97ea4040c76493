//! `search`, `explain`, `paper` and the generated references.

mod completions;
mod explain;
mod paper;
mod reference;
mod schema;
mod search;

use crate::{Context, Result};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Find the least or greatest value of a parameter that meets conditions on the metrics
    Search(search::Args),
    /// Replay a stored run as a readable event log
    Explain(explain::Args),
    /// Run a paper's specs, and set the results beside its published numbers
    Paper(paper::Args),
    /// Print the reference of parameters, policies and placements, or that of metrics
    Reference(reference::Args),
    /// Print a JSON Schema for specs, with which editors complete and check them
    Schema,
    /// Print a completion script for a shell
    Completions(completions::Args),
}

impl Command {
    pub fn run(self, context: &Context) -> Result {
        match self {
            Self::Search(args) => args.run(context),
            Self::Explain(args) => args.run(context),
            Self::Paper(args) => args.run(context),
            Self::Reference(args) => args.run(context),
            Self::Schema => schema::run(context),
            Self::Completions(args) => args.run(),
        }
    }
}
