//! The graphs that a search may visit, and the moves between them.

use bnql_base::diagnostic::{Error, Result};
use bnql_model::ir::{Cpt, Network, topological_order};
use rustc_hash::FxHashSet;

use crate::learn::Search;
use crate::policy::search::LARGEST_TABLE;

/// Each node's parents, ascending unless its table fixes their order.
pub(super) type ParentSets = Vec<Vec<usize>>;

/// Arcs are (parent, child).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Move {
    Add(usize, usize),
    Remove(usize, usize),
    Reverse(usize, usize),
    /// Makes a node a child of the target and of another node at once, since it may tell nothing of the target alone.
    Join {
        other: usize,
        child: usize,
    },
    /// Removes every arc of a node, since each alone may make little difference while the others stay.
    Isolate(usize),
}

/// What every graph must respect.
pub(super) struct Rules<'a> {
    pub start: &'a Network,
    pub max_parents: usize,
    pub keep: FxHashSet<(usize, usize)>,
    pub forbid: FxHashSet<(usize, usize)>,
}

impl<'a> Rules<'a> {
    pub fn of(plan: &Search, start: &'a Network) -> Result<Self> {
        let find = |name: &String| {
            start.find(name).ok_or_else(|| Error::new(format!("`{name}` is not in the search's start")))
        };
        let arcs = |named: &[(String, String)]| -> Result<FxHashSet<(usize, usize)>> {
            named.iter().map(|(parent, child)| Ok((find(parent)?, find(child)?))).collect()
        };
        Ok(Self { start, max_parents: plan.max_parents, keep: arcs(&plan.keep)?, forbid: arcs(&plan.forbid)? })
    }

    /// Whether a node may gain parents up to these.
    pub fn has_room(&self, child: usize, parents: &[usize]) -> bool {
        let cells = parents.iter().fold(self.start.size(child), |cells, &p| cells.saturating_mul(self.start.size(p)));
        parents.len() <= self.max_parents && cells <= LARGEST_TABLE
    }

    /// A node's parents with one more or one fewer, if that breaks no local rule.
    pub fn toggled(&self, child: usize, parents: &[usize], other: usize) -> Option<Vec<usize>> {
        let mut next = parents.to_vec();
        let is_allowed = match parents.binary_search(&other) {
            _ if other == child || self.is_fixed(child) => false,
            Ok(at) => {
                next.remove(at);
                !self.keep.contains(&(other, child))
            }
            Err(at) => {
                next.insert(at, other);
                !self.forbid.contains(&(other, child)) && self.has_room(child, &next)
            }
        };
        is_allowed.then_some(next)
    }

    /// The moves that could change a score of the target. Some may turn out to break a rule.
    pub fn moves(&self, graph: &ParentSets) -> Vec<Move> {
        let target = self.start.target();
        let matters = |node: usize| target.is_none_or(|target| node == target || graph[node].contains(&target));
        let mut moves = Vec::new();
        for (child, parents) in graph.iter().enumerate() {
            for other in (0..graph.len()).filter(|&other| other != child) {
                if parents.contains(&other) {
                    moves.extend(matters(child).then_some(Move::Remove(other, child)));
                    moves.extend((matters(child) || matters(other)).then_some(Move::Reverse(other, child)));
                } else if matters(child) || Some(other) == target {
                    moves.extend((parents.len() < self.max_parents).then_some(Move::Add(other, child)));
                } else if parents.len() + 2 <= self.max_parents {
                    moves.push(Move::Join { other, child });
                }
            }
            let arcs = parents.len() + graph.iter().filter(|parents| parents.contains(&child)).count();
            moves.extend((arcs > 1 && target.is_some_and(|target| child != target)).then_some(Move::Isolate(child)));
        }
        moves
    }

    /// The families that a move changes, with their new parents; none if it does not apply or breaks a local rule.
    pub fn changes(&self, graph: &ParentSets, step: Move) -> Option<Vec<(usize, Vec<usize>)>> {
        let (added, removed): (Vec<_>, Vec<_>) = match step {
            Move::Add(parent, child) => (vec![(parent, child)], vec![]),
            Move::Remove(parent, child) => (vec![], vec![(parent, child)]),
            Move::Reverse(parent, child) => (vec![(child, parent)], vec![(parent, child)]),
            Move::Join { other, child } => (vec![(other, child), (self.start.target()?, child)], vec![]),
            Move::Isolate(node) => {
                let arcs =
                    graph.iter().enumerate().flat_map(|(child, parents)| parents.iter().map(move |&p| (p, child)));
                (vec![], arcs.filter(|&(parent, child)| parent == node || child == node).collect())
            }
        };
        let has = |&(parent, child): &(usize, usize)| graph[child].contains(&parent);
        if added.iter().any(|arc| has(arc) || self.forbid.contains(arc))
            || removed.iter().any(|arc| !has(arc) || self.keep.contains(arc))
        {
            return None;
        }
        let mut children: Vec<usize> = added.iter().chain(&removed).map(|&(_, child)| child).collect();
        children.sort_unstable();
        children.dedup();
        let family = |child: usize| {
            let kept = graph[child].iter().copied().filter(|&parent| !removed.contains(&(parent, child)));
            let mut parents: Vec<usize> =
                kept.chain(added.iter().filter(|arc| arc.1 == child).map(|arc| arc.0)).collect();
            parents.sort_unstable();
            let is_allowed = parents.len() < graph[child].len() || self.has_room(child, &parents);
            (is_allowed && !self.is_fixed(child)).then_some((child, parents))
        };
        children.into_iter().map(family).collect::<Option<Vec<_>>>().filter(|changes| !changes.is_empty())
    }

    /// The graph after a move, if that breaks no rule.
    pub fn apply(&self, graph: &ParentSets, step: Move) -> Option<ParentSets> {
        let mut next = graph.clone();
        self.changes(graph, step)?.into_iter().for_each(|(child, parents)| next[child] = parents);
        topological_order(next.len(), |node| &next[node]).is_ok().then_some(next)
    }

    /// A table that was written out fixes its node's parents.
    pub fn is_fixed(&self, node: usize) -> bool {
        match self.start.nodes()[node].cpt {
            Cpt::Known(_) | Cpt::Expert(_) | Cpt::Logistic(_) => true,
            Cpt::Dirichlet(_) | Cpt::Bdeu(_) => false,
        }
    }
}
