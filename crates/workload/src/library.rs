//! The input files of a sweep, each found, read and hashed once.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gpusweep_sim::config::{Component, ConfigError, Identity, Param, Settings};

use crate::PublishedSet;
use crate::filter::Names;
use crate::memo::Memo;
use crate::params::{SIZE_SAMPLES, TRACE};
use crate::rates::{RateFile, RateTable};
use crate::selection::Selection;
use crate::trace::applications::{Applications, Paths};
use crate::trace::{self, Options, Trace};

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

/// Finds, reads and shares input files. Use one for a whole sweep, from any number of threads.
#[derive(Debug)]
pub struct Library {
    spec_dir: PathBuf,
    data_dir: PathBuf,
    redirects: BTreeMap<Arc<str>, PathBuf>,
    traces: Memo<(Arc<str>, Options), Loaded<NamedTrace>>,
    samples: Memo<Arc<str>, Loaded<Samples>>,
    rates: Memo<RateFile, Loaded<RateTable>>,
    /// By parameter and file.
    files: Memo<(&'static str, Arc<str>), Result<Parsed, ConfigError>>,
    applications: Memo<Paths, Loaded<Applications>>,
    pub(crate) slurm_confs: trace::slurm::Confs,
    inputs: Mutex<BTreeMap<Arc<str>, Input>>,
    warnings: Mutex<BTreeSet<String>>,
}

pub(crate) type Loaded<T> = Result<Arc<T>, ConfigError>;

/// What a reader made of a file, and the file's hash.
type Parsed = (Arc<dyn Any + Send + Sync>, [u8; 32]);

/// A trace, with what points have derived from it.
#[derive(Debug)]
pub(crate) struct NamedTrace {
    pub given: Arc<str>,
    pub trace: Trace,
    pub all: Arc<Selection>,
    pub filtered: Memo<Names, Loaded<Selection>>,
}

#[derive(Debug)]
pub(crate) struct Samples {
    pub sizes: Arc<[f64]>,
    pub hash: [u8; 32],
}

impl Library {
    /// A relative path is looked up in `spec_dir`, then in `data_dir`.
    pub fn new(spec_dir: impl Into<PathBuf>, data_dir: impl Into<PathBuf>) -> Self {
        Self {
            spec_dir: spec_dir.into(),
            data_dir: data_dir.into(),
            redirects: BTreeMap::new(),
            traces: Memo::default(),
            samples: Memo::default(),
            rates: Memo::default(),
            files: Memo::default(),
            applications: Memo::default(),
            slurm_confs: trace::slurm::Confs::default(),
            inputs: Mutex::default(),
            warnings: Mutex::default(),
        }
    }

    /// Reads `path` wherever a point names `given`: for inputs that were found by their hash.
    pub fn redirect(&mut self, given: &str, path: impl Into<PathBuf>) {
        self.redirects.insert(given.into(), path.into());
    }

    /// The files read so far, sorted by the path as given.
    pub fn inputs(&self) -> Vec<Input> {
        lock(&self.inputs).values().cloned().collect()
    }

    /// What a user should know of the inputs read so far: sorted, and each said once.
    pub fn warnings(&self) -> Vec<String> {
        lock(&self.warnings).iter().cloned().collect()
    }

    pub(crate) fn trace(&self, given: Arc<str>, options: Options) -> Loaded<NamedTrace> {
        let key = (given, options);
        let (given, options) = &key;
        self.traces.get(&key, || {
            let path = self.locate(TRACE.decl.name, given)?;
            let trace = trace::read(given, &path, options, self)?;
            self.record(given, path, trace.hash);
            for warning in trace.warnings() {
                self.warn(given, &warning);
            }
            Ok(Arc::new(NamedTrace {
                given: Arc::clone(given),
                all: Arc::new(Selection::new(Arc::clone(&trace.workload))),
                trace,
                filtered: Memo::default(),
            }))
        })
    }

    pub(crate) fn applications(&self, paths: &Paths) -> Loaded<Applications> {
        self.applications.get(paths, || Applications::read(self, paths).map(Arc::new))
    }

    pub(crate) fn samples(&self, given: &Arc<str>) -> Loaded<Samples> {
        self.samples.get(given, || {
            let key = SIZE_SAMPLES.decl.name;
            let (sizes, hash) = self.read(key, given, trace::read_samples)?;
            Ok(Arc::new(Samples { sizes: sizes.into(), hash }))
        })
    }

    pub(crate) fn rates(&self, file: &RateFile) -> Loaded<RateTable> {
        self.rates.get(file, || Ok(Arc::new(RateTable::read(self, file)?)))
    }

    /// The file that `param` names, if any, parsed once for the sweep. The run then depends on the
    /// file's content and on `reader`. A parameter always comes with the same `parse`.
    pub(crate) fn file<T: Any + Send + Sync>(
        &self,
        settings: &mut Settings,
        param: &'static Param<Option<Arc<str>>>,
        reader: Component,
        parse: impl FnOnce(&mut trace::Text) -> trace::Result<T>,
    ) -> Result<Option<Arc<T>>, ConfigError> {
        let Some(given) = settings.get(param) else { return Ok(None) };
        let key = param.decl.name;
        let (parsed, hash) = self.files.get(&(key, Arc::clone(&given)), || {
            let (parsed, hash) = self.read(key, &given, parse)?;
            Ok((Arc::new(parsed), hash))
        })?;
        settings.pin(key, Identity::Content(hash));
        settings.depend_on(reader);
        Ok(Some(parsed.downcast().expect("a parameter has one reader")))
    }

    /// Finds the file that parameter `key` names, parses it and lists it among the inputs.
    pub(crate) fn read<T>(
        &self,
        key: &str,
        given: &Arc<str>,
        parse: impl FnOnce(&mut trace::Text) -> trace::Result<T>,
    ) -> Result<(T, [u8; 32]), ConfigError> {
        let path = self.locate(key, given)?;
        let (parsed, hash) = trace::Text::parse(&path, parse).map_err(|e| e.blame(key, &path))?;
        self.record(given, path, hash);
        Ok((parsed, hash))
    }

    pub(crate) fn warn(&self, input: &str, warning: &str) {
        lock(&self.warnings).insert(format!("{input}: {warning}"));
    }

    fn record(&self, given: &Arc<str>, path: PathBuf, hash: [u8; 32]) {
        let input = Input { given: Arc::clone(given), path, hash };
        lock(&self.inputs).insert(Arc::clone(given), input);
    }

    fn locate(&self, key: &str, given: &str) -> Result<PathBuf, ConfigError> {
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
