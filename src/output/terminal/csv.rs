//! Simulated rows as CSV on standard output.

use std::io::{self, BufWriter, Write};

use crate::escape;
use crate::write::write_csv_cell;

/// Writes CSV as the library does to a file, except that control codes in labels are spelt out.
pub fn write(out: impl Write, header: &[String], rows: &[Vec<String>]) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    let mut line = Vec::new();
    for row in std::iter::once(header).chain(rows.iter().map(Vec::as_slice)) {
        line.clear();
        for (index, cell) in row.iter().enumerate() {
            line.extend((index > 0).then_some(b','));
            write_csv_cell(&escape::clean(cell), &mut line);
        }
        line.push(b'\n');
        out.write_all(&line)?;
    }
    out.flush()
}
