//! Built-ins on lists and numbers.

use std::cmp::Ordering;

use bnql_base::diagnostic::{Error, Result};
use bnql_base::limits;
use bnql_base::math::sort::Order;
use bnql_base::random::stream;
use rand::seq::SliceRandom;

use crate::language::eval::{Eval, Evaluator};
use crate::language::placed::{Arguments, Placed};
use crate::language::value::{Value, check_length};
use crate::language::wording::show_number;

pub(super) fn len<'a>(_: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    Ok(Value::Number(arguments[0].list()?.len() as f64))
}

pub(super) fn sum<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    Ok(Value::number(numbers(evaluator, &arguments[0])?.into_iter().sum())?)
}

/// Of numbers, or of variables, whose product is their interaction.
pub(super) fn product<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    let list = &arguments[0];
    if let [first @ (Value::Variable(_) | Value::Term(_)), rest @ ..] = list.list()? {
        return rest
            .iter()
            .try_fold(first.clone(), |term, next| evaluator.interact(&list.part(&term), &list.part(next)));
    }
    Ok(Value::number(numbers(evaluator, list)?.into_iter().product())?)
}

/// `true` counts as 1, so that a sum counts the items that meet a condition.
fn numbers<'a>(evaluator: &mut Evaluator<'a>, list: &Placed<'a>) -> Eval<Vec<f64>> {
    let items = list.list()?;
    evaluator.charge(items.len())?;
    let number = |item: &Value<'a>| match item {
        Value::Boolean(truth) => Ok(f64::from(*truth)),
        _ => list.part(item).number(),
    };
    Ok(items.iter().map(number).collect::<Result<_>>()?)
}

pub(super) fn min<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    extreme(evaluator, arguments, Ordering::Less)
}

pub(super) fn max<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    extreme(evaluator, arguments, Ordering::Greater)
}

fn extreme<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>, side: Ordering) -> Eval<Value<'a>> {
    evaluator.charge(arguments.values.iter().flatten().map(|argument| argument.value.bulk().items).sum())?;
    let items: Vec<&Value> = arguments.values.iter().flatten().flat_map(|argument| argument.value.leaves()).collect();
    check_comparable(&items)?;
    let best = items.into_iter().reduce(|best, item| if item.compare(best) == Some(side) { item } else { best });
    Ok(best
        .cloned()
        .ok_or_else(|| Error::new("there are no values to choose from").help("add a fallback, as in `max(xs, 0)`"))?)
}

fn check_comparable(items: &[&Value]) -> Result<()> {
    match items.iter().find(|item| item.compare(items[0]).is_none()) {
        Some(odd) => Err(Error::new(format!("cannot order {} and {}", items[0].kind(), odd.kind()))
            .help("numbers and strings have an order; sort anything else by a key, as in `sort(xs, x => …)`")),
        None => Ok(()),
    }
}

pub(super) fn log<'a>(_: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    match arguments[0].number()? {
        number if number > 0.0 => Ok(Value::Number(number.ln())),
        number => Err(Error::new(format!("`log` needs a positive number, not {}", show_number(number))).into()),
    }
}

pub(super) fn exp<'a>(_: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    Ok(Value::Number(arguments[0].number()?.exp()))
}

pub(super) fn sqrt<'a>(_: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    match arguments[0].number()? {
        number if number >= 0.0 => Ok(Value::Number(number.sqrt())),
        number => Err(Error::new(format!("`sqrt` cannot take the negative number {}", show_number(number))).into()),
    }
}

pub(super) fn abs<'a>(_: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    Ok(Value::Number(arguments[0].number()?.abs()))
}

pub(super) fn zip<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    let pairs = arguments[0].list()?.iter().zip(arguments[1].list()?);
    evaluator.charge(4 * pairs.len())?;
    Ok(Value::list(pairs.map(|(first, second)| Value::pair(first.clone(), second.clone())).collect::<Result<_>>()?)?)
}

pub(super) fn range<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    let first = arguments[0].whole()?;
    let (start, stop) =
        arguments.optional(1).map_or(Ok((0.0, first)), |stop| stop.whole().map(|stop| (first, stop)))?;
    let step = arguments.optional(2).map_or(Ok(1.0), Placed::whole)?;
    if step == 0.0 {
        return Err(Error::new("the step of a range cannot be 0").into());
    }
    let length = ((stop - start) / step).ceil().max(0.0);
    check_length(length)?;
    evaluator.charge(length as usize)?;
    Ok(Value::list((0..length as usize).map(|index| Value::Number(start + step * index as f64)).collect())?)
}

pub(super) fn take<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    let items = arguments[0].list()?;
    let length = items.len().min(arguments[1].whole()? as usize);
    evaluator.charge(length)?;
    Ok(Value::list(items[..length].to_vec())?)
}

pub(super) fn before<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    let items = arguments[1].list()?;
    let position = evaluator.position(&arguments[0].value, &arguments[1])?;
    let length = position.ok_or_else(|| Error::new("this is not in the list").at(arguments[0].span))?;
    evaluator.charge(length)?;
    Ok(Value::list(items[..length].to_vec())?)
}

pub(super) fn sort<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    let items = arguments[0].list()?;
    let mut keyed = Vec::with_capacity(items.len());
    for item in items {
        let key = match arguments.optional(1) {
            Some(key) => evaluator.apply(key, std::slice::from_ref(item))?.value,
            None => item.clone(),
        };
        evaluator.charge(1 + key.bulk().items)?;
        keyed.push((key, item));
    }
    check_comparable(&keyed.iter().map(|(key, _)| key).collect::<Vec<_>>())?;
    keyed.order_by(|(a, _), (b, _)| a.compare(b).unwrap_or(Ordering::Equal));
    Ok(Value::list(keyed.into_iter().map(|(_, item)| item.clone()).collect())?)
}

/// Every list of `k` of the items, in their order.
pub(super) fn combinations<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    let (items, size) = (arguments[0].list()?, arguments[1].count("`k`", 1, limits::LIST_ITEMS)?);
    let Some(spare) = items.len().checked_sub(size) else { return Ok(Value::list(Vec::new())?) };
    let count: f64 = (0..size.min(spare)).map(|at| (items.len() - at) as f64 / (at + 1) as f64).product();
    check_length(count * size as f64)?;
    evaluator.charge(count as usize * size)?;
    let next = |picks: &Vec<usize>| {
        let moved = (0..size).rfind(|&at| picks[at] < spare + at)?;
        Some(picks[..moved].iter().copied().chain(picks[moved] + 1..).take(size).collect())
    };
    let list = |picks: Vec<usize>| Value::list(picks.into_iter().map(|at| items[at].clone()).collect());
    Ok(Value::list(std::iter::successors(Some((0..size).collect()), next).map(list).collect::<Result<_>>()?)?)
}

pub(super) fn shuffle<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    let (mut items, seed) = (arguments[0].list()?.to_vec(), arguments[1].whole()?);
    evaluator.charge(items.len())?;
    items.shuffle(&mut stream(evaluator.context()?.seed, "shuffle", seed as i64 as u64));
    Ok(Value::list(items)?)
}
