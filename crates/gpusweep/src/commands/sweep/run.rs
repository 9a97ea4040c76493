//! `run`: simulates what the store lacks, and writes the tables.

use std::path::PathBuf;
use std::time::Instant;

use gpusweep_words::counted;
use serde_json::json;

use crate::console::{note, outln};
use crate::sweep::{Completed, Mode, Shard, SpecArgs, Sweep, Threads, handle_signals};
use crate::{Context, Error, Result};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    spec: SpecArgs,

    /// Where the tables and figures go [default: results/NAME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    #[command(flatten)]
    threads: Threads,

    /// Only fill the store, with the runs whose hash is I modulo N; I counts from 0
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,

    /// Simulate stored runs again
    #[arg(long)]
    fresh: bool,

    /// Print the counts as one JSON object, in place of the table
    #[arg(long)]
    json: bool,

    /// Print only warnings, errors and what --json asks for
    #[arg(long, short)]
    quiet: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result {
        handle_signals();
        let started = Instant::now();
        let mut sweep = Sweep::open(context, &self.spec, self.threads)?;
        // A shard writes no output, so what the folder holds is no concern of its.
        let folder = match self.shard {
            Some(_) => sweep.output_path(self.out.as_deref()),
            None => sweep.output_folder(self.out.as_deref())?,
        };
        let runs = self.shard.map_or_else(|| sweep.all_runs(), |shard| sweep.runs_of(shard));
        let points = sweep.plan.points;
        if !self.quiet {
            let all = counted(sweep.hashes().len(), "run");
            let part = self.shard.map(|shard| format!(", {} in shard {shard}", runs.len()));
            let (name, points) = (sweep.spec.name(), counted(points, "point"));
            note!("{name}: {points}, {all}{}", part.unwrap_or_default());
        }

        let Completed { records, cached, simulated, failed, simulate_cpu_s } =
            sweep.complete(&runs, Mode { fresh: self.fresh, quiet: self.quiet })?;
        let written = self.shard.is_none().then(|| sweep.write_output(&folder, &records));
        let written = written.transpose()?;

        let printed = match &written {
            _ if self.json => outln!(
                "{}",
                json!({
                    "points": points,
                    "runs": runs.len(),
                    "cached": cached,
                    "simulated": simulated,
                    "failed": failed,
                    "simulate_cpu_s": simulate_cpu_s,
                })
            ),
            Some(written) if !self.quiet => outln!("{}", written.table.trim_end()),
            _ => Ok(()),
        };
        if !self.quiet {
            let seconds = started.elapsed().as_secs_f64();
            note!("{simulated} simulated, {cached} cached, {failed} failed, in {seconds:.1} s");
            if written.is_some() {
                note!("Tables, figures and report.html are in {}", folder.display());
            }
        }
        if failed > 0 {
            return Err(Error::failed(format!(
                "{failed} of {} failed",
                counted(runs.len(), "run")
            )));
        }
        printed
    }
}
