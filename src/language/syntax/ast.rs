//! The syntax tree.

use bnql_base::diagnostic::Span;
pub use bnql_engine::reason::Relation;

use super::verbs::Verb;

/// A name, label or string, without its quotes.
#[derive(Debug, Clone)]
pub struct Word {
    pub text: String,
    /// Whether it stood in quotes or backticks.
    pub quoted: bool,
    pub span: Span,
}

#[derive(Debug)]
pub enum Statement {
    Data { path: Word, options: Vec<Setting> },
    Target(Word),
    Ignore(Vec<Word>),
    Variable { names: Vec<Word>, states: Option<Vec<Word>>, options: Vec<Setting>, ordered: bool },
    Hidden { names: Vec<Word>, states: Vec<Word> },
    Bin(Bin),
    Column(Word, Expr),
    Filter(Expr),
    Use(Word),
    Define(Definition),
    Query(Query),
}

/// One `name = value` after `with`.
#[derive(Debug)]
pub struct Setting {
    pub name: Word,
    pub value: Expr,
}

#[derive(Debug)]
pub struct Bin {
    pub columns: Vec<Expr>,
    pub rule: BinRule,
}

#[derive(Debug)]
pub enum BinRule {
    At(Vec<Expr>),
    Into(Expr),
    Mdl,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DefinitionKind {
    Let,
    Model,
    Family,
}

#[derive(Debug)]
pub struct Definition {
    pub kind: DefinitionKind,
    pub name: Word,
    pub parameters: Vec<FamilyParameter>,
    pub body: Body,
    /// From the name to the end of the parameters.
    pub signature: Span,
}

#[derive(Debug)]
pub struct FamilyParameter {
    pub name: Word,
    pub default: Option<Expr>,
}

#[derive(Debug)]
pub enum Body {
    Expr(Expr),
    Block(Vec<Step>),
}

/// A statement of a body.
#[derive(Debug)]
pub enum Step {
    /// Two or more sides.
    Arcs(Vec<Vec<Expr>>, Span),
    /// An expression on its own, which gives a model.
    Include(Expr),
    /// No variables means all of them.
    Prior {
        variables: Vec<Expr>,
        distribution: Call,
    },
    Table(WrittenTable),
    /// Each row but the leak names its cause.
    Noisy(WrittenTable),
    /// Its terms stand for the parents, and it has no rows.
    Logistic(WrittenTable),
    Bin(Bin),
    Let(Word, Expr),
    Show(Vec<Expr>),
    For(Pattern, Expr, Vec<Step>),
    If(Expr, Vec<Step>, Vec<Step>),
}

#[derive(Debug)]
pub struct WrittenTable {
    pub variable: Expr,
    pub parents: Vec<Expr>,
    pub options: Vec<Setting>,
    pub rows: Vec<WrittenRow>,
}

#[derive(Debug)]
pub struct WrittenRow {
    /// In a `noisy` statement, the parent whose state the one label is.
    pub cause: Option<Expr>,
    pub labels: Vec<Word>,
    pub cells: Vec<(Option<Word>, Expr)>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Query {
    pub verb: Verb,
    pub verb_span: Span,
    /// For `show`, any values.
    pub models: Vec<Expr>,
    /// Each with the span of its keyword.
    pub clauses: Vec<(Clause, Span)>,
    pub span: Span,
}

#[derive(Debug)]
pub enum Clause {
    Of(Vec<Word>),
    Given(Vec<(Word, Relation, Word)>),
    On(Word),
    By(Vec<Word>),
    With(Vec<Setting>),
    To(Word),
}

impl Query {
    pub fn has_test_table(&self) -> bool {
        self.clauses.iter().any(|(clause, _)| matches!(clause, Clause::On(_)))
    }

    /// Everything after `with`.
    pub fn settings(&self) -> impl Iterator<Item = &Setting> {
        self.clauses
            .iter()
            .flat_map(|(clause, _)| if let Clause::With(settings) = clause { &settings[..] } else { &[] })
    }
}

/// One name, or several that take a pair apart.
pub type Pattern = Vec<Word>;

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum ExprKind {
    Number(f64),
    Text(String),
    Boolean(bool),
    Name(Word),
    List(Vec<Expr>),
    Pair(Box<[Expr; 2]>),
    Comprehension(Box<Expr>, Vec<Generator>),
    Lambda(Pattern, Box<Expr>),
    Call(Box<Call>),
    Index(Box<[Expr; 2]>),
    Negate(Box<Expr>),
    Not(Box<Expr>),
    Binary(Operator, Box<[Expr; 2]>),
    /// In the order written: the value, the condition, the alternative.
    Conditional(Box<[Expr; 3]>),
}

#[derive(Debug)]
pub enum Generator {
    Each(Pattern, Expr),
    Filter(Expr),
}

#[derive(Debug)]
pub struct Call {
    pub name: Word,
    pub arguments: Vec<(Option<Word>, Expr)>,
    pub span: Span,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
    In,
    NotIn,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}
