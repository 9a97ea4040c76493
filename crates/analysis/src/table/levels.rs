//! polars' group-by, and a column seen as a factor: its distinct values, and which one each row has.

use polars::prelude::{Column, DataFrame};

use super::{Value, column, indices};

/// A value's place among its column's [`Levels`], from 1.
pub(crate) type Code = u32;
pub(crate) const NULL: Code = 0;

/// Filters, baselines and figures place runs by these small numbers, whatever the column's type.
#[derive(Clone, Debug)]
pub(crate) struct Levels {
    /// As first met. The value of code `c` is at `c - 1`.
    pub values: Vec<Value>,
    /// By row, or just one for a scalar column.
    codes: Vec<Code>,
}

impl Levels {
    pub fn of(column: &Column) -> Self {
        let column = match column {
            Column::Scalar(_) => {
                let values: Vec<_> =
                    column::values(&column.head(Some(1))).into_iter().flatten().collect();
                return Self { codes: vec![values.len() as Code], values };
            }
            column => column,
        };
        let groups = group_by(vec![column.clone()]);
        let firsts: Vec<usize> = groups.iter().map(|rows| rows[0]).collect();
        let distinct = column::values(&column::take(column, &indices(&firsts)));
        let mut levels = Self { values: Vec::new(), codes: vec![NULL; column.len()] };
        for (rows, value) in groups.into_iter().zip(distinct) {
            let Some(value) = value else { continue };
            levels.values.push(value);
            for row in rows {
                levels.codes[row] = levels.values.len() as Code;
            }
        }
        levels
    }

    pub fn find(&self, value: &Value) -> Option<Code> {
        self.values.iter().position(|known| known == value).map(|index| index as Code + 1)
    }

    #[inline]
    pub fn code(&self, row: usize) -> Code {
        self.codes[if self.codes.len() == 1 { 0 } else { row }]
    }

    pub fn value(&self, code: Code) -> Option<&Value> {
        self.values.get((code as usize).checked_sub(1)?)
    }

    pub fn number(&self, code: Code) -> Option<f64> {
        self.value(code)?.as_f64()
    }

    /// Numbers in rising order, then the others as they were.
    pub fn sort(&self, codes: &mut [Code]) {
        codes.sort_by(|&a, &b| match (self.number(a), self.number(b)) {
            (Some(a), Some(b)) => a.total_cmp(&b),
            (a, b) => b.is_some().cmp(&a.is_some()),
        });
    }
}

/// The rising rows of each distinct combination of `keys`, in the order of their first rows.
pub(super) fn group_by(keys: Vec<Column>) -> Vec<Vec<usize>> {
    // On this thread: polars' own pool knows nothing of `--threads` or of a Slurm allocation.
    let frame = DataFrame::empty();
    let grouped = frame.group_by_with_series(keys, false, true);
    let groups = grouped.expect("the keys have one length and a type that can be grouped");
    let groups = groups.get_groups().as_ref().clone().into_idx();
    groups.all().iter().map(|rows| rows.iter().map(|&row| row as usize).collect()).collect()
}
