//! What can be checked or settled only once all files and overrides have been read.

use std::sync::Arc;

use gpusweep_sim::config::Value;
use rustc_hash::FxHashSet;

use super::params::repeats;
use super::{Reader, sample};
use crate::axis::{Axis, Values};
use crate::diagnostic::Diagnostic;

impl Reader<'_> {
    pub(super) fn finish(&mut self) {
        self.finish_replicate();
        for design in self.spec.designs_mut() {
            design.zips.retain(|zip| !zip.is_empty());
            self.found.extend(design.zips.iter().filter_map(|zip| unequal_lengths(zip)));
            self.found.extend(sample::complete(&mut design.sample).err());
        }
        self.check_overlaps();
        self.exclude_intervals();
        self.complete_baseline();
    }

    /// Finds keys that two tables both set, where neither is known to win.
    fn check_overlaps(&mut self) {
        let spec = &mut self.spec;
        self.found.extend(repeats(spec.design.axes(), "is set twice"));
        for case in &spec.cases {
            self.found.extend(repeats(case.axes(), "is set twice"));
            for axis in case.axes() {
                if let Some((swept, header)) = spec.design.find(&axis.key) {
                    let complaint = format!("is in both a case and `{header}`");
                    self.found.extend(repeats([swept, axis], &complaint));
                }
            }
        }
        spec.base.retain(|fixed| {
            let Some((swept, header)) = spec.design.find(&fixed.key) else { return true };
            self.found.push(
                Diagnostic::warning(format!("`{}` is in both `[base]` and `{header}`", fixed.key))
                    .labelled(fixed.key_span, "ignored")
                    .labelled(swept.key_span, "used"),
            );
            false
        });
    }

    /// Sampled numbers fall between any steps, so a plain range excludes all from end to end.
    fn exclude_intervals(&mut self) {
        let sampled: FxHashSet<Arc<str>> = self.spec.sampled().into_iter().map(|s| s.key).collect();
        for exclude in self.spec.excludes.tables_mut() {
            for condition in &mut exclude.conditions {
                if let Values::Stepped(steps, _) = &mut condition.values {
                    steps.is_interval =
                        sampled.contains(&condition.key) && steps.written[2] == Value::Float(1.0);
                }
            }
        }
    }

    /// A baseline that picks one position of a zip has all its values there. Otherwise its runs would
    /// be paired only with those that share the rest, which are themselves.
    fn complete_baseline(&mut self) {
        let output = &mut self.spec.output;
        let written = output.baseline.clone();
        output.baseline_written = written.len();
        let wanted = |axis: &Axis| written.iter().find(|(key, _)| *key == axis.key).map(|(_, v)| v);
        for zip in &self.spec.design.zips {
            let (named, others): (Vec<&Axis>, Vec<&Axis>) =
                zip.iter().partition(|axis| wanted(axis).is_some());
            if named.is_empty() || unequal_lengths(zip).is_some() {
                continue;
            }
            let is_picked = |&at: &usize| {
                named
                    .iter()
                    .all(|axis| wanted(axis).is_some_and(|v| v.same_as(&axis.values.get(at))))
            };
            let mut picked = (0..zip[0].values.len().min(crate::MAX_POINTS)).filter(is_picked);
            if let (Some(at), None) = (picked.next(), picked.next()) {
                let values = others.iter().map(|axis| (axis.key.clone(), axis.values.get(at)));
                output.baseline.extend(values);
            }
        }
    }
}

fn unequal_lengths(zip: &[Axis]) -> Option<Diagnostic> {
    let first = zip.first()?;
    let other = zip.iter().find(|axis| axis.values.len() != first.values.len())?;
    let error = Diagnostic::error(format!(
        "the keys of a `[[zip]]` need equally many values, but `{}` has {} and `{}` has {}",
        first.key,
        first.values.len(),
        other.key,
        other.values.len()
    ));
    Some(error.at(other.key_span).at(first.key_span))
}
