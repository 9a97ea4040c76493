//! TOML values with their positions, from a file or from `--set`.

use std::ops::Range;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::diagnostic::{Diagnostic, Span};

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub item: Item,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum Item {
    Bool(bool),
    Int(i64),
    /// Also an integer too large for `Int`.
    Float(f64),
    /// Also a date or a time.
    Text(String),
    List(Vec<Node>),
    Table(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub key: String,
    /// Of the key.
    pub span: Span,
    pub node: Node,
}

/// A value under its whole dotted key, however the tables above it were written.
pub(crate) struct Leaf<'n> {
    pub key: String,
    pub key_span: Span,
    pub node: &'n Node,
}

pub(crate) fn parse_document(text: &str, source: usize) -> Result<Vec<Entry>, Diagnostic> {
    let table = DeTable::parse(text).map_err(|cause| {
        let error = Diagnostic::error(format!("not valid TOML: {}", cause.message()));
        let Some(range) = cause.span() else { return error };
        let error = error.at(Span::new(source, range.clone()));
        // Text copied from a page brings spaces and quotes that only look like the plain ones.
        let near = text.get(range.start..).unwrap_or_default().lines().next().unwrap_or_default();
        match near.chars().find(|c| !c.is_ascii() && !c.is_alphanumeric()) {
            Some(odd) => error.help(format!(
                "this line has the character U+{:04X}; TOML needs plain spaces, quotes and signs",
                u32::from(odd)
            )),
            None => error,
        }
    })?;
    Ok(entries(table.into_inner(), &|range| Span::new(source, range)))
}

/// `text` starts at `offset` in its source.
pub(crate) fn parse_value(text: &str, source: usize, offset: usize) -> Option<Node> {
    let place = |range: Range<usize>| Span::new(source, range.start + offset..range.end + offset);
    DeValue::parse(text).ok().map(|value| node(value, &place))
}

fn entries(table: DeTable<'_>, place: &dyn Fn(Range<usize>) -> Span) -> Vec<Entry> {
    let entry = |(key, value): (Spanned<toml::de::DeString<'_>>, _)| Entry {
        span: place(key.span()),
        key: key.into_inner().into_owned(),
        node: node(value, place),
    };
    table.into_iter().map(entry).collect()
}

fn node(value: Spanned<DeValue<'_>>, place: &dyn Fn(Range<usize>) -> Span) -> Node {
    let span = place(value.span());
    let float = |digits: &str| Item::Float(digits.parse().unwrap_or(f64::NAN));
    let item = match value.into_inner() {
        DeValue::Boolean(flag) => Item::Bool(flag),
        DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix())
            .map_or_else(|_| float(&number.to_string()), Item::Int),
        DeValue::Float(number) => float(number.as_str()),
        DeValue::String(text) => Item::Text(text.into_owned()),
        DeValue::Datetime(moment) => Item::Text(moment.to_string()),
        DeValue::Array(items) => Item::List(items.into_iter().map(|v| node(v, place)).collect()),
        DeValue::Table(table) => Item::Table(entries(table, place)),
    };
    Node { item, span }
}

/// The values under `entries` in the order written. A table is opened unless it is empty or
/// `is_value` accepts its key and entries.
pub(crate) fn flatten<'n>(
    entries: impl IntoIterator<Item = &'n Entry>,
    is_value: &dyn Fn(&str, &[Entry]) -> bool,
) -> Vec<Leaf<'n>> {
    leaves_under(entries.into_iter().map(|entry| (entry.key.clone(), entry)).collect(), is_value)
}

/// `open` has entries with their full keys.
fn leaves_under<'n>(
    mut open: Vec<(String, &'n Entry)>,
    is_value: &dyn Fn(&str, &[Entry]) -> bool,
) -> Vec<Leaf<'n>> {
    let mut leaves = Vec::new();
    while let Some((key, entry)) = open.pop() {
        match &entry.node.item {
            Item::Table(inner) if !inner.is_empty() && !is_value(&key, inner) => {
                open.extend(inner.iter().map(|inner| (format!("{key}.{}", inner.key), inner)));
            }
            _ => leaves.push(Leaf { key, key_span: entry.span, node: &entry.node }),
        }
    }
    leaves.sort_by_key(|leaf| leaf.key_span);
    leaves
}

impl Node {
    pub fn to_toml(&self) -> toml::Value {
        match &self.item {
            Item::Bool(flag) => (*flag).into(),
            Item::Int(number) => (*number).into(),
            Item::Float(number) => (*number).into(),
            Item::Text(text) => text.as_str().into(),
            Item::List(items) => items.iter().map(Self::to_toml).collect::<Vec<_>>().into(),
            Item::Table(entries) => to_table(entries).into(),
        }
    }
}

pub(crate) fn to_table(entries: &[Entry]) -> toml::Table {
    entries.iter().map(|entry| (entry.key.clone(), entry.node.to_toml())).collect()
}
