//! Runs that another process simulates, for policies whose interpreter uses one core at a time.
//!
//! The sweep's threads still share out the runs and store them. Each sends a run's canonical form
//! and waits for its record, so progress, failures and `[replicate]` work as for any run.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use gpusweep_sim::config::Value;
use gpusweep_spec::canonical;
use gpusweep_store::Hash;
use gpusweep_workload::Library;
use serde::{Deserialize, Serialize};

use super::isolate::isolated;
use super::product::{Product, Wanted};
use super::{Configured, Runner, Sweep};

/// Carries the runs of [loaded policies](gpusweep_sim::policy::LoadedPolicy) to other processes.
pub trait Delegate: Send + Sync {
    /// Gives what a [`Deputy`] with the same policies answers to `request`, or why none did. Gives
    /// `None` as soon as `cancel` is set. All of a sweep's threads call this at once.
    fn ask(&self, request: &[u8], cancel: &AtomicBool) -> Option<Result<Vec<u8>, String>>;
}

/// The other end of a [`Delegate`]. It reads each input file once.
pub struct Deputy {
    runner: Runner,
    library: Library,
}

#[derive(Serialize, Deserialize)]
struct Request {
    config: String,
    /// Each key that names a file, with the file's absolute path.
    files: Vec<(String, String)>,
    wanted: Wanted,
}

/// Sent as one line of JSON, which the bytes of the attachments follow.
#[derive(Serialize, Deserialize)]
pub(super) struct Reply {
    pub cpu: Duration,
    digest: Hash,
    metrics: Vec<(String, f64)>,
    stalled: Option<String>,
    /// Each attachment's name and length.
    attached: Vec<(String, usize)>,
    #[serde(skip)]
    bytes: Vec<u8>,
}

impl Deputy {
    pub fn new(runner: Runner) -> Self {
        Self { runner, library: Library::new("", "") }
    }

    /// Simulates a run. If it fails, the answer says why.
    pub fn answer(&self, request: &[u8]) -> Vec<u8> {
        let reply = isolated(|| self.simulate(request));
        let mut answer = serde_json::to_vec(&reply).expect("all keys are text");
        answer.push(b'\n');
        answer.extend(reply.map(|reply| reply.bytes).unwrap_or_default());
        answer
    }

    fn simulate(&self, request: &[u8]) -> Result<Reply, String> {
        let Request { config, files, wanted } = serde_json::from_slice(request).map_err(text)?;
        let mut given = canonical::read(&config, &self.runner.schema).map_err(text)?.values;
        given.extend(files.iter().map(|(key, path)| (key.as_str().into(), Value::text(path))));
        let run = Configured::new(&given, &self.runner.registry, &self.library).map_err(text)?;
        let mut rebuilt = String::new();
        run.identify(&mut rebuilt);
        if rebuilt != config {
            return Err("an input file has changed since the run was planned".to_owned());
        }
        let (workload, mut cpu) = (run.recipe.build(), Duration::ZERO);
        let outcome = wanted.simulate(&run, &workload, None, &mut cpu).map_err(text)?;
        let Product { digest, metrics, stalled, attached } =
            wanted.product(&run, &config, &workload, &outcome);
        Ok(Reply {
            cpu,
            digest,
            metrics: metrics.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
            stalled: stalled.map(str::to_owned),
            attached: attached.iter().map(|(name, own)| ((*name).to_owned(), own.len())).collect(),
            bytes: attached.into_iter().flat_map(|(_, own)| own).collect(),
        })
    }
}

impl Reply {
    fn read(mut answer: Vec<u8>) -> Result<Self, String> {
        let line = answer.iter().position(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        let bytes = answer.split_off(line);
        let reply: Result<Self, String> = serde_json::from_slice(&answer).map_err(text)?;
        Ok(Self { bytes, ..reply? })
    }

    pub fn product(&self) -> Product<'_> {
        let mut rest = &self.bytes[..];
        let mut attached = Vec::new();
        for (name, length) in &self.attached {
            let (own, others) = rest.split_at(*length);
            attached.push((name.as_str(), own.to_vec()));
            rest = others;
        }
        Product {
            digest: self.digest,
            metrics: self.metrics.iter().map(|(name, value)| (name.as_str(), *value)).collect(),
            stalled: self.stalled.as_deref(),
            attached,
        }
    }
}

impl Sweep {
    /// `None` if the run was cancelled.
    pub(super) fn delegate(
        &self,
        delegate: &dyn Delegate,
        configured: &Configured,
        config: &str,
        wanted: &Wanted,
        cancel: &AtomicBool,
    ) -> Result<Option<Reply>, String> {
        let mut files = Vec::new();
        for (key, name, input) in self.inputs_of(configured) {
            let path = input.path.clone().ok_or(format!("the path of `{name}` is not UTF-8"))?;
            files.push((key.to_owned(), path));
        }
        let request = Request { config: config.to_owned(), files, wanted: wanted.clone() };
        let request = serde_json::to_vec(&request).expect("all keys are text");
        delegate.ask(&request, cancel).map(|answer| Reply::read(answer?)).transpose()
    }
}

fn text(error: impl ToString) -> String {
    error.to_string()
}
