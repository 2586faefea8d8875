//! The JSON document.
//!
//! It is written only once the run has succeeded, so that a reader never meets half of one. Until then the rows of
//! `predict` wait in a temporary file, which keeps memory constant.

use std::io::{self, Read, Seek, Write};

use bnql_base::escape;
use serde::Serialize;
use serde_json::ser::Formatter;
use tempfile::SpooledTempFile;

use crate::Sink;
use crate::queries::results::{Answer, PredictedRow, Prediction, Report};

/// Rows up to this size never touch the disk.
const ROW_BYTES_IN_MEMORY: usize = 8 << 20;
/// Closes a list, and the object whose last field it is.
const ENDING: &[u8] = b"]}";

pub struct Json {
    rows: SpooledTempFile,
    /// For each finished answer, how many bytes of `rows` are its own.
    lengths: Vec<u64>,
    current_length: u64,
    batch: Vec<u8>,
}

impl Default for Json {
    fn default() -> Self {
        let rows = SpooledTempFile::new(ROW_BYTES_IN_MEMORY);
        Self { rows, lengths: Vec::new(), current_length: 0, batch: Vec::new() }
    }
}

impl Sink for Json {
    fn answer(&mut self, _: &Answer) -> io::Result<()> {
        self.lengths.push(std::mem::take(&mut self.current_length));
        Ok(())
    }

    fn predicted_rows(&mut self, _: &Prediction, rows: &mut Vec<PredictedRow>) -> io::Result<()> {
        self.batch.clear();
        for row in rows.drain(..) {
            let first = self.current_length == 0 && self.batch.is_empty();
            self.batch.extend_from_slice(if first { b"\n" } else { b",\n" });
            write_value(&mut self.batch, &row)?;
        }
        self.current_length += self.batch.len() as u64;
        self.rows.write_all(&self.batch).map_err(|error| {
            let folder = std::env::temp_dir();
            io::Error::other(format!("the rows do not fit in {} ({error}); use `to` or set TMPDIR", folder.display()))
        })
    }
}

impl Json {
    /// Writes the document, with each result and each predicted row on a line of its own.
    pub fn finish(mut self, report: &mut Report, out: &mut impl Write) -> io::Result<()> {
        let results = std::mem::take(&mut report.results);
        let head = left_open(report);
        report.results = results;
        out.write_all(&head?)?;
        self.rows.rewind()?;
        for (index, (answer, &length)) in report.results.iter().zip(&self.lengths).enumerate() {
            out.write_all(if index == 0 { b"\n" } else { b",\n" })?;
            match answer {
                Answer::Predict(prediction) if prediction.to.is_none() => {
                    let mut prediction = prediction.clone();
                    prediction.rows = Some(Vec::new());
                    out.write_all(&left_open(&Answer::Predict(prediction))?)?;
                    io::copy(&mut (&mut self.rows).take(length), out)?;
                    out.write_all(ENDING)?;
                }
                _ => write_value(out, answer)?,
            }
        }
        out.write_all(b"\n]}\n")
    }
}

/// An object whose last field is an empty list, without its [`ENDING`].
fn left_open(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    write_value(&mut bytes, value)?;
    assert!(bytes.ends_with(ENDING), "the list that is streamed must be the last field");
    bytes.truncate(bytes.len() - ENDING.len());
    Ok(bytes)
}

fn write_value(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    Ok(value.serialize(&mut serde_json::Serializer::with_formatter(out, TerminalSafe))?)
}

/// A JSON formatter that also escapes the control codes that JSON lets through.
struct TerminalSafe;

impl Formatter for TerminalSafe {
    #[inline]
    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        if fragment.bytes().all(|byte| byte < 0x7f) {
            return out.write_all(fragment.as_bytes());
        }
        fragment.chars().try_for_each(|character| match escape::is_hazard(character) {
            true => write!(out, "\\u{:04x}", u32::from(character)),
            false => write!(out, "{character}"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_codes_are_escaped_and_read_back() {
        let (label, mut bytes) = ("é\u{1b}\u{7f}\u{9b}\u{202e}", Vec::new());
        write_value(&mut bytes, &label).unwrap();
        assert_eq!(String::from_utf8_lossy(&bytes), r#""é\u001b\u007f\u009b\u202e""#);
        assert_eq!(serde_json::from_slice::<String>(&bytes).unwrap(), label);
    }
}
