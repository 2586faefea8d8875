//! log p(query, observed cells) for one row, as a product of table lookups and small eliminations.
//!
//! With the queried variable held fixed, a row's missing cells fall into separate clusters. Each cluster has its own
//! plan, so rows whose patterns of missing cells all differ still share nearly all their plans.

use std::ops::Range;
use std::sync::Arc;

use bnql_base::diagnostic::Result;
use bnql_base::math::vector::{add, vectorised};
use bnql_model::data::MISSING;
use bnql_model::ir::{LogitTable, Network};
use rustc_hash::FxHashMap;

use super::sample::Sample;
use super::{Cluster, Plan, Workspace, ancestral, clusters};
use crate::tables::Tables;

/// The total size of the plans that one [`Plans`] keeps.
const KEPT_PLAN_CELLS: usize = 1 << 19;
/// What a plan's own bookkeeping weighs, in cells.
const PLAN_OVERHEAD: usize = 128;

/// A network and the variable asked about.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub network: &'a Network,
    pub query: usize,
}

impl Question<'_> {
    /// A logistic target has no cells and no children, so it takes no part, and counts as having one class.
    pub fn classes(self) -> usize {
        if self.takes_part() { self.network.size(self.query) } else { 1 }
    }

    fn takes_part(self) -> bool {
        !self.network.cells(self.query).is_empty()
    }
}

pub struct PlannedCluster {
    pub plan: Plan,
    /// Whether the result has a cell for each class, rather than one for all.
    by_class: bool,
}

impl PlannedCluster {
    /// The cells of its result.
    pub fn cells(&self, question: Question) -> usize {
        if self.by_class { question.classes() } else { 1 }
    }

    /// The log of the cluster's sum, cell by lane.
    pub fn run<'w>(
        &self,
        tables: &Tables,
        states: &[u16],
        lanes: Range<usize>,
        workspace: &'w mut Workspace,
    ) -> &'w [f64] {
        let mut base = (usize::MAX, 0);
        self.plan.forward(lanes.len(), workspace, |index, offset, out| {
            let factor = &self.plan.factors()[index];
            if base.0 != index {
                base = (index, factor.base(|member| states[member].into()));
            }
            match tables.cell(factor.node, base.1 + offset) {
                &[shared] => out.fill(shared),
                varying => out.copy_from_slice(&varying[lanes.clone()]),
            }
        })
    }
}

/// The plans of the clusters met lately in one network.
#[derive(Default)]
pub struct Plans {
    clusters: FxHashMap<Cluster, Arc<PlannedCluster>>,
    cells: usize,
}

impl Plans {
    fn get(&mut self, question: Question, key: Cluster, by_class: bool) -> Result<Arc<PlannedCluster>> {
        if let Some(cluster) = self.clusters.get(&key) {
            return Ok(cluster.clone());
        }
        let keep = if by_class { &[question.query][..] } else { &[] };
        let plan =
            Plan::new(question.network, &key.nodes, |node| key.missing_cells.binary_search(&node).is_err(), keep)?;
        if self.cells > KEPT_PLAN_CELLS {
            *self = Self::default();
        }
        self.cells += plan.cells() + PLAN_OVERHEAD;
        Ok(self.clusters.entry(key).or_insert(Arc::new(PlannedCluster { plan, by_class })).clone())
    }
}

/// Which factors a product keeps.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// Only those that differ between the classes.
    Classes,
    /// All of them, so that the classes add up to the probability of the observed cells.
    Whole,
}

/// The factors for one pattern of observed variables.
#[derive(Default)]
pub struct Product {
    /// The tables whose variables are all observed or queried. Those that all classes share have no stride.
    pub lookups: Vec<LogitTable>,
    pub clusters: Vec<Arc<PlannedCluster>>,
}

impl Product {
    /// Tables that sum to 1 are left out, unless they are those of a `wanted` node or its ancestors.
    pub fn new(
        question: Question,
        observed: impl Fn(usize) -> bool,
        wanted: impl Fn(usize) -> bool,
        extent: Extent,
        plans: &mut Plans,
    ) -> Result<Self> {
        let Question { network, query } = question;
        let needed =
            ancestral(network, |node| node == query && question.takes_part() || observed(node) || wanted(node));
        let mut is_logit = vec![false; needed.len()];
        network.logit_tables(query).for_each(|table| is_logit[table.node] = true);
        let (whole, clusters) = clusters(network, needed, |node| node != query && !observed(node));
        let kept = whole.into_iter().filter(|&node| extent == Extent::Whole || is_logit[node]);
        let lookups = kept.map(|node| LogitTable { node, stride: network.stride(node, query) }).collect();
        let mut product = Self { lookups, clusters: Vec::new() };
        for cluster in clusters {
            let by_class = cluster.nodes.iter().any(|&node| is_logit[node]);
            if extent == Extent::Whole || by_class {
                product.clusters.push(plans.get(question, cluster, by_class)?);
            }
        }
        Ok(product)
    }

    /// The nodes whose tables are multiplied.
    pub fn nodes(&self) -> impl Iterator<Item = usize> + '_ {
        let clustered = self.clusters.iter().flat_map(|cluster| cluster.plan.factors()).map(|factor| factor.node);
        self.lookups.iter().map(|table| table.node).chain(clustered)
    }

    /// Splits the factors into those that read none of the `marked` variables and those that read some.
    pub fn split(&self, network: &Network, marked: impl Fn(usize) -> bool) -> (Self, Self) {
        let unmarked = |node: usize| !network.family(node).any(&marked);
        let (mut without, mut with) = (Self::default(), Self::default());
        (without.lookups, with.lookups) = self.lookups.iter().partition(|table| unmarked(table.node));
        (without.clusters, with.clusters) =
            self.clusters.iter().cloned().partition(|cluster| cluster.plan.factors().iter().all(|f| unmarked(f.node)));
        (without, with)
    }

    /// Adds the log of the product to `scores`, which is laid out class by lane.
    pub fn add_to(
        &self,
        scores: &mut [f64],
        row: Row,
        tables: &Tables,
        lanes: Range<usize>,
        workspace: &mut Workspace,
    ) {
        self.add_lookups(scores, row, tables, lanes.clone());
        for cluster in &self.clusters {
            let step = cluster.plan.comfortable_lanes();
            for start in lanes.clone().step_by(step) {
                let width = step.min(lanes.end - start);
                let sums = cluster.run(tables, row.states, start..start + width, workspace);
                for (class, scores) in scores.chunks_mut(lanes.len()).enumerate() {
                    let cell = if cluster.by_class { class } else { 0 };
                    add(&mut scores[start - lanes.start..], &sums[cell * width..][..width]);
                }
            }
        }
    }

    fn add_lookups(&self, scores: &mut [f64], row: Row, tables: &Tables, lanes: Range<usize>) {
        let Question { network, query } = row.question;
        let state = |member: usize| if member == query { 0 } else { usize::from(row.states[member]) };
        let bases: Vec<usize> = self.lookups.iter().map(|table| network.cell(table.node, state)).collect();
        let mut terms = Vec::with_capacity(if tables.lanes() > 1 { bases.len() } else { 0 });
        for (class, scores) in scores.chunks_mut(lanes.len()).enumerate() {
            let mut shared = 0.0;
            terms.clear();
            for (&LogitTable { node, stride }, base) in self.lookups.iter().zip(&bases) {
                match tables.cell(node, base + class * stride) {
                    &[value] => shared += value,
                    varying => terms.push(&varying[lanes.clone()]),
                }
            }
            add_terms(scores, shared, &terms);
        }
    }
}

/// One row's states, node by node.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub question: Question<'a>,
    pub states: &'a [u16],
}

/// `scores += shared + Σ terms`, a stretch at a time so that the running sums stay in registers.
fn add_terms(scores: &mut [f64], shared: f64, terms: &[&[f64]]) {
    const STRETCH: usize = 16;
    vectorised(
        #[inline(always)]
        || {
            let (stretches, rest) = scores.as_chunks_mut::<STRETCH>();
            for (index, stretch) in stretches.iter_mut().enumerate() {
                let mut sums = [shared; STRETCH];
                for term in terms {
                    add(&mut sums, &term.as_chunks::<STRETCH>().0[index]);
                }
                add(stretch, &sums);
            }
            for (lane, score) in (stretches.len() * STRETCH..).zip(rest) {
                *score += terms.iter().fold(shared, |sum, term| sum + term[lane]);
            }
        },
    );
}

/// What one thread keeps for one member between rows.
#[derive(Default)]
pub struct RowScratch {
    pub plans: Plans,
    pub elimination: Workspace,
    pub scores: Vec<f64>,
    pub spare: Vec<f64>,
    pub sample: Sample,
}

impl RowScratch {
    /// Sets `scores` to the log of the product, class by lane.
    pub fn score(&mut self, product: &Product, row: Row, tables: &Tables, lanes: Range<usize>) {
        self.scores.clear();
        self.scores.resize(row.question.classes() * lanes.len(), 0.0);
        // Evidence on the queried variable itself rules its other states out.
        let given = row.states[row.question.query];
        if given != MISSING {
            let others =
                self.scores.chunks_mut(lanes.len()).enumerate().filter(|&(class, _)| class != usize::from(given));
            others.for_each(|(_, scores)| scores.fill(f64::NEG_INFINITY));
        }
        product.add_to(&mut self.scores, row, tables, lanes, &mut self.elimination);
    }
}
