//! Built-ins that make the terms of a logistic table.

use crate::ir::Shape;
use crate::lang::eval::{Eval, Evaluator};
use crate::lang::placed::{Arguments, Placed};
use crate::lang::value::Value;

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
