//! Our results beside the published ones.

use comfy_table::{CellAlignment, Table, presets};
use gpusweep_analysis::{OVERLOADED, escape_markdown};

use super::measured::{Measured, mean};
use super::published::{Published, Row};
use super::quantity::Claim;
use crate::cli::console::printable;
use crate::sweep::short;

const NONE: &str = "-";

/// A row's first value has a line, and so has each other one with a tolerance. The rest show only
/// their errors. The columns depend on the whole file, and not on which rows are added.
pub struct Comparison {
    header: Vec<(String, CellAlignment)>,
    /// For each key, the folder that all its cells start with.
    prefixes: Vec<usize>,
    /// The quantities that have a column of errors.
    beside: Vec<usize>,
    lines: Vec<Vec<String>>,
    verdicts: Vec<Option<bool>>,
}

impl Comparison {
    pub fn new(published: &Published) -> Self {
        let claims = published.rows.iter().flat_map(without_line);
        let mut beside: Vec<usize> = claims.map(|claim| claim.quantity).collect();
        beside.sort_unstable();
        beside.dedup();

        let left = |name: &str| (name.to_owned(), CellAlignment::Left);
        let right = |name: &str| (name.to_owned(), CellAlignment::Right);
        let mut header = vec![left("spec")];
        header.extend(published.keys.iter().map(|key| left(key)));
        header.push(left("metric"));
        header.extend(["ours", "published", "error", "tolerance"].map(right));
        header.push(left("verdict"));
        for &quantity in &beside {
            header.push(right(&format!("{} error", published.quantities[quantity].column)));
        }
        header.extend(["run", "note"].map(left));

        let prefix = |key: usize| shared_folder(published.rows.iter().map(|row| &*row.cells[key]));
        let prefixes = (0..published.keys.len()).map(prefix).collect();
        Self { header, prefixes, beside, lines: Vec::new(), verdicts: Vec::new() }
    }

    /// `runs` are the row's, `None` for one that failed.
    pub fn add(&mut self, published: &Published, row: &Row, runs: &[Option<&Measured>]) {
        let ours = |claim: &Claim| {
            let quantity = &published.quantities[claim.quantity];
            mean(runs, published.group(row), &quantity.metric).map(|mean| mean * quantity.factor)
        };
        let error = |claim: &Claim| ours(claim).map(|ours| claim.error(ours));
        for (index, claim) in row.claims.iter().enumerate() {
            if index > 0 && claim.tolerance.is_none() {
                continue;
            }
            let verdict = claim.is_met_by(ours(claim));
            let mut cells = vec![Some(without_extension(&published.specs[row.spec]))];
            for (cell, &prefix) in row.cells.iter().zip(&self.prefixes) {
                cells.push((!cell.is_empty()).then(|| without_extension(&cell[prefix..])));
            }
            cells.extend([
                Some(published.quantities[claim.quantity].column.clone()),
                ours(claim).map(rounded),
                Some(rounded(claim.value)),
                error(claim),
                claim.tolerance.map(|tolerance| tolerance.to_string()),
                verdict.map(|is_met| if is_met { "ok" } else { "MISSED" }.to_owned()),
            ]);
            for &quantity in &self.beside {
                let other = without_line(row).find(|other| other.quantity == quantity);
                cells.push(other.filter(|_| index == 0).and_then(error));
            }
            cells.extend([run(runs), Some(note(row, runs))]);
            self.lines.push(cells.into_iter().map(|cell| cell.unwrap_or(NONE.into())).collect());
            self.verdicts.push(verdict);
        }
    }

    pub fn len(&self) -> usize {
        self.lines.len()
    }

    pub fn checked_and_missed(&self) -> (usize, usize) {
        let verdicts = self.verdicts.iter().flatten();
        (verdicts.clone().count(), verdicts.filter(|&&is_met| !is_met).count())
    }

    pub fn render(&self, as_markdown: bool) -> String {
        let mut table = Table::new();
        table.load_preset(if as_markdown { presets::ASCII_MARKDOWN } else { presets::NOTHING });
        let escape = if as_markdown { escape_markdown } else { printable };
        table.set_header(self.header.iter().map(|(name, _)| escape(name)));
        for line in &self.lines {
            table.add_row(line.iter().map(|cell| escape(cell)));
        }
        for (column, &(_, alignment)) in table.column_iter_mut().zip(&self.header) {
            column.set_padding(if as_markdown { (1, 1) } else { (0, 1) });
            column.set_cell_alignment(alignment);
        }
        table.trim_fmt()
    }
}

fn without_line(row: &Row) -> impl Iterator<Item = &Claim> {
    row.claims[1..].iter().filter(|claim| claim.tolerance.is_none())
}

/// The first run's hash, and how many more there are.
fn run(runs: &[Option<&Measured>]) -> Option<String> {
    let first = short(runs[0]?.record.hash());
    Some(if runs.len() > 1 { format!("{first}+{}", runs.len() - 1) } else { first })
}

fn note(row: &Row, runs: &[Option<&Measured>]) -> String {
    let is_overloaded = mean(runs, None, OVERLOADED).is_some_and(|share| share > 0.5);
    let notes = [if is_overloaded { OVERLOADED } else { "" }, &row.note];
    notes.into_iter().filter(|note| !note.is_empty()).collect::<Vec<_>>().join("; ")
}

/// To a thousandth, but whole from 1000 up.
fn rounded(value: f64) -> String {
    let scale = if value.abs() < 1000.0 { 1000.0 } else { 1.0 };
    ((value * scale).round() / scale + 0.0).to_string()
}

fn without_extension(cell: &str) -> String {
    cell.trim_end_matches(".toml").trim_end_matches(".csv").to_owned()
}

/// The length of the longest folder, with its slash, that holds all of `paths` but the empty.
fn shared_folder<'a>(paths: impl Iterator<Item = &'a str> + Clone) -> usize {
    let paths = paths.filter(|path| !path.is_empty());
    let first = paths.clone().next().unwrap_or_default();
    let mut ends = first.rmatch_indices('/').map(|(at, _)| at + 1);
    ends.find(|&end| paths.clone().all(|path| path.starts_with(&first[..end]))).unwrap_or(0)
}
