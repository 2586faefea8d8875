//! One stretch of one chain of the No-U-Turn sampler (Hoffman and Gelman 2014), in its multinomial form (Betancourt
//! 2017), on the whitened density.
//!
//! A step is split into smaller ones where the density is sharp, as in WALNUTS (Bou-Rabee, Carpenter, Kleppe and Liu
//! 2025), so that one stiff spot does not set the step for the whole posterior.

use std::rc::Rc;

use bnql_base::math::log_sum_exp;
use bnql_base::math::vector::{add, add_scaled, dot};
use bnql_base::random::Stream;
use rand::RngExt;

use super::chains::{Stretch, Trace, nominal_work};
use super::gaussian::{fill_normal, turn};
use super::{Gaussian, LogDensity, Meter, Whitened};
use crate::policy::sampling::{DIVERGENCE, MAX_DEPTH};

/// A step is halved, at most the next number of times, until it changes the energy by less than this.
const MOST_ERROR: f64 = 3.0;
const MOST_HALVINGS: u32 = 6;
/// Past a sixth of a turn, a trajectory of three steps would miss its U-turn.
const LONGEST_STEP: f64 = 0.9;

/// A point in phase space.
#[derive(Clone)]
struct State {
    white: Vec<f64>,
    velocity: Vec<f64>,
    /// The gradient of the log density, less that of the standard normal.
    force: Vec<f64>,
    log_density: f64,
}

/// Consecutive states, with one drawn from them in proportion to its density.
struct Tree {
    /// The earliest and the latest.
    ends: [Rc<State>; 2],
    drawn: Rc<State>,
    log_weight: f64,
}

struct Sampler<'a, D: LogDensity> {
    density: Whitened<'a, D>,
    rng: &'a mut Stream,
    trace: Trace,
    /// The energy at the start of the trajectory, and each of its steps' chance of acceptance had it not been split.
    energy: f64,
    chances: Vec<f64>,
}

/// With `adapt_to`, a target acceptance rate, the step is only a first guess and the draws are warm-up.
pub(super) fn run<D: LogDensity>(
    density: &D,
    gaussian: &Gaussian,
    start: &[f64],
    stretch: Stretch,
    adapt_to: Option<f64>,
    rng: &mut Stream,
    meter: &dyn Meter,
) -> Trace {
    let (whitened, white) = (Whitened::new(density, gaussian), gaussian.to_white(start));
    let mut sampler = Sampler { density: whitened, rng, trace: Trace::default(), energy: 0.0, chances: Vec::new() };
    let mut state = State { velocity: white.clone(), force: white.clone(), white, log_density: 0.0 };
    sampler.evaluate(&mut state);
    let mut step = stretch.step.min(LONGEST_STEP);
    for iteration in 1..=stretch.draws * stretch.thin {
        let jitter = sampler.rng.random_range(0.85..1.15);
        state = sampler.transition(state, step * jitter);
        if let Some(target) = adapt_to {
            // Robbins and Monro's iteration, whose shrinking gain averages out the noise of single trajectories.
            let excess = bnql_base::math::mean(&sampler.chances) - target;
            step = (step * (2.0 * excess / (iteration as f64).powf(0.6)).exp()).min(LONGEST_STEP);
        }
        sampler.trace.points.extend((iteration % stretch.thin == 0).then(|| gaussian.to_point(&state.white)));
        meter.advance(nominal_work(density, gaussian));
    }
    Trace { step, ..sampler.trace }
}

impl State {
    /// Infinite where the density is zero or the numbers have overflowed.
    fn energy(&self) -> f64 {
        Some(0.5 * dot(&self.velocity, &self.velocity) - self.log_density)
            .filter(|it| it.is_finite())
            .unwrap_or(f64::INFINITY)
    }

    /// Whether more motion at either end would bring this state and a `later` one closer.
    fn turns_before(&self, later: &Self) -> bool {
        [self, later].iter().any(|end| dot(&later.white, &end.velocity) < dot(&self.white, &end.velocity))
    }
}

impl<D: LogDensity> Sampler<'_, D> {
    fn transition(&mut self, mut state: State, step: f64) -> State {
        fill_normal(self.rng, &mut state.velocity);
        self.energy = state.energy();
        self.chances.clear();
        let mut tree = Self::leaf(state);
        for depth in 0..MAX_DEPTH {
            let side = usize::from(self.rng.random::<bool>());
            let Some(more) = self.build(&tree.ends[side], [-step, step][side], depth) else { break };
            // Favouring the new half carries the chain further, and leaves its distribution the same.
            let chance = (more.log_weight - tree.log_weight).exp();
            let (longer, turns) = self.join(tree, more, side, chance);
            tree = longer;
            if turns {
                break;
            }
        }
        State::clone(&tree.drawn)
    }

    fn leaf(state: State) -> Tree {
        let state = Rc::new(state);
        Tree { log_weight: -state.energy(), ends: [state.clone(), state.clone()], drawn: state }
    }

    /// The 2 ^ `depth` states after `from`. `None` if they turn, diverge or could not be retraced.
    fn build(&mut self, from: &State, step: f64, depth: u64) -> Option<Tree> {
        if depth == 0 {
            return self.step(from, step).map(Self::leaf);
        }
        let (first, side) = (self.build(from, step, depth - 1)?, usize::from(step > 0.0));
        let second = self.build(&first.ends[side], step, depth - 1)?;
        let chance = (second.log_weight - log_sum_exp(&[first.log_weight, second.log_weight])).exp();
        let (tree, turns) = self.join(first, second, side, chance);
        (!turns).then_some(tree)
    }

    /// Puts `more` on one `side` of `tree`, takes its draw with this `chance`, and says whether the whole has turned.
    fn join(&mut self, tree: Tree, more: Tree, side: usize, chance: f64) -> (Tree, bool) {
        let drawn = if self.rng.random::<f64>() < chance { more.drawn } else { tree.drawn };
        let ([first, inner], [next, last]) = if side == 1 { (tree.ends, more.ends) } else { (more.ends, tree.ends) };
        let turns = first.turns_before(&last) || first.turns_before(&next) || inner.turns_before(&last);
        (Tree { ends: [first, last], drawn, log_weight: log_sum_exp(&[tree.log_weight, more.log_weight]) }, turns)
    }

    /// One step, in the fewest parts that keep its energy. It is reversible only if the way back needs as many.
    fn step(&mut self, from: &State, step: f64) -> Option<State> {
        let keeps = |a: &State, b: &State| (a.energy() - b.energy()).abs() <= MOST_ERROR;
        let (mut to, mut halvings) = (self.integrate(from, step, 0), 0);
        self.chances.push((self.energy - to.energy()).exp().min(1.0));
        while !keeps(from, &to) && halvings < MOST_HALVINGS {
            halvings += 1;
            to = self.integrate(from, step, halvings);
        }
        if to.energy() >= self.energy + DIVERGENCE {
            self.trace.divergences += 1;
            return None;
        }
        (0..halvings).all(|fewer| !keeps(&to, &self.integrate(&to, -step, fewer))).then_some(to)
    }

    /// Each part is half a kick from the force, the exact motion under a standard normal, and another half kick.
    fn integrate(&mut self, from: &State, step: f64, halvings: u32) -> State {
        let (mut state, part) = (from.clone(), step / f64::from(1 << halvings));
        for _ in 0..1 << halvings {
            add_scaled(&mut state.velocity, 0.5 * part, &state.force);
            turn(&mut state.white, &mut state.velocity, part);
            self.evaluate(&mut state);
            add_scaled(&mut state.velocity, 0.5 * part, &state.force);
            if state.energy() >= self.energy + DIVERGENCE * DIVERGENCE {
                break;
            }
        }
        state
    }

    fn evaluate(&mut self, state: &mut State) {
        state.log_density = self.density.evaluate(&state.white, &mut state.force);
        add(&mut state.force, &state.white);
        self.trace.gradients += 1;
    }
}
