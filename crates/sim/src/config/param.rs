//! Parameter declarations. Validation, hashing, table columns and the reference all derive from them.

use std::marker::PhantomData;
use std::sync::Arc;

use super::Value;

/// What values a parameter accepts.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Kind {
    Bool,
    /// Both bounds are inclusive.
    Int {
        min: i64,
        max: i64,
    },
    /// Finite. `min` itself is refused when `exclusive_min` is set.
    Float {
        min: f64,
        max: f64,
        exclusive_min: bool,
    },
    Choice(&'static [&'static str]),
    /// The name or alias of a registered policy.
    Policy,
    /// The name of a registered placement.
    Placement,
    Text,
    /// A path. A run's hash holds the file's content, never its name.
    File,
    List(&'static Kind),
}

impl Kind {
    pub const POSITIVE: Self = Self::Float { min: 0.0, max: f64::MAX, exclusive_min: true };
    pub const NON_NEGATIVE: Self = Self::between(0.0, f64::MAX);
    pub const FRACTION: Self = Self::between(0.0, 1.0);

    pub const fn between(min: f64, max: f64) -> Self {
        Self::Float { min, max, exclusive_min: false }
    }
}

/// The value of a parameter that a spec leaves out. It is not hashed, so changing it raises a model
/// version.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Fallback {
    /// No value. The text says what that means, such as "by model".
    Unset(&'static str),
    /// A limit that is absent, which a spec may also say as [`Value::UNLIMITED`].
    Unlimited,
    Bool(bool),
    Int(i64),
    Float(f64),
    Word(&'static str),
    Floats(&'static [f64]),
}

impl Fallback {
    pub fn value(self) -> Option<Value> {
        Some(match self {
            Self::Unset(_) | Self::Unlimited => return None,
            Self::Bool(flag) => Value::Bool(flag),
            Self::Int(number) => Value::Int(number),
            Self::Float(number) => Value::Float(number),
            Self::Word(word) => Value::Word(word),
            Self::Floats(items) => Value::List(items.iter().copied().map(Value::Float).collect()),
        })
    }
}

/// A parameter's declaration, without its Rust type.
#[derive(Debug, PartialEq)]
pub struct Decl {
    /// Dotted, as in a spec. One `*` segment stands for a table entry that the user names, as in
    /// `fair_share.classes.*.weight`.
    pub name: &'static str,
    pub kind: Kind,
    pub default: Fallback,
    pub help: &'static str,
    /// A word that it takes in place of a number.
    pub word: Option<&'static str>,
}

impl Decl {
    /// The entry name that `key` has in place of this declaration's `*`.
    pub fn entry_of<'k>(&self, key: &'k str) -> Option<&'k str> {
        let (before, after) = self.name.split_once('*')?;
        let entry = key.strip_prefix(before)?.strip_suffix(after)?;
        (!entry.is_empty() && !entry.contains('.')).then_some(entry)
    }

    /// Whether `value` is the default, however it is spelt.
    pub fn is_default(&self, value: &Value) -> bool {
        match self.default {
            Fallback::Unlimited => value.is_unlimited(),
            default => default.value().is_some_and(|default| default.same_as(value)),
        }
    }

    /// Whether the parameter takes [`Value::UNLIMITED`] besides the values of its kind.
    pub fn is_limit(&self) -> bool {
        self.default == Fallback::Unlimited
    }

    /// The words that the parameter takes besides the values of its kind.
    pub fn words(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.word.into_iter().chain(self.is_limit().then_some("unlimited"))
    }

    /// The full key of this field in the table entry `entry`: the inverse of [`Self::entry_of`].
    pub fn key_in(&self, entry: &str) -> String {
        self.name.replacen('*', entry, 1)
    }

    pub fn matches(&self, key: &str) -> bool {
        self.name == key || self.entry_of(key).is_some()
    }
}

/// A declared parameter that reads as `T`.
///
/// ```
/// use gpusweep_sim::config::{Kind, Param, Settings};
///
/// static AGING: Param<f64> = Param::float("aging.rate", Kind::NON_NEGATIVE, 0.5, "Credit per second waited.");
/// assert_eq!(Settings::new(&[]).get(&AGING), 0.5);
/// ```
#[derive(Debug)]
pub struct Param<T> {
    pub decl: Decl,
    reads_as: PhantomData<fn() -> T>,
}

impl<T> Param<T> {
    /// Any declaration. `T` is an `Option` when the default is [`Fallback::Unset`].
    pub const fn new(
        name: &'static str,
        kind: Kind,
        default: Fallback,
        help: &'static str,
    ) -> Self {
        Self { decl: Decl { name, kind, default, help, word: None }, reads_as: PhantomData }
    }

    /// Tables have to know the word, so only this crate declares one.
    pub(crate) const fn or_word(mut self, word: &'static str) -> Self {
        self.decl.word = Some(word);
        self
    }
}

impl<T> Param<Option<T>> {
    /// A parameter with no default. `unset` says what leaving it out means.
    pub const fn optional(
        name: &'static str,
        kind: Kind,
        unset: &'static str,
        help: &'static str,
    ) -> Self {
        Self::new(name, kind, Fallback::Unset(unset), help)
    }

    /// A limit, which reads as `None` when it is left out or `"unlimited"`.
    pub const fn limit(name: &'static str, kind: Kind, help: &'static str) -> Self {
        Self::new(name, kind, Fallback::Unlimited, help)
    }
}

impl Param<bool> {
    pub const fn flag(name: &'static str, default: bool, help: &'static str) -> Self {
        Self::new(name, Kind::Bool, Fallback::Bool(default), help)
    }
}

impl Param<u32> {
    /// A whole number within the inclusive `(min, max)`.
    pub const fn count(
        name: &'static str,
        (min, max): (u32, u32),
        default: u32,
        help: &'static str,
    ) -> Self {
        Self::new(
            name,
            Kind::Int { min: min as i64, max: max as i64 },
            Fallback::Int(default as i64),
            help,
        )
    }
}

impl Param<f64> {
    pub const fn float(name: &'static str, kind: Kind, default: f64, help: &'static str) -> Self {
        Self::new(name, kind, Fallback::Float(default), help)
    }
}

impl Param<&'static str> {
    /// One of `choices`, by default the first.
    pub const fn choice(
        name: &'static str,
        choices: &'static [&'static str],
        help: &'static str,
    ) -> Self {
        Self::new(name, Kind::Choice(choices), Fallback::Word(choices[0]), help)
    }
}

impl Param<Option<Arc<str>>> {
    pub const fn file(name: &'static str, unset: &'static str, help: &'static str) -> Self {
        Self::optional(name, Kind::File, unset, help)
    }
}
