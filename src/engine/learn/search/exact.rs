//! The best graph under a score that is a sum over families, by dynamic programming over subsets (Silander and
//! Myllymäki 2006). Every graph has a sink, and the rest of a best graph is a best graph of the other nodes.

use bnql_base::cancel::checkpoint;

use super::families::{Families, Set, members};

pub(super) fn best(families: &Families) -> Vec<Set> {
    let nodes = families.0.len();
    let (mut values, mut sinks) = (vec![f64::NEG_INFINITY; 1 << nodes], vec![0u8; 1 << nodes]);
    values[0] = 0.0;
    for subset in 1..values.len() {
        checkpoint();
        for sink in members(subset as Set) {
            let rest = subset ^ 1 << sink;
            // The sets come best first, so the scan ends as soon as none could win.
            let needed = values[subset] - values[rest];
            let mut winning = families.0[sink].iter().take_while(|&&(value, _)| value > needed);
            if let Some((value, _)) = winning.find(|&&(_, set)| set as usize & !rest == 0) {
                (values[subset], sinks[subset]) = (values[rest] + value, sink as u8);
            }
        }
    }
    let (mut graph, mut left) = (vec![0; nodes], values.len() - 1);
    while left != 0 {
        let sink = usize::from(sinks[left]);
        left ^= 1 << sink;
        graph[sink] = families.best_within(sink, left as Set).expect("the arcs that must stay form no cycle").1;
    }
    graph
}
