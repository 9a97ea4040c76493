//! `compare` and `export`: tables from finished sweeps. Neither simulates anything.

mod cases;
mod compare;
mod export;

use std::path::Path;

use gpusweep_analysis::{Format, Query, Results, Sheet};

use crate::cli::console::{to_stdout, warning};
use crate::cli::{Error, Result};
use crate::sweep::Runner;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Compare a sweep's runs with a baseline or with another sweep, or rank its parameters
    ///
    /// Ratios are of means, paired by seed, with 95% intervals. One below 1 means a lower value than
    /// the baseline's. The verdicts allow for the number of rows, so the chance that any "lower" or
    /// "higher" in the table is false is about 5%.
    Compare(compare::Args),

    /// Print a sweep's table, or its best configurations, as CSV, Markdown or LaTeX
    ///
    /// CSV has every parameter and metric, in full precision. The other formats have the
    /// parameters that vary, a few metrics and those that the spec plots, rounded.
    Export(export::Args),
}

impl Command {
    pub fn run(self, runner: &Runner) -> Result {
        match self {
            Self::Compare(args) => args.run(),
            Self::Export(args) => args.run(runner),
        }
    }
}

#[derive(clap::Args)]
struct Selection {
    /// A label, a policy, or KEY=VALUE (repeatable) [default: the spec's output.baseline]
    #[arg(long, value_name = "BASELINE")]
    baseline: Vec<String>,

    /// The metrics to show, separated by commas
    #[arg(long = "metric", value_name = "NAME", value_delimiter = ',')]
    metrics: Vec<String>,

    /// Keep only what meets a condition, such as 'policy=[fifo,srtf]' or 'p95_wait_s<=60' (repeatable)
    #[arg(long = "where", value_name = "CONDITION")]
    filters: Vec<String>,
}

impl Selection {
    fn query(self) -> Query {
        let mut query = Query::default();
        query.baseline = self.baseline;
        query.metrics = self.metrics;
        query.filters = self.filters;
        query
    }
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum FormatName {
    Text,
    Csv,
    #[value(alias = "md")]
    Markdown,
    #[value(alias = "tex")]
    Latex,
}

impl FormatName {
    fn print(self, sheet: &Sheet) -> Result {
        let text = sheet.render(match self {
            Self::Text => Format::Text,
            Self::Csv => Format::Csv,
            Self::Markdown => Format::Markdown,
            Self::Latex => Format::Latex,
        });
        to_stdout(|out| out.write_all(text.as_bytes()))
    }
}

fn open(folder: &Path) -> Result<Results> {
    let results = Results::open(folder).map_err(|cause| {
        Error::input(format!(
            "{cause}\nGive the folder that `gpusweep run` wrote, by default results/<name>."
        ))
    })?;
    for message in results.warnings() {
        warning!("{message}");
    }
    Ok(results)
}
