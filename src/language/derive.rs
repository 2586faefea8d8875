//! `column` and `filter`: from an expression to a formula over a row's cells.
//!
//! A cell has no type of its own, so each is read as what its place in the expression calls for.

use bnql_base::diagnostic::{Error, Result};
use bnql_base::limits;
use bnql_files::read::derive::Derivation;
use bnql_model::data::formula::{Derived, Formula, Operation, Type};
use bnql_model::data::text::clean;
use bnql_model::data::times;

use super::files::{Files, MAIN};
use super::signature::positional;
use super::syntax::ast::{Body, Call, Expr, ExprKind, Operator, Word};
use super::wording::not_one_of;

pub(super) const FUNCTIONS: [&str; 11] =
    ["log", "exp", "sqrt", "abs", "min", "max", "is_missing", "days", "year", "month", "weekday"];

/// `earlier` are the derived columns above it. Without a name it is a filter.
pub(super) fn derivation(
    files: &Files,
    earlier: &[Derivation],
    name: Option<&Word>,
    expr: &Expr,
) -> Result<Derivation> {
    let mut compiler = Compiler { files, earlier, parts: 0 };
    let gives = name.map_or(Type::Truth, |_| compiler.type_of(expr).unwrap_or(Type::Label));
    let formula = compiler.formula(expr, gives)?;
    let name = name.map_or(String::new(), |name| name.text.clone());
    Ok(Derivation { derived: Derived { name, formula, gives, day_first: Vec::new() }, span: expr.span.clone() })
}

struct Compiler<'a> {
    files: &'a Files,
    earlier: &'a [Derivation],
    parts: usize,
}

impl<'a> Compiler<'a> {
    fn derived(&self, name: &Word) -> Option<&'a Derived> {
        self.earlier.iter().map(|it| &it.derived).find(|it| it.name == name.text)
    }

    /// What a `let` stands for, if that is written out as a number, a string or a list of them.
    fn resolved<'e>(&self, expr: &'e Expr) -> &'e Expr
    where
        'a: 'e,
    {
        fn is_literal(expr: &Expr) -> bool {
            match &expr.kind {
                ExprKind::List(items) => items.iter().all(is_literal),
                ExprKind::Negate(number) => is_literal(number),
                kind => matches!(kind, ExprKind::Number(_) | ExprKind::Text(_) | ExprKind::Boolean(_)),
            }
        }
        let ExprKind::Name(name) = &expr.kind else { return expr };
        let own = self.files.files[MAIN].values.get(&name.text).filter(|_| !name.quoted);
        match own.map(|ids| &self.files.globals[ids[0]].definition.body) {
            Some(Body::Expr(value)) if is_literal(value) => value,
            _ => expr,
        }
    }

    /// None for a cell, which can be anything.
    fn type_of(&self, expr: &Expr) -> Option<Type> {
        use Operator::*;
        Some(match &self.resolved(expr).kind {
            ExprKind::Name(name) => match self.derived(name)? {
                Derived { formula: Formula::Cell(..), .. } => return None,
                derived => derived.gives,
            },
            ExprKind::Conditional(three) => self.type_of(&three[0]).or(self.type_of(&three[2]))?,
            ExprKind::Text(_) => Type::Label,
            ExprKind::Binary(Add | Subtract | Multiply | Divide | Remainder | Power, _) => Type::Number,
            ExprKind::Boolean(_) | ExprKind::Not(_) | ExprKind::Binary(..) => Type::Truth,
            ExprKind::Call(call) if call.name.text == "is_missing" => Type::Truth,
            _ => Type::Number,
        })
    }

    fn formula(&mut self, expr: &Expr, wanted: Type) -> Result<Formula> {
        let (span, expr) = (&expr.span, self.resolved(expr));
        let apply = |operation, operands| Ok(Formula::Apply(operation, operands));
        self.spend(1).map_err(|error| error.at(span))?;
        match (&expr.kind, self.type_of(expr)) {
            (ExprKind::Text(text), _) if wanted == Type::Date => {
                let no_date = || Error::new("this is no date").at(span).help("write it as \"2024-03-01\"");
                return times::days(text, None).map(Formula::Number).ok_or_else(no_date);
            }
            (ExprKind::Conditional(three), _) => {
                return apply(
                    Operation::If,
                    vec![
                        self.formula(&three[0], wanted)?,
                        self.formula(&three[1], Type::Truth)?,
                        self.formula(&three[2], wanted)?,
                    ],
                );
            }
            // As in `sum`, a truth counts as 0 or 1.
            (_, Some(found)) if found != wanted && (found, wanted) != (Type::Truth, Type::Number) => {
                return Err(Error::new(format!("expected {wanted}, found {found}"))
                    .at(span)
                    .help("a label goes in \"quotes\", and both sides of `if … else` are of one kind"));
            }
            _ => {}
        }
        match &expr.kind {
            ExprKind::Number(number) => Ok(Formula::Number(*number)),
            ExprKind::Boolean(truth) => Ok(Formula::Number(f64::from(*truth))),
            ExprKind::Text(text) => Ok(Formula::Label(clean(text).into())),
            ExprKind::Name(name) => match self.derived(name).map(|derived| &derived.formula) {
                Some(Formula::Cell(column, _)) => Ok(Formula::Cell(column.clone(), wanted)),
                Some(formula) => self.spend(formula.parts().len()).map(|()| formula.clone()).map_err(|it| it.at(span)),
                None => Ok(Formula::Cell(name.text.clone(), wanted)),
            },
            ExprKind::Negate(operand) => {
                apply(Operation::Subtract, vec![Formula::Number(0.0), self.formula(operand, Type::Number)?])
            }
            ExprKind::Not(operand) => apply(Operation::Not, vec![self.formula(operand, Type::Truth)?]),
            ExprKind::Binary(operator, two) => self.binary(*operator, &two[0], &two[1]),
            ExprKind::Call(call) => self.call(call),
            _ => Err(Error::new("a column's expression gives one value for each row")
                .at(span)
                .help("a list may only follow `in`")),
        }
    }

    fn spend(&mut self, parts: usize) -> Result<()> {
        self.parts += parts;
        if self.parts <= limits::FORMULA_PARTS {
            return Ok(());
        }
        Err(Error::limit(format!(
            "with the columns that it uses written out, this passes the limit of {} parts",
            limits::FORMULA_PARTS
        )))
    }

    fn all(&mut self, exprs: &[&Expr], wanted: Type) -> Result<Vec<Formula>> {
        exprs.iter().map(|expr| self.formula(expr, wanted)).collect()
    }

    fn binary(&mut self, operator: Operator, left: &Expr, right: &Expr) -> Result<Formula> {
        use Operator::*;
        let known = self.type_of(left).or(self.type_of(right));
        // Text has no order, so where it is compared by size it is a date.
        let sized = if matches!(known, Some(Type::Label | Type::Date)) { Type::Date } else { Type::Number };
        let (operation, operands) = match operator {
            And | Or => {
                let [first, second] = [self.formula(left, Type::Truth)?, self.formula(right, Type::Truth)?];
                let operands = if operator == And {
                    [second, first, Formula::Number(0.0)]
                } else {
                    [Formula::Number(1.0), first, second]
                };
                (Operation::If, operands.into())
            }
            Equal | NotEqual | In | NotIn => {
                let mut sides = match (operator, &self.resolved(right).kind) {
                    (In | NotIn, ExprKind::List(items)) => [left].into_iter().chain(items).collect(),
                    (In | NotIn, _) => {
                        return Err(Error::new("expected a list").at(&right.span).help("write `x in [1, 2]`"));
                    }
                    _ => vec![left, right],
                };
                if sides.len() == 2 && matches!(sides[0].kind, ExprKind::Text(_)) {
                    sides.reverse();
                }
                let kinds = || sides.iter().filter_map(|side| self.type_of(side));
                let kind = kinds().find(|&kind| kind != Type::Truth).or(kinds().next()).unwrap_or(Type::Label);
                let found = Formula::Apply(Operation::In, self.all(&sides, kind)?);
                return Ok(if matches!(operator, Equal | In) {
                    found
                } else {
                    Formula::Apply(Operation::Not, vec![found])
                });
            }
            Less => (Operation::Less, self.all(&[left, right], sized)?),
            AtMost => (Operation::AtMost, self.all(&[left, right], sized)?),
            Greater => (Operation::Less, self.all(&[right, left], sized)?),
            AtLeast => (Operation::AtMost, self.all(&[right, left], sized)?),
            Add => (Operation::Add, self.all(&[left, right], Type::Number)?),
            Subtract => (Operation::Subtract, self.all(&[left, right], Type::Number)?),
            Multiply => (Operation::Multiply, self.all(&[left, right], Type::Number)?),
            Divide => (Operation::Divide, self.all(&[left, right], Type::Number)?),
            Remainder => (Operation::Remainder, self.all(&[left, right], Type::Number)?),
            Power => (Operation::Power, self.all(&[left, right], Type::Number)?),
        };
        Ok(Formula::Apply(operation, operands))
    }

    fn call(&mut self, call: &Call) -> Result<Formula> {
        let (name, arguments): (_, Vec<&Expr>) = (&*call.name.text, positional(call)?.into_iter().flatten().collect());
        let (operation, kind) = match (name, &arguments[..]) {
            ("log", [_]) => (Operation::Log, Type::Number),
            ("exp", [_]) => (Operation::Exp, Type::Number),
            ("sqrt", [_]) => (Operation::Sqrt, Type::Number),
            ("abs", [_]) => (Operation::Abs, Type::Number),
            ("year", [_]) => (Operation::Year, Type::Date),
            ("month", [_]) => (Operation::Month, Type::Date),
            ("weekday", [_]) => (Operation::Weekday, Type::Date),
            ("is_missing", [only]) => (Operation::IsMissing, self.type_of(only).unwrap_or(Type::Label)),
            ("days", &[from, to]) => {
                return Ok(Formula::Apply(Operation::Subtract, self.all(&[to, from], Type::Date)?));
            }
            ("min" | "max", [_, _, ..]) => {
                let operation = if name == "min" { Operation::Min } else { Operation::Max };
                let all = self.all(&arguments, Type::Number)?.into_iter();
                return Ok(all.reduce(|a, b| Formula::Apply(operation, vec![a, b])).expect("there are two or more"));
            }
            _ if FUNCTIONS.contains(&name) => {
                let form = match name {
                    "days" => "from, to",
                    "min" | "max" => "a, b, …",
                    _ => "x",
                };
                return Err(Error::new(format!("`{name}` is called as `{name}({form})`")).at(&call.span));
            }
            _ => {
                return Err(not_one_of(
                    format!("a column's expression has no function `{name}`"),
                    &call.name,
                    &FUNCTIONS,
                ));
            }
        };
        Ok(Formula::Apply(operation, self.all(&arguments, kind)?))
    }
}
