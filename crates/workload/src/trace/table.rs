//! Streaming the rows of a delimited file, each checked against its header.

use csv::{ByteRecord, Terminator};
use gpusweep_sim::config::Value;

use super::builder::Builder;
use super::date::Dates;
use super::error::{Fault, Result, excerpt};
use super::header::{Column, Header, fold};
use super::number::{self, MAX_DURATION_S, MAX_TIME_S, Numbers, Unit};
use super::{Options, Skip, Text};
use crate::params::{DATE_FORMAT, DECIMAL_MARK};

/// Mends a record that has too many cells, if it can tell how.
pub(super) type Repair = Box<dyn Fn(&ByteRecord) -> Option<ByteRecord>>;

pub(super) struct Table<'t, 'f> {
    reader: csv::Reader<&'t mut Text<'f>>,
    header: Header,
    record: ByteRecord,
    /// The cell count of the first row. It exceeds the header's when rows end in a delimiter.
    first_width: Option<usize>,
    repair: Option<Repair>,
    values: Values,
    commented_out: u64,
    repeated_headers: u64,
}

/// What turns this file's cells into values.
pub(super) struct Values {
    numbers: Numbers,
    dates: Dates,
    numeric_times: bool,
}

/// How a format writes instants.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Clock {
    Numbers(Unit),
    Dates,
    Either(Unit),
}

impl<'t, 'f> Table<'t, 'f> {
    pub fn below(text: &'t mut Text<'f>, header: Header, options: &Options) -> Self {
        text.skip_to(header.end);
        let reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(header.delimiter)
            .quoting(header.quoting)
            // Leaving `\r` to be trimmed from the last cell keeps the line count exact.
            .terminator(Terminator::Any(b'\n'))
            .buffer_capacity(1 << 16)
            .from_reader(text);
        Self {
            reader,
            values: Values::new(header.delimiter, options),
            header,
            record: ByteRecord::new(),
            first_width: None,
            repair: None,
            commented_out: 0,
            repeated_headers: 0,
        }
    }

    pub fn repair_with(&mut self, repair: Repair) {
        self.repair = Some(repair);
    }

    pub fn next(&mut self) -> Result<Option<Row<'_>>> {
        loop {
            let more = self.reader.read_byte_record(&mut self.record);
            let next_row = self.header.row + self.reader.position().line();
            if !more.map_err(|error| read_fault(error).at(next_row))? {
                return Ok(None);
            }
            // The reader only meets the end of the file inside a record that nothing ends.
            let unended = self.reader.get_ref().at_end();
            let line_ends = self.record.as_slice().iter().filter(|&&byte| byte == b'\n').count();
            let row = next_row - line_ends as u64 - u64::from(!unended);
            if line_ends > 0 && (unended || self.swallows_rows()) {
                return Err(Fault::new("a quote opens here and is not closed in this row").at(row));
            }
            if self.holds_data() {
                self.check_width(unended).map_err(|fault| fault.at(row))?;
                return Ok(Some(Row::new(row, &self.record, &self.header, &mut self.values)));
            }
        }
    }

    /// A stray quote takes in whole rows, up to the next quote.
    fn swallows_rows(&self) -> bool {
        self.record.iter().filter(|cell| cell.contains(&b'\n')).any(|cell| {
            let delimiters = cell.iter().filter(|&&byte| byte == self.header.delimiter).count();
            delimiters + 1 >= self.header.names.len()
        })
    }

    fn holds_data(&mut self) -> bool {
        let (record, names) = (&self.record, &self.header.names);
        let mut filled = record.iter().map(clean).enumerate().filter(|(_, cell)| !cell.is_empty());
        let Some((position, first)) = filled.next() else { return false };
        if position == 0 && first[0] == b'#' {
            self.commented_out += u64::from(record.len() >= names.len() && filled.next().is_some());
            return false;
        }
        let is_header = names.get(position).is_some_and(|name| name.len() == first.len())
            && first[0].eq_ignore_ascii_case(&names[position].as_bytes()[0])
            && record.len() >= names.len()
            && names.iter().zip(record).all(|(name, cell)| *name == fold(&excerpt(cell)));
        self.repeated_headers += u64::from(is_header && self.header.row > 0);
        // `\x1a` ends some DOS files.
        !is_header && first != b"\x1a"
    }

    fn check_width(&mut self, unended: bool) -> Result<()> {
        let (found, expected) = (self.record.len(), self.header.names.len());
        let usual = *self.first_width.get_or_insert(found);
        let padded = || self.record.iter().skip(expected).all(|cell| clean(cell).is_empty());
        if found == expected || (found > expected && found == usual && padded()) {
            return Ok(());
        }
        if found > expected
            && let Some(mended) = self.repair.as_ref().and_then(|repair| repair(&self.record))
        {
            self.record = mended;
            return Ok(());
        }
        let cause = match self.header.delimiter {
            _ if found < expected && unended => "the file is cut off",
            _ if found < expected => "it is cut off, or is not a job",
            b',' => {
                "a decimal comma, or a comma in text without quotes, is ambiguous in a comma-separated file"
            }
            _ => "some cell holds the separator",
        };
        let cells = if found == 1 { "cell" } else { "cells" };
        Err(Fault::new(format!("{found} {cells} where {expected} are expected: {cause}")))
    }

    /// Refuses the file if, taken together, its numbers are ambiguous.
    pub fn check(&self) -> Result<()> {
        self.values.numbers.check()
    }

    /// Call after the last row.
    pub fn finish(self, jobs: &mut Builder, options: &Options) -> Result<()> {
        jobs.skip_many(Skip::CommentedOut, self.commented_out);
        jobs.skip_many(Skip::RepeatedHeader, self.repeated_headers);
        self.values.finish(jobs, options)
    }
}

fn read_fault(error: csv::Error) -> Fault {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error.into(),
        other => Fault::new(format!("{other:?}")),
    }
}

impl Values {
    pub fn new(delimiter: u8, options: &Options) -> Self {
        Self {
            numbers: Numbers::new(delimiter, options.decimal_mark.as_deref()),
            dates: Dates::new(options.date_format.clone()),
            numeric_times: false,
        }
    }

    pub fn finish(self, jobs: &mut Builder, options: &Options) -> Result<()> {
        for (heeded, decl, value) in [
            (self.numbers.heeded_stated, &DECIMAL_MARK.decl, &options.decimal_mark),
            (self.dates.heeded_pattern, &DATE_FORMAT.decl, &options.date_format),
        ] {
            if let (true, Some(value)) = (heeded, value) {
                jobs.shaped_by(decl, Value::text(value));
            }
        }
        jobs.dated = self.dates.any_read();
        self.numbers.check()
    }
}

/// A cell without the spaces around it, or the quotes that a leading space hid from the parser.
fn clean(cell: &[u8]) -> &[u8] {
    const NO_BREAK_SPACE: &[u8] = "\u{a0}".as_bytes();
    let cell = cell.trim_ascii();
    let cell = cell.strip_prefix(NO_BREAK_SPACE).unwrap_or(cell);
    match cell.strip_suffix(NO_BREAK_SPACE).unwrap_or(cell) {
        [b'"', inner @ .., b'"'] => inner.trim_ascii(),
        cell => cell,
    }
}

pub(super) struct Row<'r> {
    pub number: u64,
    record: &'r ByteRecord,
    header: &'r Header,
    values: &'r mut Values,
}

impl<'r> Row<'r> {
    /// `record` has a cell for each of the header's columns.
    pub fn new(
        number: u64,
        record: &'r ByteRecord,
        header: &'r Header,
        values: &'r mut Values,
    ) -> Self {
        Self { number, record, header, values }
    }

    pub fn cell(&self, column: Column) -> &'r [u8] {
        clean(&self.record[column.0])
    }

    /// `column`, unless it is absent or its cell says that there is no value.
    pub fn filled(&self, column: Option<Column>) -> Option<Column> {
        const MISSING: [&str; 7] = ["none", "unknown", "null", "n/a", "na", "nat", "-"];
        column.filter(|&column| {
            let cell = self.cell(column);
            !cell.is_empty()
                && !MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
        })
    }

    /// Empty when the column is absent.
    pub fn text(&self, column: Option<Column>) -> Result<&'r str> {
        let Some(column) = column else { return Ok("") };
        std::str::from_utf8(self.cell(column))
            .map_err(|_| self.fault(column, "is not UTF-8; save the file as UTF-8"))
    }

    /// Finite, and of either sign.
    pub fn signed(&mut self, column: Column) -> Result<f64> {
        let parsed = self.values.numbers.parse(self.cell(column), self.number);
        parsed.map_err(|complaint| self.fault(column, complaint))
    }

    /// From 0 to `max`.
    pub fn number(&mut self, column: Column, max: f64) -> Result<f64> {
        self.measure(column, Unit::ONE, max)
    }

    /// From 0 to `max` once converted.
    pub fn measure(&mut self, column: Column, unit: Unit, max: f64) -> Result<f64> {
        let value = unit.convert(self.signed(column)?);
        self.within(column, value, max)
    }

    pub fn whole(&mut self, column: Column, max: u32) -> Result<u32> {
        let value = self.number(column, f64::from(max))?;
        if f64::from(value as u32) != value {
            return Err(self.fault(column, "is not a whole number"));
        }
        Ok(value as u32)
    }

    pub fn duration_s(&mut self, column: Column, unit: Unit) -> Result<f64> {
        let cell = self.cell(column);
        if !cell.contains(&b':') {
            return self.measure(column, unit, MAX_DURATION_S);
        }
        let seconds = number::clock_duration(cell)
            .ok_or_else(|| self.fault(column, "is neither a number nor a time such as 1:30:00"))?;
        self.within(column, seconds, MAX_DURATION_S)
    }

    pub fn time_s(&mut self, column: Column, clock: Clock) -> Result<f64> {
        let cell = self.cell(column);
        let unit = match clock {
            Clock::Numbers(unit) => return self.measure(column, unit, MAX_TIME_S),
            Clock::Dates => None,
            Clock::Either(unit) => {
                Some(unit).filter(|_| !self.values.dates.has_pattern() && !looks_like_date(cell))
            }
        };
        let time_s = match unit {
            Some(unit) => self.measure(column, unit, MAX_TIME_S)?,
            None => self.values.dates.parse(cell).map_err(|why| self.fault(column, why))?,
        };
        self.values.numeric_times |= unit.is_some();
        if self.values.numeric_times && self.values.dates.any_read() {
            return Err(
                self.fault(column, "is ambiguous: this file has both dates and numeric times")
            );
        }
        Ok(time_s)
    }

    /// The time from `start_s` to the instant in `end`.
    pub fn elapsed_s(&mut self, start_s: f64, end: Column, clock: Clock) -> Result<f64> {
        let elapsed_s = self.time_s(end, clock)? - start_s;
        if elapsed_s < 0.0 {
            return Err(self.fault(end, "is before the job's start"));
        }
        Ok(elapsed_s)
    }

    fn within(&self, column: Column, value: f64, max: f64) -> Result<f64> {
        if value < 0.0 {
            Err(self.fault(column, "is negative"))
        } else if value > max {
            Err(self.fault(column, &format!("is over the limit of {max}; is it in another unit?")))
        } else {
            Ok(value)
        }
    }

    #[cold]
    pub fn fault(&self, column: Column, complaint: &str) -> Fault {
        let (name, cell) = (self.header.name(column), excerpt(self.cell(column)));
        let message = if cell.is_empty() {
            format!("column `{name}` is empty")
        } else {
            format!("`{cell}` in column `{name}` {complaint}")
        };
        Fault::new(message).at(self.number)
    }
}

/// A number has at most one of these after its first character, in an exponent or as its point.
fn looks_like_date(cell: &[u8]) -> bool {
    let count = |mark: u8| cell.iter().skip(1).filter(|&&byte| byte == mark).count();
    let has_year = || cell.rsplit(|&byte| byte == b'.').next().is_some_and(|last| last.len() != 3);
    cell.contains(&b':')
        || cell.contains(&b'/')
        || count(b'-') > 1
        || (count(b'.') == 2 && has_year())
}
