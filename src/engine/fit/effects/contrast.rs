//! Which comparisons of the log odds a graph calls for, and the table cells that each is made of.

use bnql_model::ir::Network;

/// A feature's effects are given for every configuration of the features that it interacts with, up to this many.
pub const MOST_CONFIGURATIONS: usize = 16;

/// One cell's log probability, added or subtracted.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SignedCell {
    pub node: usize,
    pub cell: usize,
    pub sign: f64,
}

/// A change in log p(`class` | x) − log p(first class | x), or with no `change`, that quantity itself.
#[derive(Debug, Clone, PartialEq)]
pub struct Contrast {
    /// The feature, and the state that it takes in place of its baseline.
    pub change: Option<(usize, usize)>,
    /// The states of the features that it interacts with. All others are at their baselines.
    pub given: Vec<(usize, usize)>,
    pub class: usize,
}

/// The tables that p(y | x) depends on: those of the target and its children.
pub struct Blanket<'a> {
    network: &'a Network,
    target: usize,
    baselines: &'a [usize],
    pub tables: Vec<usize>,
    /// For each feature, those of `tables` that it enters.
    entered: Vec<Vec<usize>>,
}

impl<'a> Blanket<'a> {
    pub fn new(network: &'a Network, target: usize, baselines: &'a [usize]) -> Self {
        let tables: Vec<usize> = network.logit_tables(target).map(|table| table.node).collect();
        let mut entered = vec![Vec::new(); network.nodes().len()];
        for &table in &tables {
            network.family(table).filter(|&node| node != target).for_each(|node| entered[node].push(table));
        }
        Self { network, target, baselines, tables, entered }
    }

    pub fn features(&self) -> impl Iterator<Item = usize> {
        (0..self.entered.len()).filter(|&node| !self.entered[node].is_empty())
    }

    /// The features that share a table with `feature`, unless they have too many configurations to list.
    pub fn partners(&self, feature: usize) -> Option<Vec<usize>> {
        let members = self.entered[feature].iter().flat_map(|&table| self.network.family(table));
        let varies = |&node: &usize| node != feature && node != self.target && self.network.size(node) > 1;
        let mut partners: Vec<usize> = members.filter(varies).collect();
        partners.sort_unstable();
        partners.dedup();
        let configurations = partners.iter().map(|&node| self.network.size(node)).fold(1, usize::saturating_mul);
        (configurations <= MOST_CONFIGURATIONS).then_some(partners)
    }

    pub fn intercepts(&self) -> impl Iterator<Item = Contrast> {
        (1..self.network.size(self.target)).map(|class| Contrast { change: None, given: Vec::new(), class })
    }

    /// Every contrast of one feature.
    pub fn contrasts(&self, feature: usize) -> impl Iterator<Item = Contrast> {
        let mut configurations = vec![Vec::new()];
        for partner in self.partners(feature).unwrap_or_default() {
            let states = 0..self.network.size(partner);
            let extended = |given: Vec<_>| states.clone().map(move |state| [&given[..], &[(partner, state)]].concat());
            configurations = configurations.into_iter().flat_map(extended).collect();
        }
        configurations.into_iter().flat_map(move |given| {
            let states = (0..self.network.size(feature)).filter(move |&state| state != self.baselines[feature]);
            let pairs = states.flat_map(|state| (1..self.network.size(self.target)).map(move |class| (state, class)));
            pairs.map(move |(state, class)| Contrast { change: Some((feature, state)), given: given.clone(), class })
        })
    }

    /// The terms whose sum is the contrast. No cell comes twice, and the tables that cancel are left out.
    pub fn terms(&self, contrast: &Contrast) -> Vec<SignedCell> {
        let mut terms = Vec::new();
        let mut add_log_odds = |tables: &[usize], change: Option<(usize, usize)>, sign: f64| {
            for &node in tables {
                for (class, sign) in [(contrast.class, sign), (0, -sign)] {
                    let state_of = |member: usize| {
                        let mut set = contrast.given.iter().copied().chain(change).chain([(self.target, class)]);
                        set.find(|&(node, _)| node == member).map_or(self.baselines[member], |(_, state)| state)
                    };
                    terms.push(SignedCell { node, cell: self.network.cell(node, state_of), sign });
                }
            }
        };
        match contrast.change {
            None => add_log_odds(&self.tables, None, 1.0),
            Some((feature, _)) => {
                add_log_odds(&self.entered[feature], contrast.change, 1.0);
                add_log_odds(&self.entered[feature], None, -1.0);
            }
        }
        terms
    }
}
