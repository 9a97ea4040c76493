//! The trace sets that have a stable public address.

mod merged;

use std::io::{self, Read};
use std::path::Path;

use flate2::read::GzDecoder;
use serde::Deserialize;

use crate::catalog;

/// Traces that belong together, and in one folder of the data folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PublishedSet {
    /// Also the folder's name.
    pub name: &'static str,
    pub summary: &'static str,
    /// Whom to cite, and the publisher's terms.
    pub credit: &'static str,
}

/// One file of a [`PublishedSet`], pinned to a commit on GitHub and to its content.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct PublishedFile {
    set: String,
    /// Its path in the set's folder.
    pub name: String,
    /// As `owner/name`.
    pub repository: String,
    pub commit: String,
    /// The file in the repository, or a `.tar.gz` archive that holds it under `name`. With `*`, it
    /// stands for [several](Self::paths) that are merged.
    pub path: String,
    pub bytes: u64,
    /// In hexadecimal.
    pub blake3: String,
}

impl PublishedSet {
    pub const ALL: &[Self] = &[
        Self {
            name: "muri",
            summary: "The twelve traces of the Muri paper, with stage times",
            credit: "Zhao et al., SIGCOMM 2022; Apache 2.0",
        },
        Self {
            name: "tiresias",
            summary: "Tiresias's example trace and job-size samples",
            credit: "Gu et al., NSDI 2019; Apache 2.0",
        },
        Self {
            name: "itp",
            summary: "69,351 jobs of ten Microsoft clusters",
            credit: "ElasticFlow, ASPLOS 2023; MIT",
        },
        Self {
            name: "philly",
            summary: "82,247 jobs of Microsoft's Philly, as flattened for Pollux",
            credit: "Jeon et al., ATC 2019; CC BY 4.0",
        },
        Self {
            name: "helios",
            summary: "Two third-party conversions of SenseTime's Venus log",
            credit: "Hu et al., SC 2021; CC BY 4.0",
        },
        Self {
            name: "openb",
            summary: "Alibaba's pods in five variants, and its 1,523 nodes",
            credit: "Weng et al., ATC 2023; for research or study only",
        },
        Self {
            name: "gavel",
            summary: "Three Gavel traces and their throughput table",
            credit: "Narayanan et al., OSDI 2020; MIT",
        },
        Self {
            name: "pollux",
            summary: "Six measured applications, and 40 workloads of them",
            credit: "Qiao et al., OSDI 2021; Apache 2.0",
        },
        Self {
            name: "infinitehbd",
            summary: "348 days of faults on 400 GPU servers",
            credit: "Shou et al., SIGCOMM 2025; Apache 2.0",
        },
    ];

    pub fn files(&self) -> Vec<PublishedFile> {
        let mut files: Vec<PublishedFile> = catalog::rows(include_str!("../../data/published.csv"));
        files.retain(|file| file.set == self.name);
        files
    }

    pub(crate) fn any_has(hash: [u8; 32]) -> bool {
        let hash = blake3::Hash::from(hash).to_hex();
        Self::ALL.iter().flat_map(Self::files).any(|file| file.blake3 == *hash)
    }

    /// The set that would put a file at the end of `path`.
    pub(crate) fn holding(path: &Path) -> Option<&'static Self> {
        Self::ALL.iter().find(|set| {
            set.files().iter().any(|file| path.ends_with(Path::new(set.name).join(&file.name)))
        })
    }
}

impl PublishedFile {
    pub fn is_archived(&self) -> bool {
        self.path.ends_with(".tar.gz")
    }

    pub fn is_merged(&self) -> bool {
        self.path.contains('*')
    }

    /// The files in the repository that it is made from.
    pub fn paths(&self) -> Vec<String> {
        if !self.is_merged() {
            return vec![self.path.clone()];
        }
        merged::parts(&self.path).into_iter().map(|part| part.path).collect()
    }

    /// This file's bytes, given those found at each of its [`paths`](Self::paths). Fails unless they
    /// have the pinned hash.
    pub fn content(&self, published: &[&[u8]]) -> io::Result<Vec<u8>> {
        let bytes = if self.is_merged() {
            merged::table(&self.name, &merged::parts(&self.path), published)?
        } else if self.is_archived() {
            self.unpack(published[0])?
        } else {
            published[0].to_vec()
        };
        let found = blake3::hash(&bytes).to_hex();
        if *found != self.blake3 {
            let message = format!("its hash is {found}, not the pinned {}", self.blake3);
            return Err(io::Error::new(io::ErrorKind::InvalidData, message));
        }
        Ok(bytes)
    }

    fn unpack(&self, archive: &[u8]) -> io::Result<Vec<u8>> {
        // Far above any pinned archive, so that a wrong one cannot fill the memory.
        const MAX_UNPACKED_BYTES: u64 = 64 << 20;
        let unpacked = GzDecoder::new(archive).take(MAX_UNPACKED_BYTES);
        for member in tar::Archive::new(unpacked).entries()? {
            let mut member = member?;
            if member.path()? == Path::new(&self.name) {
                let mut bytes = Vec::new();
                member.read_to_end(&mut bytes)?;
                return Ok(bytes);
            }
        }
        Err(io::Error::new(io::ErrorKind::NotFound, "the archive has no such file"))
    }
}
