//! Gavel's traces, which give steps, and the throughput table that turns steps into time.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::path::Path;
use std::sync::Arc;

use gpusweep_sim::config::{ConfigError, Value};
use serde::Deserialize;

use super::builder::Entry;
use super::error::{Fault, Result, quoted};
use super::header::Header;
use super::number::{MAX_COUNT, MAX_GPUS, MAX_TIME_S};
use super::table::Table;
use super::{Reading, Skip, Text};
use crate::params::{DEFAULT_GAVEL_GPU, GAVEL_GPU, GAVEL_THROUGHPUTS};

#[rustfmt::skip]
const LAYOUTS: [&[&str]; 2] = [
    &["job_type", "command", "steps_flag", "needs_data", "steps", "arrival", "gpus"],
    &["job_type", "command", "folder", "steps_flag", "needs_data", "steps", "gpus", "weight", "slo",
        "arrival"],
];

/// By a key such as `('ResNet-18 (batch size 16)', 1)`.
type Throughputs = BTreeMap<String, Throughput>;

#[derive(Deserialize)]
struct Throughput {
    /// Steps per second when the job shares its GPUs with no other.
    #[serde(rename = "null")]
    alone: f64,
}

pub(super) fn recognise(text: &Text) -> bool {
    header(text).is_some()
}

fn header(text: &Text) -> Option<Header> {
    Header::by_first_row(text, |cells| {
        let width = cells.iter().rposition(|cell| !cell.is_empty())? + 1;
        let names = LAYOUTS.into_iter().find(|names| names.len() == width)?;
        let flag = &cells[names.iter().position(|&name| name == "steps_flag")?];
        let word = flag.strip_prefix('-')?.trim_start_matches('-');
        word.starts_with(char::is_alphabetic).then_some(names)
    })
}

pub(super) fn read(text: &mut Text, reading: &mut Reading) -> Result<()> {
    let header = header(text).ok_or_else(|| {
        Fault::new("a Gavel trace has rows of 7 or 10 tab-separated cells, and no header").at(1)
    })?;
    let throughputs = throughputs(reading)?;
    let [job_type, steps, arrival, gpus] =
        header.require_all(["job_type", "steps", "arrival", "gpus"])?;
    let mut table = Table::below(text, header, reading.options)?;
    while let Some(mut row) = table.next()? {
        let model = &row.text(Some(job_type))?.replace('\u{a0}', " ");
        let gpus = row.whole(gpus, MAX_GPUS)?;
        let (submit_s, steps) = (row.number(arrival, MAX_TIME_S)?, row.count(steps, MAX_COUNT)?);
        match throughputs.get(&format!("('{model}', {gpus})")).filter(|rate| rate.alone > 0.0) {
            Some(rate) => {
                let iterations = steps / rate.alone;
                let entry = Entry { submit_s, iterations, gpus, model, ..Entry::default() };
                reading.jobs.add(&entry).map_err(|fault| fault.at(row.number))?;
            }
            None => reading.jobs.skip(Skip::NoThroughput),
        }
    }
    table.finish(&mut reading.jobs, reading.options)
}

fn throughputs(reading: &mut Reading) -> Result<Throughputs, ConfigError> {
    let key = GAVEL_THROUGHPUTS.decl.name;
    let given = reading.options.gavel_throughputs.clone().unwrap_or_else(|| {
        let beside = Path::new(reading.given).with_file_name("simulation_throughputs.json");
        Arc::from(beside.to_string_lossy())
    });
    let parse = |text: &mut Text| -> Result<BTreeMap<String, Throughputs>> {
        text.expect_json();
        Ok(serde_json::from_reader(BufReader::new(text))?)
    };
    let (mut by_gpu, hash) = reading.library.read(key, &given, parse).map_err(|error| {
        let message = format!("{error} (a Gavel trace needs its throughput table, `{key}`)");
        ConfigError::new(&[key, crate::params::TRACE.decl.name], message)
    })?;
    let gpu = reading.options.gavel_gpu.as_deref().unwrap_or(DEFAULT_GAVEL_GPU);
    reading.jobs.shaped_by_file(&GAVEL_THROUGHPUTS.decl, &given, hash);
    reading.jobs.shaped_by(&GAVEL_GPU.decl, Value::text(gpu));
    by_gpu.remove(gpu).ok_or_else(|| {
        let known: Vec<&String> = by_gpu.keys().collect();
        let message = format!("`{given}` has no GPU type `{gpu}`; it has {}", quoted(&known));
        ConfigError::new(&[GAVEL_GPU.decl.name, key], message)
    })
}
