//! Why a command ended early, and the exit status for each reason.

use std::fmt::Display;
use std::io;
use std::path::Path;

use crate::console::note;
use crate::files::FileError;

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Error {
    /// Bad input or usage.
    #[error("{0}")]
    Input(String),
    /// Bad input, already rendered with its own `error:` headings.
    #[error("{0}")]
    Diagnostics(String),
    /// A run or a check failed, or the results could not be written.
    #[error("{0}")]
    Failed(String),
    /// Whoever read standard output has stopped, as `head` does.
    #[error("standard output is closed")]
    ClosedPipe,
    /// SIGINT or SIGTERM. The message says what was kept.
    #[error("interrupted: {message}")]
    Interrupted { signal: u8, message: String },
}

impl Error {
    /// Exit status 2. Suits `map_err(Error::input)`.
    pub fn input(message: impl Display) -> Self {
        Self::Input(message.to_string())
    }

    /// Exit status 1. Suits `map_err(Error::failed)`.
    pub fn failed(message: impl Display) -> Self {
        Self::Failed(message.to_string())
    }

    pub fn cannot_read(path: &Path, cause: io::Error) -> Self {
        Self::Input(format!("cannot read {}: {cause}", path.display()))
    }

    pub fn cannot_write(path: &Path, cause: io::Error) -> Self {
        Self::Failed(format!("cannot write {}: {cause}", path.display()))
    }

    /// Prints the error and gives the exit status.
    pub fn report(&self) -> u8 {
        match self {
            Self::Input(_) | Self::Failed(_) => note!("error: {self}"),
            Self::Diagnostics(_) | Self::Interrupted { .. } => note!("{self}"),
            Self::ClosedPipe => {}
        }
        match self {
            Self::ClosedPipe => 0,
            Self::Failed(_) => 1,
            Self::Input(_) | Self::Diagnostics(_) => 2,
            // What a shell reports for a process that the signal has killed.
            Self::Interrupted { signal, .. } => 128 + signal,
        }
    }
}

impl From<gpusweep_spec::SpecError> for Error {
    fn from(error: gpusweep_spec::SpecError) -> Self {
        Self::Diagnostics(error.to_string())
    }
}

impl From<FileError> for Error {
    fn from(error: FileError) -> Self {
        match error {
            FileError::Foreign(_) | FileError::Changed(_) => Self::input(error),
            FileError::Write { .. } => Self::failed(error),
        }
    }
}

impl From<gpusweep_analysis::Error> for Error {
    fn from(error: gpusweep_analysis::Error) -> Self {
        match error {
            gpusweep_analysis::Error::Read { .. } | gpusweep_analysis::Error::Invalid(_) => {
                Self::input(error)
            }
            _ => Self::failed(error),
        }
    }
}
