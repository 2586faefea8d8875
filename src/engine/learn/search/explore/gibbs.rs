//! Draws of graphs under a score that is a sum over families.
//!
//! A step draws the parents of a few nodes afresh, together and exactly (Goudie and Mukherjee 2016), which turns arcs
//! and whole colliders round in one go. Hotter copies of each chain carry it between modes (Geyer 1991).

use bnql_base::cancel::checkpoint;
use bnql_base::parallel;
use bnql_base::random::{Stream, choose, stream};
use rand::prelude::*;

use super::draws::{Chain, Draws};
use crate::learn::search::families::{Families, Set, descendants, has, members, set_of};
use crate::policy::explore::{BLOCK, CHAINS, FIRST_SWEEPS, LADDER, NEGLIGIBLE, PRECISION, SWEEP_BUDGET};

/// For each node of a block, which of the others it descends from, as bits.
type Pattern = [usize; BLOCK];

/// `best` is a good graph, from which the coldest copy of each chain starts.
pub(super) fn sample(families: &Families, best: &[Set], seed: u64) -> Draws {
    let sampler = Sampler::new(families, best);
    let mut ladders: Vec<Ladder> =
        (0..CHAINS).map(|chain| Ladder::new(&sampler, best, stream(seed, "graphs", chain as u64))).collect();
    let mut draws = Draws::default();
    let sets: usize = families.0.iter().map(Vec::len).sum();
    let sweep_work = (CHAINS * LADDER.len()) as f64 * (3.0 * sets as f64 + 2e3 * best.len() as f64);
    let mut sweeps = FIRST_SWEEPS;
    loop {
        // The draws so far stay, but for the first third of all.
        let chains = parallel::map(&mut ladders, |ladder| {
            while ladder.kept.len() < sweeps {
                ladder.sweep(&sampler);
            }
            ladder.kept[sweeps / 3..].to_vec()
        });
        draws.chains = chains;
        let shortfall = draws.largest_error() / PRECISION;
        sweeps = (sweeps as f64 * shortfall.powi(2).clamp(1.25, 2.0)) as usize;
        if sweeps as f64 * sweep_work > SWEEP_BUDGET || shortfall <= 1.0 {
            return draws;
        }
    }
}

struct Sampler<'a> {
    families: &'a Families,
    /// Every pattern without a cycle.
    patterns: Vec<Pattern>,
    /// The nodes whose arcs are likely to depend on each node's. A block must not depend on the present graph.
    neighbours: Vec<Set>,
}

impl<'a> Sampler<'a> {
    fn new(families: &'a Families, best: &[Set]) -> Self {
        let size = BLOCK.min(best.len());
        let pattern = |code: usize| -> Pattern { std::array::from_fn(|at| code >> (at * size) & ((1 << size) - 1)) };
        let is_acyclic = |pattern: &Pattern| {
            let roots =
                |placed: usize| (0..size).filter(|&at| pattern[at] & !placed == 0).fold(0, |all, at| all | 1 << at);
            (0..size).fold(0, |placed, _| roots(placed)) == (1 << size) - 1
        };
        let mut neighbours = best.to_vec();
        for (child, sets) in families.0.iter().enumerate() {
            for parent in members(best[child] | sets[0].1) {
                neighbours[child] |= 1 << parent;
                neighbours[parent] |= 1 << child;
            }
        }
        Self { families, patterns: (0..1 << (size * size)).map(pattern).filter(is_acyclic).collect(), neighbours }
    }

    /// Mostly a connected block, and now and then one that reaches anywhere.
    fn block(&self, rng: &mut Stream) -> Vec<usize> {
        let nodes = self.neighbours.len();
        let (mut block, mut near) = (Vec::with_capacity(BLOCK), 0);
        let mut others = set_of(0..nodes);
        while block.len() < BLOCK.min(nodes) {
            let pool = if near & others == 0 || rng.random_ratio(1, 5) { others } else { near & others };
            let node = members(pool).nth(rng.random_range(0..pool.count_ones()) as usize).expect("a node is left");
            block.push(node);
            (others, near) = (others ^ 1 << node, near | self.neighbours[node]);
        }
        block
    }

    fn step(&self, state: &mut State, heat: f64, rng: &mut Stream) {
        let block = self.block(rng);
        block.iter().for_each(|&node| state.graph[node] = 0);
        let mut below = [0; BLOCK];
        block.iter().zip(&mut below).for_each(|(&node, below)| *below = descendants(&state.graph, node));
        let touched = |set: Set| (0..BLOCK).fold(0, |bits, at| bits | usize::from(set & below[at] != 0) << at);

        // For each node and each way of descending from the others: the best term, and all of them relative to it.
        let mut sums = [[(f64::NEG_INFINITY, 0.0); 1 << BLOCK]; BLOCK];
        let share =
            |top: f64, value: f64| if heat * (top - value) < NEGLIGIBLE { (heat * (value - top)).exp() } else { 0.0 };
        for (at, &node) in block.iter().enumerate() {
            for &(value, set) in self.families.0[node].iter().filter(|(_, set)| set & below[at] == 0) {
                let (top, sum) = &mut sums[at][touched(set)];
                *top = top.max(value);
                *sum += share(*top, value);
            }
        }
        let logs =
            sums.map(|sums| sums.map(|(top, sum): (f64, f64)| if sum > 0.0 { heat * top + sum.ln() } else { top }));
        let (mut top, mut likely) = (f64::NEG_INFINITY, Vec::with_capacity(64));
        for pattern in &self.patterns {
            let log: f64 = (0..block.len()).map(|at| logs[at][pattern[at] % (1 << BLOCK)]).sum();
            if log > top - NEGLIGIBLE {
                top = top.max(log);
                likely.push((pattern, log));
            }
        }
        likely.iter_mut().for_each(|(_, log)| *log = (*log - top).exp());
        let pattern = likely[choose(rng, likely.iter().map(|it| it.1))].0;

        for (at, &node) in block.iter().enumerate() {
            let (top, sum) = sums[at][pattern[at]];
            let mut left = sum * rng.random::<f64>();
            for &(value, set) in self.families.0[node].iter().filter(|&&(_, set)| touched(set) == pattern[at]) {
                (state.values[node], state.graph[node]) = (value, set);
                left -= share(top, value);
                if left <= 0.0 {
                    break;
                }
            }
        }
    }
}

struct State {
    graph: Vec<Set>,
    values: Vec<f64>,
}

impl State {
    /// The best graph in an order of the nodes that `comes_before` allows, drawn at random.
    fn in_order(families: &Families, comes_before: &[Set], rng: &mut Stream) -> Self {
        let nodes = comes_before.len();
        let (mut state, mut placed) = (Self { graph: vec![0; nodes], values: vec![0.0; nodes] }, 0);
        while let Some(node) =
            (0..nodes).filter(|&node| !has(placed, node) && comes_before[node] & !placed == 0).choose(rng)
        {
            (state.values[node], state.graph[node]) =
                families.best_within(node, placed).expect("the required parents come first");
            placed |= 1 << node;
        }
        state
    }
}

/// One chain, with its copies at every temperature.
struct Ladder {
    states: Vec<State>,
    rng: Stream,
    kept: Chain,
}

impl Ladder {
    fn new(sampler: &Sampler, best: &[Set], mut rng: Stream) -> Self {
        let families = sampler.families;
        let required: Vec<Set> =
            families.0.iter().map(|sets| sets.iter().fold(Set::MAX, |all, it| all & it.1)).collect();
        // The hotter copies start anywhere, so that a mode which the search missed can be found.
        let state = |rung: usize| State::in_order(families, if rung == 0 { best } else { &required }, &mut rng);
        Self { states: (0..LADDER.len()).map(state).collect(), rng, kept: Vec::new() }
    }

    fn sweep(&mut self, sampler: &Sampler) {
        checkpoint();
        for (state, heat) in self.states.iter_mut().zip(LADDER) {
            (0..state.graph.len().div_ceil(BLOCK)).for_each(|_| sampler.step(state, heat, &mut self.rng));
        }
        // Even and odd pairs take turns, which carries a state along the ladder faster than chance would.
        for rung in (self.kept.len() % 2..LADDER.len() - 1).step_by(2) {
            let [cold, hot] = [rung, rung + 1].map(|rung| self.states[rung].values.iter().sum::<f64>());
            if self.rng.random::<f64>().ln() < (LADDER[rung] - LADDER[rung + 1]) * (hot - cold) {
                self.states.swap(rung, rung + 1);
            }
        }
        self.kept.push((self.states[0].values.iter().sum(), self.states[0].graph.clone()));
    }
}
