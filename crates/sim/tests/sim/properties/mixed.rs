//! The same properties on random groups of nodes, fixed or rented, under random requests.

use std::panic::{AssertUnwindSafe, catch_unwind};

use gpusweep_sim::random::Stream;
use gpusweep_sim::{Outcome, Registry, RunOptions};

use super::{SCORING, check, combinations, is, random_rules};
use crate::checker::Limits;
use crate::harness::{configure, pick};
use crate::random_mix::RandomMix;

/// These refuse fractions and jobs without GPUs.
const WHOLE_GPUS_ONLY: [&str; 2] = ["slurm", "gavel"];
const FIXED_ONLY: [&str; 4] = ["gandiva", "fair-share", "slurm", "gavel"];

/// A policy that brings its own placement has just one combination, which then gets more seeds.
fn seeds(combination: &str, all: &[String]) -> u64 {
    let policy = combination.split_inclusive(' ').next().unwrap();
    let placements = all.iter().filter(|other| other.starts_with(policy)).count();
    if placements == 1 { 150 } else { 3 }
}

fn fair_share_rules(random: &mut Stream) -> &'static str {
    pick(
        random,
        &[
            "",
            " fair_share.classes.a.cap_gpus=16 fair_share.classes.b.weight=2 fair_share.preempt_delay_s=7",
            " fair_share.classes.a.policy=fixed-share fair_share.classes.a.priority=1 fair_share.classes.a.cap_gpus=8 \
              fair_share.classes.b.weight=1 fair_share.epoch_s=20 fair_share.starvation_timeout_s=200",
            " fair_share.classes.a.policy=reserve fair_share.classes.a.priority=1 fair_share.classes.b.weight=1",
        ],
    )
}

/// Each group's figures are possible, and add up to the cluster's.
fn check_groups(outcome: &Outcome) {
    let of_groups = |metric: &'static str| {
        let rows =
            outcome.breakdowns.iter().filter(move |row| row.by == "group" && row.metric == metric);
        rows.map(|row| row.value)
    };
    assert!(of_groups("gpu_allocation").all(|share| (0.0..=1.0 + 1e-9).contains(&share)));
    for metric in ["jobs", "cost", "gpu_hours_allocated"] {
        let (sum, whole) = (of_groups(metric).sum::<f64>(), outcome.metric(metric).unwrap());
        assert!((sum - whole).abs() <= 1e-9 * whole, "the groups have {sum} {metric} of {whole}");
    }
}

fn check_all(is_rented: bool) {
    let (registry, mut runs) = (Registry::builtin(), 0);
    let (all, mut failed) = (combinations(&registry), Vec::new());
    for combination in &all {
        let is_any_of = |policies: &[&str]| policies.iter().any(|policy| is(combination, policy));
        let seeds = seeds(combination, &all);
        let has_no_nodes = combination.ends_with("count") && seeds < 100;
        let is_scoring = SCORING.contains(&combination.rsplit('=').next().unwrap());
        if has_no_nodes || (is_rented && (is_scoring || is_any_of(&FIXED_ONLY))) {
            continue;
        }
        for seed in 0..seeds {
            let random = &mut Stream::new(seed, &format!("mixed {is_rented} {combination}"));
            let modes = ["restart", "none", "every-round"];
            let (mut settings, limits) =
                random_rules(random, combination, &modes[..if is_rented { 2 } else { 3 }]);
            let mut mix = RandomMix::new(random, is_rented);
            mix.whole_gpus_only = is_any_of(&WHOLE_GPUS_ONLY);
            settings += &mix.settings;
            settings += fair_share_rules(random);
            let limits = Limits {
                nodes: mix.nodes.clone(),
                menu: mix.menu.clone(),
                has_typed_menu: true,
                ..limits
            };
            let Some(workload) = mix.workload(random, &registry, &settings, seed.is_multiple_of(2))
            else {
                continue;
            };
            // One policy's fault should not hide those of the others.
            let passed = catch_unwind(AssertUnwindSafe(|| {
                assert_eq!(check(&registry, &workload, &settings, limits), Ok(()));
                let simulation = configure(&registry, &workload, &settings).unwrap();
                check_groups(&simulation.run(&workload, RunOptions::default()).unwrap());
            }));
            if passed.is_err() {
                failed.push(format!("{combination}, seed {seed}"));
                break;
            }
            runs += 1;
        }
    }
    assert!(failed.is_empty(), "{failed:#?}");
    assert!(runs > 600, "{runs}");
}

#[test]
fn every_policy_keeps_them_on_random_groups() {
    check_all(false);
}

#[test]
fn and_on_random_instance_types() {
    check_all(true);
}
