//! Rows at the end of a table that are not cases: a total, and notes.

use super::batch::Batch;
use super::source::CellSource;
use crate::data::number::{self, Decimal};

const TOTALS: [&str; 7] = ["total", "totals", "grand total", "sum", "summe", "gesamt", "totale"];

/// Whether a row could belong to a footer, if nothing but a footer follows it.
pub fn is_candidate(batch: &Batch, row: usize, source: &CellSource) -> bool {
    is_note(batch, row, source) || total_column(batch, row, source).is_some()
}

/// How many rows of a table's last batch come before its footer. `line_before` is that of the row before the batch.
pub fn rows_above(batch: &Batch, line_before: u64, source: &CellSource) -> usize {
    let line_above = |row: usize| row.checked_sub(1).map_or(line_before, |above| batch.lines()[above]);
    // Notes stand apart from the table; a row that merely lacks cells does not.
    let notes = (0..batch.rows()).rev().take_while(|&row| is_note(batch, row, source));
    let apart = notes.filter(|&row| line_above(row) > 0 && batch.lines()[row] > line_above(row) + 1);
    let rows = apart.last().unwrap_or(batch.rows());
    let is_total = |last: &usize| {
        let is_new = |column| (0..*last).all(|row| batch.cell(row, column) != batch.cell(*last, column));
        line_above(*last) > 0 && total_column(batch, *last, source).is_some_and(is_new)
    };
    rows.checked_sub(1).filter(is_total).unwrap_or(rows)
}

/// Several words, alone in a row of three or more cells.
fn is_note(batch: &Batch, row: usize, source: &CellSource) -> bool {
    let mut filled =
        (0..batch.width()).map(|column| source.text(batch.cell(row, column))).filter(|text| !text.is_empty());
    batch.width() > 2 && filled.next().is_some_and(|text| text.contains(' ')) && filled.next().is_none()
}

/// The column that says "Total", if only numbers follow it.
fn total_column(batch: &Batch, row: usize, source: &CellSource) -> Option<usize> {
    let cells = (0..batch.width()).map(|column| (column, source.text(batch.cell(row, column))));
    let mut filled = cells.filter(|(_, text)| !text.is_empty()).peekable();
    let (column, word) = filled.next()?;
    let is_total = TOTALS.iter().any(|total| total.eq_ignore_ascii_case(word.trim_end_matches(':')));
    let has_sums = is_total && filled.peek().is_some();
    (has_sums && filled.all(|(_, text)| number::parse(&text, Decimal::Point).is_some())).then_some(column)
}
