//! The list of formats, and recognising one from the start of a file.

use std::cmp::Reverse;

use gpusweep_sim::config::Component;

use super::error::{Fault, Result, excerpt};
use super::header::Header;
use super::layouts::{self, Layout};
use super::{Options, Reading, Text, columnar, gavel, pai, philly, sacct, swf};

#[derive(Debug)]
pub(crate) struct Format {
    pub name: &'static str,
    /// Raised whenever some file would give other jobs.
    version: u32,
    reader: Reader,
}

#[derive(Debug)]
enum Reader {
    Layout(&'static Layout<'static>),
    Own { recognise: fn(&Text) -> bool, read: fn(&mut Text, &mut Reading) -> Result<()> },
}

pub(super) const MAPPED: &str = "mapped";
const PHILLY: &str = "philly";

/// Where a header would fit two layouts, the earlier one wins.
pub(crate) static FORMATS: [Format; 16] = [
    Format::layout("gpusweep", &layouts::GPUSWEEP),
    Format::layout("muri", &layouts::MURI),
    Format::layout("tiresias", &layouts::TIRESIAS),
    Format::layout("itp", &layouts::ITP),
    Format::own(PHILLY, philly::recognise, philly::read),
    Format::layout("philly-csv", &layouts::PHILLY_CSV),
    Format::layout("helios", &layouts::HELIOS),
    Format::layout("venus", &layouts::VENUS),
    Format::layout("fleetsim", &layouts::FLEETSIM),
    Format::layout("acme", &layouts::ACME),
    Format::layout("openb", &layouts::OPENB),
    Format::own("pai", pai::recognise, pai::read),
    Format::own("gavel", gavel::recognise, gavel::read),
    Format::own("swf", swf::recognise, swf::read),
    Format::own("sacct", sacct::recognise, sacct::read),
    Format::own(MAPPED, |_| false, columnar::read_mapped),
];

pub(crate) static FORMAT_NAMES: [&str; 16] = {
    let mut names = [""; _];
    let mut index = 0;
    while index < names.len() {
        names[index] = FORMATS[index].name;
        index += 1;
    }
    names
};

impl Format {
    const fn layout(name: &'static str, layout: &'static Layout) -> Self {
        Self { name, version: 1, reader: Reader::Layout(layout) }
    }

    const fn own(
        name: &'static str,
        recognise: fn(&Text) -> bool,
        read: fn(&mut Text, &mut Reading) -> Result<()>,
    ) -> Self {
        Self { name, version: 1, reader: Reader::Own { recognise, read } }
    }

    pub fn component(&self) -> Component {
        Component::new("reader", self.name, self.version)
    }

    /// The format that `options` name or imply, else the one that `text` shows.
    pub(super) fn of(text: &Text, options: &Options) -> Result<&'static Self> {
        let named = |name: &str| FORMATS.iter().find(|format| format.name == name);
        let stated = options.format.as_deref().or(options.mapping.as_ref().map(|_| MAPPED));
        let by_header = || {
            Header::candidates(text).find_map(|header| {
                let fits = |layout: &Layout| {
                    layout.required.iter().all(|(_, name)| header.has(name))
                        && !layout.foreign.is_some_and(|name| header.has(name))
                };
                Self::layouts().find(|(_, layout)| fits(layout)).map(|(format, _)| format)
            })
        };
        let by_content = || {
            FORMATS.iter().find(|format| match format.reader {
                Reader::Own { recognise, .. } => recognise(text),
                Reader::Layout(_) => false,
            })
        };
        (stated.and_then(named).or_else(by_header).or_else(by_content))
            .or_else(|| options.sacct_fields.as_ref().and_then(|_| named("sacct")))
            .ok_or_else(|| unrecognised(text))
    }

    pub(super) fn read(&self, text: &mut Text, reading: &mut Reading) -> Result<()> {
        match self.reader {
            Reader::Layout(layout) => columnar::read(layout, text, reading),
            Reader::Own { read, .. } => read(text, reading),
        }
    }

    pub(super) fn has_rows(&self) -> bool {
        self.name != PHILLY
    }

    fn layouts() -> impl DoubleEndedIterator<Item = (&'static Self, &'static Layout<'static>)> {
        FORMATS.iter().filter_map(|format| match format.reader {
            Reader::Layout(layout) => Some((format, layout)),
            Reader::Own { .. } => None,
        })
    }
}

/// Names the format that the file comes closest to, and what it lacks for that.
fn unrecognised(text: &Text) -> Fault {
    const ADVICE: &str = "to read any other table, name its columns in `workload.columns`";
    let headers: Vec<Header> = Header::candidates(text).collect();
    let shared = |header: &Header, layout: &Layout| {
        let count =
            |columns: layouts::Columns| columns.iter().filter(|(_, n)| header.has(n)).count();
        2 * count(layout.required) + count(layout.optional)
    };
    let closest = (headers.iter().rev())
        .flat_map(|header| {
            Format::layouts().rev().map(move |(format, layout)| (header, format, layout))
        })
        .filter(|(header, _, layout)| !header.lacking(&layout.required_names()).is_empty())
        .max_by_key(|(header, _, layout)| (shared(header, layout), Reverse(layout.required.len())))
        .filter(|(header, _, layout)| shared(header, layout) >= 4);
    if let Some((header, format, layout)) = closest {
        let context = format!("this is close to the `{}` format, but ", format.name);
        return header.incomplete(&layout.required_names(), &context).advise(ADVICE);
    }
    let Some(first) = text.lines().next() else { return Fault::new("the file is empty") };
    let advice = match first.text.contains(&b'|') {
        true => "for `sacct` output without a header, set `workload.sacct.fields`",
        false => ADVICE,
    };
    let message = format!("no known trace format begins with `{}`", excerpt(first.text));
    Fault::new(message).at(first.row).advise(advice)
}
