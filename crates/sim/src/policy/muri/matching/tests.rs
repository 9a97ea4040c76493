use mwmatching::{Matching, SENTINEL};

use super::*;
use crate::random::Stream;

struct Problem {
    counts: Vec<u32>,
    weights: Vec<Vec<Weight>>,
}

impl Problem {
    /// Weights are scattered, full of ties, nearly additive as efficiencies are, or mostly missing.
    fn random(random: &mut Stream, kinds: usize, most_items: usize) -> Self {
        let style = random.below(4);
        let own: Vec<usize> = (0..kinds).map(|_| random.below(1 << 22)).collect();
        let mut weights = vec![vec![0; kinds]; kinds];
        for (a, b) in (0..kinds).flat_map(|a| (0..=a).map(move |b| (a, b))) {
            weights[a][b] = match style {
                0 => 1 + random.below(MAX_WEIGHT as usize),
                1 => random.below(4),
                2 => own[a] + own[b] + random.below(3) * random.below(1000),
                _ => random.below(1000).saturating_sub(700),
            } as Weight;
            weights[b][a] = weights[a][b];
        }
        Self { counts: (0..kinds).map(|_| 1 + random.below(most_items) as u32).collect(), weights }
    }

    fn solve(&self, matcher: &mut Matcher, steps: usize) -> Vec<Pairs> {
        matcher.solve_within(steps, self.counts.iter().copied(), |a, b| self.weights[a][b]).to_vec()
    }

    /// Checks that the pairs are a matching.
    fn weight_of(&self, pairs: &[Pairs]) -> i64 {
        let (mut left, mut total) = (self.counts.clone(), 0);
        for &Pairs { kinds, count } in pairs {
            let [a, b] = kinds.map(|kind| kind as usize);
            for kind in [a, b] {
                left[kind] = left[kind].checked_sub(count).expect("an item is paired twice");
            }
            assert!(self.weights[a][b] > 0, "these kinds cannot pair");
            total += i64::from(count) * i64::from(self.weights[a][b]);
        }
        total
    }

    fn weight_by_library(&self) -> i64 {
        let kinds: Vec<usize> = (self.counts.iter().enumerate())
            .flat_map(|(kind, &count)| vec![kind; count as usize])
            .collect();
        let weight = |a: usize, b: usize| self.weights[kinds[a]][kinds[b]];
        let edges: Vec<_> = (0..kinds.len())
            .flat_map(|a| (0..a).map(move |b| (b, a, weight(a, b))))
            .filter(|edge| edge.2 > 0)
            .collect();
        if edges.is_empty() {
            return 0;
        }
        let mates = Matching::new(edges).solve().into_iter().enumerate();
        mates.filter(|&(a, b)| b != SENTINEL && a < b).map(|(a, b)| i64::from(weight(a, b))).sum()
    }
}

/// Both the search and the general matcher that takes over from it must reach the library's weight.
fn check(cases: usize, kinds: std::ops::Range<usize>, most_items: usize) {
    let mut random = Stream::new(most_items as u64, "matching");
    let mut matcher = Matcher::default();
    for case in 0..cases {
        let kinds = kinds.start + random.below(kinds.len());
        let problem = Problem::random(&mut random, kinds, most_items);
        let expected = problem.weight_by_library();
        for steps in [MAX_STEPS, 0] {
            let pairs = problem.solve(&mut matcher, steps);
            assert_eq!(problem.weight_of(&pairs), expected, "case {case} with {steps} steps");
            assert_eq!(pairs, problem.solve(&mut Matcher::default(), steps), "case {case}");
        }
    }
}

#[test]
fn few_items_of_each_kind_weigh_as_much_as_by_the_library() {
    check(2000, 1..13, 3);
}

#[test]
fn many_items_of_each_kind_weigh_as_much_as_by_the_library() {
    check(300, 1..9, 15);
}

#[test]
fn items_that_all_differ_weigh_as_much_as_by_the_library() {
    check(40, 40..90, 1);
}

#[test]
fn rounding_the_relaxed_solution_is_not_enough() {
    // Two triangles are worth 30 in halves and 20 rounded down. The bridge makes that 21.
    let mut weights = vec![vec![0; 6]; 6];
    let edges = [(0, 1, 10), (1, 2, 10), (0, 2, 10), (3, 4, 10), (4, 5, 10), (3, 5, 10), (2, 3, 1)];
    for (a, b, weight) in edges {
        (weights[a][b], weights[b][a]) = (weight, weight);
    }
    let problem = Problem { counts: vec![1; 6], weights };
    assert_eq!(problem.weight_of(&problem.solve(&mut Matcher::default(), MAX_STEPS)), 21);
}
