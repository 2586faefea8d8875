//! Tabu search with restarts, for a score that is a sum over families.
//!
//! Each step makes the best change of one arc that does not lead back to a recent graph, even if that is a loss. A
//! restart shakes up a part of the best graph so far.

use std::collections::VecDeque;

use bnql_base::cancel::checkpoint;
use bnql_base::diagnostic::Result;
use bnql_base::parallel;
use bnql_base::random::{Stream, mix, stream};
use bnql_model::ir::topological_order;
use rand::prelude::*;

use super::rules::{Move, ParentSets, Rules};
use super::screen::Screener;
use crate::policy::search::{BUDGET, RESTART_WORK, RESTARTS, TABU_LENGTH};
use crate::run::Context;

/// Smaller gains are rounding, as between graphs that the score cannot tell apart.
const LEAST_GAIN: f64 = 1e-6;

/// The best graph of each climb, and whether the first one ended within the budget.
pub(super) fn search(
    context: Context,
    rules: &Rules,
    screen: &Screener,
    first: &ParentSets,
) -> Result<(Vec<(f64, ParentSets)>, bool)> {
    let nodes = first.len();
    let mut walker = Walker {
        rules,
        screen,
        graph: first.clone(),
        values: vec![0.0; nodes],
        gains: vec![Vec::new(); nodes],
        steps: 0,
    };
    (0..nodes).try_for_each(|child| walker.refresh(child))?;
    let mut best = walker.climb()?;
    let (is_finished, allowed) = (walker.work() <= BUDGET, BUDGET.min(RESTART_WORK * walker.work()));
    let mut met = vec![best.clone()];
    for restart in 0..RESTARTS {
        if walker.work() > allowed {
            break;
        }
        walker.go_to(&shaken(rules, &best.1, &mut stream(context.seed, "restart", restart)))?;
        let found = walker.climb()?;
        if found.0 > best.0 - LEAST_GAIN {
            best = found.clone();
        }
        met.push(found);
    }
    Ok((met, is_finished))
}

/// The graph with the arcs around one node, and around one of its neighbours, turned or dropped.
fn shaken(rules: &Rules, graph: &ParentSets, rng: &mut Stream) -> ParentSets {
    let mut arcs: Vec<(usize, usize)> = graph
        .iter()
        .enumerate()
        .flat_map(|(child, parents)| parents.iter().map(move |&parent| (parent, child)))
        .collect();
    arcs.shuffle(rng);
    let Some(ends) = arcs.first().map(|&(parent, child)| [parent, child]) else { return graph.clone() };
    arcs.retain(|(parent, child)| ends.contains(parent) || ends.contains(child));
    let mut next = graph.clone();
    for &(parent, child) in &arcs {
        next = rules.apply(&next, Move::Remove(parent, child)).unwrap_or(next);
    }
    for &(parent, child) in &arcs {
        next = rules.apply(&next, Move::Add(child, parent)).unwrap_or(next);
    }
    next
}

struct Walker<'a> {
    rules: &'a Rules<'a>,
    screen: &'a Screener<'a>,
    graph: ParentSets,
    /// Each family's term.
    values: Vec<f64>,
    /// For each child, what each other node gains by joining or leaving its parents; −∞ where that breaks a rule.
    gains: Vec<Vec<f64>>,
    steps: usize,
}

impl Walker<'_> {
    fn work(&self) -> f64 {
        let nodes = self.graph.len() as f64;
        self.screen.families_counted() as f64 * self.screen.family_work()
            + self.steps as f64 * nodes * (300.0 + 2.0 * nodes)
    }

    fn refresh(&mut self, child: usize) -> Result<()> {
        let (parents, screen) = (&self.graph[child], self.screen);
        let value = screen.family(child, parents)?;
        let gain = |other: usize| match self.rules.toggled(child, parents, other) {
            Some(next) => Ok(screen.family(child, &next)? - value),
            None => Ok(f64::NEG_INFINITY),
        };
        self.gains[child] = parallel::map(0..self.graph.len(), gain).into_iter().collect::<Result<_>>()?;
        self.values[child] = value;
        Ok(())
    }

    fn go_to(&mut self, graph: &ParentSets) -> Result<()> {
        for (child, parents) in graph.iter().enumerate() {
            if *parents != self.graph[child] {
                self.graph[child].clone_from(parents);
                self.refresh(child)?;
            }
        }
        Ok(())
    }

    fn climb(&mut self) -> Result<(f64, ParentSets)> {
        let mut best = (self.values.iter().sum::<f64>(), self.graph.clone());
        // A graph is known by a hash of how it differs from the first.
        let (mut recent, mut idle) = (VecDeque::from([0]), 0);
        while idle < TABU_LENGTH && self.work() <= BUDGET {
            checkpoint();
            let Some((step, hash)) = self.best_move(&recent) else { break };
            for (child, parents) in self.rules.changes(&self.graph, step).into_iter().flatten() {
                self.graph[child] = parents;
                self.refresh(child)?;
            }
            recent.push_front(hash);
            recent.truncate(TABU_LENGTH);
            (self.steps, idle) = (self.steps + 1, idle + 1);
            let value: f64 = self.values.iter().sum();
            if value > best.0 + LEAST_GAIN {
                (best, idle) = ((value, self.graph.clone()), 0);
            }
        }
        Ok(best)
    }

    /// With the hash of the graph that it leads to. The present graph's hash is the first of `recent`.
    fn best_move(&self, recent: &VecDeque<u64>) -> Option<(Move, u64)> {
        let (graph, ancestors) = (&self.graph, Ancestors::of(&self.graph));
        let flip = |parent: usize, child: usize| mix(mix(0, parent as u64), child as u64);
        let (mut top, mut best) = (f64::NEG_INFINITY, None);
        for (child, gains) in self.gains.iter().enumerate() {
            let mut offer = |gain: f64, step: Move, flips: &dyn Fn() -> Option<u64>| {
                if gain > top + LEAST_GAIN
                    && let Some(hash) = flips().map(|flips| flips ^ recent[0]).filter(|hash| !recent.contains(hash))
                {
                    (top, best) = (gain, Some((step, hash)));
                }
            };
            for (other, &gain) in gains.iter().enumerate() {
                if !graph[child].contains(&other) {
                    offer(gain, Move::Add(other, child), &|| {
                        (!ancestors.holds(child, other)).then(|| flip(other, child))
                    });
                    continue;
                }
                offer(gain, Move::Remove(other, child), &|| Some(flip(other, child)));
                offer(gain + self.gains[other][child], Move::Reverse(other, child), &|| {
                    let has_other_path = graph[child].iter().any(|&parent| ancestors.holds(other, parent));
                    (!has_other_path).then(|| flip(other, child) ^ flip(child, other))
                });
            }
        }
        best
    }
}

/// One row of bits for each node.
struct Ancestors {
    words: usize,
    bits: Vec<u64>,
}

impl Ancestors {
    fn of(graph: &ParentSets) -> Self {
        let words = graph.len().div_ceil(64);
        let mut bits = vec![0; words * graph.len()];
        for child in topological_order(graph.len(), |node| &graph[node]).expect("no move makes a cycle") {
            for &parent in &graph[child] {
                (0..words).for_each(|word| bits[child * words + word] |= bits[parent * words + word]);
                bits[child * words + parent / 64] |= 1 << (parent % 64);
            }
        }
        Self { words, bits }
    }

    fn holds(&self, ancestor: usize, of: usize) -> bool {
        self.bits[of * self.words + ancestor / 64] >> (ancestor % 64) & 1 == 1
    }
}
