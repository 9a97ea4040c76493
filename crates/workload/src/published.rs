//! The trace sets that have a stable public address.

use std::path::Path;

/// Files of one GitHub repository, at one commit.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PublishedSet {
    /// Also the set's folder in the data folder.
    pub name: &'static str,
    pub files: Vec<PublishedFile>,
}

/// One file of a [`PublishedSet`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PublishedFile {
    pub name: &'static str,
}

impl PublishedSet {
    pub(crate) fn holding(path: &Path) -> Option<Self> {
        path.starts_with("muri").then(|| Self { name: "muri", files: Vec::new() })
    }
}
