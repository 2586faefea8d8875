//! Running `select`, `average` and `search` down to networks and their weights.

use std::sync::Arc;

use bnql_base::diagnostic::{Error, Result};
use bnql_model::data::Rows;
use bnql_model::ir::{Graph, Network};

use super::Stack;
use super::score::{best, with_weights};
use super::scoring::{Scorer, check_comparable, mixture, race};
use super::search::{Explored, explore};
use super::search::{Searched, search};
use super::{Candidate, Choice, Hypothesis, Model, Recipe, Score, ScoreKind, Search, Structure};
use crate::boosted::policy::BAGS;
use crate::fit::Fit;
use crate::fit::FitMethod;
use crate::policy::racing::{LEAST_ESTIMATED_WEIGHT, LEAST_WEIGHT};
use crate::run::Context;
use crate::stack::{self, Stacking};

/// A recipe with its choices made.
#[derive(Clone)]
pub enum Chosen {
    Network(Arc<Network>),
    Mixture { parts: Vec<ChosenMember>, joint: bool },
    Stack { parts: Vec<ChosenMember>, base: Vec<f64> },
    Boosted { network: Arc<Network>, depth: usize, bags: usize },
    Loaded(Arc<Fit>),
}

#[derive(Clone)]
pub struct ChosenMember {
    pub name: String,
    pub weight: f64,
    pub chosen: Chosen,
}

impl Chosen {
    pub fn networks(&self) -> Vec<(f64, &Network)> {
        match self {
            Self::Network(network) | Self::Boosted { network, .. } => vec![(1.0, network)],
            Self::Stack { parts, .. } => parts[0].chosen.networks(),
            Self::Loaded(fit) => {
                fit.fitted.networks().into_iter().map(|(weight, fit)| (weight, &*fit.network)).collect()
            }
            Self::Mixture { parts, .. } => parts
                .iter()
                .flat_map(|part| {
                    part.chosen.networks().into_iter().map(|(weight, network)| (weight * part.weight, network))
                })
                .collect(),
        }
    }
}

/// A stack's weights are learned from fits `by` this method.
pub fn choose(context: Context, model: &Model, rows: Option<&Rows>, by: FitMethod) -> Result<(Chosen, Structure)> {
    let (chosen, choice) = resolve(context, model, rows, by)?;
    let gain = match (&model.recipe, rows) {
        (Recipe::Stack(plan), Some(rows)) => {
            stack::learn(context, &model.name, plan, by, rows)?.as_ref().as_ref().map(|it| it.gain.clone())
        }
        _ => None,
    };
    let graph = match (&model.recipe, rows) {
        (Recipe::Explore(plan), Some(rows)) => explore_from_start(context, &model.name, plan, rows)?.graph.clone(),
        _ => Graph::of(chosen.networks()),
    };
    Ok((chosen, Structure { graph, choice, gain }))
}

/// What the model's score is of: its network, the one that it selects or finds, or every member of an average.
pub fn hypotheses(context: Context, model: &Model, rows: &Rows) -> Result<Vec<Hypothesis>> {
    let only = |network: Arc<Network>| vec![Hypothesis { name: model.name.clone(), prior: 1.0, network }];
    match &model.recipe {
        Recipe::Network(network) => Ok(only(network.clone())),
        Recipe::Search(plan) => Ok(only(search_from_start(context, &model.name, plan, rows)?.network.clone())),
        Recipe::Explore(plan) => {
            let message = format!("the scores of {} are those of the best graph that it drew", model.name);
            context.log.note("explore-score", message);
            Ok(only(explore_from_start(context, &model.name, plan, rows)?.best.clone()))
        }
        Recipe::Select { members, by } => {
            let scores = score_members(context, &model.name, members, *by, rows)?;
            hypotheses(context, &members[best(&scores)], rows)
        }
        Recipe::Average { members, .. } => {
            let all = context.each(members, |context, member| hypotheses(context, member, rows))?.into_iter().flatten();
            Ok(all.map(|one| Hypothesis { prior: one.prior / members.len() as f64, ..one }).collect())
        }
        Recipe::Stack(_) | Recipe::Boost(_) => hypotheses(context, &model.stand_in(context.log), rows),
        Recipe::Loaded(_) => Err(Error::new(format!("{} is a saved fit, which has no score", model.name))
            .help("a score judges a model before it is fitted; use `evaluate … on` to test a saved one")),
    }
}

fn resolve(
    context: Context,
    model: &Model,
    rows: Option<&Rows>,
    method: FitMethod,
) -> Result<(Chosen, Option<Choice>)> {
    let needed = || {
        rows.ok_or_else(|| Error::new(format!("{} needs rows to choose by", model.name)).help("add a `data` statement"))
    };
    let (kind, members, by, joint) = match &model.recipe {
        Recipe::Network(network) => return Ok((Chosen::Network(network.clone()), None)),
        Recipe::Loaded(fit) => return Ok((Chosen::Loaded(fit.clone()), None)),
        Recipe::Search(plan) => {
            let found = search_from_start(context, &model.name, plan, needed()?)?;
            return Ok((Chosen::Network(found.network.clone()), Some(found.choice.clone())));
        }
        Recipe::Explore(plan) => {
            let found = explore_from_start(context, &model.name, plan, needed()?)?;
            let part = |(member, network): (&Candidate, &Arc<Network>)| ChosenMember {
                name: member.model.clone(),
                weight: member.weight,
                chosen: Chosen::Network(network.clone()),
            };
            let parts = found.choice.members.iter().zip(&found.networks).map(part).collect();
            return Ok((Chosen::Mixture { parts, joint: false }, Some(found.choice.clone())));
        }
        Recipe::Stack(plan) => return resolve_stack(context, &model.name, plan, needed()?, method),
        Recipe::Boost(plan) => {
            return Ok((Chosen::Boosted { network: plan.network.clone(), depth: plan.depth, bags: BAGS }, None));
        }
        Recipe::Select { members, by } => ("select", members, Some(*by), None),
        Recipe::Average { members, by, joint } => ("average", members, *by, Some(*joint)),
    };
    let scores = by.map(|by| score_members(context, &model.name, members, by, needed()?)).transpose()?;
    let weights = match (&scores, joint) {
        (None, _) => vec![1.0 / members.len() as f64; members.len()],
        (Some(scores), None) => (0..members.len()).map(|index| f64::from(index == best(scores))).collect(),
        (Some(scores), Some(_)) => mixture_weights(scores),
    };
    let weighted: Vec<usize> = (0..members.len()).filter(|&index| weights[index] > 0.0).collect();
    let resolved = context.each(&weighted, |context, &index| resolve(context, &members[index], rows, method))?;

    let candidate = |(index, member): (usize, &Model)| Candidate {
        model: member.name.clone(),
        weight: weights[index],
        score: scores.as_ref().map(|scores| scores[index]),
        choice: None,
    };
    let mut candidates: Vec<Candidate> = members.iter().enumerate().map(candidate).collect();
    let mut parts = Vec::new();
    for (index, (chosen, choice)) in weighted.into_iter().zip(resolved) {
        candidates[index].choice = choice;
        parts.push(ChosenMember { name: members[index].name.clone(), weight: weights[index], chosen });
    }
    let chosen = match joint {
        Some(joint) => {
            if joint {
                let networks = parts.iter().flat_map(|part| part.chosen.networks()).map(|(_, network)| network);
                check_comparable("`joint = true`", networks)?;
            }
            Chosen::Mixture { parts, joint }
        }
        None => parts.swap_remove(0).chosen,
    };
    Ok((chosen, Some(Choice::new(kind, by, candidates))))
}

fn resolve_stack(
    context: Context,
    name: &str,
    plan: &Stack,
    rows: &Rows,
    by: FitMethod,
) -> Result<(Chosen, Option<Choice>)> {
    // The first member is wanted whatever the others gain, so it is chosen meanwhile.
    let first = context.each(&[true, false], |context, &is_stack| match is_stack {
        true => stack::learn(context, name, plan, by, rows).map(|_| None),
        false => resolve(context, &plan.members[0], Some(rows), by).map(Some),
    })?;
    let first = first.into_iter().flatten().next().expect("one task chooses the first member");
    let stacking = stack::learn(context, name, plan, by, rows)?;
    let Some(Stacking { base, weights, .. }) = Option::as_ref(&stacking).filter(|it| it.gain.is_stacked) else {
        return Ok(first);
    };
    let others = context.each(&plan.members[1..], |context, member| resolve(context, member, Some(rows), by))?;
    let (mut parts, mut members) = (Vec::new(), Vec::new());
    for ((member, &weight), (mut chosen, choice)) in
        plan.members.iter().zip(weights).zip([first].into_iter().chain(others))
    {
        if let (Chosen::Boosted { bags, .. }, Recipe::Boost(_)) = (&mut chosen, &member.recipe) {
            *bags = plan.folds;
        }
        parts.push(ChosenMember { name: member.name.clone(), weight, chosen });
        members.push(Candidate { model: member.name.clone(), weight, score: None, choice });
    }
    Ok((Chosen::Stack { parts, base: base.clone() }, Some(Choice::new("stack", None, members))))
}

fn search_from_start(context: Context, name: &str, plan: &Search, rows: &Rows) -> Result<Arc<Searched>> {
    search(context, name, plan, &start_of(context, plan, rows)?, rows)
}

fn explore_from_start(context: Context, name: &str, plan: &Search, rows: &Rows) -> Result<Arc<Explored>> {
    explore(context, name, plan, &start_of(context, plan, rows)?, rows)
}

fn start_of(context: Context, plan: &Search, rows: &Rows) -> Result<Arc<Network>> {
    match &hypotheses(context, &plan.start, rows)?[..] {
        [only] => Ok(only.network.clone()),
        _ => Err(Error::new("a search starts from one network, not from an average")),
    }
}

fn score_members(context: Context, name: &str, members: &[Model], by: ScoreKind, rows: &Rows) -> Result<Vec<Score>> {
    let groups = context.each(members, |context, member| hypotheses(context, member, rows))?;
    let mut own_scores = race(context, name, &groups.concat(), Scorer::for_choosing(by, rows))?.into_iter();
    let scores = groups.iter().map(|group| mixture(group, &own_scores.by_ref().take(group.len()).collect::<Vec<_>>()));
    Ok(with_weights(scores.collect()))
}

/// The weights, without the members that are not worth fitting.
fn mixture_weights(scores: &[Score]) -> Vec<f64> {
    let top = scores[best(scores)].weight;
    let least = top * if scores.iter().all(Score::is_exact) { LEAST_WEIGHT } else { LEAST_ESTIMATED_WEIGHT };
    let total: f64 = scores.iter().map(|score| score.weight).filter(|&weight| weight >= least).sum();
    scores.iter().map(|score| if score.weight >= least { score.weight / total } else { 0.0 }).collect()
}
