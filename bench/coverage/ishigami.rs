//! How far `compare --effects` is from the known Sobol indices of the Ishigami function.

use std::error::Error;
use std::f64::consts::PI;

use gpusweep_analysis::{ParamType, Presentation, Query, Results, RunTable, Schema, Status, Value};
use serde_json::json;

const NAMES: [&str; 3] = ["x1", "x2", "x3"];
const A: f64 = 7.0;
const B: f64 = 0.1;
const POINTS: [u32; 3] = [128, 256, 1024];
const DESIGNS: u32 = 20;

pub fn rows() -> Result<Vec<serde_json::Value>, Box<dyn Error>> {
    let pi_4 = PI * PI * PI * PI;
    let first = (1.0 + B * pi_4 / 5.0) * (1.0 + B * pi_4 / 5.0) / 2.0;
    let second = A * A / 8.0;
    let joint = 8.0 * B * B * pi_4 * pi_4 / 225.0;
    let variance = first + second + joint;
    let known = [("alone", [first, second, 0.0]), ("total", [first + joint, second, joint])];

    let mut rows = Vec::new();
    for points in POINTS {
        let mut worst: f64 = 0.0;
        for seed in 1..=DESIGNS {
            let effects = sweep(points, seed)?.effects(&Query::default())?.sheet.json();
            for (at, name) in NAMES.into_iter().enumerate() {
                let row =
                    effects.as_array().into_iter().flatten().find(|row| row["parameter"] == name);
                for (column, parts) in known {
                    let found =
                        row.and_then(|row| row[column].as_f64()).ok_or("an index is missing")?;
                    worst = worst.max((found - parts[at] / variance).abs());
                }
            }
        }
        rows.push(json!({ "points": points, "designs": DESIGNS, "worst": worst }));
    }
    Ok(rows)
}

/// The function over the sequence that `[sample]` draws from.
fn sweep(points: u32, seed: u32) -> Result<Results, Box<dyn Error>> {
    let mut schema = Schema::new("ishigami");
    let params = NAMES.map(|name| schema.add_param(name, ParamType::Float));
    let metric = schema.add_metric("y", false);
    let mut runs = RunTable::new(schema, (0..points).map(|_| [0; 32]))?;

    let draw = |at, axis| PI * (2.0 * f64::from(sobol_burley::sample(at, axis, seed)) - 1.0);
    for (axis, param) in (0..).zip(params) {
        let values: Vec<Value> = (0..points).map(|at| Value::Float(draw(at, axis))).collect();
        runs.set_param(param, values.iter().map(Some));
    }
    let ishigami = |at| {
        let [x1, x2, x3] = [0, 1, 2].map(|axis| draw(at, axis));
        libm::sin(x1) * (1.0 + B * libm::pow(x3, 4.0)) + A * libm::pow(libm::sin(x2), 2.0)
    };
    runs.set_metric(metric, &(0..points).map(ishigami).collect::<Vec<_>>());
    runs.set_statuses(&vec![Status::Ok; points as usize]);
    Ok(Results::new(runs, &Presentation::default()))
}
