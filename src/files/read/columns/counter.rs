//! The columns that say how often each row occurs, and how much it weighs.

use std::ops::Range;

use bnql_base::diagnostic::{Error, Result};
use bnql_base::limits;
use bnql_base::wording::quote;
use bnql_model::data::frame::Typed;
use bnql_model::data::number::{self, Decimal};
use bnql_model::data::{Frame, Places};

use crate::read::Schema;
use crate::read::cells::{Batch, CellSource, cell_text};

/// Reads each row's count and sampling weight. A row that weighs 0 counts 0.
pub struct Counter {
    /// Each column's position and name.
    count: Option<(usize, String)>,
    weight: Option<(usize, String)>,
    total: u64,
}

/// Where the counts go, and the weights if there is a column of them.
pub type Amounts<'a> = (&'a mut Vec<u64>, &'a mut Vec<f64>);

impl Counter {
    /// `None` if the table has neither column. Weights are looked for only if they are `wanted`.
    pub fn find(names: &[String], schema: &Schema, wanted: bool) -> Option<Self> {
        let find =
            |name: &Option<String>| names.iter().cloned().enumerate().find(|(_, own)| Some(own) == name.as_ref());
        let (count, weight) = (find(&schema.count), find(&schema.weight).filter(|_| wanted));
        (count.is_some() || weight.is_some()).then_some(Self { count, weight, total: 0 })
    }

    pub fn read(&mut self, batch: &Batch, source: &CellSource, (counts, weights): Amounts) -> Result<()> {
        let decimal = if source.format.semicolons { Decimal::Comma } else { Decimal::Point };
        for (row, &line) in batch.lines().iter().enumerate() {
            let text = |column: usize| cell_text(batch.cell(row, column));
            // A file with semicolons may have decimal points all the same.
            let number = |column: usize| parse(&text(column), decimal).or_else(|| parse(&text(column), Decimal::Point));
            self.add(&number, &|column| text(column).to_string(), (&source.places, line), (counts, weights))?;
        }
        Ok(())
    }

    /// Reads a run of a frame's rows, of which the first is on `line`.
    pub fn read_typed(
        &mut self,
        frame: &Frame,
        run: Range<usize>,
        (places, line): (&Places, u64),
        (counts, weights): Amounts,
    ) -> Result<()> {
        for (row, line) in run.zip(line..) {
            let text = |column: usize| frame.columns[column].text(row);
            let number = |column: usize| match &frame.columns[column].0 {
                Typed::Numbers(numbers) => Some(numbers[row]),
                Typed::Labels { .. } => parse(&text(column), Decimal::Point),
            };
            self.add(&number, &text, (places, line), (counts, weights))?;
        }
        Ok(())
    }

    fn add(
        &mut self,
        number: &dyn Fn(usize) -> Option<f64>,
        text: &dyn Fn(usize) -> String,
        (places, line): (&Places, u64),
        (counts, weights): Amounts,
    ) -> Result<()> {
        let read = |(column, name): &(usize, String), what: &str, is_whole: bool| {
            let is_sound = |it: &f64| (0.0..f64::INFINITY).contains(it) && (!is_whole || it.fract() == 0.0);
            number(*column).filter(is_sound).ok_or_else(|| {
                let cause = match text(*column) {
                    text if text.is_empty() => format!("the {what} is missing"),
                    text => format!("{} is not a {what}", quote(&text)),
                };
                let kind = if is_whole { "whole" } else { "finite" };
                Error::new(format!("{}: {cause}", places.cell(line, name)))
                    .help(format!("a {what} is a {kind} number, zero or more"))
            })
        };
        let count = self.count.as_ref().map_or(Ok(1.0), |column| read(column, "count", true))? as u64;
        let weight = self.weight.as_ref().map(|column| read(column, "weight", false)).transpose()?;
        self.total = self.total.saturating_add(count);
        if let Some((_, name)) = self.count.as_ref().filter(|_| self.total > limits::TOTAL_COUNT) {
            let cause = format!("the counts add up to more than the limit of {}", limits::TOTAL_COUNT);
            return Err(Error::limit(format!("{}: {cause}", places.cell(line, name))));
        }
        counts.push(if weight == Some(0.0) { 0 } else { count });
        weights.extend(weight);
        Ok(())
    }
}

fn parse(text: &str, decimal: Decimal) -> Option<f64> {
    number::parse(text, decimal).filter(|_| number::is_bare(text))
}
