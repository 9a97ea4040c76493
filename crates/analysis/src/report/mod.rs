//! `report.html`: one file with the figures and both tables, which asks nothing of the network.
//!
//! Users' text reaches the page only as escaped HTML, or as JSON that the script puts into text nodes.

use std::io::{self, Write};

use html_escape::encode_text;
use serde::Serialize;

use crate::figure::Drawn;
use crate::sheet::{Cell, Kind};
use crate::summary::Summary;
use crate::table::{Code, Key, NULL};
use crate::words::{counted, printable};
use crate::{RunTable, Sheet, Status, Value};

/// Keeps the page small and quick. The Parquet files have every row.
const MAX_ROWS: usize = 2000;

pub fn write(mut sink: impl Write, summary: &Summary<'_>, figures: &[Drawn]) -> io::Result<()> {
    let runs = summary.groups.runs;
    let name = printable(&runs.schema.name);
    write!(
        sink,
        include_str!("head.html"),
        name = encode_text(&name),
        counts = counts(summary),
        style = include_str!("report.css"),
    )?;
    for figure in figures {
        let name = encode_text(&figure.name);
        writeln!(
            sink,
            "<figure>{}<figcaption>figures/{name}.svg</figcaption></figure>",
            figure.svg
        )?;
    }
    // Without a `<`, no text can end the script element.
    let data = serde_json::to_string(&data(summary))?.replace('<', "\\u003c");
    write!(sink, include_str!("body.html"), data = data, script = include_str!("report.js"))
}

fn counts(summary: &Summary<'_>) -> String {
    let runs = summary.groups.runs;
    let mut text = format!(
        "{} in {}",
        counted(runs.len(), "run"),
        counted(summary.groups.len(), "configuration")
    );
    for status in [Status::Stalled, Status::Failed] {
        let count = runs.statuses.iter().filter(|&&other| other == status).count();
        if count > 0 {
            text += &format!(", {count} {}", status.name());
        }
    }
    text
}

#[derive(Serialize)]
struct Data {
    summary: Table,
    runs: Table,
    /// Each line of TOML that a shown run's config has, and the same as a shell word.
    settings: Vec<(String, String)>,
    /// By shown run: indexes into `settings`.
    configs: Vec<Vec<usize>>,
}

#[derive(Serialize)]
struct Table {
    total: usize,
    columns: Vec<Column>,
}

#[derive(Serialize)]
struct Column {
    name: String,
    kind: Kind,
    /// Hidden until the reader asks for all columns.
    is_extra: bool,
    cells: Vec<Shown>,
}

/// Seven digits are more than the page shows, and halve its size.
#[derive(Serialize)]
#[serde(untagged)]
enum Shown {
    Empty,
    Exact(Value),
    Rounded([f32; 1]),
    WithInterval([f32; 3]),
}

fn data(summary: &Summary<'_>) -> Data {
    let (groups, runs) = (summary.groups, summary.groups.runs);
    let metrics: Vec<_> = runs.metrics_in_use().collect();
    let headline =
        ["mean_jct_s", "p95_jct_s", "p99_jct_s", "makespan_s", "mean_wait_s", "gpu_allocation"];
    let headline = runs.metrics_among(&headline);
    let mut extras: Vec<String> = Vec::new();
    for &metric in &metrics {
        let name = runs.metric_name(metric);
        extras.extend((!headline.contains(&metric)).then(|| name.to_owned()));
        extras.extend((headline.first() != Some(&metric)).then(|| format!("{name}_ratio")));
    }

    let shown =
        sample(groups.len(), |group| groups.count(group, Status::Ok) < groups.rows(group).len());
    let first_rows = groups.first_rows_of(&shown);
    let keys = runs.naming_keys(&groups.varying_keys(shown.iter().copied()), &first_rows);
    let summary_table =
        table(summary.sheet(&shown, &keys, &metrics, &metrics), groups.len(), &extras);

    let rows = sample(runs.len(), |row| runs.status(row) != Status::Ok);
    let mut keys = runs.keys_by_interest();
    keys.retain(|&key| runs.varies(key, rows.iter().copied()));
    let sheet = Sheet::of_runs(runs, &rows, &runs.naming_keys(&keys, &rows), &metrics, 64);
    let (settings, configs) = configs(runs, &rows);
    Data { summary: summary_table, runs: table(sheet, runs.len(), &extras), settings, configs }
}

/// The first [`MAX_ROWS`] of `0..count`, except that troubled rows may take half of the places.
fn sample(count: usize, is_troubled: impl Fn(usize) -> bool) -> Vec<usize> {
    let mut shown: Vec<usize> =
        (0..count).filter(|&index| is_troubled(index)).take(MAX_ROWS / 2).collect();
    let others: Vec<usize> = (0..count)
        .filter(|index| shown.binary_search(index).is_err())
        .take(MAX_ROWS - shown.len())
        .collect();
    shown.extend(others);
    shown.sort_unstable();
    shown
}

fn table(sheet: Sheet, total: usize, extras: &[String]) -> Table {
    let shown = |cell| match cell {
        Cell::Empty => Shown::Empty,
        Cell::Text(text) => Shown::Exact(Value::Text(text)),
        // JavaScript would round a larger whole number.
        Cell::Exact(Value::Int(large)) if large.unsigned_abs() > 1 << 53 => {
            Shown::Exact(Value::Text(large.to_string()))
        }
        Cell::Exact(value) => Shown::Exact(value),
        Cell::Measured(estimate) => match estimate.interval {
            None => Shown::Rounded([estimate.value as f32]),
            Some((low, high)) => {
                Shown::WithInterval([estimate.value, low, high].map(|value| value as f32))
            }
        },
    };
    let columns = sheet.columns.into_iter().map(|column| Column {
        is_extra: extras.contains(&column.name),
        name: column.name,
        kind: column.kind,
        cells: column.cells.into_iter().map(shown).collect(),
    });
    Table { total, columns: columns.collect() }
}

fn configs(runs: &RunTable, rows: &[usize]) -> (Vec<(String, String)>, Vec<Vec<usize>>) {
    let (mut settings, mut configs) = (Vec::new(), vec![Vec::new(); rows.len()]);
    for key in runs.keys().filter(|&key| key != Key::Label) {
        let column = runs.column(key);
        let mut known = rustc_hash::FxHashMap::<Code, usize>::default();
        for (config, &row) in configs.iter_mut().zip(rows) {
            let code = column.code(row);
            if code != NULL {
                config.push(*known.entry(code).or_insert_with(|| {
                    let line = toml_line(runs.key_name(key), column.value(code));
                    let word = shlex::try_quote(&line).expect("JSON escapes NUL").into_owned();
                    settings.push((line, word));
                    settings.len() - 1
                }));
            }
        }
    }
    (settings, configs)
}

/// These values, and quoted keys, are written the same way in JSON and in TOML.
fn toml_line(key: &str, value: Option<&Value>) -> String {
    let is_bare = |part: &str| part.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    let parts = key
        .split('.')
        .map(|part| if is_bare(part) { part.into() } else { serde_json::json!(part).to_string() });
    format!("{} = {}", parts.collect::<Vec<String>>().join("."), serde_json::json!(value))
        .replace('\u{7f}', "\\u007f")
}
