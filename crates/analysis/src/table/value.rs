//! A parameter's value and its type.

use std::fmt;
use std::hash::{Hash, Hasher};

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

/// The words that a spec may give for a number, and what a column of floats holds for each. A limit
/// that is absent is infinity, which sorts and compares as it should. Young's checkpoint interval
/// differs from job to job, so it has no place among the numbers, and goes before them.
const WORDS: [(&str, f64); 2] = [("unlimited", f64::INFINITY), ("young", f64::NEG_INFINITY)];

pub(crate) fn number_of_word(text: &str) -> Option<f64> {
    WORDS.iter().find(|&&(word, _)| word == text).map(|&(_, number)| number)
}

impl Value {
    /// The word that a float stands for.
    pub(crate) fn word(&self) -> Option<&'static str> {
        WORDS.iter().find(|&&(_, number)| self.as_f64() == Some(number)).map(|&(word, _)| word)
    }

    /// The number that a column of floats holds for this value.
    pub(crate) fn as_limit(&self) -> Option<f64> {
        self.as_f64().or_else(|| number_of_word(self.as_str()?))
    }

    pub(crate) fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(flag) = *self { Some(flag) } else { None }
    }

    pub(crate) fn as_i64(&self) -> Option<i64> {
        if let Self::Int(number) = *self { Some(number) } else { None }
    }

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
            Self::Float(number) => match self.word() {
                Some(word) => f.write_str(word),
                None => number.fmt(f),
            },
            Self::Text(text) => text.fmt(f),
            Self::List(items) => {
                let items: Vec<String> = items.iter().map(Self::to_string).collect();
                write!(f, "[{}]", items.join(", "))
            }
        }
    }
}
