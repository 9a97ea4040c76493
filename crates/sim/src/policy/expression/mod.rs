//! `ranked`: an order of priority that a spec gives as an expression, least first.

mod evaluate;
mod orders;
mod parse;
mod tokens;
mod tree;

use std::sync::Arc;

use super::{Policy, PolicyDef, PolicyPlan};
use crate::WorkloadFacts;
use crate::config::{ConfigError, Fallback, Kind, Param, Settings, Value};
use orders::{Key, Preemptive, Queued, Resorted, Rule};
use tree::{Expression, Variable};

static KEY: Param<Arc<str>> = Param::new(
    "ranked.key",
    Kind::Text,
    Fallback::Word("submit_s"),
    "An expression such as `remaining_s * gpus`. The jobs with the least values go first.",
);
static WITH: Param<Option<f64>> = Param::optional(
    "ranked.with.*",
    Kind::between(f64::MIN, f64::MAX),
    "none",
    "A constant that the key may name.",
);
static PREEMPT: Param<bool> =
    Param::flag("ranked.preempt", true, "Whether a running job gives way to one with a lower key.");
static PASS_OVER: Param<bool> = Param::flag(
    "ranked.pass_over",
    true,
    "Without preemption: whether a job may start while one with a lower key does not fit.",
);

pub(super) static RANKED: PolicyDef =
    PolicyDef::new("ranked", "The least `ranked.key` first.", configure).params(&[
        &KEY.decl,
        &WITH.decl,
        &PREEMPT.decl,
        &PASS_OVER.decl,
    ]);

fn configure(settings: &mut Settings, facts: &WorkloadFacts) -> Result<PolicyPlan, ConfigError> {
    let expression = Arc::new(read_key(settings, facts)?);
    let rule = match settings.get(&PREEMPT) {
        true => Rule::Preempt,
        false if settings.get(&PASS_OVER) => Rule::PassOver,
        false => Rule::InOrder,
    };
    let moves = expression.reads(Variable::changes_while_waiting);
    let plan = PolicyPlan::boxed(move |start| -> Box<dyn Policy> {
        let key = Key::new(Arc::clone(&expression));
        match rule {
            _ if moves => Box::new(Resorted::new(key, rule, start.workload)),
            Rule::Preempt => Box::new(Preemptive::new(key)),
            _ => Box::new(Queued::new(key, rule)),
        }
    });
    let plan = plan.handles_failures().cost(if moves { 100.0 } else { 4.0 });
    Ok(match rule {
        Rule::Preempt => plan.refills(),
        Rule::PassOver => plan.never_preempts(),
        Rule::InOrder => plan.never_preempts().in_order(),
    })
}

/// Puts the key in use in its one spelling, with the constants that it names.
fn read_key(settings: &mut Settings, facts: &WorkloadFacts) -> Result<Expression, ConfigError> {
    let text = settings.get(&KEY);
    let constants = settings.entries("ranked.with");
    if let Some(name) = constants.iter().find(|name| parse::is_built_in(name)) {
        let message =
            format!("`{name}` already means something in a key; give the constant another name");
        return Err(ConfigError::new(&[&WITH.decl.key_in(name)], message));
    }
    let mut read = |name: &str| settings.get_in(&WITH, name).unwrap_or(f64::NAN);
    let expression =
        parse::parse(&text, facts, &constants, &mut read).map_err(|mistake| ConfigError {
            within: Some((Arc::clone(&text), mistake.at)),
            ..ConfigError::new(&[KEY.decl.name], mistake.message)
        })?;
    settings.resolve(&KEY.decl, Value::text(&expression.to_string()));
    Ok(expression)
}
