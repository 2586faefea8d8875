//! The header of a CSV file that mixes a table's columns with new ones.

use rustc_hash::FxHashSet;

/// The names in order. One that an earlier column has taken gets a number.
pub(super) fn distinct_names(names: impl Iterator<Item = String>) -> Vec<String> {
    let mut taken = FxHashSet::default();
    let distinct = |name: String| {
        let numbered = (2..).map(|number| format!("{name}_{number}"));
        std::iter::once(name.clone()).chain(numbered).find(|candidate| taken.insert(candidate.clone()))
    };
    names.filter_map(distinct).collect()
}
