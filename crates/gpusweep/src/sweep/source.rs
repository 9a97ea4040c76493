//! The file that a sweep is read from.

use std::fs::{self, File};
use std::io::Read;
use std::path::{self, Path, PathBuf};

use gpusweep_spec::{MAX_SPEC_BYTES, Schema, Spec, SpecError};
use serde::{Deserialize, Serialize};

use super::{Manifest, SpecArgs};
use crate::commands::sweep::STARTER;
use crate::files::real_path;
use crate::{Error, Result};

/// A spec, a manifest or a snapshot, with what was typed to change it.
pub(super) struct Document {
    path: PathBuf,
    /// How messages name the spec.
    origin: String,
    toml: Vec<u8>,
    pub manifest: Option<Manifest>,
    pub overrides: Vec<String>,
}

/// Whose sweep this is, which decides the output that it may replace. A snapshot passes it on.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Source {
    /// Absolute.
    pub path: String,
    pub is_manifest: bool,
    pub has_overrides: bool,
}

impl Document {
    pub fn read(args: &SpecArgs) -> Result<Self> {
        let path = args.spec.clone().map_or_else(only_spec_here, Ok)?;
        let mut bytes = Vec::new();
        let read = File::open(&path).and_then(|mut file| {
            file.by_ref().take(MAX_SPEC_BYTES as u64 + 1).read_to_end(&mut bytes)?;
            if Manifest::is_one(&bytes) { file.read_to_end(&mut bytes) } else { Ok(0) }
        });
        read.map_err(|cause| Error::cannot_read(&path, cause))?;

        let origin = path.display().to_string();
        let overrides = args.set.clone();
        if !Manifest::is_one(&bytes) {
            return Ok(Self { path, origin, toml: bytes, manifest: None, overrides });
        }
        let manifest = Manifest::parse(&path, &bytes)?;
        Ok(Self {
            path,
            origin: format!("the spec in {origin}, of gpusweep {}", manifest.release),
            toml: gpusweep_spec::resolved_to_toml(&manifest.spec).into_bytes(),
            manifest: Some(manifest),
            overrides,
        })
    }

    pub fn parse(
        &self,
        overrides: &[String],
        schema: &Schema,
    ) -> std::result::Result<Spec, SpecError> {
        Spec::from_bytes(&self.origin, &self.toml, overrides, schema)
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."))
    }

    pub fn source(&self) -> Source {
        if let Some(source) = self.manifest.as_ref().and_then(|manifest| manifest.source.clone()) {
            return Source {
                has_overrides: source.has_overrides || !self.overrides.is_empty(),
                ..source
            };
        }
        // A pipe's name leads somewhere else each time.
        let path = if self.path.is_file() {
            real_path(&self.path)
        } else {
            path::absolute(&self.path).unwrap_or_default()
        };
        Source {
            path: path.to_string_lossy().into_owned(),
            is_manifest: self.manifest.is_some(),
            has_overrides: !self.overrides.is_empty(),
        }
    }
}

/// A TOML file with none of these is some other program's.
const SPEC_KEYS: [&str; 6] = ["include", "base", "grid", "zip", "sample", "case"];

fn includes(spec: &toml::Table) -> impl Iterator<Item = &str> {
    let names = spec.get("include").into_iter();
    let names = names.flat_map(|v| v.as_array().map_or(std::slice::from_ref(v), Vec::as_slice));
    names.filter_map(toml::Value::as_str)
}

fn only_spec_here() -> Result<PathBuf> {
    let mut specs: Vec<PathBuf> = Vec::new();
    let mut included = Vec::new();
    for entry in fs::read_dir(".").into_iter().flatten().flatten() {
        let path = PathBuf::from(entry.file_name());
        if path.extension() != Some("toml".as_ref()) {
            continue;
        }
        // One that does not parse counts too, so that its errors are shown.
        if let Some(table) =
            fs::read_to_string(&path).ok().and_then(|t| t.parse::<toml::Table>().ok())
        {
            if !SPEC_KEYS.iter().any(|&key| table.contains_key(key)) {
                continue;
            }
            included.extend(includes(&table).map(|name| real_path(name.as_ref())));
        }
        specs.push(path);
    }
    // A file that another includes is a part of that one, unless they all include each other.
    let is_whole = |path: &PathBuf| !included.contains(&real_path(path));
    if specs.iter().any(is_whole) {
        specs.retain(is_whole);
    }
    specs.sort();
    match &specs[..] {
        [only] => Ok(only.clone()),
        [] => Err(Error::input(format!(
            "there is no spec in this folder. Name one, or start by typing:\n\n    \
             gpusweep init {STARTER}\n    gpusweep run"
        ))),
        _ => {
            let names: Vec<String> = specs.iter().map(|path| path.display().to_string()).collect();
            Err(Error::input(format!("name one of the specs here: {}", names.join(", "))))
        }
    }
}
