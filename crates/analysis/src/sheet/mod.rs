//! A table for people, or for their spreadsheets and papers.

mod formats;

pub use self::formats::escape_markdown;
use crate::stats::Estimate;
use crate::table::Key;
use crate::words::{decimals, rounded};
use crate::{RunTable, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Aligned columns, for a terminal.
    Text,
    /// Full precision, with the ends of each interval in columns of their own.
    Csv,
    Markdown,
    /// A `tabular` that needs no package.
    Latex,
}

/// A finished table. In every format, text from users is escaped so that it stays text.
#[derive(Debug, Default)]
pub struct Sheet {
    pub(crate) columns: Vec<Column>,
}

#[derive(Debug)]
pub(crate) struct Column {
    pub name: String,
    pub kind: Kind,
    pub cells: Vec<Cell>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    /// A label or parameter.
    Key,
    Plain,
    /// Estimates with a symmetric interval.
    Mean,
    Ratio,
}

#[derive(Clone, Debug)]
pub(crate) enum Cell {
    Empty,
    Text(String),
    /// A parameter or a count, always shown in full.
    Exact(Value),
    Measured(Estimate),
}

const DIGITS: i32 = 4;

impl Cell {
    pub fn count(count: usize) -> Self {
        Self::Exact(Value::Int(count as i64))
    }

    pub fn measured(estimate: Option<Estimate>) -> Self {
        estimate.map_or(Self::Empty, Self::Measured)
    }

    /// Rounded for reading, and not yet escaped.
    fn display(&self, kind: Kind) -> String {
        match *self {
            Self::Empty => String::new(),
            Self::Text(ref text) => text.clone(),
            Self::Exact(ref value) => value.to_string(),
            Self::Measured(Estimate { value, interval }) => match (kind, interval) {
                (Kind::Ratio, Some((low, high))) if low < high => {
                    let places = decimals(value, 3).max(3);
                    format!("{value:.places$} [{low:.places$}, {high:.places$}]")
                }
                (Kind::Ratio, _) => format!("{value:.0$}", decimals(value, 3).max(3)),
                (Kind::Mean, Some((_, high))) => {
                    let places = decimals(value.abs().max(high - value), DIGITS);
                    format!("{value:.places$} ± {:.places$}", high - value)
                }
                _ => rounded(value, DIGITS),
            },
        }
    }
}

impl Column {
    fn is_numeric(&self) -> bool {
        self.cells.iter().all(|cell| !matches!(cell, Cell::Text(_)))
    }
}

impl Sheet {
    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Text => formats::text(self),
            Format::Csv => formats::csv(self),
            Format::Markdown => formats::markdown(self),
            Format::Latex => formats::latex(self),
        }
    }

    pub(crate) fn rows(&self) -> usize {
        self.columns.first().map_or(0, |column| column.cells.len())
    }

    /// Starts a sheet with the given keys of the given runs.
    pub(crate) fn of_keys(
        runs: &RunTable,
        keys: &[Key],
        rows: impl Iterator<Item = usize> + Clone,
    ) -> Self {
        let mut sheet = Self::default();
        for &key in keys {
            let column = runs.column(key);
            let cell = |row| match column.value(column.code(row)) {
                None => Cell::Empty,
                Some(number @ (Value::Int(_) | Value::Float(_))) => Cell::Exact(number.clone()),
                Some(other) => Cell::Text(other.to_string()),
            };
            sheet.push(runs.key_name(key), Kind::Key, rows.clone().map(cell));
        }
        sheet
    }

    /// One row per run.
    pub(crate) fn of_runs(
        runs: &RunTable,
        rows: &[usize],
        keys: &[Key],
        metrics: &[crate::MetricId],
        hash_digits: usize,
    ) -> Self {
        let each = || rows.iter().copied();
        let mut sheet = Self::default();
        sheet.add(
            "hash",
            each().map(|row| Cell::Text(crate::table::hex(runs.hash(row))[..hash_digits].into())),
        );
        sheet.columns.extend(Self::of_keys(runs, keys, each()).columns);
        sheet.add("status", each().map(|row| Cell::Text(runs.status(row).name().into())));
        for &metric in metrics {
            let is_count = runs.schema.metrics[metric.0].is_count;
            let cell = |row| match runs.metric(row, metric) {
                Some(count) if is_count => Cell::Exact(Value::Int(count as i64)),
                value => Cell::measured(value.map(Estimate::exact)),
            };
            sheet.add(runs.metric_name(metric), each().map(cell));
        }
        sheet
    }

    pub(crate) fn add(&mut self, name: &str, cells: impl Iterator<Item = Cell>) {
        self.push(name, Kind::Plain, cells);
    }

    pub(crate) fn add_means(&mut self, name: &str, means: impl Iterator<Item = Option<Estimate>>) {
        self.push(name, Kind::Mean, means.map(Cell::measured));
    }

    pub(crate) fn add_ratios(
        &mut self,
        name: &str,
        ratios: impl Iterator<Item = Option<Estimate>>,
    ) {
        self.push(name, Kind::Ratio, ratios.map(Cell::measured));
    }

    fn push(&mut self, name: &str, kind: Kind, cells: impl Iterator<Item = Cell>) {
        self.columns.push(Column { name: name.into(), kind, cells: cells.collect() });
    }
}
