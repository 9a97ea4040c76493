//! The groups of a sweep, each with its baseline.

use crate::groups::Groups;
use crate::pairing::Pairing;
use crate::sheet::{Cell, Sheet};
use crate::stats::{self, Estimate};
use crate::table::Key;
use crate::{MetricId, Status};

pub struct Summary<'a> {
    pub groups: &'a Groups<'a>,
    pairing: Option<Pairing<'a>>,
    /// By group: the first baseline that matches. Empty without a pairing.
    baselines: Vec<Option<usize>>,
}

impl<'a> Summary<'a> {
    pub fn new(groups: &'a Groups<'a>, mut pairing: Option<Pairing<'a>>) -> Self {
        let baselines = pairing.as_mut().map_or_else(Vec::new, |pairing| {
            (0..groups.len()).map(|group| pairing.find(group, &[], 1).pop()).collect()
        });
        Self { groups, pairing, baselines }
    }

    pub fn has_baseline(&self) -> bool {
        self.pairing.is_some()
    }

    pub fn baseline(&self, group: usize) -> Option<usize> {
        self.baselines.get(group).copied().flatten()
    }

    pub fn baseline_name(&self, baseline: usize) -> String {
        self.pairing.as_ref().map_or_else(String::new, |pairing| pairing.name(baseline))
    }

    pub fn pair_count(&self, group: usize) -> usize {
        let mut count = 0;
        if let Some(baseline) = self.baseline(group) {
            self.groups.for_each_pair(group, baseline, |_, _| count += 1);
        }
        count
    }

    /// `pairs` is scratch space.
    pub fn ratio(
        &self,
        group: usize,
        metric: MetricId,
        pairs: &mut Vec<(f64, f64)>,
    ) -> Option<Estimate> {
        self.groups.pairs(group, self.baseline(group)?, metric, pairs);
        stats::ratio(pairs)
    }

    /// A row for each of `shown`, with the means of `metrics` and the ratios of `compared`.
    pub fn sheet(
        &self,
        shown: &[usize],
        keys: &[Key],
        metrics: &[MetricId],
        compared: &[MetricId],
    ) -> Sheet {
        let (groups, runs) = (self.groups, self.groups.runs);
        let mut sheet =
            Sheet::of_keys(runs, keys, shown.iter().map(|&group| groups.first_row(group)));
        let each = || shown.iter().copied();
        for status in Status::ALL {
            let counts = each().map(|group| groups.count(group, status));
            if status == Status::Ok || counts.clone().any(|count| count > 0) {
                sheet.add(
                    if status == Status::Ok { "n" } else { status.name() },
                    counts.map(Cell::count),
                );
            }
        }
        for &metric in metrics {
            let means = each().map(|group| groups.mean(group, metric));
            sheet.add_means(runs.metric_name(metric), means);
        }
        if let Some(pairing) = &self.pairing {
            let name = |group| match self.baseline(group) {
                None => Cell::Empty,
                Some(_) if pairing.is_baseline(group) => Cell::Text("itself".into()),
                Some(baseline) => Cell::Text(pairing.name_apart_from(baseline, Some(group))),
            };
            sheet.add("baseline", each().map(name));
            for &metric in compared {
                let ratios = each().map(|group| self.ratio(group, metric, &mut Vec::new()));
                sheet.add_ratios(&format!("{}_ratio", runs.metric_name(metric)), ratios);
            }
        }
        sheet
    }
}
