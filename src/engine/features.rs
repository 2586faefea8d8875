//! The model of the features of a logistic table: a learned graph over those that the model gives no arcs, and over
//! whether each is missing.
//!
//! The graph starts as the tree of Chow and Liu (1968). A feature then takes further parents from among the common
//! neighbours of those that it has, which keeps the graph chordal, and so keeps elimination cheap. Arcs join groups of
//! states, since few tables could fill the cells of two finely binned numbers.

use std::sync::Arc;

use bnql_base::cancel::checkpoint;
use bnql_base::diagnostic::Result;
use bnql_base::math::normalised;
use bnql_base::math::sort::Order;
use bnql_base::random::stream;
use bnql_model::data::UNKNOWN;
use bnql_model::data::{MISSING, Rows};
use bnql_model::ir::{Cpt, MISSING_STATE, Network, Node, Role, TableKind, Variable};
use rand::RngExt;
use rustc_hash::FxHashSet;

use crate::eliminate::impute::Imputer;
use crate::eliminate::product::RowScratch;
use crate::grid::Runs;
use crate::policy::features as policy;
use crate::tables::TablePosterior;

/// The distinct training rows, by class with the unlabelled last, and then by a hash that shuffles them. Nothing about
/// them depends on the order of the table.
pub struct Examples {
    /// For each node, a state or [`MISSING`] a row. It is empty for a node that no path joins to the target.
    pub columns: Vec<Vec<u16>>,
    pub counts: Vec<f64>,
}

/// A parent of the target, or whether it is missing, with its place in the learned graph.
pub struct Vertex {
    pub node: usize,
    pub is_indicator: bool,
    /// The rows in each state.
    pub counts: Vec<f64>,
    /// The group of each state. If there are as many groups as states, each state is its own.
    pub group_of: Vec<u16>,
    /// Other vertices.
    pub parents: Vec<usize>,
}

/// The declared network with the learned arcs and nodes. The indicators follow the target's declared parents.
pub struct FeatureModel {
    pub network: Arc<Network>,
    pub tables: Vec<TablePosterior>,
    /// For each vertex, the node that its arcs join.
    carriers: Vec<usize>,
}

impl Examples {
    pub fn of(network: &Network, target: usize, rows: &Rows) -> Result<Self> {
        let read = |(node, is_joined)| if is_joined { rows.states(network.variable(node)) } else { Ok(Vec::new()) };
        let columns = network.joined_to(target).into_iter().enumerate().map(read).collect::<Result<Vec<_>>>()?;
        let mut hashes = vec![0u64; rows.len()];
        for column in columns[..target].iter().chain(&columns[target + 1..]) {
            for (hash, &state) in hashes.iter_mut().zip(column) {
                *hash = (hash.rotate_left(26) ^ (u64::from(state) + 1)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            }
        }
        let keys = hashes.into_iter().zip(&columns[target]).map(|(hash, &class)| u64::from(class) << 48 | hash >> 16);
        let mut order: Vec<(u64, usize)> = keys.zip(0..).collect();
        let cells = |row: usize| columns.iter().map(move |column| column.get(row));
        order.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| cells(a.1).cmp(cells(b.1))));
        let masses: Vec<f64> = rows.masses().collect();
        let runs = order.chunk_by(|a, b| a.0 == b.0 && cells(a.1).eq(cells(b.1)));
        let (firsts, counts): (Vec<usize>, Vec<f64>) =
            runs.map(|run| (run[0].1, run.iter().map(|&(_, row)| masses[row]).sum::<f64>())).unzip();
        let pick = |column: Vec<u16>| firsts.iter().map_while(|&row| column.get(row).copied()).collect();
        Ok(Self { columns: columns.into_iter().map(pick).collect(), counts })
    }

    /// One row, by node of a network that may have indicators too.
    pub fn read(&self, row: usize, network: &Network, states: &mut Vec<u16>) {
        states.clear();
        states.extend(self.columns.iter().map(|column| column.get(row).copied().unwrap_or(MISSING)));
        states.resize(network.nodes().len(), MISSING);
        network.target().inspect(|&target| states[target] = MISSING);
        mark_missing(network, states);
    }
}

/// Sets the indicators from a row's codes, by node. A cell that is unknown leaves its indicator unobserved.
pub fn mark_missing(network: &Network, codes: &mut [u16]) {
    for (node, role) in network.roles().iter().enumerate() {
        if let &Role::Missing { of } = role {
            codes[node] = if codes[of] == UNKNOWN { MISSING } else { u16::from(codes[of] == MISSING) };
        }
    }
}

/// Whether the model leaves a parent of the target to the learned graph: it has no other arc, and no stated table.
pub fn is_free(declared: &Network, node: usize) -> bool {
    let has_plain_prior = matches!(declared.nodes()[node].cpt, Cpt::Dirichlet(_) | Cpt::Bdeu(_));
    has_plain_prior && declared.parents(node).is_empty() && declared.children(node).len() == 1
}

impl Vertex {
    fn new(node: usize, variable: &Variable, examples: &Examples) -> Self {
        let mut counts = vec![0.0; variable.size()];
        for (&state, count) in examples.columns[node].iter().zip(&examples.counts).filter(|it| *it.0 != MISSING) {
            counts[usize::from(state)] += count;
        }
        let (ordered, rows) = (variable.ordered_states(), counts.iter().sum::<f64>());
        let (fewest, most) = policy::ORDERED_GROUPS;
        let runs = ((rows / policy::ROWS_A_CELL).sqrt() as usize).clamp(fewest, most).min(ordered);
        let mut labels: Vec<usize> = (ordered..counts.len()).collect();
        if labels.len() > policy::LABEL_GROUPS + 1 {
            labels.order_descending(|&label| counts[label]);
        }
        let mut group_of: Vec<u16> = (0..counts.len()).map(|state| (state * runs / ordered.max(1)) as u16).collect();
        for (rank, label) in labels.into_iter().enumerate() {
            group_of[label] = (runs + rank.min(policy::LABEL_GROUPS)) as u16;
        }
        Self { node, is_indicator: false, counts, group_of, parents: Vec::new() }
    }

    pub fn indicator(node: usize, present: f64, missing: f64) -> Self {
        Self { node, is_indicator: true, counts: vec![present, missing], group_of: vec![0, 1], parents: Vec::new() }
    }

    pub fn groups(&self) -> usize {
        self.group_of.iter().max().map_or(0, |&last| usize::from(last) + 1)
    }

    /// Adds up a number for each state, group by group.
    pub fn totals(&self, values: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut totals = vec![0.0; self.groups()];
        self.group_of.iter().zip(values).for_each(|(&group, value)| totals[usize::from(group)] += value);
        totals
    }

    /// Its group in a row whose feature has this state, unless that is not known.
    fn group(&self, state: u16) -> Option<u16> {
        if self.is_indicator {
            Some(u16::from(state == MISSING))
        } else {
            self.group_of.get(usize::from(state)).copied()
        }
    }

    fn group_labels(&self, variable: &Variable) -> Vec<String> {
        let label = |group: usize| {
            let mut members = (0..variable.size()).filter(|&state| usize::from(self.group_of[state]) == group);
            match (members.next().unwrap_or(0), members.next_back()) {
                (only, None) => variable.states[only].clone(),
                (first, Some(last)) if last < variable.ordered_states() => {
                    Runs(std::iter::once(first..last + 1).collect()).label(variable, 0)
                }
                _ => "(the rest)".into(),
            }
        };
        (0..self.groups()).map(label).collect()
    }
}

impl FeatureModel {
    /// `tables` are the posteriors of the `declared` nodes.
    pub fn learn(declared: &Network, target: usize, tables: Vec<TablePosterior>, examples: &Examples) -> Result<Self> {
        let parents = declared.parents(target).iter();
        let mut vertices: Vec<Vertex> =
            parents.map(|&node| Vertex::new(node, declared.variable(node), examples)).collect();
        let rows: f64 = examples.counts.iter().sum();
        for index in 0..vertices.len() {
            let (node, present) = (vertices[index].node, vertices[index].counts.iter().sum());
            vertices.extend(
                examples.columns[node].contains(&MISSING).then(|| Vertex::indicator(node, present, rows - present)),
            );
        }
        Linker::new(&vertices, examples).link(&mut vertices, declared);
        let mut model = Self::new(declared, target, tables, &vertices)?;
        model.estimate(&vertices, target, examples)?;
        Ok(model)
    }

    /// The graph of some vertices, whose tables still wait for [`Self::set_counts`].
    pub fn new(
        declared: &Network,
        target: usize,
        mut tables: Vec<TablePosterior>,
        vertices: &[Vertex],
    ) -> Result<Self> {
        let (mut nodes, mut roles) = (declared.nodes().to_vec(), declared.roles().to_vec());
        let mut names: FxHashSet<String> = nodes.iter().map(|node| node.variable.name.clone()).collect();
        let mut is_linked: Vec<bool> = vertices.iter().map(|it| !it.parents.is_empty()).collect();
        vertices.iter().flat_map(|it| &it.parents).for_each(|&parent| is_linked[parent] = true);
        let alpha = |vertex: &Vertex| match declared.table(vertex.node) {
            TableKind::Dirichlet(prior) if !vertex.is_indicator => prior[0],
            TableKind::Dirichlet(_) | TableKind::Known(_) | TableKind::Logistic => 1.0,
        };
        let mut carriers = Vec::new();
        for (vertex, &is_linked) in vertices.iter().zip(&is_linked) {
            let (of, variable, carrier) = (vertex.node, declared.variable(vertex.node), nodes.len());
            let is_free = is_free(declared, of);
            if is_free && is_linked && !vertex.is_indicator {
                roles[of] = Role::Linked;
            }
            let (suffix, states, role) = if vertex.is_indicator {
                (MISSING_STATE, vec!["no".into(), "yes".into()], Role::Missing { of })
            } else if is_linked && vertex.groups() < variable.size() {
                ("(group)", vertex.group_labels(variable), Role::Group { of, group_of: vertex.group_of.clone() })
            } else {
                carriers.push(of);
                continue;
            };
            let mut name = format!("{} {suffix}", variable.name);
            while !names.insert(name.clone()) {
                name.push('_');
            }
            let own = Variable { hidden: true, ..Variable::labelled(name, states) };
            Network::table_cells(variable, [&own].into_iter())?;
            let membership = |group: usize, state: usize| f64::from(usize::from(vertex.group_of[state]) == group);
            let (groups, size) = (own.size(), variable.size());
            let (mut parents, mut cells) = (Vec::new(), Vec::new());
            if vertex.is_indicator {
                nodes[target].parents.push(carrier);
            } else if is_free {
                // The group comes first, and then the state within it.
                let table = |count: &dyn Fn(usize) -> f64| -> Vec<f64> {
                    (0..groups * size).map(|cell| membership(cell / size, cell % size) * count(cell % size)).collect()
                };
                let alpha = alpha(vertex);
                (nodes[of].parents, nodes[of].cpt) = (vec![carrier], Cpt::Expert(table(&|_| alpha)));
                tables[of] = TablePosterior::Dirichlet(table(&|state| alpha + vertex.counts[state]));
            } else {
                (parents, cells) =
                    (vec![of], (0..size * groups).map(|it| membership(it % groups, it / groups)).collect());
            }
            nodes.push(Node { variable: own, parents, cpt: Cpt::Known(cells.clone()) });
            tables.push(TablePosterior::Fixed(cells));
            roles.push(role);
            carriers.push(carrier);
        }
        for (vertex, &node) in vertices.iter().zip(&carriers) {
            if roles[node] == Role::Declared || !vertex.is_indicator && !is_free(declared, vertex.node) {
                continue;
            }
            // A root keeps its declared prior. A child's rows are shrunk towards its shares, which keeps those as they
            // are.
            let alpha = alpha(vertex);
            let mut row = vertex.totals(std::iter::repeat(alpha));
            if !vertex.parents.is_empty() {
                row = normalised(vertex.totals(vertex.counts.iter().map(|count| count + alpha)));
                row.iter_mut().for_each(|share| *share *= policy::PRIOR_ROWS * alpha);
            }
            nodes[node].parents = vertex.parents.iter().map(|&parent| carriers[parent]).collect();
            let cells =
                Network::table_cells(&nodes[node].variable, nodes[node].parents.iter().map(|&it| &nodes[it].variable))?;
            nodes[node].cpt = Cpt::Expert(row.repeat(cells / row.len()));
            tables[node] = TablePosterior::Dirichlet(row.repeat(cells / row.len()));
        }
        Ok(Self { network: Arc::new(Network::with_roles(nodes, roles, Some(target))?), tables, carriers })
    }

    /// The prior of a vertex's table, if that was learned here.
    fn prior(&self, vertex: usize) -> Option<&[f64]> {
        let node = self.carriers[vertex];
        match &self.network.nodes()[node].cpt {
            Cpt::Expert(prior) if self.network.roles()[node] != Role::Declared => Some(prior),
            _ => None,
        }
    }

    /// `counts` are the rows in each group of a vertex, for each configuration of its parents' groups.
    pub fn set_counts(&mut self, vertex: usize, counts: &[f64]) {
        if let Some(prior) = self.prior(vertex) {
            let posterior = prior.iter().zip(counts).map(|(prior, count)| prior + count).collect();
            self.tables[self.carriers[vertex]] = TablePosterior::Dirichlet(posterior);
        }
    }

    /// Counts each table from the rows that are complete in it. Where being missing depends on some value, those rows
    /// are no fair sample, and expectation maximisation corrects the shares.
    fn estimate(&mut self, vertices: &[Vertex], target: usize, examples: &Examples) -> Result<()> {
        let learned: Vec<usize> = (0..vertices.len()).filter(|&vertex| self.prior(vertex).is_some()).collect();
        let families: Vec<Vec<(&Vertex, usize)>> = (learned.iter())
            .map(|&at| {
                vertices[at].parents.iter().chain([&at]).map(|&it| (&vertices[it], vertices[it].groups())).collect()
            })
            .collect();
        // Whether a cell is missing is read from the row as it was `seen`, and its value from the row as it is
        // `filled`.
        let cell = |family: &[(&Vertex, usize)], seen: &dyn Fn(usize) -> u16, filled: &dyn Fn(usize) -> u16| {
            family.iter().try_fold(0, |cell, &(vertex, groups)| {
                let state = if vertex.is_indicator { seen(vertex.node) } else { filled(vertex.node) };
                Some(cell * groups + usize::from(vertex.group(state)?))
            })
        };
        let count = |family: &Vec<(&Vertex, usize)>| {
            let mut counts = vec![0.0; family.iter().map(|member| member.1).product()];
            for (row, count) in examples.counts.iter().enumerate() {
                let seen = |node: usize| examples.columns[node][row];
                cell(family, &seen, &seen).inspect(|&cell| counts[cell] += count);
            }
            counts
        };
        let complete: Vec<Vec<f64>> = families.iter().map(count).collect();
        learned.iter().zip(&complete).for_each(|(&vertex, counts)| self.set_counts(vertex, counts));

        let indicators = || vertices.iter().filter(|vertex| vertex.is_indicator);
        if indicators().flat_map(|vertex| &vertex.parents).all(|&parent| vertices[parent].is_indicator) {
            return Ok(());
        }
        let missing =
            |row: usize| indicators().map(|it| it.node).filter(move |&node| examples.columns[node][row] == MISSING);
        let incomplete: Vec<usize> = (0..examples.counts.len()).filter(|&row| missing(row).next().is_some()).collect();
        let (rng, scratch, mut states) = (&mut stream(0, "expectation", 0), &mut RowScratch::default(), Vec::new());
        for _ in 0..(policy::EM_ROWS / incomplete.len()).clamp(1, policy::EM_ROUNDS) {
            let (imputer, mut expected) = (Imputer::new(&self.network, target, &self.tables), complete.clone());
            for &row in &incomplete {
                checkpoint();
                examples.read(row, &self.network, &mut states);
                let (wanted, seen): (Vec<usize>, _) =
                    (missing(row).collect(), |node: usize| examples.columns[node][row]);
                let open: Vec<usize> =
                    (0..families.len()).filter(|&at| cell(&families[at], &seen, &seen).is_none()).collect();
                imputer.complete(&states, &wanted, policy::EM_WAYS, rng.random(), scratch)?.apply(
                    &mut states,
                    &wanted,
                    |filled, weight| {
                        for &at in &open {
                            cell(&families[at], &seen, &|node| filled[node])
                                .inspect(|&it| expected[at][it] += weight * examples.counts[row]);
                        }
                    },
                );
            }
            // A table is as certain as its complete rows make it.
            for ((&vertex, counts), complete) in learned.iter().zip(expected).zip(&complete) {
                let rows: f64 = complete.iter().sum();
                self.set_counts(vertex, &normalised(counts).iter().map(|share| share * rows).collect::<Vec<_>>());
            }
        }
        Ok(())
    }
}

/// A regular sample of the rows, on which the arcs are chosen.
struct Linker {
    /// For each vertex, its number of groups, and each row's group or else that number.
    columns: Vec<(usize, Vec<u8>)>,
    counts: Vec<f64>,
}

impl Linker {
    fn new(vertices: &[Vertex], examples: &Examples) -> Self {
        let (rows, pairs) = (examples.counts.len(), vertices.len() * (vertices.len() / 2).min(policy::NEAREST));
        let stride = (rows * pairs / policy::WORK + 1).min(rows / policy::FEWEST_ROWS + 1);
        let column = |vertex: &Vertex| {
            let (groups, states) = (vertex.groups(), examples.columns[vertex.node].iter().step_by(stride));
            (groups, states.map(|&state| vertex.group(state).unwrap_or(groups as u16) as u8).collect())
        };
        Self {
            columns: vertices.iter().map(column).collect(),
            counts: examples.counts.iter().copied().step_by(stride).collect(),
        }
    }

    /// Prim's algorithm, from the features that have declared arcs or else the most complete one. The indicators come
    /// last, so that no value has one for a parent. A vertex that is worth linking to none starts a tree of its own.
    fn link(&self, vertices: &mut [Vertex], declared: &Network) {
        let is_fixed = |vertex: &Vertex| !vertex.is_indicator && !is_free(declared, vertex.node);
        let mut waiting: Vec<usize> = (0..vertices.len()).collect();
        waiting.order_descending(|&at| if vertices[at].is_indicator { 0.0 } else { vertices[at].counts.iter().sum() });
        let mut gains: Vec<f64> = vertices.iter().map(|it| if is_fixed(it) { f64::INFINITY } else { 0.0 }).collect();
        let mut neighbours: Vec<Vec<usize>> = vec![Vec::new(); vertices.len()];
        while let Some(&first) = waiting.first() {
            checkpoint();
            let rivals =
                (0..waiting.len()).filter(|&at| vertices[waiting[at]].is_indicator == vertices[first].is_indicator);
            let best = rivals.rev().max_by(|&a, &b| gains[waiting[a]].total_cmp(&gains[waiting[b]]));
            let joined = waiting.remove(best.unwrap_or(0));
            while let Some(parent) = self.further_parent(vertices, joined, &neighbours) {
                vertices[joined].parents.push(parent);
            }
            for &parent in &vertices[joined].parents {
                neighbours[parent].push(joined);
                neighbours[joined].push(parent);
            }
            for &other in waiting.iter().take(policy::NEAREST) {
                let gain = self.gain(other, &[], joined);
                if gain > gains[other] {
                    (gains[other], vertices[other].parents) = (gain, vec![joined]);
                }
            }
        }
    }

    fn further_parent(&self, vertices: &[Vertex], child: usize, neighbours: &[Vec<usize>]) -> Option<usize> {
        let parents =
            Some(&vertices[child].parents).filter(|parents| (1..policy::MOST_PARENTS).contains(&parents.len()))?;
        let cells: usize = parents.iter().chain([&child]).map(|&vertex| self.columns[vertex].0).product();
        let fits = |&&other: &&usize| {
            cells * self.columns[other].0 <= policy::MOST_CELLS
                && parents.iter().all(|it| neighbours[other].contains(it))
        };
        let candidates = neighbours[parents[0]].iter().filter(fits).take(policy::CANDIDATES);
        let gains = candidates.map(|&other| (self.gain(child, parents, other), other)).filter(|it| it.0 > 0.0);
        gains.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, other)| other)
    }

    /// What a `new` parent adds to the log-likelihood of the rows that have the whole family, less its price: Akaike's,
    /// and more for being the best of many.
    fn gain(&self, child: usize, parents: &[usize], new: usize) -> f64 {
        let ((height, above), (width, below)) = (&self.columns[new], &self.columns[child]);
        let contexts: usize = parents.iter().map(|&parent| self.columns[parent].0).product();
        let mut counts = vec![0.0; contexts * height * width];
        for (row, ((&above, &below), count)) in above.iter().zip(below).zip(&self.counts).enumerate() {
            let within = |cell: usize, (size, group): (usize, u8)| {
                (usize::from(group) < size).then(|| cell * size + usize::from(group))
            };
            let context = parents.iter().map(|&it| (self.columns[it].0, self.columns[it].1[row])).try_fold(0, within);
            if let Some(cell) = context.and_then(|context| within(within(context, (*height, above))?, (*width, below)))
            {
                counts[cell] += count;
            }
        }
        let (information, freedom) = dependence(&counts, *height, *width);
        let price = freedom + (2.0 * self.columns.len() as f64).ln();
        information - price.max(policy::LEAST_INFORMATION * counts.iter().sum::<f64>())
    }
}

/// For tables of counts laid end to end, the log-likelihood ratio against independence of their rows and columns, which
/// is half the G statistic, and its degrees of freedom.
pub fn dependence(counts: &[f64], height: usize, width: usize) -> (f64, f64) {
    let (mut information, mut freedom) = (0.0, 0.0);
    for table in counts.chunks(height * width) {
        let across: Vec<f64> = table.chunks(width).map(|row| row.iter().sum()).collect();
        let down: Vec<f64> = (0..width).map(|column| table[column..].iter().step_by(width).sum()).collect();
        let total: f64 = across.iter().sum();
        for (cell, &count) in table.iter().enumerate().filter(|&(_, &count)| count > 0.0) {
            information += count * (count * total / (across[cell / width] * down[cell % width])).ln();
        }
        let free = |margin: &[f64]| margin.iter().filter(|&&count| count > 0.0).count().saturating_sub(1) as f64;
        freedom += free(&across) * free(&down);
    }
    (information, freedom)
}
