//! Forward search for interactions.
//!
//! The sites make the log-likelihood a quadratic, under which the evidence for a further term has a closed form. Each
//! round screens every candidate by the diagonal of its curvature, takes the best through the whole quadratic with the
//! model's terms integrated out, and adds those that pay their price. A refit then drops any that no longer do.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use bnql_base::cancel::checkpoint;
use bnql_base::math::log_sum_exp;
use bnql_base::math::matrix::{
    Columns, Matrix, Part, add_product, from_fn, half_form_and_log_determinant, inverse_root, zeros,
};
use bnql_model::ir::{Factor, Interactions};
use ndarray::ArrayView2;
use ndarray::s;

use super::design::{Design, scatter};
use super::panel::Panel;
use super::policy::search::*;
use super::propagate::{Propagation, Sweep};
use super::table::{Buffers, TermTable};
use super::terms::Maker;

/// A term's parents, ascending.
type Parents = Vec<usize>;

struct Proposal {
    table: Arc<TermTable>,
    scales: Vec<f64>,
    price: f64,
    /// The log Bayes factor, less the price.
    profit: f64,
}

pub struct ForwardSearch<'a> {
    pub maker: &'a Maker<'a>,
    pub plan: &'a Interactions,
    /// The variables that may interact, ascending.
    pub factors: Vec<Factor>,
}

impl ForwardSearch<'_> {
    /// Adds to the terms of `fit`, whose last sweep is given and returned.
    pub fn run(&self, fit: &mut Propagation, mut sweep: Sweep) -> Sweep {
        let (cases, given) = (fit.design.cases, fit.design.terms.len());
        let cells = (cases.len() * (cases.classes() - 1) * self.factors.len()) as f64;
        let budget = fit.work + BUDGET + BUDGET_A_CELL * cells;
        let mut dropped = BTreeSet::new();
        for _ in 0..ROUNDS {
            if fit.work + 5.0 * sweep.cost > budget {
                break;
            }
            let shortlist = self.screen(fit, &sweep, &dropped);
            let chosen = choose(fit, &sweep, shortlist);
            if chosen.is_empty() {
                break;
            }
            for (table, multiple) in chosen {
                fit.scales.start_at(&table, multiple);
                fit.design.push(table);
            }
            fit.mean.resize(fit.design.dim(), 0.0);
            sweep = fit.settle(2..=3);
            let (design, least) = (&fit.design, by_noise(&fit.design, &sweep, LEAST_EVIDENCE));
            let evidence = |term| sweep.covariance.evidence_for(design.weights(term), &fit.mean, &sweep.scales);
            let kept: Vec<bool> =
                design.terms.iter().enumerate().map(|(at, term)| at < given || evidence(term) > least).collect();
            if kept.contains(&false) {
                let gone = design.terms.iter().zip(&kept).filter(|(_, kept)| !**kept);
                dropped.extend(gone.map(|(term, _)| parents(&term.table)));
                fit.mean = fit.design.retain(&kept, &fit.mean);
                sweep = fit.settle(1..=1);
            }
        }
        sweep
    }

    /// Each pair, and each interaction of the model with one more variable, or every triple where they are few.
    fn candidates(&self, fit: &Propagation, present: &BTreeSet<Parents>) -> BTreeSet<Parents> {
        let columns = self.strongest(fit);
        let mut stems: BTreeSet<Parents> = columns.iter().map(|&column| vec![column]).collect();
        stems.extend(
            present.iter().filter(|term| term.len() > 1 && term.iter().all(|at| columns.contains(at))).cloned(),
        );
        if columns.len() <= FEW_VARIABLES {
            stems.extend(columns.iter().flat_map(|&a| columns.range(a + 1..).map(move |&b| vec![a, b])));
        }
        let mut found = BTreeSet::new();
        for stem in stems.iter().filter(|stem| stem.len() < self.plan.max_order) {
            for &column in columns.iter().filter(|column| !stem.contains(column)) {
                let mut term = [&stem[..], &[column]].concat();
                term.sort_unstable();
                let is_forbidden = self.plan.forbid.iter().any(|pair| pair.iter().all(|end| term.contains(end)));
                if !is_forbidden && !present.contains(&term) {
                    found.insert(term);
                }
            }
        }
        found
    }

    /// The variables that may interact, or in a wide table, those with the largest main effects.
    fn strongest(&self, fit: &Propagation) -> BTreeSet<usize> {
        let mut sizes = vec![0.0; fit.design.cases.columns.len()];
        for term in fit.design.terms.iter().filter(|term| term.table.axes.len() == 1) {
            sizes[term.table.axes[0].column] += fit.mean[fit.design.weights(term)].iter().map(|w| w * w).sum::<f64>();
        }
        let mut columns: Vec<usize> = self.factors.iter().map(|factor| factor.parent).collect();
        columns.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
        columns.into_iter().take(MOST_VARIABLES).collect()
    }

    /// The most promising candidates, as many as are worth a closer look.
    fn screen(&self, fit: &mut Propagation, sweep: &Sweep, dropped: &BTreeSet<Parents>) -> Vec<Proposal> {
        let (design, channels, rows) = (&fit.design, fit.design.channels, fit.design.cases.rows);
        let present: BTreeSet<Parents> = design.terms.iter().map(|term| parents(&term.table)).collect();
        let candidates = self.candidates(fit, &present);
        let price = |order: usize| {
            let count =
                |terms: &BTreeSet<Parents>| 1.0 + terms.iter().filter(|term| term.len() == order).count() as f64;
            let noisy = PRICE + 0.5 * (count(&candidates) / count(&present)).ln().max(0.0);
            let sure = SURE_PRICE + PRICE_OF_CHANCE * (candidates.len() as f64 / rows).sqrt();
            by_noise(design, sweep, (sure, noisy)) + PRICE_A_ROW * rows + PRICE_OF_FEW_ROWS / rows
        };
        let prices: Vec<f64> = (0..=self.plan.max_order).map(price).collect();
        let (slopes, bends) = (fit.sites.slopes(design, &sweep.margins), fit.sites.bends(design));
        let both: Vec<f64> =
            slopes.chunks(channels).zip(bends.chunks(channels)).flat_map(|(a, b)| a.iter().chain(b)).copied().collect();
        let (mut ranked, buffers) = (Vec::new(), &mut Buffers::default());
        for parents in candidates.difference(dropped) {
            checkpoint();
            let factors: Vec<Factor> = self.factors.iter().copied().filter(|f| parents.contains(&f.parent)).collect();
            let is_small = |table: &TermTable| table.cells() <= MOST_CELLS && table.directions() <= GROWTH;
            let Some(table) = self.maker.table(&factors).filter(is_small) else { continue };
            let cells = table.cells_of(&design.cases.columns, design.cases.chances.len());
            let sums = scatter(&both, &cells, table.cells(), 2 * channels);
            let [mut slopes, mut bends] = [(); 2].map(|()| vec![0.0; table.directions() * 2 * channels]);
            table.contract(&sums, &mut slopes, 2 * channels, buffers);
            table.squared().contract(&sums, &mut bends, 2 * channels, buffers);
            let (scales, price) = (fit.scales.of_term(&table, channels), prices[parents.len()]);
            let gain = |multiple: f64| -> f64 {
                let alone = |(at, scale): (usize, &f64)| {
                    let (variance, place) = ((multiple * scale).powi(2), at / channels * 2 * channels + at % channels);
                    let shrink = 1.0 + UNEXPLAINED * bends[place + channels] * variance;
                    0.5 * (slopes[place].powi(2) * variance / shrink - shrink.ln())
                };
                scales.iter().enumerate().map(alone).sum()
            };
            let gain = over_multiples(gain).0;
            if gain > HOPELESS {
                ranked.push(Proposal { table: Arc::new(table), scales, price, profit: gain - price });
            }
        }
        fit.work += 50.0 * (candidates.len() * both.len()) as f64;
        ranked.sort_by(|a, b| b.profit.total_cmp(&a.profit));
        let mut room = SHORTLIST;
        ranked.retain(|proposal| {
            room.checked_sub(proposal.table.directions().max(2)).inspect(|&left| room = left).is_some()
        });
        ranked
    }
}

/// Takes the most profitable of the shortlist in turn, each given those before it, with the multiple of its scale.
fn choose(fit: &mut Propagation, sweep: &Sweep, shortlist: Vec<Proposal>) -> Vec<(Arc<TermTable>, f64)> {
    if shortlist.is_empty() {
        return Vec::new();
    }
    let (channels, first, mut wider) = (fit.design.channels, fit.design.directions(), fit.design.clone());
    shortlist.iter().for_each(|proposal| wider.push(proposal.table.clone()));
    let mut quadratics = quadratics(fit, sweep, &wider);
    let new = wider.terms[fit.design.terms.len()..].iter();
    let ranges = new.map(|term| term.directions.start - first..term.directions.end - first);
    let mut waiting: Vec<(Proposal, Range<usize>)> = shortlist.into_iter().zip(ranges).collect();
    let scales_of = |proposal: &Proposal, channel: usize, multiple: f64| -> Vec<f64> {
        proposal.scales[channel..].iter().step_by(channels).map(|scale| scale * multiple).collect()
    };
    let share = if channels > 1 { COUNTED_TWICE } else { 1.0 };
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
        for (channel, quadratic) in quadratics.iter_mut().enumerate() {
            quadratic.integrate_out(&range, &scales_of(&proposal, channel, multiples[best]));
        }
        room -= range.len();
        chosen.push((proposal.table, multiples[best]));
    }
}

/// For each channel, the log evidence as a function of the weights that `wider` adds to the fit's.
fn quadratics(fit: &mut Propagation, sweep: &Sweep, wider: &Design) -> Vec<Quadratic> {
    let old = &sweep.covariance.panel.directions;
    let panel =
        Panel::new(wider, old.iter().copied().chain(fit.design.directions()..wider.directions()).collect(), false);
    let mut slope = wider.gradient(&fit.sites.slopes(wider, &sweep.margins));
    slope.iter_mut().zip(&fit.mean).zip(&sweep.scales).for_each(|((slope, w), scale)| *slope -= w / (scale * scale));
    let reduce = |(mut curvature, weights): (Matrix, Vec<usize>)| {
        (0..old.len()).for_each(|at| curvature[(at, at)] += sweep.scales[weights[at]].powi(-2));
        Quadratic::beyond(&curvature, &weights.iter().map(|&weight| slope[weight]).collect::<Vec<_>>(), old.len())
    };
    fit.work += 0.5 * (panel.cases_read(wider) * (wider.cases.classes() - 1) * panel.width().pow(2)) as f64;
    panel.curvature(wider, &fit.sites).into_iter().zip(panel.blocks(wider.channels)).map(reduce).collect()
}

fn parents(table: &TermTable) -> Parents {
    table.columns().collect::<BTreeSet<_>>().into_iter().collect()
}

/// The first value for a model that predicts nearly surely, the second for a noisy one, and between them a blend.
fn by_noise(design: &Design, sweep: &Sweep, (sure, noisy): (f64, f64)) -> f64 {
    let unexplained = sweep.left_out / design.cases.base_log_likelihood().min(-1e-9);
    sure + (noisy - sure) * ((unexplained - NOISE.start) / (NOISE.end - NOISE.start)).clamp(0.0, 1.0)
}

/// The log Bayes factor averaged over some multiples of a term's scale, and the best of those.
fn over_multiples(gain: impl Fn(f64) -> f64) -> (f64, f64) {
    let gains = MULTIPLES.map(|(multiple, chance)| gain(multiple) + chance.ln());
    let best = (0..gains.len()).max_by(|&a, &b| gains[a].total_cmp(&gains[b])).unwrap_or(0);
    (log_sum_exp(&gains), MULTIPLES[best].0)
}

/// The log evidence as a function of the candidates' weights in one channel.
pub struct Quadratic {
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
