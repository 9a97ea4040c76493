//! The output folder. Files are staged beside their final place and then renamed, so a reader sees
//! the old file or the new one, and a sweep that fails leaves the previous results whole.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use tempfile::NamedTempFile;

use crate::Error;

/// Lists what the last sweep wrote, with checksums. Only a file that is listed and unchanged is
/// ever deleted as stale.
const LEDGER: &str = ".gpusweep-files.json";
const STAGED_PREFIX: &str = ".gpusweep-staged-";
/// A younger staged file may belong to a sweep that is still running.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 3600);

type Ledger = BTreeMap<String, String>;

pub(crate) struct Folder {
    root: PathBuf,
    finished: Vec<(String, NamedTempFile, blake3::Hash)>,
}

/// A file on its way into the folder. Dropping it deletes it.
pub(crate) struct Staged {
    name: String,
    pub path: PathBuf,
    file: BufWriter<NamedTempFile>,
    checksum: blake3::Hasher,
}

impl Write for Staged {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write(bytes)?;
        self.checksum.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Folder {
    pub fn create(root: &Path) -> Result<Self, Error> {
        fs::create_dir_all(root).map_err(Error::writing(root))?;
        Ok(Self { root: root.to_owned(), finished: vec![] })
    }

    pub fn stage(&self, name: &str) -> Result<Staged, Error> {
        let path = self.root.join(name);
        // `create_new` gives the usual permissions, where a plain temporary file is private.
        let file = tempfile::Builder::new()
            .prefix(STAGED_PREFIX)
            .make_in(&self.root, |path| File::create_new(path))
            .map_err(Error::writing(&path))?;
        let file = BufWriter::with_capacity(1 << 16, file);
        Ok(Staged { name: name.into(), path, file, checksum: blake3::Hasher::new() })
    }

    pub fn keep(&mut self, staged: Staged) -> Result<(), Error> {
        let synced = staged.file.into_inner().map_err(io::IntoInnerError::into_error);
        let synced = synced.and_then(|file| file.as_file().sync_data().map(|()| file));
        let file = synced.map_err(Error::writing(&staged.path))?;
        self.finished.push((staged.name, file, staged.checksum.finalize()));
        Ok(())
    }

    pub fn write(
        &mut self,
        name: &str,
        fill: impl FnOnce(&mut Staged) -> io::Result<()>,
    ) -> Result<(), Error> {
        let mut staged = self.stage(name)?;
        fill(&mut staged).map_err(Error::writing(&staged.path))?;
        self.keep(staged)
    }

    /// Moves the kept files into place, deletes stale ones, and returns the new files' paths.
    pub fn commit(mut self) -> Result<Vec<PathBuf>, Error> {
        let ledger: Ledger =
            self.finished.iter().map(|(name, _, sum)| (name.clone(), sum.to_string())).collect();
        let paths = ledger.keys().map(|name| self.root.join(name)).collect();
        self.write(LEDGER, |file| Ok(serde_json::to_writer_pretty(file, &ledger)?))?;
        // First, because where case is ignored a stale name can be a new one.
        self.delete_stale(&ledger)?;
        for (name, file, _) in std::mem::take(&mut self.finished) {
            let path = self.root.join(&name);
            let parent = path.parent().unwrap_or(&self.root);
            fs::create_dir_all(parent).map_err(Error::writing(parent))?;
            file.persist(&path).map_err(|failure| Error::writing(&path)(failure.error))?;
        }
        self.delete_abandoned();
        Ok(paths)
    }

    fn delete_stale(&self, current: &Ledger) -> Result<(), Error> {
        let previous = fs::read(self.root.join(LEDGER)).unwrap_or_default();
        let previous: Ledger = serde_json::from_slice(&previous).unwrap_or_default();
        for (name, checksum) in previous.iter().filter(|(name, _)| !current.contains_key(*name)) {
            let is_inside = Path::new(name).components().all(|c| matches!(c, Component::Normal(_)));
            let path = self.root.join(name);
            if is_inside && checksum_of(&path).is_ok_and(|now| now.to_hex().as_str() == checksum) {
                fs::remove_file(&path).map_err(Error::writing(&path))?;
            }
        }
        Ok(())
    }

    /// Tidies up after killed sweeps. A failure here costs only disk space.
    fn delete_abandoned(&self) {
        for entry in fs::read_dir(&self.root).into_iter().flatten().flatten() {
            let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
            if entry.file_name().to_string_lossy().starts_with(STAGED_PREFIX)
                && age().is_some_and(|age| age > ABANDONED_AFTER)
            {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}

fn checksum_of(path: &Path) -> io::Result<blake3::Hash> {
    Ok(blake3::Hasher::new().update_reader(File::open(path)?)?.finalize())
}
