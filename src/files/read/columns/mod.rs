//! From a column's cells to what they mean: labels, numbers to bin, counts, or nothing of use.

mod builder;
mod classify;
mod counter;
mod decimal;
mod dictionary;
mod doubts;
mod labels;
mod nonnumbers;
mod typed;

use bnql_base::diagnostic::{Log, Result};
use bnql_model::data::column::Cells;
use bnql_model::data::column::Meanings;
use bnql_model::data::formula::Type;
use bnql_model::data::number::{self, Decimal};
use bnql_model::data::ranges;
use bnql_model::data::{ColumnMarkers, ColumnRole};

pub use self::builder::{ColumnBuilder, Shared};
use self::classify::{Profile, Verdict};
pub use self::counter::Counter;
pub use self::decimal::DecimalClues;
pub use self::dictionary::Dictionary;
use self::labels::{Merge, Value};
use self::nonnumbers::NonNumbers;
pub use self::typed::TypedColumns;
use super::Schema;

/// What the model file and the table's header say about a column.
pub struct Declaration<'a> {
    pub is_target: bool,
    pub is_binned: bool,
    /// Named in a `variable` statement.
    pub is_declared: bool,
    pub states: Option<&'a [String]>,
    /// One of the schema's `groups`.
    pub is_group: bool,
    /// Whether a `column` or a `filter` reads it as dates, which is all the use that it has.
    pub is_date_operand: bool,
    /// Named in an `ordered` statement.
    pub is_ordered: bool,
    pub markers: ColumnMarkers,
    /// Whether its type says that it holds labels, or numbers.
    pub holds_labels: Option<bool>,
    /// Whether it is kept even if it looks like identifiers or dates.
    pub is_kept: bool,
    /// The values that an ARFF file declares.
    pub nominal: Option<&'a [String]>,
}

impl<'a> Declaration<'a> {
    pub fn of(schema: &'a Schema, name: &str, nominal: Option<&'a [String]>) -> Self {
        let declared = schema.declared.iter().find(|(declared, _)| declared == name);
        Self {
            is_target: schema.target.as_deref() == Some(name),
            is_binned: schema.binned.iter().any(|binned| binned == name),
            is_declared: declared.is_some(),
            states: declared.and_then(|(_, states)| states.as_deref()),
            is_group: schema.groups.iter().any(|group| group == name),
            markers: ColumnMarkers::of(&schema.markers, name),
            holds_labels: nominal.map(|_| true),
            is_kept: false,
            is_date_operand: schema
                .derived
                .iter()
                .chain(&schema.filters)
                .any(|it| it.derived.formula.cells().contains(&(name, Type::Date))),
            is_ordered: schema.ordered.iter().any(|ordered| ordered == name),
            nominal,
        }
    }

    /// The role of a column that the model file sets aside.
    pub fn role(schema: &Schema, name: &str) -> Option<ColumnRole> {
        if schema.count.as_deref() == Some(name) {
            return Some(ColumnRole::Count);
        }
        if schema.weight.as_deref() == Some(name) {
            return Some(ColumnRole::Weight);
        }
        schema.ignore.iter().any(|ignored| ignored == name).then_some(ColumnRole::Ignored)
    }

    /// Whether the labels of a column have an order: a declared one, or that of numbers about which nothing is said.
    pub fn orders(&self, cells: &Cells) -> bool {
        let is_number = |label: &String| number::parse(label, Decimal::Point).is_some() && !number::is_code(label);
        match cells {
            _ if self.is_declared || self.is_ordered => self.is_ordered,
            Cells::Coded { meanings: Meanings::Labels { states, .. }, .. } if ranges::order(states).is_some() => true,
            _ if self.holds_labels == Some(true) => false,
            Cells::Coded { meanings: Meanings::Labels { states, .. }, .. } => states.iter().all(is_number),
            Cells::Coded { .. } | Cells::Numbers(_) | Cells::Dropped => false,
        }
    }

    /// Whether the column may not be left out.
    pub fn is_wanted(&self) -> bool {
        self.is_target || self.is_binned || self.is_declared
    }
}

/// `role` is given for a column that was set aside beforehand. One that is no variable has meanings only if rows are
/// grouped by it.
pub fn settle(
    profile: &Profile,
    role: Option<ColumnRole>,
    non_numbers: &mut NonNumbers,
) -> Result<(ColumnRole, Option<Meanings>)> {
    let declaration = profile.declaration;
    let is_open_to_doubt = !declaration.is_declared && declaration.holds_labels != Some(true);
    let (role, meanings) = match role.map_or_else(|| profile.classify(), |role| Ok(Verdict::LeaveOut(role)))? {
        Verdict::Keep(Meanings::Numbers(mut numbers)) => {
            for &Value { code, text, bound, line, weight, .. } in profile.values.iter().filter(|it| it.number.is_none())
            {
                numbers[code] = non_numbers.read(text, bound, declaration.markers.keep_words, line, weight);
            }
            (ColumnRole::Bins, Meanings::Numbers(numbers))
        }
        Verdict::Keep(meanings) => {
            if is_open_to_doubt && declaration.holds_labels.is_none() {
                doubts::warn(profile, declaration.markers.are_chosen);
            } else if !declaration.is_wanted() && declaration.states.is_none() && declaration.nominal.is_none() {
                doubts::warn_of_numbers_as_text(profile);
            }
            (ColumnRole::Labels, meanings)
        }
        Verdict::LeaveOut(role) => {
            let merge = if declaration.holds_labels.is_some() { Merge::Nothing } else { Merge::Spellings };
            let groups = || labels::states(profile.name, &profile.values, profile.codes, merge, &Log::default());
            return Ok((role, declaration.is_group.then(groups)));
        }
    };
    if is_open_to_doubt && !declaration.markers.are_chosen {
        doubts::warn_of_sentinel(profile);
    }
    Ok((role, Some(meanings)))
}
