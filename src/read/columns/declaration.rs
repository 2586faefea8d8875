//! What is said of a column before its cells are read.

use crate::data::{ColumnMarkers, ColumnRole};
use crate::read::schema::Schema;

/// What the model file and the table's header say about a column.
pub struct Declaration<'a> {
    pub is_target: bool,
    pub is_binned: bool,
    /// Named in a `variable` statement.
    pub is_declared: bool,
    pub states: Option<&'a [String]>,
    /// One of the schema's `groups`.
    pub is_group: bool,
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
            is_ordered: schema.ordered.iter().any(|ordered| ordered == name),
            nominal,
        }
    }

    /// The role of a column that the model file sets aside.
    pub fn role(schema: &Schema, name: &str) -> Option<ColumnRole> {
        if schema.count.as_deref() == Some(name) {
            return Some(ColumnRole::Count);
        }
        schema.ignore.iter().any(|ignored| ignored == name).then_some(ColumnRole::Ignored)
    }

    /// Whether the column may not be left out.
    pub fn is_wanted(&self) -> bool {
        self.is_target || self.is_binned || self.is_declared
    }
}
