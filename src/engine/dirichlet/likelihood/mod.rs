//! The three log-likelihood closures, as functions of the log probabilities of all the tables laid end to end.
//!
//! A closure has up to three parts:
//! - **counts** of the cells that rows pick outright, which are conjugate to the prior;
//! - **components**, where linked missing variables are summed out, once for each distinct surrounding;
//! - a **softmax** over the classes, for the rows whose target is summed out or conditioned on.
//!
//! A component's results are appended to the log probabilities, so that the softmax can look up either alike.

mod build;
mod component;

use bnql_model::ir::Network;

use self::component::Component;
use crate::eliminate::Workspace;
use crate::softmax::{Operand, Slots, Softmax};

/// Stands for log 0, so that differences of logarithms stay numbers. Its exponential is exactly 0.
pub const LOG_ZERO: f64 = -1e6;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum LikelihoodKind {
    /// log p(x, y | θ).
    Joint,
    /// log p(x | θ).
    Features,
    /// log p(y | x, θ).
    Conditional,
}

#[derive(Debug)]
pub struct Likelihood {
    pub kind: LikelihoodKind,
    /// The conjugate part is the sum of these times the log probabilities.
    pub counts: Vec<f64>,
    /// Every value that the rest reads, with the coefficient of its linear term.
    linear: Vec<(u32, f64)>,
    components: Vec<Component>,
    pub softmax: Option<Softmax>,
    /// For the conditional closure, the rows of each class in each of the softmax's patterns.
    pub outcomes: Vec<Outcome>,
    /// The cells and the components' results.
    values: usize,
}

#[derive(Debug, Clone, Copy)]
pub struct Outcome {
    pub pattern: usize,
    pub class: usize,
    pub rows: f64,
}

/// One thread's buffers. The caller writes log probabilities into `values`, and reads their gradient from `adjoints`.
pub struct Tape {
    pub values: Vec<f64>,
    pub adjoints: Vec<f64>,
    /// The part beyond the counts, where that was wanted.
    pub sum: f64,
    slots: Option<Slots>,
    workspaces: Vec<Workspace>,
    weights: Vec<f64>,
}

impl AsMut<Self> for Tape {
    fn as_mut(&mut self) -> &mut Self {
        self
    }
}

impl Likelihood {
    /// Whether the counts are all there is.
    pub fn is_conjugate(&self) -> bool {
        self.linear.is_empty()
    }

    /// Whether any row lacks a cell that matters.
    pub fn has_missing_cells(&self) -> bool {
        !self.components.is_empty() || self.softmax.as_ref().is_some_and(Softmax::has_gaps)
    }

    /// The cells that the part beyond the counts reads, ascending.
    pub fn used_cells(&self) -> impl Iterator<Item = usize> + '_ {
        self.linear.iter().map(|&(at, _)| at as usize).take_while(|&at| at < self.counts.len())
    }

    /// For each cell that the part beyond the counts reads, about how many rows bear on it; 0 for the other cells.
    pub fn usage(&self) -> Vec<f64> {
        let mut rows = vec![0.0; self.values];
        for (leaf, total) in self.softmax.iter().flat_map(Softmax::leaf_totals) {
            (0..self.softmax.as_ref().map_or(0, |softmax| softmax.classes)).for_each(|k| rows[leaf.at(k)] += total);
        }
        self.components.iter().for_each(|component| component.share_out(&mut rows));
        let mut usage = vec![0.0; self.counts.len()];
        self.used_cells().for_each(|cell| usage[cell] = rows[cell] + self.counts[cell] + 1e-9);
        usage
    }

    /// As in [`crate::infer::LogDensity::cost`].
    pub fn cost(&self) -> f64 {
        let components: f64 = self.components.iter().map(Component::cost).sum();
        self.linear.len() as f64 + components + self.softmax.as_ref().map_or(0.0, Softmax::cost)
    }

    /// A tape on which the known tables and the fixed zeros are already filled in.
    pub fn tape(&self, network: &Network) -> Tape {
        let mut values = vec![0.0; self.values];
        for node in 0..network.nodes().len() {
            if let Some(table) = network.known(node).or_else(|| network.fixed_zeros(node)) {
                values[network.cells(node)].iter_mut().zip(table).for_each(|(value, p)| *value = p.ln().max(LOG_ZERO));
            }
        }
        Tape {
            values,
            adjoints: vec![0.0; self.values],
            sum: 0.0,
            slots: self.softmax.as_ref().map(Softmax::slots),
            workspaces: vec![Workspace::default(); self.components.len()],
            weights: Vec::new(),
        }
    }

    /// How many tapes [`Self::evaluate`] takes together.
    pub fn points_at_once(&self) -> usize {
        self.softmax.as_ref().map_or(1, Softmax::points_at_once)
    }

    /// Leaves the gradient of the part beyond the counts in the adjoints of each tape's used cells.
    pub fn evaluate(&self, tapes: &mut [impl AsMut<Tape>], wants_sum: bool) {
        for tape in tapes.iter_mut().map(AsMut::as_mut) {
            self.sum_out(tape);
            self.linear.iter().for_each(|&(at, coefficient)| tape.adjoints[at as usize] = coefficient);
            let mut strands = [0.0; 4];
            for (index, &(at, coefficient)) in self.linear.iter().enumerate().take_while(|_| wants_sum) {
                strands[index % 4] += coefficient * tape.values[at as usize];
            }
            tape.sum = strands.iter().sum();
        }
        if let Some(softmax) = &self.softmax {
            let operands =
                tapes.iter_mut().map(AsMut::as_mut).filter_map(|Tape { values, adjoints, sum, slots, .. }| {
                    Some(Operand { values, gradient: adjoints, sum: wants_sum.then_some(sum), slots: slots.as_mut()? })
                });
            softmax.accumulate(if self.kind == LikelihoodKind::Conditional { -1.0 } else { 1.0 }, operands);
        }
        for Tape { adjoints, workspaces, weights, .. } in tapes.iter_mut().map(AsMut::as_mut) {
            for (component, workspace) in self.components.iter().zip(workspaces) {
                component.backward(adjoints, workspace, weights);
            }
        }
    }

    /// The whole log-likelihood, with the counts.
    pub fn total(&self, tape: &mut Tape) -> f64 {
        self.evaluate(std::slice::from_mut(tape), true);
        let counted = self.counts.iter().zip(&tape.values).filter(|&(&count, _)| count > 0.0);
        counted.map(|(count, value)| count * value).sum::<f64>() + tape.sum
    }

    /// Fills in the components' results.
    pub fn sum_out(&self, tape: &mut Tape) {
        for (component, workspace) in self.components.iter().zip(&mut tape.workspaces) {
            component.forward(&mut tape.values, workspace);
        }
    }

    /// The components' results, after [`Self::sum_out`]. Unlike the tables, they do not depend on how the states of a
    /// hidden variable are labelled.
    pub fn results<'t>(&self, tape: &'t Tape) -> &'t [f64] {
        &tape.values[self.counts.len()..]
    }

    /// For each of the components' results, its gradient as (cell, slope).
    pub fn result_gradients(&self, tape: &mut Tape) -> Vec<Vec<(u32, f64)>> {
        self.sum_out(tape);
        let mut gradients = vec![Vec::new(); self.values - self.counts.len()];
        for (component, workspace) in self.components.iter().zip(&mut tape.workspaces) {
            component
                .slopes(workspace, |result, cell, slope| gradients[result - self.counts.len()].push((cell, slope)));
        }
        gradients
    }
}
