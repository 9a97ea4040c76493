//! Published figures about models: their iteration profiles and their footprints.

use std::sync::{Arc, LazyLock};

use gpusweep_sim::config::Component;
use gpusweep_sim::{Footprint, Model, Stages};
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// Raised when a figure in `data/` or the way it reaches a job changes.
pub(crate) const COMPONENT: Component = Component::new("models", "catalog", 1);

/// Stands in for a model that has no footprint of its own.
pub(crate) const FALLBACK_FOOTPRINT: &str = "inception3";

/// One model measured at one size.
#[derive(Debug, Deserialize)]
pub(crate) struct Profile {
    pub model: Arc<str>,
    pub gpus: u32,
    pub iteration_ms: f64,
    load_ms: f64,
    gpu_ms: f64,
    network_ms: f64,
    pub restart_s: f64,
}

impl Profile {
    pub fn stages(&self) -> Stages {
        Stages { load_ms: self.load_ms, gpu_ms: self.gpu_ms, network_ms: self.network_ms }
    }
}

/// Each model is profiled at 1, 2, 4, 8, 16 and 32 GPUs.
pub(crate) const PROFILED_SIZES: usize = 6;

/// Sorted by model, then by size.
pub(crate) static PROFILES: LazyLock<Vec<Profile>> =
    LazyLock::new(|| rows(include_str!("../data/profiles.csv")));

static FOOTPRINTS: LazyLock<Vec<(String, Arc<Footprint>)>> = LazyLock::new(|| {
    let tenths = |mb: &str| mb.replace('.', "").parse().expect("a size with one decimal");
    rows::<(String, u32, String)>(include_str!("../data/footprints.csv"))
        .into_iter()
        .map(|(name, memory_percent, tensors)| {
            let tensors = tensors.split(' ').map(tenths).collect();
            (name, Arc::new(Footprint { tensors, memory_percent }))
        })
        .collect()
});

pub(crate) fn rows<T: DeserializeOwned>(table: &str) -> Vec<T> {
    let mut reader = csv::ReaderBuilder::new().comment(Some(b'#')).from_reader(table.as_bytes());
    reader.deserialize().map(|row| row.expect("a well-formed built-in table")).collect()
}

pub(crate) fn profiled_models() -> usize {
    PROFILES.len() / PROFILED_SIZES
}

/// The position of `name` among the profiled models.
pub(crate) fn profiled_model(name: &str) -> Option<usize> {
    PROFILES.chunks(PROFILED_SIZES).position(|sizes| sizes[0].model.eq_ignore_ascii_case(name))
}

/// The position of the next larger profiled size, else of the largest.
pub(crate) fn size_class(gpus: u32) -> usize {
    (gpus.next_power_of_two().ilog2() as usize).min(PROFILED_SIZES - 1)
}

/// An index into [`PROFILES`].
pub(crate) fn profile_index(model: usize, gpus: u32) -> usize {
    model * PROFILED_SIZES + size_class(gpus)
}

pub(crate) fn footprint(name: &str) -> Option<&'static Arc<Footprint>> {
    FOOTPRINTS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, found)| found)
}

/// What is known of `name` on `gpus` GPUs, with iterations of one second.
pub(crate) fn model(name: Arc<str>, gpus: u32) -> Model {
    let footprint = footprint(&name).or_else(|| footprint(FALLBACK_FOOTPRINT));
    let mut model = Model::new(name, Arc::clone(footprint.expect("the fallback is listed")));
    if let Some(profiled) = profiled_model(&model.name) {
        model.restart_s = PROFILES[profile_index(profiled, gpus)].restart_s;
    }
    model
}

/// The warning due when footprints decide a schedule and some of `models` have none.
pub(crate) fn footprint_warning(models: &[Model]) -> Option<String> {
    let unknown = models.iter().map(|model| &*model.name).filter(|name| footprint(name).is_none());
    let mut names: Vec<&str> = unknown
        .map(|name| if name.is_empty() { "jobs that name no model" } else { name })
        .collect();
    names.sort_unstable();
    names.dedup();
    (!names.is_empty()).then(|| {
        format!(
            "no tensor sizes or memory shares are known for {}; those of {FALLBACK_FOOTPRINT} are used",
            crate::trace::listed(&names)
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_model_is_profiled_at_every_size_in_order() {
        assert_eq!(profiled_models(), 8);
        for (index, profile) in PROFILES.iter().enumerate() {
            assert_eq!(profile_index(profiled_model(&profile.model).unwrap(), profile.gpus), index);
        }
    }

    #[test]
    fn restart_cost_is_that_of_the_next_larger_size_else_the_largest() {
        let restart_s = |name: &str, gpus| model(name.into(), gpus).restart_s;
        assert_eq!([1, 3, 5, 200].map(|gpus| restart_s("a2c", gpus)), [38.0, 39.0, 46.0, 46.0]);
        assert_eq!(restart_s("alexnet", 1), 10.0);
    }

    #[test]
    fn footprints_add_up_to_the_published_totals() {
        let total = |name: &str| model(name.into(), 1).footprint.tensors.iter().sum::<u32>();
        assert_eq!(["vgg19", "resnet152", "googlenet", ""].map(total), [5471, 1496, 566, 566]);
    }
}
