//! One network's `supervised` score, known better step by step: a variational approximation, a rough estimate by
//! annealing, and then the score itself.

use super::Scorer;
use crate::compile::LikelihoodKind;
use crate::diagnostic::Result;
use crate::infer::{LogDensity, anneal_briefly};
use crate::learn::problem::Problem;
use crate::learn::score::Estimator;
use crate::learn::{Hypothesis, Score};
use crate::policy::racing::{CHEAP, FEWEST_GRADIENTS, FINAL_WORK, SHORTFALL, SHORTFALL_ERROR};
use crate::random::derive;
use crate::run::{Context, Key};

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
        if one.network.logistic().is_some() {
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
