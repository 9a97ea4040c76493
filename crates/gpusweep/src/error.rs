//! Why a command ended early, and the exit status for each reason.

use std::fmt::Display;
use std::io;
use std::path::Path;
use std::process::ExitCode;

use crate::console::note;

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Debug)]
pub(crate) enum Error {
    /// Bad input or usage.
    Input(String),
    /// Bad input, already rendered with its own `error:` headings.
    Diagnostics(String),
    /// A run or a check failed, or the results could not be written.
    Failed(String),
    /// Whoever read standard output has stopped, as `head` does.
    ClosedPipe,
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
    pub fn report(&self) -> ExitCode {
        match self {
            Self::Input(message) | Self::Failed(message) => note!("error: {message}"),
            Self::Diagnostics(rendered) => note!("{rendered}"),
            Self::ClosedPipe => {}
        }
        ExitCode::from(match self {
            Self::ClosedPipe => 0,
            Self::Failed(_) => 1,
            Self::Input(_) | Self::Diagnostics(_) => 2,
        })
    }
}
