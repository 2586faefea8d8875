//! The look-ups of a network's p(y | x), as terms for the fast path over draws.

use bnql_model::ir::LogitTable;

use super::odds::{Axis, States, Terms};
use crate::eliminate::product::{Product, Question};
use crate::tables::Tables;

pub(super) struct Lookups<'s, 'a> {
    pub question: Question<'a>,
    pub tables: &'s Tables<'a>,
    /// Each node's column.
    pub columns: &'s [Option<usize>],
    pub terms: &'s [LogitTable],
}

/// The tables of `product`, which is p(y | x) for a row without missing cells; none if even such a row has something to
/// sum out.
pub(super) fn terms(question: Question, product: &Product, columns: &[Option<usize>]) -> Vec<LogitTable> {
    let is_plain = product.clusters.is_empty() && columns[question.query].is_none();
    if is_plain { product.lookups.clone() } else { Vec::new() }
}

impl Terms for Lookups<'_, '_> {
    fn axes(&self) -> Option<Vec<Vec<Axis>>> {
        let Question { network, query } = self.question;
        let axis = |node: usize| Some(Axis::whole(self.columns[node]?, network.size(node)));
        let axes = |term: &LogitTable| network.family(term.node).filter(|&node| node != query).map(axis).collect();
        self.terms.iter().map(axes).collect()
    }

    fn lanes(&self) -> usize {
        self.tables.lanes()
    }

    fn add_term(&self, term: usize, states: States, logits: &mut [f64]) {
        let LogitTable { node, stride } = self.terms[term];
        let base = self.question.network.cell(node, |member| self.columns[member].map_or(0, states).into());
        let first = self.tables.cell(node, base);
        for (logits, class) in logits.chunks_mut(self.lanes()).zip(1..) {
            match (self.tables.cell(node, base + class * stride), first) {
                (&[own], &[first]) => logits.iter_mut().for_each(|logit| *logit += own - first),
                (own, _) => {
                    logits.iter_mut().zip(own).zip(first).for_each(|((logit, own), first)| *logit += own - first)
                }
            }
        }
    }
}
