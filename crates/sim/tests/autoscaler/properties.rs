//! Whole runs on seeded random workloads and menus.

use std::fmt::Write;

use gpusweep_sim::policy::{Policy, PolicyDef, PolicyPlan};
use gpusweep_sim::random::Stream;
use gpusweep_sim::{JobId, Registry, Round, RunOptions, Status, Time, Workload};

use crate::auditor::{Auditor, Kind, Terms};
use crate::harness::{configure, jobs, pick, random_workload, run, schedule, try_run, watch};
use crate::spelt_out;

const SIZES: [&[u32]; 2] = [&[1, 1, 2, 4, 8, 16], &[1, 2, 3, 4, 6, 9, 12]];

/// A menu whose limits always leave room for the largest job, with the settings that ask for it.
fn random_terms(random: &mut Stream) -> (Terms, String) {
    let others = [("cpu", 0), ("gpu1", 1), ("gpu2", 2), ("gpu4", 4)];
    let menu: Vec<_> = others.into_iter().filter(|_| random.below(2) == 0).collect();
    let kinds = [("gpu8", 8)].into_iter().chain(menu).map(|(name, gpus)| Kind {
        name,
        gpus,
        cpus: 6 * u64::from(gpus.max(1)),
        price_per_hour: pick(random, &[0.526, 3.0, 32.77, 1000.0]),
        boot_delay_s: pick(random, &[0.0, 7.0, 30.0, 200.0]),
        min_billed_s: pick(random, &[0.0, 0.0, 600.0]),
        min_workers: pick(random, &[0, 0, 0, 1]),
        max_workers: pick(random, &[2, 3, 1000]),
    });
    let kinds: Vec<Kind> = kinds.collect();
    let kept: usize = kinds.iter().map(|kind| kind.min_workers).sum();
    let mut terms = Terms {
        kinds,
        max_workers: kept + pick(random, &[2, 3, 6, 1000]),
        interval_s: pick(random, &[1.0, 5.0, 60.0]),
        idle_timeout_s: pick(random, &[0.0, 12.0, 300.0]),
        is_throttled: random.below(3) == 0,
    };
    let names: Vec<&str> = terms.kinds.iter().map(|kind| kind.name).collect();
    let mut settings = format!(
        "@menu=[{}] @max_workers={} @interval_s={} @idle_timeout_s={} @scoring={} @tie_break={} {}",
        names.join(","),
        terms.max_workers,
        terms.interval_s,
        terms.idle_timeout_s,
        pick(random, &["classic", "conserve_gpu"]),
        pick(random, &["name", "cheapest"]),
        if terms.is_throttled { "@upscaling_speed=1" } else { "" },
    );
    let limits_cpus = names.contains(&"cpu") || random.below(2) == 0;
    for kind in &terms.kinds {
        let fields = [
            ("gpus", kind.gpus.to_string()),
            ("price_per_hour", kind.price_per_hour.to_string()),
            ("boot_delay_s", kind.boot_delay_s.to_string()),
            ("min_billed_s", kind.min_billed_s.to_string()),
            ("min_workers", kind.min_workers.to_string()),
            ("max_workers", kind.max_workers.to_string()),
        ];
        for (field, value) in
            fields.into_iter().chain(limits_cpus.then(|| ("cpus", kind.cpus.to_string())))
        {
            write!(settings, " %{}.{field}={value}", kind.name).unwrap();
        }
    }
    terms.kinds.iter_mut().filter(|_| !limits_cpus).for_each(|kind| kind.cpus = u64::MAX);
    (terms, spelt_out(&settings))
}

fn workload(random: &mut Stream, whole_seconds: bool) -> Workload {
    let sizes = pick(random, &SIZES);
    random_workload(random, 50, sizes, whole_seconds)
}

/// Each policy that the autoscaler accepts, with each placement.
fn combinations(registry: &Registry) -> Vec<String> {
    let menu = spelt_out("@menu=[a] %a.gpus=1 %a.price_per_hour=1");
    let is_accepted = |combination: &String| {
        configure(registry, &jobs(&[(0.0, 1.0, 1)]), &format!("{menu} {combination}")).is_ok()
    };
    // The auditor knows no shared GPUs. The checker of the other test crate follows `antman`.
    let all = registry.policies().filter(|policy| policy.name != "antman").flat_map(|policy| {
        registry.placements().map(|at| format!("policy={} placement={}", policy.name, at.name))
    });
    let combinations: Vec<String> = all.filter(is_accepted).collect();
    assert!(combinations.len() >= 13 * 7);
    combinations
}

#[test]
fn limits_hold_jobs_run_on_ready_nodes_the_bill_adds_up_and_every_run_finishes() {
    let registry = Registry::builtin();
    for combination in combinations(&registry) {
        for seed in 0..16 {
            let random = &mut Stream::new(seed, &combination);
            let (terms, fleet) = random_terms(random);
            let network = pick(random, &["", "network.node_gbps=10"]);
            let settings = format!("{combination} seed={seed} dlas.limits=[400] {network} {fleet}");
            // Shown only for a test that fails, where the last line replays the failure.
            println!("{settings}");
            let workload = workload(random, seed % 2 == 0);
            let simulation = configure(&registry, &workload, &settings).unwrap();
            let mut auditor = Auditor::default();
            let watched = watch(&simulation, &workload, |event| auditor.see(event, &terms));
            assert_eq!(watched.status, Status::Ok);
            auditor.finish(&watched);
            assert_eq!(simulation.run(&workload, RunOptions::default()).unwrap(), watched);
        }
    }
}

#[test]
fn a_fleet_that_is_fixed_by_its_minimum_schedules_like_a_fixed_cluster() {
    let fleet =
        "@menu=[a] @interval_s=1 %a.gpus=8 %a.price_per_hour=3 %a.min_workers=3 %a.max_workers=3";
    for combination in combinations(&Registry::builtin()) {
        let mut workload = workload(&mut Stream::new(0, &combination), true);
        // The nodes come in a second round at the first instant, so only one job may be there.
        workload.jobs[0].submit.0 -= 1.0;
        let fixed = format!("{combination} cluster.nodes=3 cluster.price_per_node_hour=3");
        let rented = run(&workload, &spelt_out(&format!("{combination} {fleet}")));
        let fixed = run(&workload, &fixed);
        assert_eq!(schedule(&rented), schedule(&fixed), "{combination}");
        for (metric, value) in &fixed.metrics {
            let ours = rented.metric(metric.name).unwrap();
            assert!((ours - value).abs() <= 1e-6 * value, "{combination}: {}", metric.name);
        }
    }
}

/// First fit in arrival order. When `RESTLESS` it has a round every second, after which the
/// autoscaler cannot tell that nothing has changed, and so skips no tick.
#[derive(Default)]
struct FirstFit<const RESTLESS: bool>(Vec<JobId>);

impl<const RESTLESS: bool> Policy for FirstFit<RESTLESS> {
    fn schedule(&mut self, round: &mut Round) {
        self.0.extend(round.arrivals());
        self.0.retain(|&job| !round.place(job));
        if RESTLESS {
            round.wake_at(Time(round.now().0.floor() + 1.0));
        }
    }
}

#[test]
fn skipping_ticks_changes_nothing() {
    static CALM: PolicyDef =
        PolicyDef::new("calm", "", |_, _| Ok(PolicyPlan::new(|_| FirstFit::<false>::default())));
    static RESTLESS: PolicyDef =
        PolicyDef::new("restless", "", |_, _| Ok(PolicyPlan::new(|_| FirstFit::<true>::default())));
    let mut registry = Registry::builtin();
    registry.add_policy(&CALM).unwrap();
    registry.add_policy(&RESTLESS).unwrap();
    for seed in 0..40 {
        let random = &mut Stream::new(seed, "ticks");
        let ((_, fleet), workload) = (random_terms(random), workload(random, true));
        let placement = pick(random, &["yarn", "count", "best-fit"]);
        let [calm, restless] = ["calm", "restless"].map(|policy| {
            let settings = format!("{fleet} policy={policy} placement={placement}");
            try_run(&registry, &workload, &settings).unwrap()
        });
        assert_eq!((calm.jobs, calm.breakdowns), (restless.jobs, restless.breakdowns), "{fleet}");
    }
}

/// A change of these is a change of the model, which must raise its version.
#[test]
fn results_are_pinned() {
    let mut hasher = blake3::Hasher::new();
    for policy in ["fifo", "fjf", "easy", "srtf", "tiresias"] {
        for placement in ["count", "yarn", "random", "skew"] {
            let combination = format!("policy={policy} placement={placement}");
            for seed in 0..25 {
                let random = &mut Stream::new(seed, &combination);
                let ((_, fleet), workload) = (random_terms(random), workload(random, false));
                let outcome = run(&workload, &format!("{combination} {fleet}"));
                hasher
                    .update(&outcome.digest())
                    .update(&outcome.metric("cost").unwrap().to_le_bytes());
            }
        }
    }
    assert_eq!(&hasher.finalize().to_hex()[..16], "004a80f3a10253c8");
}
