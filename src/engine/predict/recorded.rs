//! The probabilities of a target that has boosted tables or a stack, whatever is not known of the row.
//!
//! Such a model reads a row as it was recorded, and being missing is a state to it. A cell that is unknown is averaged
//! over under the model of the features, and so is one that is missing where training had no missing cells.

use std::ops::Range;

use bnql_base::diagnostic::Result;
use bnql_base::math::vector::{add_scaled, exp, larger, vectorised};
use bnql_base::random::systematic;
use bnql_model::data::{MISSING, NEW, UNKNOWN, is_state};
use bnql_model::ir::{Kind, Network};

use super::Detail;
use super::lanes::{centre, normalise, softmax};
use super::pooling::{Pool, Pooled};
use crate::boosted::policy::{DRAWN_COMPLETIONS, DRAWS};
use crate::eliminate::impute::{Imputer, Ways};
use crate::eliminate::product::RowScratch;
use crate::fit::NetworkFit;
use crate::logistic::RowBuffers;

pub struct RecordedPredictor<'a> {
    pub pool: Pool<'a>,
    pub imputer: Imputer<'a>,
    parents: Vec<Parent>,
    nodes: usize,
    ways: Ways,
}

struct Parent {
    node: usize,
    indicator: Option<usize>,
    has_labels: bool,
}

/// The rows of a run that needed no completing, and what the pool made of them.
#[derive(Default)]
pub struct Settled {
    start: usize,
    /// Each row's place among them.
    places: Vec<Option<usize>>,
    pooled: Pooled,
    means: Vec<f64>,
}

/// The recorded rows that one row may be, by node, with their probabilities.
struct Filled {
    columns: Vec<Vec<u16>>,
    weights: Vec<f64>,
    sampled: bool,
}

impl Parent {
    fn is_settled(&self, code: u16) -> bool {
        is_state(code) || (code == NEW && self.has_labels) || (code == MISSING && self.indicator.is_some())
    }
}

impl<'a> RecordedPredictor<'a> {
    /// `declared` is the fit's network before any findings rewired it.
    pub fn new(fit: &'a NetworkFit, declared: &Network, ways: Ways, detail: Detail) -> Result<Self> {
        let (target, indicators) = (declared.target().expect("such a model is the target's"), declared.indicators());
        let parent = |&node: &usize| Parent {
            node,
            indicator: indicators[node],
            has_labels: declared.variable(node).kind == Kind::Labels,
        };
        Ok(Self {
            pool: Pool::new(declared, &fit.target, detail)?,
            imputer: Imputer::new(&fit.network, target, &fit.tables),
            parents: declared
                .parents(target)
                .iter()
                .filter(|&&node| !declared.is_auxiliary(node))
                .map(parent)
                .collect(),
            nodes: declared.nodes().len(),
            ways,
        })
    }

    /// Evaluates together the rows of a run that need no completing. `column` gives a node's codes.
    pub fn settle<'c>(&self, column: impl Fn(usize) -> Option<&'c [u16]>, rows: Range<usize>) -> Settled {
        let mut is_settled = vec![true; rows.len()];
        for parent in &self.parents {
            let Some(codes) = column(parent.node) else { return Settled::default() };
            is_settled.iter_mut().zip(&codes[rows.clone()]).for_each(|(is, &code)| *is &= parent.is_settled(code));
        }
        let (mut columns, count) = (vec![Vec::new(); self.nodes], is_settled.iter().filter(|is| **is).count());
        for Parent { node, .. } in &self.parents {
            let codes = column(*node).unwrap_or_default()[rows.clone()].iter().zip(&is_settled);
            columns[*node] = codes.filter(|(_, is)| **is).map(|(&code, _)| code).collect();
        }
        // A row that fails is met again by itself, where the failure can name it.
        let Ok(pooled) = self.pool.evaluate(&columns, count) else { return Settled::default() };
        let mut next = 0..;
        let places = is_settled.into_iter().map(|is| is.then(|| next.next()).flatten()).collect();
        Settled { start: rows.start, places, means: probabilities(&pooled.logits, self.pool.classes()), pooled }
    }

    /// Sets the means of a settled row, and its draws if they are wanted. False for any other row.
    pub fn recall(
        &self,
        settled: &Settled,
        row: usize,
        means: &mut [f64],
        draws: Option<&mut Vec<f64>>,
    ) -> Result<bool> {
        let Some(&Some(place)) = row.checked_sub(settled.start).and_then(|at| settled.places.get(at)) else {
            return Ok(false);
        };
        means.copy_from_slice(&settled.means[place * means.len()..][..means.len()]);
        if let Some(draws) = draws {
            self.draw(&settled.pooled, place, draws)?;
            centre(draws, means);
        }
        Ok(true)
    }

    /// As a logistic table's `RowPredictor::predict`. Without `draws`, it leaves none.
    pub fn predict(&self, buffers: &mut RowBuffers, draws: bool) -> Result<Option<bool>> {
        let Filled { columns, weights, sampled } = self.fill(&mut buffers.codes, &mut buffers.imputing)?;
        let (pooled, classes) = (self.pool.evaluate(&columns, weights.len())?, self.pool.classes());
        (buffers.means, buffers.draws) = (vec![0.0; classes], Vec::new());
        let all = probabilities(&pooled.logits, classes);
        all.chunks(classes).zip(&weights).for_each(|(own, &weight)| add_scaled(&mut buffers.means, weight, own));
        if draws && !weights.is_empty() {
            let picks: Vec<usize> = systematic(0.5, &weights, DRAWN_COMPLETIONS).collect();
            let (mut one, mut sums) = (Vec::new(), vec![0.0; classes * DRAWS]);
            for run in picks.chunk_by(|a, b| a == b) {
                self.draw(&pooled, run[0], &mut one)?;
                add_scaled(&mut sums, run.len() as f64 / picks.len() as f64, &one);
            }
            centre(&mut sums, &buffers.means);
            buffers.draws = sums;
        }
        Ok((!weights.is_empty()).then_some(sampled))
    }

    /// The logits that a row's parts are measured from, and those parts, node by class.
    pub fn parts(&self, buffers: &mut RowBuffers) -> Result<(Vec<f64>, Vec<f64>)> {
        let Filled { columns, weights, .. } = self.fill(&mut buffers.codes, &mut buffers.imputing)?;
        let (mut base, mut parts) = (vec![0.0; self.pool.classes()], vec![0.0; self.nodes * self.pool.classes()]);
        for (at, &weight) in weights.iter().enumerate() {
            let row: Vec<u16> = columns.iter().map(|column| column.get(at).copied().unwrap_or(UNKNOWN)).collect();
            base = self.pool.add_parts(&row, weight, &mut parts)?;
        }
        Ok((base, parts))
    }

    /// A row's probabilities in each draw, class by draw.
    fn draw(&self, pooled: &Pooled, row: usize, draws: &mut Vec<f64>) -> Result<()> {
        self.pool.draw(pooled, row, draws)?;
        softmax(draws, DRAWS, &mut Vec::new());
        Ok(())
    }

    /// `codes` go by node, with the indicators set. It leaves those that are no state unobserved.
    fn fill(&self, codes: &mut [u16], scratch: &mut RowScratch) -> Result<Filled> {
        let is_missing = |parent: &Parent, codes: &[u16]| parent.indicator.is_some_and(|it| codes[it] == 1);
        let is_open =
            |it: &&Parent| !is_missing(it, codes) && (codes[it.node] == MISSING || !it.is_settled(codes[it.node]));
        let open = self.parents.iter().filter(is_open);
        let wanted: Vec<usize> =
            open.flat_map(|it| it.indicator.filter(|&it| codes[it] == MISSING).into_iter().chain([it.node])).collect();
        let mut row = codes.to_vec();
        codes.iter_mut().filter(|code| !is_state(**code)).for_each(|code| *code = MISSING);
        let completions = self.imputer.complete(codes, &wanted, self.ways, 0, scratch)?;
        let mut columns = vec![Vec::new(); self.nodes];
        completions.apply(&mut row, &wanted, |row, _| {
            self.parents
                .iter()
                .for_each(|it| columns[it.node].push(if is_missing(it, row) { MISSING } else { row[it.node] }));
        });
        Ok(Filled { columns, weights: completions.weights, sampled: completions.sampled })
    }
}

/// The softmax of each row.
pub fn probabilities(logits: &[f64], classes: usize) -> Vec<f64> {
    let mut all = logits.to_vec();
    for row in all.chunks_exact_mut(classes) {
        let top = row.iter().copied().fold(f64::MIN, larger);
        row.iter_mut().for_each(|logit| *logit -= top);
    }
    vectorised(
        #[inline(always)]
        || all.iter_mut().for_each(|logit| *logit = exp(*logit)),
    );
    all.chunks_exact_mut(classes).for_each(|row| _ = normalise(row));
    all
}
