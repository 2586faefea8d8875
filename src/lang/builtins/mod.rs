//! The built-in functions: general tools that know no family.

mod lists;
mod load;
mod recipes;
mod statistics;
mod trees;

use super::eval::{Eval, Evaluator};
use super::value::{Placed, Value};
use crate::diagnostic::Span;

type Run = for<'a> fn(&mut Evaluator<'a>, &Arguments<'a>) -> Eval<Value<'a>>;

pub(super) struct Builtin {
    pub name: &'static str,
    /// None at all means any number of positional arguments.
    pub parameters: &'static [&'static str],
    /// How many of the first parameters must be given.
    pub required: usize,
    /// Whether the result is a new model, to be named after the call.
    pub makes_model: bool,
    pub run: Run,
}

const fn function(name: &'static str, parameters: &'static [&'static str], required: usize, run: Run) -> Builtin {
    Builtin { name, parameters, required, makes_model: false, run }
}

const fn model(name: &'static str, parameters: &'static [&'static str], run: Run) -> Builtin {
    Builtin { name, parameters, required: 1, makes_model: true, run }
}

static BUILTINS: &[Builtin] = &[
    function("len", &["xs"], 1, lists::len),
    function("sum", &["xs"], 1, lists::sum),
    function("product", &["xs"], 1, lists::product),
    function("min", &[], 0, lists::min),
    function("max", &[], 0, lists::max),
    function("log", &["x"], 1, lists::log),
    function("zip", &["xs", "ys"], 2, lists::zip),
    function("range", &["start", "stop", "step"], 1, lists::range),
    function("take", &["xs", "n"], 2, lists::take),
    function("before", &["x", "xs"], 2, lists::before),
    function("sort", &["xs", "key"], 1, lists::sort),
    function("states", &["x"], 1, statistics::states),
    function("is_numeric", &["x"], 1, statistics::is_numeric),
    function("rows", &[], 0, statistics::rows),
    function("mutual_information", &["a", "b", "given"], 2, statistics::mutual_information),
    function("spanning_tree", &["xs", "weight"], 2, trees::spanning_tree),
    function("spanning_forest", &["xs", "weight"], 2, trees::spanning_forest),
    function("latent", &["name", "k"], 2, recipes::latent),
    model("select", &["models", "by"], recipes::select),
    model("average", &["models", "by", "joint"], recipes::average),
    model("search", &["start", "by", "max_parents", "keep", "forbid"], recipes::search),
    model("load", &["path"], load::load),
];

pub(super) fn find(name: &str) -> Option<&'static Builtin> {
    BUILTINS.iter().find(|builtin| builtin.name == name)
}

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    BUILTINS.iter().map(|builtin| builtin.name)
}

/// A call's arguments in the order of the parameters. Indexing is for the required ones.
pub(super) struct Arguments<'a> {
    pub values: Vec<Option<Placed<'a>>>,
    pub span: &'a Span,
}

impl<'a> Arguments<'a> {
    fn optional(&self, index: usize) -> Option<&Placed<'a>> {
        self.values[index].as_ref()
    }
}

impl<'a> std::ops::Index<usize> for Arguments<'a> {
    type Output = Placed<'a>;

    fn index(&self, index: usize) -> &Placed<'a> {
        self.optional(index).expect("binding checks that required arguments are given")
    }
}
