//! Holdings whose amount on each node a policy states.

use super::{Claim, Holding, Ledger, Refusal, Site, pieces};
use crate::cluster::{NodeId, Resources};
use crate::engine::Seat;
use crate::placement::{Layout, Tasks};
use crate::{WHOLE_GPU, Workload};

impl Ledger {
    /// Takes all of the allotments, or nothing. `layout` is for this to write on.
    pub fn hold_allotments(
        &mut self,
        seat: Seat,
        claim: Claim,
        allotments: &[(NodeId, Resources)],
        layout: &mut Layout,
        workload: &Workload,
    ) -> Result<(), Refusal> {
        let job = workload.job(claim.job);
        let worker_gpus = workload.request(job).worker_gpus.max(1);
        layout.clear();
        for &(node, held) in allotments {
            pieces::check_node(node, &self.cluster)?;
            pieces::check_room(node, held, &self.cluster)?;
            layout.add_workers(node, (held.gpus / worker_gpus).max(1));
        }
        let whole_gpus = allotments.iter().map(|(_, held)| held.gpus).sum();
        let mut holding = Holding { claim, whole_gpus, gpu_share: WHOLE_GPU, site: Site::Released };
        // The workers give the traffic. What they hold is then filled in.
        let tasks = Tasks { workers: layout.worker_count() as u32, ..Tasks::default() };
        if let [(node, held)] = *allotments {
            holding.site = Site::Node { node, workers: tasks.workers, held };
        } else {
            let span = self.build_span(seat, claim.job, WHOLE_GPU, &tasks, layout, workload)?;
            holding.site = Site::Span(span);
        }
        if let Site::Span(span) = holding.site {
            if self.spans[span].pieces.len() < allotments.len() {
                self.discard(holding);
                return Err(Refusal::Malformed("a node is allotted once".into()));
            }
            for (piece, &(_, held)) in self.spans[span].pieces.iter_mut().zip(allotments) {
                piece.held = held;
            }
        }
        if self.is_indexed {
            layout.clear();
            layout.workers.extend(allotments.iter().map(|&(node, held)| (node, held.gpus)));
            let worker = Resources { gpus: 1, ..Resources::default() };
            self.choose_gpus(seat, WHOLE_GPU, &Tasks { worker, ..tasks }, layout)
                .inspect_err(|_| self.discard(holding))?;
        }
        self.put_back(seat, holding);
        Ok(())
    }
}
