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
    lookup: FxHashMap<Value, Code>,
    /// Rows past the end are null.
    codes: Vec<Code>,
}

impl Coded {
    pub fn intern(&mut self, value: &Value) -> Code {
        self.find(value).unwrap_or_else(|| {
            self.values.push(value.clone());
            let code = self.values.len() as Code;
            self.lookup.insert(value.clone(), code);
            code
        })
    }

    pub fn find(&self, value: &Value) -> Option<Code> {
        self.lookup.get(value).copied()
    }

    pub fn set(&mut self, row: usize, code: Code) {
        super::set_growing(&mut self.codes, row, code, NULL);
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
