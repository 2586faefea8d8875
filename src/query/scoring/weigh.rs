//! Scoring many networks against each other while spending little on the hopeless ones.
//!
//! For the `supervised` score, each network first gets a cheap approximation from its variational lower bound. Only
//! those that could still come near the best are annealed.

use super::{Scorer, certain, check_comparable};
use crate::compile::Closure;
use crate::diagnostic::Result;
use crate::infer::LogDensity;
use crate::lang::ScoreKind;
use crate::query::cache::Key;
use crate::query::choose::Hypothesis;
use crate::query::context::Context;
use crate::query::problem::Problem;
use crate::results::Score;

/// A network this far behind the best has under a hundredth of its weight.
const HOPELESS: f64 = 5.0;

/// How well a network's score is known.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    /// Approximated around one mode of several, which says nothing of how high the score could be.
    Unbounded,
    Screened,
    Rough,
    Final,
}

#[derive(Clone, Copy)]
struct Standing {
    score: Score,
    stage: Stage,
    /// The work of the shortest annealing that would tell much.
    work: f64,
}

impl Standing {
    /// How high the final score could plausibly be.
    fn ceiling(&self) -> f64 {
        match self.stage {
            Stage::Unbounded => f64::INFINITY,
            Stage::Screened | Stage::Rough => self.score.value + 1.0 + 2.0 * self.score.se,
            Stage::Final => self.score.value,
        }
    }
}

/// Each hypothesis's score. `name` is that of the model that they belong to.
pub(in crate::query) fn weigh(context: Context, name: &str, all: &[Hypothesis], scorer: Scorer) -> Result<Vec<Score>> {
    if scorer.kind.is_joint() {
        check_comparable(&format!("the `{}` score", scorer.kind.name()), all.iter().map(|one| &*one.network))?;
    }
    let real = |context: Context, one: &Hypothesis| scorer.score(context, &one.name, &one.network);
    if scorer.kind != ScoreKind::Supervised || all.len() == 1 || all[0].network.target().is_none() {
        let scores = context.each(all, real)?;
        note_if_rough(context, name, scorer, &scores);
        return Ok(scores);
    }
    let mut standings = context.each(all, |context, one| screen(context, one, scorer))?;
    let is_contested = loop {
        let (is_contested, mut open) = contenders(all, &standings);
        // A lone leader has all the weight whatever its score, which is then worth having only if it comes cheaply.
        let limit = scorer.budget / if is_contested { 2.0 } else { 50.0 };
        if open.is_empty() || !(scorer.is_reported || open.iter().all(|&index| standings[index].work <= limit)) {
            break is_contested;
        }
        // Two at a time, the least known and then the best first: each better score raises the bar for the rest.
        let rank = |index: &usize| (standings[*index].stage, -standings[*index].score.value);
        open.sort_by(|a, b| rank(a).0.cmp(&rank(b).0).then(rank(a).1.total_cmp(&rank(b).1)));
        open.truncate(2);
        let found = context.each(&open, |context, &index| refine(context, &all[index], standings[index], scorer))?;
        open.into_iter().zip(found).for_each(|(index, standing)| standings[index] = standing);
    };
    let scores: Vec<Score> = standings.iter().map(|one| one.score).collect();
    if is_contested {
        note_if_rough(context, name, scorer, &scores);
    }
    Ok(scores)
}

/// Whether different networks could still come near the best, and which of those that could have no final score yet.
fn contenders(all: &[Hypothesis], standings: &[Standing]) -> (bool, Vec<usize>) {
    let least = |one: &Standing| one.score.value - 2.0 * one.score.se;
    let bar = standings.iter().map(least).fold(f64::NEG_INFINITY, f64::max) - HOPELESS;
    let near: Vec<usize> = (0..all.len()).filter(|&index| standings[index].ceiling() > bar).collect();
    let is_contested = near.windows(2).any(|pair| all[pair[0]].network != all[pair[1]].network);
    (is_contested, near.into_iter().filter(|&index| standings[index].stage != Stage::Final).collect())
}

fn screen(context: Context, one: &Hypothesis, scorer: Scorer) -> Result<Standing> {
    let standing = context.cache.get(&Key::new(&one.network, scorer.rows, "screen"), || {
        let problem = Problem::shared(context, &one.network, scorer.rows, Closure::Conditional)?;
        if let Some(value) = problem.exact() {
            return Ok((Standing { score: certain(value, "exact"), stage: Stage::Final, work: 0.0 }, 0));
        }
        let (density, fitted) = (&problem.density, problem.approximation());
        // The bound falls short because no Gaussian fits a weak prior: on real tables, by 0.2 to 0.9 of what Laplace's
        // approximation would. The spread of the log importance ratios shows the rest of the misfit.
        let variance = 16.0 * fitted.bound_se.powi(2);
        let shortfall = 0.5 * density.laplace_shortfall().max(variance);
        let (value, se) = (density.log_constant + fitted.bound + shortfall, fitted.bound_se.hypot(0.4 * shortfall));
        let score = Score { se, reliable: false, ..certain(value, "variational") };
        let stage = if problem.is_unimodal() { Stage::Screened } else { Stage::Unbounded };
        let work = 2000.0 * (1.0 + variance) * (density.cost() + fitted.gaussian.cost());
        Ok((Standing { score, stage, work }, 0))
    })?;
    Ok(*standing)
}

/// The next better score. A short annealing comes first, since it shows most of the remaining members to be hopeless.
fn refine(context: Context, one: &Hypothesis, known: Standing, scorer: Scorer) -> Result<Standing> {
    let short = Scorer { budget: known.work.max(scorer.budget / 50.0), is_reported: false, ..scorer };
    if known.stage == Stage::Screened && !scorer.is_reported {
        let score = short.score(context, &one.name, &one.network)?;
        let is_final = score.reliable && score.se <= scorer.precision;
        return Ok(Standing { score, stage: if is_final { Stage::Final } else { Stage::Rough }, ..known });
    }
    Ok(Standing { score: scorer.score(context, &one.name, &one.network)?, stage: Stage::Final, ..known })
}

/// Says so when a network that carries weight has only a rough score.
fn note_if_rough(context: Context, name: &str, scorer: Scorer, scores: &[Score]) {
    let best = scores.iter().map(|score| score.value).fold(f64::NEG_INFINITY, f64::max);
    let rough = scores.iter().find(|score| !score.reliable && score.value > best - HOPELESS);
    if let Some(rough) = rough.filter(|_| !scorer.is_reported) {
        let kind = scorer.kind.name();
        let how = match rough.method {
            "variational" => {
                format!("a variational approximation to the {kind} score, since the score itself would take too long")
            }
            _ => format!("rough estimates of the {kind} score, since better ones would take too long"),
        };
        context.log.note("approximate-weights", format!("{name} weighs its members by {how}"));
    }
}
