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
use crate::{Error, RunTable, Sheet, Status, Value};

/// Keeps the page small and quick. The Parquet files have every row.
const MAX_ROWS: usize = 2000;

/// `plotted` names the metrics in the spec's figures.
pub fn write(
    mut sink: impl Write,
    runs: &RunTable,
    summary: &Summary<'_>,
    plotted: &[String],
    figures: &[Drawn],
) -> io::Result<()> {
    let name = printable(&runs.schema.name);
    write!(
        sink,
        include_str!("head.html"),
        name = encode_text(&name),
        counts = counts(runs, summary),
        style = include_str!("report.css"),
    )?;
    for warning in &runs.schema.warnings {
        writeln!(sink, "<p role=\"note\"><strong>Warning:</strong> {}.</p>", encode_text(warning))?;
    }
    for figure in figures {
        let name = encode_text(&figure.name);
        writeln!(
            sink,
            "<figure>{}<figcaption>figures/{name}.svg</figcaption></figure>",
            figure.svg
        )?;
    }
    // Without a `<`, no text can end the script element.
    let data = data(runs, summary, plotted).map_err(io::Error::other)?;
    let data = serde_json::to_string(&data)?.replace('<', "\\u003c");
    write!(sink, include_str!("body.html"), data = data, script = include_str!("report.js"))
}

fn counts(runs: &RunTable, summary: &Summary<'_>) -> String {
    let statuses = runs.statuses();
    let mut text = format!(
        "{} in {}",
        counted(runs.len(), "run"),
        counted(summary.groups.len(), "configuration")
    );
    for status in [Status::Stalled, Status::Failed] {
        let count = statuses.iter().filter(|&&other| other == status).count();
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

#[derive(Serialize)]
#[serde(untagged)]
enum Shown {
    Empty,
    Exact(Value),
    Measured([f64; 1]),
    WithInterval([f64; 3]),
}

fn data(runs: &RunTable, summary: &Summary<'_>, plotted: &[String]) -> Result<Data, Error> {
    let groups = summary.groups;
    let metrics = runs.metrics_in_use();
    let headline =
        ["mean_jct_s", "p95_jct_s", "p99_jct_s", "makespan_s", "mean_wait_s", "gpu_allocation"];
    let headline =
        runs.metrics_among(headline.into_iter().chain(plotted.iter().map(String::as_str)));
    let mut extras: Vec<String> = Vec::new();
    for &metric in &metrics {
        let name = runs.metric_name(metric);
        extras.extend((!headline.contains(&metric)).then(|| name.to_owned()));
        extras.extend((headline.first() != Some(&metric)).then(|| format!("{name}_ratio")));
    }

    let shown = sample(groups.len(), |group| groups.sample_rows(group).is_empty());
    let all: Vec<usize> = groups.first_rows().collect();
    let keys = groups.runs.shown_keys(&groups.varying_keys(0..groups.len()), &all);
    let sheet = summary.sheet(&shown, &keys, &metrics, &metrics)?;
    let summary_table = table(&sheet, groups.len(), &extras);

    let statuses = runs.statuses();
    let sampled = runs.take(&sample(runs.len(), |row| statuses[row] != Status::Ok));
    let rows: Vec<usize> = (0..sampled.len()).collect();
    // A key may vary only beyond the sample.
    let mut run_keys = runs.keys_by_interest();
    let in_sample = sampled.shown_keys(&run_keys, &rows);
    run_keys.retain(|key| (groups.len() > 1 && keys.contains(key)) || in_sample.contains(key));
    let sheet = Sheet::of_runs(&sampled, &rows, &run_keys, &metrics, 64)?;
    let (settings, configs) = configs(&sampled);
    Ok(Data { summary: summary_table, runs: table(&sheet, runs.len(), &extras), settings, configs })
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

fn table(sheet: &Sheet, total: usize, extras: &[String]) -> Table {
    let shown = |cell| match cell {
        Cell::Empty => Shown::Empty,
        Cell::Text(text) => Shown::Exact(Value::Text(text)),
        // JavaScript would round a larger whole number.
        Cell::Exact(Value::Int(large)) if large.unsigned_abs() > 1 << 53 => {
            Shown::Exact(Value::Text(large.to_string()))
        }
        Cell::Exact(value) => Shown::Exact(as_written(&value)),
        Cell::Measured(estimate) => match estimate.interval {
            None => Shown::Measured([estimate.value]),
            Some((low, high)) => Shown::WithInterval([estimate.value, low, high]),
        },
    };
    let columns = sheet.shown().into_iter().map(|column| Column {
        is_extra: extras.iter().any(|extra| extra == column.name),
        name: column.name.into(),
        kind: column.kind,
        cells: column.cells.into_iter().map(shown).collect(),
    });
    Table { total, columns: columns.collect() }
}

fn configs(runs: &RunTable) -> (Vec<(String, String)>, Vec<Vec<usize>>) {
    let (mut settings, mut configs) = (Vec::new(), vec![Vec::new(); runs.len()]);
    for key in runs.keys().filter(|&key| key != Key::Label) {
        let column = runs.column(key);
        let mut known = rustc_hash::FxHashMap::<Code, usize>::default();
        for (row, config) in configs.iter_mut().enumerate() {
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

/// JSON has no infinity, and a spec has a word for it.
fn as_written(value: &Value) -> Value {
    if value.is_unlimited() { Value::Text(value.to_string()) } else { value.clone() }
}

/// These values, and quoted keys, are written the same way in JSON and in TOML.
fn toml_line(key: &str, value: Option<&Value>) -> String {
    let is_bare = |part: &str| part.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    let parts = key
        .split('.')
        .map(|part| if is_bare(part) { part.into() } else { serde_json::json!(part).to_string() });
    format!(
        "{} = {}",
        parts.collect::<Vec<String>>().join("."),
        serde_json::json!(value.map(as_written))
    )
    .replace('\u{7f}', "\\u007f")
}
