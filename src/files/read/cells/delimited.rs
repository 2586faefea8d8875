//! Splits delimited text into cells.
//!
//! The `csv` crate is not used because it accepts a quote that never closes, swallowing the rest of the file, and
//! knows neither a space before a quote nor runs of spaces as a delimiter. A test holds this splitter to it.

use std::io;

use bnql_base::diagnostic::{Error, ErrorKind, Result};
use bnql_base::limits;
use memchr::{memchr, memchr2, memchr3};

use super::batch::{Batch, Records};
use super::bytes::Input;
use crate::text::{Declared, Decoder, Encoding};

/// The delimiter that stands for any run of spaces and tabs.
pub const SPACES: u8 = b' ';

/// The records of delimited text.
pub struct Delimited {
    lines: Lines,
    delimiter: u8,
}

/// How a line ended.
enum End {
    Record,
    InQuotes,
    /// Text follows a closing quote.
    Stray,
}

impl Delimited {
    pub fn new(lines: Lines, delimiter: u8) -> Self {
        Self { lines, delimiter }
    }

    pub fn of_sample(sample: &[u8], delimiter: u8) -> Self {
        let lines = Lines::new(Box::new(io::empty()), "", Declared::As(encoding_rs::UTF_8));
        Self::new(Lines { buffer: sample.into(), ..lines }, delimiter)
    }
}

impl Records for Delimited {
    fn encoding(&self) -> Option<&'static Encoding> {
        Some(self.lines.input.encoding())
    }

    fn next(&mut self, batch: &mut Batch) -> Result<Option<u64>> {
        let Some((line, first)) = self.lines.next()? else { return Ok(None) };
        if self.delimiter != SPACES && memchr(b'"', line).is_none() {
            batch.push_line(line, self.delimiter);
            return Ok(Some(first));
        }
        let limit = batch.bytes() + limits::ROW_BYTES;
        let mut end = split_line(line, self.delimiter, false, batch);
        while let End::InQuotes = end {
            batch.push_part(b"\n");
            match self.lines.next()? {
                Some((line, _)) if batch.bytes() < limit => end = split_line(line, self.delimiter, true, batch),
                _ => break,
            }
        }
        if let End::Record = end {
            return Ok(Some(first));
        }
        let cause = format!("the quote that opens column {} is never closed", batch.open_row().len() + 1);
        Err(self.lines.error(first, &cause).help("close it; a quote inside a quoted cell is written twice"))
    }
}

/// Adds the cells of a line that may have quotes. With `continued`, it starts inside a quoted cell.
fn split_line(mut line: &[u8], delimiter: u8, mut continued: bool, batch: &mut Batch) -> End {
    let is_padding = |byte: &u8| matches!(byte, b' ' | b'\t') && (delimiter == SPACES || *byte != delimiter);
    let unpadded = |text: &[u8]| text.iter().take_while(|byte| is_padding(byte)).count();
    let cell_end = |text: &[u8]| {
        memchr3(delimiter, if delimiter == SPACES { b'\t' } else { delimiter }, b'\n', text).unwrap_or(text.len())
    };
    loop {
        if !continued {
            line = &line[unpadded(line)..];
            if line.is_empty() && delimiter == SPACES {
                return End::Record;
            }
        }
        if continued || line.starts_with(b"\"") {
            let inside = &line[usize::from(!continued)..];
            let Some(close) = closing_quote(inside) else {
                push_unescaped(inside, batch);
                return End::InQuotes;
            };
            let after = &inside[close + 1..];
            let trailing = &after[..cell_end(after)];
            if trailing.iter().all(is_padding) {
                push_unescaped(&inside[..close], batch);
                batch.push_cell(b"");
            } else if continued {
                return End::Stray;
            } else {
                // As in `"Big" Joe`: the quotes are part of the text.
                batch.push_cell(&line[..close + 2 + trailing.len()]);
            }
            line = &after[trailing.len()..];
        } else {
            let (cell, rest) = line.split_at(cell_end(line));
            batch.push_cell(cell);
            line = rest;
        }
        let Some((_, rest)) = line.split_first() else { return End::Record };
        (line, continued) = (rest, false);
    }
}

/// The first quote that is not doubled.
fn closing_quote(text: &[u8]) -> Option<usize> {
    let mut position = 0;
    loop {
        position += text[position..].iter().position(|&byte| byte == b'"')?;
        if text.get(position + 1) != Some(&b'"') {
            return Some(position);
        }
        position += 2;
    }
}

fn push_unescaped(mut text: &[u8], batch: &mut Batch) {
    while let Some(quote) = text.iter().position(|&byte| byte == b'"') {
        batch.push_part(&text[..=quote]);
        text = &text[quote + 2..];
    }
    batch.push_part(text);
}

/// The lines of a text file, in UTF-8.
pub struct Lines {
    pub input: Decoder<Input>,
    buffer: Vec<u8>,
    position: usize,
    /// The number of the line last returned.
    number: u64,
}

impl Lines {
    pub fn new(input: Input, name: &str, encoding: Declared) -> Self {
        let advice = "save it as UTF-8, or name its encoding in `data … with encoding = \"…\"`; \
                      a table that is not text must be xlsx or Parquet";
        Self { input: Decoder::new(input, name, encoding, advice), buffer: Vec::new(), position: 0, number: 0 }
    }

    /// The start of the text, made longer by about `bytes`. No line may have been taken yet.
    pub fn sample(&mut self, bytes: usize) -> Result<Vec<u8>> {
        if !self.input.ended {
            self.input.append(&mut self.buffer, bytes, 0)?;
        }
        Ok(self.buffer.clone())
    }

    /// The next line and its number.
    pub fn next(&mut self) -> Result<Option<(&[u8], u64)>> {
        let (length, ending) = loop {
            let rest = &self.buffer[self.position..];
            match memchr2(b'\n', b'\r', rest) {
                // A carriage return at the end of the buffer may be half of a line end.
                Some(end) if end + 1 < rest.len() || self.input.ended => {
                    break (end, if rest[end..].starts_with(b"\r\n") { 2 } else { 1 });
                }
                // Old DOS programs end a file with Ctrl-Z.
                None if self.input.ended && matches!(rest, [] | [0x1a]) => return Ok(None),
                None if self.input.ended => break (rest.len(), 0),
                _ => self.refill()?,
            }
        };
        let start = self.position;
        self.position += length + ending;
        self.number += 1;
        Ok(Some((&self.buffer[start..start + length], self.number)))
    }

    fn refill(&mut self) -> Result<()> {
        self.buffer.drain(..self.position);
        self.position = 0;
        if self.buffer.len() >= limits::ROW_BYTES {
            let message = format!("the line is longer than the limit of {} bytes", limits::ROW_BYTES);
            return Err(self.error(self.number + 1, &message).of_kind(ErrorKind::Limit));
        }
        let wanted = self.buffer.len().max(1 << 16);
        self.input.append(&mut self.buffer, wanted, self.number)
    }

    pub fn error(&self, line: u64, cause: &str) -> Error {
        Error::new(format!("{}, line {line}: {cause}", self.input.name))
    }
}
