//! `export`.

use std::path::PathBuf;

use gpusweep_analysis::Goal;

use super::{FormatName, Selection, cases, open};
use crate::cli::Result;
use crate::cli::console::{note, outln, to_stdout};
use crate::sweep::{Manifest, Runner};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The sweep's output folder, such as results/antman-threshold
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    #[command(flatten)]
    selection: Selection,

    /// How to print the table
    #[arg(long, value_enum, default_value = "csv")]
    format: FormatName,

    /// Give a row for each run, instead of means over seeds
    #[arg(long, conflicts_with_all = ["baseline", "best"])]
    runs: bool,

    /// With `--format latex`: give each value of this parameter a column
    #[arg(long, value_name = "KEY", conflicts_with_all = ["runs", "best"])]
    pivot: Option<String>,

    /// Give the best configuration by one metric, or the Pareto front of several; max:NAME for the greatest
    #[arg(long, value_name = "METRIC", value_delimiter = ',')]
    best: Vec<String>,

    /// Give the best for each value of these parameters
    #[arg(long, value_name = "KEY", value_delimiter = ',', requires = "best")]
    per: Vec<String>,

    /// Leave out the configurations that cannot be told from the best
    #[arg(long, requires = "best")]
    no_ties: bool,

    /// Print the best as [[case]] tables, for another spec to include
    #[arg(long, requires = "best", conflicts_with_all = ["format", "metrics", "baseline"])]
    cases: bool,
}

impl Args {
    pub fn run(self, _runner: &Runner) -> Result {
        let results = open(&self.folder)?;
        let mut query = self.selection.query();
        query.all_columns = self.format == FormatName::Csv;
        if let Some(key) = &self.pivot {
            if self.format != FormatName::Latex {
                return Err(crate::cli::Error::input("`--pivot` needs `--format latex`"));
            }
            let text = results.summary(&query)?.pivot(key)?;
            return to_stdout(|out| out.write_all(text.as_bytes()));
        } else if self.runs {
            return self.format.print(&results.runs(&query)?);
        } else if self.best.is_empty() {
            return self.format.print(&results.summary(&query)?);
        }

        let mut goal = Goal::default();
        goal.metrics = self.best;
        goal.per = self.per;
        goal.without_ties = self.no_ties;
        let best = results.best(&query, &goal)?;
        if self.cases {
            let manifest = Manifest::read(&self.folder.join("manifest.json"))?;
            outln!("{}", cases::text(&best.choices, &manifest.spec).trim())?;
        } else {
            self.format.print(&best.sheet)?;
        }
        for line in &best.notes {
            note!("{line}");
        }
        Ok(())
    }
}
