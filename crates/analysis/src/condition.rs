//! `--where`: conditions of the form `NAME OP VALUE` on parameters, metrics and `overloaded`.

use crate::arguments::settings;
use crate::groups::Groups;
use crate::select::Selector;
use crate::stats::{self, Domain};
use crate::table::{Code, Key, NULL, OVERLOADED, column};
use crate::words::suggestion;
use crate::{Error, MetricId, ParamType, RunTable};

/// How a condition on a metric judges a configuration's seeds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Judge {
    #[default]
    Mean,
    /// The whole 95% interval of the mean must meet it. With no interval, every one of at least
    /// [`stats::FIRST_STAGE`] seeds must, unless they all agree.
    Interval,
    EverySeed,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sign {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

/// Longer signs come before those that they start with.
const SIGNS: [(&str, Sign); 7] = [
    ("==", Sign::Equal),
    ("!=", Sign::Unequal),
    ("<=", Sign::AtMost),
    (">=", Sign::AtLeast),
    ("=", Sign::Equal),
    ("<", Sign::Less),
    (">", Sign::Greater),
];
const SECONDS: [(&str, f64); 4] = [("s", 1.0), ("min", 60.0), ("h", 3600.0), ("d", 86400.0)];

impl Sign {
    fn holds(self, value: f64, bound: f64) -> bool {
        !value.is_nan()
            && match self {
                Self::Equal => value == bound,
                Self::Unequal => value != bound,
                Self::Less => value < bound,
                Self::AtMost => value <= bound,
                Self::Greater => value > bound,
                Self::AtLeast => value >= bound,
            }
    }
}

/// Conditions that must all hold.
#[derive(Default)]
pub struct Filter {
    /// Those that name a key's values, and all those on the seed.
    pub selector: Selector,
    /// The others on keys: whether each code passes.
    codes: Vec<(Key, Vec<bool>)>,
    metrics: Vec<(MetricId, Sign, f64)>,
    overloaded: Vec<bool>,
}

impl Filter {
    pub fn parse(runs: &RunTable, conditions: &[String]) -> Result<Self, Error> {
        let mut filter = Self::default();
        let mut equalities = Vec::new();
        for condition in conditions {
            let (name, sign, value) = split(condition)?;
            let refuse = |why: String| Error::Invalid(format!("in `{condition}`: {why}"));
            let bound = || number(name, value).ok_or_else(|| refuse(not_a_number(name, value)));
            if name == OVERLOADED {
                let (Ok(wanted), Sign::Equal | Sign::Unequal) = (value.parse::<bool>(), sign)
                else {
                    return Err(refuse(format!("`{OVERLOADED}` equals `true` or `false`")));
                };
                filter.overloaded.push(wanted == (sign == Sign::Equal));
            } else if let Some(metric) = runs.schema.metric(name) {
                filter.metrics.push((metric, sign, bound()?));
            } else if sign == Sign::Equal {
                key_named(runs, name)?;
                equalities.push(equality(name, value));
            } else if sign == Sign::Unequal {
                let key = key_named(runs, name)?;
                let named = Selector::filter(runs, &settings(runs, &[equality(name, value)])?)?;
                filter
                    .add(runs, key, |code| named.0.iter().all(|(_, codes)| !codes.contains(&code)));
            } else {
                let key = key_named(runs, name)?;
                if !is_numeric(runs, key) {
                    return Err(refuse(format!("`{name}` is not a number, so use = or !=")));
                }
                let (bound, levels) = (bound()?, runs.column(key));
                filter.add(runs, key, |code| {
                    levels.number(code).is_some_and(|n| sign.holds(n, bound))
                });
            }
        }
        filter.selector.0.extend(Selector::filter(runs, &settings(runs, &equalities)?)?.0);
        Ok(filter)
    }

    fn add(&mut self, runs: &RunTable, key: Key, passes: impl Fn(Code) -> bool) {
        let codes = 0..=runs.column(key).values.len() as Code;
        // A run that does not use the key stands for every value.
        let passes = |code| (code == NULL && runs.null_name(key).is_none()) || passes(code);
        if Some(key) == runs.seed() {
            self.selector.0.push((key, codes.filter(|&code| passes(code)).collect()));
        } else {
            self.codes.push((key, codes.map(passes).collect()));
        }
    }

    pub fn metrics(&self) -> impl Iterator<Item = MetricId> {
        self.metrics.iter().map(|&(metric, ..)| metric)
    }

    /// Goes by the conditions on the label and the parameters alone.
    pub fn keeps_keys(&self, runs: &RunTable, row: usize) -> bool {
        self.selector.keeps(runs, row)
            && self.codes.iter().all(|(key, passes)| passes[runs.column(*key).code(row) as usize])
    }

    /// The runs that meet every condition by their own values.
    pub fn rows(&self, runs: &RunTable) -> Vec<usize> {
        let mut rows: Vec<usize> =
            (0..runs.len()).filter(|&row| self.keeps_keys(runs, row)).collect();
        for &(metric, sign, bound) in &self.metrics {
            let values = column::reals(runs.metric_column(metric));
            rows.retain(|&row| sign.holds(values[row], bound));
        }
        let marks = column::flags(runs.overloaded());
        rows.retain(|&row| self.keeps_mark(marks[row]));
        rows
    }

    /// Goes by the conditions on the results alone.
    pub fn keeps_results(&self, groups: &Groups<'_>, group: usize, judge: Judge) -> bool {
        let holds = |&(metric, sign, bound): &(MetricId, Sign, f64)| {
            let samples = groups.samples(group, metric);
            let domain = Domain::of(groups.runs.metric_name(metric));
            let Some(mean) = stats::mean(&samples, domain) else { return false };
            let holds = |value| sign.holds(value, bound);
            let all_hold = || samples.iter().all(|&sample| holds(domain.snap(sample)));
            match (judge, mean.interval) {
                (Judge::Mean, _) => holds(mean.value),
                (Judge::Interval, Some((low, high))) => holds(low) && holds(high),
                (Judge::Interval, None) => {
                    all_hold()
                        && (samples.len() >= stats::FIRST_STAGE
                            || stats::is_constant(&samples, domain))
                }
                (Judge::EverySeed, _) => all_hold(),
            }
        };
        self.keeps_mark(groups.is_overloaded(group)) && self.metrics.iter().all(holds)
    }

    fn keeps_mark(&self, mark: Option<bool>) -> bool {
        self.overloaded.iter().all(|&wanted| wanted == mark.unwrap_or(false))
    }
}

fn split(condition: &str) -> Result<(&str, Sign, &str), Error> {
    let (name, rest) = condition.split_at(condition.find(['=', '!', '<', '>']).unwrap_or(0));
    for (written, sign) in SIGNS {
        if let Some(value) = rest.strip_prefix(written) {
            return Ok((name.trim(), sign, value.trim()));
        }
    }
    Err(Error::Invalid(format!(
        "`{condition}` is not of the form KEY=VALUE, or a comparison such as 'p95_wait_s<=60' in quotes"
    )))
}

fn key_named(runs: &RunTable, name: &str) -> Result<Key, Error> {
    runs.key(name).map_err(|_| {
        let metrics = runs.all_metrics().into_iter().map(|metric| runs.metric_name(metric));
        let known = runs.keys().map(|key| runs.key_name(key)).chain(metrics).chain([OVERLOADED]);
        Error::Invalid(format!("unknown parameter or metric `{name}`{}", suggestion(name, known)))
    })
}

fn is_numeric(runs: &RunTable, key: Key) -> bool {
    let Key::Param(param) = key else { return false };
    matches!(runs.schema.params[param.0].kind, ParamType::Int | ParamType::Float)
}

/// `NAME=VALUE`, with any time in seconds.
fn equality(name: &str, value: &str) -> String {
    match number(name, value) {
        Some(seconds) if name.ends_with("_s") && seconds.is_finite() => format!("{name}={seconds}"),
        _ => format!("{name}={value}"),
    }
}

fn number(name: &str, value: &str) -> Option<f64> {
    let finite = |text: &str| text.trim().parse().ok().filter(|number: &f64| number.is_finite());
    if let Some(number) = crate::table::number_of_word(value) {
        return Some(number);
    }
    let time = |&(unit, seconds): &(&str, f64)| Some(finite(value.strip_suffix(unit)?)? * seconds);
    finite(value).or_else(|| SECONDS.iter().find_map(time).filter(|_| name.ends_with("_s")))
}

fn not_a_number(name: &str, value: &str) -> String {
    let units = if name.ends_with("_s") { ", or one with s, min, h or d" } else { "" };
    format!("`{value}` is not a number{units}")
}
