//! Draws of graphs under a score of the target, which is no sum over families.
//!
//! Chains change an arc or two at a time and follow the screening values. Only the tables of the target and of its
//! children enter those, so most steps cost nothing.

use bnql_base::cancel::checkpoint;
use bnql_base::diagnostic::Result;
use bnql_base::math::mean;
use bnql_base::parallel;
use bnql_base::random::{Stream, stream};
use rand::prelude::*;
use rustc_hash::FxHashMap;

use super::draws::{Chain, Draws};
use crate::learn::search::families::{Set, has, listed};
use crate::learn::search::rules::Rules;
use crate::learn::search::screen::Screener;
use crate::learn::search::space::Space;
use crate::policy::explore::{CHAINS, FEWEST_SCREENED, MOST_STEPS, ROUNDS, SCREENING_BUDGET, STUCK};
use crate::run::Context;

/// The graph without the arcs that a score of the target ignores.
pub(super) fn scored_part(rules: &Rules, graph: &[Set]) -> Vec<Set> {
    let matters = |child: usize| rules.start.target().is_some_and(|it| child == it || has(graph[child], it));
    (0..graph.len()).map(|child| if matters(child) || rules.is_fixed(child) { graph[child] } else { 0 }).collect()
}

/// `open` holds the parents that each node may have or lack.
pub(super) fn sample(context: Context, rules: &Rules, screen: &Screener, open: &[Set], first: &[Set]) -> Result<Draws> {
    let space = Space::new(rules, open);
    let (value, work) = screen.value_and_work(context, &listed(rules, &scored_part(rules, first)))?;
    let budget = (SCREENING_BUDGET / CHAINS as f64).max(FEWEST_SCREENED as f64 * work);
    context.plan(CHAINS as u64 * budget as u64);
    let chains = parallel::map(0..CHAINS as u64, |chain| {
        let (mut walker, rng) = (Walker { graph: first.to_vec(), value }, &mut stream(context.seed, "graphs", chain));
        let round = |(heat, share): (f64, f64)| {
            walker.run(context, (&space, screen), heat, (share * budget, (share * MOST_STEPS as f64) as usize), rng)
        };
        ROUNDS.map(round).into_iter().next_back().unwrap_or_default()
    });
    let level = |chain: &Chain| mean(&chain.iter().map(|draw| draw.0).collect::<Vec<_>>());
    let top = chains.iter().map(level).fold(f64::NEG_INFINITY, f64::max);
    let (chains, stuck) = chains.into_iter().partition(|chain| level(chain) >= top - STUCK);
    Ok(Draws { chains, stuck, ..Draws::default() })
}

struct Walker {
    graph: Vec<Set>,
    value: f64,
}

impl Walker {
    /// Walks until it has spent `budget` on screening, or made `steps` steps.
    fn run(
        &mut self,
        context: Context,
        (space, screen): (&Space, &Screener),
        heat: f64,
        (mut budget, steps): (f64, usize),
        rng: &mut Stream,
    ) -> Chain {
        // The chains share the screener's values, but each counts its own, so that threads change nothing.
        let (mut known, mut chain) = (FxHashMap::<Vec<Set>, f64>::default(), Chain::new());
        for step in 0..steps {
            checkpoint();
            if let Some(next) = space.propose(&self.graph, rng) {
                let value = *known.entry(scored_part(space.rules, &next)).or_insert_with_key(|part| {
                    // A graph that takes exact inference past its limit is simply not visited.
                    let (value, work) =
                        screen.value_and_work(context, &listed(space.rules, part)).unwrap_or((f64::NEG_INFINITY, 0.0));
                    budget -= work;
                    context.advance(work as u64);
                    value
                });
                if rng.random::<f64>().ln() < heat * (value - self.value) {
                    (self.graph, self.value) = (next, value);
                }
            }
            chain.extend((step % (4 * self.graph.len()) == 0).then(|| (self.value, self.graph.clone())));
            if budget <= 0.0 {
                break;
            }
        }
        chain
    }
}
