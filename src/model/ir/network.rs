//! A checked network: acyclic, within the size limits, with a table or a prior for every node.

use bnql_base::diagnostic::{Error, Result};
use bnql_base::limits;
use bnql_base::random::mix;

use super::Shape;
use super::graph::topological_order;
use super::logistic::Logistic;
use super::variable::Variable;

/// Where a node's probabilities come from.
///
/// Cells are laid out row by row. A row is one configuration of the parents, with the last parent changing fastest.
#[derive(Debug, Clone, PartialEq)]
pub enum Cpt {
    /// Learned, with this pseudo-count in every cell.
    Dirichlet(f64),
    /// Learned, with this total pseudo-count spread evenly over the cells.
    Bdeu(f64),
    /// Learned, with a pseudo-count for each cell. A cell whose count is zero keeps a probability of zero.
    Expert(Vec<f64>),
    /// Known probabilities. Each row sums to 1, and zeros are allowed.
    Known(Vec<f64>),
    /// Learned as a sum of terms. Only a target without children has one, and it has no cells.
    Logistic(Logistic),
}

/// What inference needs to know of a [`Cpt`], however its prior was written. Match on it with no wildcard, so that the
/// compiler lists every place that a new kind must handle.
pub enum TableKind<'a> {
    Known(&'a [f64]),
    /// Independent Dirichlet rows, with each cell's pseudo-count.
    Dirichlet(Vec<f64>),
    /// Learned apart from the other tables, which are those of [`Network::features`].
    Logistic,
}

/// How a network gives the probability of its target. Match on it with no wildcard, too.
pub enum TargetTable<'a> {
    /// By Bayes' rule from tables of cells. A network without a target is of this kind too.
    Cells,
    /// As a sum of terms. The target is this node, and has no children.
    Logistic(usize, &'a Logistic),
}

/// Why a node is in a network. Fitting a logistic table adds all but the first kind, to describe its features.
#[derive(Debug, Clone, PartialEq)]
pub enum Role {
    /// The model states its parents and its prior.
    Declared,
    /// A feature that the model gives no arcs, and whose arcs were learned.
    Linked,
    /// Which group of states another node is in. Learned arcs join groups where the states would be too many.
    Group { of: usize, group_of: Vec<u16> },
    /// Whether the cell of another node is missing: state 1 if so.
    Missing { of: usize },
}

#[derive(Debug, Clone, PartialEq)]
pub struct Node {
    pub variable: Variable,
    pub parents: Vec<usize>,
    pub cpt: Cpt,
}

/// A Bayesian network. [`Network::new`] is the only way to make one, so its invariants hold everywhere.
#[derive(Debug, Clone, PartialEq)]
pub struct Network {
    nodes: Vec<Node>,
    roles: Vec<Role>,
    target: Option<usize>,
    order: Vec<usize>,
    children: Vec<Vec<usize>>,
    /// Where each table starts when all are laid end to end, and then the total.
    offsets: Vec<usize>,
}

impl Network {
    pub fn new(nodes: Vec<Node>, target: Option<usize>) -> Result<Self> {
        Self::with_roles(nodes, Vec::new(), target)
    }

    /// The nodes past the end of `roles` are [declared](Role::Declared).
    pub fn with_roles(nodes: Vec<Node>, mut roles: Vec<Role>, target: Option<usize>) -> Result<Self> {
        roles.resize(nodes.len(), Role::Declared);
        if !(0..nodes.len()).all(|node| suits_role(&nodes, &roles, node, target)) {
            return Err(Error::new("a node that describes the features does not suit the one that it is about"));
        }
        if target.is_some_and(|target| target >= nodes.len()) {
            return Err(Error::new("the target is not a node of the network"));
        }
        let mut children = vec![Vec::new(); nodes.len()];
        for (index, node) in nodes.iter().enumerate() {
            for &parent in &node.parents {
                match children.get_mut(parent) {
                    Some(list) if list.last() != Some(&index) => list.push(index),
                    _ => return Err(Error::new(format!("`{}` has an unknown or repeated parent", node.variable.name))),
                }
            }
        }
        let order = topological_order(nodes.len(), |node| &nodes[node].parents).map_err(|cycle| {
            let names: Vec<&str> = cycle.iter().chain(&cycle[..1]).map(|&node| &*nodes[node].variable.name).collect();
            Error::new(format!("the arcs form a cycle: {}", names.join(" -> "))).help("remove or reverse one of them")
        })?;
        let mut offsets = vec![0];
        for (index, node) in nodes.iter().enumerate() {
            let is_logistic = matches!(node.cpt, Cpt::Logistic(_));
            let parents = node.parents.iter().map(|&parent| &nodes[parent].variable);
            let is_hidden =
                |&parent: &usize| nodes[parent].variable.hidden && !matches!(roles[parent], Role::Missing { .. });
            if is_logistic
                && (target != Some(index) || !children[index].is_empty() || node.parents.iter().any(is_hidden))
            {
                let message = "only a target with no children and no hidden parents can have a logistic table";
                return Err(Error::new(message));
            }
            let cells =
                Self::table_cells(&node.variable, parents.filter(|_| !is_logistic))? * usize::from(!is_logistic);
            check_cpt(node, cells)?;
            if offsets[index] + cells > limits::NETWORK_CELLS {
                let message = format!("the network's tables pass the limit of {} cells", limits::NETWORK_CELLS);
                return Err(Error::limit(message).help("use fewer parents, or fewer states"));
            }
            offsets.push(offsets[index] + cells);
        }
        Ok(Self { nodes, roles, target, order, children, offsets })
    }

    /// The size of a table, checked against the limits. Call it before allocating one.
    pub fn table_cells<'a>(variable: &Variable, parents: impl Iterator<Item = &'a Variable> + Clone) -> Result<usize> {
        let name = &variable.name;
        if variable.size() == 0 {
            return Err(Error::new(format!("`{name}` has no states")));
        }
        if variable.size() > limits::STATES {
            let message = format!("`{name}` has {} states, past the limit of {}", variable.size(), limits::STATES);
            return Err(Error::limit(message).help("bin it, or leave it out with `ignore`"));
        }
        let cells = parents.clone().try_fold(variable.size(), |cells, parent| cells.checked_mul(parent.size()));
        cells.filter(|&cells| cells <= limits::TABLE_CELLS).ok_or_else(|| {
            let (count, limit) = (parents.count(), limits::TABLE_CELLS);
            Error::limit(format!("the table of `{name}`, with {count} parents, passes the limit of {limit} cells"))
                .help("a table has a row for each combination of the parents' states, so give it fewer parents")
        })
    }

    #[inline]
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn roles(&self) -> &[Role] {
        &self.roles
    }

    /// Whether a node only describes another, and so is no variable of the model.
    pub fn is_auxiliary(&self, node: usize) -> bool {
        self.owner(node) != node
    }

    /// The variable that a node stands for or describes.
    pub fn owner(&self, node: usize) -> usize {
        match self.roles[node] {
            Role::Declared | Role::Linked => node,
            Role::Group { of, .. } | Role::Missing { of } => of,
        }
    }

    /// For each node, the one that says whether its cell is missing, if there is one.
    pub fn indicators(&self) -> Vec<Option<usize>> {
        let mut indicators = vec![None; self.nodes.len()];
        for (node, role) in self.roles.iter().enumerate() {
            if let &Role::Missing { of } = role {
                indicators[of] = Some(node);
            }
        }
        indicators
    }

    /// For each node, whether some path of arcs joins it to `node`.
    pub fn joined_to(&self, node: usize) -> Vec<bool> {
        let (mut reached, mut waiting) = (vec![false; self.nodes.len()], vec![node]);
        while let Some(node) = waiting.pop() {
            if !std::mem::replace(&mut reached[node], true) {
                waiting.extend(self.parents(node).iter().chain(self.children(node)));
            }
        }
        reached
    }

    #[inline]
    pub fn target(&self) -> Option<usize> {
        self.target
    }

    /// The nodes, parents first.
    pub fn order(&self) -> &[usize] {
        &self.order
    }

    #[inline]
    pub fn variable(&self, node: usize) -> &Variable {
        &self.nodes[node].variable
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.nodes.iter().position(|node| node.variable.name == name)
    }

    #[inline]
    pub fn parents(&self, node: usize) -> &[usize] {
        &self.nodes[node].parents
    }

    #[inline]
    pub fn children(&self, node: usize) -> &[usize] {
        &self.children[node]
    }

    /// The node's parents and then the node: the axes of its table, slowest first.
    pub fn family(&self, node: usize) -> impl DoubleEndedIterator<Item = usize> + Clone + '_ {
        self.parents(node).iter().copied().chain([node])
    }

    /// The number of states of a node.
    #[inline]
    pub fn size(&self, node: usize) -> usize {
        self.variable(node).size()
    }

    /// Where a node's table lies when all the tables are laid end to end.
    #[inline]
    pub fn cells(&self, node: usize) -> std::ops::Range<usize> {
        self.offsets[node]..self.offsets[node + 1]
    }

    pub fn total_cells(&self) -> usize {
        self.offsets[self.nodes.len()]
    }

    /// The number of rows of a node's table.
    pub fn rows(&self, node: usize) -> usize {
        self.cells(node).len() / self.size(node)
    }

    /// The cells of a node's table that a listing shows: all but those that only say which states are in which group.
    pub fn listed_cells(&self, node: usize) -> impl Iterator<Item = usize> + '_ {
        let (is_own, zeros) = (self.roles[node] == Role::Declared, self.fixed_zeros(node));
        let is_free = move |cell: usize| !self.is_known(node) && zeros.is_none_or(|zeros| zeros[cell] > 0.0);
        (0..self.cells(node).len()).filter(move |&cell| is_own || is_free(cell))
    }

    /// The parents' states in one row of a node's table.
    pub fn row_states(&self, node: usize, mut row: usize) -> Vec<usize> {
        let mut states = vec![0; self.parents(node).len()];
        for (state, &parent) in states.iter_mut().zip(self.parents(node)).rev() {
            *state = row % self.size(parent);
            row /= self.size(parent);
        }
        states
    }

    /// The cell of a node's table, counted from the table's start, that a full assignment of its family picks.
    pub fn cell(&self, node: usize, state_of: impl Fn(usize) -> usize) -> usize {
        self.family(node).fold(0, |cell, member| cell * self.size(member) + state_of(member))
    }

    /// The distance in a node's table between the cells for one state of `member` and the next; 0 if it has no such
    /// axis.
    pub fn stride(&self, node: usize, member: usize) -> usize {
        self.cell(node, |other| usize::from(other == member))
    }

    pub fn table(&self, node: usize) -> TableKind<'_> {
        let cells = self.cells(node).len();
        match &self.nodes[node].cpt {
            Cpt::Dirichlet(alpha) => TableKind::Dirichlet(vec![*alpha; cells]),
            Cpt::Bdeu(total) => TableKind::Dirichlet(vec![total / cells as f64; cells]),
            Cpt::Expert(counts) => TableKind::Dirichlet(counts.clone()),
            Cpt::Known(table) => TableKind::Known(table),
            Cpt::Logistic(_) => TableKind::Logistic,
        }
    }

    /// The probabilities of a table that has nothing to learn. None says nothing of how it is learned.
    pub fn known(&self, node: usize) -> Option<&[f64]> {
        match &self.nodes[node].cpt {
            Cpt::Known(table) => Some(table),
            Cpt::Dirichlet(_) | Cpt::Bdeu(_) | Cpt::Expert(_) | Cpt::Logistic(_) => None,
        }
    }

    pub fn is_known(&self, node: usize) -> bool {
        self.known(node).is_some()
    }

    /// Whether a table is learned in independent Dirichlet rows.
    pub fn is_dirichlet(&self, node: usize) -> bool {
        match self.nodes[node].cpt {
            Cpt::Dirichlet(_) | Cpt::Bdeu(_) | Cpt::Expert(_) => true,
            Cpt::Known(_) | Cpt::Logistic(_) => false,
        }
    }

    /// If some of a node's cells can never be anything but zero, numbers that are zero at just those cells.
    pub fn fixed_zeros(&self, node: usize) -> Option<&[f64]> {
        match &self.nodes[node].cpt {
            Cpt::Known(cells) | Cpt::Expert(cells) => cells.contains(&0.0).then_some(cells),
            Cpt::Dirichlet(_) | Cpt::Bdeu(_) | Cpt::Logistic(_) => None,
        }
    }

    /// Whether the tables rule some rows out altogether.
    pub fn has_known_zero(&self) -> bool {
        (0..self.nodes.len()).any(|node| self.fixed_zeros(node).is_some())
    }

    /// The same network with one pseudo-count in every learned cell: all that a likelihood depends on.
    pub fn with_unit_priors(&self) -> Self {
        let mut network = self.clone();
        for node in &mut network.nodes {
            match node.cpt {
                Cpt::Dirichlet(_) | Cpt::Bdeu(_) => node.cpt = Cpt::Dirichlet(1.0),
                Cpt::Expert(_) | Cpt::Known(_) | Cpt::Logistic(_) => {}
            }
        }
        network
    }

    /// Every arc as (parent, child), ordered by child.
    pub fn arcs(&self) -> impl Iterator<Item = (usize, usize)> + '_ {
        (0..self.nodes.len()).flat_map(|child| self.parents(child).iter().map(move |&parent| (parent, child)))
    }
}

fn suits_role(nodes: &[Node], roles: &[Role], node: usize, target: Option<usize>) -> bool {
    let variable = &nodes[node].variable;
    let describes = |of: usize| {
        variable.hidden && Some(of) != target && matches!(roles.get(of), Some(Role::Declared | Role::Linked))
    };
    match &roles[node] {
        Role::Declared => true,
        _ if Some(node) == target => false,
        Role::Linked => true,
        Role::Missing { of } => describes(*of) && variable.size() == 2,
        Role::Group { of, group_of } => {
            let is_group = |&group: &u16| usize::from(group) < variable.size();
            describes(*of) && group_of.len() == nodes[*of].variable.size() && group_of.iter().all(is_group)
        }
    }
}

fn check_cpt(node: &Node, cells: usize) -> Result<()> {
    let variable = &node.variable;
    let positive = |count: &f64| count.is_finite() && *count > 0.0;
    let is_distribution = |row: &[f64]| row.iter().all(|&p| p >= 0.0) && (row.iter().sum::<f64>() - 1.0).abs() < 1e-6;
    let sound_cuts = |cuts: &[f64]| {
        cuts.len() < variable.size() && cuts.iter().all(|cut| cut.is_finite()) && cuts.is_sorted_by(|a, b| a < b)
    };
    let sound = match &node.cpt {
        Cpt::Dirichlet(count) | Cpt::Bdeu(count) => positive(count),
        Cpt::Expert(counts) => {
            let is_prior = |row: &[f64]| row.iter().all(|&count| count >= 0.0) && positive(&row.iter().sum());
            counts.len() == cells && counts.chunks(variable.size()).all(is_prior)
        }
        Cpt::Known(table) => table.len() == cells && table.chunks(variable.size()).all(is_distribution),
        Cpt::Logistic(model) => model.is_sound(node.parents.len(), variable.size()),
    };
    if sound && variable.cuts().is_none_or(sound_cuts) {
        Ok(())
    } else {
        Err(Error::new(format!("the table, prior or bins of `{}` are not valid", variable.name)))
    }
}

/// A table that differs between the states of some variable, and so enters their log odds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LogitTable {
    pub node: usize,
    /// The distance in the table from one state's cell to the next one's.
    pub stride: usize,
}

impl Network {
    pub fn target_table(&self) -> TargetTable<'_> {
        match self.target.map(|target| (target, &self.nodes[target].cpt)) {
            Some((target, Cpt::Logistic(model))) => TargetTable::Logistic(target, model),
            Some((_, Cpt::Dirichlet(_) | Cpt::Bdeu(_) | Cpt::Expert(_) | Cpt::Known(_))) | None => TargetTable::Cells,
        }
    }

    /// The parents of a logistic target that every term takes as a straight line.
    pub fn straight_parents(&self) -> Vec<usize> {
        let TargetTable::Logistic(target, model) = self.target_table() else { return Vec::new() };
        let mut is_straight = vec![None; self.parents(target).len()];
        for factor in model.terms.iter().flat_map(|term| &term.factors) {
            *is_straight[factor.parent].get_or_insert(true) &= factor.shape == Shape::Linear;
        }
        self.parents(target)
            .iter()
            .zip(is_straight)
            .filter(|(_, it)| *it == Some(true))
            .map(|(&node, _)| node)
            .collect()
    }

    /// Whether every table has cells, as those of other programs' networks do.
    pub fn has_only_cells(&self) -> bool {
        matches!(self.target_table(), TargetTable::Cells)
    }

    /// The network of the features alone, for one whose childless `target` is cut off and given equal classes.
    pub fn features(&self, target: usize) -> Self {
        let (mut nodes, classes) = (self.nodes.clone(), self.size(target));
        (nodes[target].parents, nodes[target].cpt) = (Vec::new(), Cpt::Known(vec![1.0 / classes as f64; classes]));
        Self::with_roles(nodes, self.roles.clone(), Some(target)).expect("fewer arcs leave a network sound")
    }

    /// The tables whose product is p(`query` | all else), up to a constant: its own, and then its children's.
    pub fn logit_tables(&self, query: usize) -> impl Iterator<Item = LogitTable> + Clone + '_ {
        let nodes = [query].into_iter().chain(self.children(query).iter().copied());
        nodes.map(move |node| LogitTable { node, stride: self.stride(node, query) })
    }

    /// The other variables that those tables read, ascending.
    pub fn markov_blanket(&self, query: usize) -> Vec<usize> {
        let members = self.logit_tables(query).flat_map(|table| self.family(table.node));
        let mut blanket: Vec<usize> = members.filter(|&node| node != query).collect();
        blanket.sort_unstable();
        blanket.dedup();
        blanket
    }

    /// Whether the prior is the same under every relabelling of a variable's states. If no row shows the variable,
    /// then so is the posterior, and the labels mean nothing.
    pub fn has_exchangeable_labels(&self, node: usize) -> bool {
        self.size(node) > 1
            && self.logit_tables(node).all(|table| match self.nodes()[table.node].cpt {
                Cpt::Dirichlet(_) | Cpt::Bdeu(_) => true,
                Cpt::Expert(_) | Cpt::Known(_) | Cpt::Logistic(_) => false,
            })
    }

    /// The hidden variables whose labels mean nothing, so that they may swap between draws.
    pub fn anonymous_nodes(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.nodes().len()).filter(|&node| self.variable(node).hidden && self.has_exchangeable_labels(node))
    }
}

impl Network {
    /// A hash of the graph, the sizes, the bins and the priors. Names and labels have no part in it, so renaming a
    /// column moves no sampled number. Changing what goes in moves them all.
    pub fn identity(&self) -> u64 {
        let mut hash = self.target().map_or(0, |target| target as u64 + 1);
        let mut add = |word: u64| hash = mix(hash, word);
        for node in self.nodes() {
            let (kind, numbers): (u64, &[f64]) = match &node.cpt {
                Cpt::Dirichlet(alpha) => (0, std::slice::from_ref(alpha)),
                Cpt::Bdeu(total) => (1, std::slice::from_ref(total)),
                Cpt::Expert(counts) => (2, counts),
                Cpt::Known(table) => (3, table),
                Cpt::Logistic(model) => {
                    model.words().for_each(&mut add);
                    (4, &[])
                }
            };
            add(kind);
            [node.variable.size(), node.parents.len()].iter().chain(&node.parents).for_each(|&count| add(count as u64));
            node.variable.cuts().into_iter().flatten().chain(numbers).for_each(|number| add(number.to_bits()));
        }
        hash
    }
}
