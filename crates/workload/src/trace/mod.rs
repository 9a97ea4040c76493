//! Reading trace files.
//!
//! A reader forgives whatever cannot change the meaning of a file and refuses whatever could: each
//! row becomes a job, is counted under a [`Skip`] reason, or stops the reading with its number.

pub(crate) mod applications;
mod asked;
mod builder;
mod columnar;
mod date;
mod error;
pub(crate) mod fault_log;
mod formats;
mod gavel;
mod header;
mod layouts;
mod limits;
mod lines;
pub(crate) mod node_list;
mod number;
mod options;
mod pai;
mod philly;
mod pods;
mod pollux;
mod rates;
mod row;
mod sacct;
mod skip;
pub(crate) mod slurm;
mod stragglers;
mod swf;
mod table;
mod text;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use gpusweep_sim::config::{ConfigError, Decl, Identity, Settings, Value};
use gpusweep_sim::{Names, Workload};

pub(crate) use asked::PART_NAMES;
pub(crate) use builder::status_word;
pub(crate) use date::{date_text, year_first_date};
pub(crate) use error::{Result, listed, quoted};
pub(crate) use formats::{FORMAT_NAMES, FORMATS, Format};
pub(crate) use number::{GPU_UNITS, TIME_UNITS};
pub(crate) use options::Options;
pub(crate) use rates::{read_gavel_rates, read_rates};
pub use skip::Skip;
pub use stragglers::Stragglers;
pub(crate) use text::Text;

use crate::params::{FORMAT, TRACE};
use crate::{Library, PublishedSet};
use builder::Builder;
use error::Fault;
use header::Header;
use table::Table;

/// A parsed file. It has no jobs only if rows were skipped.
#[derive(Debug)]
pub(crate) struct Trace {
    pub format: &'static Format,
    pub hash: [u8; 32],
    pub workload: Arc<Workload>,
    pub statuses: Names,
    /// For each job, an index into `statuses`.
    pub status_of_job: Vec<Option<u32>>,
    /// Time 0 in seconds since 1970, when the file has dates.
    pub origin_s: Option<f64>,
    /// The first end in an export of a time window, before the origin is taken off.
    export_began_by_s: Option<f64>,
    pub skipped: BTreeMap<Skip, u64>,
    notes: Vec<String>,
    /// The parameters that shaped these jobs.
    shaped_by: Vec<Shaping>,
}

#[derive(Debug)]
struct Shaping {
    decl: &'static Decl,
    value: Value,
    /// The hash of the file that `value` names.
    content: Option<[u8; 32]>,
}

/// What a format's reader works with, beside the text.
struct Reading<'a> {
    /// The trace's path as the spec gives it.
    given: &'a str,
    options: &'a Options,
    library: &'a Library,
    jobs: Builder,
}

pub(crate) fn read(
    given: &str,
    path: &Path,
    options: &Options,
    library: &Library,
) -> Result<Trace, ConfigError> {
    let mut reading = Reading { given, options, library, jobs: Builder::new(options) };
    Text::parse(path, |text| {
        let format = Format::of(text, options)?;
        format.read(text, &mut reading)?;
        Ok((format, text.ends_mid_line()))
    })
    .and_then(|((format, ends_mid_line), hash)| {
        // A file cut inside its last cell looks sound, save for this.
        if ends_mid_line && !PublishedSet::any_has(hash) {
            reading.jobs.note("the last row has no line end; check that the file is not cut off");
        }
        reading.jobs.finish(format, hash)
    })
    .map_err(|fault| fault.blame(TRACE.decl.name, path))
}

/// Job sizes in GPU-seconds, in the file's order.
pub(crate) fn read_samples(text: &mut Text) -> Result<Vec<f64>> {
    let header = Header::find(text, &["duration"])?;
    let column = header.require("duration")?;
    let options = Options { ignores_decimal_mark: true, ..Options::default() };
    let mut table = Table::below(text, header, &options)?;
    let mut sizes = Vec::new();
    while let Some(mut row) = table.next()? {
        sizes.push(row.number(column, number::MAX_COUNT)?);
    }
    table.check()?;
    if sizes.is_empty() {
        return Err(Fault::new("no samples below the header"));
    }
    Ok(sizes)
}

impl Trace {
    /// Puts in use the file's content, its reader, and the parameters that the reader heeded.
    pub fn record(&self, settings: &mut Settings) {
        settings.pin(TRACE.decl.name, Identity::Content(self.hash));
        settings.resolve(&FORMAT.decl, Value::Word(self.format.name));
        settings.depend_on(self.format.component());
        for Shaping { decl, value, content } in &self.shaped_by {
            settings.resolve(decl, value.clone());
            if let Some(hash) = content {
                settings.pin(decl.name, Identity::Content(*hash));
            }
        }
    }

    /// Why this trace cannot be replayed, if it cannot.
    pub fn emptiness(&self) -> Option<String> {
        let rows = || skip::counted(&self.skipped);
        self.workload.jobs.is_empty().then(|| format!("no job is left after skipping {}", rows()))
    }

    pub fn warnings(&self) -> Vec<String> {
        let skipped = (!self.skipped.is_empty()).then(|| {
            format!(
                "skipped {}; jobs kept: {}",
                skip::counted(&self.skipped),
                self.workload.jobs.len()
            )
        });
        skipped.into_iter().chain(self.notes.iter().cloned()).collect()
    }
}
