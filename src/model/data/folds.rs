//! Seeded samples and folds: at random, by group, or forward in time. A counted row stands for that many rows.

use std::cmp::Reverse;

use bnql_base::diagnostic::{Error, Result};
use bnql_base::limits;
use bnql_base::math::sort::Order;
use bnql_base::random::{self, Stream};
use bnql_base::wording::{plural, quote, written_name};
use rand::RngExt;
use rand::seq::SliceRandom;
use rand_distr::{Binomial, Distribution};
use rustc_hash::FxHashMap;

use super::Copies;
use super::block::MISSING;
use super::column::{Cells, Meanings};
use super::rows::{Rows, Share};
use super::times::{self, Unordered};
use crate::ir::Variable;

#[derive(Debug)]
pub struct Folds {
    rows: Rows,
    /// Each row's class.
    classes: Vec<u16>,
    /// The parts that the rows were dealt into, each sorted by position.
    parts: Vec<Vec<Share>>,
    /// Whether a part is predicted from the earlier ones alone, so that the first is never tested.
    forward: bool,
}

impl Rows {
    /// Seeded folds, stratified by `target`. Rows without a target are always training rows (unless their group is
    /// under test). A counted row's occurrences are dealt out among the folds.
    pub fn folds(&self, target: &Variable, folds: usize, group: Option<&str>, seed: u64) -> Result<Folds> {
        let classes = self.classes_for_folds(target, folds)?;
        let mut rng = random::stream(seed, "folds", 0);
        let parts = match group {
            Some(column) => deal_groups(self.groups(column)?, &classes, folds, &mut rng).map_err(|usable| {
                let message =
                    format!("column {} has {}, too few for {folds} folds", quote(column), plural(usable, "group"));
                Error::new(message).help("a group stays in one fold, so ask for fewer with `folds = …`")
            })?,
            None => self.deal_rows(&classes, folds, &mut rng),
        };
        Ok(Folds::new(self, classes, parts, false))
    }

    /// The same, with each row in the fold of its copies.
    pub fn folds_of_copies(&self, target: &Variable, folds: usize, copies: &Copies, seed: u64) -> Result<Folds> {
        let classes = self.classes_for_folds(target, folds)?;
        let groups = self.grouped(&|row| Ok(copies.groups[row] as u64))?;
        let parts = deal_groups(groups, &classes, folds, &mut random::stream(seed, "folds", 0)).map_err(|usable| {
            Error::new(format!("the table is copies of {}, too few for {folds} folds", plural(usable, "different row")))
                .help("copies stay in one fold, so ask for fewer with `folds = …`")
        })?;
        Ok(Folds::new(self, classes, parts, false))
    }

    /// Cuts the rows into `folds + 1` periods of the column `time`, whose states may be `declared` in their order.
    pub fn forward_folds(
        &self,
        target: &Variable,
        folds: usize,
        time: &str,
        declared: Option<&[String]>,
    ) -> Result<Folds> {
        let classes = self.classes_for_folds(target, folds)?;
        let parts = self.deal_periods(&classes, folds + 1, time, declared)?;
        Ok(Folds::new(self, classes, parts, true))
    }

    fn classes_for_folds(&self, target: &Variable, folds: usize) -> Result<Vec<u16>> {
        let classes = self.states(target)?;
        let (labelled, rows, limit) = (self.total() - self.missing(target), self.len(), limits::FOLD_ROWS);
        let message = if folds < 2 {
            return Err(Error::new("cross-validation needs at least 2 folds"));
        } else if folds as u64 > labelled {
            format!("{folds} folds are too many for {} with a target", plural(labelled, "row"))
        } else if folds.saturating_mul(rows) > limit {
            format!("{folds} folds of {rows} rows pass the limit of {limit} folds times rows")
        } else {
            return Ok(classes);
        };
        Err(Error::new(message).help("ask for fewer with `folds = …`"))
    }
}

impl Folds {
    fn new(rows: &Rows, classes: Vec<u16>, mut parts: Vec<Vec<Share>>, forward: bool) -> Self {
        for part in &mut parts {
            part.sort_unstable();
            part.dedup_by(|next, kept| {
                let is_same_row = next.0 == kept.0;
                kept.1 += if is_same_row { next.1 } else { 0 };
                is_same_row
            });
            part.shrink_to_fit();
        }
        Self { rows: rows.clone(), classes, parts, forward }
    }

    pub fn count(&self) -> usize {
        self.parts.len() - usize::from(self.forward)
    }

    /// The training rows and the test rows of a fold, each in the table's order.
    pub fn split(&self, fold: usize) -> (Rows, Rows) {
        let (rows, tested) = (&self.rows, fold + usize::from(self.forward));
        let select = |shares: &mut dyn Iterator<Item = &Share>| {
            Rows::of(rows.table(), shares.map(|&(position, weight)| (rows.entry(position).0, weight)))
        };
        let training = if self.forward {
            let mut earlier = self.parts[..tested].concat();
            earlier.sort_unstable();
            select(&mut earlier.iter())
        } else {
            rows.without(&self.parts[tested])
        };
        (training, select(&mut self.parts[tested].iter().filter(|share| self.classes[share.0] != MISSING)))
    }

    pub fn fewest_training_rows(&self) -> u64 {
        let mut sizes = self.parts.iter().map(|part| part.iter().map(|share| share.1).sum::<u64>());
        if self.forward { sizes.next().unwrap_or(0) } else { self.rows.total() - sizes.max().unwrap_or(0) }
    }
}

/// Counts are multiplied out into about this many rows at most.
const MOST_EXPANDED: u64 = 1 << 20;

impl Rows {
    /// The same rows in a seeded random order. Past a million rows, a counted row's occurrences move in runs.
    pub fn shuffled(&self, seed: u64) -> Rows {
        let length = self.total().div_ceil(MOST_EXPANDED).max(1);
        let runs = |(row, weight): Share| {
            (0..weight.div_ceil(length)).map(move |run| (row, length.min(weight - run * length)))
        };
        let mut rows: Vec<Share> = self.entries().flat_map(runs).collect();
        rows.shuffle(&mut random::stream(seed, "shuffle", 0));
        Rows::of(self.table(), rows.into_iter())
    }

    /// The first `count` rows, with counts multiplied out.
    pub fn head(&self, count: u64) -> Rows {
        if count >= self.total() {
            return self.clone();
        }
        let take = |left: &mut u64, (row, weight): Share| {
            let taken = weight.min(*left);
            *left -= taken;
            (taken > 0).then_some((row, taken))
        };
        Rows::of(self.table(), self.entries().scan(count, take))
    }

    /// A seeded sample of `count` rows, stratified by the target. Larger samples contain smaller ones.
    pub fn sample(&self, count: u64, seed: u64) -> Rows {
        if count >= self.total() {
            return self.clone();
        }

        let classes = self.target().and_then(|target| self.states(&target)).unwrap_or_else(|_| vec![0; self.len()]);
        let strata = self.strata(&classes);
        let sizes: Vec<u64> = strata.iter().map(|stratum| weight_of(stratum)).collect();
        let mut taken = vec![0; self.len()];
        for ((stratum, quota), index) in strata.into_iter().zip(apportion(count, &sizes)).zip(0..) {
            draw(stratum, quota, &mut random::stream(seed, "sample", index), &mut taken);
        }
        Rows::of(self.table(), self.entries().zip(taken).map(|((row, _), taken)| (row, taken)))
    }

    /// The rows of each class that occurs, and last those without a class.
    fn strata(&self, classes: &[u16]) -> Vec<Vec<Share>> {
        let mut strata = std::collections::BTreeMap::<u16, Vec<Share>>::new();
        for (position, &class) in classes.iter().enumerate() {
            strata.entry(class).or_default().push((position, self.entry(position).1));
        }
        strata.into_values().collect()
    }

    /// Deals each class round the folds in a random order, going on from where the last class stopped.
    pub(super) fn deal_rows(&self, classes: &[u16], folds: usize, rng: &mut Stream) -> Vec<Vec<Share>> {
        let (mut dealt, mut next) = (vec![Vec::new(); folds], 0);
        for stratum in self.strata(classes).into_iter().filter(|stratum| classes[stratum[0].0] != MISSING) {
            if weight_of(&stratum) <= (MOST_EXPANDED / 4).max(stratum.len() as u64) {
                let mut cards: Vec<usize> =
                    stratum.iter().flat_map(|&(at, weight)| std::iter::repeat_n(at, weight as usize)).collect();
                cards.shuffle(rng);
                for position in cards {
                    dealt[next].push((position, 1));
                    next = (next + 1) % folds;
                }
                continue;
            }
            // In so large a class, chance alone balances the folds.
            for (position, mut left) in stratum {
                for (fold, shares) in dealt.iter_mut().enumerate() {
                    let share = binomial(left, 1.0 / (folds - fold) as f64, rng);
                    shares.extend((share > 0).then_some((position, share)));
                    left -= share;
                }
            }
        }
        dealt
    }
}

fn weight_of(shares: &[Share]) -> u64 {
    shares.iter().map(|&(_, weight)| weight).sum()
}

fn binomial(trials: u64, chance: f64, rng: &mut Stream) -> u64 {
    match trials {
        1 => rng.random_bool(chance).into(),
        _ => Binomial::new(trials, chance).map_or(0, |binomial| binomial.sample(rng)),
    }
}

/// Shares out `count`, which is below the sum of `sizes`, by Adams's method: every stratum gets one before any gets
/// two, and no quota shrinks when `count` grows.
fn apportion(count: u64, sizes: &[u64]) -> Vec<u64> {
    let total = u128::from(sizes.iter().sum::<u64>());
    let sure = u128::from(count.saturating_sub(sizes.len() as u64));
    let mut quotas: Vec<u64> = sizes.iter().map(|&size| (sure * u128::from(size)).div_ceil(total) as u64).collect();
    for _ in quotas.iter().sum::<u64>()..count {
        let scaled = |a: usize, b: usize| u128::from(quotas[a]) * u128::from(sizes[b]);
        let neediest = (0..sizes.len()).min_by(|&a, &b| scaled(a, b).cmp(&scaled(b, a))).unwrap_or(0);
        quotas[neediest] += 1;
    }
    quotas
}

/// Adds to `taken` the `wanted` occurrences with the smallest random keys. The keys are drawn a bit at a time, and only
/// for the half in which the boundary lies, so the same stream gives nested samples.
fn draw(mut pool: Vec<Share>, mut wanted: u64, rng: &mut Stream, taken: &mut [u64]) {
    while wanted > 0 {
        let low: Vec<Share> = pool.iter().map(|&(position, weight)| (position, binomial(weight, 0.5, rng))).collect();
        if weight_of(&low) <= wanted {
            wanted -= weight_of(&low);
            for (share, (position, weight)) in pool.iter_mut().zip(low) {
                taken[position] += weight;
                share.1 -= weight;
            }
        } else {
            pool = low;
        }
        pool.retain(|&(_, weight)| weight > 0);
    }
}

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
        self.grouped(&|row| {
            key(row).ok_or_else(|| {
                Error::new(format!("{}, column {}: the group is missing", table.place(row), quote(column)))
                    .help("give every row a group")
            })
        })
    }

    fn grouped(&self, key: &dyn Fn(usize) -> Result<u64>) -> Result<Vec<Vec<Share>>> {
        let (mut groups, mut index) = (Vec::<Vec<Share>>::new(), FxHashMap::default());
        for (position, (row, weight)) in self.entries().enumerate() {
            let group = *index.entry(key(row)?).or_insert(groups.len());
            groups.resize_with(groups.len().max(group + 1), Vec::new);
            groups[group].push((position, weight));
        }
        Ok(groups)
    }
}

/// Gives each group, largest first, to the fold that is shortest of the group's classes. The error is the number of
/// groups with a class, if they are too few.
fn deal_groups(
    mut groups: Vec<Vec<Share>>,
    classes: &[u16],
    folds: usize,
    rng: &mut Stream,
) -> Result<Vec<Vec<Share>>, u64> {
    let labelled = |group: &[Share]| -> Vec<(usize, f64)> {
        let known = group.iter().filter(|&&(at, _)| classes[at] != MISSING);
        known.map(|&(at, weight)| (usize::from(classes[at]), weight as f64)).collect()
    };
    let usable = groups.iter().filter(|group| !labelled(group).is_empty()).count();
    if usable < folds {
        return Err(usable as u64);
    }
    groups.shuffle(rng);
    groups.sort_by_cached_key(|group| Reverse(labelled(group).iter().map(|&(_, weight)| weight as u64).sum::<u64>()));
    let mut totals =
        vec![0.0; classes.iter().filter(|&&class| class != MISSING).max().map_or(0, |&last| usize::from(last) + 1)];
    groups.iter().flat_map(|group| labelled(group)).for_each(|(class, weight)| totals[class] += weight);
    let (mut dealt, mut loads) = (vec![Vec::new(); folds], vec![vec![0.0; totals.len()]; folds]);
    for group in groups {
        let members = labelled(&group);
        let crowding = |fold: usize| {
            let overlap: f64 = members.iter().map(|&(class, weight)| weight * loads[fold][class] / totals[class]).sum();
            (overlap, dealt[fold].len())
        };
        let by_crowding = (0..folds).map(|fold| (crowding(fold), fold));
        let fold =
            by_crowding.min_by(|(a, _), (b, _)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1))).map_or(0, |(_, fold)| fold);
        members.into_iter().for_each(|(class, weight)| loads[fold][class] += weight);
        dealt[fold].extend(group);
    }
    Ok(dealt)
}

impl Rows {
    /// Periods with about equal numbers of rows that have a class. Rows of one time stay together.
    pub(super) fn deal_periods(
        &self,
        classes: &[u16],
        periods: usize,
        column: &str,
        declared: Option<&[String]>,
    ) -> Result<Vec<Vec<Share>>> {
        let mut timed = self.times(column, declared)?;
        timed.order_by(|a, b| a.0.total_cmp(&b.0));
        let labelled = |moment: &[(f64, Share)]| -> u64 {
            moment.iter().filter(|(_, share)| classes[share.0] != MISSING).map(|(_, share)| share.1).sum()
        };
        let moments: Vec<&[(f64, Share)]> = timed.chunk_by(|a, b| a.0 == b.0).collect();
        let mut moments_left = moments.iter().filter(|moment| labelled(moment) > 0).count();
        if moments_left < periods {
            let (name, times, folds) = (quote(column), plural(moments_left as u64, "different time"), periods - 1);
            return Err(Error::new(format!("column {name} has {times}, and {folds} forward folds need {periods}"))
                .help("the first period only trains, so ask for fewer with `folds = …`"));
        }
        let (mut dealt, mut period) = (vec![Vec::new(); periods], 0);
        // The rows of this period so far, and those of this period and all later ones.
        let (mut held, mut left) = (0, labelled(&timed));
        for moment in moments {
            let (rows, later) = (labelled(moment), periods - 1 - period);
            let is_full = held as f64 + rows as f64 / 2.0 > left as f64 / (later + 1) as f64;
            if rows > 0 && held > 0 && later > 0 && (is_full || moments_left == later) {
                (period, left, held) = (period + 1, left - held, 0);
            }
            dealt[period].extend(moment.iter().map(|&(_, share)| share));
            held += rows;
            moments_left -= usize::from(rows > 0);
        }
        Ok(dealt)
    }

    /// Each row with a number that grows with its time.
    fn times(&self, column: &str, declared: Option<&[String]>) -> Result<Vec<(f64, Share)>> {
        let (table, name) = (self.table(), quote(column));
        let Some(Cells::Coded { codes, meanings, .. }) = table.column(column).map(|column| &column.cells) else {
            return Err(Error::new(format!("{} has no column {name} to order the rows by", table.places.name)));
        };
        let of_code: Vec<f64> = match meanings {
            Meanings::Numbers(of_code) => of_code.clone(),
            Meanings::Labels { states, of_code } => {
                let order = order_of(column, states, declared)?;
                of_code.iter().map(|state| state.map_or(f64::NAN, |state| order[state as usize])).collect()
            }
        };
        let time = |(position, (row, weight)): (usize, Share)| match of_code[codes.get(row)] {
            time if time.is_nan() => {
                Err(Error::new(format!("{}, column {name}: the time is missing", table.place(row)))
                    .help("give every row a time"))
            }
            time => Ok((time, (position, weight))),
        };
        self.entries().enumerate().map(time).collect()
    }
}

fn order_of(column: &str, labels: &[String], declared: Option<&[String]>) -> Result<Vec<f64>> {
    if let Some(states) = declared {
        let variable = Variable::labelled(column, states.to_vec());
        return labels.iter().map(|label| Ok(super::states::find_state(&variable, label)? as f64)).collect();
    }
    times::order(labels).map_err(|fault| {
        let (name, written) = (quote(column), written_name(column));
        match fault {
            Unordered::DayOrMonth(label) => Error::new(format!(
                "in column {name}, dates such as {} could have the day or the month first, and that changes their order",
                quote(label)
            ))
            .help("write them as 2024-03-31"),
            Unordered::NoTime(label) => {
                Error::new(format!("column {name} has no order in time: {} is not like its other values, or is no number or date", quote(label)))
                    .help(format!("correct the cell, or list the times in order: `ordered {written}: first, second, …`"))
            }
        }
    })
}
