//! What holds of every plan, on seeded random input and against a plain first-fit packing.

use gpusweep_sim::autoscaler::{
    Amounts, Gang, InstanceType, Node, Plan, Planner, Scoring, Shortfall, TieBreak, residual,
};
use gpusweep_sim::random::Stream;

use crate::harness::pick;

/// Halves of a unit of each of `NAMES`.
type Halves = [u32; 3];
const NAMES: [&str; 3] = ["CPU", "GPU", "memory"];

fn named(halves: &Halves) -> Amounts {
    Amounts::new(NAMES.into_iter().zip(halves.map(|count| f64::from(count) / 2.0))).unwrap()
}

fn all_named(list: &[Halves]) -> Vec<Amounts> {
    list.iter().map(named).collect()
}

fn fits(need: &Halves, free: &Halves) -> bool {
    need.iter().zip(free).all(|(need, free)| need <= free)
}

fn draw(random: &mut Stream, most: usize, choices: &[u32]) -> Vec<Halves> {
    let drawn = (0..=random.below(most)).map(|_| [(); 3].map(|()| pick(random, choices)));
    drawn.filter(|halves| *halves != [0; 3]).collect()
}

/// Bundle by bundle, as the model states it. Gives the bundles set aside.
fn first_fit(nodes: &mut [Halves], bundles: &[Halves]) -> Vec<usize> {
    let mut place = |need: &Halves| {
        let node = nodes.iter_mut().find(|free| fits(need, free))?;
        node.iter_mut().zip(need).for_each(|(free, need)| *free -= need);
        Some(())
    };
    (0..bundles.len()).filter(|&at| place(&bundles[at]).is_none()).collect()
}

struct Case {
    capacities: Vec<Halves>,
    planner: Planner,
    /// Each node's type and what it has free. The booting ones come last.
    owned: Vec<(usize, Halves)>,
    nodes: Vec<Node>,
    bundles: Vec<Halves>,
}

impl Case {
    fn plan(&self) -> Plan {
        let demand: Vec<Gang> = self.bundles.iter().map(|b| Gang::new(vec![named(b)])).collect();
        self.planner.plan(&self.nodes, &demand).unwrap()
    }

    fn add_booting(&mut self, kind: usize) {
        self.owned.push((kind, self.capacities[kind]));
        self.nodes.push(Node::Booting { instance_type: kind.to_string() });
    }

    fn add_launches(&mut self, plan: &Plan) {
        plan.launches.iter().for_each(|name| self.add_booting(name.parse().unwrap()));
    }

    fn room_in_type(&self, kind: usize) -> i64 {
        let owned = self.owned.iter().filter(|&&(of, _)| of == kind).count();
        i64::from(self.planner.types[kind].max_workers) - owned as i64
    }

    fn room_in_cluster(&self) -> i64 {
        i64::from(self.planner.rules.max_workers.unwrap()) - self.nodes.len() as i64
    }

    fn set_aside(&self) -> Vec<usize> {
        first_fit(&mut self.owned.iter().map(|&(_, free)| free).collect::<Vec<_>>(), &self.bundles)
    }
}

fn cases() -> impl Iterator<Item = (Case, Stream)> {
    (0..1500).map(|seed| {
        let mut stream = Stream::new(seed, "planner");
        let random = &mut stream;
        let capacities = [vec![[8, 2, 8]], draw(random, 4, &[0, 1, 4, 8, 16, 32])].concat();
        let types = capacities.iter().enumerate().map(|(number, capacity)| {
            let limit = pick(random, &[0, 1, 3, 100]);
            let mut kind = InstanceType::new(&number.to_string(), named(capacity), limit);
            kind.price = random.below(3) as u64;
            kind
        });
        let mut planner = Planner::new(types.collect());
        planner.rules.max_workers = Some(pick(random, &[2, 6, 10, 100]));
        planner.rules.tie_break = pick(random, &[TieBreak::Name, TieBreak::Cheapest]);
        planner.rules.scoring = pick(random, &[Scoring::Classic, Scoring::ConserveGpu]);
        let bundles = draw(random, 25, &[0, 0, 1, 2, 4, 8]);
        let mut case = Case { capacities, planner, owned: vec![], nodes: vec![], bundles };
        for _ in 0..random.below(4) {
            let kind = random.below(case.capacities.len());
            let free = case.capacities[kind].map(|all| random.below(all as usize + 1) as u32);
            case.owned.push((kind, free));
            case.nodes.push(Node::Running { instance_type: kind.to_string(), free: named(&free) });
        }
        (0..random.below(3)).for_each(|_| case.add_booting(random.below(case.capacities.len())));
        (case, stream)
    })
}

#[test]
fn the_residual_is_what_first_fit_sets_aside_and_can_be_taken_node_by_node() {
    for (Case { capacities, bundles, .. }, _) in cases() {
        let nodes = all_named(&capacities);
        let whole = residual(&nodes, &all_named(&bundles)).unwrap();
        let mut left = capacities.clone();
        assert_eq!(whole, first_fit(&mut left, &bundles));
        assert!(whole.iter().all(|&at| left.iter().all(|free| !fits(&bundles[at], free))));

        let after_first = residual(&nodes[..1], &all_named(&bundles)).unwrap();
        let rest: Vec<Amounts> = after_first.iter().map(|&at| named(&bundles[at])).collect();
        let after_all = residual(&nodes[1..], &rest).unwrap();
        assert_eq!(after_all.iter().map(|&at| after_first[at]).collect::<Vec<_>>(), whole);
    }
}

#[test]
fn a_score_exists_exactly_when_a_bundle_fits_and_is_bounded() {
    for (Case { capacities, bundles, planner, .. }, _) in cases() {
        for capacity in &capacities {
            let score =
                planner.rules.scoring.score(&named(capacity), &all_named(&bundles)).unwrap();
            assert_eq!(score.is_some(), bundles.iter().any(|need| fits(need, capacity)));
            let largest = f64::from(*capacity.iter().max().unwrap()) / 2.0;
            assert!(score.is_none_or(|score| {
                0.0 <= score.smallest
                    && score.smallest <= score.mean + 1e-9
                    && score.mean <= largest
            }));
        }
    }
}

#[test]
fn no_purchase_passes_a_limit_and_only_limits_leave_a_feasible_bundle_uncovered() {
    let mut capped = 0;
    for (mut case, mut random) in cases() {
        case.planner.types[0].min_workers = pick(&mut random, &[0, 2, 7]);
        let plan = case.plan();
        case.add_launches(&plan);
        for name in &plan.launches {
            assert!(case.room_in_type(name.parse().unwrap()) >= 0 && case.room_in_cluster() >= 0);
        }
        for &(bundle, shortfall) in &plan.uncovered {
            let holds = |kind: &usize| fits(&case.bundles[bundle], &case.capacities[*kind]);
            let mut holders = (0..case.capacities.len()).filter(holds).peekable();
            assert_eq!(shortfall == Shortfall::Infeasible, holders.peek().is_none());
            assert!(case.room_in_cluster() <= 0 || holders.all(|at| case.room_in_type(at) <= 0));
            capped += u32::from(shortfall == Shortfall::Capped);
        }
    }
    assert!(capped > 100);
}

#[test]
fn every_purchase_covers_a_bundle() {
    for (mut case, _) in cases() {
        case.planner.rules.scoring = Scoring::Classic;
        let plan = case.plan();
        for name in &plan.launches {
            let before = case.set_aside().len();
            case.add_booting(name.parse().unwrap());
            assert!(case.set_aside().len() < before);
        }
        assert_eq!(plan.uncovered.iter().map(|&(at, _)| at).collect::<Vec<_>>(), case.set_aside());
    }
}

#[test]
fn planning_again_with_the_purchases_buys_nothing() {
    for (mut case, mut random) in cases() {
        case.planner.types[0].min_workers = pick(&mut random, &[0, 2]);
        let plan = case.plan();
        case.add_launches(&plan);
        let again = case.plan();
        assert_eq!((again.launches, again.uncovered), (vec![], plan.uncovered));
    }
}

#[test]
fn the_order_of_types_and_of_keys_changes_nothing() {
    for (mut case, mut random) in cases() {
        let plan = case.plan();
        for (kind, capacity) in case.planner.types.iter_mut().zip(&case.capacities) {
            let mut entries = [0, 1, 2].map(|at| (NAMES[at], f64::from(capacity[at]) / 2.0));
            random.shuffle(&mut entries);
            kind.capacity = Amounts::new(entries).unwrap();
        }
        random.shuffle(&mut case.planner.types);
        assert_eq!(case.plan(), plan);
    }
}

#[test]
fn what_is_bought_holds_the_covered_gangs_whole_and_nothing_is_bought_for_the_others() {
    for (mut case, mut random) in cases() {
        case.planner.rules.scoring = Scoring::Classic;
        let gangs: Vec<Vec<Halves>> =
            case.bundles.iter().map(|&bundle| vec![bundle; 1 + random.below(4)]).collect();
        let demand: Vec<Gang> = gangs.iter().map(|gang| Gang::new(all_named(gang))).collect();
        let plan = case.planner.plan(&case.nodes, &demand).unwrap();
        let is_covered = |at: &usize| plan.uncovered.iter().all(|(gang, _)| gang != at);
        case.bundles =
            (0..gangs.len()).filter(is_covered).flat_map(|at| gangs[at].clone()).collect();
        for name in &plan.launches {
            assert!(!case.set_aside().is_empty());
            case.add_booting(name.parse().unwrap());
        }
        assert!(case.set_aside().is_empty());
    }
}
