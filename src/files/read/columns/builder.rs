//! Collects one column while its table is read.

use bnql_base::diagnostic::Error;
use bnql_base::diagnostic::{Log, Result};
use bnql_base::limits;
use bnql_base::math::sort::Order;
use bnql_base::wording::quote;
use bnql_model::data::column::{Cells, Codes, Column, Meanings, Pick};
use bnql_model::data::number::{self, Decimal};
use bnql_model::data::{ColumnRole, StateFinder};

use super::classify::Profile;
use super::decimal::DecimalClues;
use super::dictionary::Dictionary;
use super::labels::Value;
use super::nonnumbers::NonNumbers;
use super::{Declaration, settle};
use crate::read::Schema;
use crate::read::cells::{Batch, CellSource, cell_text};
use crate::write::unguard;

/// What the columns of a table share.
pub struct Shared<'a> {
    pub source: &'a CellSource,
    /// One for each row so far, if the table has counts.
    pub weights: Option<&'a [u64]>,
    /// The decimal mark that most columns show.
    pub decimal: Option<Decimal>,
    pub log: &'a Log,
}

enum Store {
    Texts(Texts),
    Numbers(Vec<f64>, Decimal),
    Dropped,
}

#[derive(Default)]
struct Texts {
    dictionary: Dictionary,
    /// For each code, the cleaned text and the line where it first occurs.
    seen: Vec<(Box<str>, u64)>,
    codes: Codes,
}

pub struct ColumnBuilder<'a> {
    name: String,
    declaration: Declaration<'a>,
    /// Settled beforehand for a column that is no variable.
    role: Option<ColumnRole>,
    is_unnamed: bool,
    /// Whether it is the first of several columns.
    leads: bool,
    markers_seen: Vec<String>,
    non_numbers: NonNumbers,
    store: Store,
    pub clues: DecimalClues,
}

impl<'a> ColumnBuilder<'a> {
    /// `name` stands in for the header's cell where that is empty.
    pub fn new(name: String, is_unnamed: bool, leads: bool, nominal: Option<&'a [String]>, schema: &'a Schema) -> Self {
        let (role, declaration) = (Declaration::role(schema, &name), Declaration::of(schema, &name, nominal));
        Self {
            markers_seen: Vec::new(),
            non_numbers: NonNumbers::default(),
            store: if role.is_some() && !declaration.is_group {
                Store::Dropped
            } else {
                Store::Texts(Texts::default())
            },
            clues: DecimalClues::default(),
            name,
            role,
            is_unnamed,
            declaration,
            leads,
        }
    }

    /// Takes in one column of a batch, whose rows end the weights.
    pub fn extend(&mut self, batch: &Batch, column: usize, scratch: &mut Vec<u32>, shared: &Shared) -> Result<()> {
        match &mut self.store {
            Store::Texts(Texts { dictionary, seen, codes }) => {
                dictionary.encode(batch, column, scratch, |cell, row| {
                    let text = cell_text(cell);
                    self.clues.see(&text);
                    seen.push((text.into(), batch.lines()[row]));
                });
                codes.extend(scratch, seen.len());
                if seen.len() > limits::SPELLINGS && !self.declaration.is_group {
                    self.stop_coding(shared)?;
                }
            }
            Store::Numbers(numbers, decimal) => {
                for (row, &line) in batch.lines().iter().enumerate() {
                    let text = cell_text(batch.cell(row, column));
                    if self.declaration.markers.contains(&text, *decimal) {
                        remember(&mut self.markers_seen, &text);
                        numbers.push(f64::NAN);
                        continue;
                    }
                    let number = number::parse(&text, *decimal).unwrap_or_else(|| {
                        let rows = shared.weights.map_or(1, |weights| weights[numbers.len()]);
                        let (bound, is_state) =
                            (number::parse_bound(&text, *decimal), self.declaration.markers.keep_words && rows > 0);
                        self.non_numbers.read(unguard(&text), bound, is_state, line, rows)
                    });
                    numbers.push(number);
                }
            }
            Store::Dropped => {}
        }
        Ok(())
    }

    fn stop_coding(&mut self, shared: &Shared) -> Result<()> {
        let Store::Texts(texts) = std::mem::replace(&mut self.store, Store::Dropped) else { return Ok(()) };
        let (cells, decimal) = self.judge(texts, shared)?;
        match cells {
            Cells::Coded { codes, meanings: Meanings::Numbers(of_code), .. } => {
                let mut numbers = Vec::new();
                codes.translate(&Pick::Run(0..codes.len()), &of_code, &mut numbers);
                self.store = Store::Numbers(numbers, decimal);
            }
            Cells::Coded { .. } => {
                let message = format!(
                    "column {} passes the limit of {} spellings of its labels",
                    quote(&self.name),
                    limits::SPELLINGS
                );
                return Err(Error::limit(message));
            }
            Cells::Numbers(_) | Cells::Dropped => {}
        }
        Ok(())
    }

    /// Settles the column's role, and what its codes mean.
    fn judge(&mut self, Texts { seen, codes, .. }: Texts, shared: &Shared) -> Result<(Cells, Decimal)> {
        let &Shared { source, log, .. } = shared;

        let tally = codes.tally_all(seen.len(), shared.weights);
        let decimal = self.clues.decide(shared.decimal, source, &self.name, log);
        let values = self.values(&seen, &tally, decimal);
        if self.is_unnamed && self.role.is_none() && !self.declaration.is_wanted() {
            self.role = Some(self.leave_out_unnamed(values.is_empty(), log));
        }
        let (name, declaration) = (&self.name, &self.declaration);
        let profile = Profile {
            name,
            values,
            codes: seen.len(),
            decimal,
            leads: self.leads,
            declaration,
            places: &source.places,
            log,
        };
        let (role, meanings) = settle(&profile, self.role, &mut self.non_numbers)?;
        self.role = Some(role);
        Ok((meanings.map_or(Cells::Dropped, |meanings| Cells::Coded { codes, meanings, tally }), decimal))
    }

    /// The texts that occur and are not missing. A declared state beats a marker, and so does a value
    /// that the file lists, unless the markers were chosen.
    fn values<'t>(&mut self, seen: &'t [(Box<str>, u64)], tally: &[u64], decimal: Decimal) -> Vec<Value<'t>>
    where
        'a: 't,
    {
        let declared = StateFinder::new(self.declaration.states.unwrap_or_default(), None);
        let nominal = self.declaration.nominal.unwrap_or_default();
        let listed = StateFinder::new(nominal, None);
        let is_listed =
            |text: &str| !text.is_empty() && !self.declaration.markers.are_chosen && listed.exact(text).is_some();
        let mut values = Vec::new();
        for (code, ((text, line), &weight)) in
            seen.iter().zip(tally).enumerate().filter(|&(_, (_, &weight))| weight > 0)
        {
            if self.declaration.markers.contains(text, decimal) && declared.exact(text).is_none() && !is_listed(text) {
                remember(&mut self.markers_seen, text);
            } else {
                let text = listed.find(unguard(text), decimal).map_or(unguard(text), |value| &nominal[value]);
                let number = number::parse(text, decimal);
                let bound = number.map_or_else(|| number::parse_bound(text, decimal), |_| None);
                values.push(Value { code, text, number, bound, weight, line: *line });
            }
        }
        values
    }

    fn leave_out_unnamed(&self, is_empty: bool, log: &Log) -> ColumnRole {
        let name = quote(&self.name);
        if is_empty {
            ColumnRole::Unusable
        } else if self.leads {
            log.note("index-column", format!("the first column, {name}, has no name, so it was left out as an index"));
            ColumnRole::Identifier
        } else {
            log.warn(
                "unnamed-column",
                format!("column {name} has no name in the header, and was left out; name it to use it"),
            );
            ColumnRole::Unusable
        }
    }

    /// The column, unless it has neither a name nor any content.
    pub fn finish(mut self, shared: &Shared) -> Result<Option<Column>> {
        let cells = match std::mem::replace(&mut self.store, Store::Dropped) {
            Store::Texts(texts) if self.is_unnamed && texts.seen.iter().all(|(text, _)| text.is_empty()) => {
                return Ok(None);
            }
            Store::Texts(texts) => self.judge(texts, shared)?.0,
            Store::Numbers(numbers, _) => Cells::Numbers(numbers),
            Store::Dropped => Cells::Dropped,
        };
        let (words, mut markers) = self.non_numbers.report(&self.name, &shared.source.places, shared.log);
        markers.extend(self.markers_seen);
        markers.order_by(Ord::cmp);
        Ok(Some(Column {
            is_ordered: self.declaration.orders(&cells),
            name: self.name,
            role: self.role.unwrap_or(ColumnRole::Ignored),
            cells,
            markers,
            words,
        }))
    }
}

fn remember(markers: &mut Vec<String>, text: &str) {
    if markers.len() < 20 && !markers.iter().any(|marker| marker == text) {
        markers.push(text.into());
    }
}
