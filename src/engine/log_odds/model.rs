//! The networks of a fit, on one set of features. Where they bin a feature differently, it gets all their cut points.

use std::sync::OnceLock;

use bnql_base::diagnostic::{Error, Result};
use bnql_base::math::sort::Order;
use bnql_model::data::bins;
use bnql_model::data::{MISSING, NEW};
use bnql_model::ir::MISSING_STATE;
use bnql_model::ir::Role;
use bnql_model::ir::Variable;
use rustc_hash::FxHashMap;

use super::look_up::{self, LookUp};
use crate::boosted::{self, BoostedFit};
use crate::fit::{Fit, NetworkFit, TablePosterior};
use crate::fit::{Fitted, Member, TargetModel};
use crate::predict;
use crate::predict::most_probable;

pub(super) struct LogOdds<'a> {
    pub fit: &'a Fit,
    pub target: &'a Variable,
    /// Every observed variable but the target.
    pub features: Vec<Variable>,
    /// A stack's own network comes before its members', and has no look-ups.
    pub parts: Vec<Part<'a>>,
    pub combination: Combination,
    /// For each feature, how many of its states, from the first, lie in an order.
    ordered: Vec<usize>,
    /// For each feature, how many of its states are values. One more may stand for being missing.
    pub values: Vec<usize>,
}

/// How the parts make up the fit.
pub(super) enum Combination {
    Part(usize),
    Mixture(Vec<(f64, Combination)>),
    Stack(Vec<(f64, Combination)>),
}

impl Combination {
    /// Lists each network with its overall weight.
    fn of<'a>(fitted: &'a Fitted, weight: f64, networks: &mut Vec<(f64, &'a NetworkFit)>) -> Self {
        let each = |members: &'a [Member], networks: &mut Vec<_>| {
            members.iter().map(|it| (it.weight, Self::of(&it.fitted, weight * it.weight, networks))).collect()
        };
        match fitted {
            Fitted::Mixture { members, .. } => Self::Mixture(each(members, networks)),
            Fitted::Network(fit) => {
                networks.push((weight, fit));
                match &fit.target {
                    TargetModel::Stack(stack) => Self::Stack(each(&stack.members, networks)),
                    TargetModel::Cells | TargetModel::Logistic(_) | TargetModel::Boosted(_) => {
                        Self::Part(networks.len() - 1)
                    }
                }
            }
        }
    }

    pub fn has_mixture(&self) -> bool {
        match self {
            Self::Part(_) => false,
            Self::Mixture(members) => members.len() > 1 || members[0].1.has_mixture(),
            Self::Stack(members) => members.iter().any(|member| member.1.has_mixture()),
        }
    }
}

/// One network of the fit.
pub(super) struct Part<'a> {
    pub weight: f64,
    pub fit: &'a NetworkFit,
    /// None if a hidden variable keeps its log odds from being a sum.
    pub look_ups: Option<Vec<LookUp<'a>>>,
    /// The feature of each node.
    pub features: Vec<Option<usize>>,
    /// For each feature, the look-ups that read it.
    readers: OnceLock<FxHashMap<usize, Vec<usize>>>,
}

impl<'a> LogOdds<'a> {
    pub fn of(fit: &'a Fit) -> Result<Self> {
        let target = predict::target(fit)?;
        let (mut features, mut index, mut parts) = (Vec::<Variable>::new(), FxHashMap::default(), Vec::new());
        let mut networks = Vec::new();
        let combination = Combination::of(&fit.fitted, 1.0, &mut networks);
        for (weight, part) in networks {
            let network = &*part.network;
            if network
                .target()
                .map(|node| network.variable(node))
                .is_none_or(|it| (&it.name, &it.states) != (&target.name, &target.states))
            {
                return Err(Error::new(format!(
                    "the members of the average have different classes of `{}`",
                    target.name
                ))
                .help("ask for one member"));
            }
            let mut of_nodes = vec![None; network.nodes().len()];
            for (node, feature) in network.nodes().iter().zip(&mut of_nodes) {
                let own = &node.variable;
                if !own.hidden && own.name != target.name {
                    let place = *index.entry(&own.name).or_insert(features.len());
                    match features.get_mut(place) {
                        Some(shared) => refine(shared, own)?,
                        None => features.push(own.clone()),
                    }
                    *feature = Some(place);
                }
            }
            parts.push(Part {
                weight,
                fit: part,
                look_ups: look_up::of(part),
                features: of_nodes,
                readers: OnceLock::new(),
            });
        }
        let mut ordered: Vec<usize> = features.iter().map(Variable::ordered_states).collect();
        // A line or a monotone term follows the order of any labels.
        for (part, look_up) in parts.iter().flat_map(|part| part.look_ups.iter().flatten().map(move |it| (part, it))) {
            for (axis, feature) in part.features_of(look_up).into_iter().enumerate() {
                if ordered[feature] == 0 && look_up.is_ordered(axis) {
                    ordered[feature] = features[feature].size();
                }
            }
        }
        let values = features.iter().map(Variable::size).collect();
        Ok(Self { fit, target, features, parts, combination, ordered, values })
    }

    /// Gives one more state, being missing, to each feature for which that is evidence.
    pub fn with_missing_states(mut self) -> Self {
        for part in &mut self.parts {
            for offset in look_up::offsets(part.fit) {
                let feature = part.features_of(&offset)[0];
                self.features[feature].states.resize(self.values[feature] + 1, MISSING_STATE.into());
                part.look_ups.get_or_insert_default().push(offset);
                part.readers.take();
            }
            let indicators = part.fit.network.indicators();
            for axis in part.boosted().iter().flat_map(|it| &it.axes).filter(|axis| indicators[axis.node].is_some()) {
                let Some(feature) = part.features[axis.node] else { continue };
                self.features[feature].states.resize(self.values[feature] + 1, MISSING_STATE.into());
            }
        }
        self
    }

    /// The level of each state of a feature along one axis of a look-up. Every term of a logistic table is centred, so
    /// one that has no level for being missing adds nothing to it.
    pub fn levels(&self, part: &Part, look_up: &LookUp, axis: usize, feature: usize) -> Vec<Option<usize>> {
        let own = part.fit.network.variable(look_up.nodes[axis]);
        let mut states = coarsening(&self.features[feature], own);
        states[self.values[feature]..].fill(Some(own.size()));
        states.into_iter().map(|state| look_up.levels[axis].get(state?).copied()).collect()
    }

    pub fn feature(&self, name: &str) -> Result<usize> {
        let names = || self.features.iter().map(|it| it.name.as_str());
        names()
            .position(|own| own == name)
            .ok_or_else(|| Error::new(format!("the model has no feature `{name}`")).suggest(name, names()))
    }

    /// The number that each state of a feature stands for, if the log odds are a straight line in it.
    pub fn line(&self, feature: usize) -> Option<&'a [f64]> {
        let [only] = &self.parts[..] else { return None };
        let (node, training) = (only.node_of(feature)?, only.fit.training.as_ref().filter(|_| !self.is_pooled())?);
        training
            .positions
            .iter()
            .find(|(own, values)| *own == node && values.len() <= self.values[feature])
            .map(|it| &it.1[..])
    }

    pub fn classes(&self) -> usize {
        self.target.size()
    }

    /// The features that can change the log odds of a row without missing cells, ascending.
    pub fn influential(&self) -> Vec<usize> {
        let mut matters = vec![false; self.features.len()];
        for part in &self.parts {
            let network = &part.fit.network;
            let is_linked = |&node: &usize| !network.parents(node).is_empty() || !network.children(node).is_empty();
            let nodes: Vec<usize> = match &part.look_ups {
                Some(look_ups) => look_ups.iter().flat_map(|look_up| look_up.nodes.clone()).collect(),
                None => (0..network.nodes().len()).filter(is_linked).collect(),
            };
            let cut = part.boosted().into_iter().flat_map(|it| it.cuts.iter().map(|cut| it.axes[cut.axis].node));
            nodes
                .into_iter()
                .chain(cut)
                .filter_map(|node| part.features[node])
                .for_each(|feature| matters[feature] = true);
        }
        (0..matters.len()).filter(|&feature| matters[feature] && self.features[feature].size() > 1).collect()
    }

    /// How many of a feature's states, from the first, lie in an order.
    pub fn ordered_states(&self, feature: usize) -> usize {
        self.ordered[feature]
    }

    /// Whether the fit is one set of numbers, with no uncertainty to show.
    pub fn is_certain(&self) -> bool {
        let is_fixed = |part: &Part| match &part.look_ups {
            Some(look_ups) => look_ups.iter().all(LookUp::is_certain),
            None => part.fit.tables.iter().all(|table| matches!(table, TablePosterior::Fixed(_))),
        };
        self.parts.iter().all(is_fixed) && !self.is_pooled()
    }

    /// Whether it has a stack or boosted tables.
    pub fn is_pooled(&self) -> bool {
        self.parts.iter().any(|part| matches!(part.fit.target, TargetModel::Boosted(_) | TargetModel::Stack(_)))
    }

    /// The code, along one axis of a part's boosted tables, of each state of its feature and then of a missing cell.
    /// Where training had no missing cells, one gets the code of the median, or of the commonest label.
    pub fn codes(&self, part: &Part, axis: &boosted::Axis) -> Vec<u8> {
        let (network, feature) = (&part.fit.network, part.features[axis.node].unwrap_or(0));
        let states =
            coarsening(&self.features[feature], network.variable(axis.node)).into_iter().take(self.values[feature]);
        let missing = match network.roles().contains(&Role::Missing { of: axis.node }) {
            true => MISSING,
            false => {
                part.recorded(&[axis.node]).map_or(0, |counts| match network.variable(axis.node).ordered_states() {
                    0 => most_probable(&counts),
                    _ => bnql_base::random::index_at(0.5, counts.iter().copied()),
                }) as u16
            }
        };
        states
            .map(|state| state.map_or(NEW, |state| state as u16))
            .chain([missing])
            .map(|state| axis.code(state))
            .collect()
    }

    /// The first hidden variable through which features act on the target.
    pub fn intervening(&self) -> Option<&'a Variable> {
        let network = &self.parts.iter().find(|part| part.look_ups.is_none())?.fit.network;
        let blanket = network.markov_blanket(network.target()?);
        blanket.into_iter().map(|node| network.variable(node)).find(|variable| variable.hidden)
    }
}

impl<'a> Part<'a> {
    pub fn boosted(&self) -> Option<&'a BoostedFit> {
        if let TargetModel::Boosted(tables) = &self.fit.target { Some(tables) } else { None }
    }

    pub fn node_of(&self, feature: usize) -> Option<usize> {
        self.features.iter().position(|&other| other == Some(feature))
    }

    /// The training rows in each configuration of some nodes, if the fit has counted them.
    pub fn recorded(&self, nodes: &[usize]) -> Option<Vec<f64>> {
        self.fit.training.as_ref()?.counts(nodes).map(Vec::from)
    }

    /// The features that a look-up reads, in the order of its axes.
    pub fn features_of(&self, look_up: &LookUp) -> Vec<usize> {
        look_up.nodes.iter().filter_map(|&node| self.features[node]).collect()
    }

    pub fn readers(&self, feature: usize) -> impl Iterator<Item = &LookUp<'_>> {
        let look_ups = self.look_ups.as_deref().unwrap_or_default();
        let readers = self.readers.get_or_init(|| {
            let mut readers = FxHashMap::<usize, Vec<usize>>::default();
            for (index, look_up) in look_ups.iter().enumerate() {
                self.features_of(look_up).into_iter().for_each(|it| readers.entry(it).or_default().push(index));
            }
            readers
        });
        readers.get(&feature).into_iter().flatten().map(|&index| &look_ups[index])
    }
}

/// Gives `shared` the cut points and labels of `own` too.
pub fn refine(shared: &mut Variable, own: &Variable) -> Result<()> {
    if shared == own {
        return Ok(());
    }
    let mut labels = shared.states[shared.bins()..].to_vec();
    let new: Vec<String> = own.states[own.bins()..].iter().filter(|it| !labels.contains(it)).cloned().collect();
    labels.extend(new);
    match (shared.cuts(), own.cuts()) {
        (None, None) => shared.states = labels,
        (Some(known), Some(more)) => {
            let mut cuts = [known, more].concat();
            cuts.order_by(f64::total_cmp);
            cuts.dedup();
            *shared = bins::variable(&own.name, cuts);
            shared.states.extend(labels);
        }
        _ => {
            return Err(Error::new(format!("some members of the model bin `{}`, and others do not", own.name))
                .help("ask for one member"));
        }
    }
    Ok(())
}

/// For each state of a shared feature, the state of one network's `own` version of it, if it has one.
pub fn coarsening(shared: &Variable, own: &Variable) -> Vec<Option<usize>> {
    if shared == own {
        return (0..own.size()).map(Some).collect();
    }
    let (cuts, own_cuts) = (shared.cuts().unwrap_or_default(), own.cuts().unwrap_or_default());
    let state = |state: usize| match state {
        label if label >= shared.bins() => own.states.iter().position(|it| *it == shared.states[label]),
        0 => Some(0),
        bin => Some(own_cuts.partition_point(|&cut| cut <= cuts[bin - 1])),
    };
    (0..shared.size()).map(state).collect()
}
