//! Scoring many networks against each other while spending little on the hopeless ones.
//!
//! For the `supervised` score, each network first gets its variational lower bound, which is cheap. Only those that
//! could still come near the best are annealed.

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

/// What the cheap look at one network found.
#[derive(Clone, Copy)]
struct Screened {
    score: Score,
    /// How far above `score` the real one could plausibly be.
    slack: f64,
    /// The work that annealing would take.
    work: f64,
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
    let screened = context.each(all, |context, one| screen(context, one, scorer))?;
    let mut scores: Vec<Score> = screened.iter().map(|one| one.score).collect();
    let mut open: Vec<usize> = (0..all.len()).filter(|&index| screened[index].slack > 0.0).collect();
    open.sort_by(|&a, &b| scores[a].value.total_cmp(&scores[b].value));
    loop {
        let best = scores.iter().map(|score| score.value).fold(f64::NEG_INFINITY, f64::max);
        open.retain(|&index| screened[index].score.value + screened[index].slack > best - HOPELESS);
        let is_affordable = |&index: &usize| scorer.is_reported || screened[index].work <= scorer.budget;
        if !open.iter().all(is_affordable) || std::env::var("BNQL_BOUND").is_ok() {
            // A real score beside a bound would favour the small networks, so all keep their bounds.
            break;
        }
        // Two at a time, best first: each real score raises the bar for the rest.
        let batch = open.split_off(open.len().saturating_sub(2));
        if batch.is_empty() {
            break;
        }
        let found = context.each(&batch, |context, &index| real(context, &all[index]))?;
        batch.into_iter().zip(found).for_each(|(index, score)| scores[index] = score);
    }
    if std::env::var("BNQL_TRACE").is_ok() {
        for ((one, screened), score) in all.iter().zip(&screened).zip(&scores) {
            eprintln!(
                "weigh {:50} bound {:9.2} ±{:.2} slack {:6.1} work {:.2}s real {:9.2} {}",
                one.name,
                screened.score.value,
                screened.score.se,
                screened.slack,
                screened.work * 1e-9,
                score.value,
                score.method
            );
        }
    }
    note_if_rough(context, name, scorer, &scores);
    Ok(scores)
}

fn screen(context: Context, one: &Hypothesis, scorer: Scorer) -> Result<Screened> {
    let screened = context.cache.get(&Key::new(&one.network, scorer.rows, "screen"), || {
        let problem = Problem::shared(context, &one.network, scorer.rows, Closure::Conditional)?;
        if let Some(value) = problem.exact() {
            return Ok((Screened { score: certain(value, "exact"), slack: 0.0, work: 0.0 }, 0));
        }
        let (density, fitted) = (&problem.density, problem.approximation());
        let value = density.log_constant + fitted.bound;
        let score = Score { se: fitted.bound_se, reliable: false, ..certain(value, "variational") };
        // The bound falls short by about half the variance of the log importance ratios, which its error reflects.
        let variance = 16.0 * fitted.bound_se.powi(2);
        let slack = if problem.is_unimodal() { 2.0 + variance + 3.0 * fitted.bound_se } else { f64::INFINITY };
        let work = 2000.0 * (1.0 + variance) * (density.cost() + fitted.gaussian.cost());
        Ok((Screened { score, slack, work }, 0))
    })?;
    Ok(*screened)
}

/// Says so when a network that carries weight has only a rough score.
fn note_if_rough(context: Context, name: &str, scorer: Scorer, scores: &[Score]) {
    let best = scores.iter().map(|score| score.value).fold(f64::NEG_INFINITY, f64::max);
    let rough = scores.iter().find(|score| !score.reliable && score.value > best - HOPELESS);
    if let Some(rough) = rough.filter(|_| !scorer.is_reported) {
        let kind = scorer.kind.name();
        let how = match rough.method {
            "variational" => {
                format!("a variational lower bound on the {kind} score, since the score itself would take too long")
            }
            _ => format!("rough estimates of the {kind} score, since better ones would take too long"),
        };
        context.log.note("approximate-weights", format!("{name} weighs its members by {how}"));
    }
}
