//! The training rows: equal ones merged, sorted by class, and with their holes filled in several weighted ways.

use std::ops::Range;

use bnql_base::math::normalised;
use bnql_base::random::stream;
use bnql_model::data::MISSING;

use super::features::{Feature, FeatureTree};
use super::policy::{COMPLETED_CELLS, COMPLETIONS};

/// Rows as the caller has them. Each has a class.
pub struct Examples {
    pub features: Vec<Feature>,
    pub classes: usize,
    /// For each feature, a state or [`MISSING`] a row.
    pub columns: Vec<Vec<u16>>,
    pub labels: Vec<u16>,
    pub counts: Vec<f64>,
}

/// A case is a distinct row, and a completion is one way to fill its holes. A complete case has one.
pub struct Cases {
    pub features: Vec<Feature>,
    /// The features that have holes. Each has a further column, after the features', that is 1 at its holes.
    pub holed: Vec<usize>,
    /// For each column, its states' shares of the rows.
    pub shares: Vec<Vec<f64>>,
    pub tree: FeatureTree,
    /// Where each class's cases start, and then their number.
    class_starts: Vec<usize>,
    pub counts: Vec<f64>,
    /// The sum of the counts.
    pub rows: f64,
    /// Where each case's completions start, and then their number.
    starts: Vec<u32>,
    /// For each column, a state for each completion.
    pub columns: Vec<Vec<u16>>,
    /// Each completion's probability within its case.
    pub chances: Vec<f64>,
}

impl Cases {
    /// The result does not depend on the order of the rows.
    pub fn new(examples: Examples) -> Self {
        let Examples { features, classes, mut columns, labels, counts } = merged(examples);
        let holed: Vec<usize> = (0..features.len()).filter(|&at| columns[at].contains(&MISSING)).collect();
        let marks: Vec<Vec<u16>> =
            holed.iter().map(|&at| columns[at].iter().map(|&state| u16::from(state == MISSING)).collect()).collect();
        columns.extend(marks);
        let shares_of = |(at, column): (usize, &Vec<u16>)| {
            let mut totals = vec![0.0; features.get(at).map_or(2, |feature| feature.states)];
            for (&state, count) in column.iter().zip(&counts).filter(|(state, _)| **state != MISSING) {
                totals[usize::from(state)] += count;
            }
            normalised(totals)
        };
        let shares: Vec<Vec<f64>> = columns.iter().enumerate().map(shares_of).collect();
        let tree = FeatureTree::learn(&features, &shares, &columns, &counts);
        let class_starts = (0..=classes).map(|class| labels.partition_point(|&label| usize::from(label) < class));
        let (class_starts, starts) = (class_starts.collect(), (0..=counts.len() as u32).collect());
        let (chances, rows) = (vec![1.0; counts.len()], counts.iter().sum());
        let mut cases = Self { features, holed, shares, tree, class_starts, counts, rows, starts, columns, chances };
        if !cases.holed.is_empty() {
            cases.fill_holes();
        }
        cases
    }

    fn fill_holes(&mut self) {
        let has_holes = |case: usize| self.holed.iter().any(|&at| self.columns[at][case] == MISSING);
        let holey = (0..self.len()).filter(|&case| has_holes(case)).count();
        let most = (COMPLETED_CELLS / (holey * self.columns.len())).clamp(2, COMPLETIONS);
        let (mut columns, mut chances) = (vec![Vec::new(); self.columns.len()], Vec::new());
        let (mut row, rng) = (Vec::new(), &mut stream(0, "completions", 0));
        for case in 0..self.len() {
            row.clear();
            row.extend(self.columns.iter().map(|column| column[case]));
            let mut add = |filled: &[u16], chance: f64| {
                columns.iter_mut().zip(filled).for_each(|(column, &state)| column.push(state));
                chances.push(chance);
            };
            if has_holes(case) {
                self.tree.complete(&row, most, rng, add);
            } else {
                add(&row, 1.0);
            }
            self.starts[case + 1] = chances.len() as u32;
        }
        (self.columns, self.chances) = (columns, chances);
    }

    pub fn len(&self) -> usize {
        self.counts.len()
    }

    pub fn classes(&self) -> usize {
        self.class_starts.len() - 1
    }

    pub fn of_class(&self, class: usize) -> Range<usize> {
        self.class_starts[class]..self.class_starts[class + 1]
    }

    /// Every case with its class.
    pub fn labelled(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.classes()).flat_map(|class| self.of_class(class).map(move |case| (case, class)))
    }

    pub fn completions(&self, case: usize) -> Range<usize> {
        self.starts[case] as usize..self.starts[case + 1] as usize
    }

    /// The log-likelihood of the classes under their shares alone.
    pub fn base_log_likelihood(&self) -> f64 {
        let totals = (0..self.classes()).map(|class| self.counts[self.of_class(class)].iter().sum::<f64>());
        totals.filter(|&total| total > 0.0).map(|total| total * (total / self.rows).ln()).sum()
    }

    pub fn bytes(&self) -> usize {
        self.chances.len() * (2 * self.columns.len() + 20)
    }
}

/// The distinct rows, by class and then by a hash of their cells, which shuffles them.
fn merged(examples: Examples) -> Examples {
    let Examples { columns, labels, counts, .. } = &examples;
    let mut hashes = vec![0u64; labels.len()];
    for column in columns {
        for (hash, &state) in hashes.iter_mut().zip(column) {
            *hash = (hash.rotate_left(26) ^ (u64::from(state) + 1)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        }
    }
    let keys = hashes.into_iter().zip(labels).map(|(hash, &label)| u64::from(label) << 48 | hash >> 16);
    let mut order: Vec<(u64, usize)> = keys.zip(0..).collect();
    let compare = |a: usize, b: usize| columns.iter().map(|c| c[a]).cmp(columns.iter().map(|c| c[b]));
    order.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| compare(a.1, b.1)));
    let runs = order.chunk_by(|a, b| a.0 == b.0 && compare(a.1, b.1).is_eq());
    let (firsts, counts): (Vec<usize>, Vec<f64>) =
        runs.map(|run| (run[0].1, run.iter().map(|&(_, row)| counts[row]).sum::<f64>())).unzip();
    let pick = |column: &Vec<u16>| firsts.iter().map(|&row| column[row]).collect::<Vec<u16>>();
    Examples { columns: columns.iter().map(pick).collect(), labels: pick(labels), counts, ..examples }
}
