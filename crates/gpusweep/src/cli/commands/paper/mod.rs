//! `paper`: runs a paper's specs and sets their results beside its published numbers.

mod published;

use std::path::{Path, PathBuf};
use std::time::Instant;

use comfy_table::{CellAlignment, Table, presets};
use gpusweep_analysis::escape_markdown;
use gpusweep_store::Record;
use gpusweep_words::counted;
use rayon::prelude::*;

use crate::cli::args::Threads;
use crate::cli::console::{note, outln, printable};
use crate::cli::simulating::{Mode, attended, print_failures};
use crate::cli::{Error, Result};
use crate::sweep::{Results, Runner, SpecSource, Sweep, short};
use published::Published;

/// Where the shipped paper is in a checkout, and after `gpusweep init`.
const SHIPPED: [&str; 2] = ["experiments/muri-sigcomm22", "muri-sigcomm22"];
const PUBLISHED_FILE: &str = "published.csv";

const HEADER: [&str; 11] = [
    "spec",
    "trace",
    "label",
    "mean JCT (s)",
    "published",
    "error",
    "tolerance",
    "verdict",
    "makespan error",
    "p99 error",
    "run",
];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A folder of specs with a published.csv [default: the Muri paper's, muri-sigcomm22]
    folder: Option<PathBuf>,

    /// Where each spec's folder of tables and figures goes
    #[arg(long, value_name = "DIR", default_value = "results")]
    out: PathBuf,

    #[command(flatten)]
    threads: Threads,

    /// Print the table as Markdown
    #[arg(long)]
    markdown: bool,
}

/// One spec of the paper.
struct Part {
    sweep: Sweep,
    folder: PathBuf,
}

impl Args {
    pub fn run(self, runner: &Runner) -> Result {
        let started = Instant::now();
        let runner = &attended(self.threads.apply(runner), Mode::default());
        let folder = self.folder.clone().map_or_else(shipped_folder, Ok)?;
        let path = folder.join(PUBLISHED_FILE);
        let rows = published::read(&path)?;

        // Every row finds its run before anything is simulated.
        let (mut specs, mut parts, mut places) = (Vec::new(), Vec::new(), Vec::new());
        for row in &rows {
            let part = specs.iter().position(|spec| *spec == &row.spec).unwrap_or(specs.len());
            if part == specs.len() {
                specs.push(&row.spec);
                parts.push(self.open(runner, &folder.join(&row.spec), &parts)?);
            }
            places.push((part, row.find_run(&parts[part].sweep, &path)?));
        }

        let (mut simulated, mut failed) = (0, 0);
        let mut outputs = Vec::new();
        for Part { sweep, folder } in parts {
            note!("{}: {}", sweep.name(), counted(sweep.hashes().len(), "run"));
            let results = sweep.run()?;
            print_failures(&results.counts().failures);
            simulated += results.counts().simulated;
            failed += results.counts().failed;
            outputs.push((results, folder));
        }
        // Drawing is serial within a sweep, so the sweeps are written side by side.
        let write = |(results, folder): &(Results, PathBuf)| results.write(folder).map(drop);
        runner.thread_pool()?.install(|| outputs.par_iter().with_max_len(1).try_for_each(write))?;

        let records = places.iter().map(|&(part, run)| outputs[part].0.record(run));
        let compared: Vec<_> = rows.iter().zip(records).collect();
        let printed = outln!("{}", self.table(&compared));
        let verdicts = compared.iter().filter_map(|(row, record)| row.is_met_by(*record));
        let (checked, missed) = (verdicts.clone().count(), verdicts.filter(|met| !met).count());
        let seconds = started.elapsed().as_secs_f64();
        note!("{} simulated, in {seconds:.1} s", counted(simulated, "run"));
        note!("Each spec's tables, figures and report.html are under {}", self.out.display());
        if missed > 0 {
            return Err(Error::failed(format!("{missed} of {checked} rows missed the tolerance")));
        } else if failed > 0 {
            return Err(Error::failed(format!("{} failed", counted(failed, "run"))));
        }
        note!("{checked} of {checked} rows met the tolerance; {} have none", rows.len() - checked);
        printed
    }

    fn open(&self, runner: &Runner, spec: &Path, others: &[Part]) -> Result<Part> {
        let sweep = runner.open(&SpecSource::file(spec))?;
        let folder = self.out.join(sweep.name());
        sweep.check_output(&folder)?;
        if others.iter().any(|other| other.folder == folder) {
            let (spec, name) = (spec.display(), sweep.spec.name());
            return Err(Error::input(format!("{spec} is the second spec named `{name}`")));
        }
        Ok(Part { sweep, folder })
    }

    fn table(&self, compared: &[(&Published, Option<&Record>)]) -> String {
        let mut table = Table::new();
        table.load_preset(if self.markdown { presets::ASCII_MARKDOWN } else { presets::NOTHING });
        table.set_header(HEADER);
        let escape = if self.markdown { escape_markdown } else { printable };
        for &(row, record) in compared {
            table.add_row(cells(row, record).map(|cell| escape(&cell)));
        }
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_padding(if self.markdown { (1, 1) } else { (0, 1) });
            if matches!(index, 3..=6 | 8 | 9) {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        table.trim_fmt()
    }
}

fn shipped_folder() -> Result<PathBuf> {
    SHIPPED.iter().map(PathBuf::from).find(|folder| folder.is_dir()).ok_or_else(|| {
        Error::input(format!(
            "there is no paper in this folder. Name one, or get the Muri paper by typing:\n\n    \
             gpusweep init {}\n    gpusweep fetch muri",
            SHIPPED[1]
        ))
    })
}

fn cells(row: &Published, record: Option<&Record>) -> [String; HEADER.len()] {
    let stem = |path: &str| Path::new(path).file_stem().unwrap_or_default().display().to_string();
    let or_dash = |cell: Option<String>| cell.unwrap_or_else(|| "-".to_owned());
    let error = |metric, published: Option<f64>| {
        // Rounding first, and adding zero, keeps a sign off an error that does not show.
        let percent = |error: f64| (error * 1e5).round() / 1e3 + 0.0;
        let error = published.and_then(|value| published::error(record, metric, value));
        or_dash(error.map(|error| format!("{:+.3}%", percent(error))))
    };
    [
        stem(&row.spec),
        or_dash(row.trace.as_deref().map(stem)),
        row.label.clone(),
        or_dash(published::metric(record, "mean_jct_s").map(|ours| format!("{ours:.0}"))),
        format!("{:.0}", row.mean_jct_s),
        error("mean_jct_s", Some(row.mean_jct_s)),
        or_dash(row.tolerance.map(|tolerance| format!("{}%", (tolerance * 1e8).round() / 1e6))),
        or_dash(row.is_met_by(record).map(|met| if met { "ok" } else { "MISSED" }.to_owned())),
        error("makespan_s", row.makespan_s),
        error("p99_jct_s", row.p99_jct_s),
        or_dash(record.map(|record| short(record.hash()))),
    ]
}
