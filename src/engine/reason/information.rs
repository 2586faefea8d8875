//! The mutual information between one variable and each of the others, given the evidence: the entropy that observing
//! the other is expected to remove.

use std::ops::Range;

use bnql_base::diagnostic::{Error, Result};
use bnql_base::limits;
use bnql_base::math::sort::Order;
use bnql_model::data::MISSING;
use bnql_model::ir::{Network, Variable};
use rustc_hash::FxHashMap;
use rustc_hash::FxHashSet;

use super::case::{Case, node_of};
use super::joint::{places, shared_variable};
use super::pooling::{Component, Conditioned, Inquiry, consult, forward, summarise};
use crate::eliminate::{Plan, Workspace, ancestral};
use crate::fit::summary::Summary;
use crate::run::Effort;
use crate::tables::Tables;

/// Below this many nats, what is left is the rounding of an exact zero.
const NOISE: f64 = 1e-13;

pub struct Ranking {
    /// Of the variable asked about, given the evidence.
    pub entropy: f64,
    /// The most informative first.
    pub variables: Vec<(String, Summary)>,
}

pub fn information(case: &Case, name: &str, effort: Effort) -> Result<Ranking> {
    let mut ranking = if case.has_only_cells() {
        of_some(case, name, None, effort)?
    } else {
        // A logistic table can be written out for only one feature at a time.
        let (mut others, mut seen) = (Vec::new(), FxHashSet::from_iter([name]));
        for (_, fit) in case.fit.fitted.networks() {
            others.extend(
                case.open(&fit.network).map(|node| &*fit.network.variable(node).name).filter(|it| seen.insert(it)),
            );
        }
        let mut ranking = of_some(&*case.about(&[name], 1)?, name, Some(name), effort)?;
        for other in &others {
            let pair = of_some(&*case.about(&[name, other], others.len())?, name, Some(other), effort)?;
            ranking.variables.extend(pair.variables);
        }
        ranking
    };
    ranking.variables.order_descending(|it| it.1.mean);
    Ok(ranking)
}

/// In the order of the network: of every other variable, or of `only` one.
fn of_some(case: &Case, name: &str, only: Option<&str>, effort: Effort) -> Result<Ranking> {
    let asked = shared_variable(case, name)?;
    let components = consult(case, |fit| Pairs::new(case, &fit.network, name, only))?;
    let (mut names, mut slots) = (Vec::new(), FxHashMap::default());
    for one in &components {
        for other in one.inquiry.others.iter().map(|&node| &*one.fit.network.variable(node).name) {
            slots.entry(other).or_insert_with(|| {
                names.push(other);
                names.len() - 1
            });
        }
    }
    // A variable that a member lacks tells it nothing.
    let statistics = |index: usize, cells: &[f64]| {
        let (Component { fit, inquiry, .. }, mut values) = (&components[index], vec![0.0; names.len()]);
        for &node in &inquiry.others {
            let variable = fit.network.variable(node);
            values[slots[&*variable.name]] = mutual_information(&cells[inquiry.cells(node)], variable.size());
        }
        values
    };
    let mut means = vec![0.0; names.len()];
    for (index, one) in components.iter().enumerate() {
        means.iter_mut().zip(statistics(index, &one.cells)).for_each(|(mean, own)| *mean += one.share * own);
    }
    if components.len() > 1 {
        for (mean, other) in means.iter_mut().zip(&names) {
            *mean = of_mixture(case, &components, &asked, other).unwrap_or(*mean);
        }
    }
    let summaries = summarise(case, &components, &means, effort, statistics);
    let variables = names.iter().map(|&name| name.to_owned()).zip(summaries).collect();

    let mut classes = vec![0.0; asked.size()];
    for one in &components {
        let places = places([(&asked, one.fit.network.variable(one.inquiry.asked))]);
        places.into_iter().zip(&one.cells).for_each(|(class, own)| classes[class] += one.share * own);
    }
    let entropy = classes.iter().filter(|&&p| p > 0.0).map(|p| -p * p.ln()).sum::<f64>();
    Ok(Ranking { entropy: if entropy < NOISE { 0.0 } else { entropy }, variables })
}

/// The information in the members' mixed table of a pair, if they all have `other` and bin it alike.
fn of_mixture(case: &Case, components: &[Component<Pairs>], asked: &Variable, other: &str) -> Option<f64> {
    let other = shared_variable(case, other).ok()?;
    let mut table = vec![0.0; asked.size() * other.size()];
    for Component { fit, inquiry, share, cells } in components {
        let node = fit.network.find(&other.name)?;
        let places = places([(asked, fit.network.variable(inquiry.asked)), (&other, fit.network.variable(node))]);
        places.into_iter().zip(&cells[inquiry.cells(node)]).for_each(|(place, cell)| table[place] += share * cell);
    }
    Some(mutual_information(&table, other.size()))
}

/// Between the rows and the columns of a table of probabilities.
fn mutual_information(table: &[f64], width: usize) -> f64 {
    let mut columns = vec![0.0; width];
    table.chunks(width).for_each(|row| columns.iter_mut().zip(row).for_each(|(sum, cell)| *sum += cell));
    let of_row = |row: &[f64]| {
        let total: f64 = row.iter().sum();
        let filled = row.iter().zip(&columns).filter(|(cell, _)| **cell > 0.0);
        filled.map(|(cell, column)| cell * ((cell / total).ln() - column.ln())).sum::<f64>()
    };
    let information: f64 = table.chunks(width).map(of_row).sum();
    if information < NOISE { 0.0 } else { information }
}

// The joint distribution of one variable with each of the others, given the evidence.
//
// With the variable y fixed at one of its states, the gradient of an elimination holds the distribution of every other
// variable (Darwiche 2003). So all the pairs cost one forward and one backward run for each state of y.

/// A plan for the whole network with up to this many cells is used without looking for a cheaper way.
const SMALL_PLAN: usize = 1 << 20;

/// The distribution of the variable asked about, and then its joint table with each other unobserved variable.
pub(super) struct Pairs<'a> {
    network: &'a Network,
    pub asked: usize,
    pub others: Vec<usize>,
    states: Vec<u16>,
    /// Where each node's table starts in an answer, and then the total.
    starts: Vec<usize>,
    eliminations: Vec<Elimination>,
}

/// A plan, and which of its factors are the tables of nodes whose distributions it is run for.
struct Elimination {
    plan: Plan,
    is_read: Vec<bool>,
}

impl<'a> Pairs<'a> {
    pub fn new(case: &Case, network: &'a Network, name: &str, only: Option<&str>) -> Result<Self> {
        let (asked, states) = (node_of(network, name)?, case.states(network)?);
        let is_fixed = |node: usize| node == asked || states[node] != MISSING;
        let is_wanted = |&node: &usize| node != asked && only.is_none_or(|only| network.variable(node).name == only);
        let others: Vec<usize> = case.open(network).filter(is_wanted).collect();
        let is_other = |node: usize| others.binary_search(&node).is_ok();
        let mut starts = vec![network.size(asked)];
        for node in 0..states.len() {
            starts.push(starts[node] + if is_other(node) { network.size(asked) * network.size(node) } else { 0 });
        }
        if starts[states.len()] > limits::FACTOR_CELLS {
            let message =
                format!("the tables of `{name}` with each variable pass the limit of {} cells", limits::FACTOR_CELLS);
            return Err(Error::limit(message).help("use fewer states"));
        }

        Ok(Self { eliminations: eliminations(network, &is_fixed, &is_other)?, network, asked, others, states, starts })
    }

    /// Where a node's table with the variable asked about lies in an answer.
    pub fn cells(&self, node: usize) -> Range<usize> {
        self.starts[node]..self.starts[node + 1]
    }
}

/// One elimination of the whole network, or if that costs more, one for each childless node and its ancestors.
fn eliminations(
    network: &Network,
    is_fixed: &dyn Fn(usize) -> bool,
    is_other: &dyn Fn(usize) -> bool,
) -> Result<Vec<Elimination>> {
    let count = network.nodes().len();
    let elimination = |included: &[bool], is_done: &mut [bool]| -> Result<Elimination> {
        let nodes: Vec<usize> = (0..count).filter(|&node| included[node]).collect();
        let is_read =
            nodes.iter().map(|&node| !std::mem::replace(&mut is_done[node], true) && is_other(node)).collect();
        Ok(Elimination { plan: Plan::new(network, &nodes, is_fixed, &[])?, is_read })
    };
    let needed = ancestral(network, |node| is_fixed(node) || is_other(node));
    let whole = elimination(&needed, &mut vec![false; count]);
    let budget = whole.as_ref().map_or(usize::MAX, |whole| whole.plan.cells());
    let (mut parts, mut is_done, mut cells) = (Vec::new(), vec![false; count], 0);
    for &leaf in network.order().iter().rev() {
        if budget <= SMALL_PLAN || cells >= budget {
            return Ok(vec![whole?]);
        }
        if needed[leaf] && !is_done[leaf] {
            match elimination(&ancestral(network, |node| node == leaf || is_fixed(node)), &mut is_done) {
                Ok(part) => parts.push(part),
                Err(error) => return whole.map(|whole| vec![whole]).map_err(|_| error),
            }
            cells += parts[parts.len() - 1].plan.cells();
        }
    }
    Ok(parts)
}

impl Inquiry for Pairs<'_> {
    fn workspace_cells(&self) -> usize {
        self.eliminations.iter().map(|elimination| elimination.plan.cells()).max().unwrap_or(0)
            + self.starts[self.states.len()]
    }

    fn work(&self) -> usize {
        2 * self.network.size(self.asked)
            * self.eliminations.iter().map(|elimination| elimination.plan.cells()).sum::<usize>()
    }

    fn answer(&self, tables: &Tables, lanes: Range<usize>, workspace: &mut Workspace) -> Vec<Conditioned> {
        let (classes, width, mut states) = (self.network.size(self.asked), lanes.len(), self.states.clone());
        // Cell by lane: log p(class, evidence), and then each p(state | class, evidence).
        let mut found = vec![0.0; self.starts[states.len()] * width];
        for class in 0..classes {
            states[self.asked] = class as u16;
            for Elimination { plan, is_read } in &self.eliminations {
                let logs = forward(plan, &states, tables, lanes.clone(), workspace);
                found[class * width..][..width].copy_from_slice(&logs[..width]);
                plan.backward(workspace, &vec![1.0; width], |factor, offset, chances| {
                    if is_read[factor] {
                        // A node is the last axis of its own table, and the observed axes move it by whole rows.
                        let node = plan.factors()[factor].node;
                        let size = self.network.size(node);
                        let cell = self.starts[node] + class * size + offset % size;
                        found[cell * width..][..width].iter_mut().zip(chances).for_each(|(sum, chance)| *sum += chance);
                    }
                });
            }
        }
        let lane = |lane: usize| {
            let cell = |cell: usize| found[cell * width + lane];
            let mut answer = Conditioned::from_logs((0..classes).map(cell).collect());
            for &node in &self.others {
                for (index, place) in self.cells(node).enumerate() {
                    answer.cells.push(answer.cells[index / self.network.size(node)] * cell(place));
                }
            }
            answer
        };
        (0..width).map(lane).collect()
    }
}
