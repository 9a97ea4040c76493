//! The spec language, on a small schema of its own.

mod canonical;
mod designs;
mod diagnostics;
mod excludes;
mod expansion;
mod includes;
mod replicate;
mod samples;

use std::sync::Arc;

use gpusweep_sim::config::{Fallback, Kind, Param, SEED};
use gpusweep_spec::{Point, Schema, Spec, SpecError};

static POLICY: Param<&str> = Param::new("policy", Kind::Policy, Fallback::Word("fifo"), "");
static NODES: Param<u32> = Param::count("cluster.nodes", (1, 1_000_000), 8, "");
static GPUS: Param<u32> = Param::count("cluster.gpus_per_node", (1, 64), 8, "");
static THRESHOLD: Param<f64> = Param::float("antman.util_threshold", Kind::FRACTION, 0.8, "");
static LIMITS: Param<Vec<f64>> =
    Param::new("dlas.limits", Kind::List(&Kind::POSITIVE), Fallback::Floats(&[3250.0]), "");
static TRACE: Param<Option<Arc<str>>> = Param::file("workload.trace", "", "");
static USER: Param<Option<Arc<str>>> = Param::optional("workload.user", Kind::Text, "", "");
static CPUS: Param<Option<u32>> = Param::limit("cpus", Kind::Int { min: 1, max: 512 }, "");
static WEIGHT: Param<f64> = Param::float("classes.*.weight", Kind::POSITIVE, 1.0, "");

fn schema() -> Schema {
    let mut schema = Schema::new([
        &SEED.decl,
        &POLICY.decl,
        &NODES.decl,
        &GPUS.decl,
        &THRESHOLD.decl,
        &LIMITS.decl,
        &TRACE.decl,
        &USER.decl,
        &WEIGHT.decl,
        &CPUS.decl,
    ]);
    schema.add_metric("mean_jct_s");
    schema.add_policy("fifo", &[]);
    schema.add_policy("srtf", &["shortest"]);
    schema.add_policy("antman", &[]);
    schema
}

fn parse(text: &str, overrides: &[&str]) -> Result<Spec, SpecError> {
    let overrides: Vec<String> = overrides.iter().map(|&set| set.to_owned()).collect();
    Spec::parse("spec.toml", text, &overrides, &schema())
}

/// `label: key=value key=value`, with the keys sorted.
fn describe(point: &Point) -> String {
    let mut words: Vec<String> = point.given.iter().map(|(k, v)| format!("{k}={v}")).collect();
    words.sort();
    point.label.iter().map(|label| format!("{label}:")).chain(words).collect::<Vec<_>>().join(" ")
}
