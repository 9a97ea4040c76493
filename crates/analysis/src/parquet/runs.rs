//! `runs.parquet`, written and read back.

use std::fs::File;
use std::io::{self, Write};

use polars::io::parquet::metadata::FileMetadataRef;
use polars::prelude::{ParquetReader, SerReader};
use polars_arrow::array::{
    Array, BooleanArray, Float64Array, Int64Array, ListArray, Utf8ViewArray,
};
use serde::{Deserialize, Serialize};

use super::arrays::{self, INT, REAL, TEXT};
use super::{Columns, METADATA_KEY, to_io};
use crate::table::{Code, Key};
use crate::{Baseline, MetricId, ParamId, RunTable, Schema, Status, Value};

/// What the columns alone do not say, stored as JSON in the file's footer.
#[derive(Serialize, Deserialize)]
struct Metadata {
    #[serde(flatten)]
    schema: Schema,
    baseline: Option<Baseline>,
}

pub fn write(sink: impl Write, runs: &RunTable, baseline: Option<&Baseline>) -> io::Result<()> {
    let mut columns = Columns::default();
    columns.add("hash", TEXT, |rows| arrays::hashes(&runs.hashes[rows]));
    columns.add_key(runs, Key::Label, |row| row);
    columns.add("status", TEXT, |rows| {
        let codes: Vec<Code> =
            runs.statuses[rows].iter().map(|&status| status as Code + 1).collect();
        arrays::dictionary(&codes, arrays::texts(Status::ALL.map(Status::name)))
    });
    for key in runs.keys().filter(|&key| key != Key::Label) {
        columns.add_key(runs, key, |row| row);
    }
    for (index, metric) in runs.schema.metrics.iter().enumerate() {
        columns.add(&metric.name, if metric.is_count { INT } else { REAL }, move |rows| {
            if runs.is_unused(MetricId(index)) {
                return arrays::nulls();
            }
            let values = rows.map(|row| runs.metric(row, MetricId(index)).unwrap_or(f64::NAN));
            let values: Vec<f64> = values.collect();
            if metric.is_count { arrays::counts(&values) } else { arrays::reals(values) }
        });
    }
    let metadata = Metadata { schema: runs.schema.clone(), baseline: baseline.cloned() };
    columns.write(sink, runs.len(), Some(serde_json::to_string(&metadata)?))
}

pub fn read(file: File) -> io::Result<(RunTable, Option<Baseline>)> {
    let footer = ParquetReader::new(file.try_clone()?).get_metadata().map_err(to_io)?.clone();

    let json = footer.key_value_metadata.iter().flatten().find(|entry| entry.key == METADATA_KEY);
    let json = json.and_then(|entry| entry.value.as_deref()).ok_or_else(|| {
        io::Error::other("it was not written by `gpusweep run`, or another program rewrote it")
    })?;
    let Metadata { schema, baseline } = serde_json::from_str(json)?;
    let source = Source { file, footer };

    let mut runs = RunTable::new(schema.clone()).map_err(io::Error::other)?;
    let mut hashes = vec![];
    source.for_each_cell("hash", |_, hash| {
        hashes.extend(hash.as_str().and_then(|hex| blake3::Hash::from_hex(hex).ok()));
    })?;
    if hashes.len() != source.footer.num_rows {
        return Err(io::Error::other("a row has no valid hash"));
    }
    for hash in hashes {
        runs.push(hash.into(), None);
    }
    source.for_each_cell("label", |row, label| {
        let code = runs.labels.intern(&label);
        runs.labels.set(row, code);
    })?;
    source.for_each_cell("status", |row, name| {
        let status = Status::ALL.into_iter().find(|status| Some(status.name()) == name.as_str());
        runs.set_status(row, status.unwrap_or(Status::Failed));
    })?;
    for (index, param) in schema.params.iter().enumerate() {
        let set = |row, value| runs.set_param(row, ParamId(index), &value);
        source.for_each_cell(&param.column_name(), set)?;
    }
    for (index, metric) in schema.metrics.iter().enumerate() {
        source.for_each_cell(&metric.name, |row, value| {
            runs.set_metric(row, MetricId(index), value.as_f64().unwrap_or(f64::NAN));
        })?;
    }
    Ok((runs, baseline))
}

/// Read a column at a time, since polars gives even an all-null column its full size.
struct Source {
    file: File,
    footer: FileMetadataRef,
}

impl Source {
    /// Visits the cells that are not null.
    fn for_each_cell(&self, name: &str, mut visit: impl FnMut(usize, Value)) -> io::Result<()> {
        let mut reader = ParquetReader::new(self.file.try_clone()?);
        reader.set_metadata(self.footer.clone());
        let frame = reader.with_columns(Some(vec![name.into()])).finish().map_err(to_io)?;
        let mut start = 0;
        for chunk in frame.column(name).map_err(to_io)?.as_materialized_series().chunks() {
            for_each_value(chunk.as_ref(), &mut |index, value| visit(start + index, value));
            start += chunk.len();
        }
        Ok(())
    }
}

fn for_each_value(array: &dyn Array, visit: &mut dyn FnMut(usize, Value)) {
    if array.null_count() == array.len() {
        return;
    }
    let validity = array.validity();
    let valid = (0..array.len()).filter(|&index| validity.is_none_or(|bits| bits.get_bit(index)));
    let any = array.as_any();
    if let Some(numbers) = any.downcast_ref::<Float64Array>() {
        valid.for_each(|index| visit(index, Value::Float(numbers.value(index))));
    } else if let Some(numbers) = any.downcast_ref::<Int64Array>() {
        valid.for_each(|index| visit(index, Value::Int(numbers.value(index))));
    } else if let Some(flags) = any.downcast_ref::<BooleanArray>() {
        valid.for_each(|index| visit(index, Value::Bool(flags.value(index))));
    } else if let Some(texts) = any.downcast_ref::<Utf8ViewArray>() {
        valid.for_each(|index| visit(index, texts.value(index).into()));
    } else if let Some(lists) = any.downcast_ref::<ListArray<i64>>() {
        for index in valid {
            let mut items = Vec::new();
            for_each_value(lists.value(index).as_ref(), &mut |_, item| items.push(item));
            visit(index, Value::List(items));
        }
    }
}
