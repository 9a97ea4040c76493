//! Results to standard output and messages to standard error. Unlike `println!`, nothing here
//! panics when a pipe closes.

use std::fmt;
use std::io::{self, BufWriter, Write};

use super::{Error, Result};

/// Prints a line of results: `outln!("{table}")?`.
macro_rules! outln {
    ($($format:tt)*) => {
        $crate::cli::console::line_to_stdout(format_args!($($format)*))
    };
}

/// Prints a line of progress or a message.
macro_rules! note {
    ($($format:tt)*) => {
        $crate::cli::console::to_stderr(&format!($($format)*))
    };
}

/// Prints a message headed `warning:`.
macro_rules! warning {
    ($($format:tt)*) => {
        $crate::cli::console::to_stderr(&format!("warning: {}", format_args!($($format)*)))
    };
}

pub(crate) use {note, outln, warning};

/// Lends a buffered standard output, for results of many lines.
pub(crate) fn to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result {
    let mut out = BufWriter::new(io::stdout().lock());
    write(&mut out).and_then(|()| out.flush()).map_err(|cause| match cause.kind() {
        io::ErrorKind::BrokenPipe => Error::ClosedPipe,
        _ => Error::Failed(format!("cannot write to standard output: {cause}")),
    })
}

pub(crate) fn line_to_stdout(line: fmt::Arguments) -> Result {
    to_stdout(|out| writeln!(out, "{line}"))
}

/// Users' text on a terminal, where a control character could forge a line or move the cursor.
pub(crate) fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

/// Writes the line in one call, so that processes sharing a log do not split each other's lines.
pub(crate) fn to_stderr(message: &str) {
    // Any message may quote users' text, so none gets a control character but its own layout.
    let mut line =
        message.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{fffd}");
    line.push('\n');
    // A message that cannot be shown must not stop the work, and there is nowhere to report it.
    let _ = io::stderr().write_all(line.as_bytes());
}
