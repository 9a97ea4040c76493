//! `runs.parquet`.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use super::arrays::{self, INT, REAL, TEXT};
use super::{Column, write_columns};
use crate::table::{Code, hex};
use crate::{Baseline, MetricId, ParamType, RunTable, Schema, Status};

/// What the columns alone do not say, stored as JSON in the file's footer.
#[derive(Serialize, Deserialize)]
struct Metadata {
    #[serde(flatten)]
    schema: Schema,
    baseline: Option<Baseline>,
}

pub fn write(sink: impl Write, runs: &RunTable, baseline: Option<&Baseline>) -> io::Result<()> {
    let mut columns: Vec<Column> = vec![
        ("hash".into(), TEXT, Box::new(|rows| arrays::texts(runs.hashes[rows].iter().map(hex)))),
        (
            "label".into(),
            TEXT,
            Box::new(|rows| arrays::coded(&runs.labels, &ParamType::Text, rows)),
        ),
        (
            "status".into(),
            TEXT,
            Box::new(|rows| {
                let codes: Vec<Code> = runs.statuses[rows].iter().map(|&s| s as Code + 1).collect();
                arrays::dictionary(&codes, arrays::texts(Status::ALL.map(Status::name)))
            }),
        ),
    ];
    for (param, column) in runs.schema.params.iter().zip(&runs.params) {
        let build = move |rows| arrays::coded(column, &param.kind, rows);
        columns.push((param.column_name(), arrays::data_type(&param.kind), Box::new(build)));
    }
    for (index, metric) in runs.schema.metrics.iter().enumerate() {
        let build = move |rows: std::ops::Range<usize>| {
            let values = rows.map(|row| runs.metric(row, MetricId(index)).unwrap_or(f64::NAN));
            let values: Vec<f64> = values.collect();
            if metric.is_count { arrays::counts(&values) } else { arrays::reals(values) }
        };
        columns.push((
            metric.name.clone(),
            if metric.is_count { INT } else { REAL },
            Box::new(build),
        ));
    }
    let metadata = Metadata { schema: runs.schema.clone(), baseline: baseline.cloned() };
    write_columns(sink, runs.len(), &columns, Some(serde_json::to_string(&metadata)?))
}
