//! Spreads runs over the threads, shows progress, and stops on a signal.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::Sweep;
use super::interrupt::Interrupts;
use super::progress::Progress;
use crate::{Error, Result};

const TICK: Duration = Duration::from_millis(100);
/// How long cancelled runs get to notice. A policy stuck in a loop never does.
const GRACE_TICKS: u32 = 3;
/// So many that wrong cost hints still leave the threads evenly loaded.
const BATCHES_PER_THREAD: usize = 512;
const MOST_RUNS_PER_BATCH: usize = 128;
const WHOLE_WORK: f64 = 1e15;

impl Sweep<'_> {
    /// Calls `work` for each of `runs`, the expensive first so that no core idles at the end, with
    /// a state of its thread's and the flag that cancels it. Returns the states.
    ///
    /// The first error stops the others. On a signal, `save` keeps what is finished and says so.
    pub(super) fn for_each_run<State: Default + Send>(
        &self,
        runs: &[usize],
        quiet: bool,
        work: impl Fn(&mut State, usize, &AtomicBool) -> Result + Sync,
        save: impl Fn() -> Result<String>,
    ) -> Result<Vec<State>> {
        let cost = |run: usize| f64::from(self.plan.runs[run].cost.max(f32::MIN_POSITIVE));
        let mut order = runs.to_vec();
        order.sort_by(|&a, &b| cost(b).total_cmp(&cost(a)));
        let total_cost: f64 = runs.iter().map(|&run| cost(run)).sum();
        let batch_cost = total_cost / (self.pool.current_num_threads() * BATCHES_PER_THREAD) as f64;
        let batches = batches(order.iter().map(|&run| cost(run)), batch_cost);

        let interrupts = Interrupts::catch();
        let cancel = interrupts.cancel();
        let (next, done, work_done) = (AtomicUsize::new(0), AtomicUsize::new(0), AtomicU64::new(0));
        let worker = || {
            let mut state = State::default();
            while let Some((batch, cost)) = batches.get(next.fetch_add(1, Relaxed)) {
                for &run in &order[batch.clone()] {
                    if cancel.load(Relaxed) {
                        return Ok(state);
                    }
                    work(&mut state, run, cancel).inspect_err(|_| cancel.store(true, Relaxed))?;
                }
                done.fetch_add(batch.len(), Relaxed);
                work_done.fetch_add((cost / total_cost * WHOLE_WORK) as u64, Relaxed);
            }
            Ok(state)
        };
        let interrupted = |signal| match save() {
            Ok(message) => Error::Interrupted { signal, message },
            Err(error) => error,
        };

        let states = Mutex::new(Vec::new());
        let mut progress = Progress::new(runs.len(), quiet);
        self.pool.in_place_scope(|scope| {
            // Nothing is sent: the channel closes when the last worker returns.
            let (working, ended) = mpsc::channel::<()>();
            for working in std::iter::repeat_n(working, self.pool.current_num_threads()) {
                scope.spawn(|_| {
                    let state = worker();
                    states.lock().unwrap_or_else(PoisonError::into_inner).push(state);
                    drop(working);
                });
            }
            let mut ticks_since_signal = 0;
            while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                let Some(signal) = interrupts.signal() else {
                    progress
                        .update(done.load(Relaxed), work_done.load(Relaxed) as f64 / WHOLE_WORK);
                    continue;
                };
                ticks_since_signal += 1;
                if ticks_since_signal == GRACE_TICKS {
                    progress.clear();
                    std::process::exit(interrupted(signal).report().into());
                }
            }
        });
        progress.clear();
        // Sealed while signals are still caught, so that none can cost a finished run.
        save()?;
        match interrupts.signal() {
            Some(signal) => Err(interrupted(signal)),
            None => {
                states.into_inner().unwrap_or_else(PoisonError::into_inner).into_iter().collect()
            }
        }
    }
}

/// Consecutive ranges of about `target` cost, each with its cost.
fn batches(costs: impl Iterator<Item = f64>, target: f64) -> Vec<(Range<usize>, f64)> {
    let mut batches: Vec<(Range<usize>, f64)> = Vec::new();
    for (at, cost) in costs.enumerate() {
        match batches.last_mut() {
            Some((range, sum)) if *sum + cost <= target && range.len() < MOST_RUNS_PER_BATCH => {
                range.end += 1;
                *sum += cost;
            }
            _ => batches.push((at..at + 1, cost)),
        }
    }
    batches
}

#[cfg(test)]
mod tests {
    #[test]
    fn expensive_runs_go_alone_and_cheap_ones_together() {
        let batches = super::batches([9.0, 4.0, 2.0, 1.0, 1.0, 1.0].into_iter(), 4.0);
        assert_eq!(batches, [(0..1, 9.0), (1..2, 4.0), (2..5, 4.0), (5..6, 1.0)]);
    }
}
