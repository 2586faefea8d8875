//! Rows of cells as bytes, laid end to end.

use bnql_base::diagnostic::Result;
use bnql_model::data::byte_search::{SET_BITS, matches};

use crate::text::Encoding;

/// Rows of any width, from one format.
pub trait Records: Send {
    /// Adds the next record's cells to the batch's open row, and returns its line.
    fn next(&mut self, batch: &mut Batch) -> Result<Option<u64>>;

    /// For a format of text, the encoding of the records so far.
    fn encoding(&self) -> Option<&'static Encoding> {
        None
    }
}

/// Some rows of a table. Each cell is followed by one spare byte, so a line without quotes is copied in whole.
#[derive(Debug, Clone)]
pub struct Batch {
    text: Vec<u8>,
    /// Where each cell starts, and then where the next would.
    starts: Vec<u32>,
    /// The line of the file on which each finished row starts.
    lines: Vec<u64>,
    /// The cells in each finished row.
    width: usize,
}

impl Batch {
    pub fn new(width: usize) -> Self {
        Self { text: Vec::new(), starts: vec![0], lines: Vec::new(), width }
    }

    pub fn clear(&mut self) {
        self.truncate(0);
    }

    pub fn truncate(&mut self, rows: usize) {
        self.lines.truncate(rows);
        self.truncate_row(0);
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn rows(&self) -> usize {
        self.lines.len()
    }

    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    pub fn lines(&self) -> &[u64] {
        &self.lines
    }

    /// A cell of a finished row, or of the open row that follows them.
    pub fn cell(&self, row: usize, column: usize) -> &[u8] {
        let index = row * self.width + column;
        &self.text[self.starts[index] as usize..self.starts[index + 1] as usize - 1]
    }

    /// For each finished row, the text from a cell's start to the end of the batch, and the cell's length.
    pub fn column(&self, column: usize) -> impl Iterator<Item = (&[u8], usize)> {
        let (text, starts, width) = (&self.text[..], &self.starts[..], self.width);
        (0..self.rows()).map(move |row| {
            let bounds = &starts[row * width + column..][..2];
            (&text[bounds[0] as usize..], (bounds[1] - bounds[0] - 1) as usize)
        })
    }

    /// The cells of the open row.
    pub fn open_row(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        (0..self.starts.len() - 1 - self.rows() * self.width).map(|column| self.cell(self.rows(), column))
    }

    /// Keeps only the first cells of the open row.
    pub fn truncate_row(&mut self, cells: usize) {
        self.starts.truncate(self.rows() * self.width + cells + 1);
        self.text.truncate(self.starts[self.starts.len() - 1] as usize);
    }

    /// Closes the open row, which must have the batch's width.
    pub fn finish_row(&mut self, line: u64) {
        self.lines.push(line);
    }

    /// Adds to the cell that the next `push_cell` ends.
    pub fn push_part(&mut self, part: &[u8]) {
        self.text.extend_from_slice(part);
    }

    pub fn push_cell(&mut self, cell: &[u8]) {
        self.text.extend_from_slice(cell);
        self.text.push(0);
        self.starts.push(self.text.len() as u32);
    }

    /// Adds the cells of a line that has no quotes.
    pub fn push_line(&mut self, line: &[u8], delimiter: u8) {
        let mut next = self.text.len() as u32 + 1;
        let (words, tail) = line.as_chunks::<8>();
        for &word in words {
            // Writing all eight and dropping the surplus needs no branch, whatever the cells' lengths.
            let (places, count) = &SET_BITS[usize::from(matches(word, delimiter))];
            let length = self.starts.len() + count;
            self.starts.extend_from_slice(&places.map(|place| next + place));
            self.starts.truncate(length);
            next += 8;
        }
        self.starts.extend(tail.iter().zip(next..).filter(|&(&byte, _)| byte == delimiter).map(|(_, start)| start));
        self.push_cell(line);
    }
}
