//! Built-ins that describe a variable, make a hidden one, or make the terms of a logistic table.

use bnql_base::diagnostic::Error;
use bnql_base::limits;
use bnql_model::ir::{Shape, Variable};
use unicode_normalization::UnicodeNormalization;

use crate::language::domain::Nature;
use crate::language::eval::{Eval, Evaluator};
use crate::language::files::MAIN;
use crate::language::placed::{Arguments, Placed};
use crate::language::value::Value;

pub(super) fn states<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    let variable = evaluator.visible(arguments[0].variable()?)?;
    evaluator.charge(variable.size())?;
    Ok(Value::list(variable.states.iter().map(|state| Value::text(state, MAIN)).collect())?)
}

pub(super) fn is_numeric<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    Ok(Value::Boolean(evaluator.is_numeric(arguments[0].variable()?)))
}

pub(super) fn is_ordered<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    Ok(Value::Boolean(evaluator.is_ordered(arguments[0].variable()?)))
}

pub(super) fn is_hidden<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    Ok(Value::Boolean(evaluator.is_hidden(arguments[0].variable()?)))
}

pub(super) fn latent<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    let name: String = arguments[0].text()?.0.trim().nfc().collect();
    let size = arguments[1].count("the number of states", 1, limits::STATES)?;
    evaluator.charge(size)?;
    let domain = &evaluator.world.domain;
    let fault = match domain.find(&name).map(|id| (id, &domain.variables[id].nature)) {
        Some((id, Nature::Stated(declared))) if declared.hidden && declared.size() == size => {
            return Ok(Value::Variable(id));
        }
        Some(_) => format!("there is already a variable called `{name}`"),
        None if domain.left_out(&name).is_some() => format!("the table has a column called `{name}`"),
        None if name.is_empty() => "a hidden variable needs a name".into(),
        None => {
            let states = (1..=size).map(|state| format!("s{state}")).collect();
            return Ok(Value::Variable(
                evaluator.intern(&Variable { hidden: true, ..Variable::labelled(name, states) }),
            ));
        }
    };
    Err(Error::new(fault).at(arguments[0].span).help("give the hidden variable a name of its own").into())
}

pub(super) fn linear<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    shaped(evaluator, &arguments[0], Shape::Linear)
}

pub(super) fn increasing<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    shaped(evaluator, &arguments[0], Shape::Increasing)
}

pub(super) fn decreasing<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    shaped(evaluator, &arguments[0], Shape::Decreasing)
}

/// A term for a variable, or a list of them for a list.
fn shaped<'a>(evaluator: &mut Evaluator<'a>, variables: &Placed<'a>, shape: Shape) -> Eval<Value<'a>> {
    evaluator.charge(variables.value.bulk().items)?;
    let term = |id| Value::Term([(id, shape)].into());
    Ok(match variables.value {
        Value::Variable(id) => term(id),
        _ => Value::list(variables.variables()?.into_iter().map(term).collect())?,
    })
}
