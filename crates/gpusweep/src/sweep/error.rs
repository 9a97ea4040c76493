//! Why a sweep was refused or stopped.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use gpusweep_spec::SpecError;
use gpusweep_store::Hash;
use gpusweep_words::counted;

use super::hex;
use crate::RELEASE;
use crate::files::FileError;

pub type Result<T = ()> = std::result::Result<T, Error>;

/// Why a sweep was refused or stopped. It displays as a message for the user.
///
/// A run that fails is no error: the others go on, and it is among the
/// [`failures`](super::Counts::failures). Hashes are in hexadecimal.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The spec has mistakes. It displays as all of them, each with its line and an `error:` heading.
    #[error(transparent)]
    Spec(#[from] SpecError),
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: Arc<io::Error> },

    #[error("{} is not a valid manifest: {reason}", path.display())]
    InvalidManifest { path: PathBuf, reason: String },
    #[error(
        "{} has manifest format {format}, which this release cannot read; use gpusweep {release}",
        path.display()
    )]
    ManifestFormat { path: PathBuf, format: u32, release: String },
    /// A manifest's run must be simulated, and this release has another version of a model, or none.
    #[error(
        "the manifest needs version {needed} of the model `{model}`, and this release, {RELEASE}, \
         {}; to simulate its runs, use gpusweep {release}, which wrote it",
        found.map_or("does not have it".to_owned(), |version| format!("has version {version}"))
    )]
    ModelVersion { model: String, needed: u32, found: Option<u32>, release: String },
    #[error(
        "the manifest's runs use a policy or placement from outside gpusweep, so they belong to the \
         very executable, or the Python code, that made them, and this is another"
    )]
    OtherExecutable,
    /// A manifest and its own spec disagree about whether `run` is one of the sweep's.
    #[error(
        "the manifest {} run {run}, which its spec {}. Either it was edited, or it needs gpusweep \
         {release}",
        if *is_listed { "lists" } else { "lacks" },
        if *is_listed { "does not give" } else { "gives" }
    )]
    OtherRuns { run: String, is_listed: bool, release: String },
    /// A folder is packed or checked from the store alone.
    #[error(
        "{} lacks {} of {sweep}; name its store with `--store`, or `gpusweep run` its manifest",
        store.display(),
        counted(*missing, "run")
    )]
    NotStored { sweep: String, missing: usize, store: PathBuf },
    /// Results contradict the manifest that was run.
    #[error("{}", DigestMismatch::summary(.0.len()))]
    Digests(Vec<DigestMismatch>),

    /// No file has the content that a manifest or a stored run pins.
    #[error(
        "cannot find the input `{name}`, of {bytes} bytes with BLAKE3 {blake3}; put it under {}",
        data.display()
    )]
    InputMissing { name: String, bytes: u64, blake3: String, data: PathBuf },
    #[error(
        "the input `{name}` has changed: {} has BLAKE3 {found}, and {needed} is needed",
        path.display()
    )]
    InputChanged { name: String, path: PathBuf, found: String, needed: String },

    #[error("no run in {} has a hash that starts with `{prefix}`", store.display())]
    NoSuchRun { prefix: String, store: PathBuf },
    /// `examples` are the first few of the `count` hashes.
    #[error("`{prefix}` is ambiguous: {count} runs match, such as\n  {}", examples.join("\n  "))]
    AmbiguousRun { prefix: String, count: usize, examples: Vec<String> },
    #[error("cannot replay run {run}, which gpusweep {release} made: {reason}")]
    CannotReplay { run: String, release: String, reason: String },

    /// The output folder is the store's.
    #[error("{} is the store", .0.display())]
    OutputIsStore(PathBuf),
    #[error("cannot write to {}: {} is not a folder", output.display(), file.display())]
    NotAFolder { output: PathBuf, file: PathBuf },
    #[error("{} holds the results of another spec, and they are not replaced", .0.display())]
    OutputOfOtherSpec(PathBuf),
    #[error("this sweep would replace {}, its own input", .0.display())]
    ReplacesInput(PathBuf),
    /// The output folder is as it was.
    #[error(transparent)]
    File(#[from] FileError),

    #[error(transparent)]
    Store(Arc<gpusweep_store::Error>),
    /// A table or a figure could not be made.
    #[error(transparent)]
    Table(Arc<gpusweep_analysis::Error>),
    #[error("cannot start threads: {0}")]
    Threads(String),

    /// The [cancel flag](super::Runner::with_cancel) was set. Of the `runs` that were being simulated,
    /// `stored` had finished, and running the sweep again finds them in the store. Both are 0
    /// if the sweep was still being planned.
    #[error("cancelled, with {} finished and stored", counted(*stored, "new run"))]
    Cancelled { stored: usize, runs: usize },
}

impl Error {
    /// Whether the request itself was refused. If not, work or a check failed, or was cancelled.
    pub fn is_bad_input(&self) -> bool {
        use gpusweep_analysis::Error as TableError;
        match self {
            Self::Spec(_)
            | Self::Read { .. }
            | Self::InvalidManifest { .. }
            | Self::ManifestFormat { .. }
            | Self::ModelVersion { .. }
            | Self::OtherExecutable
            | Self::InputMissing { .. }
            | Self::NoSuchRun { .. }
            | Self::AmbiguousRun { .. }
            | Self::CannotReplay { .. }
            | Self::OutputIsStore(_)
            | Self::NotAFolder { .. }
            | Self::OutputOfOtherSpec(_)
            | Self::ReplacesInput(_) => true,
            Self::OtherRuns { .. }
            | Self::Digests(_)
            | Self::NotStored { .. }
            | Self::InputChanged { .. }
            | Self::Threads(_)
            | Self::Cancelled { .. } => false,
            Self::File(error) => !matches!(error, FileError::Write { .. }),
            Self::Store(error) => matches!(**error, gpusweep_store::Error::BadPrefix(_)),
            Self::Table(error) => {
                matches!(**error, TableError::Read { .. } | TableError::Invalid(_))
            }
        }
    }

    pub(super) fn reading(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Read { path: path.to_owned(), cause: Arc::new(cause) }
    }

    /// A request that does not fit the table.
    pub(super) fn invalid_table(reason: impl fmt::Display) -> Self {
        gpusweep_analysis::Error::Invalid(reason.to_string()).into()
    }
}

impl From<gpusweep_store::Error> for Error {
    fn from(error: gpusweep_store::Error) -> Self {
        Self::Store(Arc::new(error))
    }
}

impl From<gpusweep_analysis::Error> for Error {
    fn from(error: gpusweep_analysis::Error) -> Self {
        Self::Table(Arc::new(error))
    }
}

/// A run whose result is not the one that a manifest records.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DigestMismatch {
    pub run: String,
    pub found: String,
    pub expected: String,
    /// Which run it is, or where its result came from.
    pub detail: String,
}

impl DigestMismatch {
    pub(crate) fn new(run: &Hash, found: &Hash, expected: &Hash, detail: String) -> Self {
        Self { run: hex(run), found: hex(found), expected: hex(expected), detail }
    }

    pub(crate) fn summary(runs: usize) -> String {
        format!("the digest differs from the manifest's in {}", counted(runs, "run"))
    }
}

impl fmt::Display for DigestMismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { run, found, expected, detail } = self;
        write!(f, "run {run} has digest {found}, and the manifest has {expected}\n  {detail}")
    }
}
