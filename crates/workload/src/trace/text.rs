//! A file as a stream of text, hashed in the same pass so that the hash is of what was parsed.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use super::error::{Fault, Result};

/// How much is examined to find the format and the header.
const HEAD_BYTES: u64 = 1 << 18;

/// Keeps a file without line ends from being gathered in memory.
const MAX_LINE_BYTES: usize = 1 << 24;

pub(crate) struct Text<'f> {
    head: Vec<u8>,
    /// How much of `head` has been read.
    position: usize,
    rest: Box<dyn Read + 'f>,
    /// Lines end in a bare carriage return.
    old_mac: bool,
    /// Bytes read since the last line end.
    open_line_bytes: usize,
    limit_lines: bool,
    at_end: bool,
}

/// A line in the first part of a file.
#[derive(Clone, Copy)]
pub(super) struct Line<'t> {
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
    /// Gives what `parse` makes of the file, and the BLAKE3 hash of its bytes.
    pub fn parse<T>(
        path: &Path,
        parse: impl FnOnce(&mut Text) -> Result<T>,
    ) -> Result<(T, [u8; 32])> {
        let mut file = Hashing { file: File::open(path)?, hasher: blake3::Hasher::new() };
        let parsed = parse(&mut Text::new(BufReader::with_capacity(1 << 16, &mut file))?)?;
        io::copy(&mut file, &mut io::sink())?;
        Ok((parsed, file.hasher.finalize().into()))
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
            return Err(Fault::new("the file is empty"));
        }
        if head.starts_with(b"version https://git-lfs.") {
            let message =
                "this is a Git LFS pointer, not the data; get the file with `git lfs pull`";
            return Err(Fault::new(message).at(1));
        }
        if head.contains(&0) {
            let message = "this is not a text file; unpack it, or export it as CSV in UTF-8";
            return Err(Fault::new(message));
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
            open_line_bytes: 0,
            limit_lines: true,
            at_end: false,
        })
    }

    /// The first lines that are not blank, without reading them.
    pub(super) fn lines(&self) -> impl Iterator<Item = Line<'_>> {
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

    pub(super) fn skip_to(&mut self, offset: usize) {
        self.position = offset;
    }

    /// For JSON, where the whole file may be one line.
    pub(super) fn allow_long_lines(&mut self) {
        self.limit_lines = false;
    }

    pub(super) fn at_end(&self) -> bool {
        self.at_end
    }

    pub(super) fn ends_mid_line(&self) -> bool {
        self.open_line_bytes > 0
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
        self.open_line_bytes = match chunk.iter().rposition(|&byte| byte == b'\n') {
            Some(last) => count - last - 1,
            None => self.open_line_bytes + count,
        };
        if self.limit_lines && self.open_line_bytes > MAX_LINE_BYTES {
            return Err(io::Error::other("a row is longer than the limit of 16 MB"));
        }
        Ok(count)
    }
}

fn returns_to_newlines(text: &mut [u8]) {
    text.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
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
