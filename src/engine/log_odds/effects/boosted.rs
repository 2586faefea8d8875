//! The effects of boosted tables, and what a list of effects leaves out of a stack's log odds.

use std::collections::BTreeMap;

use bnql_base::diagnostic::Result;
use bnql_base::math::normalised;
use bnql_base::math::sort::Order;
use bnql_base::math::vector::add_scaled;
use bnql_base::{parallel, random};
use bnql_model::data::MISSING;

use super::Comparison;
use super::plan::{Group, Surface};
use crate::boosted::policy::{EFFECT_DOUBT, SCREENED_PAIRS, SCREENED_TABLES, UNLEARNED_SHARE};
use crate::boosted::{BoostedFit, Table};
use crate::log_odds::model::{LogOdds, Part};
use crate::log_odds::population::{Patterns, Population, Recoder};
use crate::predict::pooling::noise;
use crate::predict::{Detail, Predictor};

/// The rows on which the share that is left out is measured.
const ROWS: usize = 2000;

/// The draws come from how far the bags disagree, and from what they may all have left unlearned. Tables that do not read the whole group cancel.
pub(super) fn surface(model: &LogOdds, (part, fit): (&Part, &BoostedFit), group: &Group, draws: usize) -> Surface {
    let (outputs, comparisons) = (fit.outputs(), model.classes() - 1);
    let zeros = vec![0.0; group.grid.cells() * comparisons];
    let (mut surface, mut bags) = (Surface { mean: zeros.clone(), draws: Vec::new() }, vec![zeros; fit.bags]);
    let axis_of = |feature: usize| fit.axes.iter().position(|axis| part.features[axis.node] == Some(feature));
    if let Some(axes) = group.features().into_iter().map(axis_of).collect::<Option<Vec<usize>>>() {
        let codes: Vec<Vec<u8>> = axes.iter().map(|&axis| model.codes(part, &fit.axes[axis])).collect();
        for (bag, sums) in bags.iter_mut().enumerate() {
            let tables = fit.tables_of(bag).map(|index| fit.table(index));
            for table in tables.filter(|table| axes.iter().all(|&axis| table.mask(axis) != 0)) {
                let (mut cells, mut mask) = (vec![0], 0);
                for ((&axis, codes), listed) in axes.iter().zip(&codes).zip(&group.axes) {
                    let own = table.mask(axis);
                    let bits: Vec<usize> =
                        listed.runs.0.iter().map(|run| table.cell(|_| codes[run.start]) & own).collect();
                    (cells, mask) =
                        (cells.iter().flat_map(|cell| bits.iter().map(move |bits| cell | bits)).collect(), mask | own);
                }
                let means = table.given(mask);
                for (sums, cell) in sums.chunks_exact_mut(comparisons).zip(cells) {
                    let (first, later) = means[cell * outputs..][..outputs].split_at(outputs - comparisons);
                    let first = first.first().copied().unwrap_or(0.0);
                    sums.iter_mut().zip(later).for_each(|(sum, mean)| *sum += f64::from(mean - first));
                }
            }
        }
    }
    bags.iter().for_each(|sums| add_scaled(&mut surface.mean, 1.0 / fit.bags as f64, sums));
    surface.draws = vec![surface.mean.clone(); draws];
    for (bag, sums) in bags.iter_mut().enumerate().filter(|_| draws > 0) {
        add_scaled(sums, -1.0, &surface.mean);
        let scale = EFFECT_DOUBT / (fit.bags as f64 - 1.0).sqrt();
        surface.draws.iter_mut().zip(noise("bags", bag, draws)).for_each(|(draw, z)| add_scaled(draw, scale * z, sums));
    }
    for (draw, z) in surface.draws.iter_mut().zip(noise("unlearned", 0, draws)) {
        add_scaled(draw, UNLEARNED_SHARE * z, &surface.mean);
    }
    surface
}

/// The pairs of features that interact most within single tables. The first tables of a bag hold most of its sum.
pub(super) fn pairs(part: &Part, fit: &BoostedFit) -> Vec<Vec<usize>> {
    let of_table = |table: Table| {
        let axes = table.axes();
        let pairs = (0..axes.len()).flat_map(|second| (0..second).map(move |first| [first, second]));
        pairs.map(|pair| pair.map(|at| axes[at])).map(|pair| (pair, table.interaction(pair).sqrt())).collect::<Vec<_>>()
    };
    let first = (0..fit.bags).flat_map(|bag| fit.tables_of(bag).take(SCREENED_TABLES)).map(|index| fit.table(index));
    let mut totals = BTreeMap::<[usize; 2], f64>::new();
    parallel::map(first, of_table)
        .into_iter()
        .flatten()
        .for_each(|(pair, size)| *totals.entry(pair).or_default() += f64::from(size));
    let mut pairs = Vec::from_iter(totals);
    pairs.order_descending(|pair| pair.1);
    let features = |(pair, _): &([usize; 2], f64)| {
        let mut features: Vec<usize> = pair.iter().filter_map(|&axis| part.features[fit.axes[axis].node]).collect();
        features.sort_unstable();
        features
    };
    pairs.iter().take(SCREENED_PAIRS).map(features).collect()
}

/// The cell of a group that a row is nearest to. An unlisted label has none.
pub(super) fn nearest_cell(model: &LogOdds, group: &Group, row: &[u16]) -> Option<usize> {
    group.axes.iter().try_fold(0, |cell, axis| {
        let (runs, ordered) = (&axis.runs, model.ordered_states(axis.feature));
        let state = if row[axis.feature] == MISSING { model.values[axis.feature] } else { row[axis.feature].into() };
        let listed = (0..runs.0.len()).filter(|&place| state < ordered && runs.0[place].start < ordered);
        let place = runs.place(state).or_else(|| listed.min_by_key(|&place| runs.0[place].start.abs_diff(state)))?;
        Some(cell * runs.0.len() + place)
    })
}

/// The rows that are nearest to each cell of a group.
pub(super) fn counts(model: &LogOdds, group: &Group, rows: &Patterns) -> Vec<f64> {
    let mut counts = vec![0.0; group.grid.cells()];
    for (row, weight) in rows.rows.iter().zip(&rows.weights) {
        nearest_cell(model, group, row).inspect(|&cell| counts[cell] += weight);
    }
    counts
}

/// The share of the variance of the rows' log odds that is left once the listed effects are taken from them.
pub(super) fn left_out(
    model: &LogOdds,
    population: &Population,
    comparison: Comparison,
    listed: &[(&Group, Vec<f64>)],
) -> Result<f64> {
    let rows: Vec<Vec<u16>> =
        population.patterns().picks(ROWS, &mut random::stream(model.fit.seed, "left out", 0)).cloned().collect();
    let (predictor, count) = (Predictor::for_target(model.fit, Detail::MEANS)?, comparison.count(model.classes()));
    let forecasts = predictor
        .predict(&Recoder::new(model, &predictor).block(&rows))
        .map_err(|it| it.in_table(&|_| "the effects".into()))?;
    let odds = |at: usize| {
        comparison.odds(at % count, model.classes(), |class| forecasts.means(at / count)[class].max(1e-300)).ln()
    };
    let whole: Vec<f64> = (0..rows.len() * count).map(odds).collect();
    let mut rest = whole.clone();
    for (group, mean) in listed {
        let (counts, mut effects) = (counts(model, group, population.patterns()), mean.clone());
        (0..group.axes.len())
            .for_each(|axis| group.grid.centre(&mut effects, axis, &normalised(group.grid.marginal(&counts, &[axis]))));
        for (row, rest) in rows.iter().zip(rest.chunks_mut(count)) {
            nearest_cell(model, group, row).inspect(|cell| add_scaled(rest, -1.0, &effects[cell * count..]));
        }
    }
    let spread = |values: Vec<f64>| {
        super::plan::importance(&crate::grid::Grid::new([rows.len()]), values, vec![1.0; rows.len()])
    };
    Ok((spread(rest) / spread(whole).max(1e-9)).powi(2).min(1.0))
}
