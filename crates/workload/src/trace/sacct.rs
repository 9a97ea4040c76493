//! Slurm accounting, as `sacct --parsable2` writes it.

use csv::ByteRecord;
use gpusweep_sim::config::Value;

use super::builder::Entry;
use super::date::year_first_date;
use super::error::{Fault, Result};
use super::header::{Column, Header};
use super::number::{MAX_DURATION_S, MAX_GPUS, MAX_TIME_S, Unit, digits};
use super::row::{Clock, Row, clean, is_missing};
use super::table::{Repair, Table};
use super::{Reading, Skip, Text};
use crate::params::SACCT_FIELDS;

const ADVICE: &str = "export with `sacct --allusers --allocations --parsable2 \
    --format=JobID,User,Partition,State,Submit,Start,End,ElapsedRaw,TimelimitRaw,AllocTRES`";

/// The field lists that are recognised without a header: that of [`ADVICE`], and NordicHPC sonar's.
#[rustfmt::skip]
const KNOWN_FIELDS: [&[&str]; 2] = [
    &["jobid", "user", "partition", "state", "submit", "start", "end", "elapsedraw", "timelimitraw",
        "alloctres"],
    &["jobid", "jobidraw", "user", "account", "state", "start", "end", "avecpu", "avediskread",
        "avediskwrite", "averss", "avevmsize", "elapsedraw", "exitcode", "layout", "maxrss",
        "maxvmsize", "mincpu", "reqcpus", "reqmem", "reqnodes", "reservation", "submit", "suspended",
        "systemcpu", "timelimitraw", "usercpu", "nodelist", "partition", "alloctres", "priority",
        "jobname"],
];

/// Fields in which users can put a `|`, which Slurm does not escape.
const FREE_TEXT: [&str; 6] =
    ["jobname", "submitline", "comment", "admincomment", "constraints", "workdir"];

pub(super) fn recognise(text: &Text) -> bool {
    written_header(text).or_else(|| known_fields(text)).is_some() || is_aligned(text)
}

fn written_header(text: &Text) -> Option<Header> {
    Header::candidates(text).find(|header| {
        let has_any = |names: &[&str]| names.iter().any(|name| header.has(name));
        has_any(&["jobid", "jobidraw"]) && has_any(&["submit", "state", "elapsed", "alloctres"])
    })
}

fn known_fields(text: &Text) -> Option<Header> {
    Header::by_first_row(text, |cells| {
        KNOWN_FIELDS.into_iter().find(|fields| {
            let extra = cells.get(fields.len()..);
            let ends_in_text = fields.last().is_some_and(|last| FREE_TEXT.contains(last));
            extra.is_some_and(|extra| ends_in_text || extra.iter().all(String::is_empty))
                && fields.iter().zip(cells).all(|(field, cell)| suits(field, cell.as_bytes()))
        })
    })
}

/// The output meant for eyes, which cuts long cells short.
fn is_aligned(text: &Text) -> bool {
    let mut lines = text.lines().map(|line| line.text.trim_ascii_start());
    lines.next().is_some_and(|first| first.starts_with(b"JobID"))
        && lines.next().is_some_and(|second| second.starts_with(b"-----"))
}

/// Whether `cell` could be a value of `field`.
fn suits(field: &str, cell: &[u8]) -> bool {
    let is_date = || std::str::from_utf8(cell).ok().and_then(year_first_date).is_some();
    match field {
        "jobid" | "jobidraw" => cell.first().is_some_and(u8::is_ascii_digit),
        "submit" => is_date(),
        "start" | "end" => is_missing(cell) || is_date(),
        "state" => cell.first().is_some_and(u8::is_ascii_alphabetic),
        "alloctres" | "reqtres" => cell.is_empty() || cell.contains(&b'='),
        _ => true,
    }
}

pub(super) fn read(text: &mut Text, reading: &mut Reading) -> Result<()> {
    let mut header = header(text, reading)?;
    let first_row = text.lines().find(|line| line.start >= header.end);
    // Slurm quotes nothing, so a job name may open a quote. Other programs quote whole rows.
    header.quoting = header.delimiter != b'|' || first_row.is_some_and(|row| row.text[0] == b'"');
    let columns = Columns::find(&header).map_err(|fault| fault.advise(ADVICE))?;
    let repair = rejoin_free_text(&header, columns.all());
    let mut table = Table::below(text, header, reading.options)?;
    table.repair_with(repair);
    let mut running = 0u64;
    while let Some(mut row) = table.next()? {
        let entry = columns.entry(&mut row)?;
        running += u64::from(entry.is_ok_and(|entry| entry.status.eq_ignore_ascii_case("running")));
        reading.jobs.add_or_skip(entry).map_err(|fault| fault.at(row.number))?;
    }
    if running > 0 {
        reading.jobs.note(format!(
            "jobs still running, kept with their time so far: {running}; `workload.status` can leave them out"
        ));
    }
    table.finish(&mut reading.jobs, reading.options)
}

fn header(text: &Text, reading: &mut Reading) -> Result<Header> {
    if let Some(header) = written_header(text) {
        return Ok(header);
    }
    if is_aligned(text) {
        let message = "this `sacct` output is aligned in columns, which cuts cells short";
        return Err(Fault::new(message).at(1).advise(ADVICE));
    }
    let Some(list) = &reading.options.sacct_fields else {
        return known_fields(text).ok_or_else(|| {
            let message = "no `sacct` header; set `workload.sacct.fields` to the `--format` list";
            Fault::new(message).at(1)
        });
    };
    // A `--format` list may give widths, as in `JobName%30`.
    let fields: Vec<&str> = list.split([',', '|']).filter_map(|f| f.split('%').next()).collect();
    let header = Header::implied(&fields, b'|');
    reading.jobs.shaped_by(&SACCT_FIELDS.decl, Value::text(&header.names.join(",")));
    Ok(header)
}

/// Gives a row's surplus cells to the free-text field that leaves all other cells plausible,
/// provided that every such choice gives the same job.
fn rejoin_free_text(header: &Header, read: Vec<Column>) -> Repair {
    let names = header.names.clone();
    Box::new(move |record| {
        let surplus = record.len() - names.len();
        let mut mended = (0..names.len())
            .filter(|&text| FREE_TEXT.contains(&names[text].as_str()))
            .map(|text| -> ByteRecord {
                record.iter().take(text + 1).chain(record.iter().skip(text + 1 + surplus)).collect()
            })
            .filter(|cells| names.iter().zip(cells).all(|(name, cell)| suits(name, clean(cell))));
        let first = mended.next()?;
        mended.all(|other| read.iter().all(|c| other[c.0] == first[c.0])).then_some(first)
    })
}

struct Columns {
    id: Column,
    submit: Column,
    resources: Column,
    start: Option<Column>,
    end: Option<Column>,
    elapsed: Option<Column>,
    limit: Option<Column>,
    user: Option<Column>,
    partition: Option<Column>,
    state: Option<Column>,
}

impl Columns {
    fn find(header: &Header) -> Result<Self> {
        let lacks = |what: &str| header.fault(format!("this `sacct` export lacks {what}"));
        let require = |names, what| header.any_column(names)?.ok_or_else(|| lacks(what));
        let columns = Self {
            id: require(&["jobid", "jobidraw"], "`JobID`")?,
            submit: require(&["submit"], "`Submit`")?,
            resources: require(&["alloctres", "allocgres", "reqtres"], "`AllocTRES`")?,
            start: header.column("start")?,
            end: header.column("end")?,
            elapsed: header.any_column(&["elapsedraw", "elapsed"])?,
            limit: header.any_column(&["timelimitraw", "timelimit"])?,
            user: header.any_column(&["user", "uid"])?,
            partition: header.column("partition")?,
            state: header.column("state")?,
        };
        match columns.elapsed.or(columns.start.and(columns.end)) {
            Some(_) => Ok(columns),
            None => Err(lacks("`ElapsedRaw`, `Elapsed`, or both `Start` and `End`")),
        }
    }

    fn all(&self) -> Vec<Column> {
        let Self { id, submit, resources, start, end, elapsed, limit, user, partition, state } =
            *self;
        let optional = [start, end, elapsed, limit, user, partition, state];
        [id, submit, resources].into_iter().chain(optional.into_iter().flatten()).collect()
    }

    fn entry<'r>(&self, row: &mut Row<'r>) -> Result<Result<Entry<'r>, Skip>> {
        if row.cell(self.id).contains(&b'.') {
            return Ok(Err(Skip::JobStep));
        }
        let clock = clock(row, self.submit)?;
        let submit_s = row.time_s(self.submit, clock)?;
        let start = row.filled(self.start);
        let status = row.text(self.state)?;
        if start != self.start || status.eq_ignore_ascii_case("pending") {
            return Ok(Err(Skip::NeverStarted));
        }
        let gpus = gpus(row.text(Some(self.resources))?)
            .ok_or_else(|| row.fault(self.resources, "is not a list such as `cpu=8,gres/gpu=2`"))?;
        let duration_s = match (self.elapsed, start.zip(row.filled(self.end))) {
            (Some(elapsed), _) => slurm_duration_s(row, elapsed, Unit::ONE)?,
            (None, Some((start, end))) => {
                let start_s = row.time_s(start, clock)?;
                row.elapsed_s(start_s, end, clock)?
            }
            (None, None) if gpus == 0 => return Ok(Err(Skip::CpuOnly)),
            (None, None) => return Ok(Err(Skip::UnknownDuration)),
        };
        if gpus == 0 {
            // Older Slurm gives a job that was cancelled in the queue a start, equal to its end.
            let never_ran = duration_s == 0.0 && row.cell(self.resources).is_empty();
            return Ok(Err(if never_ran { Skip::NeverStarted } else { Skip::CpuOnly }));
        }
        // A limit may also read `UNLIMITED` or `Partition_Limit`.
        let limit = row.filled(self.limit).filter(|&c| !row.cell(c)[0].is_ascii_alphabetic());
        Ok(Ok(Entry {
            id: row.text(Some(self.id))?,
            submit_s,
            iterations: duration_s,
            gpus,
            user: row.text(self.user)?,
            queue: row.text(self.partition)?,
            status,
            requested_s: limit
                .map(|limit| slurm_duration_s(row, limit, Unit::MINUTE))
                .transpose()?,
            ..Entry::default()
        }))
    }
}

/// Dates, or the seconds since 1970 that `SLURM_TIME_FORMAT=%s` gives.
fn clock(row: &mut Row, submit: Column) -> Result<Clock> {
    // Anything smaller is more likely a spreadsheet's count of days.
    const YEAR_2001_S: f64 = 1e9;
    let is_epoch =
        digits(row.cell(submit)).is_some() && row.number(submit, MAX_TIME_S)? >= YEAR_2001_S;
    Ok(if is_epoch { Clock::Either(Unit::ONE) } else { Clock::Dates })
}

/// Slurm leaves the hours out of a short time.
fn slurm_duration_s(row: &mut Row, column: Column, raw_unit: Unit) -> Result<f64> {
    match *row.cell(column) {
        [m1, m2, b':', s1, s2] => (digits(&[m1, m2]).zip(digits(&[s1, s2])))
            .map(|(minutes, seconds)| (minutes * 60 + seconds) as f64)
            .ok_or_else(|| row.fault(column, "is not a time such as 1:30:00")),
        ref cell if cell.contains(&b':') => row.duration_s(column, raw_unit),
        _ => Ok(raw_unit.convert(row.count(column, MAX_DURATION_S)?)),
    }
}

/// The GPUs in `gres/gpu:a100=2,gres/gpu=2`, which lists them twice, or in the older `gpu:a100:2`.
fn gpus(resources: &str) -> Option<u32> {
    let (mut total, mut by_type) = (None, 0u64);
    for resource in resources.split(',').map(str::trim).filter(|resource| !resource.is_empty()) {
        let (name, count) = resource.rsplit_once('=').or_else(|| resource.rsplit_once(':'))?;
        let (kind, model) = name.split_once(':').map_or((name, None), |(k, m)| (k, Some(m)));
        if kind.eq_ignore_ascii_case("gres/gpu") || kind.eq_ignore_ascii_case("gpu") {
            let count = digits(count.as_bytes())?;
            match model {
                Some(_) => by_type = by_type.saturating_add(count),
                None => total = Some(count),
            }
        }
    }
    // Anything larger is refused with the limit's name.
    Some(total.unwrap_or(by_type).min(u64::from(MAX_GPUS) + 1) as u32)
}
