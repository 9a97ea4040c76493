//! Chosen configurations as a spec, which another includes to try them on its own workload.

use std::collections::BTreeSet;

use gpusweep_analysis::{Choice, Value};
use toml::Table;

/// `spec` is the resolved spec of the sweep that they were chosen from.
///
/// What it held fixed stays in `[base]`, so that the including spec can change it, and so that a
/// baseline which it adds has the same.
pub(super) fn text(choices: &[Choice], spec: &Table) -> String {
    let mut varied = BTreeSet::from(["policy"]);
    for section in ["grid", "zip", "sample", "case"].into_iter().filter_map(|name| spec.get(name)) {
        add_keys(section, &mut varied);
    }
    let is_kept = |key: &str| !key.starts_with("workload.") && !["seed", "label"].contains(&key);
    let mut base = spec.get("base").and_then(toml::Value::as_table).cloned().unwrap_or_default();
    base.retain(|key, _| is_kept(key) && key != "policy");

    let mut cases: Vec<Table> = Vec::new();
    let mut seen = BTreeSet::new();
    let mut counts = [0, 0];
    for choice in choices {
        let settings =
            choice.settings.iter().filter(|(key, _)| is_kept(key) && varied.contains(&**key));
        let settings: Table = settings.map(|(key, value)| (key.clone(), plain(value))).collect();
        // The same settings may have won on two workloads.
        if seen.insert(settings.to_string()) {
            let count = &mut counts[usize::from(choice.is_tied)];
            *count += 1;
            let label = format!("{}-{count}", if choice.is_tied { "tied" } else { "best" });
            cases.push([("label".to_owned(), label.into())].into_iter().chain(settings).collect());
        }
    }

    let mut document = Table::new();
    if !base.is_empty() {
        document.insert("base".into(), base.into());
    }
    document.insert("case".into(), cases.into());
    gpusweep_spec::resolved_to_toml(&document)
}

fn add_keys<'s>(section: &'s toml::Value, keys: &mut BTreeSet<&'s str>) {
    for (key, inner) in section.as_table().into_iter().flatten() {
        keys.insert(key);
        add_keys(inner, keys);
    }
    for item in section.as_array().into_iter().flatten() {
        add_keys(item, keys);
    }
}

fn plain(value: &Value) -> toml::Value {
    match value {
        Value::Bool(flag) => (*flag).into(),
        Value::Int(number) => (*number).into(),
        Value::Float(number) if number.is_finite() => (*number).into(),
        Value::List(items) => items.iter().map(plain).collect::<Vec<_>>().into(),
        // Text, and the word for no limit.
        other => other.to_string().into(),
    }
}
