//! What a stream needs of a table, whether its cells are text or typed.

use rustc_hash::FxHashSet;

use crate::data::unseen::Unseen;
use crate::data::{Block, Expected, Places};
use crate::diagnostic::{Log, Result};
use crate::read::schema::Schema;

pub trait Feed: Send {
    fn places(&self) -> &Places;

    /// The names of the carried columns.
    fn carried(&self) -> Vec<String>;

    /// Gives a reset block its states, weights and carried cells, and lists the rows' lines. None is left at the end.
    fn fill(&mut self, block: &mut Block, lines: &mut Vec<u64>) -> Result<()>;

    /// For each variable that has a column, its position and the cells that matched no state.
    fn unseen(&self) -> Vec<(usize, &Unseen)>;

    /// Tells of the rows that were not taken as cases.
    fn report_skipped(&self, _log: &Log) {}
}

/// The arguments of `Stream::expecting`.
pub struct Wanted<'a> {
    pub schema: &'a Schema,
    pub expected: &'a [Expected<'a>],
    pub carry: bool,
    pub log: &'a Log,
}

impl Wanted<'_> {
    /// Which of `width` columns to carry, given the (variable, column) pairs that were matched.
    pub fn carried(&self, width: usize, matched: impl Iterator<Item = (usize, usize)>) -> Vec<usize> {
        let features = matched
            .filter(|&(variable, _)| Some(&self.expected[variable].variable.name) != self.schema.target.as_ref());
        let features: FxHashSet<usize> = features.map(|(_, column)| column).collect();
        (0..width).filter(|column| self.carry && !features.contains(column)).collect()
    }
}
