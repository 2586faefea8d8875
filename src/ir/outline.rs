//! The graph of a network, or of a mixture of networks, by name.

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::network::Network;

/// The graph of a model, for display. For a mixture it is the union of the members' graphs.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Graph {
    /// Every variable, in column order.
    pub nodes: Vec<String>,
    /// The variables that have no column.
    pub hidden: Vec<String>,
    /// The variable to predict.
    pub target: Option<String>,
    /// The target's parents, its children and their other parents.
    pub markov_blanket: Vec<String>,
    /// Every arc.
    pub arcs: Vec<GraphArc>,
}

/// One arc of a [`Graph`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct GraphArc {
    /// The parent.
    pub from: String,
    /// The child.
    pub to: String,
    /// The total weight of the members that have the arc; 1 for a single network.
    pub probability: f64,
}

impl GraphArc {
    /// From here up a probability rounds to 1.00, so a drawing leaves it out.
    pub(crate) const CERTAIN: f64 = 0.995;
}

impl Graph {
    /// The union of networks whose weights sum to 1.
    pub(crate) fn of<'a>(networks: impl IntoIterator<Item = (f64, &'a Network)>) -> Self {
        let mut graph = Self::default();
        let mut in_blanket: FxHashMap<&str, bool> = FxHashMap::default();
        let mut arcs: FxHashMap<(&str, &str), usize> = FxHashMap::default();
        for (weight, network) in networks {
            let name = |node: usize| network.variable(node).name.as_str();
            for variable in network.nodes().iter().map(|node| &node.variable) {
                in_blanket.entry(&variable.name).or_insert_with(|| {
                    graph.nodes.push(variable.name.clone());
                    graph.hidden.extend(variable.hidden.then(|| variable.name.clone()));
                    false
                });
            }
            for (parent, child) in network.arcs() {
                let index = *arcs.entry((name(parent), name(child))).or_insert_with(|| {
                    graph.arcs.push(GraphArc { from: name(parent).into(), to: name(child).into(), probability: 0.0 });
                    graph.arcs.len() - 1
                });
                graph.arcs[index].probability = (graph.arcs[index].probability + weight).min(1.0);
            }
            if let Some(target) = network.target() {
                graph.target = Some(name(target).into());
                in_blanket.extend(network.markov_blanket(target).into_iter().map(|node| (name(node), true)));
            }
        }
        graph.markov_blanket = graph.nodes.iter().filter(|node| in_blanket[node.as_str()]).cloned().collect();
        graph
    }
}
