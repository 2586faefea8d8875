//! CSV that a spreadsheet can open safely.

use std::path::Path;

use super::guard::{is_formula, needs_guard};
use super::whole::WholeFile;
use crate::diagnostic::Result;

/// Appends a name or a label as [`CsvFile::text`] writes it.
pub fn write_csv_cell(cell: &str, row: &mut Vec<u8>) {
    push_cell(row, cell, needs_guard(cell));
}

fn push_cell(row: &mut Vec<u8>, cell: &str, guarded: bool) {
    // Other delimiters are quoted too, or a spreadsheet that splits on them could find a formula inside the cell.
    let quoted = cell.bytes().any(|byte| matches!(byte, b',' | b'"' | b'\n' | b'\r' | b';' | b'\t' | b'|'));
    row.extend(quoted.then_some(b'"'));
    row.extend(guarded.then_some(b'\''));
    if quoted {
        row.extend_from_slice(cell.replace('"', "\"\"").as_bytes());
        row.push(b'"');
    } else {
        row.extend_from_slice(cell.as_bytes());
    }
}

/// A CSV `WholeFile` whose text cells cannot run as formulas and read back unchanged.
pub(crate) struct CsvFile {
    file: WholeFile,
    /// The row so far, with a comma after each cell.
    row: Vec<u8>,
}

impl From<WholeFile> for CsvFile {
    fn from(file: WholeFile) -> Self {
        Self { file, row: Vec::new() }
    }
}

impl CsvFile {
    pub fn create(path: &Path) -> Result<CsvFile> {
        WholeFile::create(path).map(Self::from)
    }

    /// A name or a label. One that looks like a formula or a missing marker goes behind an apostrophe.
    pub fn text(&mut self, cell: &str) {
        self.push(cell, needs_guard(cell));
    }

    /// A cell carried over from another table, in which a missing marker stays one.
    pub fn copy(&mut self, cell: &str) {
        self.push(cell, is_formula(cell));
    }

    fn push(&mut self, cell: &str, guarded: bool) {
        push_cell(&mut self.row, cell, guarded);
        self.row.push(b',');
    }

    /// The shortest text that reads back as the same number. One that is not finite is an empty cell.
    pub fn number(&mut self, cell: f64) {
        if cell.is_finite() {
            let mut buffer = zmij::Buffer::new();
            let text = buffer.format_finite(cell);
            self.row.extend_from_slice(text.strip_suffix(".0").unwrap_or(text).as_bytes());
        }
        self.row.push(b',');
    }

    pub fn count(&mut self, cell: u32) {
        match char::from_digit(cell, 10) {
            Some(digit) => self.row.extend([digit as u8, b',']),
            None => self.number(cell.into()),
        }
    }

    pub fn end_row(&mut self) -> Result<()> {
        self.row.pop();
        self.row.push(b'\n');
        let written = self.file.write(&self.row);
        self.row.clear();
        written
    }

    pub fn finish(self) -> Result<()> {
        self.file.finish()
    }
}
