//! `paper`: runs a paper's specs and sets their results beside its published numbers.
//!
//! A paper is only data: a folder of specs, and a `published.csv` whose rows pick their runs.

mod measured;
mod pick;
mod published;
mod quantity;
mod table;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use gpusweep_store::Store;
use gpusweep_words::counted;
use rayon::prelude::*;

use super::traces::{Mirror, sets_named_in};
use crate::cli::args::Threads;
use crate::cli::console::{note, outln};
use crate::cli::experiments::{PUBLISHED_FILE, shipped};
use crate::cli::simulating::{Mode, interactive, print_failures};
use crate::cli::{Error, Result};
use crate::files::real_path;
use crate::sweep::{Counts, MANIFEST, Results, Runner, SpecSource, Sweep};
use measured::Measured;
use published::{Published, RawTable, Row};
use table::Comparison;

/// Where papers are after `gpusweep init`, and in a checkout.
const PLACES: [&str; 2] = [".", "experiments"];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Folders of specs, each with a published.csv [default: all those here, or else in experiments/]
    #[arg(value_name = "FOLDER")]
    folders: Vec<PathBuf>,

    /// Where each spec's folder of tables and figures goes
    #[arg(long, value_name = "DIR", default_value = "results")]
    out: PathBuf,

    /// Check only the rows marked `quick`, and draw nothing
    #[arg(long)]
    quick: bool,

    /// First download the public traces that the specs name, if any are missing
    #[arg(long)]
    fetch: bool,

    #[command(flatten)]
    mirror: Mirror,

    /// Also write each spec's manifest to DIR/manifests and the table to DIR/papers, replacing those there
    #[arg(long, value_name = "DIR", conflicts_with = "quick")]
    record: Option<PathBuf>,

    #[command(flatten)]
    threads: Threads,

    /// Print the table as Markdown
    #[arg(long)]
    markdown: bool,
}

/// A paper whose every row has found its runs.
struct Paper {
    name: String,
    published: Published,
    sweeps: Vec<Sweep>,
    /// For each row, its runs in its spec's sweep.
    runs: Vec<Vec<usize>>,
}

impl Args {
    pub fn run(self, runner: &Runner) -> Result {
        let runner = &interactive(self.threads.apply(runner), Mode::default());
        let folders = if self.folders.is_empty() { papers_here()? } else { self.folders.clone() };
        // Every mistake is found before anything is simulated.
        let mut papers = Vec::new();
        for folder in &folders {
            papers.push(self.open(runner, folder)?);
        }
        self.check_outputs(&papers)?;

        let mut failures = Vec::new();
        let mut printed = Ok(());
        for (index, paper) in papers.into_iter().enumerate() {
            let name = paper.name.clone();
            let (comparison, counts) = self.reproduce(runner, paper)?;
            let heading = match (folders.len(), index) {
                (1, _) => String::new(),
                (_, 0) => format!("{name}\n\n"),
                _ => format!("\n{name}\n\n"),
            };
            printed = printed.and(outln!("{heading}{}", comparison.render(self.markdown)));
            let (checked, missed) = comparison.checked_and_missed();
            if missed > 0 {
                failures.push(format!("{name}: {missed} of {checked} rows missed the tolerance"));
            } else if counts.failed > 0 {
                failures.push(format!("{name}: {} failed", counted(counts.failed, "run")));
            } else {
                let others = comparison.len() - checked;
                note!("{name}: {checked} of {checked} rows met the tolerance; {others} have none");
            }
        }
        if !self.quick {
            note!("Each spec's tables, figures and report.html are under {}", self.out.display());
        }
        if failures.is_empty() { printed } else { Err(Error::Failed(failures.join("; "))) }
    }

    fn open(&self, runner: &Runner, folder: &Path) -> Result<Paper> {
        let raw = RawTable::read(&folder.join(PUBLISHED_FILE))?;
        if self.fetch {
            for set in sets_named_in(&spec_texts(folder)?) {
                self.mirror.fetch(set, &runner.data)?;
            }
        }
        let mut sweeps = Vec::new();
        for spec in raw.specs() {
            let path = folder.join(spec);
            let sweep = runner.open(&SpecSource::file(&path))?;
            if sweep.spec.replicate().is_some() {
                return Err(Error::input(format!(
                    "{} has `[replicate]`, but a published mean is over set seeds; give it a `seed` axis",
                    path.display()
                )));
            }
            sweeps.push(sweep);
        }
        let published = raw.interpret(&sweeps, &runner.metric_names())?;
        let runs = pick::runs_of_rows(&published, &sweeps)?;
        let name = real_path(folder).file_name().unwrap_or_default().display().to_string();
        Ok(Paper { name, published, sweeps, runs })
    }

    fn check_outputs(&self, papers: &[Paper]) -> Result {
        let mut names = Vec::new();
        for paper in papers {
            for (sweep, spec) in paper.sweeps.iter().zip(&paper.published.specs) {
                let name = sweep.name();
                if names.contains(&name) {
                    let paper = &paper.name;
                    return Err(Error::input(format!(
                        "{paper}/{spec} is the second spec named `{name}`"
                    )));
                }
                names.push(name);
                if !self.quick {
                    sweep.check_output(self.out.join(name))?;
                }
            }
        }
        Ok(())
    }

    fn reproduce(&self, runner: &Runner, paper: Paper) -> Result<(Comparison, Counts)> {
        let started = Instant::now();
        let Paper { name, published, sweeps, runs } = paper;
        let mut rows: Vec<(&Row, Vec<usize>)> = published.rows.iter().zip(runs).collect();
        rows.retain(|(row, _)| row.is_quick || !self.quick);

        let store = Store::new(&runner.store);
        let mut total = Counts::default();
        // By spec and run.
        let mut ours = BTreeMap::new();
        let mut outputs: Vec<(String, Results)> = Vec::new();
        for (spec, sweep) in sweeps.into_iter().enumerate() {
            let own = rows.iter().filter(|(row, _)| row.spec == spec);
            let mut wanted: Vec<usize> = own.flat_map(|(_, runs)| runs).copied().collect();
            wanted.sort_unstable();
            wanted.dedup();
            let (found, counts) = if self.quick {
                sweep.complete(&wanted)?
            } else {
                let name = sweep.name().to_owned();
                note!("{name}: {}", counted(sweep.hashes().len(), "run"));
                let results = sweep.run()?;
                let found = wanted.iter().map(|&run| results.record(run).cloned()).collect();
                let counts = results.counts().clone();
                outputs.push((name, results));
                (found, counts)
            };
            print_failures(&counts.failures);
            total.add(counts);
            for (run, record) in wanted.into_iter().zip(found) {
                if let Some(record) = record {
                    ours.insert((spec, run), Measured::new(record, &store)?);
                }
            }
        }
        // Drawing is serial within a sweep, so the sweeps are written side by side.
        let write =
            |(name, results): &(String, Results)| results.write(self.out.join(name)).map(drop);
        runner.thread_pool()?.install(|| outputs.par_iter().with_max_len(1).try_for_each(write))?;

        let mut comparison = Comparison::new(&published);
        for (row, runs) in &rows {
            let own: Vec<_> = runs.iter().map(|&run| ours.get(&(row.spec, run))).collect();
            measured::check_names(&published, row, &own)?;
            comparison.add(&published, row, &own);
        }
        if let Some(folder) = &self.record {
            for (spec, _) in &outputs {
                let manifest = self.out.join(spec).join(MANIFEST);
                let bytes = fs::read(&manifest).map_err(|e| Error::cannot_read(&manifest, e))?;
                save(&folder.join("manifests"), &format!("{spec}.json"), &bytes)?;
            }
            let table = comparison.render(true) + "\n";
            save(&folder.join("papers"), &format!("{name}.md"), table.as_bytes())?;
        }
        let seconds = started.elapsed().as_secs_f64();
        note!("{} simulated, in {seconds:.1} s", counted(total.simulated, "run"));
        Ok((comparison, total))
    }
}

fn save(folder: &Path, name: &str, bytes: &[u8]) -> Result {
    let path = folder.join(name);
    let saved = fs::create_dir_all(folder).and_then(|()| fs::write(&path, bytes));
    saved.map_err(|cause| Error::cannot_write(&path, cause))
}

/// In the order of their names. A folder that cannot be listed has none.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.sort_unstable();
    paths
}

/// All of them, since one spec may include another.
fn spec_texts(folder: &Path) -> Result<String> {
    let mut texts = String::new();
    for path in entries(folder).iter().filter(|path| path.extension() == Some("toml".as_ref())) {
        let bytes = fs::read(path).map_err(|cause| Error::cannot_read(path, cause))?;
        texts += &String::from_utf8_lossy(&bytes);
    }
    Ok(texts)
}

fn papers_here() -> Result<Vec<PathBuf>> {
    for place in PLACES {
        let mut papers = entries(Path::new(place));
        papers.retain(|folder| folder.join(PUBLISHED_FILE).is_file());
        if !papers.is_empty() {
            return Ok(papers);
        }
    }
    let mut inits = String::new();
    for paper in shipped().iter().filter(|experiment| experiment.is_paper()) {
        inits += &format!("\n    gpusweep init {}", paper.name);
    }
    Err(Error::input(format!(
        "there is no paper in this folder. Name one, or get one by typing any of:\n{inits}"
    )))
}
