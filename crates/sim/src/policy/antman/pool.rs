//! The utilisations of GPUs or of nodes, switch by switch, from which to pick the least used.

use super::cheapest::Cheapest;
use crate::cluster::GpuId;
use crate::collections::{MaxTree, MinTree};

/// What a job wants of a pool.
pub(super) struct Query<F> {
    pub count: u32,
    /// It takes no entry from this value on.
    pub limit: f64,
    /// Whether it can use an entry beside those picked before it. `None` if it can use any.
    pub suits: Option<F>,
}

/// The least used first. Equal ones keep their order.
pub(super) fn sort_by_use<T>(entries: &mut [(f64, T)]) {
    entries.sort_by(|a, b| a.0.total_cmp(&b.0));
}

/// An entry is *open* while its value is below the threshold.
pub(super) struct Pool {
    threshold: f64,
    per_switch: u32,
    by_switch: Vec<MinTree>,
    /// For each switch, its open entries.
    open: MaxTree<u32>,
    /// `None` where the first switch that will do is taken.
    ranking: Option<Box<Ranking>>,
    /// The entries that a search has set aside, each with its value.
    seen: Vec<(usize, f64)>,
    /// What the last search found, the least used first.
    pub picked: Vec<u32>,
}

struct Ranking {
    /// For each switch, the distinct values of its open entries in ascending order, with counts.
    levels: Vec<Vec<(f64, u32)>>,
    switches: Cheapest,
}

impl Pool {
    /// Every entry starts infinite, and so closed.
    pub fn new(entries: u32, per_switch: u32, threshold: f64, is_ranked: bool) -> Self {
        let firsts = (0..entries).step_by(per_switch.max(1) as usize);
        let tree = |first| MinTree::new(per_switch.min(entries - first) as usize, f64::INFINITY);
        let by_switch: Vec<MinTree> = firsts.map(tree).collect();
        let switches = by_switch.len();
        let ranking =
            || Ranking { levels: vec![Vec::new(); switches], switches: Cheapest::new(switches) };
        Self {
            threshold,
            per_switch,
            by_switch,
            open: MaxTree::new(std::iter::repeat_n(0, switches), 0),
            ranking: (is_ranked && switches > 1).then(|| Box::new(ranking())),
            seen: Vec::new(),
            picked: Vec::new(),
        }
    }

    /// The most open entries that any switch has.
    #[inline]
    pub fn largest_opening(&self) -> u32 {
        self.open.max()
    }

    #[inline]
    pub fn is_open(&self, value: f64) -> bool {
        value < self.threshold
    }

    #[inline]
    pub fn get(&self, entry: u32) -> f64 {
        let (switch, index) = self.locate(entry);
        self.by_switch[switch].get(index)
    }

    #[inline]
    pub fn prefetch(&self, entry: u32) {
        let (switch, index) = self.locate(entry);
        self.by_switch[switch].prefetch(index);
    }

    #[inline(always)]
    pub fn update(&mut self, entry: u32, change: impl FnOnce(f64) -> f64) {
        let (switch, index) = self.locate(entry);
        let before = self.by_switch[switch].get(index);
        self.replace(switch, index, before, change(before));
    }

    /// [`Self::update`] for each of `entries`, which tend to be under one switch.
    #[inline(always)]
    pub fn update_all(&mut self, mut entries: &[GpuId], change: impl Fn(f64) -> f64) {
        while let Some(entry) = entries.first() {
            let (switch, index) = self.locate(entry.0);
            let first = entry.0 - index as u32;
            let mut open = self.open.get(switch);
            while let [entry, rest @ ..] = entries
                && entry.0.wrapping_sub(first) < self.per_switch
            {
                let index = (entry.0 - first) as usize;
                let before = self.by_switch[switch].get(index);
                open = self.set(switch, index, before, change(before), open);
                entries = rest;
            }
            self.open.set(switch, open);
        }
    }

    /// Picks all that is asked for under one switch, and adds `share` to each of those entries.
    #[inline]
    pub fn take(
        &mut self,
        query: &Query<impl Fn(u32, &[u32]) -> bool>,
        share: f64,
    ) -> Option<usize> {
        if self.ranking.is_some() {
            let switch = self.least_used_switch(query)?;
            self.take_under(switch, query, share);
            return Some(switch);
        }
        let mut from = 0;
        while let Some(switch) = self.open.first_at_least(query.count, from) {
            if self.take_under(switch, query, share) {
                return Some(switch);
            }
            from = switch + 1;
        }
        None
    }

    /// Picks as much as a switch has of what is asked for. If that is all of it, it adds `share`.
    #[inline]
    pub fn take_under(
        &mut self,
        switch: usize,
        query: &Query<impl Fn(u32, &[u32]) -> bool>,
        share: f64,
    ) -> bool {
        let tree = &mut self.by_switch[switch];
        let first = switch as u32 * self.per_switch;
        self.picked.clear();
        self.seen.clear();
        while self.seen.len() < self.open.get(switch) as usize {
            // The GPUs of a node often have one history, and so one value.
            let index = match self.seen.last() {
                Some(&(last, value)) if tree.has(last + 1, value) => last + 1,
                _ => tree.first_least(),
            };
            let entry = first + index as u32;
            let value = tree.get(index);
            if value >= query.limit {
                break;
            }
            self.seen.push((index, value));
            if query.suits.as_ref().is_none_or(|suits| suits(entry, &self.picked)) {
                self.picked.push(entry);
            }
            if self.picked.len() == query.count as usize {
                break;
            }
            tree.set(index, f64::INFINITY);
        }
        let is_found = self.picked.len() == query.count as usize;
        let mut taken = if is_found { 0 } else { self.picked.len() };
        for at in 0..self.seen.len() {
            let (index, before) = self.seen[at];
            let is_taken = self.picked.get(taken) == Some(&(first + index as u32));
            taken += usize::from(is_taken);
            self.replace(switch, index, before, if is_taken { before + share } else { before });
        }
        is_found
    }

    #[inline(never)]
    fn least_used_switch(&mut self, query: &Query<impl Fn(u32, &[u32]) -> bool>) -> Option<usize> {
        // The trials below change no value, so the ranking need not hear of them.
        let mut ranking = self.ranking.take()?;
        let Ranking { levels, switches } = &mut *ranking;
        switches.refresh(query.count as usize, |switch, most, values| {
            for &(value, count) in &levels[switch] {
                values.resize(most.min(values.len() + count as usize), value);
                if values.len() == most {
                    break;
                }
            }
        });
        let switch = switches.least(query.count as usize, |switch, sum| {
            if query.suits.is_none() {
                sum
            } else if self.take_under(switch, query, 0.0) {
                self.picked.iter().map(|&entry| self.get(entry)).sum()
            } else {
                f64::INFINITY
            }
        });
        self.ranking = Some(ranking);
        switch
    }

    #[inline]
    fn locate(&self, entry: u32) -> (usize, usize) {
        let switch = if entry < self.per_switch { 0 } else { entry / self.per_switch };
        (switch as usize, (entry - switch * self.per_switch) as usize)
    }

    #[inline(always)]
    fn replace(&mut self, switch: usize, index: usize, before: f64, after: f64) {
        let open = self.set(switch, index, before, after, self.open.get(switch));
        // Whether the count changes cannot be foreseen, so setting it is cheaper than asking.
        self.open.set(switch, open);
    }

    /// Returns what the switch's count of `open` entries becomes, for the caller to store.
    #[inline(always)]
    fn set(&mut self, switch: usize, index: usize, before: f64, after: f64, open: u32) -> u32 {
        let (was_open, is_open) = (self.is_open(before), self.is_open(after));
        self.by_switch[switch].set(index, after);
        if let Some(ranking) = &mut self.ranking
            && before != after
        {
            ranking.replace(switch, was_open.then_some(before), is_open.then_some(after));
        }
        open + u32::from(is_open) - u32::from(was_open)
    }
}

impl Ranking {
    #[inline(never)]
    fn replace(&mut self, switch: usize, before: Option<f64>, after: Option<f64>) {
        let levels = &mut self.levels[switch];
        if let Some(before) = before {
            let at = levels.partition_point(|&(value, _)| value < before);
            levels[at].1 -= 1;
            if levels[at].1 == 0 {
                levels.remove(at);
            }
        }
        if let Some(after) = after {
            let at = levels.partition_point(|&(value, _)| value < after);
            match levels.get_mut(at) {
                Some((value, count)) if *value == after => *count += 1,
                _ => levels.insert(at, (after, 1)),
            }
        }
        self.switches.touch(switch);
    }
}
