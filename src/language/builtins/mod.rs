//! The built-in functions: general tools that know no family.

mod lists;
mod recipes;
mod statistics;
mod trees;
mod variables;

use super::eval::{Eval, Evaluator};
use super::placed::Arguments;
use super::signature::Signature;
use super::value::Value;

type Implementation = for<'a> fn(&mut Evaluator<'a>, &Arguments<'a>) -> Eval<Value<'a>>;
type Builtin = (Signature, Implementation);

const fn function(
    name: &'static str,
    parameters: &'static [&'static str],
    required: usize,
    run: Implementation,
) -> Builtin {
    (Signature { name, parameters, required, makes_model: false }, run)
}

const fn model(name: &'static str, parameters: &'static [&'static str], run: Implementation) -> Builtin {
    (Signature { name, parameters, required: 1, makes_model: true }, run)
}

static BUILTINS: &[Builtin] = &[
    function("len", &["xs"], 1, lists::len),
    function("sum", &["xs"], 1, lists::sum),
    function("product", &["xs"], 1, lists::product),
    function("min", &[], 0, lists::min),
    function("max", &[], 0, lists::max),
    function("log", &["x"], 1, lists::log),
    function("exp", &["x"], 1, lists::exp),
    function("sqrt", &["x"], 1, lists::sqrt),
    function("abs", &["x"], 1, lists::abs),
    function("zip", &["xs", "ys"], 2, lists::zip),
    function("range", &["start", "stop", "step"], 1, lists::range),
    function("take", &["xs", "n"], 2, lists::take),
    function("before", &["x", "xs"], 2, lists::before),
    function("sort", &["xs", "key"], 1, lists::sort),
    function("combinations", &["xs", "k"], 2, lists::combinations),
    function("states", &["x"], 1, variables::states),
    function("is_numeric", &["x"], 1, variables::is_numeric),
    function("is_ordered", &["x"], 1, variables::is_ordered),
    function("is_hidden", &["x"], 1, variables::is_hidden),
    function("rows", &[], 0, statistics::rows),
    function("mutual_information", &["a", "b", "given"], 2, statistics::mutual_information),
    function("spanning_tree", &["xs", "weight"], 2, trees::spanning_tree),
    function("spanning_forest", &["xs", "weight"], 2, trees::spanning_forest),
    function("latent", &["name", "k"], 2, variables::latent),
    function("linear", &["x"], 1, variables::linear),
    function("increasing", &["x"], 1, variables::increasing),
    function("decreasing", &["x"], 1, variables::decreasing),
    model("select", &["models", "by"], recipes::select),
    model("average", &["models", "by", "joint"], recipes::average),
    model("search", &["start", "by", "max_parents", "keep", "forbid", "max_order"], recipes::search),
    model("stack", &["models", "folds", "margin"], recipes::stack),
    model("boost", &["start", "depth"], recipes::boost),
    model("load", &["path", "strength"], recipes::load),
];

pub(super) fn signatures() -> Vec<&'static Signature> {
    BUILTINS.iter().map(|(signature, _)| signature).collect()
}

pub(super) fn run<'a>(called: &Signature, evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    let builtin = BUILTINS.iter().find(|(signature, _)| std::ptr::eq(signature, called));
    builtin.expect("signatures come from this table").1(evaluator, arguments)
}
