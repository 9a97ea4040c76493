//! A parameter's value, and a column of them.

use std::fmt;
use std::hash::{Hash, Hasher};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// The type of a parameter's column.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ParamType {
    Bool,
    Int,
    Float,
    Text,
    List(Box<ParamType>),
}

/// A parameter's value. Spelling does not matter: `Int(1)` equals `Float(1.0)`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Value {
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
    List(Vec<Value>),
}

impl Value {
    pub(crate) fn as_f64(&self) -> Option<f64> {
        match *self {
            Self::Int(number) => Some(number as f64),
            Self::Float(number) => Some(number),
            _ => None,
        }
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::List(a), Self::List(b)) => a == b,
            _ => self.as_f64().is_some() && self.as_f64() == other.as_f64(),
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Bool(flag) => flag.hash(state),
            Self::Text(text) => text.hash(state),
            Self::List(items) => items.hash(state),
            // Adding zero turns -0.0 into 0.0. Round numbers differ in their high bits only, which
            // the hasher mixes poorly.
            Self::Int(_) | Self::Float(_) => {
                self.as_f64().map(|number| (number + 0.0).to_bits().swap_bytes()).hash(state)
            }
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(flag) => flag.fmt(f),
            Self::Int(number) => number.fmt(f),
            Self::Float(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
            Self::List(items) => {
                let items: Vec<String> = items.iter().map(Self::to_string).collect();
                write!(f, "[{}]", items.join(", "))
            }
        }
    }
}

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
