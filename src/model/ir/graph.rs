//! Ordering a directed graph, and the graph of a network or a mixture by name.

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::Role;
use super::network::Network;

/// An order in which each node follows its parents, or else a cycle, listed along its arcs.
pub fn topological_order<'a>(nodes: usize, parents: impl Fn(usize) -> &'a [usize]) -> Result<Vec<usize>, Vec<usize>> {
    #[derive(Clone, Copy, PartialEq)]
    enum Mark {
        New,
        Open,
        Done,
    }
    let mut marks = vec![Mark::New; nodes];
    let mut order = Vec::with_capacity(nodes);
    // An explicit stack, because a chain of thousands of nodes would overflow the call stack.
    let mut path: Vec<(usize, usize)> = Vec::new();
    for root in 0..nodes {
        if marks[root] == Mark::New {
            marks[root] = Mark::Open;
            path.push((root, 0));
        }
        while let Some((node, next)) = path.last_mut() {
            let Some(&parent) = parents(*node).get(*next) else {
                marks[*node] = Mark::Done;
                order.push(*node);
                path.pop();
                continue;
            };
            *next += 1;
            match marks[parent] {
                Mark::Done => {}
                Mark::New => {
                    marks[parent] = Mark::Open;
                    path.push((parent, 0));
                }
                Mark::Open => {
                    let below = path.iter().rev().map(|&(node, _)| node).take_while(|&node| node != parent);
                    return Err(std::iter::once(parent).chain(below).collect());
                }
            }
        }
    }
    Ok(order)
}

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
    /// For `explore`, how probable it is that each feature is in the Markov blanket, most probable first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blanket: Vec<BlanketMember>,
}

/// A variable that may be in the target's Markov blanket.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct BlanketMember {
    /// The variable.
    pub variable: String,
    /// The total weight of the graphs in which it is.
    pub probability: f64,
    /// The Monte Carlo error of that.
    pub se: f64,
}

impl BlanketMember {
    #[doc(hidden)]
    pub fn new(variable: String, probability: f64, se: f64) -> Self {
        Self { variable, probability, se }
    }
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
    /// Whether it was learned to describe the features of a logistic table, and is not the model's own.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub learned: bool,
    /// For `explore`, the Monte Carlo error of `probability`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub se: Option<f64>,
    /// For `explore`, whether the score cannot tell this direction from the other.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub undirected: bool,
}

impl GraphArc {
    #[doc(hidden)]
    pub fn new(from: &str, to: &str, probability: f64) -> Self {
        Self { from: from.into(), to: to.into(), probability, learned: false, se: None, undirected: false }
    }

    /// From here up a probability rounds to 1.00, so a drawing leaves it out.
    #[doc(hidden)]
    pub const CERTAIN: f64 = 0.995;
}

impl Graph {
    /// The variables that some path of arcs joins to this one.
    #[doc(hidden)]
    pub fn joined_to<'a>(&'a self, variable: &'a str) -> rustc_hash::FxHashSet<&'a str> {
        let mut joined = rustc_hash::FxHashSet::from_iter([variable]);
        loop {
            let before = joined.len();
            for arc in &self.arcs {
                if joined.contains(&*arc.from) || joined.contains(&*arc.to) {
                    joined.extend([&*arc.from, &*arc.to]);
                }
            }
            if joined.len() == before {
                return joined;
            }
        }
    }

    /// The arcs to draw. Two that the score cannot tell apart become one, with the probability of either.
    #[doc(hidden)]
    pub fn lines(&self) -> Vec<GraphArc> {
        let mut lines: Vec<GraphArc> = Vec::new();
        let mut places: FxHashMap<(&str, &str), usize> = FxHashMap::default();
        for arc in &self.arcs {
            match places.get(&(&*arc.to, &*arc.from)) {
                Some(&at) => lines[at].probability = (lines[at].probability + arc.probability).min(1.0),
                None => {
                    places.extend(arc.undirected.then_some(((&*arc.from, &*arc.to), lines.len())));
                    lines.push(arc.clone());
                }
            }
        }
        lines
    }

    /// The union of networks whose weights sum to 1.
    #[doc(hidden)]
    pub fn of<'a>(networks: impl IntoIterator<Item = (f64, &'a Network)>) -> Self {
        let mut graph = Self::default();
        let mut in_blanket: FxHashMap<&str, bool> = FxHashMap::default();
        let mut arcs: FxHashMap<(&str, &str), usize> = FxHashMap::default();
        for (weight, network) in networks {
            let name = |node: usize| network.variable(network.owner(node)).name.as_str();
            let is_value = |node: usize| !matches!(network.roles()[node], Role::Missing { .. });
            let is_shown = |&(from, to): &(usize, usize)| is_value(from) && is_value(to) && name(from) != name(to);
            let own = (0..network.nodes().len()).filter(|&node| !network.is_auxiliary(node));
            for variable in own.map(|node| network.variable(node)) {
                in_blanket.entry(&variable.name).or_insert_with(|| {
                    graph.nodes.push(variable.name.clone());
                    graph.hidden.extend(variable.hidden.then(|| variable.name.clone()));
                    false
                });
            }
            for (parent, child) in network.arcs().filter(is_shown) {
                let index = *arcs.entry((name(parent), name(child))).or_insert_with(|| {
                    graph.arcs.push(GraphArc { learned: true, ..GraphArc::new(name(parent), name(child), 0.0) });
                    graph.arcs.len() - 1
                });
                graph.arcs[index].probability = (graph.arcs[index].probability + weight).min(1.0);
                graph.arcs[index].learned &= network.roles()[child] != Role::Declared;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parents_come_first() {
        let parents = [vec![2], vec![], vec![1]];
        assert_eq!(topological_order(3, |node| &parents[node]), Ok(vec![1, 2, 0]));
    }

    #[test]
    fn a_cycle_is_listed_along_its_arcs() {
        let parents = [vec![2], vec![0], vec![1], vec![0]];
        assert_eq!(topological_order(4, |node| &parents[node]), Err(vec![0, 1, 2]));
    }
}
