//! A checked query: its verb, clauses and options, with every name and range already verified.

use std::path::PathBuf;

use bnql_base::diagnostic::Span;
use bnql_engine::fit::FitMethod;
use bnql_engine::learn::ScoreKind;
use bnql_engine::log_odds::effects::Named;
use bnql_engine::log_odds::effects::Reference;
use bnql_engine::run::Effort;

use super::syntax::ast::Relation;
use super::syntax::verbs::Verb;
use crate::formats::sql::Dialect;

/// A name or label as written, with its place.
#[derive(Debug, Clone)]
pub(crate) struct Written {
    pub text: String,
    pub span: Span,
}

/// One item after `given`. The state stays text because each model has bins of its own; see `data::find_state`.
#[derive(Debug, Clone)]
pub(crate) struct Given {
    pub variable: Written,
    pub relation: Relation,
    pub state: Written,
}

#[derive(Debug, Clone)]
pub(crate) struct Request {
    pub verb: Verb,
    pub span: Span,
    pub of: Vec<Written>,
    pub given: Vec<Given>,
    /// Resolved against the file that holds the query, like `to`.
    pub on: Option<PathBuf>,
    pub to: Option<PathBuf>,
    /// The methods after `by`. A verb that fits always has one, since its default is filled in.
    pub fits: Vec<FitMethod>,
    /// `by`, for `score`. Never empty for it.
    pub scores: Vec<ScoreKind>,
    pub options: Options,
}

#[derive(Debug, Clone)]
pub(crate) struct Options {
    pub draws: Option<usize>,
    pub chains: Option<usize>,
    /// `None` for `interval = none`.
    pub interval: Option<f64>,
    pub precision: Option<f64>,
    pub orders: Option<usize>,
    /// Ascending training sizes for `evaluate`, and for `score`, where none passes the table's; exactly one number for
    /// `simulate`.
    pub rows: Vec<u64>,
    pub folds: usize,
    pub repeats: usize,
    pub group: Option<String>,
    pub positive: Option<Written>,
    /// Only together with `positive`.
    pub threshold: Option<f64>,
    pub explain: bool,
    pub joint: bool,
    /// Whether written draws have names that R can take apart.
    pub plain_names: bool,
    pub reference: Reference,
    pub references: Vec<Named<String>>,
    pub per: Vec<Named<f64>>,
    pub with_risks: bool,
    pub subgroup: Option<String>,
    pub time: Option<String>,
    /// The costs of a false positive and of a false negative. They are never given together with `threshold`.
    pub costs: Option<(f64, f64)>,
    pub prevalence: Option<f64>,
    pub dialect: Option<Dialect>,
}

impl Options {
    pub fn effort(&self) -> Effort {
        let Self { draws, chains, interval, precision, orders, .. } = *self;
        Effort { draws, chains, interval, precision, orders }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            draws: None,
            chains: None,
            interval: Some(0.9),
            precision: None,
            orders: None,
            rows: Vec::new(),
            folds: 10,
            repeats: 1,
            group: None,
            positive: None,
            threshold: None,
            explain: false,
            joint: false,
            plain_names: false,
            reference: Reference::Usual,
            references: Vec::new(),
            per: Vec::new(),
            with_risks: false,
            subgroup: None,
            time: None,
            costs: None,
            prevalence: None,
            dialect: None,
        }
    }
}
