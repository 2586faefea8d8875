//! Built-ins that look at a model.

use std::rc::Rc;

use bnql_base::diagnostic::{Error, Log};
use bnql_engine::learn::choose::hypotheses;
use bnql_engine::learn::scoring::Scorer;
use bnql_engine::learn::{Model, Recipe, screened};
use bnql_engine::run::{Context, Effort};

use super::recipes;
use crate::language::domain::VariableId;
use crate::language::eval::{Eval, Evaluator};
use crate::language::placed::{Arguments, Placed};
use crate::language::value::Value;
use crate::language::value::{ModelForm, ModelValue};

/// However quick a score is, it counts as this many steps, so that a climb without end is refused in good time.
const STEPS_A_SCORE: usize = 500;

pub(super) fn score<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    let (by, rows) = (recipes::score(evaluator, arguments.optional(1))?, evaluator.rows()?);
    let model = under_visible_bins(evaluator, &arguments[0])?;
    evaluator.charge(STEPS_A_SCORE)?;
    evaluator.saw_target |= evaluator.target().is_ok();
    let context = evaluator.context()?;
    if evaluator.climbs == 0 {
        let scorer = Scorer::for_reporting(by, rows, Effort::default());
        return Ok(Value::number(scorer.score_any(context, &model.name, &hypotheses(context, &model, rows)?)?.value)?);
    }
    // Most of what a climb tries is thrown away, and so are the remarks about it.
    let (scorer, trial) = (Scorer::for_choosing(by, rows), Context { log: &Log::default(), ..context });
    let cheap = if let Recipe::Network(network) = &model.recipe { screened(trial, network, scorer)? } else { None };
    if cheap.is_some_and(|(_, is_exact)| !is_exact) {
        let message = format!(
            "inside `climb`, the {} score is screened by a cheap approximation (Laplace's, or counts)",
            by.name()
        );
        context.log.note("search-screen", message);
    }
    Ok(Value::number(match cheap {
        Some((value, _)) => value,
        None => scorer.score_any(trial, &model.name, &hypotheses(trial, &model, rows)?)?.value,
    })?)
}

/// Like any built-in, `score` sees the bins of the bodies in progress.
fn under_visible_bins<'a>(evaluator: &mut Evaluator<'a>, placed: &Placed<'a>) -> Eval<Model> {
    let Value::Model(model) = &placed.value else { return Err(placed.expected("a model").into()) };
    let ModelForm::Draft(draft, _) = &*model.form else { return evaluator.finish(model) };
    let mut draft = draft.clone();
    for id in 0..evaluator.world.domain.covered {
        if evaluator.is_numeric(id)
            && draft.bins.get(id).is_none()
            && let Some(rule) = evaluator.consult_bins(id)
        {
            draft.bins.set(id, rule);
        }
    }
    let form = Rc::new(ModelForm::Draft(draft, Default::default()));
    evaluator.finish(&ModelValue { form, ..ModelValue::clone(model) })
}

pub(super) fn arcs<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    let pair = |(parent, child)| Value::pair(Value::Variable(parent), Value::Variable(child));
    Ok(Value::list(arcs_of(evaluator, &arguments[0])?.into_iter().map(pair).collect::<Result<_, _>>()?)?)
}

pub(super) fn parents<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    let child = arguments[1].variable()?;
    let arcs = arcs_of(evaluator, &arguments[0])?.into_iter().filter(|arc| arc.1 == child);
    Ok(Value::list(arcs.map(|arc| Value::Variable(arc.0)).collect())?)
}

/// A selection or a search is run down to its network.
fn arcs_of<'a>(evaluator: &mut Evaluator<'a>, placed: &Placed<'a>) -> Eval<Vec<(VariableId, VariableId)>> {
    let Value::Model(value) = &placed.value else { return Err(placed.expected("a model").into()) };
    let model = evaluator.finish(value)?;
    evaluator.saw_target |= model.saw_target;
    let network = match &model.recipe {
        Recipe::Network(network) => network.clone(),
        _ if recipes::is_one_network(&model) => {
            evaluator.saw_target |= evaluator.target().is_ok();
            hypotheses(evaluator.context()?, &model, evaluator.rows()?)?.swap_remove(0).network
        }
        _ => {
            let error = Error::new(format!("`{}` is not one network, so it has no arcs of its own", model.name));
            return Err(error.at(placed.span).help("ask for those of a member").into());
        }
    };
    let mut id = |node: usize| {
        let variable = network.variable(node);
        evaluator.world.domain.find(&variable.name).unwrap_or_else(|| evaluator.intern(variable))
    };
    let arcs: Vec<_> = network.arcs().map(|(parent, child)| (id(parent), id(child))).collect();
    evaluator.charge(4 * arcs.len())?;
    Ok(arcs)
}
