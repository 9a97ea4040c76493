//! Planned outages.

use std::ops::Range;

use gpusweep_words::quoted;

use super::params::*;
use crate::Time;
use crate::config::{ConfigError, Decl, Settings};
use crate::supply::Supply;

#[derive(Clone, Debug)]
pub(super) struct PlannedOutage {
    from: Time,
    pub duration_s: f64,
    pub every_s: Option<f64>,
    /// By lasting id.
    pub nodes: Range<u32>,
}

impl PlannedOutage {
    pub fn read(settings: &mut Settings, name: &str, supply: &Supply) -> Result<Self, ConfigError> {
        let from = settings.get_in(&OUTAGE_FROM_S, name).map(Time);
        let (Some(from), Some(duration_s)) = (from, settings.get_in(&OUTAGE_DURATION_S, name))
        else {
            let message = format!("the outage `{name}` needs `from_s` and `duration_s`");
            return Err(blame(name, &OUTAGE_PARAMS, message));
        };
        let every_s = settings.get_in(&OUTAGE_EVERY_S, name);
        if let Some(every_s) = every_s.filter(|&every_s| every_s <= duration_s) {
            let message = format!(
                "the outage `{name}` lasts {duration_s} s and begins every {every_s} s, so its nodes would never be up"
            );
            return Err(blame(name, &[&OUTAGE_EVERY_S.decl, &OUTAGE_DURATION_S.decl], message));
        }
        Ok(Self { from, duration_s, every_s, nodes: read_nodes(settings, name, supply)? })
    }

    /// Its first start that is later than `time`.
    pub fn start_after(&self, time: Time) -> Option<Time> {
        if time < self.from {
            return Some(self.from);
        }
        let every_s = self.every_s?;
        // The quotient is rounded, so its floor may be one too low.
        let passed = ((time - self.from) / every_s).floor();
        let starts = [1.0, 2.0].map(|more| self.from + (passed + more) * every_s);
        starts.into_iter().find(|&start| start > time)
    }
}

fn read_nodes(
    settings: &mut Settings,
    name: &str,
    supply: &Supply,
) -> Result<Range<u32>, ConfigError> {
    let choice = [&OUTAGE_NODES.decl, &OUTAGE_FIRST_NODE.decl, &OUTAGE_GROUP.decl];
    let group = settings.get_in(&OUTAGE_GROUP, name);
    let first = settings.get_in(&OUTAGE_FIRST_NODE, name);
    let count = settings.get_in(&OUTAGE_NODES, name);
    if supply.is_rented() {
        if group.is_none() && first.is_none() && count.is_none() {
            return Ok(0..u32::MAX);
        }
        let message = format!(
            "under the autoscaler the outage `{name}` takes all the nodes that are ready when it begins, so it cannot choose among them"
        );
        return Err(blame(name, &choice, message));
    }
    let groups = &supply.shape.groups;
    let mut among = 0..supply.shape.nodes;
    if let Some(wanted) = &group {
        let Some(found) = groups.iter().find(|known| known.name == group) else {
            let known = quoted(groups.iter().filter_map(|group| group.name.as_deref()));
            let known = if groups[0].name.is_some() { &known } else { "none" };
            let message =
                format!("there is no group `{wanted}` with nodes; the cluster has {known}");
            return Err(blame(name, &[&OUTAGE_GROUP.decl], message));
        };
        among = found.nodes.clone();
    }
    let start = among.start + first.unwrap_or(0);
    let end = count.map_or(among.end.max(start + 1), |count| start + count);
    if end > among.end {
        let message = format!(
            "the outage `{name}` takes node {}, counted from 0, but there are only {}",
            end - 1 - among.start,
            among.len()
        );
        return Err(blame(name, &choice, message).too_small());
    }
    Ok(start..end)
}

fn blame(name: &str, fields: &[&Decl], message: String) -> ConfigError {
    ConfigError::blaming(fields.iter().map(|decl| decl.key_in(name)).collect(), message)
}
