//! A file as a stream of text, hashed in the same pass so that the hash is of what was parsed.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use super::error::{ReadError, Result};
use super::limits::{RowMeter, Rows, Tally};

/// How much is examined to find the format and the header.
const HEAD_BYTES: u64 = 1 << 18;

pub(crate) struct Text<'f> {
    head: Vec<u8>,
    /// How much of `head` has been read.
    position: usize,
    rest: Box<dyn Read + 'f>,
    /// Lines end in a bare carriage return.
    old_mac: bool,
    /// Where the rows start.
    start: usize,
    tally: Tally,
    /// The file, until its rows have been counted. A pipe cannot be read twice, so it has none.
    uncounted: Option<PathBuf>,
    at_end: bool,
}

/// Not generic, so that all that surrounds the many readers is compiled once.
pub(crate) type Parser<'p> = dyn FnOnce(&mut Text) -> Result<()> + 'p;

/// A line in the first part of a file.
#[derive(Clone, Copy)]
pub(crate) struct Line<'t> {
    pub row: u64,
    /// Without its line end.
    pub text: &'t [u8],
    /// The offsets of this line and of the next.
    pub start: usize,
    pub end: usize,
}

impl Line<'_> {
    pub fn is_comment(&self) -> bool {
        self.text.trim_ascii_start().starts_with(b"#")
    }
}

impl Text<'_> {
    /// Lends the file to `parse`, and gives the BLAKE3 hash of its bytes.
    pub fn parse(path: &Path, parse: Box<Parser>) -> Result<[u8; 32]> {
        let mut file = Hashing { file: File::open(path)?, hasher: blake3::Hasher::new() };
        let is_regular = file.file.metadata()?.is_file() && !path.starts_with("/dev/fd");
        let mut text = Text::new(BufReader::with_capacity(1 << 16, &mut file))?;
        text.uncounted = is_regular.then(|| path.to_owned());
        parse(&mut text)?;
        drop(text);
        io::copy(&mut file, &mut io::sink())?;
        Ok(file.hasher.finalize().into())
    }

    fn new<'f>(mut file: impl BufRead + 'f) -> Result<Text<'f>> {
        let bytes: Box<dyn Read> = if file.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
            Box::new(MultiGzDecoder::new(file))
        } else {
            Box::new(file)
        };
        let mut rest =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        let mut head = Vec::new();
        rest.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        if head.trim_ascii().is_empty() {
            return Err(ReadError::new("the file is empty"));
        }
        if head.starts_with(b"version https://git-lfs.") {
            let message =
                "this is a Git LFS pointer, not the data; get the file with `git lfs pull`";
            return Err(ReadError::new(message).at(1));
        }
        if head.contains(&0) {
            let message = "this is not a text file; unpack it, or export it as CSV in UTF-8";
            return Err(ReadError::new(message));
        }
        let old_mac = !head.contains(&b'\n');
        if old_mac {
            returns_to_newlines(&mut head);
        }
        let rest = Box::new(rest);
        Ok(Text {
            head,
            position: 0,
            rest,
            old_mac,
            start: 0,
            tally: Tally::default(),
            uncounted: None,
            at_end: false,
        })
    }

    /// The first lines that are not blank, without reading them.
    pub(crate) fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        let mut end = 0;
        let lines = self.head.split_inclusive(|&byte| byte == b'\n').zip(1..);
        lines
            .map(move |(text, row)| {
                let start = end;
                end += text.len();
                let length = text.iter().rposition(|byte| !b"\r\n".contains(byte));
                Line { row, text: &text[..length.map_or(0, |last| last + 1)], start, end }
            })
            .filter(|line| !line.text.trim_ascii().is_empty())
    }

    pub(crate) fn skip_to(&mut self, offset: usize) {
        self.start = offset;
        self.position = offset;
    }

    /// For JSON, where the whole file may be one line.
    pub fn expect_json(&mut self) {
        self.tally.kind = Rows::JsonObjects;
    }

    /// A reader that never starts a row on it may read one row's worth of text.
    pub(crate) fn meter(&self) -> &RowMeter {
        &self.tally.meter
    }

    pub(crate) fn at_end(&self) -> bool {
        self.at_end
    }

    pub(crate) fn ends_mid_line(&self) -> bool {
        self.tally.kind == Rows::Lines && self.tally.mid_row
    }

    /// Goes through the file without parsing it, and fails only if it has too many rows.
    fn count_rows(&self, path: &Path) -> io::Result<()> {
        let Ok(mut again) = Text::new(BufReader::new(File::open(path)?)) else { return Ok(()) };
        again.skip_to(self.start);
        again.tally.kind = self.tally.kind;
        let mut buffer = vec![0; 1 << 16];
        loop {
            again.meter().start_row();
            match again.read(&mut buffer) {
                Ok(1..) => {}
                Err(error) if error.kind() == io::ErrorKind::FileTooLarge => return Err(error),
                // The reader will meet any other error itself, and knows its row.
                Ok(0) | Err(_) => return Ok(()),
            }
        }
    }
}

impl Read for Text<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = if self.position < self.head.len() {
            let count = (&self.head[self.position..]).read(buffer)?;
            self.position += count;
            count
        } else {
            self.rest.read(buffer)?
        };
        let chunk = &mut buffer[..count];
        if self.old_mac {
            returns_to_newlines(chunk);
        }
        self.at_end = count == 0;
        self.tally.add(chunk)?;
        if self.tally.is_large()
            && let Some(path) = self.uncounted.take()
        {
            self.count_rows(&path)?;
        }
        Ok(count)
    }
}

fn returns_to_newlines(text: &mut [u8]) {
    for byte in text {
        if *byte == b'\r' {
            *byte = b'\n';
        }
    }
}

struct Hashing {
    file: File,
    hasher: blake3::Hasher,
}

impl Read for Hashing {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.hasher.update(&buffer[..count]);
        Ok(count)
    }
}
