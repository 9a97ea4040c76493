//! The answers as a table or as JSON, with what was and was not checked.

use comfy_table::{Table, presets};
use gpusweep_analysis::Value as Cell;
use gpusweep_words::counted;
use rustc_hash::FxHashSet;
use serde_json::{Map, Value as Json, json};

use super::candidates::Objective;
use super::condition::Condition;
use super::probe::{Counts, Probe, Seeds};
use super::question::Question;
use crate::console::printable;
use crate::sweep::{hex, short};

pub(super) struct Report<'a> {
    objective: &'a Objective,
    conditions: &'a [Condition],
    seeds: Seeds,
    /// The keys that tell the questions apart.
    axes: Vec<&'a str>,
    /// One for each set of questions that differ only in parameters that they do not use.
    questions: Vec<&'a Question>,
}

impl<'a> Report<'a> {
    pub fn new(
        objective: &'a Objective,
        conditions: &'a [Condition],
        seeds: Seeds,
        all: &'a [Question],
    ) -> Self {
        let mut seen = FxHashSet::default();
        let keys = all.iter().flat_map(|question| &question.setting).map(|(key, _)| &**key);
        let is_axis = |key: &&str| {
            all.iter().any(|question| given(question, key) != given(&all[0], key))
                && all.iter().any(|question| in_use(question, key).is_some())
        };
        let axes: Vec<&str> = keys.filter(|key| seen.insert(*key)).filter(is_axis).collect();

        let mut seen = FxHashSet::default();
        let is_new = |question: &&'a Question| {
            let values: Vec<_> = axes.iter().map(|key| in_use(question, key)).collect();
            let runs: Vec<_> = question.probes.values().map(|probe| &probe.hashes).collect();
            seen.insert((values, runs))
        };
        let questions = all.iter().filter(is_new).collect();
        Self { objective, conditions, seeds, axes, questions }
    }

    pub fn text(&self) -> String {
        let goal = if self.objective.maximizes { "greatest" } else { "least" };
        let conditions: Vec<String> = self.conditions.iter().map(Condition::to_string).collect();
        let judged = match (self.has_seeds(), self.seeds) {
            (false, _) => "",
            (true, Seeds::Mean) => ", on average over the seeds",
            (true, Seeds::All) => ", for every seed (the worst is shown)",
        };
        let title =
            format!("The {goal} {} with {}{judged}", self.objective.key, conditions.join(" and "));
        let paragraphs = [title, self.table(), self.caveats().join("\n")];
        paragraphs.join("\n\n")
    }

    fn has_seeds(&self) -> bool {
        self.questions.iter().flat_map(|q| q.probes.values()).any(|probe| probe.hashes.len() > 1)
    }

    fn table(&self) -> String {
        let has_seeds = self.has_seeds();
        let mut header = self.axes.clone();
        header.push(&self.objective.key);
        header.extend(self.conditions.iter().map(|condition| condition.metric));
        header.extend(has_seeds.then_some("seeds passing"));
        header.extend(["run", "fails at", "checked"]);

        let mut table = Table::new();
        table.load_preset(presets::NOTHING).add_row(header);
        for question in &self.questions {
            let probe = question.answer().map(|rank| &question.probes[&rank]);
            let uses_key = question.uses(&self.objective.key);
            let mut row: Vec<Option<String>> =
                self.axes.iter().map(|key| in_use(question, key).map(Cell::to_string)).collect();
            row.push(Some(match question.answer() {
                None => "none".to_owned(),
                Some(_) if !uses_key => "any".to_owned(),
                Some(rank) => question.candidates[rank].value.to_string(),
            }));
            let conditions = self.conditions.iter().enumerate();
            row.extend(conditions.map(|(at, condition)| Some(condition.show(probe?.values[at]))));
            let passing =
                |probe: &Probe| format!("{} of {}", probe.runs_passing, probe.hashes.len());
            row.extend(has_seeds.then(|| probe.map(passing)));
            row.push(probe.map(|probe| short(&probe.hashes[0])));
            row.push(question.neighbour().and_then(|rank| {
                let why = question.probes.get(&rank)?.failure.as_ref()?;
                Some(format!("{}: {why}", question.candidates[rank].value))
            }));
            row.push(uses_key.then(|| spans(question, question.probes.keys().copied().collect())));
            table.add_row(row.iter().map(|cell| printable(cell.as_deref().unwrap_or("-"))));
        }
        table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
        table.trim_fmt()
    }

    fn caveats(&self) -> Vec<String> {
        let values =
            self.questions.iter().flat_map(|q| &q.candidates).map(|candidate| candidate.value);
        let (least, greatest) =
            (values.clone().fold(f64::MAX, f64::min), values.fold(f64::MIN, f64::max));
        let (better, worse) =
            if self.objective.maximizes { ("larger", "smaller") } else { ("smaller", "larger") };
        let key = &self.objective.key;
        let mut lines = vec![format!("The candidates run from {least} to {greatest}.")];

        let skipped: usize =
            self.questions.iter().map(|question| question.unchecked_better()).sum();
        lines.push(match skipped {
            0 => "Every candidate that would be a better answer was checked, and fails.".to_owned(),
            _ => format!(
                "Not checked: {} that would be a better answer. Metrics are not always monotonic, so \
                 one may pass; `--check better` tries them.",
                counted(skipped, "candidate")
            ),
        });
        if self.questions.iter().any(|q| q.probes.len() + q.unchecked_better() < q.candidates.len())
        {
            lines.push(format!("Not every {worse} candidate was checked, and one may fail; `--check all` tries them."));
        }
        for question in &self.questions {
            let (name, relapses) = (self.name(question), question.relapses());
            if !relapses.is_empty() {
                lines.push(format!(
                    "Not monotonic{name}: {key} fails again at {}.",
                    spans(question, relapses)
                ));
            }
            if question.answer() == Some(0) && question.uses(key) {
                lines.push(format!(
                    "The answer{name} is the first candidate: a {better} value may pass too."
                ));
            }
            if question.answer().is_some_and(|rank| question.probes[&rank].alters_jobs) {
                lines
                    .push(format!("At the answer{name}, `workload.oversize` drops or clips jobs."));
            }
        }
        lines
    }

    /// " for policy = fifo", or nothing when there is one question.
    fn name(&self, question: &Question) -> String {
        let values =
            self.axes.iter().filter_map(|key| Some(format!("{key} = {}", in_use(question, key)?)));
        let values = printable(&values.collect::<Vec<_>>().join(", "));
        if values.is_empty() { values } else { format!(" for {values}") }
    }

    pub fn json(&self, counts: &Counts) -> Json {
        let answer = |question: &&Question| {
            let value = |rank: usize| number(question.candidates[rank].value);
            let axes = self.axes.iter().map(|&key| (key.to_owned(), json!(in_use(question, key))));
            let checked = question.probes.iter().map(|(&rank, probe)| {
                let metrics = self.conditions.iter().zip(&probe.values);
                json!({
                    "value": value(rank),
                    "passes": probe.failure.is_none(),
                    "reason": probe.failure,
                    "metrics": metrics.map(|(c, value)| (c.metric.to_owned(), json!(value))).collect::<Map<_, _>>(),
                    "seeds_passing": probe.runs_passing,
                    "hashes": probe.hashes.iter().map(hex).collect::<Vec<_>>(),
                })
            });
            json!({
                "for": axes.collect::<Map<_, _>>(),
                "value": question.answer().map(value),
                "fails_at": question.neighbour().map(value),
                "key_in_use": question.uses(&self.objective.key),
                "candidates": question.candidates.len(),
                "unchecked_better": question.unchecked_better(),
                "fails_again_at": question.relapses().into_iter().map(value).collect::<Vec<_>>(),
                "checked": checked.collect::<Vec<_>>(),
            })
        };
        json!({
            "key": self.objective.key,
            "goal": if self.objective.maximizes { "maximize" } else { "minimize" },
            "such_that": self.conditions.iter().map(Condition::to_string).collect::<Vec<_>>(),
            "seeds": if self.seeds == Seeds::All { "all" } else { "mean" },
            "answers": self.questions.iter().map(answer).collect::<Vec<_>>(),
            "cached": counts.cached,
            "simulated": counts.simulated,
            "failed": counts.failed,
        })
    }
}

fn given<'q>(question: &'q Question, key: &str) -> Option<&'q Cell> {
    question.setting.iter().find(|(own, _)| **own == *key).map(|(_, value)| value)
}

fn in_use<'q>(question: &'q Question, key: &str) -> Option<&'q Cell> {
    given(question, key).filter(|_| question.uses(key))
}

/// The values at ascending `ranks`, with three or more neighbours as a span: "1..4, 8, 9".
fn spans(question: &Question, ranks: Vec<usize>) -> String {
    let value = |rank: &usize| question.candidates[*rank].value.to_string();
    let spans = ranks.chunk_by(|a, b| a + 1 == *b).map(|span| match span {
        [first, _, .., last] => format!("{}..{}", value(first), value(last)),
        _ => span.iter().map(value).collect::<Vec<_>>().join(", "),
    });
    spans.collect::<Vec<_>>().join(", ")
}

/// A count of nodes is `12`, not `12.0`.
fn number(value: f64) -> Json {
    if value == value as i64 as f64 { json!(value as i64) } else { json!(value) }
}
