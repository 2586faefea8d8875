//! Expressions.

use std::rc::Rc;

use bnql_base::diagnostic::Error;
use bnql_base::math::remainder;
use bnql_base::wording::plural;
use rustc_hash::FxHashSet;

use super::{Eval, Evaluator, Stop};
use crate::language::placed::Placed;
use crate::language::scope::Meaning;
use crate::language::syntax::ast::{Expr, ExprKind, Generator, Operator, Word};
use crate::language::value::{Bulk, Environment, Lambda, Tracked, Value, check_length};
use crate::language::wording::show_number;

/// Copying or passing over this many locals counts as one step.
const LOCALS_A_STEP: usize = 16;

/// The cost of a long loop is judged from this many passes.
const SAMPLED_PASSES: usize = 256;

impl<'a> Evaluator<'a> {
    pub(super) fn placed(&mut self, expr: &'a Expr, env: &mut Environment<'a>) -> Eval<Placed<'a>> {
        Ok(Placed { value: self.value(expr, env)?, span: &expr.span })
    }

    pub(super) fn value(&mut self, expr: &'a Expr, env: &mut Environment<'a>) -> Eval<Value<'a>> {
        self.nested(|this| this.compute(expr, env)).map_err(|stop| stop.map(|error| error.at(&expr.span)))
    }

    fn compute(&mut self, expr: &'a Expr, env: &mut Environment<'a>) -> Eval<Value<'a>> {
        Ok(match &expr.kind {
            ExprKind::Number(number) => Value::Number(*number),
            ExprKind::Boolean(truth) => Value::Boolean(*truth),
            ExprKind::Text(text) => {
                self.charge(text.len() / size_of::<Value>())?;
                Value::text(text, env.file)
            }
            ExprKind::Name(name) => self.name(name, env)?,
            ExprKind::List(items) => Value::list(items.iter().map(|item| self.value(item, env)).collect::<Eval<_>>()?)?,
            ExprKind::Pair(two) => Value::pair(self.value(&two[0], env)?, self.value(&two[1], env)?)?,
            ExprKind::Comprehension(item, generators) => {
                let mut items = Vec::new();
                self.generate(item, generators, env, &mut items)?;
                Value::list(items)?
            }
            ExprKind::Lambda(parameters, body) => {
                self.charge(env.locals.len())?;
                let bulk = Bulk::around(env.locals.iter().map(|(_, local)| &local.value))?;
                Value::Lambda(Rc::new(Lambda { parameters, body, env: env.clone(), bulk }))
            }
            ExprKind::Call(call) => self.call(call, env)?,
            ExprKind::Index(two) => index(&self.placed(&two[0], env)?, &self.placed(&two[1], env)?)?,
            ExprKind::Negate(operand) => Value::Number(-self.placed(operand, env)?.number()?),
            ExprKind::Not(operand) => Value::Boolean(!self.placed(operand, env)?.boolean()?),
            ExprKind::Binary(operator @ (Operator::And | Operator::Or), two) => {
                let left = self.placed(&two[0], env)?.boolean()?;
                let settled = left == (*operator == Operator::Or);
                Value::Boolean(if settled { left } else { self.placed(&two[1], env)?.boolean()? })
            }
            ExprKind::Binary(operator, two) => {
                let (left, right) = (self.placed(&two[0], env)?, self.placed(&two[1], env)?);
                self.operate(*operator, &left, &right)?
            }
            ExprKind::Conditional(three) => {
                let holds = self.placed(&three[1], env)?.boolean()?;
                self.value(&three[if holds { 0 } else { 2 }], env)?
            }
        })
    }

    pub(super) fn name(&mut self, name: &Word, env: &Environment<'a>) -> Eval<Value<'a>> {
        self.charge(env.locals.len() / LOCALS_A_STEP)?;
        let local = env.locals.iter().rfind(|(local, _)| !name.quoted && *local == name.text);
        let tracked = match local {
            Some((_, local)) => local.clone(),
            None => match self.world.scope().lookup(env.file, name)?.ok_or(Stop::Reported)? {
                Meaning::Global(id) => self.globals.get(&id).cloned().unwrap_or(Err(Stop::Reported))?,
                Meaning::Target => return Ok(Value::Variable(self.target()?)),
                Meaning::Features => return self.features(),
                Meaning::Variable(id) => return Ok(Value::Variable(id)),
                Meaning::Declared(file, index) => return Ok(Value::Variable(self.borrow(file, index))),
                Meaning::Constant(word) => return Ok(Value::Constant(word)),
            },
        };
        self.saw_target |= tracked.saw_target;
        Ok(tracked.value)
    }

    fn generate(
        &mut self,
        item: &'a Expr,
        generators: &'a [Generator],
        env: &mut Environment<'a>,
        items: &mut Vec<Value<'a>>,
    ) -> Eval<()> {
        match generators.split_first() {
            None => {
                items.push(self.value(item, env)?);
                Ok(check_length(items.len() as f64)?)
            }
            Some((Generator::Filter(condition), rest)) => match self.placed(condition, env)?.boolean()? {
                true => self.nested(|this| this.generate(item, rest, env, items)),
                false => Ok(()),
            },
            Some((Generator::Each(pattern, list), rest)) => {
                self.for_each(pattern, list, env, |this, env| this.generate(item, rest, env, items))
            }
        }
    }

    /// Runs `work` with `pattern` bound to each item of a list in turn.
    pub(super) fn for_each(
        &mut self,
        pattern: &'a [Word],
        list: &'a Expr,
        env: &mut Environment<'a>,
        mut work: impl FnMut(&mut Self, &mut Environment<'a>) -> Eval<()>,
    ) -> Eval<()> {
        let (list, outer) = (self.placed(list, env)?, env.locals.len());
        let (items, start, mut spent) = (list.list()?, self.steps, Vec::new());
        for (item, done) in items.iter().zip(1usize..) {
            destructure(pattern, std::slice::from_ref(item), env)?;
            self.nested(|this| work(this, env))?;
            env.locals.truncate(outer);
            if done.is_power_of_two() && (SAMPLED_PASSES / 8..=SAMPLED_PASSES).contains(&done) {
                spent.push((done as f64, (self.steps - start) as f64));
            }
            if done == SAMPLED_PASSES {
                // A loop that compares each item with those before it shows its whole cost early: the part that has
                // grown as the square of the passes, at every doubling.
                let squares = spent.windows(2).map(|pair| (pair[1].1 - 2.0 * pair[0].1) / (2.0 * pair[0].0.powi(2)));
                self.foresee(
                    (squares.fold(f64::INFINITY, f64::min) * (items.len().pow(2) - done.pow(2)) as f64) as u64,
                )?;
            }
        }
        Ok(())
    }

    /// Calls a lambda.
    pub fn apply(&mut self, function: &Placed<'a>, arguments: &[Value<'a>]) -> Eval<Placed<'a>> {
        let Value::Lambda(lambda) = &function.value else {
            let example = if arguments.len() == 1 { "x => …" } else { "(a, b) => …" };
            return Err(function.expected("a lambda").help(format!("write `{example}`")).into());
        };
        self.charge(lambda.env.locals.len() / LOCALS_A_STEP)?;
        let mut locals = Vec::with_capacity(lambda.env.locals.len() + lambda.parameters.len());
        locals.extend_from_slice(&lambda.env.locals);
        let mut env = Environment { file: lambda.env.file, locals };
        destructure(lambda.parameters, arguments, &mut env)?;
        self.placed(lambda.body, &mut env)
    }
}

/// Gives each name its value. Two names take a single pair apart.
fn destructure<'a>(names: &'a [Word], values: &[Value<'a>], env: &mut Environment<'a>) -> Eval<()> {
    let parts = match values {
        [Value::Pair(items) | Value::List(items)] if names.len() > 1 => &items.values[..],
        _ => values,
    };
    if parts.len() != names.len() {
        let found = if let [only] = parts { only.kind().into() } else { plural(parts.len() as u64, "value") };
        let error = Error::new(format!("cannot match {} with {found}", plural(names.len() as u64, "name")));
        return Err(error.at(&names[0].span).help("`(a, b)` takes two values or a pair, and `x` takes one").into());
    }
    let tracked = parts.iter().map(|value| Tracked { value: value.clone(), saw_target: false, default: None });
    env.locals.extend(names.iter().map(|name| &*name.text).zip(tracked));
    Ok(())
}

fn index<'a>(list: &Placed<'a>, position: &Placed<'a>) -> Eval<Value<'a>> {
    let items = if let Value::Pair(items) = &list.value { &items.values } else { list.list()? };
    let number = position.whole()?;
    items.get(number as usize).filter(|_| number >= 0.0).cloned().ok_or_else(|| {
        let message = format!("there is no item {} among {}", show_number(number), plural(items.len() as u64, "item"));
        Error::new(message).at(position.span).help("items are counted from 0").into()
    })
}

/// Comparing is much cheaper than evaluating, so this many comparisons count as one step.
const COMPARISONS_A_STEP: usize = 8;

impl<'a> Evaluator<'a> {
    /// Both sides are evaluated already, so `and` and `or` here do not stop early.
    pub(super) fn operate(&mut self, operator: Operator, left: &Placed<'a>, right: &Placed<'a>) -> Eval<Value<'a>> {
        let order = |this: &mut Self| {
            this.charge(left.value.bulk().items)?;
            Eval::Ok(left.value.compare(&right.value).ok_or_else(|| incomparable(&left.value, &right.value))?)
        };
        Ok(Value::Boolean(match operator {
            Operator::Or => left.boolean()? || right.boolean()?,
            Operator::And => left.boolean()? && right.boolean()?,
            Operator::Equal => self.equal(&left.value, &right.value)?,
            Operator::NotEqual => !self.equal(&left.value, &right.value)?,
            Operator::Less => order(self)?.is_lt(),
            Operator::AtMost => order(self)?.is_le(),
            Operator::Greater => order(self)?.is_gt(),
            Operator::AtLeast => order(self)?.is_ge(),
            Operator::In => self.position(&left.value, right)?.is_some(),
            Operator::NotIn => self.position(&left.value, right)?.is_none(),
            Operator::Add => return self.add(left, right),
            Operator::Subtract if matches!(left.value, Value::List(_)) => return self.remove(left, right),
            Operator::Subtract => return Ok(Value::number(left.number()? - right.number()?)?),
            Operator::Multiply if matches!(left.value, Value::Variable(_) | Value::Term(_)) => {
                return self.interact(left, right);
            }
            Operator::Multiply => return Ok(Value::number(left.number()? * right.number()?)?),
            Operator::Power => return Ok(Value::number(left.number()?.powf(right.number()?))?),
            Operator::Divide | Operator::Remainder if right.number()? == 0.0 => {
                return Err(Error::new("division by zero").at(right.span).into());
            }
            Operator::Remainder => return Ok(Value::number(remainder(left.number()?, right.number()?))?),
            Operator::Divide => return Ok(Value::number(left.number()? / right.number()?)?),
        }))
    }

    /// Where a value first occurs in a list or a pair.
    pub fn position(&mut self, value: &Value<'a>, list: &Placed<'a>) -> Eval<Option<usize>> {
        let items = if let Value::Pair(items) = &list.value { &items.values } else { list.list()? };
        self.charge(list.value.bulk().items / COMPARISONS_A_STEP)?;
        Ok(items.iter().position(|item| item.equals(value)))
    }

    /// Values of different kinds are never equal, so comparing them is taken for a slip.
    fn equal(&mut self, left: &Value<'a>, right: &Value<'a>) -> Eval<bool> {
        if std::mem::discriminant(left) != std::mem::discriminant(right) {
            return Err(incomparable(left, right).into());
        }
        self.charge(left.bulk().items / COMPARISONS_A_STEP)?;
        Ok(left.equals(right))
    }

    fn add(&mut self, left: &Placed<'a>, right: &Placed<'a>) -> Eval<Value<'a>> {
        if matches!(left.value, Value::List(_)) || matches!(right.value, Value::List(_)) {
            let joined = [left.list()?, right.list()?].concat();
            self.charge(joined.len())?;
            return Ok(Value::list(joined)?);
        }
        Ok(Value::number(left.number()? + right.number()?)?)
    }

    fn remove(&mut self, list: &Placed<'a>, unwanted: &Placed<'a>) -> Eval<Value<'a>> {
        // Variables go in a set, so that `features - xs` takes linear time.
        let (mut variables, mut others) = (FxHashSet::default(), Vec::new());
        for value in unwanted.list()? {
            match value {
                Value::Variable(id) => drop(variables.insert(*id)),
                other => others.push(other),
            }
        }
        let items = list.list()?;
        self.charge(
            items.len() + variables.len() + list.value.bulk().items.saturating_mul(others.len()) / COMPARISONS_A_STEP,
        )?;
        let kept = items.iter().filter(|item| match item {
            Value::Variable(id) => !variables.contains(id),
            _ => !others.iter().any(|other| other.equals(item)),
        });
        Ok(Value::list(kept.cloned().collect())?)
    }
}

fn incomparable(left: &Value, right: &Value) -> Error {
    Error::new(format!("cannot compare {} with {}", left.kind(), right.kind()))
}
