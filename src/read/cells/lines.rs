//! Lines of text, with any line end.

use std::io::Read;

use memchr::memchr2;

use super::bytes::{Input, read_error};
use crate::diagnostic::{Error, ErrorKind, Result};
use crate::limits;

pub struct Lines {
    input: Input,
    name: String,
    buffer: Vec<u8>,
    position: usize,
    /// The number of the line last returned.
    number: u64,
    ended: bool,
}

impl Lines {
    pub fn new(input: Input, name: &str) -> Self {
        Self { input, name: name.into(), buffer: Vec::new(), position: 0, number: 0, ended: false }
    }

    /// The next line and its number.
    pub fn next(&mut self) -> Result<Option<(&[u8], u64)>> {
        let (length, ending) = loop {
            let rest = &self.buffer[self.position..];
            match memchr2(b'\n', b'\r', rest) {
                // A carriage return at the end of the buffer may be half of a line end.
                Some(end) if end + 1 < rest.len() || self.ended => {
                    break (end, if rest[end..].starts_with(b"\r\n") { 2 } else { 1 });
                }
                // Old DOS programs end a file with Ctrl-Z.
                None if self.ended && matches!(rest, [] | [0x1a]) => return Ok(None),
                None if self.ended => break (rest.len(), 0),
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
        let wanted = self.buffer.len().max(1 << 16) as u64;
        let count = self.input.by_ref().take(wanted).read_to_end(&mut self.buffer);
        self.ended = count.map_err(|error| read_error(&self.name, &error))? == 0;
        Ok(())
    }

    pub fn error(&self, line: u64, cause: &str) -> Error {
        Error::new(format!("{}, line {line}: {cause}", self.name))
    }
}
