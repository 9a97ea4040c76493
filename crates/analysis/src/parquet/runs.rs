//! `runs.parquet`, written and read back.

use std::fs::File;
use std::io::{self, Write};

use polars::prelude::{Column, DataType, ParquetReader, SerReader};
use polars_parquet::write::KeyValue;
use serde::{Deserialize, Serialize};

use super::to_io;
use crate::table::{OVERLOADED, column};
use crate::{Baseline, Error, Presentation, RunTable, Schema, figure};

const METADATA_KEY: &str = "gpusweep";
const FORMAT: u32 = 2;

/// A file without a format does not say which parameters its spec may have left unset. These are
/// the ones that could be, when it was written. One that starts with a dot is a table entry's field.
const OPTIONAL_IN_FORMAT_1: [&str; 34] = [
    "cluster.nodes_per_switch",
    "cluster.cpus_per_node",
    "cluster.memory_gb",
    "cluster.price_per_node_hour",
    "workload.sample_jobs",
    "workload.queue",
    "workload.user",
    "workload.status",
    "workload.from_s",
    "workload.until_s",
    "workload.from_date",
    "workload.until_date",
    "workload.columns.start",
    "workload.columns.end",
    "workload.date_format",
    "workload.decimal_mark",
    "workload.sacct.fields",
    "workload.gavel.throughputs",
    "workload.pai.jobs",
    "overhead.restart_s",
    "network.node_gbps",
    "network.switch_gbps",
    "autoscaler.menu",
    "autoscaler.upscaling_speed",
    "gittins.samples",
    "fair_share.checkpoint_s",
    "fair_share.starvation_timeout_s",
    "fair_share.default_class",
    "fair_share.init_workers",
    ".max_workers",
    ".cpus",
    ".memory_gb",
    ".cap_gpus",
    ".matches",
];

/// What the spec asked to be shown, for the commands that read the file later.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredPresentation {
    pub baseline: Option<Baseline>,
    /// The metrics in the spec's figures.
    #[serde(default)]
    pub plotted: Vec<String>,
}

impl StoredPresentation {
    pub fn new(runs: &RunTable, presentation: &Presentation) -> Self {
        Self {
            baseline: presentation.baseline.clone(),
            plotted: figure::plotted(runs, presentation),
        }
    }
}

/// What the columns alone do not say, stored as JSON in the file's footer.
#[derive(Serialize, Deserialize)]
struct Metadata {
    format: Option<u32>,
    #[serde(flatten)]
    schema: Schema,
    #[serde(flatten)]
    stored: StoredPresentation,
}

pub fn write(
    sink: &mut (dyn Write + Send),
    runs: &RunTable,
    stored: &StoredPresentation,
) -> io::Result<()> {
    let metadata =
        Metadata { format: Some(FORMAT), schema: runs.schema.clone(), stored: stored.clone() };
    let entry = KeyValue::new(METADATA_KEY.into(), serde_json::to_string(&metadata)?);
    super::write(sink, runs.frame(), Some(entry))
}

pub fn read(file: File) -> io::Result<(RunTable, StoredPresentation)> {
    let footer = ParquetReader::new(file.try_clone()?).get_metadata().map_err(to_io)?.clone();
    let json = footer.key_value_metadata.iter().flatten().find(|entry| entry.key == METADATA_KEY);
    let json = json.and_then(|entry| entry.value.as_deref()).ok_or_else(|| {
        io::Error::other("it was not written by `gpusweep run`, or another program rewrote it")
    })?;
    let Metadata { format, mut schema, stored } = serde_json::from_str(json)?;
    if format > Some(FORMAT) {
        return Err(io::Error::other("a later release of gpusweep wrote it"));
    }
    if format.is_none() {
        for param in &mut schema.params {
            let is_named = |name: &&str| param.key.ends_with(name);
            param.may_be_unset = OPTIONAL_IN_FORMAT_1.iter().any(is_named);
        }
    }

    // A column at a time, since the reader gives even one that is all null its full size.
    let read_column = |name: &str, dtype: &DataType| {
        let nulls = Column::full_null(name.into(), footer.num_rows, dtype);
        if name == OVERLOADED && format.is_none() {
            return Ok(nulls);
        }
        let file = file.try_clone().map_err(|cause| Error::Invalid(cause.to_string()))?;
        let mut reader = ParquetReader::new(file);
        reader.set_metadata(footer.clone());
        let frame = reader.with_columns(Some(vec![name.into()])).finish()?;
        let column = frame.column(name)?;
        if column.dtype() != dtype {
            return Err(Error::Invalid(format!("the column `{name}` is not of type {dtype}")));
        }
        Ok(if column::is_unused(column) { nulls } else { column.rechunk() })
    };
    let runs = RunTable::from_columns(schema, read_column).map_err(io::Error::other)?;
    Ok((runs, stored))
}
