//! The `score` query.

use std::collections::BTreeMap;

use bnql_base::diagnostic::{Error, Result};
use bnql_base::random::derive;
use bnql_engine::fit::FitMethod;
use bnql_engine::learn::choose::{choose, hypotheses};
use bnql_engine::learn::scoring::{Scorer, check_comparable};
use bnql_engine::learn::{Hypothesis, Model, Recipe, ScoreKind, best, with_weights};
use bnql_engine::run::Context;
use bnql_model::data::Rows;
use bnql_model::ir::TargetTable;

use super::results::{Answer, Score, ScoredModel, Scores, Winner};
use crate::language::{Request, Script};

pub(super) fn run(context: Context, script: &Script, index: usize, models: &[Model]) -> Result<Answer> {
    let request = &script.requests()[index];
    let all = script.rows().ok_or_else(|| Error::new("a score needs rows").help("add a `data` statement"))?;
    let mut scores = Scores { by: request.scores.clone(), models: Vec::new(), winners: Vec::new() };
    if request.options.rows.is_empty() {
        compare(context, request, models, all, &mut scores)?;
    }
    for &size in &request.options.rows {
        // Tables are often sorted by class, so the parts are nested random samples and not the first rows.
        let rows = if size < all.total() { all.sample(size, derive(context.seed, "part", 0)) } else { all.clone() };
        compare(context, request, &script.relearn(context, index, models, &rows)?, &rows, &mut scores)?;
    }
    scores.by.retain(|kind| scores.models.iter().any(|model| model.scores.contains_key(kind)));
    Ok(Answer::Score(scores))
}

/// Adds the scores of the models on one set of rows.
fn compare(context: Context, request: &Request, models: &[Model], rows: &Rows, scores: &mut Scores) -> Result<()> {
    let models: &[Model] = &models.iter().map(|model| model.stand_in(context.log)).collect::<Vec<_>>();
    let groups = context.each(models, |context, model| hypotheses(context, model, rows))?;
    let kinds = applicable(context, &request.scores, &groups)?;

    let tasks: Vec<(ScoreKind, usize)> =
        kinds.iter().flat_map(|&kind| (0..models.len()).map(move |at| (kind, at))).collect();
    // The dearest kind comes last, so that the others can be read meanwhile.
    let mut found = BTreeMap::new();
    for is_dear in [false, true] {
        let tasks: Vec<_> =
            tasks.iter().copied().filter(|task| (task.0 == ScoreKind::Conditional) == is_dear).collect();
        let done = context.each(&tasks, |context, &(kind, at)| {
            let scorer = Scorer::for_reporting(kind, rows, request.options.effort());
            let score = scorer.score_any(context, &models[at].name, &groups[at])?;
            let error = if score.se > 0.0 { format!(" ± {:.2}", score.se) } else { String::new() };
            context
                .progress
                .inspect(|it| it.found(&format!("{} of {}: {:.2}{error}", kind.name(), models[at].name, score.value)));
            Ok(score)
        })?;
        found.extend(tasks.into_iter().zip(done));
    }
    let of_kind = |&kind: &ScoreKind| with_weights((0..models.len()).map(|at| found[&(kind, at)]).collect());
    let by_kind: Vec<Vec<Score>> = kinds.iter().map(of_kind).collect();
    for (at, model) in models.iter().enumerate() {
        let structure = choose(context, model, Some(rows), FitMethod::Supervised)?.1;
        let own: BTreeMap<ScoreKind, Score> = kinds.iter().zip(&by_kind).map(|(&kind, all)| (kind, all[at])).collect();
        let arcs = structure.graph.arcs.iter().map(|arc| (arc.from.clone(), arc.to.clone())).collect();
        let optimistic = is_optimistic(model, kinds.contains(&ScoreKind::Loo));
        if optimistic {
            let is_logistic = model.networks().iter().any(|network| !network.has_only_cells());
            let what = if is_logistic { "scales, terms" } else { "graph" };
            let (how, check) = match structure.graph.target {
                Some(_) => ("by looking at the target in", "; `evaluate` is the unbiased check"),
                None => ("to suit", ""),
            };
            let message = format!(
                "the {what} or bins of {} were chosen {how} these same rows, so its scores are optimistic{check}",
                model.name
            );
            context.log.note("optimistic-score", message);
        }
        scores.models.push(ScoredModel {
            model: model.name.clone(),
            rows: rows.total(),
            arcs,
            scores: own,
            optimistic,
            structure,
        });
    }
    let winners = kinds.iter().zip(&by_kind).filter_map(|(&kind, all)| winner(kind, all, models, rows.total()));
    scores.winners.extend(winners);
    Ok(())
}

/// The scores asked for. Of the usual four, those that make no sense for these models are left out with a note.
fn applicable(context: Context, asked: &[ScoreKind], groups: &[Vec<Hypothesis>]) -> Result<Vec<ScoreKind>> {
    let mut kinds = Vec::new();
    for &kind in asked {
        let networks = groups.iter().flatten().map(|one| &*one.network);
        match check_comparable(&format!("the `{}` score", kind.name()), networks) {
            Err(error) if kind.is_joint() && asked == ScoreKind::USUAL => {
                context.log.note("score-left-out", format!("{}, so it is left out", error.faults()[0]));
            }
            Err(error) if kind.is_joint() => return Err(error),
            _ => kinds.push(kind),
        }
    }
    Ok(kinds)
}

/// Integrals take in the scales of a logistic table, but leaving one row out keeps those that all the rows gave.
fn is_optimistic(model: &Model, leaves_out: bool) -> bool {
    model.saw_target
        || match &model.recipe {
            Recipe::Select { members, .. } => {
                members.len() > 1 || members.iter().any(|member| is_optimistic(member, leaves_out))
            }
            Recipe::Average { members, .. } => members.iter().any(|member| is_optimistic(member, leaves_out)),
            Recipe::Search(_) | Recipe::Explore(_) | Recipe::Stack(_) | Recipe::Boost(_) => true,
            Recipe::Network(network) => match network.target_table() {
                TargetTable::Cells => false,
                TargetTable::Logistic(_, table) => table.search.is_some() || leaves_out && table.learns_scales(),
            },
            Recipe::Loaded(_) => false,
        }
}

fn winner(by: ScoreKind, scores: &[Score], models: &[Model], rows: u64) -> Option<Winner> {
    let first = best(scores);
    let others = (0..scores.len()).filter(|&at| at != first);
    let second = others.reduce(|best, at| if scores[at].value > scores[best].value { at } else { best })?;
    let (gap, gap_se) = (scores[first].value - scores[second].value, scores[first].se.hypot(scores[second].se));
    let (model, runner_up) = (models[first].name.clone(), models[second].name.clone());
    Some(Winner { by, rows, model, runner_up, gap, gap_se, within_error: gap <= 2.0 * gap_se + 1e-9 })
}
