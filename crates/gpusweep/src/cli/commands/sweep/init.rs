//! `init`: writes a shipped experiment or the notebook to the current folder, or lists them.

use std::fs;
use std::io::Write;

use gpusweep_words::hint;
use include_dir::{Dir, DirEntry, File, include_dir};

use super::notebook;
use crate::cli::commands::paper::PUBLISHED_FILE;
use crate::cli::commands::traces::sets_named_in;
use crate::cli::console::{note, outln, to_stdout};
use crate::cli::{Error, Result};

static EXPERIMENTS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/experiments");

/// The experiment to try first: it needs no download and takes seconds.
pub(crate) const STARTER: &str = "antman-threshold";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The experiment to write, or `notebook`; without it, they are listed
    name: Option<String>,
}

/// One spec, or a folder of specs or example files.
struct Experiment {
    name: &'static str,
    files: Vec<&'static File<'static>>,
}

impl Args {
    pub fn run(self) -> Result {
        let experiments = shipped();
        let Some(name) = self.name else { return list(&experiments) };
        let name = name.trim_end_matches('/').trim_end_matches(".toml");
        if name == notebook::NAME {
            return notebook::write();
        }
        if let Some(experiment) = experiments.iter().find(|experiment| experiment.name == name) {
            return experiment.write();
        }
        let known = experiments.iter().map(|e| e.name).chain([notebook::NAME]);
        let hint = hint(name, known, "`gpusweep init` lists them");
        Err(Error::input(format!("no experiment is named `{name}`; {hint}")))
    }
}

pub(crate) fn shipped_papers() -> Vec<&'static str> {
    shipped().iter().filter(|experiment| experiment.is_paper()).map(|paper| paper.name).collect()
}

fn shipped() -> Vec<Experiment> {
    let experiment = |entry: &'static DirEntry<'static>| {
        let name = entry.path().to_str()?.trim_end_matches(".toml");
        let mut files = files_under(entry);
        files.sort_by_key(|file| file.path());
        let experiment = Experiment { name, files };
        let is_described = experiment.readme().or(experiment.specs().next()).is_some();
        is_described.then_some(experiment)
    };
    let mut experiments: Vec<_> = EXPERIMENTS.entries().iter().filter_map(experiment).collect();
    experiments.sort_by_key(|experiment| experiment.name);
    experiments
}

fn files_under(entry: &'static DirEntry<'static>) -> Vec<&'static File<'static>> {
    match entry {
        DirEntry::File(file) => vec![file],
        DirEntry::Dir(folder) => folder.entries().iter().flat_map(files_under).collect(),
    }
}

fn list(experiments: &[Experiment]) -> Result {
    let width = experiments.iter().map(|experiment| experiment.name.len()).max().unwrap_or(0);
    to_stdout(|out| {
        for experiment in experiments {
            writeln!(out, "{:width$}  {}", experiment.name, experiment.summary())?;
        }
        writeln!(
            out,
            "\n`gpusweep init notebook` writes a notebook that opens any sweep's output."
        )?;
        writeln!(out, "\nTo start, type:\n\n    gpusweep init {STARTER}\n    gpusweep run")
    })
}

impl Experiment {
    fn specs(&self) -> impl Iterator<Item = &'static File<'static>> {
        self.files.iter().copied().filter(|file| file.path().extension() == Some("toml".as_ref()))
    }

    fn readme(&self) -> Option<&'static File<'static>> {
        self.files.iter().copied().find(|file| file.path().ends_with("README.md"))
    }

    fn is_paper(&self) -> bool {
        self.files.iter().any(|file| file.path().ends_with(PUBLISHED_FILE))
    }

    /// The first sentence of a folder's README, or else of the first spec's opening comment.
    fn summary(&self) -> String {
        let text =
            self.readme().or(self.specs().next()).and_then(File::contents_utf8).unwrap_or_default();
        let opening = text.lines().take_while(|line| line.starts_with("# "));
        let mut words = Vec::new();
        for word in opening.flat_map(|line| line[1..].split_whitespace()) {
            words.push(word);
            if word.ends_with(['.', '?']) {
                break;
            }
        }
        words.join(" ")
    }

    fn write(&self) -> Result {
        if let Some(taken) = self.files.iter().find(|file| file.path().symlink_metadata().is_ok()) {
            let path = taken.path().display();
            return Err(Error::input(format!("{path} already exists, so nothing was written")));
        }
        let mut created = Vec::new();
        for file in &self.files {
            let path = file.path();
            let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| {
                let mut new = fs::File::create_new(path)?;
                created.push(path);
                new.write_all(file.contents())
            });
            if let Err(cause) = written {
                // Half a spec may still parse, and would stand in the way of a second try.
                for path in created {
                    let _ = fs::remove_file(path);
                }
                return Err(Error::cannot_write(path, cause));
            }
        }
        for file in &self.files {
            outln!("{}", file.path().display())?;
        }
        if self.specs().next().is_none() {
            note!("{}/README.md says what to type next", self.name);
            return Ok(());
        }
        note!("To run it, type:\n");
        let specs: String = self.specs().filter_map(File::contents_utf8).collect();
        for set in sets_named_in(&specs) {
            note!("    gpusweep fetch {}", set.name);
        }
        if self.is_paper() {
            note!("    gpusweep paper {}", self.name);
        } else {
            self.specs().for_each(|spec| note!("    gpusweep run {}", spec.path().display()));
        }
        Ok(())
    }
}
