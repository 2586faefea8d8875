//! The name that a call gives to the model that it makes.

use super::Evaluator;
use crate::ir::{Factor, Term};
use crate::lang::scope::{Callee, Meaning};
use crate::lang::value::{Environment, Tracked, Value};
use crate::lang::wording::show_number;
use crate::syntax::ast::{Call, Expr, ExprKind, FamilyParameter};
use crate::syntax::{quote_name, quote_string};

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
                Callee::Family(id) => {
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

    fn show(&self, value: &Value) -> String {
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
            Value::Lambda(_) => "…".into(),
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
