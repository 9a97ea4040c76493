//! Writing files without harm to anyone's work, and what makes two files the same: their place, or
//! their content.

mod commit;
mod folder;

use std::fs::{self, File};
use std::io;
use std::path::{self, Component, Path, PathBuf};
use std::sync::Arc;

pub(crate) use commit::stop_commits;
pub(crate) use folder::{Folder, Staging, Stale};

/// Linux gives up on a path after this many links.
const MAX_LINKS: u32 = 40;

/// Why files were not written. What was there is as it was.
#[derive(Clone, Debug, thiserror::Error)]
pub enum FileError {
    #[error("gpusweep did not write {}, and will not replace it. {ADVICE}", .0.display())]
    Foreign(PathBuf),
    #[error("{} has changed since gpusweep wrote it, and is not replaced. {ADVICE}", .0.display())]
    Changed(PathBuf),
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: Arc<io::Error> },
}

const ADVICE: &str = "Move or delete it, or choose another folder";

impl FileError {
    pub(crate) fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Write { path: path.to_owned(), cause: Arc::new(cause) }
    }
}

/// Puts all of `files` in `folder`, or none. Each name is a relative path. A file that is already
/// there is replaced only if gpusweep wrote it and nobody has changed it.
pub(crate) fn write_files(
    folder: &Path,
    files: &[(&str, impl AsRef<[u8]>)],
) -> Result<(), FileError> {
    let folder = Folder::new(folder);
    let staging = folder.stage()?;
    for (name, bytes) in files {
        let path = staging.path().join(name);
        fs::create_dir_all(path.parent().unwrap_or(&path)).map_err(FileError::writing(&path))?;
        fs::write(&path, bytes).map_err(FileError::writing(&path))?;
    }
    folder.lock()?.prepare(&staging, Stale::Keep)?.apply(None)
}

pub(crate) fn hash_file(path: &Path) -> io::Result<blake3::Hash> {
    Ok(blake3::Hasher::new().update_reader(File::open(path)?)?.finalize())
}

/// Where `path` leads, with links and `..` resolved. Unlike [`fs::canonicalize`], this also answers
/// for a folder that is yet to be made, as a store is before its first sweep.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    let absolute = path::absolute(path).unwrap_or_else(|_| path.to_owned());
    follow(&absolute, &mut { MAX_LINKS })
}

fn follow(path: &Path, links_left: &mut u32) -> PathBuf {
    let mut real = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            real.pop();
            continue;
        }
        real.push(part);
        if *links_left > 0
            && let Ok(target) = fs::read_link(&real)
        {
            *links_left -= 1;
            real.pop();
            real = follow(&real.join(target), links_left);
        }
    }
    real
}
