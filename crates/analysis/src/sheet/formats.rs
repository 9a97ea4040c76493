//! A sheet as text, Markdown and CSV, each with its own escaping.

use polars::prelude::DataFrame;
use unicode_width::UnicodeWidthStr;

use super::{Cell, Shown};
use crate::Value;
use crate::table::column;
use crate::words::printable;

/// The header and then each row, rounded for reading.
fn lines(columns: &[Shown<'_>], escape: fn(&str) -> String) -> impl Iterator<Item = Vec<String>> {
    let header = columns.iter().map(|column| escape(column.name)).collect();
    let row = move |row: usize| {
        columns.iter().map(|column| escape(&column.cells[row].display(column.kind))).collect()
    };
    let height = columns.first().map_or(0, |column| column.cells.len());
    std::iter::once(header).chain((0..height).map(row))
}

impl Shown<'_> {
    pub(super) fn is_numeric(&self) -> bool {
        self.cells.iter().all(|cell| !matches!(cell, Cell::Text(_)))
    }
}

/// The cells are formatted twice, since keeping them would take kilobytes for each row.
pub fn text(columns: &[Shown<'_>]) -> String {
    let mut widths = vec![0; columns.len()];
    for line in lines(columns, printable) {
        for (width, cell) in widths.iter_mut().zip(line) {
            *width = cell.width().max(*width);
        }
    }
    let are_numeric: Vec<bool> = columns.iter().map(Shown::is_numeric).collect();
    let mut text = String::new();
    for line in lines(columns, printable) {
        for (at, cell) in line.iter().enumerate() {
            let padding = " ".repeat(widths[at] - cell.width());
            text.extend(if are_numeric[at] {
                [&*padding, cell, "  "]
            } else {
                [&**cell, &padding, "  "]
            });
        }
        text.truncate(text.trim_end_matches(' ').len());
        text.push('\n');
    }
    text
}

pub fn markdown(columns: &[Shown<'_>]) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let rule = columns.iter().map(|column| if column.is_numeric() { "---:" } else { "---" }.into());
    let mut rows = lines(columns, escape_markdown);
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

pub fn csv(frame: &DataFrame) -> String {
    const ROWS_AT_ONCE: usize = 4096;
    let mut writer = csv::Writer::from_writer(Vec::new());
    let mut write = |record: &mut dyn Iterator<Item = String>| {
        writer.write_record(record).expect("every row has the header's length");
    };
    write(&mut frame.columns().iter().map(|column| defuse(column.name())));
    for start in (0..frame.height()).step_by(ROWS_AT_ONCE) {
        let part = frame.slice(start as i64, ROWS_AT_ONCE);
        let columns: Vec<_> = part.columns().iter().map(column::values).collect();
        for row in 0..part.height() {
            write(&mut columns.iter().map(|cells| csv_field(cells[row].as_ref())));
        }
    }
    let bytes = writer.into_inner().expect("writing to memory cannot fail");
    String::from_utf8(bytes).expect("the fields are UTF-8")
}

pub fn csv_field(cell: Option<&Value>) -> String {
    match cell {
        None => String::new(),
        Some(number @ (Value::Int(_) | Value::Float(_))) => number.to_string(),
        Some(other) => defuse(&other.to_string()),
    }
}

/// A leading apostrophe makes a spreadsheet show as text what it would run as a formula. Control
/// characters would reach a terminal, so only those of tabs and lines stay.
fn defuse(text: &str) -> String {
    let text = text.replace(|c: char| c.is_control() && !matches!(c, '\t' | '\n'), "");
    let is_formula = text.starts_with('\t') || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{text}") } else { text }
}
