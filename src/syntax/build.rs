//! Turns the grammar's pairs into the syntax tree.

use std::sync::{Arc, LazyLock};

use pest::pratt_parser::{Assoc, Op, PrattParser};
use unicode_normalization::UnicodeNormalization;

use super::ast::{
    Bin, BinRule, Body, Call, Clause, Definition, DefinitionKind, Expr, ExprKind, Generator, Operator, Parameter,
    Query, Row, Setting, Statement, Step, Table, Word,
};
use super::parse::Rule;
use crate::diagnostic::{Error, Result, Source, Span};

type Pair<'a> = pest::iterators::Pair<'a, Rule>;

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
        .op(Op::postfix(Rule::index))
});

/// The children of a pair, without its keywords and punctuation.
struct Parts<'a>(std::iter::Peekable<std::vec::IntoIter<Pair<'a>>>);

impl<'a> Parts<'a> {
    fn of(pair: Pair<'a>) -> Self {
        Self(pair.into_inner().filter(|part| !is_mark(part.as_rule())).collect::<Vec<_>>().into_iter().peekable())
    }

    fn required(&mut self) -> Pair<'a> {
        self.0.next().expect("the grammar requires this part")
    }

    fn optional(&mut self, rule: Rule) -> Option<Pair<'a>> {
        self.0.next_if(|part| part.as_rule() == rule)
    }
}

#[rustfmt::skip]
fn is_mark(rule: Rule) -> bool {
    use Rule::*;
    matches!(
        rule,
        end | comma | colon | equals | arrow | fat_arrow | open_round | close_round | open_square | close_square
            | open_curly | close_curly | kw_at | kw_bin | kw_by | kw_data | kw_else | kw_family | kw_for | kw_given
            | kw_hidden | kw_if | kw_ignore | kw_in | kw_into | kw_let | kw_mdl | kw_model | kw_of | kw_on | kw_prior
            | kw_table | kw_target | kw_to | kw_use | kw_variable | kw_with
    )
}

pub(super) struct Builder<'a> {
    source: &'a Arc<Source>,
    /// Where the parsed statement starts in the source.
    offset: usize,
}

impl<'a> Builder<'a> {
    pub fn new(source: &'a Arc<Source>, offset: usize) -> Self {
        Self { source, offset }
    }

    pub fn statement(&self, pair: Pair) -> Result<Statement> {
        let rule = pair.as_rule();
        let span = self.span(&pair);
        let mut parts = Parts::of(pair);
        let first = parts.required();
        Ok(match rule {
            Rule::data => Statement::Data { path: self.word(&first), options: self.options(&mut parts)? },
            Rule::target => Statement::Target(self.word(&first)),
            Rule::ignore => Statement::Ignore(self.words(first)),
            Rule::variable => Statement::Variable {
                names: self.words(first),
                states: parts.optional(Rule::states).map(|states| self.words(states)),
                options: self.options(&mut parts)?,
            },
            Rule::hidden => Statement::Hidden { names: self.words(first), states: self.words(parts.required()) },
            Rule::bin => Statement::Bin(self.bin(first, parts.required())?),
            Rule::import => Statement::Use(self.word(&first)),
            Rule::binding => self.definition(DefinitionKind::Let, &first, parts)?,
            Rule::model => self.definition(DefinitionKind::Model, &first, parts)?,
            Rule::family => self.definition(DefinitionKind::Family, &first, parts)?,
            _ => {
                let text = first.as_str().split_whitespace().collect::<Vec<_>>().join(" ");
                let verb = Word { text, ..self.word(&first) };
                let models = self.expressions(parts.required())?;
                let clauses = parts.0.map(|clause| self.clause(clause)).collect::<Result<_>>()?;
                Statement::Query(Query { verb, models, clauses, span })
            }
        })
    }

    fn definition(&self, kind: DefinitionKind, name: &Pair, mut parts: Parts) -> Result<Statement> {
        let name = self.word(name);
        let mut signature = name.span.clone();
        let mut parameters = Vec::new();
        if let Some(list) = parts.optional(Rule::parameters) {
            signature.end = self.span(&list).end;
            for mut parameter in Parts::of(list).0.map(Parts::of) {
                let name = self.word(&parameter.required());
                let default = parameter.0.next().map(|default| self.expression(default)).transpose()?;
                parameters.push(Parameter { name, default });
            }
        }
        let body = match parts.optional(Rule::block) {
            Some(block) => Body::Block(self.block(block)?),
            None => Body::Expr(self.expression(parts.required())?),
        };
        Ok(Statement::Define(Definition { kind, name, parameters, body, signature }))
    }

    fn clause(&self, pair: Pair) -> Result<(Clause, Span)> {
        let keyword = self.span(&pair.clone().into_inner().next().expect("a clause opens with its keyword"));
        let clause = match pair.as_rule() {
            Rule::of => Clause::Of(self.words(Parts::of(pair).required())),
            Rule::given => {
                let finding = |mut parts: Parts| (self.word(&parts.required()), self.word(&parts.required()));
                Clause::Given(Parts::of(pair).0.map(Parts::of).map(finding).collect())
            }
            Rule::on => Clause::On(self.word(&Parts::of(pair).required())),
            Rule::to => Clause::To(self.word(&Parts::of(pair).required())),
            Rule::by => Clause::By(self.words(pair)),
            _ => Clause::With(self.settings(pair)?),
        };
        Ok((clause, keyword))
    }

    fn options(&self, parts: &mut Parts) -> Result<Vec<Setting>> {
        parts.optional(Rule::options).map_or(Ok(Vec::new()), |options| self.settings(options))
    }

    fn settings(&self, pair: Pair) -> Result<Vec<Setting>> {
        let setting = |mut parts: Parts| {
            Ok(Setting { name: self.word(&parts.required()), value: self.expression(parts.required())? })
        };
        Parts::of(pair).0.map(Parts::of).map(setting).collect()
    }

    fn bin(&self, columns: Pair, rule: Pair) -> Result<Bin> {
        let rule = match rule.as_rule() {
            Rule::bin_at => BinRule::At(self.expressions(Parts::of(rule).required())?),
            Rule::bin_into => BinRule::Into(self.expression(Parts::of(rule).required())?),
            _ => BinRule::Mdl,
        };
        Ok(Bin { columns: self.expressions(columns)?, rule })
    }

    fn block(&self, pair: Pair) -> Result<Vec<Step>> {
        Parts::of(pair).0.map(|step| self.step(step)).collect()
    }

    fn step(&self, pair: Pair) -> Result<Step> {
        let (rule, span) = (pair.as_rule(), self.span(&pair));
        let mut parts = Parts::of(pair);
        Ok(match rule {
            Rule::binding => Step::Let(self.word(&parts.required()), self.expression(parts.required())?),
            Rule::bin => Step::Bin(self.bin(parts.required(), parts.required())?),
            Rule::prior => Step::Prior {
                variables: self.optional_expressions(&mut parts)?,
                distribution: self.call(parts.required())?,
            },
            Rule::table => Step::Table(Table {
                variable: self.expression(parts.required())?,
                parents: self.optional_expressions(&mut parts)?,
                options: self.options(&mut parts)?,
                rows: Parts::of(parts.required()).0.map(|row| self.row(row)).collect::<Result<_>>()?,
            }),
            Rule::repetition => Step::For(
                self.words(parts.required()),
                self.expression(parts.required())?,
                self.block(parts.required())?,
            ),
            Rule::choice => {
                let (condition, then) = (self.expression(parts.required())?, self.block(parts.required())?);
                let otherwise = match parts.optional(Rule::block) {
                    Some(block) => self.block(block)?,
                    None => parts.0.map(|choice| self.step(choice)).collect::<Result<_>>()?,
                };
                Step::If(condition, then, otherwise)
            }
            _ => {
                let mut sides: Vec<_> = parts.0.map(|side| self.expressions(side)).collect::<Result<_>>()?;
                match &mut sides[..] {
                    [only] if only.iter().any(is_misdrawn_arc) => {
                        return Err(Error::new("expected an arc")
                            .at(&span)
                            .help("an arc is written `parent -> child`"));
                    }
                    [only] if only.len() == 1 => Step::Include(only.remove(0)),
                    [_] => return Err(Error::new("expected `->` after this list").at(&span).help("write `a, b -> c`")),
                    _ => Step::Arcs(sides, span),
                }
            }
        })
    }

    fn row(&self, pair: Pair) -> Result<Row> {
        let span = self.span(&pair);
        let mut parts = Parts::of(pair);
        let labels = parts.optional(Rule::states).map_or(Vec::new(), |states| self.words(states));
        let cells = parts.0.map(|cell| self.labelled(cell, Rule::state)).collect::<Result<_>>()?;
        Ok(Row { labels, cells, span })
    }

    fn labelled(&self, pair: Pair, label: Rule) -> Result<(Option<Word>, Expr)> {
        let mut parts = Parts::of(pair);
        Ok((parts.optional(label).map(|label| self.word(&label)), self.expression(parts.required())?))
    }

    fn call(&self, pair: Pair) -> Result<Call> {
        let span = self.span(&pair);
        let mut parts = Parts::of(pair);
        let name = self.word(&parts.required());
        let arguments = parts.0.map(|argument| self.labelled(argument, Rule::name)).collect::<Result<_>>()?;
        Ok(Call { name, arguments, span })
    }

    fn optional_expressions(&self, parts: &mut Parts) -> Result<Vec<Expr>> {
        parts.optional(Rule::expressions).map_or(Ok(Vec::new()), |list| self.expressions(list))
    }

    fn expressions(&self, pair: Pair) -> Result<Vec<Expr>> {
        Parts::of(pair).0.map(|item| self.expression(item)).collect()
    }

    fn expression(&self, pair: Pair) -> Result<Expr> {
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
            Rule::list => self.list(Parts::of(pair))?,
            Rule::lambda => {
                let mut parts = Parts::of(pair);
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

    fn list(&self, mut parts: Parts) -> Result<ExprKind> {
        let mut items = Vec::new();
        while let Some(item) = parts.optional(Rule::expression) {
            items.push(self.expression(item)?);
        }
        let generator = |mut parts: Parts| {
            Ok(match parts.optional(Rule::pattern) {
                Some(pattern) => Generator::Each(self.words(pattern), self.expression(parts.required())?),
                None => Generator::Filter(self.expression(parts.required())?),
            })
        };
        let generators: Vec<_> = parts.0.map(Parts::of).map(generator).collect::<Result<_>>()?;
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
                    kind: ExprKind::Index(Box::new([list, self.expression(Parts::of(index).required())?])),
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

    fn words(&self, pair: Pair) -> Vec<Word> {
        Parts::of(pair).0.map(|word| self.word(&word)).collect()
    }

    fn word(&self, pair: &Pair) -> Word {
        let written = pair.as_str();
        let quote = ["\"", "`"].into_iter().find(|quote| written.starts_with(quote));
        let text = quote.map_or(written.into(), |quote| written[1..written.len() - 1].replace(&quote.repeat(2), quote));
        // A string may be a path, which the file system knows only by its exact bytes.
        let text = if pair.as_rule() == Rule::string { text } else { text.nfc().collect() };
        Word { text, quoted: quote.is_some(), span: self.span(pair) }
    }

    fn span(&self, pair: &Pair) -> Span {
        let start = self.offset + pair.as_span().start();
        Span { source: self.source.clone(), start, end: start + pair.as_str().trim_end_matches(' ').len() }
    }
}

/// `a <- b`, `a > b` and `a => b` are expressions, but can never give a model.
fn is_misdrawn_arc(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Binary(Operator::Less | Operator::Greater, _) | ExprKind::Lambda(..))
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
        "in" => Operator::In,
        _ => Operator::NotIn,
    }
}
