//! A logistic table written out as cells, for one question.
//!
//! The whole table would be far too large, but most of its parents are either given or have no other part in the
//! question. The former are fixed. The latter are averaged over as in prediction, under the tree of features that the
//! table keeps. Only the rest remain the target's parents.

use std::sync::Arc;

use bnql_base::cancel::checkpoint;
use bnql_base::diagnostic::{Error, Result};
use bnql_base::limits;
use bnql_base::math::vector::add_scaled;
use bnql_base::random::stream;
use bnql_model::data::{MISSING, find_state};
use bnql_model::ir::{Cpt, Network};
use ndarray::Array2;
use rayon::prelude::*;

use super::case::{Finding, Relation, node_of};
use crate::fit::{NetworkFit, TablePosterior};
use crate::logistic::{Forecaster, Gap, LogisticFit, RowDraws};
use crate::policy::prediction::{COMPLETIONS, SINGLE_ROW_COMPLETIONS};
use crate::policy::reasoning::{FEWEST_DRAWS, INTERVAL_WORK};
use crate::policy::sampling::EXACT_DRAWS;

/// Leaves other networks as they are. If completions were sampled, returns a bound on the error that this adds.
pub(super) fn write_out(
    fit: &mut NetworkFit,
    findings: &[Finding],
    names: &[&str],
    questions: usize,
) -> Result<Option<f64>> {
    let (Some(table), Some(target)) = (fit.logistic().cloned(), fit.network.target()) else { return Ok(None) };
    let network = fit.network.clone();
    let roles = roles(&network, findings, names)?;
    let mut nodes = network.nodes().to_vec();
    let (classes, parents) = (network.size(target), std::mem::take(&mut nodes[target].parents));
    // Nothing is below the target, so unless it is asked about or seen, any table will do.
    nodes[target].cpt = Cpt::Dirichlet(1.0);
    fit.tables[target] = TablePosterior::Fixed(vec![1.0 / classes as f64; classes]);
    let mut sampling_error = None;
    if matches!(roles[target], Role::Kept | Role::Seen(_)) {
        let is_linked = |node: usize| !network.parents(node).is_empty() || network.children(node).len() > 1;
        let role = |&node: &usize| if roles[node] == Role::Idle && is_linked(node) { Role::Kept } else { roles[node] };
        let roles: Vec<Role> = parents.iter().map(role).collect();
        let kept: Vec<usize> = (0..parents.len()).filter(|&at| roles[at] == Role::Kept).collect();
        let sizes: Vec<usize> = kept.iter().map(|&at| network.size(parents[at])).collect();
        let rows = sizes.iter().try_fold(1usize, |rows, &size| rows.checked_mul(size));
        let rows = rows.filter(|&rows| rows <= limits::COMBINATIONS / classes).ok_or_else(too_wide)?;
        let tabulator = Tabulator::new(&table, roles, rows.saturating_mul(questions));
        let (cells, is_sampled) = tabulator.cells(&kept, &sizes, rows);
        fit.tables[target] = cells;
        nodes[target].parents = kept.iter().map(|&at| parents[at]).collect();
        // A feature without arcs would otherwise take no notice of the features that were seen.
        if tabulator.roles.iter().any(|role| matches!(role, Role::Seen(_))) {
            for (&at, &size) in kept.iter().zip(&sizes).filter(|&(&at, _)| !is_linked(parents[at])) {
                fit.tables[parents[at]] = TablePosterior::Fixed(tabulator.shares(at, size));
            }
        }
        sampling_error = is_sampled.then(|| 0.5 / (tabulator.completions as f64).sqrt());
    }
    fit.network = Arc::new(Network::new(nodes, Some(target))?);
    Ok(sampling_error)
}

/// A node's part in a question.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Idle,
    /// It is asked about, or has a state ruled out.
    Kept,
    Seen(u16),
    Set(u16),
}

fn roles(network: &Network, findings: &[Finding], names: &[&str]) -> Result<Vec<Role>> {
    let mut roles = vec![Role::Idle; network.nodes().len()];
    names.iter().filter_map(|name| network.find(name)).for_each(|node| roles[node] = Role::Kept);
    for finding in findings {
        let node = node_of(network, finding.variable)?;
        let state = find_state(network.variable(node), finding.state)? as u16;
        roles[node] = match finding.relation {
            Relation::Is => Role::Seen(state),
            Relation::IsNot => Role::Kept,
            Relation::Do => Role::Set(state),
        };
    }
    Ok(roles)
}

fn too_wide() -> Error {
    let limit = limits::COMBINATIONS;
    Error::limit(format!("the part of the logistic table that this query needs passes the limit of {limit} cells"))
        .help("name fewer features after `of`, or give the states of those that have arcs of their own")
}

struct Tabulator<'a> {
    table: &'a LogisticFit,
    forecaster: Forecaster<'a>,
    /// By parent.
    roles: Vec<Role>,
    completions: usize,
}

impl<'a> Tabulator<'a> {
    /// `rows` is how many rows share the effort.
    fn new(table: &'a LogisticFit, roles: Vec<Role>, rows: usize) -> Self {
        // A vector instruction adds about four draws of a term in a unit of work.
        let afforded = 4.0 * INTERVAL_WORK / (rows * table.tables.len() * table.classes) as f64;
        let draws = ((afforded / SINGLE_ROW_COMPLETIONS as f64) as usize).clamp(FEWEST_DRAWS, EXACT_DRAWS);
        let completions = ((afforded / draws as f64) as usize).clamp(COMPLETIONS, SINGLE_ROW_COMPLETIONS);
        Self { table, forecaster: Forecaster::new(table, draws), roles, completions }
    }

    /// The parents' states as far as they were seen. One that was set says nothing about the others.
    fn seen(&self) -> Vec<u16> {
        self.roles.iter().map(|role| if let Role::Seen(state) = role { *state } else { MISSING }).collect()
    }

    /// The target's table over the `kept` parents, and whether completions were sampled.
    fn cells(&self, kept: &[usize], sizes: &[usize], rows: usize) -> (TablePosterior, bool) {
        let row = |out: &mut RowDraws, mut index: usize| {
            checkpoint();
            let mut states = self.seen();
            for (&at, size) in kept.iter().zip(sizes).rev() {
                (states[at], index) = ((index % size) as u16, index / size);
            }
            self.probabilities(&states, out)
        };
        let (rows, sampled): (Vec<Vec<f64>>, Vec<bool>) =
            (0..rows).into_par_iter().map_init(RowDraws::default, row).unzip();
        let (draws, classes) = (self.forecaster.draws(), self.table.classes);
        let log = |(draw, cell): (usize, usize)| rows[cell / classes][cell % classes * draws + draw].ln();
        let cells = match draws {
            1 => TablePosterior::Fixed(rows.concat()),
            _ => TablePosterior::Draws(Array2::from_shape_fn((draws, rows.len() * classes), log)),
        };
        (cells, sampled.contains(&true))
    }

    /// Class by draw, and whether completions were sampled.
    fn probabilities(&self, states: &[u16], out: &mut RowDraws) -> (Vec<f64>, bool) {
        if !self.roles.iter().any(|role| matches!(role, Role::Set(_))) {
            let is_sampled = self.forecaster.predict(states, |_| Gap::Unasked, self.completions, out);
            return (out.probabilities.clone(), is_sampled);
        }
        let mut total = vec![0.0; self.table.classes * self.forecaster.draws()];
        let is_sampled = self.complete(states, |filled, chance| {
            let set = |(role, &state): (&Role, &u16)| if let Role::Set(set) = role { *set } else { state };
            let row: Vec<u16> = self.roles.iter().zip(filled).map(set).collect();
            self.forecaster.predict(&row, |_| Gap::Unasked, 1, out);
            add_scaled(&mut total, chance, &out.probabilities);
        });
        (total, is_sampled)
    }

    /// One parent's distribution given those that were seen. No state is left impossible by the luck of a sample.
    fn shares(&self, parent: usize, size: usize) -> Vec<f64> {
        const TRACE: f64 = 1e-12;
        let mut shares = vec![TRACE / size as f64; size];
        self.complete(&self.seen(), |filled, chance| shares[usize::from(filled[parent])] += (1.0 - TRACE) * chance);
        shares
    }

    fn complete(&self, states: &[u16], found: impl FnMut(&[u16], f64)) -> bool {
        self.table.tree.complete(states, self.completions, &mut stream(0, "completions", 0), found)
    }
}
