//! How a row's probability factorises, and each elimination plan with the surroundings in which the rows need it.

use std::sync::Arc;

use bnql_model::ir::Network;

use super::LikelihoodKind;
use crate::eliminate::{Cluster, Plan, Workspace, ancestral, clusters};

#[derive(Debug)]
pub(super) struct Component {
    pub plan: Arc<Plan>,
    /// Results for each lane: one for each class if the target is kept, and otherwise one.
    pub width: usize,
    /// Each lane's base cell in each factor, factor by lane.
    pub bases: Vec<u32>,
    /// Where each lane's results go among the values.
    pub results: Vec<u32>,
}

impl Component {
    pub fn cost(&self) -> f64 {
        self.plan.cells() as f64 * (12.0 + 1.5 * self.results.len() as f64)
    }

    fn bases(&self, factor: usize) -> &[u32] {
        &self.bases[factor * self.results.len()..][..self.results.len()]
    }

    pub fn forward(&self, values: &mut [f64], workspace: &mut Workspace) {
        let lanes = self.results.len();
        let results = self.plan.forward(lanes, workspace, |factor, offset, out| {
            out.iter_mut().zip(self.bases(factor)).for_each(|(out, &base)| *out = values[base as usize + offset]);
        });
        for (class, results) in results.chunks_exact(lanes).enumerate() {
            self.results.iter().zip(results).for_each(|(&at, &result)| values[at as usize + class] = result);
        }
    }

    pub fn backward(&self, adjoints: &mut [f64], workspace: &mut Workspace, weights: &mut Vec<f64>) {
        weights.clear();
        for class in 0..self.width {
            weights.extend(self.results.iter().map(|&at| adjoints[at as usize + class]));
        }
        self.plan.backward(workspace, weights, |factor, offset, slopes| {
            self.bases(factor).iter().zip(slopes).for_each(|(&base, slope)| adjoints[base as usize + offset] += slope);
        });
    }

    /// After `forward`, reports (result, cell, slope) for every cell that a result depends on.
    pub fn slopes(&self, workspace: &mut Workspace, mut report: impl FnMut(usize, u32, f64)) {
        let lanes = self.results.len();
        for class in 0..self.width {
            let weights: Vec<f64> = (0..self.width * lanes).map(|at| f64::from(at / lanes == class)).collect();
            self.plan.backward(workspace, &weights, |factor, offset, slopes| {
                for ((&result, &base), &slope) in self.results.iter().zip(self.bases(factor)).zip(slopes) {
                    if slope != 0.0 {
                        report(result as usize + class, base + offset as u32, slope);
                    }
                }
            });
        }
    }

    /// Spreads the rows that use each lane's results evenly over the cells of each factor.
    pub fn share_out(&self, rows: &mut [f64]) {
        for (index, factor) in self.plan.factors().iter().enumerate() {
            for (&base, &result) in self.bases(index).iter().zip(&self.results) {
                let share = rows[result as usize] * self.width as f64 / factor.offsets().len() as f64;
                factor.offsets().iter().for_each(|offset| rows[base as usize + offset] += share);
            }
        }
    }

    /// Every cell that the plan reads.
    pub fn cells(&self) -> impl Iterator<Item = usize> + '_ {
        self.plan.factors().iter().enumerate().flat_map(move |(index, factor)| {
            self.bases(index).iter().flat_map(|&base| factor.offsets().iter().map(move |offset| base as usize + offset))
        })
    }
}

pub(super) struct Factorisation {
    /// Nodes whose cell the row picks outright, to be counted.
    pub counted: Vec<usize>,
    /// Nodes that give one cell for each class.
    pub by_class: Vec<usize>,
    pub groups: Vec<Group>,
    /// Whether the row has a pattern in the softmax.
    pub has_pattern: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Group {
    pub cluster: Cluster,
    /// The first node whose family has the target, when the target is left open.
    pub by_class: Option<usize>,
}

impl Factorisation {
    /// With `conjugate`, a row whose class follows from one row of the target's table is counted.
    pub fn new(network: &Network, kind: LikelihoodKind, missing: &[bool], conjugate: bool) -> Self {
        let target = network.target();
        let is_seen = |node: usize| !missing[node] && (kind != LikelihoodKind::Features || Some(node) != target);
        let needed = ancestral(network, is_seen);
        let open = target.filter(|&target| needed[target] && (kind == LikelihoodKind::Conditional || !is_seen(target)));
        let has_target = |node: usize| network.family(node).any(|member| Some(member) == open);

        let (whole, clusters) = clusters(network, needed, |node| !is_seen(node) && Some(node) != open);
        let (by_class, mut counted): (Vec<usize>, Vec<usize>) = whole.into_iter().partition(|&node| has_target(node));
        let group = |cluster: Cluster| Group {
            by_class: cluster.nodes.iter().copied().find(|&node| has_target(node)),
            cluster,
        };
        let mut groups: Vec<Group> = clusters.into_iter().map(group).collect();
        if kind == LikelihoodKind::Conditional {
            // Whatever is the same for every class cancels.
            counted.clear();
            groups.retain(|group| group.by_class.is_some());
            if conjugate && groups.is_empty() && by_class.len() == 1 {
                return Self { counted: by_class, by_class: Vec::new(), groups, has_pattern: false };
            }
        }
        Self { counted, by_class, groups, has_pattern: open.is_some() }
    }
}
