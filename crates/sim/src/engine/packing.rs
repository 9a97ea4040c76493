//! Spares a refilling policy the layout of its jobs, for as long as counting gives the same result.
//!
//! Such a policy clears the cluster in every round, so no layout outlasts one. While all unfinished
//! jobs have sizes that pack, the ledger can be [`Detail::Packed`], whatever sizes came before.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use smallvec::{SmallVec, smallvec};

use super::ledger::Detail;
use super::{EndingSoon, Round};
use crate::cluster::Shape;
use crate::placement::Placement;
use crate::policy::{Policy, Report};
use crate::{JobId, Workload};

/// Of `sizes`, those that a consolidating refill of one switch could waste room on, when earlier
/// sizes have the first claim to count as packing.
pub(crate) fn misfits(
    shape: &Shape,
    sizes: impl Iterator<Item = u32>,
) -> impl Iterator<Item = u32> {
    let divide = |a: u32, b: u32| a.is_multiple_of(b) || b.is_multiple_of(a);
    let mut packing: SmallVec<[u32; 8]> = smallvec![shape.node.gpus];
    sizes.filter(move |&gpus| {
        let packs = shape.only_gpus_bind(gpus) && packing.iter().all(|&other| divide(gpus, other));
        if packs && gpus < shape.node.gpus {
            packing.push(gpus);
        }
        !packs
    })
}

/// A refilling policy on a ledger that starts as [`Detail::Nodes`], with a consolidating placement.
pub(crate) struct PacksWhenItCan {
    policy: Box<dyn Policy>,
    /// In ascending order.
    misfits: Vec<u32>,
    unfinished_misfits: usize,
    /// The run's placement, while the round only counts.
    shelved: Option<Box<dyn Placement>>,
}

impl PacksWhenItCan {
    pub fn new(policy: Box<dyn Policy>, shape: &Shape, workload: &Workload) -> Self {
        let mut jobs_of_size = BTreeMap::new();
        workload.jobs.iter().for_each(|job| *jobs_of_size.entry(job.gpus).or_insert(0) += 1);
        let mut commonest_first: Vec<u32> = jobs_of_size.keys().copied().collect();
        commonest_first.sort_by_key(|gpus| Reverse::<usize>(jobs_of_size[gpus]));
        let mut misfits: Vec<u32> = misfits(shape, commonest_first.into_iter()).collect();
        misfits.sort_unstable();
        Self { policy, misfits, unfinished_misfits: 0, shelved: None }
    }
}

impl Policy for PacksWhenItCan {
    fn schedule(&mut self, round: &mut Round) {
        let is_misfit = |job: &JobId| self.misfits.binary_search(&round.job(*job).gpus).is_ok();
        self.unfinished_misfits += round.arrivals().filter(is_misfit).count();
        self.unfinished_misfits -= round.ended().iter().copied().filter(is_misfit).count();
        if (self.unfinished_misfits == 0) != round.only_counts() {
            std::mem::swap(&mut self.shelved, &mut round.placement);
            if round.only_counts() {
                round.ledger.forget_layout(round.workload);
            } else {
                // Jobs have no nodes until the policy has cleared the cluster, as it is about to.
                round.ledger.detail = Detail::Nodes;
            }
        }
        self.policy.schedule(round);
    }

    fn prefetch(&self, soon: EndingSoon) {
        self.policy.prefetch(soon);
    }

    fn report(&mut self, round: &Round, report: &mut Report) {
        self.policy.report(round, report);
    }
}
