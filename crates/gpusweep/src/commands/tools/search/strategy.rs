//! Which candidates to check next. They are known by their rank, the most wanted being 0.

use std::collections::BTreeMap;

/// So many keep the threads busy, and few are wasted when one of them turns out to be the answer.
const SCANNED_AT_ONCE: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Check {
    /// Only what bisection needs, which assumes that there is one threshold
    Needed,
    /// Also every candidate better than the answer, which proves it the best
    Better,
    /// Every candidate, which also shows worse ones that fail
    All,
}

#[derive(Clone, Copy)]
pub(super) struct Strategy {
    pub check: Check,
    /// The far end is only a cap, so the answer is looked for by doubling from the near one.
    pub is_open_ended: bool,
}

impl Strategy {
    /// Empty when the search is over. `passed` has the verdicts so far.
    pub fn next(self, count: usize, passed: &BTreeMap<usize, bool>) -> Vec<usize> {
        let unchecked = |end: usize| (0..end).filter(|rank| !passed.contains_key(rank));
        if self.check == Check::All {
            return unchecked(count).collect();
        }
        let best = passed.iter().find(|(_, passed)| **passed).map_or(count, |(&rank, _)| rank);
        let gap = passed.range(..best).next_back().map_or(0, |(rank, _)| rank + 1)..best;
        match self.check {
            Check::Better if gap.is_empty() => unchecked(best).take(SCANNED_AT_ONCE).collect(),
            _ if gap.is_empty() => Vec::new(),
            _ if self.is_open_ended && best == count => vec![(2 * gap.start).clamp(1, count) - 1],
            _ => vec![gap.start.midpoint(gap.end - 1)],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn search(strategy: Strategy, truth: &[bool]) -> (Option<usize>, BTreeMap<usize, bool>) {
        let mut passed = BTreeMap::new();
        loop {
            let ranks = strategy.next(truth.len(), &passed);
            if ranks.is_empty() {
                return (passed.keys().copied().find(|&rank| truth[rank]), passed);
            }
            ranks.iter().for_each(|&rank| assert_eq!(passed.insert(rank, truth[rank]), None));
        }
    }

    #[test]
    fn a_threshold_is_found_in_logarithmic_steps() {
        for (is_open_ended, most_steps) in [(false, 7), (true, 14)] {
            for threshold in 0..=100 {
                let truth: Vec<bool> = (0..100).map(|rank| rank >= threshold).collect();
                let (found, passed) =
                    search(Strategy { check: Check::Needed, is_open_ended }, &truth);
                assert_eq!(found, (threshold < 100).then_some(threshold));
                assert!(passed.len() <= most_steps, "{passed:?}");
            }
        }
    }

    #[test]
    fn on_any_pattern_the_neighbour_fails_and_a_scan_finds_the_best() {
        for (pattern, is_open_ended) in (0..1 << 12).flat_map(|bits| [(bits, false), (bits, true)])
        {
            let truth: Vec<bool> = (0..12).map(|rank| pattern >> rank & 1 == 1).collect();
            let (found, passed) = search(Strategy { check: Check::Needed, is_open_ended }, &truth);
            if let Some(neighbour) = found.unwrap_or(truth.len()).checked_sub(1) {
                assert_eq!(passed.get(&neighbour), Some(&false));
            }
            for check in [Check::Better, Check::All] {
                let (found, _) = search(Strategy { check, is_open_ended }, &truth);
                assert_eq!(found, truth.iter().position(|&passes| passes));
            }
        }
    }
}
