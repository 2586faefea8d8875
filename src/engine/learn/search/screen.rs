//! The cheap, cached approximations that steer a search.

use std::sync::{Arc, Mutex};

use bnql_base::diagnostic::Result;
use bnql_base::math::log_beta;
use bnql_base::math::vector::add;
use bnql_base::parallel::lock;
use bnql_base::random::stream;
use bnql_model::data::Rows;
use bnql_model::ir::{Cpt, Network, Node};
use rustc_hash::FxHashMap;

use super::augment::Filled;
use super::rules::ParentSets;
use crate::dirichlet::LikelihoodKind;
use crate::infer::{LogDensity, find_mode};
use crate::learn::ScoreKind;
use crate::learn::problem::Problem;
use crate::learn::scoring::{Scorer, prequential_from_counts};
use crate::policy::modes::{CLIMB_GRADIENTS, TOLERANCE};
use crate::policy::search::FAMILY_WORK;
use crate::run::Context;

/// A network's score as a search would screen it, and whether that is the score itself. None for a network whose
/// screening value would leave out a part that another network has.
pub fn screened(context: Context, network: &Network, scorer: Scorer) -> Result<Option<(f64, bool)>> {
    let is_plain = |node: &Node| !node.variable.hidden && matches!(node.cpt, Cpt::Dirichlet(_) | Cpt::Bdeu(_));
    if !network.nodes().iter().all(is_plain) {
        return Ok(None);
    }
    let (screen, graph) =
        (Screener::new(network, scorer), network.nodes().iter().map(|it| it.parents.clone()).collect());
    Ok(Some((screen.value(context, &graph)?, screen.is_exact())))
}

pub(super) struct Screener<'a> {
    start: &'a Network,
    scorer: Scorer<'a>,
    /// Some fillings of the missing cells, whose mean counts then stand for the rows'.
    fillings: Vec<Filled>,
    families: Mutex<FxHashMap<(usize, Vec<usize>), f64>>,
    graphs: Mutex<FxHashMap<ParentSets, (f64, f64)>>,
}

impl<'a> Screener<'a> {
    pub fn new(start: &'a Network, scorer: Scorer<'a>) -> Self {
        Self { start, scorer, fillings: Vec::new(), families: Mutex::default(), graphs: Mutex::default() }
    }

    pub fn on_fillings(&self, fillings: Vec<Filled>) -> Self {
        Self { fillings, ..Self::new(self.start, self.scorer) }
    }

    pub fn rows(&self) -> &'a Rows {
        self.scorer.rows
    }

    /// The start's variables, priors and tables on another graph.
    pub fn network(&self, graph: &ParentSets) -> Result<Arc<Network>> {
        let nodes = self
            .start
            .nodes()
            .iter()
            .zip(graph)
            .map(|(node, parents)| Node { parents: parents.clone(), ..node.clone() });
        Ok(Arc::new(Network::new(nodes.collect(), self.start.target())?))
    }

    /// Whether the values are sums over families.
    pub fn decomposes(&self) -> bool {
        self.scorer.kind.is_joint()
    }

    /// Whether the values rank graphs just as the score does.
    pub fn is_exact(&self) -> bool {
        self.decomposes() && self.start.nodes().iter().all(|node| self.scorer.rows.missing(&node.variable) == 0)
    }

    /// The work of counting one family.
    pub fn family_work(&self) -> f64 {
        FAMILY_WORK + (self.scorer.rows.len() * (3 * self.fillings.len()).max(1)) as f64
    }

    /// How many families have been counted.
    pub fn families_counted(&self) -> usize {
        lock(&self.families).len()
    }

    pub fn family(&self, child: usize, parents: &[usize]) -> Result<f64> {
        remember(&self.families, &(child, parents.to_vec()), || self.count_family(child, parents))
    }

    /// One family's term of a joint score.
    pub fn count_family(&self, child: usize, parents: &[usize]) -> Result<f64> {
        if let Some((first, others)) = self.fillings.split_first() {
            let mut counts = first.counts(child, parents);
            others.iter().for_each(|other| add(&mut counts, &other.counts(child, parents)));
            counts.iter_mut().for_each(|count| *count /= self.fillings.len() as f64);
            return Ok(self.term(child, &counts));
        }
        let variables: Vec<_> = parents.iter().chain([&child]).map(|&node| self.start.variable(node)).collect();
        let (rows, counts) = (self.scorer.rows, self.scorer.rows.counts(&variables)?);
        let complete = counts.iter().sum::<f64>();
        if complete == 0.0 && matches!(self.start.nodes()[child].cpt, Cpt::Dirichlet(_) | Cpt::Bdeu(_)) {
            // Nothing can be said of a hidden variable's family from counts, so it never looks like a gain.
            let own = self.start.parents(child);
            let is_own = parents.len() == own.len() && parents.iter().all(|parent| own.contains(parent));
            return Ok(if is_own { 0.0 } else { -1e9 });
        }
        if complete == 0.0 || variables[..parents.len()].iter().all(|parent| rows.missing(parent) == 0) {
            return Ok(self.term(child, &counts));
        }
        // The parents' gain in the rows that have them stands for all the rows. Scaling the counts instead would make
        // their noise look like a dependence.
        let (alone, mut margin) = (rows.counts(&[self.start.variable(child)])?, vec![0.0; self.start.size(child)]);
        counts.chunks(margin.len()).for_each(|row| add(&mut margin, row));
        let gain = self.term(child, &counts) - self.term(child, &margin);
        Ok(self.term(child, &alone) + gain * alone.iter().sum::<f64>() / complete)
    }

    /// What a table of counts adds to a joint score. A table that was written out adds the same to every graph.
    pub fn term(&self, child: usize, counts: &[f64]) -> f64 {
        let size = self.start.size(child);
        let alpha = match self.start.nodes()[child].cpt {
            Cpt::Dirichlet(alpha) => alpha,
            Cpt::Bdeu(total) => total / counts.len() as f64,
            Cpt::Expert(_) | Cpt::Known(_) | Cpt::Logistic(_) => return 0.0,
        };
        let of_prior = log_beta(counts[..size].iter().map(|_| alpha));
        let row_term = |row: &[f64]| match self.scorer.kind {
            ScoreKind::Bic | ScoreKind::Aic => {
                let total: f64 = row.iter().sum();
                let fit: f64 = row.iter().filter(|&&n| n > 0.0).map(|n| n * (n / total).ln()).sum();
                fit - self.scorer.price_of_a_parameter() * (size - 1) as f64
            }
            // A row of the table that no case reaches adds nothing to an integral.
            _ if row.iter().all(|&n| n == 0.0) => 0.0,
            _ => log_beta(row.iter().map(|n| alpha + n)) - of_prior,
        };
        counts.chunks(size).map(row_term).sum()
    }

    /// An approximation to the score of a graph.
    pub fn value(&self, context: Context, graph: &ParentSets) -> Result<f64> {
        if self.decomposes() {
            return graph.iter().enumerate().map(|(child, parents)| self.family(child, parents)).sum();
        }
        Ok(self.value_and_work(context, graph)?.0)
    }

    /// The same for a score of the target, with the work that it takes.
    pub fn value_and_work(&self, context: Context, graph: &ParentSets) -> Result<(f64, f64)> {
        remember(&self.graphs, graph, || {
            let (network, rows) = (self.network(graph)?, self.scorer.rows);
            let reading = 30.0 * rows.total().min(10_000_000) as f64 * graph.len() as f64;
            let is_complete =
                |node: usize| network.children(node).is_empty() || rows.missing(network.variable(node)) == 0;
            if self.scorer.kind == ScoreKind::Prequential && (0..graph.len()).all(is_complete) {
                return Ok((prequential_from_counts(&network, rows)?.value, 5.0 * reading));
            }
            let problem = Problem::new(&network, rows, LikelihoodKind::Conditional, context.seed)?;
            let density = &problem.density;
            let value = problem.exact().unwrap_or_else(|| {
                let start = density.start(problem.has_hidden().then_some(&mut stream(context.seed, "screen", 0)));
                density.log_constant() + find_mode(density, start, TOLERANCE).laplace() + density.laplace_shortfall()
            });
            Ok((value, reading + CLIMB_GRADIENTS * density.cost() + 8.0 * density.bytes() as f64))
        })
    }
}

fn remember<K: std::hash::Hash + Eq + Clone, V: Copy>(
    known: &Mutex<FxHashMap<K, V>>,
    key: &K,
    compute: impl FnOnce() -> Result<V>,
) -> Result<V> {
    let known = || lock(known);
    let found = known().get(key).copied();
    let value = found.map_or_else(compute, Ok)?;
    known().entry(key.clone()).or_insert(value);
    Ok(value)
}
