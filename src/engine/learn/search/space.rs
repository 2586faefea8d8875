//! Random steps between the graphs that the rules allow.

use bnql_base::random::Stream;
use rand::RngExt;

use super::families::{Set, descendants, has, members, required};
use super::rules::Rules;

pub(super) struct Space<'a> {
    pub rules: &'a Rules<'a>,
    /// The parents that each node may have or lack, and those that it must have.
    open: &'a [Set],
    least: Vec<Set>,
}

impl<'a> Space<'a> {
    pub fn new(rules: &'a Rules<'a>, open: &'a [Set]) -> Self {
        Self { rules, open, least: (0..open.len()).map(|child| required(rules, child)).collect() }
    }

    /// A neighbouring graph, from which the way back is as likely.
    pub fn propose(&self, graph: &[Set], rng: &mut Stream) -> Option<Vec<Set>> {
        let target = self.rules.start.target().unwrap_or(0);
        // The target's own arcs matter most.
        let mut pick = || if rng.random_ratio(1, 4) { target } else { rng.random_range(0..graph.len()) };
        let (child, other, third) = (pick(), pick(), pick());
        let mut next = graph.to_vec();
        next[child] ^= 1 << other;
        match rng.random_range(0..4) {
            0 => {}
            // Trades one parent for another.
            1 if has(graph[child], other) != has(graph[child], third) => next[child] ^= 1 << third,
            2 if has(graph[child], other) => next[other] |= 1 << child,
            // Turns an arc round while its ends trade their other parents, as a full node could not otherwise.
            3 if has(graph[child], other) => (next[child], next[other]) = (graph[other], next[child] | 1 << child),
            _ => return None,
        }
        let is_sound = |&node: &usize| {
            let (set, least) = (next[node], self.least[node]);
            set & !self.open[node] == least
                && (set == least || self.rules.has_room(node, &members(set).collect::<Vec<_>>()))
                && descendants(&next, node) & set == 0
        };
        [child, other].iter().all(is_sound).then_some(next)
    }
}
