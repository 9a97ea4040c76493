//! The typed value of a parameter.

use std::fmt;
use std::sync::Arc;

/// A parameter's value, cheap to clone. It has the type of its declaration: a float parameter
/// written `1` is `Float(1.0)`.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Bool(bool),
    Int(i64),
    Float(f64),
    /// A word that the program knows, such as a declared choice.
    Word(&'static str),
    /// Free text or a path.
    Text(Arc<str>),
    List(Arc<[Value]>),
}

impl Value {
    /// The value of a limit that is absent.
    pub const UNLIMITED: Self = Self::Word("unlimited");

    /// The word for Young's checkpoint interval, in place of a number.
    pub const YOUNG: &str = "young";

    pub fn is_unlimited(&self) -> bool {
        self.same_as(&Self::UNLIMITED)
    }

    pub fn text(text: &str) -> Self {
        Self::Text(text.into())
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Word(word) => Some(word),
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Self::Float(number) => Some(number),
            Self::Int(number) => Some(number as f64),
            _ => None,
        }
    }

    /// Equality that ignores spelling: `1` equals `1.0`, and a word equals the same text.
    #[inline]
    pub fn same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::List(a), Self::List(b)) => {
                a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.same_as(b))
            }
            (Self::Word(_) | Self::Text(_), _) => self.as_str() == other.as_str(),
            _ => self.as_f64().is_some() && self.as_f64() == other.as_f64(),
        }
    }
}

/// Text shows bare, and callers rely on that to match names and to find files. The hashed form is
/// defined separately.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(flag) => flag.fmt(f),
            Self::Int(number) => number.fmt(f),
            Self::Float(number) => number.fmt(f),
            Self::Word(word) => word.fmt(f),
            Self::Text(text) => text.fmt(f),
            Self::List(items) => {
                let items: Vec<String> = items.iter().map(Self::to_string).collect();
                write!(f, "[{}]", items.join(", "))
            }
        }
    }
}

/// A Rust type that a parameter can be read as.
pub trait FromValue: Sized {
    /// `None` when the value has another type. The argument is `None` for an unset parameter.
    fn from_value(value: Option<&Value>) -> Option<Self>;
}

impl FromValue for bool {
    fn from_value(value: Option<&Value>) -> Option<Self> {
        match value? {
            Value::Bool(flag) => Some(*flag),
            _ => None,
        }
    }
}

impl FromValue for i64 {
    fn from_value(value: Option<&Value>) -> Option<Self> {
        match value? {
            Value::Int(number) => Some(*number),
            _ => None,
        }
    }
}

impl FromValue for u32 {
    fn from_value(value: Option<&Value>) -> Option<Self> {
        i64::from_value(value)?.try_into().ok()
    }
}

impl FromValue for f64 {
    fn from_value(value: Option<&Value>) -> Option<Self> {
        value?.as_f64()
    }
}

impl FromValue for Arc<str> {
    fn from_value(value: Option<&Value>) -> Option<Self> {
        match value? {
            Value::Text(text) => Some(Arc::clone(text)),
            Value::Word(word) => Some((*word).into()),
            _ => None,
        }
    }
}

impl FromValue for &'static str {
    fn from_value(value: Option<&Value>) -> Option<Self> {
        match value? {
            Value::Word(word) => Some(word),
            _ => None,
        }
    }
}

impl<T: FromValue> FromValue for Vec<T> {
    fn from_value(value: Option<&Value>) -> Option<Self> {
        match value? {
            Value::List(items) => items.iter().map(|item| T::from_value(Some(item))).collect(),
            _ => None,
        }
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Option<&Value>) -> Option<Self> {
        match value {
            None => Some(None),
            Some(_) => T::from_value(value).map(Some),
        }
    }
}
