//! Declarations, bodies and queries.

use bnql_base::diagnostic::{Error, Result, Span};

use super::{Children, Pair, TreeBuilder};
use crate::language::syntax::ast::{
    Bin, BinRule, Body, Clause, Definition, DefinitionKind, Expr, ExprKind, FamilyParameter, Operator, Query, Relation,
    Setting, Statement, Step, Word, WrittenRow, WrittenTable,
};
use crate::language::syntax::parse::Rule;
use crate::language::syntax::verbs::VERBS;

impl TreeBuilder<'_> {
    pub fn statement(&self, pair: Pair) -> Result<Statement> {
        let rule = pair.as_rule();
        let span = self.span(&pair);
        let mut parts = Children::of(pair);
        let first = parts.required();
        Ok(match rule {
            Rule::data => Statement::Data { path: self.word(&first), options: self.options(&mut parts)? },
            Rule::target => Statement::Target(self.word(&first)),
            Rule::ignore => Statement::Ignore(self.words(first)),
            Rule::variable | Rule::ordered => Statement::Variable {
                ordered: rule == Rule::ordered,
                names: self.words(first),
                states: parts.optional(Rule::states).map(|states| self.words(states)),
                options: self.options(&mut parts)?,
            },
            Rule::hidden => Statement::Hidden { names: self.words(first), states: self.words(parts.required()) },
            Rule::bin => Statement::Bin(self.bin(first, parts.required())?),
            Rule::derived => Statement::Column(self.word(&first), self.expression(parts.required())?),
            Rule::row_filter => Statement::Filter(self.expression(first)?),
            Rule::import => Statement::Use(self.word(&first)),
            Rule::binding => self.definition(DefinitionKind::Let, &first, parts)?,
            Rule::model => self.definition(DefinitionKind::Model, &first, parts)?,
            Rule::family => self.definition(DefinitionKind::Family, &first, parts)?,
            _ => {
                let form = VERBS.iter().find(|form| form.words.split(' ').eq(first.as_str().split_whitespace()));
                let verb = form.expect("each verb of the grammar has a row").verb;
                let models = self.expressions(parts.required())?;
                let clauses = parts.0.map(|clause| self.clause(clause)).collect::<Result<_>>()?;
                Statement::Query(Query { verb, verb_span: self.span(&first), models, clauses, span })
            }
        })
    }

    fn definition(&self, kind: DefinitionKind, name: &Pair, mut parts: Children) -> Result<Statement> {
        let name = self.word(name);
        let mut signature = name.span.clone();
        let mut parameters = Vec::new();
        if let Some(list) = parts.optional(Rule::parameters) {
            signature.end = self.span(&list).end;
            for mut parameter in Children::of(list).0.map(Children::of) {
                let name = self.word(&parameter.required());
                let default = parameter.0.next().map(|default| self.expression(default)).transpose()?;
                parameters.push(FamilyParameter { name, default });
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
            Rule::of => Clause::Of(self.words(Children::of(pair).required())),
            Rule::given => Clause::Given(Children::of(pair).0.map(|finding| self.finding(finding)).collect()),
            Rule::on => Clause::On(self.word(&Children::of(pair).required())),
            Rule::to => Clause::To(self.word(&Children::of(pair).required())),
            Rule::by => Clause::By(self.words(pair)),
            _ => Clause::With(self.settings(pair)?),
        };
        Ok((clause, keyword))
    }

    fn finding(&self, pair: Pair) -> (Word, Relation, Word) {
        let mut parts = Children::of(pair);
        let action = parts.optional(Rule::action).map(|_| Relation::Do);
        let variable = self.word(&parts.required());
        let relation = action.or(parts.optional(Rule::differs).map(|_| Relation::IsNot));
        (variable, relation.unwrap_or(Relation::Is), self.word(&parts.required()))
    }

    fn options(&self, parts: &mut Children) -> Result<Vec<Setting>> {
        parts.optional(Rule::options).map_or(Ok(Vec::new()), |options| self.settings(options))
    }

    fn settings(&self, pair: Pair) -> Result<Vec<Setting>> {
        let setting = |mut parts: Children| {
            Ok(Setting { name: self.word(&parts.required()), value: self.expression(parts.required())? })
        };
        Children::of(pair).0.map(Children::of).map(setting).collect()
    }

    fn bin(&self, columns: Pair, rule: Pair) -> Result<Bin> {
        let rule = match rule.as_rule() {
            Rule::bin_at => BinRule::At(self.expressions(Children::of(rule).required())?),
            Rule::bin_into => BinRule::Into(self.expression(Children::of(rule).required())?),
            _ => BinRule::Mdl,
        };
        Ok(Bin { columns: self.expressions(columns)?, rule })
    }

    fn block(&self, pair: Pair) -> Result<Vec<Step>> {
        Children::of(pair).0.map(|step| self.step(step)).collect()
    }

    fn step(&self, pair: Pair) -> Result<Step> {
        let (rule, span) = (pair.as_rule(), self.span(&pair));
        let mut parts = Children::of(pair);
        Ok(match rule {
            Rule::binding => Step::Let(self.word(&parts.required()), self.expression(parts.required())?),
            Rule::bin => Step::Bin(self.bin(parts.required(), parts.required())?),
            Rule::prior => Step::Prior {
                variables: self.optional_expressions(&mut parts)?,
                distribution: self.call(parts.required())?,
            },
            Rule::show => Step::Show(self.expressions(parts.required())?),
            Rule::table => Step::Table(self.table(parts)?),
            Rule::noisy => Step::Noisy(self.table(parts)?),
            Rule::logistic => Step::Logistic(self.table(parts)?),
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

    fn table(&self, mut parts: Children) -> Result<WrittenTable> {
        Ok(WrittenTable {
            variable: self.expression(parts.required())?,
            parents: self.optional_expressions(&mut parts)?,
            options: self.options(&mut parts)?,
            rows: parts.0.flat_map(|rows| Children::of(rows).0).map(|row| self.row(row)).collect::<Result<_>>()?,
        })
    }

    fn row(&self, pair: Pair) -> Result<WrittenRow> {
        let span = self.span(&pair);
        let mut parts = Children::of(pair);
        let cause = parts.optional(Rule::expression).map(|cause| self.expression(cause)).transpose()?;
        let labels = match parts.optional(Rule::state).or_else(|| parts.optional(Rule::leak)) {
            Some(only) => vec![self.word(&only)],
            None => parts.optional(Rule::states).map_or(Vec::new(), |states| self.words(states)),
        };
        let cells = parts.0.map(|cell| self.labelled(cell, Rule::state)).collect::<Result<_>>()?;
        Ok(WrittenRow { cause, labels, cells, span })
    }
}

/// `a <- b`, `a > b` and `a => b` are expressions, but can never give a model.
fn is_misdrawn_arc(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Binary(Operator::Less | Operator::Greater, _) | ExprKind::Lambda(..))
}
