//! The conditional log-likelihood of a logistic table and its gradient.
//!
//! The weights are multiplied out into cells once a call. Complete cases then go through the softmax kernel, and a case
//! with missing cells is the mixture of its completions.

use std::ops::Range;

use bnql_base::math::vector::{add_scaled, dot, exponentiate, larger, vectorised};

use super::design::{Design, Placed, output};
use super::table::{Buffers, TermTable};
use crate::dirichlet::{Lookup, Operand, Slots, Softmax};

pub struct Likelihood {
    /// Where each term's cells lie among the values, cell by output. With two classes, as many zeros come before them.
    ranges: Vec<Range<usize>>,
    /// A basis has more levels than directions, so the rows of its transpose fill vectors better.
    transposes: Vec<Option<TermTable>>,
    softmax: Option<Softmax>,
    /// The complete cases' log odds against the first class are this, times the values.
    counts: Vec<f64>,
    incomplete_rows: Vec<IncompleteCase>,
}

/// A case that has missing cells. A pick is where a cell starts among the values.
struct IncompleteCase {
    case: usize,
    class: usize,
    /// The picks that all its completions share, and then each one's others in turn.
    shared: Vec<u32>,
    varying: Vec<u32>,
}

/// One thread's buffers.
pub struct Tape {
    /// The caller writes the weights, and reads the log-likelihood and its gradient.
    pub weights: Vec<f64>,
    pub sum: f64,
    pub gradient: Vec<f64>,
    values: Vec<f64>,
    adjoints: Vec<f64>,
    slots: Option<Slots>,
    buffers: Buffers,
    /// Class by completion, and two further rows.
    shares: Vec<f64>,
}

impl Likelihood {
    pub fn new(design: &Design) -> Self {
        let (cases, classes, outputs) = (design.cases, design.cases.classes(), design.outputs);
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for term in &design.terms {
            let start = ranges.last().map_or(0, |last| last.end) + term.table.cells() * (classes - outputs);
            ranges.push(start..start + term.table.cells() * outputs);
        }
        let mut counts = vec![0.0; ranges.last().map_or(0, |last| last.end)];
        let (mut patterns, mut totals, mut incomplete_rows) = (Vec::new(), Vec::new(), Vec::new());
        for (case, class) in cases.labelled() {
            let starts = |at: usize| {
                let terms = design.terms.iter().zip(&ranges);
                terms.map(move |(term, range)| (range.start + usize::from(term.cells[at]) * outputs, range.len()))
            };
            if cases.completions(case).len() > 1 {
                let is_shared = |term: &Placed| term.cells[cases.completions(case)].is_sorted_by(|a, b| a == b);
                let is_shared: Vec<bool> = design.terms.iter().map(is_shared).collect();
                let picks = |at: usize, shared: bool| {
                    let own = starts(at).zip(&is_shared).filter(move |(_, is_shared)| **is_shared == shared);
                    own.map(|((start, _), _)| start as u32)
                };
                let varying = cases.completions(case).flat_map(|at| picks(at, false)).collect();
                incomplete_rows.push(IncompleteCase {
                    case,
                    class,
                    shared: picks(cases.completions(case).start, true).collect(),
                    varying,
                });
                continue;
            }
            totals.push(cases.counts[case]);
            for (start, cells) in starts(cases.completions(case).start) {
                let (base, stride) = if classes == 2 { (start - cells, cells) } else { (start, 1) };
                patterns.push(Lookup { base: base as u32, stride: stride as u32 });
                counts[base + class * stride] += cases.counts[case];
                counts[base] -= cases.counts[case];
            }
        }
        let softmax = (!totals.is_empty()).then(|| Softmax::new(classes, &patterns, totals, counts.len()));
        let transposes = design.terms.iter().map(|term| term.table.transposed()).collect();
        Self { ranges, transposes, softmax, counts, incomplete_rows }
    }

    pub fn tape(&self, design: &Design) -> Tape {
        let (zeros, slots) = (vec![0.0; self.counts.len()], self.softmax.as_ref().map(Softmax::slots));
        Tape {
            weights: vec![0.0; design.dim()],
            sum: 0.0,
            gradient: vec![0.0; design.dim()],
            values: zeros.clone(),
            adjoints: zeros,
            slots,
            buffers: Buffers::default(),
            shares: Vec::new(),
        }
    }

    /// As in [`crate::infer::LogDensity::cost`].
    pub fn cost(&self, design: &Design) -> f64 {
        let products: usize = design.terms.iter().map(|term| 40 + term.table.cells() * design.outputs * 4).sum();
        let of_case = |it: &IncompleteCase| {
            2 * (it.shared.len() + it.varying.len()) + 20 * design.cases.completions(it.case).len()
        };
        let mixtures = self.incomplete_rows.iter().map(of_case).sum::<usize>() * design.outputs;
        self.softmax.as_ref().map_or(0.0, Softmax::cost) + (products + mixtures) as f64
    }

    /// How many tapes [`Self::evaluate`] takes together.
    pub fn points_at_once(&self) -> usize {
        self.softmax.as_ref().map_or(1, Softmax::points_at_once)
    }

    pub fn evaluate(&self, design: &Design, tapes: &mut [impl AsMut<Tape>], wants_sum: bool) {
        for tape in tapes.iter_mut().map(AsMut::as_mut) {
            tape.values.fill(0.0);
            for ((term, range), transpose) in design.terms.iter().zip(&self.ranges).zip(&self.transposes) {
                let (weights, cells) = (&tape.weights[design.weights(term)], &mut tape.values[range.clone()]);
                match transpose {
                    Some(transpose) => transpose.contract(weights, cells, design.outputs, &mut tape.buffers),
                    None => term.table.expand(weights, cells, design.outputs, &mut tape.buffers),
                }
            }
            tape.adjoints.copy_from_slice(&self.counts);
            tape.sum = vectorised(
                #[inline(always)]
                || dot(&self.counts, &tape.values) + self.mixtures(design, tape),
            );
        }
        if let Some(softmax) = &self.softmax {
            let operands =
                tapes.iter_mut().map(AsMut::as_mut).filter_map(|Tape { values, adjoints, sum, slots, .. }| {
                    Some(Operand { values, gradient: adjoints, sum: wants_sum.then_some(sum), slots: slots.as_mut()? })
                });
            softmax.accumulate(-1.0, operands);
        }
        for tape in tapes.iter_mut().map(AsMut::as_mut) {
            tape.gradient.fill(0.0);
            for ((term, range), transpose) in design.terms.iter().zip(&self.ranges).zip(&self.transposes) {
                let (cells, own) = (&tape.adjoints[range.clone()], &mut tape.gradient[design.weights(term)]);
                match transpose {
                    Some(transpose) => transpose.expand(cells, own, design.outputs, &mut tape.buffers),
                    None => term.table.contract(cells, own, design.outputs, &mut tape.buffers),
                }
            }
        }
    }

    /// The part of the cases that have missing cells.
    #[inline(always)]
    fn mixtures(&self, design: &Design, Tape { values, adjoints, shares, .. }: &mut Tape) -> f64 {
        let (cases, classes) = (design.cases, design.cases.classes());
        let (first, mut total) = (classes - design.outputs, 0.0);
        for &IncompleteCase { case, class, ref shared, ref varying } in &self.incomplete_rows {
            let chances = &cases.chances[cases.completions(case)];
            let (ways, each) = (chances.len(), varying.len() / chances.len());
            let own = |way: usize| &varying[way * each..][..each];
            shares.clear();
            shares.resize((classes + 2) * ways, 0.0);
            let (shares, spare) = shares.split_at_mut(classes * ways);
            let (tops, sums) = spare.split_at_mut(ways);
            tops.fill(if first == 0 { f64::MIN } else { 0.0 });
            for (output, logits) in shares.chunks_exact_mut(ways).skip(first).enumerate() {
                let sum = |picks: &[u32]| picks.iter().map(|&pick| values[pick as usize + output]).sum::<f64>();
                let common = sum(shared);
                for (way, (logit, top)) in logits.iter_mut().zip(&mut *tops).enumerate() {
                    *logit = common + sum(own(way));
                    *top = larger(*logit, *top);
                }
            }
            for shares in shares.chunks_exact_mut(ways) {
                add_scaled(shares, -1.0, tops);
                exponentiate(shares);
                add_scaled(sums, 1.0, shares);
            }
            shares.chunks_exact_mut(ways).for_each(|all| all.iter_mut().zip(&*sums).for_each(|(it, sum)| *it /= sum));
            // Each completion's probability together with the class.
            let joint = tops;
            joint.iter_mut().zip(chances).zip(&shares[class * ways..]).for_each(|((it, chance), p)| *it = chance * p);
            let mixed = joint.iter().sum::<f64>() + f64::MIN_POSITIVE;
            total += cases.counts[case] * mixed.ln();
            for (output, shares) in shares.chunks_exact(ways).skip(first).enumerate() {
                let (is_own, mut all) = (f64::from(output + first == class), 0.0);
                for (way, (joint, share)) in joint.iter().zip(shares).enumerate() {
                    let slope = cases.counts[case] * (joint / mixed) * (is_own - share);
                    own(way).iter().for_each(|&pick| adjoints[pick as usize + output] += slope);
                    all += slope;
                }
                shared.iter().for_each(|&pick| adjoints[pick as usize + output] += all);
            }
        }
        total
    }
}

/// The log probability of each case's class.
pub fn pointwise(design: &Design, weights: &[f64]) -> Vec<f64> {
    let (cases, classes, logits) = (design.cases, design.cases.classes(), design.logits(weights));
    let of_completion = |at: usize, class: usize| {
        let logit = |class| output(class, classes).map_or(0.0, |output| logits[at * design.outputs + output]);
        cases.chances[at] / (0..classes).map(|other| (logit(other) - logit(class)).exp()).sum::<f64>()
    };
    let of_case = |(case, class)| cases.completions(case).map(|at| of_completion(at, class)).sum::<f64>();
    cases.labelled().map(|case| of_case(case).max(f64::MIN_POSITIVE).ln()).collect()
}
