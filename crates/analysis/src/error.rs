//! What can go wrong while reading or writing results.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    /// A request that does not fit the table.
    #[error("{0}")]
    Invalid(String),
    /// A run's [`Details`](crate::Details) could not be read.
    #[error("cannot get the details of run {hash}: {cause}")]
    Details { hash: String, cause: String },
    /// The request is sound, and no configuration meets it.
    #[error("{0}")]
    NoAnswer(String),
}

impl From<polars::error::PolarsError> for Error {
    fn from(cause: polars::error::PolarsError) -> Self {
        Self::Invalid(format!("cannot build the table: {cause}"))
    }
}

impl Error {
    pub(crate) fn reading(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Read { path: path.to_owned(), cause }
    }

    pub(crate) fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Write { path: path.to_owned(), cause }
    }
}
