//! The posterior of a signed sum of log probabilities.

use std::collections::{BTreeMap, BTreeSet};

use bnql_base::math::beta::trigamma;
use bnql_base::random;
use ndarray::Array2;
use rayon::prelude::*;

use super::contrast::SignedCell;
use crate::fit::{NetworkFit, Summary, TablePosterior, summary};

/// Draws of the cells that some sums need.
pub struct Sums<'a> {
    fit: &'a NetworkFit,
    draws: usize,
    /// The draws of each (node, cell) of a Dirichlet table that is in a sum.
    drawn: BTreeMap<(usize, usize), Vec<f64>>,
}

impl<'a> Sums<'a> {
    /// Where the fit has draws of its own, `draws` is their number.
    pub fn new<'t>(fit: &'a NetworkFit, terms: impl Iterator<Item = &'t SignedCell>, draws: usize, seed: u64) -> Self {
        let mut rows: BTreeMap<(usize, usize), BTreeSet<usize>> = BTreeMap::new();
        for term in terms.filter(|term| matches!(fit.tables[term.node], TablePosterior::Dirichlet(_))) {
            let states = fit.network.size(term.node);
            rows.entry((term.node, term.cell / states)).or_default().insert(term.cell % states);
        }
        let draw_row = |((node, row), states): ((usize, usize), BTreeSet<usize>)| {
            let start = row * fit.network.size(node);
            let mut rng = random::stream(seed, "effects", (fit.network.cells(node).start + start) as u64);
            let logs = draw_states(dirichlet_row(fit, node, row).unwrap_or_default(), &states, draws, &mut rng);
            states.into_iter().enumerate().map(move |(at, state)| ((node, start + state), logs.column(at).to_vec()))
        };
        Self { fit, draws, drawn: rows.into_par_iter().flat_map_iter(draw_row).collect() }
    }

    /// `mean` is the sum's own. Only the interval, and the spread where a table was sampled, come from draws.
    pub fn summary(&self, terms: &[SignedCell], mean: f64, interval: Option<f64>) -> Summary {
        let is_sampled = |term: &SignedCell| matches!(self.fit.tables[term.node], TablePosterior::Draws(_));
        let exact_variance = (!terms.iter().any(is_sampled)).then(|| self.dirichlet_variance(terms));
        if exact_variance == Some(0.0) {
            return summary::certain(mean, interval);
        }
        let mut sums = ndarray::Array1::zeros(self.draws);
        for &SignedCell { node, cell, sign } in terms {
            match &self.fit.tables[node] {
                TablePosterior::Fixed(table) => sums += sign * table[cell].ln(),
                TablePosterior::Logistic(_) => unreachable!("its effects are not sums of cells"),
                TablePosterior::Draws(draws) => sums.scaled_add(sign, &draws.column(cell)),
                TablePosterior::Dirichlet(_) => sums.scaled_add(sign, &ndarray::aview1(&self.drawn[&(node, cell)])),
            }
        }
        let drawn = summary::of_draws(&sums.into_raw_vec_and_offset().0, interval);
        Summary { mean, sd: exact_variance.map(f64::sqrt).or(drawn.sd), ..drawn }
    }

    /// Within a Dirichlet row, Cov(log θᵢ, log θⱼ) = δᵢⱼ ψ′(αᵢ) − ψ′(Σα). Rows are independent.
    fn dirichlet_variance(&self, terms: &[SignedCell]) -> f64 {
        let row_of = |term: &SignedCell| (term.node, term.cell / self.fit.network.size(term.node));
        let mut terms = terms.to_vec();
        terms.sort_by_key(row_of);
        let of_row = |terms: &[SignedCell]| {
            let (node, row) = row_of(&terms[0]);
            let counts = dirichlet_row(self.fit, node, row)?;
            let own: f64 = terms.iter().map(|term| trigamma(counts[term.cell % counts.len()])).sum();
            Some(own - terms.iter().map(|term| term.sign).sum::<f64>().powi(2) * trigamma(counts.iter().sum()))
        };
        terms.chunk_by(|a, b| row_of(a) == row_of(b)).filter_map(of_row).sum::<f64>().max(0.0)
    }
}

fn dirichlet_row(fit: &NetworkFit, node: usize, row: usize) -> Option<&[f64]> {
    let TablePosterior::Dirichlet(counts) = &fit.tables[node] else { return None };
    counts.chunks(fit.network.size(node)).nth(row)
}

/// Log probabilities (draw × state) of some states of a Dirichlet row. The other states are drawn as one.
fn draw_states(row: &[f64], states: &BTreeSet<usize>, draws: usize, rng: &mut random::Stream) -> Array2<f64> {
    let others: f64 = (0..row.len()).filter(|state| !states.contains(state)).map(|state| row[state]).sum();
    let counts: Vec<f64> = states.iter().map(|&state| row[state]).chain((others > 0.0).then_some(others)).collect();
    let mut draw = vec![0.0; counts.len()];
    let mut logs = Array2::zeros((draws, counts.len()));
    for mut logs in logs.rows_mut() {
        random::log_dirichlet(rng, &counts, &mut draw);
        logs.assign(&ndarray::aview1(&draw));
    }
    logs
}
