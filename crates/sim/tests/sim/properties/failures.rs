//! The same properties while nodes fail, are withdrawn as planned, and jobs save.

use gpusweep_sim::Registry;
use gpusweep_sim::random::Stream;

use super::{
    SIZES, check, combinations, fixed_cluster, random_node, random_rules, requests, seeds,
};
use crate::checker::Limits;
use crate::checker::outages::{Interval, Saving};
use crate::harness::{pick, random_workload};

/// Jobs last up to some 4,000 s on up to 7 nodes, and have to get through.
fn add_failures(random: &mut Stream, settings: &mut String, limits: &mut Limits) {
    let (node_mtbf_s, intervals) = match random.below(3) {
        0 => (40_000.0, &[f64::INFINITY, 700.0][..]),
        _ => (2_500.0, &[37.0, 100.0, f64::NAN][..]),
    };
    let (interval, written, cost_s) = match pick(random, intervals) {
        young if young.is_nan() => (Interval::Young { node_mtbf_s }, "young".into(), 4.0),
        f64::INFINITY => (Interval::Seconds(f64::INFINITY), "unlimited".into(), 0.0),
        every_s => (Interval::Seconds(every_s), every_s.to_string(), pick(random, &[0.0, 7.5])),
    };
    limits.saving = Some(Saving { interval, cost_s });
    *settings = settings.replace("every-round", "none");
    limits.every_round = false;
    *settings += &format!(
        " failures.node_mtbf_s={node_mtbf_s} failures.repair_s={} checkpoint.interval_s={written} checkpoint.cost_s={cost_s}",
        pick(random, &[0, 40, 300])
    );
    if random.below(2) == 0 {
        let table = " failures.outages.a";
        let (from_s, duration_s) = (pick(random, &[0, 600, 1000]), pick(random, &[0, 120]));
        *settings +=
            &format!("{table}.from_s={from_s}{table}.duration_s={duration_s}{table}.every_s=1800");
        if limits.menu.is_empty() && random.below(2) == 0 {
            *settings += &format!("{table}.first_node=1{table}.nodes=1");
        }
    }
}

/// Returns whether the run took place. It may be refused for failures only under `count`.
fn check_or_refuse(
    registry: &Registry,
    workload: &gpusweep_sim::Workload,
    settings: &str,
    limits: Limits,
    other_reasons: bool,
) -> bool {
    let Err(message) = check(registry, workload, settings, limits) else { return true };
    let is_count = message.starts_with("`count` puts jobs on no node");
    let is_other = other_reasons && !message.contains("failures");
    assert!(is_count || is_other, "{settings}: {message}");
    false
}

#[test]
fn every_policy_keeps_them_on_a_fixed_cluster() {
    let (registry, mut runs) = (Registry::builtin(), 0);
    for combination in combinations(&registry) {
        // The policies that bring their own placement have only one combination.
        let seeds = if combination.ends_with("count") { seeds(&combination).min(200) } else { 5 };
        for seed in 0..seeds {
            let random = &mut Stream::new(seed, &format!("failures {combination}"));
            let (mut settings, mut limits) = fixed_cluster(random, &combination);
            add_failures(random, &mut settings, &mut limits);
            let sizes = pick(random, &SIZES);
            let workload = random_workload(random, 40, sizes, seed.is_multiple_of(2));
            runs += u32::from(check_or_refuse(&registry, &workload, &settings, limits, false));
        }
    }
    assert!(runs > 600, "{runs}");
}

#[test]
fn and_under_the_autoscaler() {
    let (registry, mut runs) = (Registry::builtin(), 0);
    for combination in combinations(&registry) {
        for seed in 0..if combination.ends_with("count") { 16 } else { 2 } {
            let random = &mut Stream::new(seed, &format!("failures {combination}"));
            let (mut settings, mut limits) =
                random_rules(random, &combination, &["restart", "none"]);
            let table = " autoscaler.types.a";
            settings += &format!(
                " autoscaler.menu=[a] autoscaler.idle_timeout_s={}{table}.gpus=8{table}.price_per_hour=8\
                 {table}.min_workers={}{table}.max_workers={}{table}.boot_delay_s={}",
                pick(random, &[0, 100]),
                pick(random, &[0, 1]),
                pick(random, &[2, 3, 50]),
                pick(random, &[0, 45])
            );
            limits.menu.push(random_node(random, "a", 8, None));
            add_failures(random, &mut settings, &mut limits);
            let sizes = pick(random, &SIZES);
            let workload = random_workload(random, 40, sizes, seed.is_multiple_of(2));
            runs += u32::from(check_or_refuse(&registry, &workload, &settings, limits, true));
        }
    }
    assert!(runs > 200, "{runs}");
}

#[test]
fn and_with_groups_and_requests() {
    let (registry, requests, mut runs) = (Registry::builtin(), requests(), 0);
    for combination in combinations(&registry) {
        for seed in 0..if combination.ends_with("count") { 8 } else { 2 } {
            let random = &mut Stream::new(seed, &format!("failures {combination}"));
            let (mut settings, mut limits) =
                random_rules(random, &combination, &["restart", "none"]);
            for (name, nodes, gpus, speed) in
                [("fast", 2, 4, 2.5), ("slow", 2, 8, 0.8), ("tiny", 3, 2, 1.0)]
            {
                let table = format!(" cluster.groups.{name}");
                settings +=
                    &format!("{table}.nodes={nodes}{table}.gpus={gpus}{table}.speed={speed}");
                limits.nodes.extend(vec![random_node(random, name, gpus, None); nodes]);
            }
            add_failures(random, &mut settings, &mut limits);
            let mut workload = random_workload(random, 40, &[1], seed.is_multiple_of(2));
            workload.requests = requests.iter().map(|(request, _)| request.clone()).collect();
            for job in &mut workload.jobs {
                job.request = random.below(if seed % 2 == 0 { 3 } else { requests.len() }) as u32;
                job.gpus = pick(random, requests[job.request as usize].1);
                job.min_gpus = job.gpus;
            }
            runs += u32::from(check_or_refuse(&registry, &workload, &settings, limits, true));
        }
    }
    assert!(runs > 140, "{runs}");
}
