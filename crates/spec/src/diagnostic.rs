//! Errors and warnings that point at the text which caused them.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use gpusweep_words::hint;

/// More than this many messages help nobody.
const MAX_SHOWN: usize = 20;

/// A spec that cannot be run. It displays as all its errors, each with its line and text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SpecError(pub(crate) String);

/// A spec file, or one `--set` argument.
#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub origin: String,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Span {
    /// 0 is the spec. The files that it includes follow, then the overrides.
    pub source: usize,
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn new(source: usize, range: Range<usize>) -> Self {
        Self { source, start: range.start, end: range.end }
    }
}

/// One finding about a spec, shown by [`Spec::render`](crate::Spec::render).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    is_error: bool,
    message: String,
    /// The main place first.
    places: Vec<(Span, &'static str)>,
    help: Option<String>,
}

impl Diagnostic {
    pub fn error(message: impl Into<String>) -> Self {
        Self { is_error: true, message: message.into(), places: Vec::new(), help: None }
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self { is_error: false, ..Self::error(message) }
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub(crate) fn reworded(self, message: String) -> Self {
        Self { message, ..self }
    }

    pub(crate) fn at(self, span: Span) -> Self {
        self.labelled(span, "")
    }

    pub(crate) fn labelled(mut self, span: Span, label: &'static str) -> Self {
        self.places.push((span, label));
        self
    }

    /// Names the nearest of `known`, or else all of them.
    pub(crate) fn suggest(self, given: &str, known: &[&str]) -> Self {
        self.help(hint(
            given,
            known.iter().copied(),
            &format!("expected one of: {}", known.join(", ")),
        ))
    }

    pub(crate) fn is_error(&self) -> bool {
        self.is_error
    }

    fn render(&self, sources: &[Source]) -> String {
        let level = if self.is_error { Level::ERROR } else { Level::WARNING };
        let mut group = Group::with_title(level.primary_title(&self.message));
        let mut shown = Vec::new();
        for (span, _) in &self.places {
            if !shown.contains(&span.source) {
                shown.push(span.source);
                group = group.element(self.snippet(span.source, &sources[span.source]));
            }
        }
        let help = self.help.iter().map(|help| Level::HELP.message(help));
        Renderer::plain().render(&[group.elements(help)])
    }

    /// Only the lines concerned are handed over, as the renderer measures all that it is given.
    fn snippet<'a>(
        &'a self,
        index: usize,
        source: &'a Source,
    ) -> Snippet<'a, annotate_snippets::Annotation<'a>> {
        let text = source.text.as_str();
        let places = || self.places.iter().filter(|(span, _)| span.source == index);
        let first = places().map(|(span, _)| span.start).min().unwrap_or(0);
        let last = places().map(|(span, _)| span.end).max().unwrap_or(0);
        let start = text[..text.floor_char_boundary(first)].rfind('\n').map_or(0, |at| at + 1);
        let last = text.ceil_char_boundary(last);
        let end = text[last..].find('\n').map_or(text.len(), |at| last + at + 1);
        let annotations = places().map(|place| {
            let (span, label) = *place;
            let is_main = *place == self.places[0];
            let kind = if is_main { AnnotationKind::Primary } else { AnnotationKind::Context };
            let range = text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end);
            kind.span(range.start - start..range.end - start)
                .label((!label.is_empty()).then_some(label))
        });
        Snippet::source(&text[start..end])
            .path(&source.origin)
            .line_start(1 + text[..start].matches('\n').count())
            .annotations(annotations)
    }
}

/// In the order of their places, each once.
pub(crate) fn render(diagnostics: &[Diagnostic], sources: &[Source]) -> String {
    let mut sorted: Vec<&Diagnostic> = diagnostics.iter().collect();
    sorted.sort_by_key(|diagnostic| (diagnostic.places.first(), &diagnostic.message));
    sorted.dedup_by_key(|diagnostic| (diagnostic.places.first(), &diagnostic.message));
    let mut rendered: Vec<String> =
        sorted.iter().take(MAX_SHOWN).map(|diagnostic| diagnostic.render(sources)).collect();
    if sorted.len() > MAX_SHOWN {
        rendered.push(format!("and at least {} more", sorted.len() - MAX_SHOWN));
    }
    rendered.join("\n\n")
}
