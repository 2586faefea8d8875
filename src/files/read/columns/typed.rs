//! A typed column as a column of a table. It is judged by the rules for text, less those that guess at a type.

use std::borrow::Cow;

use bnql_base::diagnostic::{Error, Log, Result};
use bnql_base::limits;
use bnql_base::math::sort::Order;
use bnql_base::wording::quote;
use bnql_model::data::LineIndex;
use bnql_model::data::column::{Cells, Codes, Column, Meanings};
use bnql_model::data::frame::{LabelKind, Typed};
use bnql_model::data::number::{self, Decimal};
use bnql_model::data::{ColumnMarkers, Frame, Places};
use rustc_hash::FxHashMap;

use super::classify::Profile;
use super::labels::Value;
use super::nonnumbers::NonNumbers;
use super::{Declaration, settle};
use crate::read::Schema;

/// What the columns of a typed table share.
pub struct TypedColumns<'a> {
    pub schema: &'a Schema,
    pub places: &'a Places,
    pub weights: Option<&'a [u64]>,
    pub is_file: bool,
    /// Where the rows lie, unless they are numbered from 1.
    pub lines: Option<&'a LineIndex>,
    pub log: &'a Log,
}

/// A column's cells, numbered in the order in which they first occur.
struct Coded<'a> {
    codes: Codes,
    /// One for each code, but `None` for that of the missing cells.
    entries: Vec<Option<Entry<'a>>>,
}

struct Entry<'a> {
    text: Cow<'a, str>,
    number: Option<f64>,
    row: usize,
}

impl TypedColumns<'_> {
    pub fn column(&self, frame: &Frame, position: usize) -> Result<Column> {
        let (name, series) = (&frame.names[position], &frame.columns[position].0);
        let (role, mut declaration) = (Declaration::role(self.schema, name), Declaration::of(self.schema, name, None));
        let column =
            |role, cells| Column { name: name.clone(), role, cells, markers: vec![], words: vec![], is_ordered: false };
        if let Some(role) = role.filter(|_| !declaration.is_group) {
            return Ok(column(role, Cells::Dropped));
        }
        declaration.holds_labels = Some(matches!(series, Typed::Labels { .. }));
        declaration.is_kept = !self.is_file && !matches!(series, Typed::Labels { kind: LabelKind::Dates, .. });
        let is_ordered = matches!(series, Typed::Labels { kind: LabelKind::Ordered, .. });
        let too_many = || {
            Error::limit(format!(
                "{}: the labels of column {} pass the limit of {} states",
                self.places.name,
                quote(name),
                limits::STATES
            ))
        };
        let Coded { codes, entries } = match series {
            Typed::Numbers(numbers) => {
                code_numbers(numbers, if declaration.is_group { usize::MAX } else { limits::SPELLINGS })
            }
            Typed::Labels { codes, levels, .. } => {
                if is_ordered && declaration.states.is_none() && !declaration.is_binned && !levels.is_empty() {
                    declaration.states =
                        Some((levels.len() <= limits::STATES).then_some(&levels[..]).ok_or_else(too_many)?);
                }
                code_labels(codes, levels)
            }
        };
        let tally = codes.tally_all(entries.len(), self.weights);
        let (mut values, markers) = values(&entries, &tally, &declaration);
        self.lines
            .inspect(|lines| values.iter_mut().for_each(|value| value.line = lines.line(value.line as usize - 1)));
        let (places, log, leads) = (self.places, self.log, position == 0 && frame.names.len() > 2);
        let profile = Profile {
            name,
            values,
            codes: entries.len(),
            decimal: Decimal::Point,
            leads,
            declaration: &declaration,
            places,
            log,
        };
        let mut non_numbers = NonNumbers::default();
        let (role, meanings) = settle(&profile, role, &mut non_numbers)?;
        let cells = match (meanings, series) {
            (None, _) => Cells::Dropped,
            (Some(meanings), _) if codes.len() == frame.rows() => Cells::Coded { codes, meanings, tally },
            (Some(Meanings::Numbers(_)), Typed::Numbers(numbers)) => {
                Cells::Numbers(numbers.iter().map(|&number| plain(number, &declaration.markers)).collect())
            }
            (Some(_), _) => return Err(too_many()),
        };
        let (words, strays) = non_numbers.report(name, places, log);
        let mut markers = [markers, strays].concat();
        markers.order_by(Ord::cmp);
        Ok(Column {
            markers,
            words,
            is_ordered: is_ordered && !declaration.is_declared || declaration.orders(&cells),
            ..column(role, cells)
        })
    }
}

/// The number without the sign of a zero or the payload of a NaN, and NaN if it is a marker.
fn plain(number: f64, markers: &ColumnMarkers) -> f64 {
    if number.is_nan() || markers.has_number(number) { f64::NAN } else { number + 0.0 }
}

/// Stops soon after `most` different numbers, which are enough to judge the column by.
fn code_numbers(numbers: &[f64], most: usize) -> Coded<'static> {
    let mut known = FxHashMap::default();
    encode(numbers, most, |number, row, entries| {
        let number = if number.is_nan() { f64::NAN } else { number + 0.0 };
        *known.entry(number.to_bits()).or_insert_with(|| {
            let entry = || Entry {
                text: number::show_in_full(number).into(),
                number: number.is_finite().then_some(number),
                row,
            };
            entries.push((!number.is_nan()).then(entry));
            entries.len() as u32 - 1
        })
    })
}

fn code_labels<'a>(codes: &[u32], levels: &'a [String]) -> Coded<'a> {
    // The last place is for the nulls.
    let mut known = vec![None; levels.len() + 1];
    encode(codes, usize::MAX, |code, row, entries| {
        *known[levels.len().min(code as usize)].get_or_insert_with(|| {
            let entry =
                |text: &'a String| Entry { text: text.into(), number: number::parse(text, Decimal::Point), row };
            entries.push(levels.get(code as usize).map(entry));
            entries.len() as u32 - 1
        })
    })
}

fn encode<'a, T: Copy>(
    cells: &[T],
    most: usize,
    mut code: impl FnMut(T, usize, &mut Vec<Option<Entry<'a>>>) -> u32,
) -> Coded<'a> {
    const RUN: usize = 4096;
    let (mut coded, mut run) = (Coded { codes: Codes::default(), entries: Vec::new() }, Vec::new());
    for (cells, start) in cells.chunks(RUN).zip((0..).step_by(RUN)) {
        if coded.entries.len() > most {
            break;
        }
        run.clear();
        run.extend(cells.iter().zip(start..).map(|(&cell, row)| code(cell, row, &mut coded.entries)));
        coded.codes.extend(&run, coded.entries.len());
    }
    coded
}

/// The entries that occur and are not missing, and the texts of those that are. A declared state beats a marker.
fn values<'a>(entries: &'a [Option<Entry>], tally: &[u64], declaration: &Declaration) -> (Vec<Value<'a>>, Vec<String>) {
    let (mut values, mut markers) = (Vec::new(), Vec::new());
    for (code, (entry, &weight)) in entries.iter().zip(tally).enumerate().filter(|&(_, (_, &weight))| weight > 0) {
        let Some(Entry { text, number, row }) = entry else {
            markers.push(String::new());
            continue;
        };
        let is_marker = declaration.markers.has_label(text)
            || (declaration.holds_labels == Some(false) && number.is_some_and(|x| declaration.markers.has_number(x)));
        if is_marker && !declaration.states.unwrap_or_default().iter().any(|state| state == text) {
            markers.push(text.to_string());
        } else {
            let bound = number.map_or_else(|| number::parse_bound(text, Decimal::Point), |_| None);
            values.push(Value { code, text, number: *number, bound, weight, line: *row as u64 + 1 });
        }
    }
    (values, markers)
}
