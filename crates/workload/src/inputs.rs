//! Finding, reading and hashing a sweep's files, whatever they hold.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gpusweep_sim::config::{Component, ConfigError, Identity, Settings};

use crate::memo::Memo;
use crate::params;
use crate::parse::error::Result;
use crate::parse::text::{Parser, Text};
use crate::published::PublishedSet;

/// A file that some point has read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    /// The path as the spec gives it, which is the value of its parameter.
    pub given: Arc<str>,
    /// Where it was found.
    pub path: PathBuf,
    /// BLAKE3 of the file's bytes.
    pub hash: [u8; 32],
}

pub(crate) type Loaded<T> = Result<Arc<T>, ConfigError>;

/// What a reader made of a file, and the file's hash.
type Parsed = (Arc<dyn Any + Send + Sync>, [u8; 32]);

#[derive(Debug, Default)]
pub(crate) struct Inputs {
    spec_dir: PathBuf,
    data_dir: PathBuf,
    redirects: BTreeMap<Arc<str>, PathBuf>,
    /// By parameter and file.
    parsed: Memo<(&'static str, Arc<str>), Result<Parsed, ConfigError>>,
    listed: Mutex<BTreeMap<Arc<str>, Input>>,
    warnings: Mutex<BTreeSet<String>>,
}

impl Inputs {
    pub fn new(spec_dir: PathBuf, data_dir: PathBuf) -> Self {
        Self { spec_dir, data_dir, ..Self::default() }
    }

    pub fn redirect(&mut self, given: &str, path: PathBuf) {
        self.redirects.insert(given.into(), path);
    }

    pub fn list(&self) -> Vec<Input> {
        lock(&self.listed).values().cloned().collect()
    }

    pub fn warnings(&self) -> Vec<String> {
        lock(&self.warnings).iter().cloned().collect()
    }

    /// The file that `param` names, if any, parsed once for the sweep. The run then depends on the
    /// file's content, and on `reader` if that has a version. A parameter always comes with the same
    /// `parse`.
    pub fn file<T: Any + Send + Sync>(
        &self,
        settings: &mut Settings,
        param: &'static params::Text,
        reader: Option<Component>,
        parse: impl FnOnce(&mut Text) -> Result<T>,
    ) -> Result<Option<Arc<T>>, ConfigError> {
        let Some(given) = settings.get(param) else { return Ok(None) };
        let key = param.decl.name;
        let (parsed, hash) = self.parsed.get(&(key, Arc::clone(&given)), || {
            let (parsed, hash) = self.read(key, &given, parse)?;
            Ok((Arc::new(parsed), hash))
        })?;
        settings.pin(key, Identity::Content(hash));
        if let Some(reader) = reader {
            settings.depend_on(reader);
        }
        Ok(Some(parsed.downcast().expect("a parameter has one reader")))
    }

    /// Finds the file that parameter `key` names, parses it and lists it among the inputs.
    pub fn read<T>(
        &self,
        key: &str,
        given: &Arc<str>,
        parse: impl FnOnce(&mut Text) -> Result<T>,
    ) -> Result<(T, [u8; 32]), ConfigError> {
        let mut parsed = None;
        let keep = |text: &mut Text| parse(text).map(|value| parsed = Some(value));
        let hash = self.lend(key, given, Box::new(keep))?;
        Ok((parsed.expect("the file has been parsed"), hash))
    }

    fn lend(
        &self,
        key: &str,
        given: &Arc<str>,
        parse: Box<Parser>,
    ) -> Result<[u8; 32], ConfigError> {
        let path = self.locate(key, given)?;
        let hash = Text::parse(&path, parse).map_err(|e| e.blame(key, &path))?;
        let input = Input { given: Arc::clone(given), path, hash };
        lock(&self.listed).insert(Arc::clone(given), input);
        Ok(hash)
    }

    pub fn warn(&self, input: &str, warning: &str) {
        lock(&self.warnings).insert(format!("{input}: {warning}"));
    }

    pub fn locate(&self, key: &str, given: &str) -> Result<PathBuf, ConfigError> {
        let mut places = match self.redirects.get(given) {
            Some(path) => vec![path.clone()],
            None => vec![self.spec_dir.join(given), self.data_dir.join(given)],
        };
        places.dedup();
        // A place that cannot be examined counts as found, so that opening it reports the cause.
        let is_there = |path: &&PathBuf| path.try_exists().unwrap_or(true);
        if let Some(path) = places.iter().find(is_there) {
            return Ok(path.clone());
        }
        let places: Vec<String> = places.iter().map(|path| path.display().to_string()).collect();
        let mut message = format!("cannot find `{given}`: looked for {}", places.join(" and "));
        if let Some(set) = PublishedSet::holding(Path::new(given)) {
            message += &format!("; `gpusweep fetch {}` downloads it", set.name);
        }
        Err(ConfigError::new(&[key], message))
    }
}

/// The collections stay valid whatever panics while one is held.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
