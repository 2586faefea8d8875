//! Racing (Maron and Moore 1994): scoring many networks against each other while spending little on the hopeless ones.

use bnql_base::diagnostic::Result;
use bnql_base::math::sort::Order;
use bnql_base::random::derive;
use bnql_model::ir::{Cpt, Network};

use super::{Scorer, check_comparable};
use crate::dirichlet::LikelihoodKind;
use crate::infer::{LogDensity, anneal_briefly};
use crate::learn::problem::Problem;
use crate::learn::score::Estimator;
use crate::learn::{Hypothesis, Score, ScoreKind};
use crate::policy::racing::{
    CHEAP, CROWD, FEWEST_GRADIENTS, FINAL_WORK, HOPELESS, LEADER_SHARE, SHORTFALL, SHORTFALL_ERROR,
};
use crate::run::{Context, Key};

/// Each hypothesis's score. `name` is that of the model that they belong to.
pub fn race(context: Context, name: &str, all: &[Hypothesis], scorer: Scorer) -> Result<Vec<Score>> {
    if scorer.kind.is_joint() {
        check_comparable(&format!("the `{}` score", scorer.kind.name()), all.iter().map(|one| &*one.network))?;
    }
    if scorer.kind != ScoreKind::Supervised || all.len() == 1 || all[0].network.target().is_none() {
        let scores = context.each(all, |context, one| scorer.score(context, &one.name, &one.network))?;
        note_if_rough(context, name, scorer, &scores);
        return Ok(scores);
    }
    let is_crowded = all.len() > CROWD && !scorer.is_reported;
    let scorer = Scorer { budget: scorer.budget / if is_crowded { 3.0 } else { 1.0 }, ..scorer };
    let mut contenders = context.each(all, |context, one| Contender::screen(context, one, scorer))?;
    let paths = PriorPaths::of(all);
    let is_contested = loop {
        paths.cap(&mut contenders);
        let bar = contenders.iter().map(Contender::floor).fold(f64::NEG_INFINITY, f64::max) - HOPELESS;
        let mut open: Vec<usize> = (0..all.len()).filter(|&index| contenders[index].ceiling() > bar).collect();
        let is_contested = open.windows(2).any(|pair| all[pair[0]].network != all[pair[1]].network);
        let is_wanted =
            |one: &Contender| is_contested || scorer.is_reported || one.work <= LEADER_SHARE * scorer.budget;
        open.retain(|&index| contenders[index].next(scorer).is_some() && is_wanted(&contenders[index]));
        if open.is_empty() {
            break is_contested;
        }
        // Two at a time, the least known and then the cheapest first: each better score may rule out dearer members.
        let rank = |index: &usize| (contenders[*index].stage, contenders[*index].work as u64);
        open.order_by_key(rank);
        open.truncate(2);
        let found = context.each(&open, |context, &index| contenders[index].refine(context, &all[index], scorer))?;
        open.into_iter().zip(found).for_each(|(index, contender)| contenders[index] = contender);
    };
    let scores: Vec<Score> = contenders.iter().map(|one| one.score).collect();
    if is_contested {
        note_if_rough(context, name, scorer, &scores);
    }
    Ok(scores)
}

/// For each network, the one that differs only in having the next stronger prior.
struct PriorPaths(Vec<Option<usize>>);

impl PriorPaths {
    fn of(all: &[Hypothesis]) -> Self {
        let stronger = |one: &Hypothesis| {
            let rises =
                all.iter().enumerate().filter_map(|(at, other)| Some((at, rise(&one.network, &other.network)?)));
            rises.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(at, _)| at)
        };
        Self(all.iter().map(stronger).collect())
    }

    /// The score has one peak as the prior weakens. Past that peak, where the approximation is at its worst and
    /// annealing at its dearest, a network can be no better than the stronger priors.
    fn cap(&self, contenders: &mut [Contender]) {
        for index in (0..contenders.len()).filter(|&index| self.0[index].is_some()) {
            let stronger: Vec<Contender> =
                std::iter::successors(self.0[index], |&at| self.0[at]).map(|at| contenders[at]).collect();
            let fallen = stronger.windows(2).filter(|pair| pair[0].ceiling() < pair[1].floor());
            let most = fallen.map(|pair| pair[0].ceiling()).fold(f64::INFINITY, f64::min);
            if contenders[index].stage == Stage::Screened {
                contenders[index].cap(most);
            }
        }
    }
}

/// By how much the pseudo-counts of `strong` exceed those of `weak`, if the two differ in nothing else.
fn rise(weak: &Network, strong: &Network) -> Option<f64> {
    let rises = weak.nodes().iter().zip(strong.nodes()).map(|(a, b)| match (&a.cpt, &b.cpt) {
        _ if a.parents != b.parents || a.variable != b.variable => None,
        (Cpt::Dirichlet(a), Cpt::Dirichlet(b)) if b > a => Some(b - a),
        (a, b) => (a == b).then_some(0.0),
    });
    let is_alike = weak.nodes().len() == strong.nodes().len() && weak.target() == strong.target();
    rises.sum::<Option<f64>>().filter(|&total| is_alike && total > 0.0)
}

/// Says so when a network that carries weight has only a rough score.
fn note_if_rough(context: Context, name: &str, scorer: Scorer, scores: &[Score]) {
    let best = scores.iter().map(|score| score.value).fold(f64::NEG_INFINITY, f64::max);
    let rough = scores.iter().find(|score| !score.reliable && score.value > best - HOPELESS);
    if let Some(rough) = rough.filter(|_| !scorer.is_reported) {
        let kind = scorer.kind.name();
        let how = match rough.estimator {
            Estimator::Variational => {
                format!("a variational approximation to the {kind} score, since the score itself would take too long")
            }
            _ => format!("rough estimates of the {kind} score, since better ones would take too long"),
        };
        context.log.note("approximate-weights", format!("{name} weighs its members by {how}"));
    }
}

// One network's `supervised` score, known better step by step: a variational approximation, a rough estimate by
// annealing, and then the score itself.

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    /// Approximated around one mode of several, or without its long tails, so the score could be any higher.
    Unbounded,
    Screened,
    Rough,
    Final,
}

#[derive(Clone, Copy)]
pub(super) struct Contender {
    pub score: Score,
    pub stage: Stage,
    /// A bound on the score that other networks' scores imply.
    most: f64,
    /// The work of one gradient.
    cost: f64,
    /// The work of a rough estimate, which is good to a nat or two.
    pub work: f64,
}

impl Contender {
    pub fn screen(context: Context, one: &Hypothesis, scorer: Scorer) -> Result<Self> {
        if !one.network.has_only_cells() {
            let score = scorer.score(context, &one.name, &one.network)?;
            return Ok(Self { score, stage: Stage::Final, most: score.value, cost: 0.0, work: 0.0 });
        }
        let contender = context.cache.get(&Key::new(&one.network, scorer.rows, "screen"), || {
            let problem = Problem::shared(context, &one.network, scorer.rows, LikelihoodKind::Conditional)?;
            if let Some(value) = problem.exact() {
                let score = Score::new(value, Estimator::Exact);
                return Ok((Self { score, stage: Stage::Final, most: value, cost: 0.0, work: 0.0 }, 0));
            }
            let (density, fitted) = (&problem.density, problem.approximation());
            // The spread of the log importance ratios shows any misfit beyond that of the prior.
            let variance = 16.0 * fitted.bound_se.powi(2);
            let shortfall = SHORTFALL * density.laplace_shortfall().max(variance);
            let (value, se) =
                (density.log_constant() + fitted.bound + shortfall, fitted.bound_se.hypot(SHORTFALL_ERROR * shortfall));
            let score = Score { se, reliable: false, ..Score::new(value, Estimator::Variational) };
            let stage =
                if problem.is_unimodal() && !problem.has_long_tails() { Stage::Screened } else { Stage::Unbounded };
            let cost = density.cost() + fitted.gaussian.cost();
            Ok((Self { score, stage, most: f64::INFINITY, cost, work: 2000.0 * (1.0 + variance) * cost }, 0))
        })?;
        Ok(*contender)
    }

    /// How low the final score could plausibly be.
    pub fn floor(&self) -> f64 {
        self.score.value - 2.0 * self.score.se
    }

    /// How high it could.
    pub fn ceiling(&self) -> f64 {
        match self.stage {
            Stage::Unbounded => f64::INFINITY,
            Stage::Screened => self.most.min(self.score.value + 1.0 + 2.0 * self.score.se),
            Stage::Rough => self.score.value + 1.0 + 2.0 * self.score.se,
            Stage::Final => self.score.value,
        }
    }

    /// Takes in that the score is at most `most`.
    pub fn cap(&mut self, most: f64) {
        self.most = self.most.min(most);
        self.score.value = self.score.value.min(most);
    }

    /// The next stage, if there is one that the scorer can pay for.
    pub fn next(&self, scorer: Scorer) -> Option<Stage> {
        let is_cheap = self.work <= CHEAP * scorer.budget;
        match self.stage {
            Stage::Final => None,
            Stage::Screened if !is_cheap && FEWEST_GRADIENTS * self.cost <= scorer.budget / 2.0 => Some(Stage::Rough),
            Stage::Unbounded if self.work <= scorer.budget => Some(Stage::Final),
            _ => (scorer.is_reported || FINAL_WORK * self.work <= scorer.budget).then_some(Stage::Final),
        }
    }

    pub fn refine(self, context: Context, one: &Hypothesis, scorer: Scorer) -> Result<Self> {
        if self.next(scorer) != Some(Stage::Rough) {
            return Ok(Self { score: scorer.score(context, &one.name, &one.network)?, stage: Stage::Final, ..self });
        }
        let budget = self.work.max(FEWEST_GRADIENTS * self.cost).min(scorer.budget / 2.0);
        let score = context.cache.get(&Key::new(&one.network, scorer.rows, ("rough", budget)), || {
            let problem = Problem::shared(context, &one.network, scorer.rows, LikelihoodKind::Conditional)?;
            let (density, seed) = (&problem.density, derive(problem.seed, "rough", 0));
            let found = anneal_briefly(density, &problem.approximation().gaussian, budget, seed, &context);
            Ok((
                Score {
                    se: found.se,
                    reliable: false,
                    ..Score::new(density.log_constant() + found.value, Estimator::Annealing)
                },
                0,
            ))
        })?;
        Ok(Self { score: *score, stage: Stage::Rough, ..self })
    }
}
