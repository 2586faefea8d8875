//! `show`, as a query and in a body.

use bnql_base::limits;

use super::{Eval, Evaluator};
use crate::language::syntax::ast::{Expr, Query};
use crate::language::value::{Environment, Value};
use crate::queries::results::{Shown, Values};

impl<'a> Evaluator<'a> {
    /// The values that a `show` query names, after [`prepare`](Self::prepare).
    pub fn query_values(&mut self, query: &'a Query) -> Eval<Values> {
        let mut values = Vec::new();
        for expr in &query.models {
            let value = self.with_last_shown(|this| this.top_level(expr))?.value;
            self.charge(value.bulk().items)?;
            values.push(self.shown(&value));
        }
        Ok(Values { expressions: query.models.iter().map(|expr| expr.span.text().into()).collect(), values })
    }

    /// Looking at a value does not make the model depend on it.
    pub(super) fn note(&mut self, expr: &'a Expr, env: &mut Environment<'a>) -> Eval<()> {
        let value = self.track(|this| this.value(expr, env))?.value;
        self.charge(value.bulk().items)?;
        let (text, (line, _)) = (self.shown(&value).to_string(), expr.span.line_and_column());
        self.notes += 1;
        match self.log {
            Some(log) if self.notes <= limits::SHOWN_NOTES => {
                log.note("show", format!("{}:{line}: {} = {text}", expr.span.source.name(), expr.span.text()))
            }
            Some(log) => log.note("show", format!("`show` prints only its first {} values", limits::SHOWN_NOTES)),
            None => {}
        }
        self.last_shown = Some((self.show(&value), &expr.span));
        Ok(())
    }

    /// A fault ends the run before its notes are printed, so it brings the last of them along.
    pub(super) fn with_last_shown<T>(&mut self, work: impl FnOnce(&mut Self) -> Eval<T>) -> Eval<T> {
        let result = work(self);
        match self.last_shown.take() {
            Some((text, span)) => {
                result.map_err(|stop| stop.map(|it| it.called_from(format!("last shown: {text}"), span)))
            }
            None => result,
        }
    }

    fn shown(&self, value: &Value) -> Shown {
        match value {
            Value::Number(number) => Shown::Number(*number),
            Value::Boolean(truth) => Shown::Boolean(*truth),
            Value::Text(text) => Shown::Text(text.0.clone()),
            Value::Variable(id) => Shown::Name(self.variable_name(*id).into()),
            Value::Model(model) => Shown::Name(model.name.clone()),
            Value::Lambda(_) => Shown::Name("a lambda".into()),
            Value::Term(_) | Value::Constant(_) => Shown::Name(self.show(value)),
            Value::List(items) => Shown::List(items.values.iter().map(|item| self.shown(item)).collect()),
            Value::Pair(items) => Shown::Pair(Box::new([0, 1].map(|at| self.shown(&items.values[at])))),
        }
    }
}
