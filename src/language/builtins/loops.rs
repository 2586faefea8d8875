//! Built-ins that repeat a lambda. Each call of it counts as steps, so they end like any other evaluation.

use std::slice::from_ref;

use crate::language::eval::{Eval, Evaluator};
use crate::language::placed::Arguments;
use crate::language::value::Value;

pub(super) fn fold<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    let step = |so_far, item: &Value<'a>| Ok(evaluator.apply(&arguments[2], &[so_far, item.clone()])?.value);
    arguments[0].list()?.iter().try_fold(arguments[1].value.clone(), step)
}

pub(super) fn climb<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    evaluator.climbs += 1;
    let top = ascend(evaluator, arguments);
    evaluator.climbs -= 1;
    top
}

fn ascend<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    let (mut state, moves, worth) = (arguments[0].value.clone(), &arguments[1], &arguments[2]);
    let mut height = evaluator.apply(worth, from_ref(&state))?.number()?;
    loop {
        let before = height;
        for next in evaluator.apply(moves, from_ref(&state))?.list()? {
            let reached = evaluator.apply(worth, from_ref(next))?.number()?;
            if reached > height {
                (state, height) = (next.clone(), reached);
            }
        }
        if height == before {
            return Ok(state);
        }
    }
}
