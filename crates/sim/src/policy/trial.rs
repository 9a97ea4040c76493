//! A refill that only asks who would fit, as Muri and Themis make several in each round.

use crate::placement::Fit;
use crate::{JobId, Round};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offer {
    Taken,
    Refused,
    /// So will every later job of that size be.
    SizeRefused,
}

/// Where fitting is a matter of counting, a trial is arithmetic and leaves the cluster alone.
/// Otherwise it clears the cluster and places the jobs that it takes.
#[derive(Default)]
pub struct Trial {
    free_gpus: u32,
    /// What the placement has refused for good.
    refused: Vec<Fit>,
    /// The request and the variant of the first job.
    first_kind: Option<(u32, u32)>,
    /// Some jobs of one size may not fit alike.
    has_kinds: bool,
}

impl Trial {
    /// To be called in every round.
    #[inline]
    pub fn admit_arrivals(&mut self, round: &Round) {
        for job in round.arrivals() {
            let Fit { request, variant, .. } = round.fit(job);
            self.has_kinds |=
                *self.first_kind.get_or_insert((request, variant)) != (request, variant);
        }
    }

    #[inline]
    pub fn begin(&mut self, round: &mut Round) {
        self.free_gpus = round.total_gpus();
        if !round.only_counts() {
            self.refused.clear();
            round.clear();
        }
    }

    #[inline]
    pub fn offer(&mut self, round: &mut Round, job: JobId, gpus: u32) -> Offer {
        if round.only_counts() { self.count(gpus) } else { self.place(round, &[job]) }
    }

    /// `false` if no job of this size would be taken any more.
    #[inline]
    pub fn may_take(&self, round: &Round, gpus: u32) -> bool {
        gpus <= if round.only_counts() { self.free_gpus } else { round.largest_opening() }
    }

    /// For a round that only counts.
    #[inline]
    pub fn count(&mut self, gpus: u32) -> Offer {
        if gpus > self.free_gpus {
            return Offer::SizeRefused;
        }
        self.free_gpus -= gpus;
        Offer::Taken
    }

    /// For any other round: offers jobs that are to run on the same GPUs.
    #[inline(never)]
    pub fn place(&mut self, round: &mut Round, jobs: &[JobId]) -> Offer {
        let fit = round.fit(jobs[0]);
        if !self.may_take(round, fit.gpus) {
            return Offer::SizeRefused;
        }
        if !self.refused.contains(&fit) {
            if round.place_together(jobs) {
                return Offer::Taken;
            }
            if jobs.len() > 1 || !round.refusal_is_final(fit.gpus) {
                return Offer::Refused;
            }
            self.refused.push(fit);
        }
        if self.has_kinds { Offer::Refused } else { Offer::SizeRefused }
    }
}
