//! Checks candidates: simulates their runs through the store, and judges the records.

use gpusweep_sim::config::{ConfigError, Value};
use gpusweep_spec::Point;
use gpusweep_store::{Hash, Record};
use rustc_hash::FxHashMap;

use super::condition::Condition;
use super::question::Question;
use crate::sweep::{Mode, OVERSIZE, Sweep, short};
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Seeds {
    /// The mean over the seeds must meet each condition
    Mean,
    /// Every seed must
    All,
}

/// What checking one candidate found.
#[derive(Default)]
pub(super) struct Probe {
    /// One for each seed that gives a run of its own.
    pub hashes: Vec<Hash>,
    /// What each condition was judged by. Empty unless every run finished.
    pub values: Vec<f64>,
    /// How many of the runs meet all conditions by themselves.
    pub runs_passing: usize,
    /// Whether `workload.oversize` has dropped or clipped a job.
    pub alters_jobs: bool,
    pub failure: Option<String>,
}

#[derive(Default)]
pub(super) struct Counts {
    pub cached: usize,
    pub simulated: usize,
    pub failed: usize,
}

pub(super) struct Prober<'a, 'c> {
    pub counts: Counts,
    sweep: &'a mut Sweep<'c>,
    conditions: &'a [Condition],
    seeds: Seeds,
    /// Every run met so far, with `None` for one that failed.
    records: FxHashMap<Hash, Option<Record>>,
}

impl<'a, 'c> Prober<'a, 'c> {
    pub fn new(sweep: &'a mut Sweep<'c>, conditions: &'a [Condition], seeds: Seeds) -> Self {
        Self { counts: Counts::default(), sweep, conditions, seeds, records: FxHashMap::default() }
    }

    /// Checks each `(question, rank)` of `wanted`. Their runs are simulated side by side.
    pub fn check(
        &mut self,
        questions: &mut [Question],
        wanted: &[(usize, usize)],
        quiet: bool,
    ) -> Result {
        let (mut new_runs, mut probes) = (Vec::new(), Vec::new());
        for &(question, rank) in wanted {
            probes.push(self.prepare(&mut questions[question], rank, &mut new_runs)?);
        }
        if !new_runs.is_empty() {
            let completed = self.sweep.complete(&new_runs, Mode { quiet, ..Mode::default() })?;
            self.counts.cached += completed.cached;
            self.counts.simulated += completed.simulated;
            self.counts.failed += completed.failed;
            let hashes = new_runs.iter().map(|&run| self.sweep.hashes()[run]);
            self.records.extend(hashes.zip(completed.records));
        }
        for (&(question, rank), mut probe) in wanted.iter().zip(probes) {
            if probe.failure.is_none() {
                probe.failure = self.judge(&mut probe)?;
            }
            questions[question].probes.insert(rank, probe);
        }
        Ok(())
    }

    /// Finds a candidate's runs. If a seed has a job too large for the cluster, none is needed.
    fn prepare(
        &mut self,
        question: &mut Question,
        rank: usize,
        new_runs: &mut Vec<usize>,
    ) -> Result<Probe> {
        let (mut runs, mut text) = (Vec::new(), String::new());
        for &index in &question.candidates[rank].points {
            let point = self.sweep.spec.point(index as usize);
            let run = match self.sweep.configure(&point) {
                Ok(run) => run,
                Err(error) => {
                    return Ok(Probe {
                        failure: Some(self.excuse(&point, &error)?),
                        ..Probe::default()
                    });
                }
            };
            question
                .keys_in_use
                .extend(run.settings.used().iter().map(|used| used.key.to_string()));
            runs.push((point.index, run.identify(&mut text), run.simulation.cost_hint()));
        }
        let mut probe = Probe::default();
        for (point, hash, cost) in runs {
            if !probe.hashes.contains(&hash) {
                probe.hashes.push(hash);
            }
            self.records.entry(hash).or_insert_with(|| {
                new_runs.push(self.sweep.add_run(point, hash, cost));
                None
            });
        }
        Ok(probe)
    }

    /// Why a point with an oversize job fails. Any other refusal is a mistake in the spec.
    fn excuse(&self, point: &Point, error: &ConfigError) -> Result<String> {
        // A refusal depends on how oversize jobs are treated only if it is about them.
        let refusal_under = |mode: &str| {
            let mut point = point.clone();
            point.given.retain(|(key, _)| **key != *OVERSIZE);
            point.given.push((OVERSIZE.into(), Value::text(mode)));
            self.sweep.configure(&point).err()
        };
        if refusal_under("clip") == refusal_under("error") {
            let spec = &self.sweep.spec;
            return Err(spec.refuse(&[spec.blame(point, error)]).into());
        }
        let job = error.message.split(" the cluster").next().unwrap_or_default();
        Ok(job.to_owned())
    }

    /// Fills in the probe's values, and says why it fails, if it does.
    fn judge(&self, probe: &mut Probe) -> Result<Option<String>> {
        let mut records = Vec::new();
        for hash in &probe.hashes {
            match &self.records[hash] {
                None => return Ok(Some(format!("run {} failed", short(hash)))),
                Some(record) if record.stalled().is_some() => {
                    return Ok(Some(format!("run {} stalled", short(hash))));
                }
                Some(record) => records.push(record),
            }
        }
        let mut unmet = Vec::new();
        for condition in self.conditions {
            let metric = condition.metric;
            let values: Vec<f64> =
                records.iter().filter_map(|record| record.metric(metric)).collect();
            if values.is_empty() {
                return Err(Error::input(format!(
                    "`{metric}` does not apply to run {}, so `{condition}` cannot be checked; \
                     `gpusweep reference metrics` says when a metric is null",
                    short(&probe.hashes[0])
                )));
            }
            let value = match self.seeds {
                Seeds::Mean => values.iter().sum::<f64>() / values.len() as f64,
                Seeds::All => condition.worst(&values),
            };
            probe.values.push(value);
            if !condition.holds(value) {
                unmet.push(format!("{metric} is {}", condition.show(value)));
            }
        }
        let passes = |record: &&&Record| {
            self.conditions
                .iter()
                .all(|c| record.metric(c.metric).is_some_and(|value| c.holds(value)))
        };
        probe.runs_passing = records.iter().filter(passes).count();
        probe.alters_jobs = records.iter().any(|record| record.metric("oversize_jobs") > Some(0.0));
        Ok((!unmet.is_empty()).then(|| unmet.join(", ")))
    }
}
