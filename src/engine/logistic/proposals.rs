//! Weighing terms that a fit lacks, and adding those that pay their price.
//!
//! The sites make the log-likelihood a quadratic, under which the evidence for a further term has a closed form. A
//! proposal is judged first by the diagonal of its curvature, and then through the whole quadratic with the model's
//! terms integrated out. A refit then drops any that no longer pay.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use bnql_base::cancel::checkpoint;
use bnql_base::math::log_sum_exp;
use bnql_base::math::matrix::{
    Columns, Matrix, Part, add_product, from_fn, half_form_and_log_determinant, inverse_root, zeros,
};
use bnql_base::math::sort::Order;
use ndarray::{ArrayView2, s};

use super::dense_design::DenseDesign;
use super::design::{Design, scatter};
use super::policy::search::*;
use super::propagate::{Propagation, Sweep};
use super::table::{Buffers, TermTable};

/// A term's parents, ascending.
pub type Parents = Vec<usize>;

pub struct Proposal {
    table: Arc<TermTable>,
    scales: Vec<f64>,
    pub price: f64,
    /// The log Bayes factor, less the price.
    pub profit: f64,
    /// The multiple of those scales that the rows like best.
    multiple: f64,
}

/// For each completion, the slopes of the sites in its outputs, and then their curvatures.
pub fn residuals(fit: &Propagation, sweep: &Sweep) -> Vec<f64> {
    let (design, outputs) = (&fit.design, fit.design.outputs);
    let (slopes, curvatures) = (fit.sites.slopes(design, &sweep.margins), fit.sites.curvatures(design));
    slopes.chunks(outputs).zip(curvatures.chunks(outputs)).flat_map(|(a, b)| a.iter().chain(b)).copied().collect()
}

impl Proposal {
    /// Its profit is a first guess, which takes its weights one at a time.
    pub fn new(fit: &Propagation, residuals: &[f64], table: TermTable, price: f64) -> Self {
        checkpoint();
        let (cases, outputs, buffers) = (fit.design.cases, fit.design.outputs, &mut Buffers::default());
        let sums = scatter(residuals, &table.cells_of(&cases.columns, cases.chances.len()), table.cells(), 2 * outputs);
        let [mut slopes, mut curvatures] = [(); 2].map(|()| vec![0.0; table.directions() * 2 * outputs]);
        table.contract(&sums, &mut slopes, 2 * outputs, buffers);
        table.squared().contract(&sums, &mut curvatures, 2 * outputs, buffers);
        let scales = fit.scales.of_term(&table, outputs);
        // A wide term gets no closer look, so its guess must not flatter it.
        let unexplained = if table.directions() > GROWTH { 1.0 } else { UNEXPLAINED };
        let (gain, multiple) = over_multiples(|multiple| {
            let alone = |(at, scale): (usize, &f64)| {
                let (variance, place) = ((multiple * scale).powi(2), at / outputs * 2 * outputs + at % outputs);
                let shrink = 1.0 + unexplained * curvatures[place + outputs] * variance;
                0.5 * (slopes[place].powi(2) * variance / shrink - shrink.ln())
            };
            scales.iter().enumerate().map(alone).sum()
        });
        Self { table: Arc::new(table), scales, price, profit: gain - price, multiple }
    }
}

/// The most promising proposals, as many as are worth a closer look.
pub fn best(mut proposals: Vec<Proposal>) -> Vec<Proposal> {
    proposals.order_descending(|proposal| proposal.profit);
    let mut room = SHORTLIST;
    proposals.retain(|it| room.checked_sub(it.table.directions().max(2)).inspect(|&left| room = left).is_some());
    proposals
}

/// Adds those of the tables of departures that the rows support. The fit's last sweep is given and returned.
pub fn add_departures(fit: &mut Propagation, sweep: Sweep, mut tables: Vec<TermTable>) -> Sweep {
    tables.retain(|table| fit.scales.is_learned(table));
    if tables.is_empty() {
        return sweep;
    }
    let (residuals, price) =
        (residuals(fit, &sweep), PRICE_OF_DEPARTURES + PRICE_A_ROW * fit.design.cases.informative_rows());
    let proposals = tables.into_iter().map(|table| Proposal::new(fit, &residuals, table, price));
    // A curve can bend most of the way to a few spikes, which hides them from the first guess.
    let (clear, unclear): (Vec<_>, Vec<_>) = proposals.partition(|it| it.profit > PRICE_OF_DEPARTURES);
    let is_hopeful = |it: &Proposal| it.table.directions() <= FEW_SPIKES || it.profit + it.price > HOPELESS;
    let mut chosen = choose(fit, &sweep, best(unclear.into_iter().filter(is_hopeful).collect()));
    chosen.extend(clear.into_iter().map(|proposal| (proposal.table, proposal.multiple)));
    match chosen.is_empty() {
        true => sweep,
        false => add_terms(fit, chosen, (fit.design.terms.len(), PRICE_OF_DEPARTURES), &mut BTreeSet::new()),
    }
}

/// Refits with the `chosen` terms. Any after the first `given` that then has less than the `least` evidence is dropped.
pub fn add_terms(
    fit: &mut Propagation,
    chosen: Vec<(Arc<TermTable>, f64)>,
    (given, least): (usize, f64),
    dropped: &mut BTreeSet<Parents>,
) -> Sweep {
    for (table, multiple) in chosen {
        fit.scales.start_at(&table, multiple);
        fit.design.push(table);
    }
    fit.mean.resize(fit.design.dim(), 0.0);
    let (sweep, design) = (fit.settle(2..=3), &fit.design);
    let evidence = |term| sweep.covariance.evidence_for(design.weights(term), &fit.mean, &sweep.scales);
    let kept: Vec<bool> =
        design.terms.iter().enumerate().map(|(at, term)| at < given || evidence(term) > least).collect();
    if !kept.contains(&false) {
        return sweep;
    }
    dropped.extend(design.terms.iter().zip(&kept).filter(|(_, kept)| !**kept).map(|(term, _)| parents(&term.table)));
    fit.mean = fit.design.retain(&kept, &fit.mean);
    fit.settle(1..=1)
}

/// Takes the most profitable of the shortlist in turn, each given those before it, with the multiple of its scale.
pub fn choose(fit: &mut Propagation, sweep: &Sweep, shortlist: Vec<Proposal>) -> Vec<(Arc<TermTable>, f64)> {
    if shortlist.is_empty() {
        return Vec::new();
    }
    let (outputs, first, mut wider) = (fit.design.outputs, fit.design.directions(), fit.design.clone());
    shortlist.iter().for_each(|proposal| wider.push(proposal.table.clone()));
    let mut quadratics = quadratics(fit, sweep, &wider);
    let new = wider.terms[fit.design.terms.len()..].iter();
    let ranges = new.map(|term| term.directions.start - first..term.directions.end - first);
    let mut waiting: Vec<(Proposal, Range<usize>)> = shortlist.into_iter().zip(ranges).collect();
    let scales_of = |proposal: &Proposal, output: usize, multiple: f64| -> Vec<f64> {
        proposal.scales[output..].iter().step_by(outputs).map(|scale| scale * multiple).collect()
    };
    let share = if outputs > 1 { COUNTED_TWICE } else { 1.0 };
    let (mut chosen, mut room) = (Vec::new(), GROWTH);
    loop {
        let mut multiples = Vec::new();
        waiting.retain_mut(|(proposal, range)| {
            let (gain, multiple) = over_multiples(|multiple| {
                let each = quadratics.iter().enumerate();
                share * each.map(|(at, one)| one.gain(range, &scales_of(proposal, at, multiple))).sum::<f64>()
            });
            proposal.profit = gain - proposal.price;
            let stays = proposal.profit > 0.0 && range.len() <= room;
            multiples.extend(stays.then_some(multiple));
            stays
        });
        let profit = |at: &usize| waiting[*at].0.profit;
        let Some(best) = (0..waiting.len()).max_by(|a, b| profit(a).total_cmp(&profit(b))) else { return chosen };
        let (proposal, range) = waiting.remove(best);
        for (output, quadratic) in quadratics.iter_mut().enumerate() {
            quadratic.integrate_out(&range, &scales_of(&proposal, output, multiples[best]));
        }
        room -= range.len();
        chosen.push((proposal.table, multiples[best]));
    }
}

/// For each output, the log evidence as a function of the weights that `wider` adds to the fit's.
fn quadratics(fit: &mut Propagation, sweep: &Sweep, wider: &Design) -> Vec<Quadratic> {
    let old = &sweep.covariance.dense_design.directions;
    let dense_design = DenseDesign::new(
        wider,
        old.iter().copied().chain(fit.design.directions()..wider.directions()).collect(),
        false,
    );
    let mut slope = wider.gradient(&fit.sites.slopes(wider, &sweep.margins));
    slope.iter_mut().zip(&fit.mean).zip(&sweep.scales).for_each(|((slope, w), scale)| *slope -= w / (scale * scale));
    let reduce = |(mut curvature, weights): (Matrix, Vec<usize>)| {
        (0..old.len()).for_each(|at| curvature[(at, at)] += sweep.scales[weights[at]].powi(-2));
        Quadratic::beyond(&curvature, &weights.iter().map(|&weight| slope[weight]).collect::<Vec<_>>(), old.len())
    };
    fit.work +=
        0.5 * (dense_design.cases_read(wider) * (wider.cases.classes() - 1) * dense_design.width().pow(2)) as f64;
    dense_design.curvature(wider, &fit.sites).into_iter().zip(dense_design.blocks(wider.outputs)).map(reduce).collect()
}

pub fn parents(table: &TermTable) -> Parents {
    let mut parents: Parents = table.columns().collect();
    parents.sort_unstable();
    parents
}

/// The log Bayes factor averaged over some multiples of a term's scale, and the best of those.
fn over_multiples(gain: impl Fn(f64) -> f64) -> (f64, f64) {
    let gains = MULTIPLES.map(|(multiple, chance)| gain(multiple) + chance.ln());
    let best = (0..gains.len()).max_by(|&a, &b| gains[a].total_cmp(&gains[b])).unwrap_or(0);
    (log_sum_exp(&gains), MULTIPLES[best].0)
}

/// The log evidence as a function of the candidates' weights in one output.
struct Quadratic {
    curvature: Matrix,
    slope: Vec<f64>,
}

impl Quadratic {
    /// Integrates out the first `old` weights, whose prior is in the curvature.
    pub fn beyond(curvature: &Matrix, slope: &[f64], old: usize) -> Self {
        let mut rest = Self { curvature: curvature.slice(s![old.., old..]).to_owned(), slope: slope[old..].to_vec() };
        let root = inverse_root(curvature.slice(s![..old, ..old]));
        rest.subtract(&root, curvature.slice(s![old.., ..old]).t(), &slope[..old]);
        rest
    }

    /// The Schur complement, for weights with this inverse root of their precision, cross curvature and slope.
    fn subtract(&mut self, root: &Matrix, cross: ArrayView2<f64>, slope: &[f64]) {
        let mut white = zeros(cross.nrows(), cross.ncols());
        add_product((white.view_mut(), Part::Full), 1.0, (root.view(), Part::Lower), cross);
        add_product((self.curvature.view_mut(), Part::Lower), -1.0, (white.t(), Part::Full), white.view());
        let pulled: Vec<f64> =
            (0..slope.len()).map(|row| (0..=row).map(|at| root[(row, at)] * slope[at]).sum()).collect();
        for (at, slope) in self.slope.iter_mut().enumerate() {
            *slope -= white.col(at).iter().zip(&pulled).map(|(a, b)| a * b).sum::<f64>();
        }
    }

    fn root(&self, range: &Range<usize>, scales: &[f64]) -> Matrix {
        let mut precision = self.curvature.slice(s![range.clone(), range.clone()]).to_owned();
        scales
            .iter()
            .enumerate()
            .for_each(|(at, scale)| precision[(at, at)] = precision[(at, at)].max(0.0) + scale.powi(-2));
        inverse_root(precision.view())
    }

    /// The log Bayes factor for the weights in `range`, under a prior with these standard deviations.
    pub fn gain(&self, range: &Range<usize>, scales: &[f64]) -> f64 {
        let (form, log_determinant) =
            half_form_and_log_determinant(&self.root(range, scales), &self.slope[range.clone()]);
        form - log_determinant - scales.iter().map(|scale| scale.ln()).sum::<f64>()
    }

    /// Takes those weights into the model.
    pub fn integrate_out(&mut self, range: &Range<usize>, scales: &[f64]) {
        let entry = |row: usize, column: usize| self.curvature[(row.max(column), row.min(column))];
        let cross = from_fn(range.len(), self.slope.len(), |row, column| entry(range.start + row, column));
        let slope = self.slope[range.clone()].to_vec();
        self.subtract(&self.root(range, scales), cross.view(), &slope);
    }
}
