//! The Standard Workload Format of the Parallel Workloads Archive. A processor is read as a GPU.

use std::io::{BufRead, BufReader};

use csv::ByteRecord;

use super::builder::Entry;
use super::error::{Fault, Result};
use super::header::{Column, Header};
use super::number::{MAX_DURATION_S, MAX_GPUS, MAX_TIME_S};
use super::row::{Row, Values};
use super::text::Line;
use super::{Reading, Skip, Text};

#[rustfmt::skip]
const FIELDS: [&str; 18] = [
    "job", "submit", "wait", "run_time", "processors", "cpu_time", "memory", "requested_processors",
    "requested_time", "requested_memory", "status", "user", "group", "application", "queue",
    "partition", "preceding_job", "think_time",
];
const JOB: Column = Column(0);
const SUBMIT: Column = Column(1);
const RUN_TIME: Column = Column(3);
const PROCESSORS: Column = Column(4);
const REQUESTED_PROCESSORS: Column = Column(7);
const REQUESTED_TIME: Column = Column(8);
const STATUS: Column = Column(10);
const USER: Column = Column(11);
const QUEUE: Column = Column(14);
const PARTITION: Column = Column(15);

pub(super) fn recognise(text: &Text) -> bool {
    first_job(text).is_some_and(|line| words(line.text).count() == FIELDS.len())
}

/// Comments and titles stand above it.
fn first_job<'t>(text: &'t Text) -> Option<Line<'t>> {
    text.lines().find(|line| line.text.trim_ascii_start()[0].is_ascii_digit())
}

fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

pub(super) fn read(text: &mut Text, reading: &mut Reading) -> Result<()> {
    let (first_row, start) = first_job(text).map_or((1, 0), |line| (line.row, line.start));
    text.skip_to(start);
    let header = Header::implied(&FIELDS, b' ');
    let mut values = Values::new(b' ', reading.options);
    let mut lines = BufReader::with_capacity(1 << 16, text);
    let (mut line, mut record) = (Vec::new(), ByteRecord::new());
    for number in first_row.. {
        line.clear();
        if lines.read_until(b'\n', &mut line).map_err(|error| Fault::from(error).at(number))? == 0 {
            break;
        }
        record.clear();
        record.extend(words(&line).take_while(|word| !b";#\x1a".contains(&word[0])));
        if record.is_empty() {
            continue;
        }
        if record.len() != FIELDS.len() {
            let cause = if record.len() < FIELDS.len() { ": the row is cut off" } else { "" };
            let message = format!("{} numbers where SWF has 18{cause}", record.len());
            return Err(Fault::new(message).at(number));
        }
        let entry = entry(&mut Row::new(number, &record, &header, &mut values))?;
        reading.jobs.add_or_skip(entry).map_err(|fault| fault.at(number))?;
    }
    values.finish(&mut reading.jobs, reading.options)
}

fn entry<'r>(row: &mut Row<'r>) -> Result<Result<Entry<'r>, Skip>> {
    let status = match known(row, STATUS)?.map(|column| row.whole(column, 5)).transpose()? {
        None => "",
        Some(0) => "failed",
        Some(1) => "completed",
        Some(5) => "cancelled",
        // The parts of a checkpointed job, which a summary row repeats.
        Some(_) => return Ok(Err(Skip::JobStep)),
    };
    let submit_s = row.number(SUBMIT, MAX_TIME_S)?;
    let Some(run_time) = known(row, RUN_TIME)? else { return Ok(Err(Skip::UnknownDuration)) };
    let mut gpus = 0;
    for column in [PROCESSORS, REQUESTED_PROCESSORS] {
        if gpus == 0 && known(row, column)?.is_some() {
            gpus = row.whole(column, MAX_GPUS)?;
        }
    }
    if gpus == 0 {
        return Ok(Err(Skip::UnknownSize));
    }
    let requested = known(row, REQUESTED_TIME)?;
    let (user, queue) = (known(row, USER)?, known(row, QUEUE)?.or(known(row, PARTITION)?));
    Ok(Ok(Entry {
        id: row.text(Some(JOB))?,
        submit_s,
        iterations: row.number(run_time, MAX_DURATION_S)?,
        gpus,
        user: row.text(user)?,
        queue: row.text(queue)?,
        status,
        // Sites write "no limit" as the largest integer that they have.
        requested_s: (requested.map(|column| row.number(column, f64::MAX)).transpose()?)
            .filter(|&requested_s| requested_s <= MAX_DURATION_S),
        ..Entry::default()
    }))
}

/// `column`, unless it holds the -1 that stands for an unknown value.
fn known(row: &mut Row, column: Column) -> Result<Option<Column>> {
    let unknown = row.cell(column) == b"-1" || row.signed(column)? == -1.0;
    Ok((!unknown).then_some(column))
}
