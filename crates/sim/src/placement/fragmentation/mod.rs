//! Fragmentation as Weng et al. define it ("Beware of Fragmentation", ATC 2023): the free GPU share
//! that a pod drawn from the workload's typical ones could not use.
//!
//! Weights are counts of pods, so all amounts are whole numbers until they are reported. The original
//! adds doubles, whose rounding now and then changes a score.

mod classes;
mod gauge;
mod typical;
mod usable;

pub use classes::FRAGMENTATION_CLASSES;
pub(crate) use gauge::{Gauge, METRICS, Shares};
pub use typical::{TypicalPod, TypicalPods};
pub(super) use usable::Usable;

use crate::config::{Component, Decl, Kind, Param, Settings, Value};

const MODEL: Component = Component::new("fragmentation", "typical-pods", 1);

pub static INFLATE: Param<Option<f64>> = Param::optional(
    "workload.inflate",
    Kind::between(0.01, 10.0),
    "off",
    "Runs the inflation experiment in place of a replay: the jobs are shuffled, cut or drawn again until they ask for this many times the cluster's GPUs, and offered one by one. Nothing ends, and a job that fits nowhere is dropped.",
);
pub(crate) static MEASURE: Param<Option<bool>> = Param::optional(
    "metrics.fragmentation",
    Kind::Bool,
    "true under the placements that score nodes, and with `workload.inflate`",
    "Reports `allocated_share`, `fragmentation_share` and `fragmentation_of_free_share`.",
);
static TYPICAL_PERCENT: Param<u32> = Param::count(
    "fgd.typical_percent",
    (1, 100),
    95,
    "Fragmentation is measured, and `fgd` scores nodes, with the commonest kinds of job that make up this share of the workload.",
);

pub(crate) static PARAMS: &[&Decl] = &[&INFLATE.decl, &MEASURE.decl, &TYPICAL_PERCENT.decl];

pub(crate) fn read_typical_percent(settings: &mut Settings) -> u32 {
    settings.depend_on(MODEL);
    settings.get(&TYPICAL_PERCENT)
}

/// The typical pods' share of the workload, in percent, if the run measures fragmentation.
pub(crate) fn read_measure(settings: &mut Settings, by_default: bool) -> Option<u32> {
    let is_in_question = by_default || settings.peek(MEASURE.decl.name).is_some();
    let measures = is_in_question && settings.get_or(&MEASURE, Value::Bool(by_default));
    measures.then(|| read_typical_percent(settings))
}
