//! Expressions, with the precedence of their operators.

use std::sync::LazyLock;

use bnql_base::diagnostic::{Error, Result, Span};
use pest::pratt_parser::{Assoc, Op, PrattParser};

use super::{Children, Pair, TreeBuilder};
use crate::language::syntax::ast::{Call, Expr, ExprKind, Generator, Operator, Word};
use crate::language::syntax::parse::Rule;

/// Loosest first.
static PRECEDENCE: LazyLock<PrattParser<Rule>> = LazyLock::new(|| {
    let infix = |rule| Op::infix(rule, Assoc::Left);
    PrattParser::new()
        .op(infix(Rule::or))
        .op(infix(Rule::and))
        .op(Op::prefix(Rule::not))
        .op(infix(Rule::comparison) | infix(Rule::is_in) | infix(Rule::not_in))
        .op(infix(Rule::additive))
        .op(infix(Rule::multiplicative))
        .op(Op::prefix(Rule::negate))
        .op(Op::infix(Rule::power, Assoc::Right))
        .op(Op::postfix(Rule::index))
});

impl TreeBuilder<'_> {
    pub(super) fn labelled(&self, pair: Pair, label: Rule) -> Result<(Option<Word>, Expr)> {
        let mut parts = Children::of(pair);
        Ok((parts.optional(label).map(|label| self.word(&label)), self.expression(parts.required())?))
    }

    pub(super) fn call(&self, pair: Pair) -> Result<Call> {
        let span = self.span(&pair);
        let mut parts = Children::of(pair);
        let name = self.word(&parts.required());
        let arguments = parts.0.map(|argument| self.labelled(argument, Rule::name)).collect::<Result<_>>()?;
        Ok(Call { name, arguments, span })
    }

    pub(super) fn optional_expressions(&self, parts: &mut Children) -> Result<Vec<Expr>> {
        parts.optional(Rule::expressions).map_or(Ok(Vec::new()), |list| self.expressions(list))
    }

    pub(super) fn expressions(&self, pair: Pair) -> Result<Vec<Expr>> {
        Children::of(pair).0.map(|item| self.expression(item)).collect()
    }

    pub(super) fn expression(&self, pair: Pair) -> Result<Expr> {
        let span = self.span(&pair);
        let kind = match pair.as_rule() {
            Rule::operation => return self.operation(pair),
            Rule::number => match pair.as_str().parse() {
                Ok(number) if f64::is_finite(number) => ExprKind::Number(number),
                _ => return Err(Error::new("this number is too large").at(&span)),
            },
            Rule::string => ExprKind::Text(self.word(&pair).text),
            Rule::boolean => ExprKind::Boolean(pair.as_str() == "true"),
            Rule::name | Rule::quoted_name => ExprKind::Name(self.word(&pair)),
            Rule::call => ExprKind::Call(Box::new(self.call(pair)?)),
            Rule::list => self.list(Children::of(pair))?,
            Rule::lambda => {
                let mut parts = Children::of(pair);
                ExprKind::Lambda(self.words(parts.required()), Box::new(self.expression(parts.required())?))
            }
            // An expression or a group, told apart by the number of parts.
            _ => match <[Expr; 3]>::try_from(self.expressions(pair)?).map_err(<[Expr; 2]>::try_from) {
                Ok(three) => ExprKind::Conditional(Box::new(three)),
                Err(Ok(two)) => ExprKind::Pair(Box::new(two)),
                Err(Err(mut one)) => one.remove(0).kind,
            },
        };
        Ok(Expr { kind, span })
    }

    fn list(&self, mut parts: Children) -> Result<ExprKind> {
        let mut items = Vec::new();
        while let Some(item) = parts.optional(Rule::expression) {
            items.push(self.expression(item)?);
        }
        let generator = |mut parts: Children| {
            Ok(match parts.optional(Rule::pattern) {
                Some(pattern) => Generator::Each(self.words(pattern), self.expression(parts.required())?),
                None => Generator::Filter(self.expression(parts.required())?),
            })
        };
        let generators: Vec<_> = parts.0.map(Children::of).map(generator).collect::<Result<_>>()?;
        Ok(if generators.is_empty() {
            ExprKind::List(items)
        } else {
            ExprKind::Comprehension(Box::new(items.remove(0)), generators)
        })
    }

    fn operation(&self, pair: Pair) -> Result<Expr> {
        PRECEDENCE
            .map_primary(|primary| self.expression(primary))
            .map_prefix(|sign, operand| {
                let operand = Box::new(operand?);
                let span = Span { end: operand.span.end, ..self.span(&sign) };
                let kind = if sign.as_rule() == Rule::not { ExprKind::Not(operand) } else { ExprKind::Negate(operand) };
                Ok(Expr { kind, span })
            })
            .map_postfix(|list, index| {
                let list = list?;
                let span = Span { start: list.span.start, ..self.span(&index) };
                Ok(Expr {
                    kind: ExprKind::Index(Box::new([list, self.expression(Children::of(index).required())?])),
                    span,
                })
            })
            .map_infix(|left, sign, right| {
                let (left, right) = (left?, right?);
                let span = Span { end: right.span.end, ..left.span.clone() };
                Ok(Expr { kind: ExprKind::Binary(operator(sign.as_str()), Box::new([left, right])), span })
            })
            .parse(pair.into_inner())
    }
}

fn operator(sign: &str) -> Operator {
    match sign {
        "or" => Operator::Or,
        "and" => Operator::And,
        "==" => Operator::Equal,
        "!=" => Operator::NotEqual,
        "<" => Operator::Less,
        "<=" => Operator::AtMost,
        ">" => Operator::Greater,
        ">=" => Operator::AtLeast,
        "+" => Operator::Add,
        "-" => Operator::Subtract,
        "*" => Operator::Multiply,
        "/" => Operator::Divide,
        "%" => Operator::Remainder,
        "^" => Operator::Power,
        "in" => Operator::In,
        _ => Operator::NotIn,
    }
}
