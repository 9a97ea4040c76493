//! Keeping some of a trace's jobs: by queue, user or status, and by time.

use std::ops::Range;
use std::sync::Arc;

use gpusweep_sim::Job;
use gpusweep_sim::config::{ConfigError, Param, Settings, Value};
use gpusweep_words::did_you_mean;

use crate::library::{Loaded, NamedTrace};
use crate::params::{self, FROM_DATE, FROM_S, QUEUE, STATUS, UNTIL_DATE, UNTIL_S, USER};
use crate::selection::Selection;
use crate::trace;

/// The filters by name, each in its one spelling.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Names {
    queue: Option<Arc<str>>,
    user: Option<Arc<str>>,
    status: Option<Arc<str>>,
}

/// The jobs that pass every filter.
pub(crate) fn apply(
    settings: &mut Settings,
    named: &NamedTrace,
) -> Result<(Arc<Selection>, Range<usize>), ConfigError> {
    let names = Names {
        queue: name_list(settings, &QUEUE, str::to_owned),
        user: name_list(settings, &USER, str::to_owned),
        status: name_list(settings, &STATUS, trace::status_word),
    };
    let selection = if names == Names::default() {
        Arc::clone(&named.all)
    } else {
        named.filtered.get(&names, || select(named, &names))?
    };

    let jobs = selection.jobs();
    let from = bound(settings, named, &FROM_S, &FROM_DATE)?;
    let until = bound(settings, named, &UNTIL_S, &UNTIL_DATE)?;
    let before = |(_, time_s): (_, f64)| jobs.partition_point(|job| job.submit.0 < time_s);
    let window = from.map_or(0, before)..until.map_or(jobs.len(), before);
    if window.is_empty() {
        let keys: Vec<&str> = [from, until].iter().flatten().map(|&(key, _)| key).collect();
        let [first, last] = [jobs[0], jobs[jobs.len() - 1]].map(|job| {
            let date =
                named.trace.origin_s.map(|origin_s| trace::date_text(origin_s + job.submit.0));
            format!(
                "{} s{}",
                job.submit.0,
                date.map(|date| format!(" ({date})")).unwrap_or_default()
            )
        });
        let message = format!(
            "no job of `{}` is submitted in this time window: submissions run from {first} to {last}",
            named.given
        );
        return Err(ConfigError::new(&keys, message));
    }
    Ok((selection, window))
}

/// Reads a comma-separated list, and records it sorted so that its order cannot change a hash.
fn name_list(
    settings: &mut Settings,
    param: &'static params::Text,
    spell: fn(&str) -> String,
) -> Option<Arc<str>> {
    let given = settings.get(param)?;
    let mut names: Vec<String> = given.split(',').map(|name| spell(name.trim())).collect();
    names.sort_unstable();
    names.dedup();
    let list: Arc<str> = names.join(",").into();
    settings.resolve(&param.decl, Value::Text(Arc::clone(&list)));
    Some(list)
}

fn select(named: &NamedTrace, names: &Names) -> Loaded<Selection> {
    let (trace, workload) = (&named.trace, &named.trace.workload);
    let queues = wanted(named, &QUEUE, &names.queue, &workload.queues)?;
    let users = wanted(named, &USER, &names.user, &workload.users)?;
    let statuses = wanted(named, &STATUS, &names.status, &trace.statuses)?;
    let passes = |wanted: &Option<Vec<bool>>, index: Option<u32>| {
        wanted.as_ref().is_none_or(|wanted| index.is_some_and(|index| wanted[index as usize]))
    };
    let jobs: Vec<Job> = (workload.jobs.iter().zip(&trace.status_of_job))
        .filter(|(job, status)| {
            passes(&queues, job.queue) && passes(&users, job.user) && passes(&statuses, **status)
        })
        .map(|(job, _)| *job)
        .collect();
    if jobs.is_empty() {
        let filters = [(&QUEUE, &queues), (&USER, &users), (&STATUS, &statuses)];
        let keys: Vec<&str> =
            filters.iter().filter(|(_, set)| set.is_some()).map(|(key, _)| key.decl.name).collect();
        let message = format!("no job of `{}` passes {}", named.given, trace::quoted(&keys));
        return Err(ConfigError::new(&keys, message));
    }
    Ok(Arc::new(Selection::new(Arc::new(workload.with_jobs(jobs)))))
}

/// For each of `known`, whether `list` names it.
fn wanted(
    named: &NamedTrace,
    param: &params::Text,
    list: &Option<Arc<str>>,
    known: &gpusweep_sim::Names,
) -> Result<Option<Vec<bool>>, ConfigError> {
    let Some(list) = list else { return Ok(None) };
    let known: Vec<&str> = (0..known.len() as u32).map(|index| known.get(index)).collect();
    let mut wanted = vec![false; known.len()];
    for name in list.split(',') {
        let Some(index) = known.iter().position(|&known| known == name) else {
            let key = param.decl.name;
            let noun = key.trim_start_matches("workload.");
            let help = match did_you_mean(name, known.iter().copied()) {
                Some(question) => question,
                None if known.is_empty() => "this trace does not record any".to_owned(),
                None => format!("it has {}", trace::quoted(&known)),
            };
            let message = format!("no job of `{}` has the {noun} `{name}`; {help}", named.given);
            return Err(ConfigError::new(&[key], message));
        };
        wanted[index] = true;
    }
    Ok(Some(wanted))
}

/// One end of the time window on the trace's clock, with the parameter that set it.
fn bound(
    settings: &mut Settings,
    named: &NamedTrace,
    seconds: &'static Param<Option<f64>>,
    date: &'static params::Text,
) -> Result<Option<(&'static str, f64)>, ConfigError> {
    let keys = [date.decl.name, seconds.decl.name];
    let [date_key, seconds_key] = keys;
    let (time_s, text) = (settings.get(seconds), settings.get(date));
    let Some(text) = text else { return Ok(time_s.map(|time_s| (seconds_key, time_s))) };
    let refuse = |message: String| ConfigError::new(&keys, message);
    if time_s.is_some() {
        return Err(refuse(format!("set `{date_key}` or `{seconds_key}`, not both")));
    }
    let origin_s = named.trace.origin_s.ok_or_else(|| {
        refuse(format!("`{}` has no dates; use `{seconds_key}` instead", named.given))
    })?;
    let date_s = trace::year_first_date(&text).ok_or_else(|| {
        refuse(format!("`{text}` is not a date such as \"2025-09-01\" or \"2025-09-01 08:30:00\""))
    })?;
    settings.resolve(&date.decl, Value::text(&trace::date_text(date_s)));
    Ok(Some((date_key, date_s - origin_s)))
}
