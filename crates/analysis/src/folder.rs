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

impl Folder {
    pub fn create(root: &Path) -> Result<Self, Error> {
        fs::create_dir_all(root).map_err(Error::writing(root))?;
        Ok(Self { root: root.to_owned(), finished: Vec::new() })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    /// Counts a file that the caller has written as part of the output.
    pub fn keep(&mut self, path: PathBuf) {
        self.finished.push(path);
    }

    pub fn write(
        &mut self,
        name: &str,
        fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
    ) -> Result<(), Error> {
        let path = self.path(name);
        let write = || {
            fs::create_dir_all(path.parent().unwrap_or(&self.root))?;
            let mut file = BufWriter::with_capacity(1 << 16, File::create(&path)?);
            fill(&mut file)?;
            file.flush()
        };
        write().map_err(Error::writing(&path))?;
        self.keep(path);
        Ok(())
    }

    pub fn into_paths(self) -> Vec<PathBuf> {
        self.finished
    }
}
