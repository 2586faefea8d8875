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
use crate::learn::search::families::{Set, descendants, has, listed, members, required};
use crate::learn::search::rules::Rules;
use crate::learn::search::screen::Screener;
use crate::policy::explore::ROUNDS;
use crate::policy::explore::{CHAINS, FEWEST_SCREENED, MOST_STEPS, SCREENING_BUDGET, STUCK};
use crate::run::Context;

/// The graph without the arcs that a score of the target ignores.
pub(super) fn scored_part(rules: &Rules, graph: &[Set]) -> Vec<Set> {
    let matters = |child: usize| rules.start.target().is_some_and(|it| child == it || has(graph[child], it));
    (0..graph.len()).map(|child| if matters(child) || rules.is_fixed(child) { graph[child] } else { 0 }).collect()
}

/// `open` holds the parents that each node may have or lack.
pub(super) fn sample(context: Context, rules: &Rules, screen: &Screener, open: &[Set], first: &[Set]) -> Result<Draws> {
    let least: Vec<Set> = (0..first.len()).map(|child| required(rules, child)).collect();
    let space = Space { rules, screen, open, least: &least };
    let value = screen.value(context, &listed(rules, &scored_part(rules, first)))?;
    let least_work = FEWEST_SCREENED as f64 * screen.work(context, &listed(rules, &scored_part(rules, first)))?;
    let budget = (SCREENING_BUDGET / CHAINS as f64).max(least_work);
    context.plan(CHAINS as u64 * budget as u64);
    let chains = parallel::map(0..CHAINS as u64, |chain| {
        let (mut walker, rng) = (Walker { graph: first.to_vec(), value }, &mut stream(context.seed, "graphs", chain));
        let round = |(heat, share): (f64, f64)| {
            walker.run(context, &space, heat, (share * budget, (share * MOST_STEPS as f64) as usize), rng)
        };
        ROUNDS.map(round).into_iter().next_back().unwrap_or_default()
    });
    let level = |chain: &Chain| mean(&chain.iter().map(|draw| draw.0).collect::<Vec<_>>());
    let top = chains.iter().map(level).fold(f64::NEG_INFINITY, f64::max);
    let (chains, stuck) = chains.into_iter().partition(|chain| level(chain) >= top - STUCK);
    Ok(Draws { chains, stuck, ..Draws::default() })
}

struct Space<'a> {
    rules: &'a Rules<'a>,
    screen: &'a Screener<'a>,
    open: &'a [Set],
    least: &'a [Set],
}

impl Space<'_> {
    /// A neighbouring graph, from which the way back is as likely.
    fn propose(&self, graph: &[Set], rng: &mut Stream) -> Option<Vec<Set>> {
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

struct Walker {
    graph: Vec<Set>,
    value: f64,
}

impl Walker {
    /// Walks until it has spent `budget` on screening, or made `steps` steps.
    fn run(
        &mut self,
        context: Context,
        space: &Space,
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
                    let part = listed(space.rules, part);
                    let work = space.screen.work(context, &part).unwrap_or(0.0);
                    budget -= work;
                    context.advance(work as u64);
                    // A graph that takes exact inference past its limit is simply not visited.
                    space.screen.value(context, &part).unwrap_or(f64::NEG_INFINITY)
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
