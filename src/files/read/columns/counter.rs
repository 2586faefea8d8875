//! The column that says how often each row occurs.

use std::ops::Range;

use bnql_base::diagnostic::{Error, ErrorKind, Result};
use bnql_base::limits;
use bnql_base::wording::quote;
use bnql_model::data::frame::Typed;
use bnql_model::data::number::{self, Decimal};
use bnql_model::data::{Frame, Places};

use crate::read::Schema;
use crate::read::cells::{Batch, CellSource, cell_text};

/// Reads the column that says how often each row occurs.
pub struct Counter {
    column: usize,
    name: String,
    total: u64,
}

impl Counter {
    pub fn find(names: &[String], schema: &Schema) -> Option<Self> {
        let name = schema.count.clone()?;
        Some(Self { column: names.iter().position(|other| *other == name)?, name, total: 0 })
    }

    /// Appends the batch's counts to `weights`.
    pub fn read(&mut self, batch: &Batch, source: &CellSource, weights: &mut Vec<u64>) -> Result<()> {
        let decimal = if source.format.semicolons { Decimal::Comma } else { Decimal::Point };
        for (row, &line) in batch.lines().iter().enumerate() {
            let text = cell_text(batch.cell(row, self.column));
            weights.push(self.add(parse(&text, decimal), || text.to_string(), &source.places, line)?);
        }
        Ok(())
    }

    /// Appends to `weights` the counts of a run of a frame's rows, of which the first is on `line`.
    pub fn read_typed(
        &mut self,
        frame: &Frame,
        run: Range<usize>,
        line: u64,
        places: &Places,
        weights: &mut Vec<u64>,
    ) -> Result<()> {
        let series = &frame.columns[self.column];
        for (row, line) in run.zip(line..) {
            let number = match &series.0 {
                Typed::Numbers(numbers) => Some(numbers[row]),
                Typed::Labels { .. } => parse(&series.text(row), Decimal::Point),
            };
            weights.push(self.add(number, || series.text(row), places, line)?);
        }
        Ok(())
    }

    fn add(&mut self, number: Option<f64>, text: impl Fn() -> String, places: &Places, line: u64) -> Result<u64> {
        let fault = |cause: String| Error::new(format!("{}: {cause}", places.cell(line, &self.name)));
        let count = number.filter(|count| *count >= 0.0 && count.fract() == 0.0).ok_or_else(|| {
            let text = text();
            let cause = if text.is_empty() {
                "the count is missing".into()
            } else {
                format!("{} is not a count", quote(&text))
            };
            fault(cause).help("a count is a whole number, zero or more")
        })? as u64;
        self.total = self.total.saturating_add(count);
        if self.total > limits::TOTAL_COUNT {
            return Err(fault(format!("the counts add up to more than the limit of {}", limits::TOTAL_COUNT))
                .of_kind(ErrorKind::Limit));
        }
        Ok(count)
    }
}

fn parse(text: &str, decimal: Decimal) -> Option<f64> {
    number::parse(text, decimal).filter(|_| number::is_bare(text))
}
