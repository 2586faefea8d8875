//! Summaries of the cells of a fit's tables.

use bnql_base::math::beta::Beta;
use bnql_base::math::quantile::Quantiles;
use bnql_base::math::vector;
use bnql_base::parallel;
use ndarray::{ArrayView2, Axis};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::{NetworkFit, TablePosterior};

/// Cells that one task summarises, which share the quantiles that they have in common.
const CELLS_PER_TASK: usize = 4096;

/// A posterior mean with its uncertainty.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The posterior mean.
    pub mean: f64,
    /// The posterior standard deviation; none where `interval = none` spared the draws that it needs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sd: Option<f64>,
    /// The lower end of the central credible interval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lower: Option<f64>,
    /// Its upper end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upper: Option<f64>,
}

impl Summary {
    /// A value whose uncertainty is not given.
    #[doc(hidden)]
    pub fn of_mean(mean: f64) -> Self {
        Self { mean, sd: None, lower: None, upper: None }
    }
}

/// The mean of each cell, table by table.
pub fn mean_tables(fit: &NetworkFit) -> Vec<Vec<f64>> {
    parallel::map(0..fit.tables.len(), |node| means(fit, node))
}

/// The mean of each cell of a node's table.
pub fn means(fit: &NetworkFit, node: usize) -> Vec<f64> {
    fit.tables[node].mean(fit.network.size(node))
}

/// The mean, standard deviation and central interval of each cell of a node's table.
pub fn summaries(fit: &NetworkFit, node: usize, interval: Option<f64>) -> Vec<Summary> {
    let states = fit.network.size(node);
    match &fit.tables[node] {
        TablePosterior::Fixed(table) => table.iter().map(|&cell| certain(cell, interval)).collect(),

        _ if states == 1 => vec![certain(1.0, interval); fit.network.rows(node)],
        TablePosterior::Dirichlet(counts) => {
            let tasks = counts.chunks(CELLS_PER_TASK.next_multiple_of(states));
            parallel::map(tasks, |rows| Vec::from_iter(of_dirichlet(rows, states, interval))).concat()
        }
        TablePosterior::Draws(draws) => {
            parallel::map(draws.axis_chunks_iter(Axis(1), states), |row| of_sampled_row(row, interval)).concat()
        }
    }
}

fn summary(mean: f64, sd: f64, ends: Option<(f64, f64)>) -> Summary {
    Summary { mean, sd: Some(sd), lower: ends.map(|ends| ends.0), upper: ends.map(|ends| ends.1) }
}

pub fn certain(value: f64, interval: Option<f64>) -> Summary {
    summary(value, 0.0, interval.map(|_| (value, value)))
}

fn of_dirichlet(rows: &[f64], states: usize, interval: Option<f64>) -> Vec<Summary> {
    // Large tables are sparse, so most of their cells have one of a few pairs of shapes.
    let mut known = FxHashMap::default();
    let mut summaries = Vec::with_capacity(rows.len());
    for row in rows.chunks(states) {
        for beta in marginals(row) {
            let ends = |mass: f64| beta.interval((1.0 - mass) / 2.0);
            let summarise = || match beta.a.min(beta.b) {
                0.0 => certain(beta.mean(), interval),
                _ => summary(beta.mean(), beta.sd(), interval.map(ends)),
            };
            summaries.push(
                *known.entry([beta.a, beta.b].map(|shape| shape.to_bits().swap_bytes())).or_insert_with(summarise),
            );
        }
    }
    summaries
}

/// The distribution of each cell of a Dirichlet row.
fn marginals(row: &[f64]) -> impl Iterator<Item = Beta> {
    let total: f64 = row.iter().sum();
    row.iter().enumerate().map(move |(state, &a)| {
        // Taking the dominant count from the total could leave nothing of the others.
        let others = || row[..state].iter().chain(&row[state + 1..]).sum();
        Beta { a, b: if a > total / 2.0 { others() } else { total - a } }
    })
}

/// `row` holds log probabilities, draw × state.
fn of_sampled_row(row: ArrayView2<f64>, interval: Option<f64>) -> Vec<Summary> {
    let of_cell = |state: usize| {
        let mut draws = row.column(state).to_vec();
        vector::vectorised(
            #[inline(always)]
            || draws.iter_mut().for_each(|draw| *draw = vector::exp(*draw)),
        );
        of_draws(&draws, interval)
    };
    if row.ncols() != 2 {
        return (0..row.ncols()).map(of_cell).collect();
    }
    // Two cells mirror each other. The smaller is the one to work on, since it has the digits.
    let smaller = usize::from(row[[0, 1]] < row[[0, 0]]);
    let direct = of_cell(smaller);
    let mirror = |end: Option<f64>| end.map(|end| 1.0 - end);
    let mut summaries = vec![
        Summary {
            mean: 1.0 - direct.mean,
            sd: direct.sd,
            lower: mirror(direct.upper),
            upper: mirror(direct.lower)
        };
        2
    ];
    summaries[smaller] = direct;
    summaries
}

/// Summarises at least one draw.
pub fn of_draws(draws: &[f64], interval: Option<f64>) -> Summary {
    let count = draws.len() as f64;
    let mean = ndarray::aview1(draws).sum() / count;
    let deviations: Vec<f64> = draws.iter().map(|draw| draw - mean).collect();
    let squares = vector::vectorised(
        #[inline(always)]
        || vector::dot(&deviations, &deviations),
    );
    let sd = (squares / (count - 1.0).max(1.0)).sqrt();
    summary(mean, sd, interval.map(|mass| Quantiles::default().central_interval(draws, mass)))
}

/// Pairs that serialise as a JSON object, in order.
pub fn as_object<S: serde::Serializer, V: Serialize>(pairs: &[(String, V)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(key, value)| (key, value)))
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;

    fn numbers(summary: Summary) -> [f64; 4] {
        [summary.mean, summary.sd.unwrap(), summary.lower.unwrap(), summary.upper.unwrap()]
    }

    fn assert_close(found: Summary, expected: [f64; 4]) {
        let is_close = numbers(found).iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-12);
        assert!(is_close, "{found:?} is not {expected:?}");
    }

    #[test]
    fn quantiles_interpolate_between_draws() {
        assert_close(of_draws(&[3.0, 1.0, 5.0, 2.0, 4.0], Some(0.9)), [3.0, 2.5f64.sqrt(), 1.2, 4.8]);
        assert_close(of_draws(&[3.0, 1.0, 5.0, 2.0, 4.0], Some(0.5)), [3.0, 2.5f64.sqrt(), 2.0, 4.0]);
        assert_close(of_draws(&[7.0], Some(0.9)), [7.0, 0.0, 7.0, 7.0]);
    }

    #[test]
    fn the_mirrored_cell_equals_its_own_summary() {
        let first = [0.9, 0.6, 0.75, 0.3, 0.99];
        let row = Array2::from_shape_fn((5, 2), |(draw, state)| [first[draw], 1.0 - first[draw]][state]);
        let summaries = of_sampled_row(row.mapv(f64::ln).view(), Some(0.8));
        assert_close(summaries[0], numbers(of_draws(&first, Some(0.8))));
    }

    #[test]
    fn dirichlet_cells_are_beta() {
        // The first cell is Beta(1, 3), whose distribution function is 1 − (1 − x)³.
        let expected = [0.25, 0.0375f64.sqrt(), 1.0 - 0.95f64.cbrt(), 1.0 - 0.05f64.cbrt()];
        assert_close(of_dirichlet(&[1.0, 2.5, 0.5], 3, Some(0.9))[0], expected);
        assert_eq!(marginals(&[1e18, 1e-4]).next().unwrap().b, 1e-4);
    }
}
