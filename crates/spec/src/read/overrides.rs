//! `--set key=value`.

use gpusweep_sim::config::Kind;

use super::Reader;
use super::node::{self, Entry, Item, Node};
use super::params::{Shape, is_several};
use crate::axis::Axis;
use crate::diagnostic::{Diagnostic, Source, Span};

impl Reader<'_> {
    pub(super) fn apply_override(&mut self, argument: &str) {
        let source = self.spec.sources.len();
        self.spec.sources.push(Source { origin: "--set".to_owned(), text: argument.to_owned() });
        let Some((before, written)) = argument.split_once('=') else {
            let error = Diagnostic::error("`--set` needs `key=value`");
            return self.found.push(error.at(Span::new(source, 0..argument.len())));
        };
        let key = before.trim().replace('"', "");
        let start = argument.len() - written.trim_start().len();
        let written = written.trim();
        let span = Span::new(source, start..start + written.len());

        let mut node = value_or_words(written, span);
        let is_text = key == "name"
            || self.schema.find(&key).is_some_and(|d| matches!(d.kind, Kind::Text | Kind::File));
        if is_text && matches!(node.item, Item::Bool(_) | Item::Int(_) | Item::Float(_)) {
            node.item = Item::Text(written.to_owned());
        }
        let entry = |key: &str, node| {
            [Entry { key: key.to_owned(), span: Span::new(source, 0..before.len()), node }]
        };
        if key == "name" {
            self.name(&node);
        } else if let Some(key) = key.strip_prefix("output.") {
            self.output(&entry(key, node));
        } else {
            for leaf in self.leaves(&entry(&key, node)) {
                if let Some(axis) = self.axis(&leaf, Shape::Either) {
                    self.replace(is_several(axis.decl.kind, leaf.node), axis);
                }
            }
        }
    }

    /// Makes `axis` the only place that sets its key.
    fn replace(&mut self, is_swept: bool, axis: Axis) {
        let spec = &mut self.spec;
        let place_in = |axes: &[Axis]| {
            axes.iter().position(|other| other.key == axis.key).unwrap_or(axes.len())
        };
        let at = place_in(if is_swept { &spec.grid } else { &spec.base });
        let of_cases = spec.cases.iter_mut().flat_map(|case| [&mut case.fixed, &mut case.grid]);
        for axes in of_cases.chain([&mut spec.base, &mut spec.grid]) {
            axes.retain(|other| other.key != axis.key);
        }
        if is_swept { &mut spec.grid } else { &mut spec.base }.insert(at, axis);
    }
}

/// TOML, except that words need no quotes, alone or in a list: the shell has usually removed them.
fn value_or_words(written: &str, span: Span) -> Node {
    if let Some(node) = node::parse_value(written, span.source, span.start) {
        return node;
    }
    let item = match written.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(items) if !items.contains('[') => {
            let mut next = span.start + 1;
            let item = |padded: &str| {
                let start = next + padded.len() - padded.trim_start().len();
                next += padded.len() + 1;
                let word = padded.trim();
                value_or_words(word, Span::new(span.source, start..start + word.len()))
            };
            Item::List(items.split(',').map(item).collect())
        }
        _ => Item::Text(written.to_owned()),
    };
    Node { item, span }
}
