//! Rows that share the value of a column, and folds that keep such a group together.

use std::cmp::Reverse;

use rand::seq::SliceRandom;
use rustc_hash::FxHashMap;

use super::block::MISSING;
use super::column::{Cells, Meanings};
use super::rows::{Rows, Share};
use crate::diagnostic::{Error, Result};
use crate::random::Stream;
use crate::wording::{plural, quote};

impl Rows {
    /// For each row of the table, a number that only the rows of its group have. None if the column was not read.
    pub fn group_numbers(&self, column: &str) -> Option<Vec<usize>> {
        let (key, mut first_rows) = (self.group_key(column)?, FxHashMap::default());
        Some((0..self.table().rows).map(|row| *first_rows.entry(key(row)).or_insert(row)).collect())
    }

    /// A column's labels, and which of them each row of the table has. None if it was not read, or was read as numbers.
    pub fn labels(&self, column: &str) -> Option<(Vec<String>, Vec<Option<u32>>)> {
        match &self.table().column(column)?.cells {
            Cells::Coded { codes, meanings: Meanings::Labels { states, of_code }, .. } => {
                Some((states.clone(), (0..codes.len()).map(|row| of_code[codes.get(row)]).collect()))
            }
            _ => None,
        }
    }

    /// From a row of the table to its value in the column, unless that is missing.
    fn group_key(&self, column: &str) -> Option<impl Fn(usize) -> Option<u64>> {
        let Cells::Coded { codes, meanings, .. } = &self.table().column(column)?.cells else { return None };
        Some(move |row| match meanings {
            Meanings::Labels { of_code, .. } => of_code[codes.get(row)].map(u64::from),
            Meanings::Numbers(of_code) => Some(of_code[codes.get(row)]).filter(|x| !x.is_nan()).map(f64::to_bits),
        })
    }

    /// The rows of each value of a column, in order of appearance.
    fn groups(&self, column: &str) -> Result<Vec<Vec<Share>>> {
        let table = self.table();
        let key = self.group_key(column).ok_or_else(|| {
            Error::new(format!("{} has no column {} to group by", table.places.name, quote(column)))
                .suggest(column, table.header().iter().map(String::as_str))
        })?;
        let (mut groups, mut index) = (Vec::<Vec<Share>>::new(), FxHashMap::default());
        for (position, (row, weight)) in self.entries().enumerate() {
            let key = key(row).ok_or_else(|| {
                Error::new(format!("{}, column {}: the group is missing", table.place(row), quote(column)))
                    .help("give every row a group")
            })?;
            let group = *index.entry(key).or_insert(groups.len());
            groups.resize_with(groups.len().max(group + 1), Vec::new);
            groups[group].push((position, weight));
        }
        Ok(groups)
    }

    /// Gives each group, largest first, to the fold that is shortest of the group's classes.
    pub(super) fn deal_groups(
        &self,
        classes: &[u16],
        folds: usize,
        column: &str,
        rng: &mut Stream,
    ) -> Result<Vec<Vec<Share>>> {
        let mut groups = self.groups(column)?;
        let labelled = |group: &[Share]| -> Vec<(usize, f64)> {
            let known = group.iter().filter(|&&(at, _)| classes[at] != MISSING);
            known.map(|&(at, weight)| (usize::from(classes[at]), weight as f64)).collect()
        };
        let usable = groups.iter().filter(|group| !labelled(group).is_empty()).count();
        if usable < folds {
            let message =
                format!("column {} has {}, too few for {folds} folds", quote(column), plural(usable as u64, "group"));
            return Err(Error::new(message).help("a group stays in one fold, so ask for fewer with `folds = …`"));
        }
        groups.shuffle(rng);
        groups
            .sort_by_cached_key(|group| Reverse(labelled(group).iter().map(|&(_, weight)| weight as u64).sum::<u64>()));
        let mut totals =
            vec![0.0; classes.iter().filter(|&&class| class != MISSING).max().map_or(0, |&last| usize::from(last) + 1)];
        groups.iter().flat_map(|group| labelled(group)).for_each(|(class, weight)| totals[class] += weight);
        let (mut dealt, mut loads) = (vec![Vec::new(); folds], vec![vec![0.0; totals.len()]; folds]);
        for group in groups {
            let members = labelled(&group);
            let crowding = |fold: usize| {
                let overlap: f64 =
                    members.iter().map(|&(class, weight)| weight * loads[fold][class] / totals[class]).sum();
                (overlap, dealt[fold].len())
            };
            let by_crowding = (0..folds).map(|fold| (crowding(fold), fold));
            let fold = by_crowding
                .min_by(|(a, _), (b, _)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)))
                .map_or(0, |(_, fold)| fold);
            members.into_iter().for_each(|(class, weight)| loads[fold][class] += weight);
            dealt[fold].extend(group);
        }
        Ok(dealt)
    }
}
