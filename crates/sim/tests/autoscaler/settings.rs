//! What is refused, and what enters a run's hash.

use gpusweep_sim::Registry;
use gpusweep_sim::config::{Component, Settings, Used};

use crate::harness::{configure, given, jobs, run};
use crate::spelt_out;

const TYPES: &str = "@menu=[a,b] %a.gpus=4 %a.price_per_hour=1 %b.gpus=8 %b.price_per_hour=2";

#[test]
fn contradictions_are_refused_with_the_reason_and_the_key() {
    let refusals = [
        ("@menu=[a,c]", "@menu", "unknown instance type `c`; `autoscaler.types` has: a, b"),
        ("%b.gpus=0", "%b.gpus", "`b` has an empty capacity"),
        ("@menu=[c] %c.price_per_hour=1", "%c.price_per_hour", "`c` has an empty capacity"),
        ("@menu=[c] %c.gpus=1", "%c.gpus", "`c` has no `price_per_hour`"),
        ("@menu=[a] %a.gpus=0 %a.cpus=4", "@menu", "no instance type with GPUs"),
        ("@menu=[a] %a.max_workers=0", "@menu", "no instance type with GPUs"),
        ("%b.cpus=8", "%b.cpus", "`autoscaler.types.a.cpus` is not"),
        ("%a.memory_gb=80", "%a.memory_gb", "`autoscaler.types.b.memory_gb` is not"),
        ("%a.min_workers=2 %b.min_workers=2 @max_workers=3", "@max_workers", "add up to 4"),
        ("policy=fair-share", "policy", "`fair-share` cannot run under the autoscaler: its pools"),
        ("policy=gandiva", "policy", "`gandiva` cannot run under the autoscaler"),
        ("overhead.mode=every-round", "overhead.mode", "each tick would cost"),
        ("@max_workers=1", "@max_workers", "job 1 needs 16 GPUs and does not fit"),
        ("%b.max_workers=1", "%b.max_workers", "`a` of 4 GPUs; up to 1 `b` of 8 GPUs"),
        ("%a.min_workers=2 @max_workers=3", "@max_workers", "job 1 needs 16 GPUs"),
    ];
    let workload = jobs(&[(0.0, 1.0, 1), (0.0, 1.0, 16)]);
    for (settings, key, reason) in refusals {
        let settings = spelt_out(&format!("{TYPES} {settings}"));
        let error = configure(&Registry::builtin(), &workload, &settings).err().expect(&settings);
        let blamed = error.keys.iter().find(|key| settings.contains(&format!("{key}=")));
        assert_eq!(blamed, Some(&spelt_out(key)), "{error}");
        assert!(error.message.contains(reason), "{error}");
    }
}

#[test]
fn jobs_beyond_the_limits_can_be_clipped() {
    let settings = format!("{TYPES} %a.max_workers=5 %b.max_workers=1 workload.oversize=clip");
    let clipped = |placement: &str| {
        let settings = spelt_out(&format!("{settings} placement={placement}"));
        run(&jobs(&[(0.0, 1.0, 64)]), &settings).jobs[0].gpus
    };
    assert_eq!((clipped("yarn"), clipped("count")), (12, 28));
}

/// All that a run's hash is made of.
fn identity(settings: &str) -> (Vec<Used>, Vec<Component>) {
    let given = given(&spelt_out(settings));
    let mut settings = Settings::new(&given);
    Registry::builtin().configure(&mut settings, &jobs(&[(0.0, 1.0, 1)]).facts()).unwrap();
    (settings.used().to_vec(), settings.components().to_vec())
}

#[test]
fn parameters_that_cannot_matter_are_unused() {
    assert_eq!(identity(&format!("{TYPES} @menu=[] @idle_timeout_s=1")), identity(""));
    let same = [
        ("", "@menu=[b,a,b]"),
        ("", "cluster.nodes=3 cluster.cpus_per_node=9 cluster.price_per_node_hour=1"),
        ("@menu=[a]", "%b.gpus=2 @tie_break=cheapest"),
        ("placement=count", "%a.cpus=4 %a.memory_gb=4"),
    ];
    for (base, change) in same {
        let base = format!("{TYPES} {base}");
        assert_eq!(identity(&base), identity(&format!("{base} {change}")), "{change}");
    }
}

#[test]
fn every_parameter_is_in_use_on_a_full_menu() {
    let full = "@max_workers=9 @upscaling_speed=1 %a.max_workers=3 %a.gpu_type=a \
        %a.cpus=9 %b.cpus=9 %a.memory_gb=9 %b.memory_gb=9";
    let (used, _) = identity(&format!("{TYPES} {full}"));
    let params = Registry::builtin().params();
    let ours = params.iter().filter(|param| param.decl.name.starts_with("autoscaler."));
    for name in ours.map(|param| param.decl.name.replace('*', "a")) {
        assert!(used.iter().any(|used| used.key == name), "{name}");
    }
}
