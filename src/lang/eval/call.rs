//! Calls of families and built-ins.

use std::rc::Rc;

use super::naming::default_held;
use super::{Eval, Evaluator, Stop};
use crate::diagnostic::Error;
use crate::lang::builtins;
use crate::lang::placed::{Arguments, Placed};
use crate::lang::scope::Callee;
use crate::lang::signature::Signature;
use crate::lang::value::{Environment, Tracked, Value};
use crate::syntax::ast::{Body, Call, Expr};

/// An error shows this many of the calls that led to it, from the outermost in.
const TRACED_CALLS: usize = 3;

impl<'a> Evaluator<'a> {
    pub(super) fn call(&mut self, call: &'a Call, env: &mut Environment<'a>) -> Eval<Value<'a>> {
        let scope = self.world.scope();
        let callee = scope.callee(env.file, &call.name)?;
        let bound = scope.bind(callee, call)?;
        self.charge(bound.len() / 4)?;
        let mut arguments = Vec::with_capacity(bound.len());
        for expr in &bound {
            let argument = |expr| -> Eval<Tracked<'a>> {
                let found = self.track(|this| this.value(expr, env))?;
                Ok(Tracked { default: default_held(expr, env), ..found })
            };
            arguments.push(expr.map(argument).transpose()?);
        }
        let Tracked { mut value, saw_target, .. } = self.track(|this| match callee {
            Callee::Builtin(builtin) => this.builtin(builtin, call, &bound, &arguments),
            Callee::Family(id) => this.family(id, call, env.file, &arguments),
        })?;
        if matches!(callee, Callee::Builtin(builtin) if !builtin.makes_model) {
            self.saw_target |= saw_target;
            return Ok(value);
        }
        if saw_target {
            self.charge(value.bulk().items)?;
            value = value.having_seen_target();
        }
        if let Value::Model(model) = &mut value {
            let model = Rc::make_mut(model);
            (model.name, model.origin) = (self.call_name(callee, call, &bound, &arguments, env), &call.span);
        }
        Ok(value)
    }

    fn builtin(
        &mut self,
        builtin: &Signature,
        call: &'a Call,
        bound: &[Option<&'a Expr>],
        arguments: &[Option<Tracked<'a>>],
    ) -> Eval<Value<'a>> {
        self.saw_target = arguments.iter().flatten().any(|argument| argument.saw_target);
        let placed = |(expr, argument): (&Option<&'a Expr>, &Option<Tracked<'a>>)| {
            Some(Placed { value: argument.as_ref()?.value.clone(), span: &(*expr)?.span })
        };
        let values = bound.iter().zip(arguments).map(placed).collect();
        builtins::run(builtin, self, &Arguments { values, span: &call.span })
    }

    fn family(
        &mut self,
        id: usize,
        call: &'a Call,
        caller: usize,
        arguments: &[Option<Tracked<'a>>],
    ) -> Eval<Value<'a>> {
        if self.world.dependencies.globals[id].broken {
            return Err(Stop::Reported);
        }
        let traced = self.calls < TRACED_CALLS && self.world.files.files[caller].path.is_some();
        self.calls += 1;
        let result = self.enter(id, call, arguments);
        self.calls -= 1;
        let trace = |error: Error| error.called_from(format!("in this call of `{}`", call.name.text), &call.span);
        result.map_err(|stop| if traced { stop.map(trace) } else { stop })
    }

    fn enter(&mut self, id: usize, call: &'a Call, arguments: &[Option<Tracked<'a>>]) -> Eval<Value<'a>> {
        let global = &self.world.files.globals[id];
        let mut env = Environment::new(global.file);
        for (parameter, argument) in global.definition.parameters.iter().zip(arguments) {
            let value = match (argument, &parameter.default) {
                (Some(argument), _) => argument.clone(),
                (None, Some(default)) => {
                    Tracked { default: Some(default.span.text()), ..self.track(|this| this.value(default, &mut env))? }
                }
                (None, None) => return Err(Stop::Reported),
            };
            env.locals.push((&parameter.name.text, value));
        }
        match &global.definition.body {
            Body::Block(steps) => self.body(steps, &mut env, &call.span),
            Body::Expr(expr) => {
                let result = self.placed(expr, &mut env)?;
                self.charge(result.value.bulk().items)?;
                result
                    .models()
                    .map_err(|error| error.help("a family gives models; name any other value with `let`"))?;
                Ok(result.value)
            }
        }
    }
}
