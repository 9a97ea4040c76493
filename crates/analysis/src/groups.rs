//! Runs that differ only in their seed: the replicates of one configuration.

use crate::select::Selector;
use crate::stats::{self, Estimate};
use crate::table::{Code, Key, NULL, Partition};
use crate::{MetricId, RunTable, Status, Value};

/// Groups are numbered in the order of their first rows.
pub struct Groups<'a> {
    pub runs: &'a RunTable,
    pub pools_seeds: bool,
    /// Group `g` is `rows[starts[g]..starts[g + 1]]`, in the order of the seeds.
    rows: Vec<usize>,
    starts: Vec<usize>,
    /// By row. `None` where the run draws nothing from its seed.
    seeds: Vec<Option<i64>>,
}

impl<'a> Groups<'a> {
    pub fn over_seeds(runs: &'a RunTable) -> Self {
        Self::with_seeds(runs, &Selector::default(), true)
    }

    /// Groups the runs whose seed `filter` keeps. Its other keys do not apply yet, because a baseline
    /// may lie outside them. Without `pools_seeds`, each run is a group of its own.
    pub fn with_seeds(runs: &'a RunTable, filter: &Selector, pools_seeds: bool) -> Self {
        let filter = filter.only(|key| Some(key) == runs.seed());
        let rows = &(0..runs.len()).filter(|&row| filter.keeps(runs, row)).collect::<Vec<_>>();
        let pooled = runs.seed().filter(|_| pools_seeds);
        let seed_column = runs.seed().map(|key| runs.column(key));
        let seed_of = |row| match seed_column.and_then(|column| column.value(column.code(row))) {
            Some(&Value::Int(seed)) => Some(seed),
            _ => None,
        };
        let seeds: Vec<_> = (0..runs.len()).map(seed_of).collect();
        let partition =
            Partition::by_keys(runs, rows, runs.keys().filter(|&key| Some(key) != pooled));
        let mut members: Vec<_> = partition
            .class_of
            .iter()
            .zip(rows)
            .map(|(&group, &row)| (group, seeds[row], row))
            .collect();
        members.sort_unstable();
        let mut starts = vec![0];
        for group in members.chunk_by(|a, b| a.0 == b.0) {
            starts.push(starts[starts.len() - 1] + group.len());
        }
        Self {
            runs,
            pools_seeds,
            rows: members.into_iter().map(|(.., row)| row).collect(),
            starts,
            seeds,
        }
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn rows(&self, group: usize) -> &[usize] {
        &self.rows[self.starts[group]..self.starts[group + 1]]
    }

    /// A row that stands for the group's label and parameters.
    pub fn first_row(&self, group: usize) -> usize {
        self.rows[self.starts[group]]
    }

    pub fn first_rows(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.len()).map(|group| self.first_row(group))
    }

    pub fn first_rows_of(&self, groups: &[usize]) -> Vec<usize> {
        groups.iter().map(|&group| self.first_row(group)).collect()
    }

    pub fn kept_by(&self, filter: &Selector) -> Vec<usize> {
        (0..self.len()).filter(|&group| filter.keeps(self.runs, self.first_row(group))).collect()
    }

    pub fn code(&self, group: usize, key: Key) -> Code {
        self.runs.column(key).code(self.first_row(group))
    }

    /// Whether the group stands for every value of `key`.
    pub fn ignores(&self, group: usize, key: Key) -> bool {
        self.code(group, key) == NULL && self.runs.null_name(key).is_none()
    }

    /// The keys that tell the given groups apart.
    pub fn varying_keys(&self, groups: impl Iterator<Item = usize> + Clone) -> Vec<Key> {
        let rows = groups.map(|group| self.first_row(group));
        let mut keys = self.runs.keys_by_interest();
        keys.retain(|&key| Some(key) != self.runs.seed() && self.runs.varies(key, rows.clone()));
        keys
    }

    pub fn count(&self, group: usize, status: Status) -> usize {
        self.rows(group).iter().filter(|&&row| self.runs.status(row) == status).count()
    }

    pub fn ok_rows(&self, group: usize) -> impl Iterator<Item = usize> + Clone {
        self.rows(group).iter().copied().filter(|&row| self.runs.status(row) == Status::Ok)
    }

    pub fn mean(&self, group: usize, metric: MetricId) -> Option<Estimate> {
        if self.runs.is_unused(metric) {
            return None;
        }
        stats::mean(self.ok_rows(group).filter_map(|row| self.runs.metric(row, metric)))
    }

    /// Visits the ok rows of two groups that share a seed. A run without a seed meets every row.
    pub fn for_each_pair(
        &self,
        group: usize,
        baseline: usize,
        mut visit: impl FnMut(usize, usize),
    ) {
        let is_seeded = |group| self.seeds[self.first_row(group)].is_some();
        if is_seeded(group) && is_seeded(baseline) {
            let mut others = self.ok_rows(baseline).peekable();
            for row in self.ok_rows(group) {
                while others.next_if(|&other| self.seeds[other] < self.seeds[row]).is_some() {}
                if let Some(other) = others.next_if(|&other| self.seeds[other] == self.seeds[row]) {
                    visit(row, other);
                }
            }
        } else {
            for row in self.ok_rows(group) {
                self.ok_rows(baseline).for_each(|other| visit(row, other));
            }
        }
    }

    /// Fills `pairs` with the metric's value in each pair of runs.
    pub fn pairs(
        &self,
        group: usize,
        baseline: usize,
        metric: MetricId,
        pairs: &mut Vec<(f64, f64)>,
    ) {
        pairs.clear();
        self.for_each_pair(group, baseline, |row, other| {
            pairs.extend(self.runs.metric(row, metric).zip(self.runs.metric(other, metric)));
        });
    }
}
