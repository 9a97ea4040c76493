//! `report.html`: one file with the figures and both tables, which asks nothing of the network.
//!
//! The page holds every run, so that its script can filter and compare as the command line does.
//! Users' text reaches it only as escaped HTML, or as JSON that the script puts into text nodes.

mod data;
mod notes;
mod sample;
mod script;

use std::io::{self, Write};

use html_escape::encode_text;

pub use self::notes::Notes;
use crate::figure::Drawn;
use crate::summary::Summary;
use crate::words::{counted, printable};
use crate::{Presentation, RunTable};

pub struct Report<'a> {
    pub runs: &'a RunTable,
    pub summary: &'a Summary<'a>,
    pub presentation: &'a Presentation,
    /// The metrics in the spec's figures.
    pub plotted: &'a [String],
    pub figures: &'a [Drawn],
    /// What the figures left out.
    pub omissions: &'a [String],
    pub notes: &'a Notes,
}

impl Report<'_> {
    pub fn write(&self, mut sink: impl Write) -> io::Result<()> {
        write!(
            sink,
            include_str!("head.html"),
            name = encode_text(&printable(&self.runs.schema.name)),
            runs = counted(self.runs.len(), "run"),
            configurations = counted(self.summary.groups.len(), "configuration"),
            style = include_str!("report.css"),
        )?;
        notes::write(&mut sink, self)?;
        for figure in self.figures {
            let name = encode_text(&figure.name);
            writeln!(
                sink,
                "<figure><div class=\"picture\">{}</div><figcaption>{name}</figcaption></figure>",
                figure.svg
            )?;
        }
        sink.write_all(include_bytes!("body.html"))?;
        data::write(&mut sink, self)?;
        writeln!(sink, "<script type=\"module\">\n{}</script>\n</body>\n</html>", script::joined())
    }
}
