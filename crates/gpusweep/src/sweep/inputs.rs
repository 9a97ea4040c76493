//! Finds input files: by the name that was typed, or by the content that a manifest pins.

use std::fs;
use std::path::{Path, PathBuf};

use gpusweep_sim::config::Kind;
use gpusweep_spec::Spec;
use gpusweep_workload::Library;
use serde::{Deserialize, Serialize};

use super::manifest::{Hex, Manifest};
use crate::files::hash_file;
use crate::{Context, Error, Result};

/// How many levels of folders are searched for a file that has moved.
const SEARCH_DEPTH: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Input {
    pub blake3: Hex,
    pub bytes: u64,
    /// Where it was last seen. A manifest leaves this out, so that its bytes are the same anywhere.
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

    /// A file with this content: where it was last seen, or at `name` in one of `folders`, or under
    /// any name a few levels below them.
    pub fn find(&self, name: &str, folders: &[&Path]) -> Result<PathBuf> {
        let seen = self.path.iter().map(PathBuf::from);
        let expected: Vec<PathBuf> = seen.chain(folders.iter().map(|f| f.join(name))).collect();
        let found = expected.iter().find(|path| self.is_at(path)).cloned();
        let search = || folders.iter().find_map(|folder| self.search(folder, SEARCH_DEPTH));
        found.or_else(search).ok_or_else(|| {
            let wanted = self.blake3;
            match expected.iter().find_map(|path| Some((path.display(), hash_of(path)?))) {
                Some((path, hash)) => Error::failed(format!(
                    "the input `{name}` has changed: {path} has BLAKE3 {hash}, and {wanted} is needed"
                )),
                None => Error::input(format!(
                    "cannot find the input `{name}`, of {} bytes with BLAKE3 {wanted}; put it under \
                     {}, or get a public set with `gpusweep fetch`",
                    self.bytes,
                    folders[0].display()
                )),
            }
        })
    }

    fn is_at(&self, path: &Path) -> bool {
        fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() == self.bytes)
            && hash_of(path) == Some(self.blake3)
    }

    fn search(&self, folder: &Path, depth: usize) -> Option<PathBuf> {
        let entries = fs::read_dir(folder).ok()?.flatten();
        let visible =
            entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        visible.map(|entry| entry.path()).find_map(|path| {
            if self.is_at(&path) {
                return Some(path);
            }
            (depth > 1 && path.is_dir()).then(|| self.search(&path, depth - 1))?
        })
    }
}

/// A path typed on the command line may also be relative to the current folder.
pub(super) fn find_overridden_files(
    spec: &Spec,
    overrides: &[String],
    folder: &Path,
    context: &Context,
    library: &mut Library,
) {
    let keys = overrides.iter().filter_map(|set| Some(set.split_once('=')?.0.trim()));
    for name in keys
        .filter(|key| is_file(key, context))
        .flat_map(|key| spec.values_of(key))
        .map(|v| v.to_string())
    {
        let is_in = |folder: &Path| folder.join(&name).exists();
        if !is_in(folder) && !is_in(&context.data) && is_in(Path::new("")) {
            library.redirect(&name, &name);
        }
    }
}

pub(super) fn find_pinned_files(
    manifest: &Manifest,
    spec: &Spec,
    folder: &Path,
    context: &Context,
    library: &mut Library,
) -> Result {
    let files = spec.keys().into_iter().filter(|key| is_file(key, context));
    let named: Vec<String> = files.flat_map(|k| spec.values_of(k)).map(|v| v.to_string()).collect();
    // When `--set` has replaced a pinned file, it no longer matters whether that one is at hand.
    let is_replaced = |name: &String| {
        !named.contains(name) && named.iter().any(|name| !manifest.inputs.contains_key(name))
    };
    for (name, input) in &manifest.inputs {
        match input.find(name, &[&context.data, folder, Path::new(".")]) {
            Ok(path) => library.redirect(name, path),
            Err(_) if is_replaced(name) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

fn is_file(key: &str, context: &Context) -> bool {
    context.schema.find(key).is_some_and(|decl| decl.kind == Kind::File)
}

fn hash_of(path: &Path) -> Option<Hex> {
    hash_file(path).ok().map(|hash| Hex(hash.into()))
}
