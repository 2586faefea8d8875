//! Merging narrow terms, so that a row needs a few look-ups and not one for each feature.

/// The numbers in one merged table. A few of these fit in the second-level cache.
const MOST_NUMBERS: usize = 32_768;
/// However few the draws, a merged cell should serve many rows.
const MOST_CELLS: usize = 256;
/// A term may join one of this many of the latest groups, so that a wide table does not cost its square.
const OPEN_GROUPS: usize = 64;

/// What a term reads of one column.
#[derive(Clone, PartialEq)]
pub(in crate::predict) struct Axis {
    column: usize,
    /// States of one level are alike to the term.
    level_of: Vec<u16>,
    levels: usize,
}

impl Axis {
    pub fn new(column: usize, level_of: Vec<u16>) -> Self {
        Self { column, levels: level_of.iter().max().map_or(1, |&last| usize::from(last) + 1), level_of }
    }

    /// One that tells all the states apart.
    pub fn whole(column: usize, states: usize) -> Self {
        Self::new(column, (0..states as u16).collect())
    }

    /// Whether this axis's level settles the other's.
    fn settles(&self, other: &Self) -> bool {
        self.column == other.column && (self == other || self.level_of.iter().zip(0..).all(|(&level, at)| level == at))
    }
}

/// Some terms, as one table over all their axes.
pub(super) struct Group {
    pub terms: Vec<usize>,
    pub cells: usize,
    /// Each column that it reads, with what each state adds to the cell's number.
    pub offsets: Vec<(usize, Vec<usize>)>,
}

/// Groups terms whose cells hold `numbers` numbers each.
pub(super) fn merge(terms: &[Vec<Axis>], numbers: usize) -> Vec<Group> {
    let most = (MOST_NUMBERS / numbers).min(MOST_CELLS);
    let mut groups: Vec<(Group, Vec<&Axis>)> = Vec::new();
    for (term, axes) in terms.iter().enumerate() {
        let is_new = |axis: &Axis, known: &[&Axis]| !known.iter().any(|own| own.settles(axis));
        let growth =
            |known: &[&Axis]| axes.iter().filter(|axis| is_new(axis, known)).map(|axis| axis.levels).product::<usize>();
        // The group that grows least, which is one that shares a column if any does.
        let open = (groups.len().saturating_sub(OPEN_GROUPS)..groups.len()).map(|at| (growth(&groups[at].1), at));
        let fitting = open.filter(|&(growth, at)| growth == 1 || groups[at].0.cells.saturating_mul(growth) <= most);
        let at = fitting.min().map_or(groups.len(), |(_, at)| at);
        if at == groups.len() {
            groups.push((Group { terms: Vec::new(), cells: 1, offsets: Vec::new() }, Vec::new()));
        }
        let (group, known) = &mut groups[at];
        group.terms.push(term);
        for axis in axes {
            if is_new(axis, known) {
                group.add_axis(axis);
                known.push(axis);
            }
        }
    }
    groups.into_iter().map(|(group, _)| group).collect()
}

impl Group {
    fn add_axis(&mut self, axis: &Axis) {
        let steps = axis.level_of.iter().map(|&level| usize::from(level) * self.cells);
        match self.offsets.iter_mut().find(|(column, _)| *column == axis.column) {
            Some((_, offsets)) => offsets.iter_mut().zip(steps).for_each(|(offset, step)| *offset += step),
            None => self.offsets.push((axis.column, steps.collect())),
        }
        self.cells *= axis.levels;
    }
}
