//! Logs of node faults: InfiniteHBD's JSON array of events, and a table with a row for each fault.

use std::collections::BTreeMap;
use std::fmt;
use std::io::BufReader;
use std::ops::Range;

use gpusweep_sim::FaultLog;
use gpusweep_sim::cluster::MAX_NODES;
use gpusweep_sim::config::Component;
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::parse::error::{ReadError, Result, excerpt};
use crate::parse::header::Header;
use crate::parse::limits::{MAX_LABEL_BYTES, RowMeter};
use crate::parse::table::Table;
use crate::parse::text::Text;

pub(crate) const COMPONENT: Component = Component::new("faults", "fault-log", 1);

const DAY_S: f64 = 86_400.0;
/// Some 30 years, which also catches times that count from 1970.
const MAX_TIME_S: f64 = 1e9;
const MAX_FAULTS: usize = 1_000_000;

/// When the faults of one node start and end, each in no order.
#[derive(Default)]
struct Times {
    starts_s: Vec<f64>,
    ends_s: Vec<f64>,
}

/// By name, so that the order of the file changes nothing.
#[derive(Default)]
struct Nodes {
    times: BTreeMap<String, Times>,
    events: usize,
}

pub(crate) fn read(text: &mut Text) -> Result<FaultLog> {
    let first = text.lines().next().and_then(|line| line.text.trim_ascii_start().first().copied());
    let nodes =
        if matches!(first, Some(b'[' | b'{')) { read_events(text)? } else { read_table(text)? };
    if nodes.events == 0 {
        return Err(ReadError::new("it lists no fault"));
    }
    let all = nodes.times.values().flat_map(|times| times.starts_s.iter().chain(&times.ends_s));
    let last_s = all.copied().fold(0.0, f64::max);
    let faults = nodes.times.into_iter().map(|(name, times)| times.into_faults(&name, last_s));
    Ok(FaultLog::new(faults.collect::<Result<_>>()?))
}

impl Nodes {
    fn add(&mut self, node: &str, kind: Kind, time_s: f64) -> Result<()> {
        if node.is_empty() || node.len() > MAX_LABEL_BYTES {
            return Err(ReadError::new(format!("a node's name has 1 to {MAX_LABEL_BYTES} bytes")));
        }
        let times = self.times.entry(node.to_owned()).or_default();
        match kind {
            Kind::FaultStart => times.starts_s.push(time_s),
            Kind::FaultEnd => times.ends_s.push(time_s),
        }
        self.events += 1;
        if self.events > 2 * MAX_FAULTS || self.times.len() > MAX_NODES as usize {
            let message = format!("a log has at most {MAX_FAULTS} faults of {MAX_NODES} nodes");
            return Err(ReadError::new(message));
        }
        Ok(())
    }
}

impl Times {
    /// Which end goes with which start makes no difference to when the node is down. A fault with
    /// no end lasts until the log's last event.
    fn into_faults(mut self, node: &str, last_s: f64) -> Result<Vec<Range<f64>>> {
        self.starts_s.sort_unstable_by(f64::total_cmp);
        self.ends_s.sort_unstable_by(f64::total_cmp);
        for (index, &end_s) in self.ends_s.iter().enumerate() {
            if self.starts_s.get(index).is_none_or(|&start_s| start_s > end_s) {
                return Err(ReadError::new(format!(
                    "a fault of node `{}` ends on day {} without having started",
                    excerpt(node.as_bytes()),
                    (end_s / DAY_S * 1e6).round() / 1e6
                )));
            }
        }
        self.ends_s.resize(self.starts_s.len(), last_s);
        Ok(self.starts_s.into_iter().zip(self.ends_s).map(|(start, end)| start..end).collect())
    }
}

fn read_table(text: &mut Text) -> Result<Nodes> {
    let header = Header::find(text, &["node", "start_s", "end_s"])
        .map_err(|error| error.advise("nor is this a JSON array of InfiniteHBD's events"))?;
    let node = header.require("node")?;
    let start = header.require("start_s")?;
    let end = header.require("end_s")?;
    let mut table = Table::below(text, header)?;
    let mut nodes = Nodes::default();
    while let Some(mut row) = table.next()? {
        let start_s = row.number(start, MAX_TIME_S)?;
        let end_s = row.number(end, MAX_TIME_S)?;
        if end_s < start_s {
            return Err(row.error(end, "is before `start_s`"));
        }
        for (kind, time_s) in [(Kind::FaultStart, start_s), (Kind::FaultEnd, end_s)] {
            nodes.add(row.text(Some(node))?, kind, time_s).map_err(|error| error.at(row.number))?;
        }
    }
    table.finish()?;
    Ok(nodes)
}

#[derive(Deserialize)]
#[serde(expecting = "an event with `node_id`, `event_time` and `event_type`")]
struct Event {
    node_id: String,
    /// In days.
    event_time: f64,
    event_type: Kind,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    FaultStart,
    FaultEnd,
}

fn read_events(text: &mut Text) -> Result<Nodes> {
    text.expect_json();
    let events = Events { meter: text.meter().clone() };
    let mut json = serde_json::Deserializer::from_reader(BufReader::new(text));
    let nodes = json.deserialize_seq(events)?;
    json.end()?;
    Ok(nodes)
}

/// Takes the events one at a time, so that a file past the limit is never held.
struct Events {
    meter: RowMeter,
}

impl<'de> Visitor<'de> for Events {
    type Value = Nodes;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array of `fault_start` and `fault_end` events")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut events: A) -> Result<Nodes, A::Error> {
        let mut nodes = Nodes::default();
        while let Some(Event { node_id, event_time, event_type }) = events.next_element()? {
            self.meter.start_row();
            if !(0.0..=MAX_TIME_S).contains(&(event_time * DAY_S)) {
                return Err(de::Error::custom(format!(
                    "`event_time` is in days since the log began, from 0 to {}, but is {event_time}",
                    (MAX_TIME_S / DAY_S).floor()
                )));
            }
            nodes.add(node_id.trim(), event_type, event_time * DAY_S).map_err(de::Error::custom)?;
        }
        Ok(nodes)
    }
}
