//! A column of values, each stored once.

use rustc_hash::FxHashMap;

use super::Value;

/// A value's place in its column's dictionary.
pub(crate) type Code = u32;
pub(crate) const NULL: Code = 0;

/// A dictionary-coded column. One that stays null costs no memory.
#[derive(Clone, Debug, Default)]
pub(crate) struct Coded {
    /// The value of code `c` is at `c - 1`.
    pub values: Vec<Value>,
    /// The first values, as far as they are rising integers, such as a range of seeds.
    rising: Vec<i64>,
    /// The others.
    lookup: FxHashMap<Value, Code>,
    /// Rows past the end are null.
    codes: Vec<Code>,
}

impl Coded {
    pub fn intern(&mut self, value: &Value) -> Code {
        if let Value::Int(number) = *value
            && self.rising.len() == self.values.len()
            && self.rising.last().is_none_or(|&last| last < number)
        {
            self.rising.push(number);
        } else if let Some(code) = self.find(value) {
            return code;
        } else {
            self.lookup.insert(value.clone(), self.values.len() as Code + 1);
        }
        self.values.push(value.clone());
        self.values.len() as Code
    }

    pub fn find(&self, value: &Value) -> Option<Code> {
        let among_rising = match *value {
            Value::Int(number) => self.rising.binary_search(&number).ok(),
            Value::Float(number) => {
                Some(self.rising.partition_point(|&whole| (whole as f64) < number))
                    .filter(|&index| index < self.rising.len() && self.values[index] == *value)
            }
            _ => None,
        };
        among_rising.map(|index| index as Code + 1).or_else(|| self.lookup.get(value).copied())
    }

    #[inline]
    pub fn set(&mut self, row: usize, code: Code) {
        if row < self.codes.len() {
            self.codes[row] = code;
        } else {
            self.codes.resize(row, NULL);
            self.codes.push(code);
        }
    }

    pub fn reserve(&mut self, rows: usize) {
        self.codes.reserve(rows);
    }

    pub fn code(&self, row: usize) -> Code {
        self.codes.get(row).copied().unwrap_or(NULL)
    }

    pub fn value(&self, code: Code) -> Option<&Value> {
        self.values.get((code as usize).checked_sub(1)?)
    }

    pub fn number(&self, code: Code) -> Option<f64> {
        self.value(code)?.as_f64()
    }

    pub fn is_unused(&self) -> bool {
        self.codes.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_keeps_its_first_code_whether_or_not_it_rises() {
        let mut column = Coded::default();
        let codes = [2, 5, 5, 9, 2, 3, 12, 9, 3, 12].map(|seed| column.intern(&Value::Int(seed)));
        assert_eq!(codes, [1, 2, 2, 3, 1, 4, 5, 3, 4, 5]);
        let others = [Value::Int(4), Value::Float(5.0), Value::Float(5.5), Value::Float(12.0)];
        assert_eq!(others.map(|value| column.find(&value)), [None, Some(2), None, Some(5)]);
    }
}
