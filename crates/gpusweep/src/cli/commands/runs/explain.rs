//! `explain`: replays a stored run as an event log, and checks that it ends as stored.

use std::fmt::Write as _;
use std::sync::atomic::{AtomicBool, Ordering};

use gpusweep_sim::cluster::{GpuId, NodeId};
use gpusweep_sim::{Event, Job, Place, RunOptions, Time, What, Workload};
use gpusweep_words::{counted, hint};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::cli::console::{note, printable, to_stdout, warning};
use crate::cli::{Error, Result};
use crate::sweep::{Replay, Runner, hex, short};

/// The search for a near miss reads no more ids than this.
const MAX_IDS_COMPARED: usize = 100_000;
const WIDEST_ID_COLUMN: usize = 24;
/// An application's pace drifts from epoch to epoch, and is told only once it has changed by this share.
const NOTABLE_DRIFT: f64 = 0.2;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A run's hash, or enough of its start to be unique
    hash: String,

    /// Show only this job, by its id in the trace, and those that share its GPUs; may be repeated
    #[arg(long, value_name = "ID")]
    job: Vec<String>,
}

impl Args {
    pub fn run(self, runner: &Runner) -> Result {
        let Replay { record, simulation, workload } = Replay::new(runner, &self.hash)?;
        let mut chosen = Vec::new();
        for label in &self.job {
            chosen.extend(ids_of(label.trim(), &workload)?);
        }
        let is_chosen = |job: Option<&Job>| job.is_some_and(|job| chosen.contains(&job.id));
        let widths = workload.jobs.iter().map(|job| workload.label(job).chars().count());
        let width = widths.max().unwrap_or(0).clamp("job".len(), WIDEST_ID_COLUMN);

        let mut narrator = Narrator::new(&workload);
        let (mut ended, mut lines) = (None, 0);
        to_stdout(|out| {
            writeln!(out, "{:>14}  {:width$}  event", "time, s", "job")?;
            let (cancel, mut written) = (AtomicBool::new(false), Ok(()));
            let mut observer = |event: &Event| {
                let Some(text) = narrator.tell(event) else { return };
                let host = if let What::Runs(place) = event.what { place.host } else { None };
                if written.is_ok() && (chosen.is_empty() || is_chosen(event.job) || is_chosen(host))
                {
                    let job = event.job.map_or_else(|| "-".to_owned(), |job| workload.label(job));
                    let line = format!("{:>14.3}  {job:width$}  {text}", event.time.0);
                    written = writeln!(out, "{}", printable(&line));
                    cancel.store(written.is_err(), Ordering::Relaxed);
                    lines += 1;
                }
            };
            let mut options = RunOptions::default();
            options.cancel = Some(&cancel);
            options.observer = Some(&mut observer);
            ended = Some(simulation.run(&workload, options));
            written
        })?;

        let run = short(record.hash());
        let outcome = ended.expect("the log has been written");
        let digest =
            outcome.map_err(|why| Error::failed(format!("run {run} failed: {why}")))?.digest();
        if digest != *record.digest() {
            return Err(Error::failed(format!(
                "the replay of run {run} has digest {}, and the store has {}, so this log does not \
                 explain the stored result",
                hex(&digest),
                hex(record.digest())
            )));
        }
        if let Some(reason) = record.stalled() {
            warning!("the run stalled: {reason}");
        } else if lines == 0 {
            let is_kept = |job: &Job| chosen.contains(&job.id);
            let cause = if simulation.as_run(&workload).jobs.iter().any(is_kept) {
                "the measured jobs have ended before it arrives"
            } else {
                "`workload.oversize` drops it"
            };
            warning!("the job takes no part in this run: {cause}");
        }
        note!("run {run}: the replay has the stored digest, {}", short(&digest));
        Ok(())
    }
}

/// A trace may give several jobs one id.
fn ids_of(label: &str, workload: &Workload) -> Result<Vec<u32>> {
    let named = workload.jobs.iter().filter(|job| workload.label(job) == label);
    let ids: Vec<u32> = named.map(|job| job.id).collect();
    if !ids.is_empty() {
        return Ok(ids);
    }
    let label_of = |job: Option<&Job>| job.map(|job| workload.label(job)).unwrap_or_default();
    let (first, last) = (label_of(workload.jobs.first()), label_of(workload.jobs.last()));
    let ends = format!("the first to arrive is `{first}` and the last `{last}`");
    let known = (0..workload.ids.len().min(MAX_IDS_COMPARED)).map(|id| workload.ids.get(id as u32));
    let hint = hint(label, known.filter(|known| *known != label), &ends);
    Err(Error::input(printable(&format!("this run has no job `{label}`; {hint}"))))
}

/// Puts events into words, which depend on what has happened to the job before.
struct Narrator<'w> {
    workload: &'w Workload,
    /// The unfinished jobs, by id.
    jobs: FxHashMap<u32, Past>,
    /// The ids of the measured jobs, unless all are measured.
    measured: Option<FxHashSet<u32>>,
}

#[derive(Default)]
struct Past {
    /// `None` while the job runs.
    waiting_since: Option<Time>,
    has_run: bool,
    preemptions: usize,
    /// Each number of GPUs that it has had, in turn.
    sizes: Vec<u32>,
    /// As last told.
    iteration_s: f64,
}

impl<'w> Narrator<'w> {
    fn new(workload: &'w Workload) -> Self {
        let window = workload.measured.clone().map(|positions| &workload.jobs[positions]);
        let measured = window.map(|jobs| jobs.iter().map(|job| job.id).collect());
        Self { workload, jobs: FxHashMap::default(), measured }
    }

    fn tell(&mut self, event: &Event) -> Option<String> {
        Some(match (event.what, event.job) {
            (What::Note(text), _) => text.to_owned(),
            (What::NodeLaunched { node, instance_type }, _) => {
                format!("node {} is launched as {instance_type}", node.0)
            }
            (What::NodeReady { node }, _) => format!("node {} is ready", node.0),
            (What::NodeTerminated { node }, _) => format!("node {} is terminated", node.0),
            (What::NodeDown { node, is_planned: false }, _) => format!("node {} fails", node.0),
            (What::NodeDown { node, .. }, _) => format!("node {} goes down as planned", node.0),
            (What::NodeUp { node }, _) => format!("node {} is up again", node.0),
            (what, job) => self.tell_of(job?, what, event.time)?,
        })
    }

    fn tell_of(&mut self, job: &Job, what: What, now: Time) -> Option<String> {
        let past = self.jobs.entry(job.id).or_default();
        if let What::Pace { iteration_s, restart_s } = what
            && self.workload.has_applications()
        {
            if restart_s == 0.0 && (iteration_s / past.iteration_s - 1.0).abs() < NOTABLE_DRIFT {
                return None;
            }
            past.iteration_s = iteration_s;
        }
        Some(match what {
            What::Arrives => {
                past.waiting_since = Some(now);
                self.arrival(job)
            }
            What::Runs(place) => {
                let verb =
                    if std::mem::replace(&mut past.has_run, true) { "resumes" } else { "starts" };
                let waited = past.waiting_since.take().map(|since| now - since);
                let gpus = place.whole_gpus;
                let before =
                    past.sizes.last().copied().filter(|&before| gpus > 0 && before != gpus);
                if gpus > 0 && past.sizes.last() != Some(&gpus) {
                    past.sizes.push(gpus);
                }
                let (size, place) = (counted(gpus as usize, "GPU"), self.place(&place));
                let waited = match waited {
                    Some(0.0) => String::new(),
                    Some(waited) => format!(", after waiting {}", seconds(waited)),
                    None => {
                        return Some(match before {
                            Some(before) if before < gpus => {
                                format!("grows from {before} to {size},{place}")
                            }
                            Some(before) => format!("shrinks from {before} to {size},{place}"),
                            None => format!("now runs{place}"),
                        });
                    }
                };
                match before {
                    Some(before) => {
                        format!("{verb} with {size} instead of {before},{place}{waited}")
                    }
                    None => format!("{verb}{place}{waited}"),
                }
            }
            What::Preempted => {
                past.waiting_since = Some(now);
                past.preemptions += 1;
                "is preempted".to_owned()
            }
            What::Interrupted { lost_s } => {
                past.waiting_since = Some(now);
                format!("is interrupted, and loses {} of work", seconds(lost_s))
            }
            What::Pace { iteration_s, .. } if iteration_s.is_infinite() => "is halted".to_owned(),
            What::Pace { iteration_s, restart_s: 0.0 } => {
                format!("takes {} per iteration", seconds(iteration_s))
            }
            What::Pace { iteration_s, restart_s } => format!(
                "spends {} on restarting, then takes {} per iteration",
                seconds(restart_s),
                seconds(iteration_s)
            ),
            What::Suspended => {
                past.waiting_since = Some(now);
                "waits for a time slice".to_owned()
            }
            What::Reserves { node, held, gpus } => {
                format!("reserves {}", part_of(node, held.gpus, gpus))
            }
            What::Unreserves { node, held, gpus } => {
                format!("no longer reserves {}", part_of(node, held.gpus, gpus))
            }
            What::Ends => {
                let preemptions = counted(past.preemptions, "preemption");
                let mut text = format!(
                    "ends {} after its arrival, with {preemptions}",
                    seconds(now - job.submit)
                );
                if past.sizes.len() > 1 {
                    let sizes: Vec<String> = past.sizes.iter().map(u32::to_string).collect();
                    let _ = write!(text, "; its GPUs numbered {}", sizes.join(", "));
                }
                self.jobs.remove(&job.id);
                text
            }
            _ => return None,
        })
    }

    fn arrival(&self, job: &Job) -> String {
        let (gpus, alone) = (counted(job.gpus as usize, "GPU"), self.workload.duration_s(job));
        let mut text = format!("arrives: {gpus} for {}", seconds(alone));
        if let Some(training) = &self.workload.model(job).training {
            let _ = write!(text, " at a batch of {}", training.batch);
        }
        let details = [
            ("model", &*self.workload.model(job).name),
            ("user", job.user.map_or("", |user| self.workload.users.get(user))),
            ("queue", job.queue.map_or("", |queue| self.workload.queues.get(queue))),
        ];
        for (what, name) in details.iter().filter(|(_, name)| !name.is_empty()) {
            let _ = write!(text, ", {what} {name}");
        }
        if self.measured.as_ref().is_some_and(|measured| !measured.contains(&job.id)) {
            text.push_str(", not measured");
        }
        text
    }

    fn place(&self, place: &Place) -> String {
        let pieces = place.pieces.iter().map(|piece| match piece.held.gpus {
            0 if piece.workers == 0 => format!("node {} (servers)", piece.node.0),
            gpus => format!("node {} ({})", piece.node.0, counted(gpus as usize, "GPU")),
        });
        match place.host {
            Some(host) => format!(" on the GPUs of job {}", self.workload.label(host)),
            None if place.whole_gpus == 0 && !place.gpus.is_empty() => {
                format!(
                    " on {}, sharing {}",
                    pieces.collect::<Vec<_>>().join(", "),
                    numbers(place.gpus)
                )
            }
            None if !place.pieces.is_empty() => {
                format!(" on {}", pieces.collect::<Vec<_>>().join(", "))
            }
            None if place.whole_gpus > 0 => {
                format!(" on {}", counted(place.whole_gpus as usize, "GPU"))
            }
            None => String::new(),
        }
    }
}

/// To the millisecond, without trailing zeros.
fn seconds(duration_s: f64) -> String {
    format!("{} s", (duration_s * 1e3).round() / 1e3)
}

fn numbers(gpus: &[GpuId]) -> String {
    let numbers: Vec<String> = gpus.iter().map(|gpu| gpu.0.to_string()).collect();
    format!("GPU{} {}", if gpus.len() == 1 { "" } else { "s" }, numbers.join(", "))
}

fn part_of(node: NodeId, count: u32, gpus: &[GpuId]) -> String {
    let part = if gpus.is_empty() { counted(count as usize, "GPU") } else { numbers(gpus) };
    format!("{part} of node {}", node.0)
}
