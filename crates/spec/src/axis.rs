//! A parameter with the values that it takes. A fixed setting is an axis of one value.

use std::sync::Arc;

use gpusweep_sim::config::{Decl, Value};
use rust_decimal::Decimal;

use crate::diagnostic::Span;

pub(crate) const RANGE_KEYS: [&str; 3] = ["from", "to", "step"];

#[derive(Clone, Debug)]
pub(crate) struct Axis {
    pub key: Arc<str>,
    pub decl: &'static Decl,
    pub key_span: Span,
    pub values: Values,
}

#[derive(Clone, Debug)]
pub(crate) enum Values {
    /// Never empty.
    Listed(Vec<(Value, Span)>),
    Stepped(Steps, Span),
}

impl Values {
    pub fn len(&self) -> usize {
        match self {
            Self::Listed(values) => values.len(),
            Self::Stepped(steps, _) => steps.count,
        }
    }

    pub fn get(&self, index: usize) -> Value {
        match self {
            Self::Listed(values) => values[index].0.clone(),
            Self::Stepped(steps, _) => steps.get(index),
        }
    }

    pub fn span(&self, index: usize) -> Span {
        match self {
            Self::Listed(values) => values[index].1,
            Self::Stepped(_, span) => *span,
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Value> {
        (0..self.len()).map(|index| self.get(index))
    }

    pub fn contains(&self, value: &Value) -> bool {
        match self {
            Self::Listed(values) => values.iter().any(|(listed, _)| listed.same_as(value)),
            Self::Stepped(steps, _) => steps.contains(value),
        }
    }
}

/// An inclusive range, stepped in decimal so that 0.1 + 0.2 is the number written 0.3.
#[derive(Clone, Debug)]
pub(crate) struct Steps {
    /// The spec's `from`, `to` and `step`: all integers, or all floats.
    pub written: [Value; 3],
    /// `from` and `step` are in units of ten to the minus `scale`.
    from: i128,
    step: i128,
    scale: u32,
    /// At least 1. It saturates, as only the limit on points looks at a huge one.
    pub count: usize,
}

impl Steps {
    pub fn new(written: [Value; 3]) -> Result<Self, &'static str> {
        const TOO_FINE: &str = "this range needs more than 28 digits";
        // A float displays as the shortest decimal that reads back to it: the one that was typed.
        let decimal =
            |at: usize| Decimal::from_str_exact(&written[at].to_string()).or(Err(TOO_FINE));
        let (from, to, step) = (decimal(0)?, decimal(1)?, decimal(2)?);
        let scale = from.scale().max(to.scale()).max(step.scale());
        let units = |number: Decimal| {
            number.mantissa().checked_mul(10_i128.pow(scale - number.scale())).ok_or(TOO_FINE)
        };
        let (from, to, step) = (units(from)?, units(to)?, units(step)?);
        let length = to.checked_sub(from).ok_or(TOO_FINE)?;
        if step == 0 {
            return Err("a range's `step` cannot be 0");
        }
        if length.signum() == -step.signum() {
            return Err("this range is empty: `step` leads away from `to`");
        }
        let count = usize::try_from(length / step).unwrap_or(usize::MAX).saturating_add(1);
        Ok(Self { written, from, step, scale, count })
    }

    pub fn get(&self, index: usize) -> Value {
        let units = self.from + self.step * index as i128;
        if matches!(self.written[0], Value::Int(_)) {
            return Value::Int(units as i64);
        }
        let written = format!("{units}e-{}", self.scale);
        Value::Float(written.parse().expect("digits and an exponent are a float"))
    }

    fn contains(&self, value: &Value) -> bool {
        let index = match *value {
            Value::Int(number) => (i128::from(number) - self.from) / self.step,
            Value::Float(number) => {
                let units = number * 10_i128.pow(self.scale) as f64;
                ((units - self.from as f64) / self.step as f64).round() as i128
            }
            _ => return false,
        };
        usize::try_from(index).is_ok_and(|at| at < self.count && self.get(at).same_as(value))
    }
}
