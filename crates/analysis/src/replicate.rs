//! The seeds that each configuration needs for a precision.

use rustc_hash::FxHashMap;

use crate::configurations::by_configuration;
use crate::groups::Groups;
use crate::pairing::Pairing;
use crate::stats::{self, Domain, Estimate};
use crate::words::printable;
use crate::{Error, Presentation, RunHash, RunTable};

/// What the runs so far say of the seeds to come.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct SeedsNeeded {
    /// By a run of each configuration that needs more than it has. A baseline needs as many as any
    /// configuration that is paired with it.
    pub by_run: FxHashMap<RunHash, usize>,
    /// Each configuration that lacks the precision, in words.
    pub imprecise: Vec<String>,
    /// Each that has no value of the metric, or no ratio, although its runs are ok.
    pub undefined: Vec<String>,
}

/// `precision` is half the interval over the mean of `metric`, or over its ratio to each baseline
/// that matches.
pub fn seeds_needed(
    runs: &RunTable,
    presentation: &Presentation,
    metric: &str,
    precision: f64,
) -> Result<SeedsNeeded, Error> {
    let runs = &*by_configuration(runs);
    let domain = Domain::of(metric);
    let metric = runs.metric_named(metric).map_err(Error::Invalid)?;
    let groups = Groups::over_seeds(runs);
    let selector = presentation.selector(runs).and_then(Result::ok);
    let mut pairing = selector.map(|selector| Pairing::new(&groups, &selector));
    let keys = groups.varying_keys(0..groups.len());
    let keys = runs.shown_keys(&keys, &groups.first_rows().collect::<Vec<_>>());
    let name = |group| {
        let settings = keys.iter().filter_map(|&key| runs.setting(key, groups.code(group, key)));
        printable(&settings.collect::<Vec<_>>().join(", "))
    };

    let mut found = SeedsNeeded::default();
    let mut seeds = vec![0; groups.len()];
    let is_ok = |group| !groups.sample_rows(group).is_empty();
    for group in (0..groups.len()).filter(|&group| is_ok(group)) {
        let mut baselines = Vec::new();
        if let Some(pairing) = &mut pairing {
            baselines = pairing.find(group, &[], usize::MAX);
        }
        if baselines == [group] {
            continue;
        }
        // The other side, the seeds tried, those that gave the metric, and those needed to.
        let mut measured: Vec<(usize, [usize; 3], Option<Estimate>)> = Vec::new();
        if baselines.is_empty() {
            let samples = groups.samples(group, metric);
            let needed = stats::samples_needed(&samples, domain, precision);
            let counts = [groups.rows(group).len(), samples.len(), needed];
            measured.push((group, counts, stats::mean(&samples, domain)));
        }
        for baseline in baselines.into_iter().filter(|&baseline| is_ok(baseline)) {
            let rows = groups.paired_rows(group, baseline);
            let pairs = groups.pairs(&rows, metric);
            let counts = [rows.len(), pairs.len(), stats::pairs_needed(&pairs, domain, precision)];
            measured.push((baseline, counts, stats::ratio(&pairs, domain)));
        }

        if measured.iter().any(|(.., estimate)| estimate.is_none()) {
            found.undefined.push(name(group));
        }
        measured.retain(|&(_, [_, usable, needed], _)| needed > usable);
        for &(other, [tried, usable, needed], _) in &measured {
            for side in [group, other] {
                seeds[side] = seeds[side].max(needed.saturating_mul(tried).div_ceil(usable));
            }
        }
        if let Some(&(.., estimate)) = measured.first() {
            found.imprecise.push(format!("{}: {}", name(group), shortfall(estimate, seeds[group])));
        }
    }

    for (group, &seeds) in seeds.iter().enumerate().filter(|&(_, &seeds)| seeds > 0) {
        for hash in groups.rows(group).iter().filter_map(|&row| runs.hashes().get(row)) {
            let hash = const_hex::decode_to_array(hash).expect("the table wrote its own hashes");
            let known = found.by_run.entry(hash).or_default();
            *known = seeds.max(*known);
        }
    }
    Ok(found)
}

fn shortfall(estimate: Option<Estimate>, seeds: usize) -> String {
    match estimate {
        Some(Estimate { value, interval: Some((low, high)) }) => {
            let percent = 100.0 * (high - low) / (2.0 * value.abs());
            format!("within {percent:.2}%, and about {seeds} seeds would do")
        }
        _ => "no interval, as most seeds give zero".to_owned(),
    }
}
