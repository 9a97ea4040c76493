//! The four renderings of a sheet, each with its own escaping.

use comfy_table::{CellAlignment, Table, presets};

use super::{Cell, Column, Kind, Sheet};
use crate::words::printable;

/// The header and then each row, rounded for reading.
fn lines(sheet: &Sheet, escape: fn(&str) -> String) -> impl Iterator<Item = Vec<String>> {
    let header = sheet.columns.iter().map(|column| escape(&column.name)).collect();
    let row = move |row: usize| {
        sheet.columns.iter().map(|column| escape(&column.cells[row].display(column.kind))).collect()
    };
    std::iter::once(header).chain((0..sheet.rows()).map(row))
}

pub fn text(sheet: &Sheet) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).add_rows(lines(sheet, printable));
    for (shown, column) in table.column_iter_mut().zip(&sheet.columns) {
        shown.set_padding((0, 2));
        shown.set_cell_alignment(if column.is_numeric() {
            CellAlignment::Right
        } else {
            CellAlignment::Left
        });
    }
    table.trim_fmt() + "\n"
}

pub fn markdown(sheet: &Sheet) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let rule =
        sheet.columns.iter().map(|column| if column.is_numeric() { "---:" } else { "---" }.into());
    let mut rows = lines(sheet, escape_markdown);
    rows.next().into_iter().chain([rule.collect()]).chain(rows).map(line).collect()
}

/// Users' text as a cell of a Markdown table: one line, with no markup and no HTML.
pub fn escape_markdown(text: &str) -> String {
    let chars: Vec<char> = printable(text).chars().collect();
    let is_word = |index: Option<usize>| {
        index.and_then(|index| chars.get(index)).is_some_and(|c| c.is_alphanumeric())
    };
    let mut escaped = String::new();
    for (index, &c) in chars.iter().enumerate() {
        match c {
            '<' => escaped.push_str("&lt;"),
            '&' => escaped.push_str("&amp;"),
            // An underscore inside a word never starts emphasis.
            '_' if is_word(index.checked_sub(1)) && is_word(Some(index + 1)) => escaped.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

pub fn latex(sheet: &Sheet) -> String {
    let alignment: String =
        sheet.columns.iter().map(|column| if column.is_numeric() { 'r' } else { 'l' }).collect();
    let mut rows = lines(sheet, escape_latex).map(|cells| cells.join(" & ") + " \\\\\n");
    let (header, body) = (rows.next().unwrap_or_default(), rows.collect::<String>());
    format!(
        "\\begin{{tabular}}{{{alignment}}}\n\\hline\n{header}\\hline\n{body}\\hline\n\\end{{tabular}}\n"
    )
}

fn escape_latex(text: &str) -> String {
    let mut escaped = String::new();
    for c in printable(text).chars() {
        match c {
            '&' | '%' | '$' | '#' | '_' | '{' | '}' => escaped.extend(['\\', c]),
            // At the start of a row, these would be read as an argument of the `\\` before it. Two
            // hyphens would become a dash.
            '[' | '*' if escaped.trim().is_empty() => escaped.extend(['{', c, '}']),
            '-' if escaped.ends_with('-') => escaped.push_str("{}-"),
            '\\' => escaped.push_str("\\textbackslash{}"),
            '~' => escaped.push_str("\\textasciitilde{}"),
            '^' => escaped.push_str("\\textasciicircum{}"),
            '<' => escaped.push_str("\\textless{}"),
            '>' => escaped.push_str("\\textgreater{}"),
            '|' => escaped.push_str("\\textbar{}"),
            '±' => escaped.push_str("$\\pm$"),
            _ => escaped.push(c),
        }
    }
    escaped
}

pub fn csv(sheet: &Sheet) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let header = sheet.columns.iter().flat_map(csv_names).collect();
    let row = |row: usize| {
        sheet.columns.iter().flat_map(|column| csv_fields(column, row)).collect::<Vec<_>>()
    };
    for record in std::iter::once(header).chain((0..sheet.rows()).map(row)) {
        writer.write_record(record).expect("every row has the header's length");
    }
    let bytes = writer.into_inner().expect("writing to memory cannot fail");
    String::from_utf8(bytes).expect("the fields are UTF-8")
}

/// The names are those of the Parquet columns.
fn csv_names(column: &Column) -> Vec<String> {
    let suffixes: &[&str] = match column.kind {
        Kind::Key | Kind::Plain => &[""],
        Kind::Mean => &["_mean", "_ci_low", "_ci_high"],
        Kind::Ratio => &["", "_ci_low", "_ci_high"],
    };
    suffixes.iter().map(|suffix| defuse(&column.name.replace('.', "_")) + suffix).collect()
}

fn csv_fields(column: &Column, row: usize) -> Vec<String> {
    let mut fields = match &column.cells[row] {
        Cell::Empty => vec![],
        Cell::Text(text) => vec![defuse(text)],
        Cell::Exact(number) => vec![number.to_string()],
        Cell::Measured(estimate) => {
            let bounds = estimate.interval.into_iter().flat_map(<[f64; 2]>::from);
            [estimate.value].into_iter().chain(bounds).map(|number| number.to_string()).collect()
        }
    };
    fields
        .resize(if matches!(column.kind, Kind::Mean | Kind::Ratio) { 3 } else { 1 }, String::new());
    fields
}

/// A leading apostrophe makes a spreadsheet show as text what it would run as a formula.
fn defuse(text: &str) -> String {
    let is_formula =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{text}") } else { text.into() }
}
