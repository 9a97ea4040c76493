//! Jobs that train an [application](crate::application): their speed where they are, and their GPU time.

use super::Round;
use crate::engine::{BySeat, Seat};
use crate::{JobId, Time, WHOLE_GPU};

pub(super) struct Trainings {
    /// `false` under a policy that reads the tables itself.
    follows_layouts: bool,
    /// By job, up to `since`.
    held_gpu_s: Vec<f64>,
    /// The GPUs of each job that has been running from `since`.
    held: Vec<(JobId, f64)>,
    since: Time,
    stretches: BySeat<Option<Stretch>>,
}

/// How many times as long a job's iteration takes on its nodes as on full ones.
#[derive(Clone, Copy)]
struct Stretch {
    job: JobId,
    fingerprint: u64,
    factor: f64,
}

impl Trainings {
    pub fn new(jobs: usize, follows_layouts: bool) -> Box<Self> {
        Box::new(Self {
            follows_layouts,
            held_gpu_s: vec![0.0; jobs],
            held: Vec::new(),
            since: Time(0.0),
            stretches: BySeat::default(),
        })
    }
}

impl Round<'_> {
    /// The GPU-seconds that a job had held by the end of the last round, whatever its sizes were.
    /// `None` unless the workload has applications.
    pub fn held_gpu_s(&self, job: JobId) -> Option<f64> {
        self.trainings.as_ref().map(|trainings| trainings.held_gpu_s[job.index()])
    }

    /// Counts a move of a placed job, which pays its restart cost: for a [resize](Self::resize)
    /// that is not free. This makes the round's placements so far final.
    pub fn charge_as_move(&mut self, job: JobId) {
        self.commit();
        if self.has_arrived_and_is_placed(job) {
            self.charge_move(job, self.seat(job));
            self.moves.moved.sort_unstable();
        } else {
            self.break_rule(job, "only a placed job can move");
        }
    }

    #[cold]
    #[inline(never)]
    pub(super) fn follow_trainings(&mut self) {
        let Some(mut trainings) = self.trainings.take() else { return };
        let elapsed_s = self.now() - std::mem::replace(&mut trainings.since, self.now());
        for (job, gpus) in trainings.held.drain(..) {
            trainings.held_gpu_s[job.index()] += gpus * elapsed_s;
        }
        for seat in self.progress.seats() {
            let Some(&holding) = self.ledger.holding(seat) else { continue };
            let job = holding.claim.job;
            let share = f64::from(holding.gpu_share) / f64::from(WHOLE_GPU);
            let gpus = match holding.whole_gpus {
                0 => f64::from(self.job(job).gpus) * share,
                gpus => gpus.into(),
            };
            trainings.held.push((job, gpus));
            if trainings.follows_layouts {
                self.stretch(job, seat, &mut trainings.stretches[seat]);
            }
        }
        self.trainings = Some(trainings);
    }

    /// The tables include the network, so what they add takes the place of its delay.
    fn stretch(&mut self, job: JobId, seat: Seat, known: &mut Option<Stretch>) {
        let fingerprint = self.ledger.fingerprint(seat);
        let factor = match *known {
            Some(known) if (known.job, known.fingerprint) == (job, fingerprint) => known.factor,
            _ => self.stretch_factor(job).unwrap_or(1.0),
        };
        *known = Some(Stretch { job, fingerprint, factor });
        let Some(running) = self.progress.running_in(seat) else { return };
        let is_halted = running.compute_s.is_infinite();
        let delay_s = if is_halted { 0.0 } else { running.compute_s * (factor - 1.0) };
        if running.network_s != delay_s {
            self.progress.update_in(seat, |running| running.network_s = delay_s);
        }
    }

    /// `None` for a job that is on no node.
    fn stretch_factor(&self, job: JobId) -> Option<f64> {
        let training = self.workload.model(self.job(job)).training.as_ref()?;
        let pieces = self.ledger.pieces(self.ledger.holding(self.seat(job))?);
        let with_gpus = || pieces.iter().filter(|piece| piece.workers > 0);
        let placement: Vec<u32> = with_gpus().map(|piece| piece.workers).collect();
        let shape = self.ledger.cluster.shape();
        let group = &shape.groups[shape.group_of(with_gpus().next()?.node)];
        let speeds = training.application.speeds_on(group.gpu_type.as_deref())?;
        let packed_s = training.packed_update_s(placement.iter().sum());
        Some(training.update_s(speeds, &placement) / packed_s)
    }
}
