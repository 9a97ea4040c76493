//! The reservations of one backfill pass. Each is of whole nodes.

use smallvec::SmallVec;

use super::timers::NEVER_S;
use crate::collections::Bits;
use crate::slurm::values::round_up;

/// From the first second up to, but without, the second.
pub(super) type Span = (i64, i64);

/// The slots into which an island's reservations cut the window.
#[derive(Clone, Debug, Default)]
pub(super) struct Slots {
    /// Ascending. The last is the window's end.
    bounds: Vec<i64>,
    /// When each reservation ends within the window, and on which node, in ascending order.
    pub ends: Vec<(i64, u32)>,
}

#[derive(Debug, Default)]
pub(super) struct Plan {
    /// By island.
    pub slots: Vec<Slots>,
    resolution_s: i64,
    /// The latest start that is planned.
    pub horizon_s: i64,
    window_end_s: i64,
    /// By node, like the next.
    first_reserved_s: Vec<i64>,
    spans: Vec<SmallVec<[Span; 2]>>,
    reserved_nodes: Vec<u32>,
}

impl Plan {
    pub fn new(nodes: usize, islands: usize) -> Self {
        Self {
            slots: vec![Slots::default(); islands],
            first_reserved_s: vec![NEVER_S; nodes],
            spans: vec![SmallVec::new(); nodes],
            ..Self::default()
        }
    }

    pub fn reset(&mut self, now_s: i64, window_s: i64, resolution_s: i64) {
        self.resolution_s = resolution_s;
        self.horizon_s = now_s + window_s;
        self.window_end_s = self.horizon_s - self.horizon_s.rem_euclid(resolution_s);
        for node in self.reserved_nodes.drain(..) {
            self.first_reserved_s[node as usize] = NEVER_S;
            self.spans[node as usize].clear();
        }
        for slots in &mut self.slots {
            slots.ends.clear();
            slots.bounds.clear();
            slots.bounds.push(self.window_end_s);
        }
    }

    /// Whether no reservation of a node begins by `until_s`.
    #[inline]
    pub fn is_open_until(&self, node: u32, until_s: i64) -> bool {
        self.first_reserved_s[node as usize] > until_s
    }

    /// Whether none touches the time from `from_s` to `until_s`, both included.
    #[inline]
    pub fn is_open(&self, node: u32, from_s: i64, until_s: i64) -> bool {
        self.is_open_until(node, until_s)
            || self.spans[node as usize]
                .iter()
                .all(|&(begin_s, end_s)| end_s <= from_s || begin_s > until_s)
    }

    /// What a job reserves that starts then.
    pub fn span(&self, start_s: i64, limit_s: i64) -> Span {
        let end_s = round_up(start_s + limit_s, self.resolution_s);
        (start_s - start_s.rem_euclid(self.resolution_s), end_s)
    }

    /// `nodes` are in ascending order.
    pub fn reserve(
        &mut self,
        island: u32,
        (begin_s, end_s): Span,
        nodes: impl Iterator<Item = u32> + Clone,
    ) {
        if begin_s >= self.window_end_s {
            return;
        }
        let slots = &mut self.slots[island as usize];
        for bound_s in [begin_s, end_s.min(self.window_end_s)] {
            if let Err(position) = slots.bounds.binary_search(&bound_s) {
                slots.bounds.insert(position, bound_s);
            }
        }
        let end_s = if end_s < self.window_end_s { end_s } else { NEVER_S };
        if end_s < NEVER_S {
            let position = slots.ends.partition_point(|&(other_s, _)| other_s <= end_s);
            slots.ends.splice(position..position, nodes.clone().map(|node| (end_s, node)));
        }
        for node in nodes {
            let first_s = &mut self.first_reserved_s[node as usize];
            if *first_s == NEVER_S {
                self.reserved_nodes.push(node);
            }
            *first_s = begin_s.min(*first_s);
            self.spans[node as usize].push((begin_s, end_s));
        }
    }

    /// When Slurm tries again for a job whose try lasts to `until_s`: when a node of its partition
    /// next comes out of a reservation, but no later than two slots beyond the try. `passed` of the
    /// island's ends are by the try's start.
    pub fn retry_s(
        &self,
        island: u32,
        partition: &Bits,
        passed: usize,
        until_s: i64,
    ) -> Option<i64> {
        let Slots { bounds, ends } = &self.slots[island as usize];
        let comes_out = |&&(end_s, node): &&(i64, u32)| {
            partition.has(node)
                && self.spans[node as usize].iter().all(|&(begin_s, _)| begin_s != end_s)
        };
        let next_s = ends[passed..].iter().find(comes_out).map(|&(end_s, _)| end_s);
        if next_s.is_some_and(|next_s| next_s <= until_s) {
            return next_s;
        }
        let beyond = bounds.partition_point(|&bound_s| bound_s <= until_s);
        let second_end_s =
            bounds.get(beyond + 2).copied().filter(|&end_s| end_s < self.window_end_s);
        next_s.into_iter().chain(second_end_s).min()
    }
}
