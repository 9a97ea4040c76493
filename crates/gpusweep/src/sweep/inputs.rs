//! Finds input files by the content that a manifest or a stored run pins.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use gpusweep_sim::config::Kind;
use gpusweep_spec::Spec;
use gpusweep_workload::Library;
use serde::{Deserialize, Serialize};

use super::manifest::{Hex, Manifest};
use super::{Error, Result, Runner};
use crate::files::{hash_file, real_path};

/// How many levels of folders are searched for a file that has moved.
const SEARCH_DEPTH: usize = 4;
/// In the data folder: links, named by hash, to inputs that a search would not reach. Packs and
/// manifests are published, so they cannot hold such a path.
const PLACES: &str = ".gpusweep-places";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Input {
    pub blake3: Hex,
    pub bytes: u64,
    /// Where it was last seen. A pack has only its name in the spec, and a manifest leaves it out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

impl Input {
    pub(super) fn named(read: gpusweep_workload::Input) -> (String, Self) {
        let path = std::path::absolute(&read.path).ok();
        let input = Self {
            blake3: Hex(read.hash),
            bytes: fs::metadata(&read.path).map_or(0, |metadata| metadata.len()),
            path: path.and_then(|path| path.into_os_string().into_string().ok()),
        };
        (read.given.to_string(), input)
    }

    /// Lets [`Self::find`] reach a file that is neither under the current folder nor in `data`.
    pub(super) fn remember_place(&self, data: &Path) {
        let Some(path) = &self.path else { return };
        let path = real_path(Path::new(path));
        let is_below = |folder: &Path| {
            let below = path.strip_prefix(real_path(folder));
            below.is_ok_and(|below| {
                below.iter().count() <= SEARCH_DEPTH && !below.iter().any(is_hidden)
            })
        };
        let link = data.join(PLACES).join(self.blake3.to_string());
        if is_below(Path::new(".")) || is_below(data) || real_path(&link) == path {
            return;
        }
        // The data folder may be read-only. Then `--data` must name the file's folder to replay a run.
        let _ = fs::create_dir_all(data.join(PLACES));
        let _ = fs::remove_file(&link);
        let _ = std::os::unix::fs::symlink(&path, &link);
    }

    /// A file with this content: where it was last seen, or at `name` in one of `folders`, or under
    /// any name a few levels below them. The first of them is the data folder.
    pub fn find(&self, name: &str, folders: &[&Path]) -> Result<PathBuf> {
        let seen = self.path.iter().map(PathBuf::from);
        let expected: Vec<PathBuf> = seen.chain(folders.iter().map(|f| f.join(name))).collect();
        let remembered = real_path(&folders[0].join(PLACES).join(self.blake3.to_string()));
        let found = expected.iter().chain([&remembered]).find(|path| self.is_at(path)).cloned();
        let search = || folders.iter().find_map(|folder| self.search(folder, SEARCH_DEPTH));
        found.or_else(search).ok_or_else(|| {
            let name = name.to_owned();
            let needed = self.blake3.to_string();
            match expected.iter().find_map(|path| Some((path.clone(), hash_of(path)?))) {
                Some((path, hash)) => {
                    Error::InputChanged { name, path, found: hash.to_string(), needed }
                }
                None => {
                    let data = folders[0].to_owned();
                    Error::InputMissing { name, bytes: self.bytes, blake3: needed, data }
                }
            }
        })
    }

    pub(super) fn is_at(&self, path: &Path) -> bool {
        fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() == self.bytes)
            && hash_of(path) == Some(self.blake3)
    }

    fn search(&self, folder: &Path, depth: usize) -> Option<PathBuf> {
        let entries = fs::read_dir(folder).ok()?.flatten();
        let visible = entries.filter(|entry| !is_hidden(&entry.file_name()));
        visible.map(|entry| entry.path()).find_map(|path| {
            if self.is_at(&path) {
                return Some(path);
            }
            (depth > 1 && path.is_dir()).then(|| self.search(&path, depth - 1))?
        })
    }
}

/// Those in `placed` have been named anew, and are no longer pinned.
pub(super) fn find_pinned_files(
    manifest: &Manifest,
    spec: &Spec,
    folder: &Path,
    placed: &BTreeMap<String, PathBuf>,
    runner: &Runner,
    library: &mut Library,
) -> Result {
    let files = spec.keys().into_iter().filter(|key| is_file(key, runner));
    let named: Vec<String> = files.flat_map(|k| spec.values_of(k)).map(|v| v.to_string()).collect();
    // When `--set` has replaced a pinned file, it no longer matters whether that one is at hand.
    let is_replaced = |name: &String| {
        let is_new = |name| !manifest.inputs.contains_key(name) || placed.contains_key(name);
        placed.contains_key(name) || (!named.contains(name) && named.iter().any(is_new))
    };
    for (name, input) in &manifest.inputs {
        match input.find(name, &[&runner.data, folder, Path::new(".")]) {
            Ok(path) => library.redirect(name, path),
            Err(_) if is_replaced(name) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

pub(super) fn is_file(key: &str, runner: &Runner) -> bool {
    runner.schema.find(key).is_some_and(|decl| decl.kind == Kind::File)
}

fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

fn hash_of(path: &Path) -> Option<Hex> {
    hash_file(path).ok().map(|hash| Hex(hash.into()))
}
