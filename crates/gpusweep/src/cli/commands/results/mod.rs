//! `compare` and `export`: tables from a finished sweep's output folder. Neither simulates anything.

use std::path::PathBuf;

use gpusweep_analysis::{Format, Query, Results, Sheet};

use crate::cli::console::{to_stdout, warning};
use crate::cli::{Error, Result};
use crate::sweep::Runner;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Compare a sweep's runs with a baseline: ratios of means, paired by seed, with 95% intervals
    ///
    /// A ratio below 1 means a lower value than the baseline's. The verdicts allow for the number
    /// of rows, so the chance that any "lower" or "higher" in the table is false is about 5%.
    Compare {
        #[command(flatten)]
        selection: Selection,

        /// How to print the table
        #[arg(long, value_enum, default_value = "text")]
        format: FormatName,
    },

    /// Print a sweep's table as CSV, Markdown or LaTeX
    ///
    /// CSV has every parameter and metric, in full precision. The other formats have the
    /// parameters that vary, a few metrics and those that the spec plots, rounded.
    Export {
        #[command(flatten)]
        selection: Selection,

        /// How to print the table
        #[arg(long, value_enum, default_value = "csv")]
        format: FormatName,

        /// Give a row for each run, instead of means over seeds
        #[arg(long, conflicts_with = "baseline")]
        runs: bool,

        /// With `--format latex`: give each value of this parameter a column
        #[arg(long, value_name = "KEY", conflicts_with = "runs")]
        pivot: Option<String>,
    },
}

#[derive(clap::Args)]
pub(crate) struct Selection {
    /// The sweep's output folder, such as results/antman-threshold
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    /// A label, a policy, or KEY=VALUE (repeatable) [default: the spec's output.baseline]
    #[arg(long, value_name = "BASELINE")]
    baseline: Vec<String>,

    /// The metrics to show, separated by commas
    #[arg(long = "metric", value_name = "NAME", value_delimiter = ',')]
    metrics: Vec<String>,

    /// Keep only the runs with this value, or one of a [list, of, values] (repeatable)
    #[arg(long = "where", value_name = "KEY=VALUE")]
    filters: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum FormatName {
    Text,
    Csv,
    #[value(alias = "md")]
    Markdown,
    #[value(alias = "tex")]
    Latex,
}

impl Command {
    pub fn run(self, _runner: &Runner) -> Result {
        let (sheet, format) = match self {
            Self::Compare { selection, format } => {
                (selection.tabulate(Results::compare, false)?, format)
            }
            Self::Export { selection, format, pivot: Some(key), .. } => {
                if format != FormatName::Latex {
                    return Err(Error::input("`--pivot` needs `--format latex`"));
                }
                let sheet = selection.tabulate(Results::summary, false)?;
                let text = sheet.pivot(&key).map_err(Error::input)?;
                return to_stdout(|out| out.write_all(text.as_bytes()));
            }
            Self::Export { selection, format, runs, .. } => {
                let table = if runs { Results::runs } else { Results::summary };
                (selection.tabulate(table, format == FormatName::Csv)?, format)
            }
        };
        let text = sheet.render(match format {
            FormatName::Text => Format::Text,
            FormatName::Csv => Format::Csv,
            FormatName::Markdown => Format::Markdown,
            FormatName::Latex => Format::Latex,
        });
        to_stdout(|out| out.write_all(text.as_bytes()))
    }
}

type Tabulate = fn(&Results, &Query) -> std::result::Result<Sheet, gpusweep_analysis::Error>;

impl Selection {
    fn tabulate(self, table: Tabulate, all_columns: bool) -> Result<Sheet> {
        let results = Results::open(&self.folder).map_err(|cause| {
            Error::input(format!(
                "{cause}\nGive the folder that `gpusweep run` wrote, by default results/<name>."
            ))
        })?;
        for message in results.warnings() {
            warning!("{message}");
        }
        let mut query = Query::default();
        (query.baseline, query.metrics, query.filters) =
            (self.baseline, self.metrics, self.filters);
        query.all_columns = all_columns;
        table(&results, &query).map_err(Error::input)
    }
}
