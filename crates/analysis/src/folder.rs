//! The folder that the output is written to. It is the caller's private one, so files are simply
//! created, and moving them to where a user looks is the caller's business.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::Error;

pub(crate) struct Folder {
    root: PathBuf,
    finished: Vec<PathBuf>,
}

/// A file being written.
pub(crate) struct Staged {
    pub path: PathBuf,
    file: BufWriter<File>,
}

impl Write for Staged {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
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
        let file = fs::create_dir_all(path.parent().unwrap_or(&self.root))
            .and_then(|()| File::create(&path))
            .map_err(Error::writing(&path))?;
        Ok(Staged { path, file: BufWriter::with_capacity(1 << 16, file) })
    }

    pub fn keep(&mut self, mut staged: Staged) -> Result<(), Error> {
        staged.flush().map_err(Error::writing(&staged.path))?;
        self.finished.push(staged.path);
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

    pub fn into_paths(self) -> Vec<PathBuf> {
        self.finished
    }
}
