//! Finding a table's header, whatever stands above it and whatever separates its cells.

use super::error::{Fault, Result, excerpt, nearest, quoted};
use super::text::{Line, Text};

const DELIMITERS: [u8; 4] = *b",;\t|";

/// Titles and comments may fill this many lines above a header.
const MAX_PREAMBLE_LINES: usize = 200;

#[derive(Clone, Debug)]
pub(super) struct Header {
    /// As [`fold`] spells them.
    pub names: Vec<String>,
    pub delimiter: u8,
    /// Whether `"` encloses cells.
    pub quoting: bool,
    /// 0 for a file that has no header row.
    pub row: u64,
    /// The offset of the first line below.
    pub end: usize,
}

/// A column's position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Column(pub usize);

impl Header {
    /// Names the columns of a file that has no header row.
    pub fn implied(names: &[&str], delimiter: u8) -> Self {
        let names = names.iter().map(|name| fold(name)).collect();
        Self { names, delimiter, quoting: true, row: 0, end: 0 }
    }

    /// Each way in which one of the first lines could be a header.
    pub fn candidates<'t>(text: &'t Text) -> impl Iterator<Item = Self> + 't {
        text.lines().take(MAX_PREAMBLE_LINES).flat_map(|line| {
            let mut present: Vec<u8> =
                DELIMITERS.into_iter().filter(|delimiter| line.text.contains(delimiter)).collect();
            if present.is_empty() {
                // With one column, a comma in a row can only be part of a number.
                present.push(b'\t');
            }
            present.into_iter().map(move |delimiter| Self::split(line, delimiter))
        })
    }

    /// The first line that has all of `required`.
    pub fn find(text: &Text, required: &[&str]) -> Result<Self> {
        let mut best: Option<(usize, Self)> = None;
        for header in Self::candidates(text) {
            let lacking = header.lacking(required).len();
            if lacking == 0 {
                return Ok(header);
            }
            let better = |(fewest, best): &(usize, Self)| {
                lacking < *fewest || (lacking == *fewest && best.names.len() < 2)
            };
            if best.as_ref().is_none_or(better) {
                best = Some((lacking, header));
            }
        }
        Err(best.map_or_else(|| Fault::new("no header"), |(_, best)| best.incomplete(required, "")))
    }

    fn split(line: Line, delimiter: u8) -> Self {
        // NumPy and people write `#` before a header.
        let text = line.text.strip_prefix(b"#").unwrap_or(line.text);
        let mut names: Vec<String> = cells(text, delimiter).iter().map(|cell| fold(cell)).collect();
        while names.last().is_some_and(String::is_empty) {
            names.pop();
        }
        Self { names, delimiter, quoting: true, row: line.row, end: line.end }
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.contains(&fold(name))
    }

    pub fn lacking<'n>(&self, names: &[&'n str]) -> Vec<&'n str> {
        names.iter().copied().filter(|name| !self.has(name)).collect()
    }

    /// Says which of `required` are absent, after `context`.
    pub fn incomplete(&self, required: &[&str], context: &str) -> Fault {
        let lacking = self.lacking(required);
        let slip = lacking.iter().find_map(|name| Some((nearest(name, &self.names)?, name)));
        let help = match slip {
            Some((found, wanted)) => format!("is `{found}` meant to be `{wanted}`?"),
            None => format!("it has {}", quoted(&self.names)),
        };
        self.fault(format!("{context}the header lacks {}; {help}", quoted(&lacking)))
    }

    pub fn column(&self, name: &str) -> Result<Option<Column>> {
        let name = fold(name);
        let mut positions = (0..self.names.len()).filter(|&index| self.names[index] == name);
        match (positions.next(), positions.next()) {
            (_, Some(_)) => Err(self.fault(format!("two columns are named `{name}`"))),
            (first, None) => Ok(first.map(Column)),
        }
    }

    pub fn require(&self, name: &str) -> Result<Column> {
        self.column(name)?.ok_or_else(|| self.incomplete(&[name], ""))
    }

    /// The first of `names` that is present.
    pub fn any_column(&self, names: &[&str]) -> Result<Option<Column>> {
        names.iter().find_map(|name| self.column(name).transpose()).transpose()
    }

    pub fn name(&self, column: Column) -> String {
        excerpt(self.names[column.0].as_bytes())
    }

    pub fn fault(&self, message: impl Into<String>) -> Fault {
        let fault = Fault::new(message);
        if self.row > 0 { fault.at(self.row) } else { fault }
    }
}

/// One line's cells.
pub(super) fn cells(line: &[u8], delimiter: u8) -> Vec<String> {
    let mut builder = csv::ReaderBuilder::new();
    let mut reader = builder.has_headers(false).delimiter(delimiter).from_reader(line);
    let record = reader.byte_records().next().and_then(Result::ok).unwrap_or_default();
    record.iter().map(|cell| String::from_utf8_lossy(cell).trim().to_owned()).collect()
}

/// The one spelling of a column's name: `Job ID` is `job_id`.
pub(super) fn fold(name: &str) -> String {
    name.trim().trim_matches(['"', '\'']).to_lowercase().replace([' ', '-', '\u{a0}'], "_")
}
