//! `manifest.json`: all that is needed to reproduce a sweep, and to check that one has.
//!
//! A snapshot, which hands a sweep to other processes, is a manifest that has no runs yet.

mod check;
mod recorded;
mod recorded_spec;
mod write;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use gpusweep_store::Hash;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

pub(super) use self::recorded::Recorded;
use super::inputs::Input;
use super::source::SpecOrigin;
use super::{Error, Result};

const FORMAT: u32 = 1;

#[derive(Deserialize)]
pub(crate) struct Manifest {
    pub release: String,
    pub spec: toml::Table,
    /// The version of each model, by `role.name`.
    pub models: BTreeMap<String, u32>,
    /// The hash of the program, if a model came from outside this project.
    #[serde(default)]
    pub executable: Option<Hex>,
    pub inputs: BTreeMap<String, Input>,
    /// The seeds that `[replicate]` gave each configuration.
    #[serde(default)]
    pub seeds: Vec<u32>,
    /// Empty in a snapshot.
    #[serde(default)]
    pub runs: Vec<Run>,
    #[serde(default)]
    table: Option<Table>,
    /// Only in a snapshot: the file that it was made from.
    #[serde(default, rename = "source")]
    pub(super) origin: Option<SpecOrigin>,
}

#[derive(Clone, Copy, Deserialize)]
pub(crate) struct Run {
    pub hash: Hex,
    /// `None` for a run that failed.
    pub digest: Option<Hex>,
}

/// The run table's parameters, which otherwise only planning with the traces can give.
#[derive(Deserialize)]
struct Table {
    /// The [`fingerprint`] of what these rows were planned from.
    planned_from: Hex,
    points: usize,
    #[serde(default)]
    different_jobs: bool,
    #[serde(default)]
    draws_models: bool,
    #[serde(default)]
    trace_warnings: Vec<String>,
    /// As written, since that is what the fingerprint covers.
    #[serde(rename = "shapes")]
    param_sets: Vec<serde_json::Value>,
    /// Each is a run's position, a point's index and a parameter set's position.
    rows: Vec<[u32; 3]>,
}

impl Manifest {
    /// No TOML document starts with a brace.
    pub fn is_one(bytes: &[u8]) -> bool {
        without_mark(bytes).trim_ascii_start().starts_with(b"{")
    }

    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(path, &std::fs::read(path).map_err(Error::reading(path))?)
    }

    pub(super) fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
            release: String,
        }
        let bytes = without_mark(bytes);
        let invalid = |cause: serde_json::Error| Error::InvalidManifest {
            path: path.to_owned(),
            reason: cause.to_string(),
        };
        let Header { format, release } = serde_json::from_slice(bytes).map_err(invalid)?;
        if format != FORMAT {
            return Err(Error::ManifestFormat { path: path.to_owned(), format, release });
        }
        serde_json::from_slice(bytes).map_err(invalid)
    }
}

/// Without the byte-order mark that some editors add.
fn without_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// Covers what decides the runs and their rows, and not how they are shown.
fn fingerprint(
    resolved: &toml::Table,
    inputs: &BTreeMap<String, Input>,
    param_sets: &[impl Serialize],
) -> Hex {
    let mut points = ["base", "grid", "case", "exclude"].map(|name| resolved.get(name)).to_vec();
    // These count only where present, so that a manifest written before them keeps its fingerprint.
    points.extend(
        ["zip", "sample", "replicate"]
            .map(|name| resolved.get(name))
            .into_iter()
            .filter(Option::is_some),
    );
    let inputs: Vec<_> = inputs.iter().map(|(name, input)| (name, input.blake3)).collect();
    let json = serde_json::to_vec(&(points, inputs, param_sets)).expect("all keys are text");
    Hex(blake3::hash(&json).into())
}

/// A hash that is written in hexadecimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Hex(pub Hash);

impl fmt::Display for Hex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&super::hex(&self.0))
    }
}

impl Serialize for Hex {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Hex {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let hash = blake3::Hash::from_hex(String::deserialize(deserializer)?);
        hash.map(|hash| Self(hash.into())).map_err(de::Error::custom)
    }
}
