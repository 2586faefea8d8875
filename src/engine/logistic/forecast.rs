//! Class probabilities for one row of a fitted table: in every draw, or their means.
//!
//! The terms are multiplied out once: their means in double precision, and each draw's deviation in single. A row then
//! adds one short run of numbers for each term.

use bnql_base::math::vector::{add, add_scaled, exp, larger, vectorised};
use bnql_model::data::MISSING;

use super::design::outputs;
use super::fitted::LogisticFit;
use super::table::Buffers;
use crate::eliminate::impute::Completions;
use crate::predict::lanes::{mean, softmax};

/// The most deviations of cells that are held. A very large table makes do with fewer draws.
const HELD: usize = 1 << 26;

pub struct Forecaster<'a> {
    fit: &'a LogisticFit,
    outputs: usize,
    deviations: usize,
    /// For each term: its means, cell by output, and its deviations, by cell, output and draw.
    terms: Vec<(Vec<f64>, Vec<f32>)>,
}

/// A sum of terms: by output, and by output and deviation.
#[derive(Clone, Default)]
struct Logits {
    means: Vec<f64>,
    deviations: Vec<f32>,
}

/// One thread's buffers, which hold the last row's result.
#[derive(Default)]
pub struct RowDraws {
    /// Class by draw.
    pub probabilities: Vec<f64>,
    known: Logits,
    whole: Logits,
    one: Vec<f64>,
    spare: Vec<f64>,
    /// Which terms read a cell that the completions fill.
    open: Vec<bool>,
    cells: Vec<u16>,
}

impl<'a> Forecaster<'a> {
    /// Uses about `draws` of the fit's draws, evenly spaced, or all that it has.
    pub fn new(fit: &'a LogisticFit, draws: usize) -> Self {
        let (outputs, stored) = (outputs(fit.classes), fit.draws.deviations());
        let cells: usize = fit.tables.iter().map(|table| table.cells() * outputs).sum();
        let deviations = stored.min(draws.div_ceil(1 + usize::from(fit.draws.is_mirrored))).min((HELD / cells).max(16));
        let term = |term: super::fitted::FittedTerm| {
            let of_weight =
                |weight| (0..deviations).map(move |at| fit.draws.deviation(weight, at * stored / deviations));
            let weights: Vec<f64> = term.weights.clone().flat_map(of_weight).collect();
            let mut table = vec![0.0; term.table.cells() * outputs * deviations];
            if deviations > 0 {
                term.table.expand(&weights, &mut table, outputs * deviations, &mut Buffers::default());
            }
            (term.cells(None), table.into_iter().map(|deviation| deviation as f32).collect())
        };
        Self { fit, outputs, deviations, terms: fit.all_terms().map(term).collect() }
    }

    pub fn classes(&self) -> usize {
        self.fit.classes
    }

    pub fn draws(&self) -> usize {
        (self.deviations << usize::from(self.fit.draws.is_mirrored)).max(1)
    }

    /// Sets the probabilities for a row of the parents' states, averaged over the `completions` of those at `places`.
    pub fn predict(&self, row: &mut [u16], places: &[usize], completions: &Completions, out: &mut RowDraws) {
        let RowDraws { probabilities, known, whole, one, spare, open, .. } = out;
        places.iter().for_each(|&place| row[place] = MISSING);
        self.add_known(row, |place| row[place] == MISSING, known, open);
        if places.is_empty() {
            return self.softmax(known, probabilities, spare);
        }
        probabilities.clear();
        probabilities.resize(self.fit.classes * self.draws(), 0.0);
        completions.apply(row, places, |filled, chance| {
            whole.means.clone_from(&known.means);
            whole.deviations.clone_from(&known.deviations);
            self.add_terms(whole, |term| open[term].then(|| self.fit.tables[term].cell(|column| filled[column])));
            self.softmax(whole, one, spare);
            vectorised(
                #[inline(always)]
                || add_scaled(probabilities, chance, one),
            );
        });
    }

    /// The fewest completions, of `least` or more, that meet every deviation equally often in [`Self::add_paired`].
    pub fn pairs(&self, least: usize) -> usize {
        least.next_multiple_of(self.deviations.max(1))
    }

    /// Adds `weight` times the row's mean probabilities to `means`. `drawn` has the sampled states at some places, and
    /// nothing at the others.
    ///
    /// Each completion meets a single deviation, and its mirror image. Both are stratified, so this is about as accurate
    /// as every completion in every draw.
    pub fn add_paired(&self, row: &[u16], drawn: &[&[u16]], weight: f64, means: &mut [f64], out: &mut RowDraws) {
        let RowDraws { known, whole, one, spare, open, cells, .. } = out;
        let (count, deviations) = (drawn.iter().map(|states| states.len()).max().unwrap_or(0), self.deviations);
        self.add_known(row, |place| !drawn[place].is_empty(), known, open);
        // Here there is a mean for each output and completion, as there is a deviation.
        whole.means.clear();
        whole.deviations.clear();
        for (output, &mean) in known.means.iter().enumerate() {
            whole.means.resize((output + 1) * count, mean);
            let own = &known.deviations[output * deviations..][..deviations];
            (0..count.checked_div(deviations).unwrap_or(0)).for_each(|_| whole.deviations.extend_from_slice(own));
        }
        whole.deviations.resize(whole.means.len(), 0.0);
        for ((table, term), _) in self.fit.tables.iter().zip(&self.terms).zip(&*open).filter(|it| *it.1) {
            table.drawn_cells(row, drawn, count, cells);
            for (output, sums) in whole.means.chunks_exact_mut(count).enumerate() {
                let own = &term.0[output..];
                sums.iter_mut().zip(&*cells).for_each(|(sum, &cell)| *sum += own[usize::from(cell) * self.outputs]);
            }
            for (output, sums) in whole.deviations.chunks_exact_mut(count).enumerate().filter(|_| deviations > 0) {
                let (own, width) = (&term.1[output * deviations..], self.outputs * deviations);
                for (sums, cells) in sums.chunks_exact_mut(deviations).zip(cells.chunks_exact(deviations)) {
                    let each = sums.iter_mut().zip(cells).enumerate();
                    each.for_each(|(at, (sum, &cell))| *sum += own[usize::from(cell) * width + at]);
                }
            }
        }
        let signs = &[1.0, -1.0][..1 + usize::from(self.fit.draws.is_mirrored)];
        let lanes = signs.len() * count;
        vectorised(
            #[inline(always)]
            || {
                one.clear();
                one.resize((self.fit.classes - self.outputs) * lanes, 0.0);
                for (centres, own) in whole.means.chunks_exact(count).zip(whole.deviations.chunks_exact(count)) {
                    for sign in signs {
                        one.extend(centres.iter().zip(own).map(|(centre, &it)| centre + sign * f64::from(it)));
                    }
                }
                self.normalise(one, lanes, spare);
            },
        );
        means.iter_mut().zip(one.chunks_exact(lanes)).for_each(|(sum, class)| *sum += weight * mean(class));
    }

    /// Sets `known` to the sum of the terms that read no place that `is_open`, and marks the other terms.
    fn add_known(&self, row: &[u16], is_open: impl Fn(usize) -> bool, known: &mut Logits, open: &mut Vec<bool>) {
        open.clear();
        open.extend(self.fit.tables.iter().map(|table| table.columns().any(&is_open)));
        self.clear(known);
        self.add_terms(known, |term| (!open[term]).then(|| self.fit.tables[term].cell(|column| row[column])));
    }

    /// Adds one cell of a term to log odds against the first class, which lie later class by draw.
    pub fn add_log_odds(&self, term: usize, cell: usize, log_odds: &mut [f64]) {
        let (means, deviations) = &self.terms[term];
        let width = self.outputs * self.deviations;
        let logits = Logits {
            means: means[cell * self.outputs..][..self.outputs].to_vec(),
            deviations: deviations[cell * width..][..width].to_vec(),
        };
        let mut all = Vec::with_capacity(self.fit.classes * self.draws());
        self.spread_out(&logits, &mut all);
        let (first, later) = all.split_at(self.draws());
        add(log_odds, later);
        log_odds.chunks_mut(first.len()).for_each(|class| add_scaled(class, -1.0, first));
    }

    /// The logits of a complete row in one draw.
    pub fn logits_in_draw(&self, row: impl Fn(usize) -> u16, draw: usize, logits: &mut Vec<f64>) {
        logits.clear();
        logits.resize(self.fit.classes, 0.0);
        let sign = if draw < self.deviations { 1.0 } else { -1.0 };
        for (table, (means, deviations)) in self.fit.tables.iter().zip(&self.terms) {
            let start = table.cell(&row) * self.outputs;
            for (at, logit) in (start..).zip(&mut logits[self.fit.classes - self.outputs..]) {
                let deviation = deviations.get(at * self.deviations + draw % self.deviations.max(1));
                *logit += means[at] + sign * f64::from(deviation.copied().unwrap_or(0.0));
            }
        }
    }

    fn clear(&self, logits: &mut Logits) {
        logits.means.clear();
        logits.means.resize(self.outputs, 0.0);
        logits.deviations.clear();
        logits.deviations.resize(self.outputs * self.deviations, 0.0);
    }

    /// Adds each term for which `cell` gives a cell.
    fn add_terms(&self, logits: &mut Logits, cell: impl Fn(usize) -> Option<usize>) {
        let width = logits.deviations.len();
        vectorised(
            #[inline(always)]
            || {
                for (term, (means, deviations)) in self.terms.iter().enumerate() {
                    let Some(cell) = cell(term) else { continue };
                    add(&mut logits.means, &means[cell * self.outputs..]);
                    let own = &deviations[cell * width..][..width];
                    logits.deviations.iter_mut().zip(own).for_each(|(sum, deviation)| *sum += deviation);
                }
            },
        );
    }

    /// Every class's logit in every draw.
    #[inline(always)]
    fn spread_out(&self, logits: &Logits, all: &mut Vec<f64>) {
        all.clear();
        all.resize((self.fit.classes - self.outputs) * self.draws(), 0.0);
        for (output, &mean) in logits.means.iter().enumerate() {
            let own = &logits.deviations[output * self.deviations..][..self.deviations];
            all.extend(own.iter().map(|&deviation| mean + f64::from(deviation)));
            if self.fit.draws.is_mirrored {
                all.extend(own.iter().map(|&deviation| mean - f64::from(deviation)));
            }
            all.extend(own.is_empty().then_some(mean));
        }
    }

    fn softmax(&self, logits: &Logits, all: &mut Vec<f64>, spare: &mut Vec<f64>) {
        vectorised(
            #[inline(always)]
            || {
                self.spread_out(logits, all);
                self.normalise(all, self.draws(), spare);
            },
        );
    }

    /// Turns logits, class by lane, into probabilities.
    #[inline(always)]
    fn normalise(&self, all: &mut [f64], lanes: usize, spare: &mut Vec<f64>) {
        if self.outputs > 1 {
            return softmax(all, lanes, spare);
        }
        let (first, second) = all.split_at_mut(lanes);
        for (first, second) in first.iter_mut().zip(second) {
            let odds = exp(-larger(-*second, -700.0));
            *first = 1.0 / (1.0 + odds);
            *second = odds * *first;
        }
    }
}
