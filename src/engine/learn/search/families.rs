//! Every parent set that a node may have, scored once, for the methods that look at all graphs.

use bnql_base::cancel::checkpoint;
use bnql_base::diagnostic::Result;
use bnql_base::math::sort::Order;
use rustc_hash::FxHashMap;

use super::rules::{ParentSets, Rules};
use super::screen::Screener;
use crate::policy::search::FAMILIES_BUDGET;
use crate::run::Context;

/// Some nodes, one bit each.
pub(super) type Set = u128;

pub(super) fn members(mut set: Set) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let node = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(node)
    })
}

pub(super) fn set_of(nodes: impl IntoIterator<Item = usize>) -> Set {
    nodes.into_iter().fold(0, |set, node| set | 1 << node)
}

pub(super) fn as_sets(graph: &ParentSets) -> Vec<Set> {
    graph.iter().map(|parents| set_of(parents.iter().copied())).collect()
}

pub(super) fn has(set: Set, node: usize) -> bool {
    set >> node & 1 == 1
}

/// A graph with its parents in lists. A table that was written out keeps the order of its own.
pub(super) fn listed(rules: &Rules, graph: &[Set]) -> ParentSets {
    let list = |(child, &set): (usize, &Set)| match rules.is_fixed(child) {
        true => rules.start.parents(child).to_vec(),
        false => members(set).collect(),
    };
    graph.iter().enumerate().map(list).collect()
}

/// The nodes that have a path from `node`, and the node itself.
pub(super) fn descendants(graph: &[Set], node: usize) -> Set {
    let mut reached = 1 << node;
    loop {
        let before = reached;
        for (child, &parents) in graph.iter().enumerate() {
            reached |= Set::from(parents & reached != 0) << child;
        }
        if reached == before {
            return reached;
        }
    }
}

/// The parents that a node has in every graph.
pub(super) fn required(rules: &Rules, child: usize) -> Set {
    match rules.is_fixed(child) {
        true => set_of(rules.start.parents(child).iter().copied()),
        false => set_of(rules.keep.iter().filter(|arc| arc.1 == child).map(|arc| arc.0)),
    }
}

/// For each node, its parent sets with their terms of the score, best first.
pub(super) struct Families(pub Vec<Vec<(f64, Set)>>);

impl Families {
    /// For each node, the parents that it may have or lack. None if a [`Set`] cannot hold the nodes.
    pub fn all_candidates(rules: &Rules) -> Option<Vec<Set>> {
        let nodes = rules.start.nodes().len();
        let candidates = |child: usize| {
            let is_open =
                |&other: &usize| other != child && !rules.is_fixed(child) && !rules.forbid.contains(&(other, child));
            set_of((0..nodes).filter(is_open)) & !required(rules, child)
        };
        (nodes <= Set::BITS as usize).then(|| (0..nodes).map(candidates).collect())
    }

    pub fn are_affordable(rules: &Rules, screen: &Screener, candidates: &[Set]) -> bool {
        let subsets = |set: &Set| {
            let choices = (0..set.count_ones().min(rules.max_parents as u32)).scan(1.0, |ways, size| {
                *ways *= f64::from(set.count_ones() - size) / f64::from(size + 1);
                Some(*ways)
            });
            1.0 + choices.sum::<f64>()
        };
        candidates.iter().map(subsets).sum::<f64>() * screen.family_work() <= FAMILIES_BUDGET
    }

    /// A set is left out if one of its own subsets is `slack` nats better, since the subset fits wherever it does.
    pub fn new(context: Context, rules: &Rules, screen: &Screener, candidates: &[Set], slack: f64) -> Result<Self> {
        let children: Vec<usize> = (0..candidates.len()).collect();
        let sets = context.each(&children, |_, &child| {
            let least = required(rules, child);
            let (mut sets, mut best_within) = (Vec::new(), FxHashMap::<Set, f64>::default());
            let mut level = vec![least];
            while !level.is_empty() {
                let mut larger = Vec::new();
                for set in level {
                    checkpoint();
                    let parents: Vec<usize> = members(set).collect();
                    if set != least && !rules.has_room(child, &parents) {
                        continue;
                    }
                    let value = screen.count_family(child, &parents)?;
                    let smaller = members(set & !least).map(|parent| best_within[&(set ^ 1 << parent)]);
                    let rival = smaller.fold(f64::NEG_INFINITY, f64::max);
                    best_within.insert(set, rival.max(value));
                    sets.extend((value + slack > rival).then_some((value, set)));
                    // Each set comes from just one smaller set: the one without its last member.
                    let next = members(candidates[child]).filter(|&other| (set & !least) >> other == 0);
                    larger.extend(next.filter(|_| parents.len() < rules.max_parents).map(|other| set | 1 << other));
                }
                level = larger;
            }
            sets.order_descending(|it| it.0);
            Ok(sets)
        })?;
        Ok(Self(sets))
    }

    /// The best of a node's parent sets that lies within `allowed`.
    pub fn best_within(&self, child: usize, allowed: Set) -> Option<(f64, Set)> {
        self.0[child].iter().copied().find(|&(_, set)| set & !allowed == 0)
    }
}
