//! What each cell adds to a row's log odds, under the mean weights and against the mean over the training rows.
//!
//! A term of several variables is shared among them by Shapley's rule, with the variables that are left out of a
//! coalition drawn from the training rows (Lundberg and Lee 2017). The shares of a row add up to its log odds less a
//! base.

use bnql_base::math::vector::{add, add_scaled};
use bnql_base::math::{normalised, softmax};

use super::{FittedTerm, LogisticFit, outputs};
use crate::grid::Grid;

pub struct Shapley<'a> {
    fit: &'a LogisticFit,
    /// The mean logit of each class.
    pub base: Vec<f64>,
    /// For each term and each of its axes, that variable's share: cell by class.
    shares: Vec<Vec<Vec<f64>>>,
}

impl<'a> Shapley<'a> {
    /// `rows` gives the training rows in each cell of a term. Where they were not counted, its variables are taken to
    /// be independent. A term is centred on each variable's shares, so it is then split equally.
    pub fn new(fit: &'a LogisticFit, rows: impl Fn(&FittedTerm) -> Option<Vec<f64>>) -> Self {
        let (classes, mut base) = (fit.classes, vec![0.0; fit.classes]);
        let of_term = |term: FittedTerm| {
            let (grid, order) = (term.table.grid(), term.table.axes.len());
            let padded = |cell: &[f64]| [&[0.0][..classes - cell.len()], cell].concat();
            let values: Vec<f64> = term.cells(None).chunks(outputs(classes)).flat_map(padded).collect();
            let Some(rows) = (if order == 0 { Some(vec![1.0]) } else { rows(&term) }).map(normalised) else {
                return vec![values.iter().map(|value| value / order as f64).collect(); order];
            };
            let mut shares = vec![vec![0.0; values.len()]; order];
            for coalition in 0..1usize << order {
                let (inside, outside): (Vec<usize>, Vec<usize>) =
                    (0..order).partition(|axis| coalition >> axis & 1 == 1);
                let (worth, places) = worth(&grid, &values, &rows, &inside, &outside);
                if inside.is_empty() {
                    add(&mut base, &worth);
                }
                for (axis, shares) in shares.iter_mut().enumerate() {
                    let (sign, others) =
                        if inside.contains(&axis) { (1.0, inside.len() - 1) } else { (-1.0, inside.len()) };
                    let weight = sign * factorial(others) * factorial(order - 1 - others) / factorial(order);
                    for (shares, place) in shares.chunks_mut(classes).zip(&places) {
                        add_scaled(shares, weight, &worth[place * classes..][..classes]);
                    }
                }
            }
            shares
        };
        let shares = fit.all_terms().map(of_term).collect();
        Self { fit, base, shares }
    }

    /// Hands `each` the parts of a complete row's logits, each with the parent that it belongs to.
    pub fn each_share(&self, row: &[u16], mut each: impl FnMut(usize, &[f64])) {
        let classes = self.fit.classes;
        for (table, shares) in self.fit.tables.iter().zip(&self.shares) {
            let cell = table.cell(|column| row[column]);
            for (column, shares) in table.columns().zip(shares) {
                each(column, &shares[cell * classes..][..classes]);
            }
        }
    }
}

/// The weights that turn parts of the logits into parts of the log odds of `class` against all the others.
///
/// The others count by the logarithmic mean of their shares in the base and in the row (Sato 1976; Vartia 1976),
/// which is what makes the parts add up exactly.
pub fn contrast(base: &[f64], class: usize, parts: &[f64]) -> Vec<f64> {
    if base.len() == 2 {
        return (0..2).map(|other| if other == class { 1.0 } else { -1.0 }).collect();
    }
    let mut logits = base.to_vec();
    parts.chunks(logits.len()).for_each(|part| add(&mut logits, part));
    let [before, after] = [base.to_vec(), logits].map(|mut logits| {
        logits[class] = f64::NEG_INFINITY;
        softmax(&logits)
    });
    let mean = |(a, b): (f64, f64)| if (a - b).abs() <= 1e-9 * a { a } else { (a - b) / (a / b).ln() };
    let mut weights: Vec<f64> = normalised(before.into_iter().zip(after).map(mean).collect());
    weights.iter_mut().enumerate().for_each(|(other, weight)| *weight = if other == class { 1.0 } else { -*weight });
    weights
}

/// A term's mean over the rows' states along the axes `outside`, for each cell of the others, and where in that each of
/// its own cells falls.
fn worth(grid: &Grid, values: &[f64], rows: &[f64], inside: &[usize], outside: &[usize]) -> (Vec<f64>, Vec<usize>) {
    let (classes, (kept, places)) = (values.len() / grid.cells(), grid.project(inside));
    let (background, mut worth) = (grid.marginal(rows, outside), vec![0.0; kept.cells() * classes]);
    for ((values, place), other) in values.chunks(classes).zip(&places).zip(grid.project(outside).1) {
        add_scaled(&mut worth[place * classes..][..classes], background[other], values);
    }
    (worth, places)
}

fn factorial(count: usize) -> f64 {
    (1..=count).product::<usize>() as f64
}
