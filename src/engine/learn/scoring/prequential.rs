//! The prequential score: each row's target predicted from its features and the rows before it.

use std::sync::Arc;

use bnql_base::diagnostic::Result;
use bnql_base::math::{log_sum_exp, mean, variance};
use bnql_base::random::derive;
use bnql_model::data::{MISSING, Rows};
use bnql_model::ir::{LogitTable, Network, TableKind};

use super::{Scorer, is_diagnostic, particles};
use crate::dirichlet::{LikelihoodKind, for_each_row};
use crate::learn::Score;
use crate::learn::problem::Problem;
use crate::learn::score::Estimator;
use crate::policy::scores::{FEWEST_ORDERS, REPEATS_ADDED};
use crate::run::Context;

pub(super) fn score(context: Context, scorer: &Scorer, network: &Arc<Network>) -> Result<Score> {
    let joint = Problem::shared(context, network, scorer.rows, LikelihoodKind::Joint)?;
    // Every model sees the same orders, so that the differences between models are the more precise.
    let order = |index: u64| match scorer.orders {
        Some(_) => scorer.rows.shuffled(derive(context.seed, "order", index)),
        None => scorer.rows.clone(),
    };
    if !joint.density.likelihood().is_conjugate() && !is_diagnostic(network, scorer.rows) {
        return particles::score(context, scorer, network, &order, joint.seed);
    }
    let indices: Vec<u64> = (0..scorer.orders.map_or(1, |orders| orders.max(FEWEST_ORDERS)) as u64).collect();
    let passes = context.each(&indices, |_, &index| from_counts(network, &order(index)))?;
    let values: Vec<f64> = passes.iter().map(|pass| pass.value).collect();
    Ok(match scorer.orders {
        Some(orders) => Score {
            se: (variance(&values) / orders as f64).sqrt(),
            ..Score::new(mean(&values[..orders]), Estimator::Orders)
        },
        None => passes[0],
    })
}

/// A table that bears on one row's target.
struct RowLookup {
    /// The cell for the first class, and the distance to the next class's.
    base: usize,
    stride: usize,
    learns: bool,
    /// False for the target's own table, whose total is the same for every class.
    is_child: bool,
}

/// The score in closed form, when no missing cell leaves a count uncertain.
pub fn from_counts(network: &Network, rows: &Rows) -> Result<Score> {
    let Some(target) = network.target() else { return Ok(Score::new(0.0, Estimator::Exact)) };
    let tables: Vec<LogitTable> = network.logit_tables(target).collect();
    let (mut tally, mut score) = (Tally::new(network), Score::new(0.0, Estimator::Exact));
    let (mut terms, mut others) = (Vec::new(), Vec::new());
    for_each_row(network, rows, |row, weight, _| {
        if row[target] == MISSING {
            return Ok(());
        }
        let class = usize::from(row[target]);
        terms.clear();
        for &LogitTable { node, stride } in tables.iter().filter(|table| row[table.node] != MISSING) {
            let cell = network.cell(node, |member| if member == target { 0 } else { row[member].into() });
            terms.push(RowLookup {
                base: network.cells(node).start + cell,
                stride,
                learns: network.is_dirichlet(node),
                is_child: node != target,
            });
        }
        others.clear();
        others.extend((0..network.size(target)).filter(|&k| k != class).map(|k| log_mass(&tally, &terms, k, 0.0)));
        let rest = log_sum_exp(&others);
        let term = |seen: f64| -log_sum_exp(&[0.0, rest - log_mass(&tally, &terms, class, seen)]);
        // A mass that is not whole ends in a part of one more copy.
        let added = weight.min(REPEATS_ADDED as f64);
        score.value +=
            (0..added.ceil() as u64).map(|seen| (added - seen as f64).min(1.0) * term(seen as f64)).sum::<f64>();
        if weight > added {
            score.value += integrate(term, REPEATS_ADDED as f64 - 0.5, weight - 0.5);
            score = Score::new(score.value, Estimator::Quadrature);
        }
        for cell in terms.iter().filter(|term| term.learns).map(|term| term.base + class * term.stride) {
            tally.counts[cell] += weight;
            tally.totals[tally.row_of[cell] as usize] += weight;
        }
        Ok(())
    })?;
    Ok(score)
}

/// log p(class, x) up to a constant, after `seen` more copies of this row with this class.
fn log_mass(tally: &Tally, terms: &[RowLookup], class: usize, seen: f64) -> f64 {
    let (mut banked, mut product) = (0.0, 1.0f64);
    for term in terms {
        let (cell, seen) = (term.base + class * term.stride, if term.learns { seen } else { 0.0 });
        let total = if term.is_child { tally.totals[tally.row_of[cell] as usize] + seen } else { 1.0 };
        product *= (tally.counts[cell] + seen) / total;
        if product < 1e-100 {
            (banked, product) = (banked + product.ln(), 1.0);
        }
    }
    banked + product.ln()
}

/// Three-point Gauss-Legendre on pieces that grow by a twentieth.
fn integrate(function: impl Fn(f64) -> f64, mut from: f64, to: f64) -> f64 {
    let mut sum = 0.0;
    while from < to {
        let next = to.min(from * 1.05);
        let (middle, half) = (0.5 * (from + next), 0.5 * (next - from));
        let reach = half * 0.6f64.sqrt();
        sum += half * (5.0 * function(middle - reach) + 8.0 * function(middle) + 5.0 * function(middle + reach)) / 9.0;
        from = next;
    }
    sum
}

/// The running posterior mean of each table, as a count over its row's total. A known table never changes.
pub(super) struct Tally {
    pub counts: Vec<f64>,
    pub totals: Vec<f64>,
    /// Each cell's row among the totals.
    pub row_of: Vec<u32>,
}

impl Tally {
    pub fn new(network: &Network) -> Self {
        let mut tally = Self { counts: Vec::new(), totals: Vec::new(), row_of: Vec::new() };
        for node in 0..network.nodes().len() {
            let table = match network.table(node) {
                TableKind::Known(table) => table.to_vec(),
                TableKind::Dirichlet(prior) => prior,
                TableKind::Logistic => unreachable!("a logistic table is learned apart"),
            };
            for row in table.chunks(network.size(node)) {
                tally.row_of.extend(row.iter().map(|_| tally.totals.len() as u32));
                tally.totals.push(row.iter().sum());
            }
            tally.counts.extend(table);
        }
        tally
    }
}
