//! From text to a checked [`Spec`]. Reading goes on after an error, so that all are found at once.

mod node;
mod output;
mod overrides;
mod params;
mod value;

use std::path::Path;
use std::sync::Arc;

use gpusweep_words::nearest;

use self::node::{Entry, Item, Node};
use self::params::Shape;
use crate::canonical::Params;
use crate::diagnostic::{Diagnostic, Source, Span, SpecError};
use crate::spec::{Case, Exclude};
use crate::{Schema, Spec};

const SECTIONS: [&str; 7] = ["name", "base", "grid", "case", "exclude", "output", "figure"];

/// Reading stops after this many findings: a generated spec may repeat one mistake a million times,
/// and each costs a search for the nearest name.
const MOST_FINDINGS: usize = 100;

struct Reader<'a> {
    schema: &'a Schema,
    spec: Spec,
    found: Vec<Diagnostic>,
}

pub(crate) fn read(
    origin: &str,
    text: &str,
    overrides: &[String],
    schema: &Schema,
) -> Result<Spec, SpecError> {
    let text = text.trim_start_matches('\u{feff}');
    let mut reader = Reader { schema, spec: Spec::default(), found: Vec::new() };
    reader.spec.sources.push(Source { origin: origin.to_owned(), text: text.to_owned() });
    let stem = Path::new(origin).file_stem().and_then(|stem| stem.to_str());
    reader.spec.name = stem.filter(|stem| is_folder_name(stem)).unwrap_or("sweep").to_owned();

    match node::parse_document(text) {
        Ok(document) => {
            if document.is_empty() && overrides.is_empty() {
                let message = format!("{origin} sets nothing, so it is one run of the defaults");
                reader.found.push(Diagnostic::warning(message));
            }
            reader.document(&document);
            overrides.iter().for_each(|argument| reader.apply_override(argument));
            reader.check_overlaps();
        }
        Err(error) => reader.found.push(error),
    }
    let Reader { mut spec, mut found, .. } = reader;
    found.extend(spec.count_points().err());
    if !found.iter().any(Diagnostic::is_error) {
        found.extend(spec.check_excludes());
    }
    if found.iter().any(Diagnostic::is_error) {
        return Err(spec.refuse(&found));
    }
    spec.warnings = found;
    Ok(spec)
}

/// Adds one `key = value` line of a canonical form to `params`.
pub(crate) fn canonical_line(line: &str, schema: &Schema, params: &mut Params) -> Option<()> {
    let document = node::parse_document(line).ok()?;
    let leaves = node::flatten(&document, &|key, _| schema.find(key).is_some());
    let [leaf] = &leaves[..] else { return None };
    let decl = schema.find(&leaf.key)?;
    let key: Arc<str> = leaf.key.as_str().into();
    if let Item::Table(content) = &leaf.node.item {
        let Item::Text(hex) = &content.first()?.node.item else { return None };
        params.files.push((key, blake3::Hash::from_hex(hex).ok()?.into()));
    } else {
        let value = value::of_param(&key, decl, leaf.node, schema).ok()?;
        params.values.push((key, value));
    }
    Some(())
}

impl Reader<'_> {
    fn document(&mut self, document: &[Entry]) {
        // Cases come first, as excludes and the baseline refer to their labels.
        let (cases, others): (Vec<&Entry>, Vec<&Entry>) =
            document.iter().partition(|entry| entry.key == "case");
        for entry in cases.into_iter().chain(others) {
            match entry.key.as_str() {
                _ if self.has_found_enough() => break,
                "name" => self.name(&entry.node),
                "base" => self.spec.base = self.section(entry, Shape::Fixed),
                "grid" => self.spec.grid = self.section(entry, Shape::Swept),
                "case" => self.each_table(entry, Self::case),
                "exclude" => self.each_table(entry, Self::exclude),
                "figure" => self.each_table(entry, Self::figure),
                "output" => {
                    let entries = self.table(entry);
                    self.output(entries);
                }
                _ => self.unknown_section(entry),
            }
        }
        if self.spec.cases.is_empty() {
            self.spec.cases.push(Case::default());
        }
    }

    fn has_found_enough(&self) -> bool {
        self.found.len() >= MOST_FINDINGS
    }

    fn unknown_section(&mut self, entry: &Entry) {
        let key = entry.key.as_str();
        let error = Diagnostic::error(format!("unknown key `{key}`")).at(entry.span);
        let is_param = self.schema.find(key).is_some() || !self.schema.under(key).is_empty();
        self.found.push(if is_param {
            error.help("parameters go under `[base]`, `[grid]` or `[[case]]`")
        } else {
            error.suggest(key, &SECTIONS)
        });
    }

    fn name(&mut self, node: &Node) {
        match &node.item {
            Item::Text(name) if is_folder_name(name) => self.spec.name.clone_from(name),
            _ => self.found.push(
                Diagnostic::error("`name` must be text that can name a folder")
                    .at(node.span)
                    .help("use up to 200 bytes, with no slash and no leading dot"),
            ),
        }
    }

    fn case(&mut self, entries: &[Entry], _: Span) {
        let mut case = Case::default();
        let mut params = Vec::new();
        for entry in entries {
            match entry.key.as_str() {
                "label" => case.label = self.label(&entry.node),
                "grid" => case.grid = self.section(entry, Shape::Swept),
                key => match nearest(key, ["label", "grid"]) {
                    Some(meant) if self.schema.under(key).is_empty() => self.found.push(
                        Diagnostic::error(format!("unknown key `{key}`"))
                            .at(entry.span)
                            .suggest(key, &[meant]),
                    ),
                    _ => params.push(entry),
                },
            }
        }
        case.fixed = self.params(params, Shape::Fixed);
        self.spec.cases.push(case);
    }

    fn exclude(&mut self, entries: &[Entry], span: Span) {
        if entries.is_empty() {
            let error = Diagnostic::error("an `[[exclude]]` with no key would drop every point");
            self.found.push(error.at(span));
        }
        let (labels, params): (Vec<&Entry>, Vec<&Entry>) =
            entries.iter().partition(|entry| entry.key == "label");
        let labels = labels.into_iter().flat_map(|entry| match &entry.node.item {
            Item::List(items) if !items.is_empty() => &items[..],
            _ => std::slice::from_ref(&entry.node),
        });
        let labels = labels.filter_map(|node| self.known_label(node)).collect();
        let conditions = self.params(params, Shape::Either);
        self.spec.excludes.push(Exclude { labels, conditions, span });
    }

    fn label(&mut self, node: &Node) -> Option<Arc<str>> {
        if let Item::Text(label) = &node.item {
            return Some(label.as_str().into());
        }
        self.found.push(Diagnostic::error("a `label` must be text in quotes").at(node.span));
        None
    }

    fn known_label(&mut self, node: &Node) -> Option<Arc<str>> {
        let label = self.label(node)?;
        if !self.spec.labels().any(|known| *known == label) {
            let error = Diagnostic::error(format!("no case has the label `{label}`")).at(node.span);
            let near = nearest(&label, self.spec.labels().map(|known| &**known));
            self.found.push(near.into_iter().fold(error, |e, near| e.suggest(near, &[near])));
        }
        Some(label)
    }

    fn table<'n>(&mut self, entry: &'n Entry) -> &'n [Entry] {
        if let Item::Table(entries) = &entry.node.item {
            return entries;
        }
        let key = &entry.key;
        let error = Diagnostic::error(format!("`{key}` must be a table")).at(entry.span);
        self.found.push(error.help(format!("write `[{key}]`, and its keys on the lines below")));
        &[]
    }

    fn each_table(&mut self, entry: &Entry, read: fn(&mut Self, &[Entry], Span)) {
        let key = &entry.key;
        let error = Diagnostic::error(format!("`{key}` must be a list of tables"))
            .help(format!("start each with `[[{key}]]`, in double brackets"));
        let Item::List(items) = &entry.node.item else {
            return self.found.push(error.at(entry.span));
        };
        for node in items {
            match &node.item {
                _ if self.has_found_enough() => break,
                Item::Table(entries) => read(self, entries, node.span),
                _ => self.found.push(error.clone().at(node.span)),
            }
        }
    }
}

fn is_folder_name(name: &str) -> bool {
    (1..=200).contains(&name.len())
        && !name.starts_with('.')
        && !name.contains(|c: char| c == '/' || c == '\\' || c.is_control())
}
