//! Spreads runs over the threads, reports progress, and stops when cancelled.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use gpusweep_store::Writer;

use super::{Error, Progress, Result, Stage, Sweep};

const TICK: Duration = Duration::from_millis(100);
/// How long cancelled runs get to notice. A policy stuck in a loop never does.
const GRACE_TICKS: u32 = 3;
/// So many that wrong cost hints still leave the threads evenly loaded.
const BATCHES_PER_THREAD: usize = 512;
const MAX_RUNS_PER_BATCH: usize = 128;
const WHOLE_WORK: f64 = 1e15;

/// What became of one run.
pub(super) enum Attempt {
    Stored,
    /// It failed, or there is no store.
    NotStored,
    Cancelled,
}

/// The runs to do, and how many have been. All threads share it.
struct Queue {
    /// The expensive first, so that no core idles at the end.
    order: Vec<usize>,
    /// Each is a range of `order`, with its part of [`WHOLE_WORK`].
    batches: Vec<(Range<usize>, u64)>,
    next_batch: AtomicUsize,
    /// Ends the simulations. The caller's flag cannot serve, since an error sets this too.
    stop: AtomicBool,
    done: AtomicUsize,
    stored: AtomicUsize,
    work_done: AtomicU64,
}

impl Sweep {
    /// Calls `work` for each of `runs`, with a state of its thread's and the flag that cancels it.
    /// Returns the states. The first error stops the others.
    ///
    /// However it ends, what `work` has given to `writer` is sealed first.
    pub(super) fn for_each_run<State: Default + Send>(
        &self,
        runs: &[usize],
        writer: Option<&Writer>,
        work: impl Fn(&mut State, usize, &AtomicBool) -> Result<Attempt> + Sync,
    ) -> Result<Vec<State>> {
        let threads = self.pool.current_num_threads();
        let queue = &Queue::new(runs, threads, &|run| self.plan.runs[run].cost);
        let report = |stage| (self.runner.on_progress)(&queue.progress(stage));
        let seal = || writer.map_or(Ok(()), Writer::flush);
        let work = &work;

        report(Stage::Started);
        let mut states = Vec::new();
        let mut sealed = Ok(());
        self.pool.in_place_scope(|scope| {
            let (sender, ended) = mpsc::channel();
            for sender in std::iter::repeat_n(sender, threads) {
                scope.spawn(move |_| {
                    // The receiver is gone only if the progress callback has panicked.
                    let _ = sender.send(self.drain(queue, work));
                });
            }
            let mut ticks_since_cancel = 0;
            loop {
                match ended.recv_timeout(TICK) {
                    Ok(state) => states.push(state),
                    Err(RecvTimeoutError::Disconnected) => break,
                    Err(RecvTimeoutError::Timeout) if !self.runner.is_cancelled() => {
                        report(Stage::Running);
                    }
                    Err(RecvTimeoutError::Timeout) => {
                        queue.stop.store(true, Relaxed);
                        ticks_since_cancel += 1;
                        if ticks_since_cancel > GRACE_TICKS && sealed.is_ok() {
                            sealed = seal();
                            report(if sealed.is_ok() {
                                Stage::Unresponsive
                            } else {
                                Stage::Running
                            });
                        }
                    }
                }
            }
        });
        let sealed = sealed.and_then(|()| seal());
        report(Stage::Ended);
        sealed?;
        let states = states.into_iter().collect::<Result<_>>()?;
        // The flag may have been set and cleared again.
        if self.runner.is_cancelled() || queue.stop.load(Relaxed) {
            return Err(Error::Cancelled { stored: queue.stored.load(Relaxed), runs: runs.len() });
        }
        Ok(states)
    }

    /// One thread's part.
    fn drain<State: Default>(
        &self,
        queue: &Queue,
        work: impl Fn(&mut State, usize, &AtomicBool) -> Result<Attempt>,
    ) -> Result<State> {
        let mut state = State::default();
        while let Some((batch, cost)) = queue.batches.get(queue.next_batch.fetch_add(1, Relaxed)) {
            for &run in &queue.order[batch.clone()] {
                if self.runner.is_cancelled() {
                    queue.stop.store(true, Relaxed);
                }
                if queue.stop.load(Relaxed) {
                    return Ok(state);
                }
                match work(&mut state, run, &queue.stop) {
                    Ok(Attempt::Stored) => {
                        queue.stored.fetch_add(1, Relaxed);
                    }
                    Ok(Attempt::NotStored) => {}
                    Ok(Attempt::Cancelled) => return Ok(state),
                    Err(error) => {
                        queue.stop.store(true, Relaxed);
                        return Err(error);
                    }
                }
                queue.done.fetch_add(1, Relaxed);
            }
            queue.work_done.fetch_add(*cost, Relaxed);
        }
        Ok(state)
    }
}

impl Queue {
    fn new(runs: &[usize], threads: usize, cost_hint: &dyn Fn(usize) -> f32) -> Self {
        let cost = |run: usize| f64::from(cost_hint(run).max(f32::MIN_POSITIVE));
        let mut order = runs.to_vec();
        order.sort_by(|&a, &b| cost(b).total_cmp(&cost(a)));
        let total_cost: f64 = runs.iter().map(|&run| cost(run)).sum();
        let batch_cost = total_cost / (threads * BATCHES_PER_THREAD) as f64;
        let batches = batches(order.iter().map(|&run| cost(run)), batch_cost);
        let as_work = |(range, cost)| (range, f64::ceil(cost / total_cost * WHOLE_WORK) as u64);
        Self {
            order,
            batches: batches.into_iter().map(as_work).collect(),
            next_batch: AtomicUsize::new(0),
            stop: AtomicBool::new(false),
            done: AtomicUsize::new(0),
            stored: AtomicUsize::new(0),
            work_done: AtomicU64::new(0),
        }
    }

    fn progress(&self, stage: Stage) -> Progress {
        Progress {
            stage,
            runs: self.order.len(),
            done: self.done.load(Relaxed),
            stored: self.stored.load(Relaxed),
            share: (self.work_done.load(Relaxed) as f64 / WHOLE_WORK).min(1.0),
        }
    }
}

/// Consecutive ranges of about `target` cost, each with its cost.
fn batches(costs: impl Iterator<Item = f64>, target: f64) -> Vec<(Range<usize>, f64)> {
    let mut batches: Vec<(Range<usize>, f64)> = Vec::new();
    for (at, cost) in costs.enumerate() {
        match batches.last_mut() {
            Some((range, sum)) if *sum + cost <= target && range.len() < MAX_RUNS_PER_BATCH => {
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
