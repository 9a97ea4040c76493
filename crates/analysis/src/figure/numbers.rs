//! A figure's numbers as CSV: a row for each mark, in full precision and the columns' own units.

use crate::sheet::csv_field;
use crate::stats::Estimate;
use crate::table::{Code, Key};
use crate::{RunTable, Value};

#[derive(Default)]
pub struct Numbers {
    rows: Vec<Vec<Option<Value>>>,
}

impl Numbers {
    /// The columns are those of `keys`, then `others`.
    pub fn new(runs: &RunTable, keys: &[Key], others: &[&str]) -> Self {
        let keys = keys.iter().map(|&key| Value::Text(runs.key_name(key).replace('.', "_")));
        let others = others.iter().map(|&name| Value::from(name));
        Self { rows: vec![keys.chain(others).map(Some).collect()] }
    }

    pub fn push(
        &mut self,
        runs: &RunTable,
        settings: &[(Key, Code)],
        others: impl IntoIterator<Item = Option<Value>>,
    ) {
        let keys = settings.iter().map(|&(key, code)| runs.column(key).value(code).cloned());
        self.rows.push(keys.chain(others).collect());
    }

    pub fn csv(&self) -> String {
        let mut writer = csv::Writer::from_writer(Vec::new());
        for row in &self.rows {
            let fields = row.iter().map(|cell| csv_field(cell.as_ref()));
            writer.write_record(fields).expect("every row has the header's length");
        }
        let bytes = writer.into_inner().expect("writing to memory cannot fail");
        String::from_utf8(bytes).expect("the fields are UTF-8")
    }
}

/// A quantity's name, its value, and the ends of its interval.
pub fn cells(name: &str, estimate: Option<Estimate>) -> [Option<Value>; 4] {
    let interval = estimate.and_then(|estimate| estimate.interval);
    [
        Some(name.into()),
        estimate.map(|estimate| Value::Float(estimate.value)),
        interval.map(|(low, _)| Value::Float(low)),
        interval.map(|(_, high)| Value::Float(high)),
    ]
}

/// The same in words, for a mark's title.
pub fn exactly(name: &str, Estimate { value, interval }: Estimate) -> String {
    match interval {
        Some((low, high)) => format!("{name} = {value} [{low}, {high}]"),
        None => format!("{name} = {value}"),
    }
}
