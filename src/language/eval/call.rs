//! Calls of families and built-ins.

use std::rc::Rc;

use bnql_base::diagnostic::Error;
use bnql_model::ir::{Factor, Term};

use super::{Eval, Evaluator, Stop};
use crate::language::builtins;
use crate::language::placed::{Arguments, Placed};
use crate::language::scope::{Callee, Meaning};
use crate::language::signature::Signature;
use crate::language::signature::positional;
use crate::language::syntax::ast::{Body, Call, Expr, ExprKind, FamilyParameter};
use crate::language::syntax::{quote_name, quote_string};
use crate::language::value::{Environment, Tracked, Value};
use crate::language::wording::show_number;

/// An error shows this many of the calls that led to it, from the outermost in.
const TRACED_CALLS: usize = 3;

impl<'a> Evaluator<'a> {
    pub(super) fn call(&mut self, call: &'a Call, env: &mut Environment<'a>) -> Eval<Value<'a>> {
        let scope = self.world.scope();
        let local = env.locals.iter().rfind(|(local, _)| *local == call.name.text).map(|(_, local)| &local.value);
        let callee = match (local, scope.callee(env.file, &call.name)) {
            (Some(Value::Lambda(_)), _) | (Some(_), Err(_)) | (_, Ok(Callee::Lambda(_))) => {
                return self.call_lambda(call, env);
            }
            (_, callee) => callee?,
        };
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
            Callee::Family(id) | Callee::Lambda(id) => this.family(id, call, env.file, &arguments),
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

    fn call_lambda(&mut self, call: &'a Call, env: &mut Environment<'a>) -> Eval<Value<'a>> {
        let function = Placed { value: self.name(&call.name, env)?, span: &call.name.span };
        let arguments = positional(call)?.into_iter().flatten().map(|argument| self.value(argument, env));
        let arguments = arguments.collect::<Eval<Vec<_>>>()?;
        Ok(self.traced(call, env.file, |this| this.apply(&function, &arguments))?.value)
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
        self.traced(call, caller, |this| this.enter(id, call, arguments))
    }

    /// Runs a call, which an error inside it then points to.
    fn traced<T>(&mut self, call: &Call, caller: usize, work: impl FnOnce(&mut Self) -> Eval<T>) -> Eval<T> {
        let traced = self.calls < TRACED_CALLS && self.world.files.files[caller].path.is_some();
        self.calls += 1;
        let result = work(self);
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

/// An argument is cut short after about this many bytes.
const ARGUMENT_WIDTH: usize = 60;

impl<'a> Evaluator<'a> {
    /// The call with the values of its arguments, such as `kdb(k = 1)`.
    pub(super) fn call_name(
        &self,
        callee: Callee,
        call: &Call,
        bound: &[Option<&Expr>],
        arguments: &[Option<Tracked<'a>>],
        env: &Environment<'a>,
    ) -> String {
        let shown = bound.iter().zip(arguments).enumerate().filter_map(|(index, (expr, argument))| {
            let value = &argument.as_ref()?.value;
            let text = self.global_list(expr.as_ref()?, value, env).unwrap_or_else(|| self.show(value));
            Some(match callee {
                Callee::Builtin(_) if index == 0 => text,
                Callee::Builtin(builtin) => format!("{} = {text}", builtin.parameters[index]),
                Callee::Family(id) | Callee::Lambda(id) => {
                    let parameter = &self.world.files.globals[id].definition.parameters[index];
                    if passes_on_default(parameter, expr.as_ref()?, env) {
                        return None;
                    }
                    format!("{} = {text}", parameter.name.text)
                }
            })
        });
        format!("{}({})", call.name.text, shown.collect::<Vec<_>>().join(", "))
    }

    /// The name of a list that has one, which says more than its items and is the same in every fold.
    fn global_list(&self, expr: &Expr, value: &Value, env: &Environment) -> Option<String> {
        let (ExprKind::Name(name), Value::List(_)) = (&expr.kind, value) else { return None };
        let meaning = self.world.scope().lookup(env.file, name).ok()??;
        let is_local = env.locals.iter().any(|(local, _)| *local == name.text);
        (!is_local && matches!(meaning, Meaning::Global(_) | Meaning::Features)).then(|| name.text.clone())
    }

    pub(super) fn show(&self, value: &Value) -> String {
        match value {
            Value::Number(number) => show_number(*number),
            Value::Boolean(truth) => truth.to_string(),
            Value::Text(text) => quote_string(&text.0),
            Value::Variable(id) => quote_name(self.variable_name(*id)),
            Value::Term(factors) => {
                let factors = factors.iter().map(|&(parent, shape)| Factor { parent, shape }).collect();
                Term { factors, scale: None }.text(|id| quote_name(self.variable_name(id)))
            }
            Value::Constant(word) => (*word).into(),
            Value::Pair(items) => format!("({})", self.show_items(&items.values)),
            Value::List(items) => format!("[{}]", self.show_items(&items.values)),
            Value::Model(model) if model.name.len() <= 2 * ARGUMENT_WIDTH => model.name.clone(),
            Value::Model(model) => format!("{}(…)", model.name.split('(').next().unwrap_or_default()),
            Value::Lambda(lambda) => {
                let (names, body) =
                    (lambda.parameters.iter().map(|it| &*it.text).collect::<Vec<_>>(), lambda.body.span.text());
                let head = if let [only] = names[..] { only.into() } else { format!("({})", names.join(", ")) };
                format!("{head} => {}", if body.len() <= ARGUMENT_WIDTH && !body.contains('\n') { body } else { "…" })
            }
        }
    }

    fn show_items(&self, items: &[Value]) -> String {
        let mut text = String::new();
        for (index, item) in items.iter().enumerate() {
            let shown = self.show(item);
            if index > 0 && text.len() + shown.len() > ARGUMENT_WIDTH {
                return format!("{text}, … {} more", items.len() - index);
            }
            text.extend([if index > 0 { ", " } else { "" }, &shown]);
        }
        text
    }
}

/// Whether an argument only hands on a default that the callee has too, as the library's families do with `y` and
/// `xs`. It then says nothing in a model's name.
fn passes_on_default(parameter: &FamilyParameter, argument: &Expr, env: &Environment) -> bool {
    let (ExprKind::Name(name), Some(default)) = (&argument.kind, &parameter.default) else { return false };
    name.text == parameter.name.text && default_held(argument, env) == Some(default.span.text())
}

/// The default, as written, of a parameter that an argument names and that no caller has given a value.
pub(super) fn default_held<'a>(argument: &Expr, env: &Environment<'a>) -> Option<&'a str> {
    let ExprKind::Name(name) = &argument.kind else { return None };
    env.locals.iter().rfind(|(local, _)| *local == name.text)?.1.default
}
