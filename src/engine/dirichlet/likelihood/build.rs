//! Compiling rows to a [`Likelihood`]. Equal patterns, and equal surroundings of a missing cell, are stored once.

use std::rc::Rc;
use std::sync::Arc;

use bnql_base::diagnostic::{Error, Result};
use bnql_base::limits;
use bnql_model::data::{MISSING, Rows};
use bnql_model::ir::Network;
use rustc_hash::FxHashMap;

use super::component::{Component, Factorisation, Group};
use super::{Likelihood, LikelihoodKind, Outcome};
use crate::dirichlet::rows::{check_possible, for_each_row};
use crate::eliminate::Plan;
use crate::softmax::{Lookup, Softmax};

impl Likelihood {
    pub fn new(network: &Network, rows: &Rows, kind: LikelihoodKind) -> Result<Self> {
        check_possible(network, rows)?;
        let mut builder = Builder::new(network, kind, true);
        match counted_nodes(network, rows, kind) {
            Some(nodes) => {
                for node in nodes {
                    let family: Vec<_> = network.family(node).map(|member| network.variable(member)).collect();
                    builder.counts[network.cells(node)].copy_from_slice(&rows.counts(&family)?);
                }
            }
            None => for_each_row(network, rows, |row, weight, _| builder.add(row, weight))?,
        }
        Ok(builder.finish())
    }

    /// The conditional closure with every labelled row among the outcomes, and none among the counts.
    pub fn pointwise(network: &Network, rows: &Rows) -> Result<Self> {
        let mut builder = Builder::new(network, LikelihoodKind::Conditional, false);
        for_each_row(network, rows, |row, weight, _| builder.add(row, weight))?;
        Ok(builder.finish())
    }
}

/// The nodes whose contingency tables are the whole closure, when that is plain without looking at each row.
fn counted_nodes(network: &Network, rows: &Rows, kind: LikelihoodKind) -> Option<Vec<usize>> {
    let is_complete = |node: usize| rows.missing(network.variable(node)) == 0;
    let is_leaf = |node: usize| network.children(node).is_empty();
    let nodes = 0..network.nodes().len();
    let only_leaves_missing = || nodes.clone().all(|node| is_leaf(node) || is_complete(node));
    let is_observable = |node: &usize| rows.missing(network.variable(*node)) < rows.total();
    match (kind, network.target()) {
        (LikelihoodKind::Conditional, Some(target)) => {
            (is_leaf(target) && network.family(target).all(is_complete)).then(|| vec![target])
        }
        (LikelihoodKind::Features, Some(target)) => (is_leaf(target) && only_leaves_missing())
            .then(|| nodes.clone().filter(|&node| node != target).filter(is_observable).collect()),
        _ => only_leaves_missing().then(|| nodes.clone().filter(is_observable).collect()),
    }
}

/// A factorisation, with the index of each of its groups among the builder's.
type Routes = Rc<(Factorisation, Vec<usize>)>;

/// A group's plan, and its lanes so far.
struct GroupLanes {
    plan: Arc<Plan>,
    width: usize,
    /// From the base cells of the factors to the place of the results.
    known: FxHashMap<Box<[u32]>, u32>,
}

pub(in crate::dirichlet) struct Builder<'a> {
    network: &'a Network,
    kind: LikelihoodKind,
    conjugate: bool,
    counts: Vec<f64>,
    /// One coefficient for each value; it grows as components add results.
    linear: Vec<f64>,
    factorisations: FxHashMap<Vec<bool>, Routes>,
    groups: FxHashMap<Group, usize>,
    lanes: Vec<GroupLanes>,
    workspace_cells: usize,
    /// For the target and its children, their column in a pattern and the target's stride in their table.
    columns: Vec<(usize, u32)>,
    patterns: FxHashMap<Box<[Lookup]>, usize>,
    /// Rows by pattern and class. A summed-out target has the class `MISSING`.
    outcomes: FxHashMap<(usize, u16), f64>,
    missing_cells: Vec<bool>,
    pattern: Vec<Lookup>,
    bases: Vec<u32>,
}

impl<'a> Builder<'a> {
    pub fn new(network: &'a Network, kind: LikelihoodKind, conjugate: bool) -> Self {
        let mut columns = vec![(0, 0); network.nodes().len()];
        let mut pattern = Vec::new();
        if let Some(target) = network.target() {
            for table in network.logit_tables(target) {
                columns[table.node] = (pattern.len(), table.stride as u32);
                pattern.push(Lookup::NONE);
            }
        }
        Self {
            network,
            kind,
            conjugate,
            counts: vec![0.0; network.total_cells()],
            linear: vec![0.0; network.total_cells()],
            factorisations: FxHashMap::default(),
            groups: FxHashMap::default(),
            lanes: Vec::new(),
            workspace_cells: 0,
            columns,
            patterns: FxHashMap::default(),
            outcomes: FxHashMap::default(),
            missing_cells: Vec::new(),
            pattern,
            bases: Vec::new(),
        }
    }

    pub fn add(&mut self, row: &[u16], weight: f64) -> Result<()> {
        let (network, target) = (self.network, self.network.target());
        let class = target.filter(|_| self.kind == LikelihoodKind::Conditional).map(|target| row[target]);
        if class == Some(MISSING) {
            return Ok(());
        }
        let routes = self.routes(row)?;
        let (factors, indices) = &*routes;
        for &node in &factors.counted {
            self.counts[network.cells(node).start + network.cell(node, |member| row[member].into())] += weight;
        }
        self.pattern.fill(Lookup::NONE);
        for &node in &factors.by_class {
            let cell = network.cell(node, |member| if Some(member) == target { 0 } else { row[member].into() });
            let (column, stride) = self.columns[node];
            self.pattern[column] = Lookup { base: (network.cells(node).start + cell) as u32, stride };
        }
        for (group, &index) in factors.groups.iter().zip(indices) {
            let base = self.result_of(index, row)?;
            match group.by_class {
                Some(node) => self.pattern[self.columns[node].0] = Lookup { base, stride: 1 },
                None => self.linear[base as usize] += weight,
            }
        }
        if factors.has_pattern {
            let next = self.patterns.len();
            let known = self.patterns.get(&self.pattern[..]).copied();
            let pattern = known.unwrap_or_else(|| *self.patterns.entry(self.pattern[..].into()).or_insert(next));
            *self.outcomes.entry((pattern, class.unwrap_or(MISSING))).or_default() += weight;
        }
        Ok(())
    }

    fn routes(&mut self, row: &[u16]) -> Result<Routes> {
        self.missing_cells.clear();
        self.missing_cells.extend(row.iter().map(|&state| state == MISSING));
        if let Some(routes) = self.factorisations.get(&self.missing_cells) {
            return Ok(routes.clone());
        }
        let factors = Factorisation::new(self.network, self.kind, &self.missing_cells, self.conjugate);
        let indices = factors.groups.iter().map(|group| self.index_of(group)).collect::<Result<_>>()?;
        let routes = Rc::new((factors, indices));
        // In a wide table with scattered missing cells, nearly every row has a factorisation of its own.
        if self.factorisations.len() * row.len() < 1 << 22 {
            self.factorisations.insert(self.missing_cells.clone(), routes.clone());
        }
        Ok(routes)
    }

    fn index_of(&mut self, group: &Group) -> Result<usize> {
        if let Some(&index) = self.groups.get(group) {
            return Ok(index);
        }
        let keep: Vec<usize> = group.by_class.and(self.network.target()).into_iter().collect();
        let plan = Plan::new(
            self.network,
            &group.cluster.nodes,
            |node| group.cluster.missing_cells.binary_search(&node).is_err(),
            &keep,
        )?;
        let width = keep.first().map_or(1, |&target| self.network.size(target));
        self.groups.insert(group.clone(), self.lanes.len());
        self.lanes.push(GroupLanes { plan: Arc::new(plan), width, known: FxHashMap::default() });
        Ok(self.lanes.len() - 1)
    }

    /// Where the results of a group in this row's surroundings go.
    fn result_of(&mut self, index: usize, row: &[u16]) -> Result<u32> {
        let lanes = &mut self.lanes[index];
        let factors = lanes.plan.factors().iter();
        self.bases.clear();
        self.bases
            .extend(factors.map(|f| (self.network.cells(f.node).start + f.base(|member| row[member].into())) as u32));
        if let Some(&at) = lanes.known.get(&self.bases[..]) {
            return Ok(at);
        }
        self.workspace_cells += lanes.plan.cells();
        if self.workspace_cells > limits::FACTOR_CELLS {
            let names: Vec<&str> =
                lanes.plan.summed().take(10).map(|node| &*self.network.variable(node).name).collect();
            let (names, limit) = (names.join("`, `"), limits::FACTOR_CELLS);
            return Err(Error::limit(format!(
                "summing `{names}` out of all the rows passes the limit of {limit} cells"
            ))
            .help("use fewer rows, fewer states, or fewer arcs around the variables that are missing or hidden"));
        }
        let at = self.linear.len() as u32;
        self.linear.resize(self.linear.len() + lanes.width, 0.0);
        lanes.known.insert(self.bases[..].into(), at);
        Ok(at)
    }

    pub fn finish(mut self) -> Likelihood {
        let values = self.linear.len();
        let mut used = vec![false; values];
        used[self.counts.len()..].fill(true);
        let components: Vec<Component> = std::mem::take(&mut self.lanes).into_iter().flat_map(components).collect();
        components.iter().flat_map(Component::cells).for_each(|cell| used[cell] = true);
        let (softmax, outcomes) = self.softmax(&mut used).unzip();
        let linear = (0..values).filter(|&at| used[at]).map(|at| (at as u32, self.linear[at])).collect();
        let outcomes = outcomes.unwrap_or_default();
        Likelihood { kind: self.kind, counts: self.counts, linear, components, softmax, outcomes, values }
    }

    /// Builds the softmax, and adds the linear terms that go with it.
    fn softmax(&mut self, used: &mut [bool]) -> Option<(Softmax, Vec<Outcome>)> {
        let classes = self.network.size(self.network.target().filter(|_| !self.patterns.is_empty())?);
        let (count, width) = (self.patterns.len(), self.pattern.len());
        // Scatter neighbouring rows, which would otherwise wait on each other's updates to the same slot.
        let mut order: Vec<(Box<[Lookup]>, usize)> = std::mem::take(&mut self.patterns).into_iter().collect();
        order.sort_unstable_by_key(|&(_, pattern)| (pattern as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let (mut places, mut leaves) = (vec![0; count], Vec::with_capacity(count * width));
        for (place, (pattern, first_seen)) in order.into_iter().enumerate() {
            places[first_seen] = place;
            leaves.extend(pattern);
        }
        let outcome =
            |(&(pattern, class), &rows)| Outcome { pattern: places[pattern], class: usize::from(class), rows };
        let mut outcomes: Vec<Outcome> = self.outcomes.iter().map(outcome).collect();
        outcomes.sort_unstable_by_key(|outcome| (outcome.pattern, outcome.class));

        let is_conditional = self.kind == LikelihoodKind::Conditional;
        let mut totals = vec![0.0; count];
        let mut marked = vec![false; used.len()];
        for outcome in &outcomes {
            totals[outcome.pattern] += outcome.rows;
            for leaf in leaves[outcome.pattern * width..][..width].iter().filter(|&&leaf| leaf != Lookup::NONE) {
                if !std::mem::replace(&mut marked[leaf.at(0)], true) {
                    (0..classes).for_each(|class| used[leaf.at(class)] = true);
                }
                // The softmax works relative to the first class, so that class's logit is put back here.
                self.linear[leaf.at(0)] += if is_conditional { -outcome.rows } else { outcome.rows };
                if is_conditional {
                    self.linear[leaf.at(outcome.class)] += outcome.rows;
                }
            }
        }
        outcomes.retain(|_| is_conditional);
        Some((Softmax::new(classes, &leaves, totals, used.len()), outcomes))
    }
}

/// Splits a group's lanes into runs that suit the cache.
fn components(lanes: GroupLanes) -> Vec<Component> {
    let mut known: Vec<(Box<[u32]>, u32)> = lanes.known.into_iter().collect();
    known.sort_unstable_by_key(|&(_, result)| result);
    let component = |run: &[(Box<[u32]>, u32)]| Component {
        plan: lanes.plan.clone(),
        width: lanes.width,
        bases: (0..lanes.plan.factors().len())
            .flat_map(|factor| run.iter().map(move |(bases, _)| bases[factor]))
            .collect(),
        results: run.iter().map(|&(_, result)| result).collect(),
    };
    known.chunks(lanes.plan.comfortable_lanes()).map(component).collect()
}
