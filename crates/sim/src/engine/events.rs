//! The event log of a run, for those who ask to watch it.

use std::collections::BTreeMap;

use super::ledger::{Holding, Ledger};
use super::progress::Progress;
use crate::cluster::{NodeId, Piece};
use crate::{Job, JobId, Time, Workload};

/// Receives each event of a run, in order. Watching never changes a result.
pub type Observer<'a> = dyn FnMut(&Event) + 'a;

#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Event<'a> {
    pub time: Time,
    /// `None` for an event of the cluster itself.
    pub job: Option<&'a Job>,
    pub what: What<'a>,
}

#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum What<'a> {
    Arrives,
    /// The job runs from now on, or has moved while running.
    Runs(Place<'a>),
    Preempted,
    /// The job's pace from now on: nothing for `restart_s`, then one iteration every `iteration_s`.
    Pace {
        iteration_s: f64,
        restart_s: f64,
    },
    /// The job takes these GPUs, numbered across the cluster, to itself or to share with their owner.
    TakesGpus {
        gpus: &'a [u32],
        exclusive: bool,
    },
    Ends,
    /// The autoscaler has rented a node, which now boots. Its id is never used again.
    NodeLaunched {
        node: NodeId,
        instance_type: &'a str,
    },
    /// The node takes jobs from now on.
    NodeReady {
        node: NodeId,
    },
    NodeTerminated {
        node: NodeId,
    },
    /// A policy's or the autoscaler's own words.
    Note(&'a str),
    /// Everything of this round has been reported.
    RoundEnds,
}

#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Place<'a> {
    /// GPUs that the engine has charged to the job; 0 for a guest or when the policy keeps its own books.
    pub gpus: u32,
    /// Empty when the run only counts GPUs.
    pub pieces: &'a [Piece],
    /// The node of each parameter server, by number.
    pub servers: &'a [NodeId],
    /// The job whose GPUs this one shares.
    pub host: Option<&'a Job>,
}

struct Reported {
    pieces: Vec<Piece>,
    host: Option<JobId>,
    pace: (f64, Time),
}

/// Derives events by comparing each round's end with the last, which keeps them out of the engine's loops.
pub(super) struct EventLog<'a> {
    observer: &'a mut Observer<'a>,
    workload: &'a Workload,
    reported: BTreeMap<JobId, Reported>,
}

impl<'a> EventLog<'a> {
    pub fn new(observer: &'a mut Observer<'a>, workload: &'a Workload) -> Self {
        Self { observer, workload, reported: BTreeMap::new() }
    }

    #[cold]
    pub fn emit(&mut self, time: Time, job: Option<JobId>, what: What) {
        if let (Some(job), What::Ends | What::Preempted) = (job, what) {
            self.reported.remove(&job);
        }
        (self.observer)(&Event { time, job: job.map(|job| self.workload.job(job)), what });
    }

    #[cold]
    pub fn end_round(&mut self, ledger: &Ledger, progress: &Progress) {
        let now = progress.now;
        let mut holdings: Vec<_> = ledger.holdings().collect();
        holdings.sort_unstable_by_key(|(_, holding)| holding.job);
        for (seat, holding) in holdings {
            let Some(running) = progress.running_in(seat) else { continue };
            let last = self.reported.remove(&holding.job);
            let id_in = |slot: NodeId| ledger.cluster.id_in(slot);
            let by_id = |piece: &Piece| Piece { node: id_in(piece.node), ..*piece };
            let pieces: Vec<Piece> = ledger.pieces(holding).iter().map(by_id).collect();
            if last.as_ref().is_none_or(|last| last.pieces != pieces || last.host != holding.host())
            {
                let host = holding.host().map(|host| self.workload.job(host));
                let place = Place {
                    gpus: holding.gpus,
                    pieces: &pieces,
                    servers: &servers(ledger, holding).into_iter().map(id_in).collect::<Vec<_>>(),
                    host,
                };
                self.emit(now, Some(holding.job), What::Runs(place));
            }
            let (iteration_s, works_from) = (running.iteration_s(), running.works_from().max(now));
            let plain = (progress.solo_iteration_s(holding.job), now);
            let expected = last.map_or(plain, |last| (last.pace.0, last.pace.1.max(now)));
            if (iteration_s, works_from) != expected {
                self.emit(
                    now,
                    Some(holding.job),
                    What::Pace { iteration_s, restart_s: works_from - now },
                );
            }
            let pace = (iteration_s, works_from);
            self.reported.insert(holding.job, Reported { pieces, host: holding.host(), pace });
        }
        self.emit(now, None, What::RoundEnds);
    }
}

fn servers(ledger: &Ledger, holding: &Holding) -> Vec<NodeId> {
    let apart = ledger.span(holding).map_or(&[][..], |span| &span.servers);
    if holding.gpus <= 1 || !apart.is_empty() {
        return apart.to_vec();
    }
    let beside = |piece: Piece| std::iter::repeat_n(piece.node, piece.held.gpus as usize);
    ledger.pieces(holding).into_iter().flat_map(beside).collect()
}
