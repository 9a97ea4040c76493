//! How far jobs are spread, and the highest load that this puts on a node.

use super::{Detail, Ledger, Site, Span};
use crate::engine::Seat;

/// How far a job has ever been spread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Spread {
    OneNode,
    Nodes,
    Switches,
}

impl Ledger {
    /// Counts the holdings made since the last call, once they are final, towards the metrics.
    #[inline]
    pub fn record_spreads(&mut self) {
        while let Some(seat) = self.newly_spread.pop() {
            self.record_spread(seat);
        }
    }

    /// Forgets the loads of the past.
    pub fn restart_peak_load(&mut self) {
        self.peak_load_tenths = 0;
        for seat in self.holdings.seats() {
            self.record_spread(seat);
        }
    }

    #[cold]
    #[inline(never)]
    fn record_spread(&mut self, seat: Seat) {
        let Some(holding) = self.holdings.get(seat) else { return };
        let Site::Span(span) = holding.site else { return };
        let span = &self.spans[span];
        let shape = self.cluster.shape();
        let mut switches = span.pieces.iter().map(|piece| shape.switch_of(piece.node.0));
        let first_switch = switches.next();
        let spread = match span.pieces.len() {
            1 => return,
            _ if switches.all(|switch| Some(switch) == first_switch) => Spread::Nodes,
            _ => Spread::Switches,
        };
        let peak = if self.detail == Detail::Packed {
            self.packed_peak_tenths(span)
        } else {
            span.pieces.iter().map(|piece| self.cluster.load_tenths(piece.node)).fold(0, u64::max)
        };
        self.peak_load_tenths = self.peak_load_tenths.max(peak);
        let so_far = &mut self.spreads[holding.claim.job.index()];
        *so_far = spread.max(*so_far);
    }

    /// The nodes of a packed job carry its traffic and that of the jobs that share its GPUs.
    fn packed_peak_tenths(&self, span: &Span) -> u64 {
        let mut loads = smallvec::SmallVec::<[u64; 8]>::from_elem(0, span.packed_loads.len());
        for other in self.spans.records() {
            if other.packed_with == span.packed_with {
                for (load, added) in loads.iter_mut().zip(&other.packed_loads) {
                    *load += added;
                }
            }
        }
        loads.into_iter().fold(0, u64::max)
    }
}
