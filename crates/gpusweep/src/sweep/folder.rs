//! A sweep's output folder, which holds the files of one sweep at a time.
//!
//! The folder remembers which specs gave what it holds. They may replace it, however they have been
//! edited since, and no other may.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use gpusweep_analysis as analysis;

use super::{Manifest, Sweep, short};
use crate::console::warning;
use crate::files::{FileError, Folder, Staging, Stale, hash_file, real_path};
use crate::{Error, Result};

const MANIFEST: &str = "manifest.json";
/// Has a line for each spec that gave the present output: see [`Sweep::owner`].
const OWNERS: &str = "owners";
/// Keeps each manifest that was replaced. With the store, it gives its output again.
const REPLACED: &str = "replaced";

impl Sweep<'_> {
    /// `out`, or else `results/<name>`.
    pub fn output_path(&self, out: Option<&Path>) -> PathBuf {
        out.map_or_else(|| Path::new("results").join(self.spec.name()), Path::to_owned)
    }

    /// [`Self::output_path`], if writing there would cost nobody a file. This is found now, and not
    /// after the simulations.
    pub fn output_folder(&self, out: Option<&Path>) -> Result<PathBuf> {
        let root = self.output_path(out);
        let shown = root.display();
        if real_path(&root) == real_path(self.store.folder()) {
            return Err(Error::input(format!(
                "{shown} is the store; choose another `name` or `--out`"
            )));
        }
        if let Some(file) = root.ancestors().find(|above| above.exists() && !above.is_dir()) {
            let file = file.display();
            return Err(Error::input(format!("cannot write to {shown}: {file} is not a folder")));
        }
        let folder = Folder::new(&root);
        let check = || {
            folder.check(&self.file_names(&root))?;
            self.check_owner(&root)
        };
        // Another sweep may have been halfway through its turn.
        if check().is_err() {
            let _locked = folder.lock();
            check()?;
        }
        Ok(root)
    }

    /// An empty folder in which to write the output.
    pub(super) fn stage_output(&self, root: &Path) -> Result<Staging> {
        if let Some(recorded) = &self.recorded {
            let reason = &recorded.reason;
            warning!("{reason}. The store has every run, so the tables are built without it");
        }
        Ok(Folder::new(root).stage()?)
    }

    /// Replaces the folder's output with the staged one, whole.
    pub(super) fn commit_output(&self, root: &Path, staging: &Staging) -> Result {
        let folder = Folder::new(root);
        let locked = folder.lock()?;
        self.check_owner(root)?;
        let manifest = root.join(MANIFEST);
        if self.reads_manifest_of(root) {
            let staged = staging.path().join(MANIFEST);
            fs::copy(&manifest, &staged).map_err(FileError::writing(&staged))?;
        }
        let commit = locked.prepare(staging, Stale::Delete)?;

        let mut owners = owners(&folder);
        let is_first = !manifest.exists();
        if !is_first && commit.changes(MANIFEST) {
            let archive = folder.state(REPLACED);
            keep_copy(&manifest, &archive, staging).map_err(FileError::writing(&archive))?;
        }
        // A manifest only brings back what a spec gave, so it takes the folder from no one.
        if is_first || !self.source.is_manifest {
            let owner = self.owner(root);
            owners.retain(|other| *other != owner && !commit.changes(MANIFEST));
            owners.push(owner);
        }
        commit.apply(Some(MANIFEST))?;

        let staged = staging.path().join(OWNERS);
        let path = folder.state(OWNERS);
        let written =
            fs::write(&staged, owners.join("\n")).and_then(|()| fs::rename(&staged, &path));
        Ok(written.map_err(FileError::writing(&path))?)
    }

    /// Every file that the sweep may replace.
    fn file_names(&self, root: &Path) -> Vec<String> {
        let mut names =
            vec!["runs.parquet", "summary.parquet", "breakdowns.parquet", "report.html"];
        names.extend((!self.reads_manifest_of(root)).then_some(MANIFEST));
        names.extend(self.spec.output().jobs.then_some("jobs.parquet"));
        names.extend(self.spec.output().timeline_s.map(|_| "timeline.parquet"));
        let figures = analysis::figure_files(&self.table, &self.presentation);
        names.into_iter().map(str::to_owned).chain(figures).collect()
    }

    fn check_owner(&self, root: &Path) -> Result {
        let folder = Folder::new(root);
        let names = folder.names();
        for input in self.plan.inputs.values().filter_map(|input| input.path.as_deref()) {
            if let Ok(name) = real_path(Path::new(input)).strip_prefix(real_path(root))
                && names.contains(&*name.to_string_lossy())
            {
                return Err(replaces_its_input(&root.join(name)));
            }
        }
        if self.reads_manifest_of(root) {
            let manifest = root.join(MANIFEST);
            if self.source.has_overrides && !self.is_same_sweep(&Manifest::read(&manifest)?) {
                return Err(replaces_its_input(&manifest));
            }
            return Ok(());
        }

        let owners = owners(&folder);
        let is_restored =
            Path::new(&self.source.path).starts_with(real_path(&folder.state(REPLACED)));
        if is_restored || owners.contains(&self.owner(root)) {
            return Ok(());
        }
        let is_own = match Manifest::read(&root.join(MANIFEST)) {
            Ok(held) => {
                // The first release recorded no owner, so its folders have only a name to go by.
                let name = held.spec.get("name").and_then(toml::Value::as_str);
                self.is_same_sweep(&held) || (owners.is_empty() && name == Some(self.spec.name()))
            }
            Err(_) => !names.iter().any(|name| root.join(name).exists()),
        };
        if is_own {
            return Ok(());
        }
        Err(Error::input(format!(
            "{} holds the results of another spec, and they are not replaced. Choose another `name` \
             or `--out`, or move them away",
            root.display()
        )))
    }

    fn reads_manifest_of(&self, root: &Path) -> bool {
        Path::new(&self.source.path) == real_path(root).join(MANIFEST)
    }

    fn is_same_sweep(&self, held: &Manifest) -> bool {
        let held_inputs = held.inputs.iter().map(|(name, input)| (name, input.blake3));
        let inputs = self.plan.inputs.iter().map(|(name, input)| (name, input.blake3));
        held.spec == self.spec.resolved() && held_inputs.eq(inputs)
    }

    /// Stands for the way from the folder to the spec. So it outlasts a move of the whole project,
    /// and a folder that is published gives no path away.
    fn owner(&self, root: &Path) -> String {
        let root = real_path(root);
        let spec = Path::new(&self.source.path);
        let shared = root.iter().zip(spec).take_while(|(a, b)| a == b).count();
        let up = root.iter().count() - shared;
        let down: PathBuf = spec.iter().skip(shared).collect();
        blake3::hash(format!("{}{}", "../".repeat(up), down.display()).as_bytes()).to_string()
    }
}

fn owners(folder: &Folder) -> Vec<String> {
    let text = fs::read_to_string(folder.state(OWNERS)).unwrap_or_default();
    text.lines().map(str::to_owned).collect()
}

fn replaces_its_input(path: &Path) -> Error {
    Error::input(format!(
        "this sweep would replace {}, its own input. Choose another `--out`, or `--set name=NAME`",
        path.display()
    ))
}

/// Named by its content, so a manifest that comes and goes is kept once.
fn keep_copy(manifest: &Path, archive: &Path, staging: &Staging) -> io::Result<()> {
    let staged = staging.path().join(REPLACED);
    fs::copy(manifest, &staged)?;
    fs::File::open(&staged)?.sync_data()?;
    fs::create_dir_all(archive)?;
    let name = format!("{}.json", short(hash_file(&staged)?.as_bytes()));
    fs::rename(staged, archive.join(name))
}
