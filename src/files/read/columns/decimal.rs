//! Finds the decimal mark of a column.

use bnql_base::diagnostic::Log;
use bnql_base::wording::quote;
use bnql_model::data::number::{Decimal, parse, parse_with, show};

use crate::read::cells::CellSource;
use crate::read::cells::{Batch, cell_text};

/// What some cells reveal about their decimal mark.
#[derive(Debug, Clone, Default)]
pub struct DecimalClues {
    points: usize,
    commas: usize,
    /// A cell that is a different number with each mark.
    ambiguous: Option<String>,
    ambiguities: usize,
}

impl DecimalClues {
    pub fn of_column(batch: &Batch, column: usize) -> Self {
        let mut clues = Self::default();
        (0..batch.rows()).for_each(|row| clues.see(&cell_text(batch.cell(row, column))));
        clues
    }

    pub fn see(&mut self, text: &str) {
        if text.contains(['.', ',']) {
            match (parse_with(text, Decimal::Point), parse_with(text, Decimal::Comma)) {
                (Some(_), None) => self.points += 1,
                (None, Some(_)) => self.commas += 1,
                (Some(_), Some(_)) => {
                    self.ambiguous.get_or_insert_with(|| text.into());
                    self.ambiguities += 1;
                }
                _ => {}
            }
        }
    }

    /// The mark that most columns use, if any shows one.
    pub fn of_file<'a>(columns: impl Iterator<Item = &'a DecimalClues>) -> Option<Decimal> {
        let mut votes = DecimalClues::default();
        for mark in columns.filter_map(DecimalClues::mark) {
            *(if mark == Decimal::Point { &mut votes.points } else { &mut votes.commas }) += 1;
        }
        votes.mark()
    }

    fn mark(&self) -> Option<Decimal> {
        (self.points + self.commas > 0).then_some(if self.commas > self.points {
            Decimal::Comma
        } else {
            Decimal::Point
        })
    }

    /// A column's mark: by its own cells, else by the other columns, else by the delimiter. A guess is announced.
    pub fn decide(&self, file: Option<Decimal>, source: &CellSource, column: &str, log: &Log) -> Decimal {
        let semicolons = source.format.semicolons;
        let has_point = self.ambiguous.as_ref().is_some_and(|text| text.contains('.'));
        // A lone point is taken for thousands only where some cells have decimal commas.
        let guess = if semicolons && !has_point { Decimal::Comma } else { Decimal::Point };
        let mark = match self.mark().or(file).unwrap_or(guess) {
            Decimal::Comma if source.format.stores_numbers => Decimal::Either,
            mark => mark,
        };
        let Some(text) = &self.ambiguous else { return mark };
        let is_thousands = mark == if has_point { Decimal::Comma } else { Decimal::Point };
        let is_sure = match self.mark() {
            // A slip or two should not turn a whole column into thousands unannounced.
            Some(_) => !is_thousands || 4 * (self.points + self.commas) >= self.ambiguities,
            None => has_point && !is_thousands && (file.is_some() || !semicolons),
        };
        if let Some(value) = parse(text, mark).filter(|_| !is_sure) {
            let (column, text, value) = (quote(column), quote(text), show(value));
            let message = format!(
                "in column {column}, the mark in {text} could separate decimals or thousands; it was read as {value}. \
                 If that is wrong, save the column with a decimal point and no thousands separator"
            );
            let is_backed = self.mark().is_none() && file.is_some();
            if is_backed { log.note("ambiguous-number", message) } else { log.warn("ambiguous-number", message) }
        }
        mark
    }
}
