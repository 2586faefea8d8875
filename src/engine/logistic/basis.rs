//! The directions in which a term may vary along one variable.

use std::f64::consts::PI;

use bnql_base::math::vector::{add_scaled, dot};

/// Labels up to this many get one direction fewer than they have states, which keeps their interactions small.
const MOST_CONTRASTS: usize = 12;

/// A matrix with a row for each level of a variable and a column for each direction.
#[derive(Debug, Clone, PartialEq)]
pub enum Basis {
    /// Row by row.
    Dense { directions: usize, entries: Vec<f64> },
    /// A square matrix: `own` on the diagonal, plus `common` in every row. It costs little however many labels there
    /// are.
    Indicators { own: Vec<f64>, common: Vec<f64> },
}

impl Basis {
    /// Independent effects of unit variance, less their mean under `shares`.
    pub fn labels(shares: &[f64]) -> Self {
        let levels = shares.len();
        if levels > MOST_CONTRASTS {
            return Self::Indicators { own: vec![1.0; levels], common: shares.iter().map(|share| -share).collect() };
        }
        // Helmert's contrasts are orthonormal, and span all but the constant that centring removes anyway.
        let contrast = |last: usize| {
            let unit = 1.0 / ((last * (last + 1)) as f64).sqrt();
            let entry = |level: usize| if level == last { last as f64 * unit } else { -unit * f64::from(level < last) };
            centred((0..levels).map(entry).collect(), shares)
        };
        Self::of_columns(&(1..levels).map(contrast).collect::<Vec<_>>())
    }

    /// The standardised `values`, and then the `cosines` slowest cosines of a random walk over the levels, which lie at
    /// these `places` between 0 and 1.
    pub fn smooth(values: &[f64], shares: &[f64], places: &[f64], cosines: usize) -> Self {
        let levels = values.len();
        // These cosines are the walk's principal components, and 1 / sin their standard deviations.
        let cosine = |order: usize| {
            let angle = PI * order as f64;
            let size = 1.0 / (0.5 * angle / levels as f64).sin();
            places.iter().map(|place| size * (angle * place).cos()).collect::<Vec<f64>>()
        };
        let mut columns: Vec<Vec<f64>> = (1..levels).take(cosines).map(cosine).collect();
        let variance = columns.iter().map(|column| dot(column, column)).sum::<f64>() / levels as f64;
        for column in &mut columns {
            *column = centred(column.iter().map(|entry| entry / variance.sqrt()).collect(), shares);
        }
        columns.insert(0, standardised(values, shares));
        Self::of_columns(&columns)
    }

    /// A step up at each level after the first, less its mean under `shares`.
    pub fn steps(shares: &[f64], sign: f64) -> Self {
        let step = |from: usize| centred((0..shares.len()).map(|at| sign * f64::from(at >= from)).collect(), shares);
        Self::of_columns(&(1..shares.len()).map(step).collect::<Vec<_>>())
    }

    fn of_columns(columns: &[Vec<f64>]) -> Self {
        let rows = 0..columns.first().map_or(0, Vec::len);
        let entries = rows.flat_map(|level| columns.iter().map(move |column| column[level])).collect();
        Self::Dense { directions: columns.len(), entries }
    }

    pub fn levels(&self) -> usize {
        match self {
            Self::Dense { directions, entries } => entries.len() / directions,
            Self::Indicators { own, .. } => own.len(),
        }
    }

    pub fn directions(&self) -> usize {
        match self {
            Self::Dense { directions, .. } => *directions,
            Self::Indicators { own, .. } => own.len(),
        }
    }

    /// A bound on the size of an entry.
    pub fn largest(&self) -> f64 {
        let largest = |values: &[f64]| values.iter().fold(0.0, |largest, value| value.abs().max(largest));
        match self {
            Self::Dense { entries, .. } => largest(entries),
            Self::Indicators { own, common } => largest(own) + largest(common),
        }
    }

    /// The basis for groups of levels: each group's row is the mean of its members'. `group_of` ascends from 0.
    pub fn grouped(self, group_of: &[u16], shares: &[f64]) -> Self {
        let Self::Dense { directions, entries } = self else { return self };
        let groups = group_of.last().map_or(0, |&last| usize::from(last) + 1);
        let (mut means, mut totals) = (vec![0.0; groups * directions], vec![0.0; groups]);
        // The floor gives a group that no row falls in the plain mean.
        let weights = shares.iter().map(|share| share + 1e-15);
        weights.clone().zip(group_of).for_each(|(weight, &group)| totals[usize::from(group)] += weight);
        for ((row, weight), &group) in entries.chunks_exact(directions).zip(weights).zip(group_of) {
            let group = usize::from(group);
            add_scaled(&mut means[group * directions..][..directions], weight / totals[group], row);
        }
        Self::Dense { directions, entries: means }
    }

    /// The same with a last level that has no effect.
    pub fn with_idle_level(mut self) -> Self {
        if let Self::Dense { directions, entries } = &mut self {
            entries.resize(entries.len() + *directions, 0.0);
        }
        self
    }

    /// Every entry squared, which maps variances as the basis maps values.
    pub fn squared(&self) -> Self {
        match self {
            Self::Dense { directions, entries } => {
                Self::Dense { directions: *directions, entries: entries.iter().map(|entry| entry * entry).collect() }
            }
            Self::Indicators { own, common } => Self::Indicators {
                own: own.iter().zip(common).map(|(own, common)| own * (own + 2.0 * common)).collect(),
                common: common.iter().map(|common| common * common).collect(),
            },
        }
    }

    /// None unless it is dense.
    pub fn transposed(&self) -> Option<Self> {
        let Self::Dense { directions, entries } = self else { return None };
        Some(Self::of_columns(&entries.chunks(*directions).map(<[f64]>::to_vec).collect::<Vec<_>>()))
    }

    /// Adds to `to` the product of the basis, or its transpose, with `from`, whose rows hold `width` numbers.
    #[inline(always)]
    pub fn multiply(&self, transposed: bool, from: &[f64], to: &mut [f64], width: usize) {
        match self {
            Self::Dense { directions, entries } if width == 1 => {
                for (level, row) in entries.chunks_exact(*directions).enumerate() {
                    if transposed { add_scaled(to, from[level], row) } else { to[level] += dot(row, from) }
                }
            }
            Self::Dense { directions, entries } => {
                for (level, row) in entries.chunks_exact(*directions).enumerate() {
                    for (direction, &entry) in row.iter().enumerate() {
                        let (source, sink) = if transposed { (level, direction) } else { (direction, level) };
                        add_scaled(&mut to[sink * width..][..width], entry, &from[source * width..][..width]);
                    }
                }
            }
            Self::Indicators { own, common } => {
                for lane in 0..width {
                    let from = from[lane..].iter().step_by(width);
                    let weight = |level: usize, inward: bool| if inward == transposed { 1.0 } else { common[level] };
                    let shared: f64 = from.clone().enumerate().map(|(level, value)| weight(level, true) * value).sum();
                    for (level, (to, value)) in to[lane..].iter_mut().step_by(width).zip(from).enumerate() {
                        *to += own[level] * value + weight(level, false) * shared;
                    }
                }
            }
        }
    }
}

fn centred(mut column: Vec<f64>, shares: &[f64]) -> Vec<f64> {
    let mean = dot(&column, shares);
    column.iter_mut().for_each(|entry| *entry -= mean);
    column
}

/// All zeros if the rows share one value.
fn standardised(values: &[f64], shares: &[f64]) -> Vec<f64> {
    // Dividing by the largest first keeps the squares of huge numbers finite.
    let largest = values.iter().fold(f64::MIN_POSITIVE, |largest, value| value.abs().max(largest));
    let column = centred(values.iter().map(|value| value / largest).collect(), shares);
    let sd = column.iter().zip(shares).map(|(entry, share)| share * entry * entry).sum::<f64>().sqrt();
    column.iter().map(|entry| if sd > 1e-14 { entry / sd } else { 0.0 }).collect()
}
