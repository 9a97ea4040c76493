//! A refill that only asks who would fit, as Muri and Themis make several in each round.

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
    /// The sizes and variants that the placement has refused for good.
    refused: Vec<(u32, u32)>,
    first_variant: Option<u32>,
    /// The placement tells some jobs of one size apart.
    has_variants: bool,
}

impl Trial {
    /// To be called in every round.
    #[inline]
    pub fn admit_arrivals(&mut self, round: &Round) {
        for variant in round.arrivals().map(|job| round.placement_variant(job)) {
            self.has_variants |= *self.first_variant.get_or_insert(variant) != variant;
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
        if gpus > self.free_gpus {
            Offer::SizeRefused
        } else if round.only_counts() || self.place(round, job, gpus) {
            self.free_gpus -= gpus;
            Offer::Taken
        } else if round.refusal_is_final(gpus) && !self.has_variants {
            Offer::SizeRefused
        } else {
            Offer::Refused
        }
    }

    fn place(&mut self, round: &mut Round, job: JobId, gpus: u32) -> bool {
        let class = (gpus, round.placement_variant(job));
        if self.refused.contains(&class) {
            return false;
        }
        let placed = round.place(job);
        if !placed && round.refusal_is_final(gpus) {
            self.refused.push(class);
        }
        placed
    }
}
