//! The options that several commands share.

use std::fs;
use std::path::{Path, PathBuf};

use gpusweep_words::hint;

use super::experiments::STARTER;
use super::{Error, Result};
use crate::files::real_path;
use crate::sweep::{Runner, SpecSource, Sweep};

/// Which sweep a command is about.
#[derive(Clone, clap::Args)]
pub(crate) struct SpecArgs {
    /// A spec or a manifest [default: the only spec in this folder]
    spec: Option<PathBuf>,

    /// Replaces a parameter, an axis, `name` or `output.*`; a list or a range makes an axis
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

impl SpecArgs {
    pub fn source(&self) -> Result<SpecSource> {
        let path = self.spec.clone().map_or_else(only_spec_here, Ok)?;
        Ok(self.set.iter().fold(SpecSource::file(path), SpecSource::set))
    }
}

#[derive(Clone, Copy, clap::Args)]
pub(crate) struct Threads {
    /// Threads to use [default: $SLURM_CPUS_PER_TASK, else the available cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    threads: Option<u16>,
}

impl Threads {
    pub fn apply(self, runner: &Runner) -> Runner {
        runner.clone().with_threads(self.threads.unwrap_or(0).into())
    }
}

/// What `--out` gave, or else `results/<name>`.
pub(crate) fn output_folder(sweep: &Sweep, out: Option<&Path>) -> PathBuf {
    out.map_or_else(|| Path::new("results").join(sweep.name()), Path::to_owned)
}

/// The error is a phrase.
pub(crate) fn metric_named<'m>(
    name: &str,
    metrics: &[&'m str],
) -> std::result::Result<&'m str, String> {
    metrics.iter().copied().find(|known| *known == name).ok_or_else(|| {
        let hint = hint(name, metrics.iter().copied(), "`gpusweep reference metrics` lists them");
        format!("unknown metric `{name}`; {hint}")
    })
}

/// A TOML file with none of these is some other program's.
const SPEC_KEYS: [&str; 7] = ["include", "base", "grid", "zip", "sample", "replicate", "case"];

fn includes(spec: &toml::Table) -> impl Iterator<Item = &str> {
    let names = spec.get("include").into_iter();
    let names = names.flat_map(|v| v.as_array().map_or(std::slice::from_ref(v), Vec::as_slice));
    names.filter_map(toml::Value::as_str)
}

fn only_spec_here() -> Result<PathBuf> {
    let mut specs: Vec<PathBuf> = Vec::new();
    let mut included = Vec::new();
    for entry in fs::read_dir(".").into_iter().flatten().flatten() {
        let path = PathBuf::from(entry.file_name());
        if path.extension() != Some("toml".as_ref()) {
            continue;
        }
        // One that does not parse counts too, so that its errors are shown.
        if let Some(table) =
            fs::read_to_string(&path).ok().and_then(|t| t.parse::<toml::Table>().ok())
        {
            if !SPEC_KEYS.iter().any(|&key| table.contains_key(key)) {
                continue;
            }
            included.extend(includes(&table).map(|name| real_path(name.as_ref())));
        }
        specs.push(path);
    }
    // A file that another includes is a part of that one, unless they all include each other.
    let is_whole = |path: &PathBuf| !included.contains(&real_path(path));
    if specs.iter().any(is_whole) {
        specs.retain(is_whole);
    }
    specs.sort_unstable();
    match &specs[..] {
        [only] => Ok(only.clone()),
        [] => Err(Error::input(format!(
            "there is no spec in this folder. Name one, or start by typing:\n\n    \
             gpusweep init {STARTER}\n    gpusweep run"
        ))),
        _ => {
            let names: Vec<String> = specs.iter().map(|path| path.display().to_string()).collect();
            Err(Error::input(format!("name one of the specs here: {}", names.join(", "))))
        }
    }
}
