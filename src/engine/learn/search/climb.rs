//! Hill climbing on a score of the target, whose screening values are dear, within a budget.

use bnql_base::diagnostic::Result;
use bnql_base::math::sort::Order;
use rustc_hash::FxHashSet;

use super::rules::{Move, ParentSets, Rules};
use super::screen::Screener;
use crate::infer::Meter;
use crate::policy::search::{ADDITION_MARGIN, BUDGET, FINALISTS, PASSES, REVERSAL_MARGIN};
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
            let work = self.screen.value_and_work(context, &graph)?.1;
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
            scored.push((self.rejected.contains(&changes), gain, step));
        }
        scored.order_descending(|it| it.1);
        let mut places = [0, 0];
        let place = |(is_rejected, _, step): (bool, f64, Move)| {
            let next = &mut places[usize::from(matches!(step, Move::Add(..) | Move::Join { .. }))];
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
