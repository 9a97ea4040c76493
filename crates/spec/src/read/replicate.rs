//! `[replicate]`, which stands in place of a seed axis.

use gpusweep_sim::config::{Kind, SEED, Value};

use super::Reader;
use super::node::{Entry, Item};
use super::value::checked;
use crate::diagnostic::{Diagnostic, Span};
use crate::{MAX_POINTS, Replicate};

const KEYS: [&str; 3] = ["metric", "precision", "max_seeds"];

/// The table as far as files and overrides have given it.
pub(super) struct Draft {
    metric: Option<&'static str>,
    precision: Option<f64>,
    max_seeds: Option<u32>,
    span: Span,
    has_error: bool,
}

impl Reader<'_> {
    pub(super) fn replicate(&mut self, entries: &[Entry], span: Span) {
        let empty =
            Draft { metric: None, precision: None, max_seeds: None, span, has_error: false };
        let mut draft = self.replicate.take().unwrap_or(empty);
        draft.span = span;
        for entry in entries {
            if let Err(error) = self.replicate_key(entry, &mut draft) {
                self.found.push(error);
                draft.has_error = true;
            }
        }
        self.replicate = Some(draft);
    }

    fn replicate_key(&self, entry: &Entry, draft: &mut Draft) -> Result<(), Diagnostic> {
        let Entry { key, node, .. } = entry;
        let value = |kind| checked(&format!("replicate.{key}"), kind, node, self.schema);
        match (key.as_str(), &node.item) {
            ("metric", Item::Text(name)) => {
                let metrics = self.schema.metrics();
                let error = Diagnostic::error(format!("unknown metric `{name}`")).at(node.span);
                let known = metrics.iter().find(|known| *known == name);
                draft.metric = Some(known.ok_or_else(|| error.suggest(name, metrics))?);
            }
            ("metric", _) => {
                let error = Diagnostic::error("`replicate.metric` must be one metric's name");
                return Err(error.at(node.span));
            }
            ("precision", _) => {
                let help = "it is half the interval over the mean, so 0.02 is within 2%";
                draft.precision = value(Replicate::PRECISION).map_err(|e| e.help(help))?.as_f64();
            }
            ("max_seeds", _) => {
                if let Value::Int(seeds) = value(Kind::Int { min: 2, max: MAX_POINTS as i64 })? {
                    draft.max_seeds = Some(seeds as u32);
                }
            }
            _ => {
                let error = Diagnostic::error(format!("unknown key `replicate.{key}`"));
                return Err(error.at(entry.span).suggest(key, &KEYS));
            }
        }
        Ok(())
    }

    /// Of `[replicate]` and `seed`, the one in the file or override that wins is kept.
    pub(super) fn finish_replicate(&mut self) {
        let Some(draft) = self.replicate.take() else { return };
        let seeds = self.spec.axes().filter(|axis| *axis.key == *SEED.decl.name);
        let last = seeds.map(|axis| axis.key_span).max_by_key(|&span| self.precedence(span));
        match last.map(|seed| (seed, self.precedence(seed).cmp(&self.precedence(draft.span)))) {
            Some((_, std::cmp::Ordering::Greater)) => return,
            Some((seed, std::cmp::Ordering::Equal)) => {
                let error =
                    Diagnostic::error("`[replicate]` chooses the seeds, so `seed` cannot be set");
                return self.found.push(error.at(seed).at(draft.span));
            }
            _ => self.remove(SEED.decl.name),
        }
        if let (Some(metric), Some(precision)) = (draft.metric, draft.precision) {
            let max_seeds = draft.max_seeds.unwrap_or(Replicate::DEFAULT_MAX_SEEDS);
            self.spec.replicate = Some(Replicate { metric, precision, max_seeds });
            self.spec.seed_key = Some(SEED.decl.name.into());
        } else if !draft.has_error {
            let error = Diagnostic::error("`[replicate]` needs a `metric` and a `precision`");
            let help = "such as `metric = \"mean_jct_s\"` and `precision = 0.02`";
            self.found.push(error.at(draft.span).help(help));
        }
    }

    /// Higher for the source that wins. Overrides follow the files, in their own order.
    fn precedence(&self, span: Span) -> usize {
        self.file_order.iter().position(|&source| source == span.source).unwrap_or(span.source)
    }
}
