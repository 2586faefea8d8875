//! Hill climbing on the screening values, within a budget.

use bnql_base::diagnostic::Result;
use bnql_base::math::sort::Order;
use bnql_model::ir::{Cpt, Network, topological_order};
use rustc_hash::FxHashSet;

use super::screen::Screener;
use crate::infer::Meter;
use crate::policy::search::{ADDITION_MARGIN, BUDGET, FINALISTS, LARGEST_TABLE, PASSES, REVERSAL_MARGIN};
use crate::run::Context;

pub(super) struct Climb<'a> {
    screen: &'a Screener<'a>,
    /// The better graphs met, with their screening values.
    pub met: Vec<(f64, ParentSets)>,
    /// The work that the budget still allows.
    left: f64,
    /// Moves that were clear losses, with the families that they made. They wait behind the untried ones.
    rejected: FxHashSet<Vec<(usize, Vec<usize>)>>,
}

impl<'a> Climb<'a> {
    pub fn new(screen: &'a Screener<'a>) -> Self {
        Self { screen, met: Vec::new(), left: BUDGET, rejected: FxHashSet::default() }
    }

    /// Each pass screens the most promising moves, and then makes as many of the gains as still hold one after another.
    /// Returns whether it ended at a local optimum.
    pub fn run(&mut self, context: Context, rules: &Rules, mut graph: ParentSets) -> Result<bool> {
        let mut value = self.screen.value(context, &graph)?;
        for _ in 0..PASSES {
            let work = self.screen.work(context, &graph)?;
            let mut moves = self.ranked_moves(rules, &graph)?;
            let affordable = ((0.2 * self.left / work) as usize).clamp(4, 40 * graph.len() + 200);
            let is_whole = moves.len() <= affordable;
            moves.truncate(affordable);
            self.left -= work * moves.len() as f64;
            Meter::plan(&context, work * moves.len() as f64);
            let values = context.each(&moves, |context, &step| {
                let value = rules.apply(&graph, step).map(|next| self.screen.value(context, &next)).transpose();
                Meter::advance(&context, work);
                // A move that takes exact inference past its limit is simply not made.
                Ok(value.ok().flatten().unwrap_or(f64::NEG_INFINITY))
            })?;
            let mut tried: Vec<(f64, Move)> = values.into_iter().zip(moves).collect();
            tried.order_descending(|it| it.0);
            self.met.extend(
                tried.iter().take(FINALISTS).filter_map(|&(value, step)| Some((value, rules.apply(&graph, step)?))),
            );
            let losses = tried.iter().filter(|&&(reached, _)| reached < value);
            self.rejected.extend(losses.filter_map(|&(_, step)| rules.changes(&graph, step)));

            let before = value;
            for &(_, step) in tried.iter().filter(|&&(reached, step)| reached > before + margin(step)) {
                let Some(next) = rules.apply(&graph, step) else { continue };
                self.left -= work;
                let reached = self.screen.value(context, &next).unwrap_or(f64::NEG_INFINITY);
                if reached > value + margin(step) {
                    (graph, value) = (next, reached);
                }
            }
            self.met.push((value, graph.clone()));
            if (value == before && is_whole) || self.left < 4.0 * work {
                return Ok(value == before && is_whole);
            }
        }
        Ok(false)
    }

    /// The moves in the order to try them: by what they do to the joint score, additions and the rest in turn.
    fn ranked_moves(&self, rules: &Rules, graph: &ParentSets) -> Result<Vec<Move>> {
        let mut scored = Vec::new();
        for step in rules.moves(graph) {
            let Some(changes) = rules.changes(graph, step) else { continue };
            let gain = |(child, parents): &(usize, Vec<usize>)| {
                Ok(self.screen.family(*child, parents)? - self.screen.family(*child, &graph[*child])?)
            };
            let gain: f64 = changes.iter().map(gain).sum::<Result<f64>>()?;
            scored.push((rules.is_conditional && self.rejected.contains(&changes), gain, step));
        }
        scored.order_descending(|it| it.1);
        let mut places = [0, 0];
        let place = |(is_rejected, _, step): (bool, f64, Move)| {
            let next =
                &mut places[usize::from(rules.is_conditional && matches!(step, Move::Add(..) | Move::Join { .. }))];
            *next += 1;
            ((is_rejected, *next), step)
        };
        let mut placed: Vec<_> = scored.into_iter().map(place).collect();
        placed.order_by_key(|&(place, _)| place);
        Ok(placed.into_iter().map(|(_, step)| step).collect())
    }
}

/// The gain that a move must show. An arc has to earn its place, and leaves when it makes no difference.
fn margin(step: Move) -> f64 {
    match step {
        Move::Remove(..) | Move::Isolate(_) => -1e-6,
        Move::Reverse(..) => REVERSAL_MARGIN,
        Move::Add(..) | Move::Join { .. } => ADDITION_MARGIN,
    }
}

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
    pub keep: Vec<(usize, usize)>,
    pub forbid: Vec<(usize, usize)>,
    /// Whether the score depends only on the tables of the target and its children.
    pub is_conditional: bool,
}

impl Rules<'_> {
    /// The moves that could change the score. Some may turn out to break a rule.
    pub fn moves(&self, graph: &ParentSets) -> Vec<Move> {
        let target = self.start.target().filter(|_| self.is_conditional);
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
            let cells =
                parents.iter().fold(self.start.size(child), |cells, &p| cells.saturating_mul(self.start.size(p)));
            let is_allowed =
                parents.len() < graph[child].len() || (parents.len() <= self.max_parents && cells <= LARGEST_TABLE);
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
